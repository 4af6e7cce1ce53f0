"""Finds what moved between the frames of a bracket, and repaints it from the reference.

Setting a frame's weight to zero would not do: the pyramid's coarse levels would leak the ghost,
and the patch would have another tone than its surroundings.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from fusekit.arrays import Array, Image, from_unit, to_unit
from fusekit.methods.mertens.response import Response, upper_median
from fusekit.ops.colour import blended, top_channel
from fusekit.ops.enlarged import Enlarged

# Motion is sought on about this many pixels, but at least on every sixth each way. Averaging would
# mix clipped pixels with others, which no curve then fits. Lengths below are in these samples.
_SAMPLES, _LARGEST_STEP = 120_000, 6
# A misfit that is surely motion, and one that is if it joins such a place: each as a level, and
# as a multiple of the frame's typical misfit.
_SURE, _LIKELY = (0.07, 6), (0.025, 2.5)
_NEAR_WHITE, _NEAR_WHITE_DOUBT = 0.95, 3
_EDGE_SLACK = 0.35
_THINNEST, _GAPS, _MARGIN = 3, 9, 7
# The reference says nothing where so small a change in it is so large a one in the frame.
_NUDGE, _BLIND_RANGE = 0.015, 0.12
_SURROUNDINGS_CELL = 8

Rows = Callable[[slice], Image]
"""A frame that becomes floats a few rows at a time."""


@dataclass(frozen=True)
class Ghost:
    """What to repaint in one frame."""

    response: Response
    share: Array
    """Of the reference, in 8 bits and on the samples' grid."""
    surroundings: Image
    """What the frame shows nearby, where the reference is blown out. It is very coarse."""

    def repaint(self, frame: Array, reference: Array) -> Rows:
        size = frame.shape[1::-1]
        share = cv2.resize(self.share, size)
        surroundings = Enlarged(self.surroundings.clip(0, 1), size)

        def repainted(rows: slice) -> Image:
            image, used = to_unit(frame[rows]), np.flatnonzero(share[rows].any(axis=0))
            if used.size:
                image, columns = image.copy(), slice(used[0], used[-1] + 1)
                paint = self._paint(to_unit(reference[rows, columns]), surroundings[rows, columns])
                weight = to_unit(share[rows, columns])
                image[:, columns] = blended(paint, image[:, columns], weight)
            return image

        return repainted

    def _paint(self, reference: Image, surroundings: Image) -> Image:
        # Near white the response is too steep to use: it would turn noise into confetti.
        paint = self.response.predict(np.minimum(reference, _NEAR_WHITE))
        paint *= np.maximum(reference / _NEAR_WHITE, 1)
        blown = np.clip((reference - _NEAR_WHITE) / (2 * _NUDGE), 0, 1)
        paint += blown * np.maximum(surroundings - paint, 0)
        return paint


class Bracket:
    """The frames in turn. To `deghost` them is to show all as the reference has it."""

    def __init__(self, sources: Sequence[Array], reference: int, deghost: bool) -> None:
        self._sources, self._reference = sources, sources[reference]
        self._samples = _sampled(self._reference) if deghost else None
        self.shape = self._reference.shape
        self.ghosts: dict[int, Ghost | None] = {reference: None}

    def __iter__(self) -> Iterator[Rows]:
        for index, frame in enumerate(self._sources):
            if self._samples is not None and index not in self.ghosts:
                self.ghosts[index] = _find_ghost(self._samples, _sampled(frame))
            ghost = self.ghosts.get(index)
            yield ghost.repaint(frame, self._reference) if ghost else partial(_rows_of, frame)


def _rows_of(frame: Array, rows: slice) -> Image:
    return to_unit(frame[rows])


def _sampled(frame: Array) -> Image:
    height, width = frame.shape[:2]
    scale = min(max((_SAMPLES / (height * width)) ** 0.5, 1 / _LARGEST_STEP), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    return to_unit(cv2.resize(frame, size, interpolation=cv2.INTER_NEAREST_EXACT))


def _find_ghost(reference: Image, frame: Image) -> Ghost | None:
    response = Response.fit(reference, frame)
    moved = _moved(reference, frame, response)
    if not moved.any():
        return None
    # What moved can bend the ends of the curve, which few other pixels reach.
    still = cv2.dilate(moved, _disc(_GAPS)) == 0
    if still.any():
        response = Response.fit(reference[still][None], frame[still][None])
        moved = _moved(reference, frame, response)

    # A margin catches the faint parts, and costs nothing where the reference can stand in.
    low, high = (response.predict(reference + nudge) for nudge in (-_NUDGE, _NUDGE))
    informed = (top_channel(high - low) < _BLIND_RANGE).view(np.uint8)
    wide = cv2.dilate(moved, _disc(2 * _MARGIN + 1)).astype(np.float32)
    wide = cv2.blur(wide, (_MARGIN, _MARGIN)) * cv2.erode(informed, _disc(3))
    share = np.maximum(wide, cv2.dilate(moved, _disc(3)))
    return Ghost(response, from_unit(share, np.uint8), _surroundings(reference, frame, share))


def _moved(reference: Image, frame: Image, response: Response) -> Array:
    # Noise and slightly misplaced edges have both signs, and cancel.
    misfit = top_channel(np.abs(cv2.GaussianBlur(response.misfit(reference, frame), (5, 5), 1)))
    spread = upper_median(misfit[::4, ::4].ravel()).item()
    # An edge that both show fits badly if it is a fraction of a pixel out.
    misfit -= _EDGE_SLACK * np.minimum(_edges(reference), _edges(frame))
    # Near white, cameras bloom and mix their channels, and a wrong repair would lose the most.
    misfit[cv2.dilate(top_channel(reference), _disc(3)) > _NEAR_WHITE] /= _NEAR_WHITE_DOUBT
    sure, likely = (
        (misfit > max(level, spreads * spread)).view(np.uint8)
        for level, spreads in (_SURE, _LIKELY)
    )
    seeds = cv2.erode(sure, _disc(_THINNEST))
    if not seeds.any():
        return seeds
    regions: Array = cv2.connectedComponents(likely)[1]
    seeded = (np.bincount(regions[seeds > 0], minlength=regions.max() + 1) > 0).view(np.uint8)
    return cv2.morphologyEx(seeded[regions], cv2.MORPH_CLOSE, _disc(_GAPS))


def _edges(picture: Image) -> Image:
    smooth = cv2.GaussianBlur(picture, (3, 3), 0)
    return cv2.blur(top_channel(cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, _disc(3))), (3, 3))


def _surroundings(reference: Image, frame: Image, share: Image) -> Image:
    known = np.atleast_3d(reference > _NEAR_WHITE) * (1 - share[..., None])
    cells = [-(-length // _SURROUNDINGS_CELL) for length in share.shape[::-1]]
    total, weight = (
        cv2.resize(x, cells, interpolation=cv2.INTER_AREA)
        for x in (known * np.atleast_3d(frame), known)
    )
    # The nearest pixels decide, and distant ones where there are none.
    mean: Image = _nearest_first(total) / (_nearest_first(weight) + 1e-6)
    return mean


def _nearest_first(cells: Image) -> Image:
    """A blur in which distant cells count only where there are no near ones."""
    blurs = [cv2.GaussianBlur(cells, (0, 0), sigma) / sigma**2 for sigma in (1, 3, 9)]
    blurred: Image = np.sum(blurs, axis=0)
    return blurred


def _disc(diameter: int) -> Array:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (diameter, diameter))
