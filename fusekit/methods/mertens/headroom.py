"""Brings back what the blend pushed past white or black.

Bands from different frames add up to more than any frame holds. The cure is a shoulder and a toe
whose strength varies slowly over the picture. They leave the middle tones alone, so a wall gets no
halo from its window.
"""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from fusekit.arrays import Image, from_unit, to_unit
from fusekit.ops.colour import luma, top_channel
from fusekit.ops.enlarged import Enlarged
from fusekit.threads import each_strip

# The tones that each curve may bend, and what it keeps clear, as distances from white or black.
_SHOULDER, _TOE = 0.55, 0.35
_CLEAR_OF_WHITE, _CLEAR_OF_BLACK = 0.02, 0.03
_KNEE_WIDTH = 0.1
# A pixel keeps at least this share of the best frame's distance, where the curve falls short.
_LEAST_SHARE = 0.05
# The strength is measured on samples, in cells along the longer side, and spread over a few cells.
_SAMPLES, _CELLS, _SPREAD = 384, 48, 5


class Headroom:
    """How far from white, and from black, the best frame keeps each pixel."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        # In 16 bits, which halves their memory.
        self._darkest = np.full(shape[:2], 65535, np.uint16)
        self._brightest = np.zeros(shape[:2], np.uint16)

    def add(self, image: Image, rows: slice) -> None:
        """`image` holds those rows of a frame."""
        darkest, brightest = self._darkest[rows], self._brightest[rows]
        np.minimum(darkest, from_unit(top_channel(image), np.uint16), out=darkest)
        np.maximum(brightest, from_unit(luma(image), np.uint16), out=brightest)

    def recover(self, fused: Image) -> None:
        """In place. White is clipped if any channel is; black, only if the luma is."""
        step = max(max(fused.shape) // _SAMPLES, 1)
        sample, darkest, brightest = (
            to_unit(x[::step, ::step].copy()) for x in (fused, self._darkest, self._brightest)
        )
        shoulder, toe = (
            Enlarged(strength, fused.shape[1::-1])
            for strength in (
                _strength(1 - top_channel(sample), 1 - darkest, _SHOULDER, _CLEAR_OF_WHITE),
                _strength(luma(sample), brightest, _TOE, _CLEAR_OF_BLACK),
            )
        )

        def bend(rows: slice) -> None:
            channels = cv2.split(fused[rows])
            _lift(channels, luma(fused[rows]), to_unit(self._brightest[rows]), toe[rows, :])
            _dim(channels, to_unit(self._darkest[rows]), shoulder[rows, :])
            cv2.merge(channels, fused[rows])

        each_strip(bend, fused.shape)


def _lift(channels: Sequence[Image], grey: Image, brightest: Image, strength: Image) -> None:
    """Towards grey, since a channel far below zero would leave a garish colour."""
    share = _gain(grey, brightest, strength, _TOE) / np.maximum(_TOE - grey, 1e-6)
    # What is black in every frame must not get a tint.
    ceiling = 4 * brightest
    for channel in channels:
        lifted = _TOE - channel
        lifted *= share
        lifted += channel
        np.minimum(lifted, np.maximum(channel, ceiling), out=channel)


def _dim(channels: Sequence[Image], darkest: Image, strength: Image) -> None:
    top, knee = reduce(cv2.max, channels), 1 - _SHOULDER
    squeeze = _gain(1 - top, 1 - darkest, strength, _SHOULDER) / np.maximum(top - knee, 1e-6)
    for channel in channels:
        channel -= squeeze * np.maximum(channel - knee, 0)


def _strength(room: Image, best_room: Image, knee: float, clear: float) -> Image:
    """A smooth envelope of the strength with which `_gain` would keep each pixel clear."""
    wanted = np.clip(best_room / 2, 0, clear)
    needed = np.maximum(wanted - room, 0) / _bend(np.minimum(room, wanted), knee)
    # What no frame holds needs no rescue, and a lone glint must not dim its surroundings.
    needed *= np.clip(best_room / clear, 0, 1)
    needed = np.minimum(cv2.blur(needed, (5, 5)), 1)
    cell = -(-max(needed.shape) // _CELLS)
    peaks = cv2.dilate(needed, np.ones((cell, cell)))[::cell, ::cell]
    peaks = cv2.dilate(peaks, np.ones((2 * _SPREAD + 1,) * 2))
    return cv2.GaussianBlur(peaks, (0, 0), 0.6 * _SPREAD, borderType=cv2.BORDER_REPLICATE)


def _bend(room: Image, knee: float) -> Image:
    """Zero up to the knee, and soon straight, so that the extremes keep their contrast."""
    past_knee = np.maximum(knee - room, 0)
    bend: Image = past_knee * past_knee / (past_knee + _KNEE_WIDTH)
    return bend


def _gain(room: Image, best_room: Image, strength: Image, knee: float) -> Image:
    """What a pixel gains in `room`, its distance from the limit. It never passes the best frame."""
    bent = room + strength * _bend(room, knee)
    np.maximum(bent, _LEAST_SHARE * best_room, out=bent)
    np.minimum(bent, best_room, out=bent)
    gain: Image = np.maximum(bent - room, 0)
    return gain
