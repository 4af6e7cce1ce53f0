"""One frame of a stack, repaired, moved onto the reference, and at its brightness."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from fusekit.align.layout import Layout
from fusekit.align.margins import exposure_curve, fill_margins, histogram_curve
from fusekit.align.motion import differ_in_exposure
from fusekit.align.warp import shared_box
from fusekit.arrays import Array, at_depth, to_unit
from fusekit.ops.colour import luma
from fusekit.picture import Picture
from fusekit.pipeline.shots import Shots
from fusekit.spec import Task


@dataclass(frozen=True)
class Placer:
    shots: Shots
    layout: Layout
    reference: Picture
    task: Task | None
    crop: bool
    """Whether the margins will be cut off, and need no filling."""

    def __call__(self, index: int) -> Picture:
        picture = unblemished(self.shots, self.layout, index)
        placement = self.layout.placements[index]
        pixels, alpha, transform = picture.pixels, picture.alpha, placement.transform
        if transform.is_identity:
            pixels = _scaled(pixels, placement.gain)
        else:
            whole = shared_box([], self.shots.size)
            pixels = _scaled(transform.warp(pixels, whole), placement.gain)
            alpha = None if alpha is None else transform.warp(alpha, whole)
            if not self.crop:
                in_bracket = self._is_another_exposure(pixels)
                tone = self._toning(pixels, in_bracket)
                fill_margins(pixels, transform, self.reference.pixels, tone, in_bracket=in_bracket)
        if pixels.dtype.kind == "f" and pixels is not picture.pixels:
            units = self.shots.scale
            ends = (units.lowest, units.highest) if units else (0, 1)
            np.clip(pixels, *ends, out=pixels)
        return replace(picture, pixels=pixels, alpha=alpha)

    def _is_another_exposure(self, frame: Array) -> bool:
        if self.task is not None:
            return self.task is Task.EXPOSURE
        return differ_in_exposure(*(to_unit(p[::8, ::8]) for p in (frame, self.reference.pixels)))

    def _toning(self, frame: Array, in_bracket: bool) -> Callable[[Array], Array]:
        """What makes a piece of the reference look like a piece of `frame`."""

        def alike(piece: Array) -> Array:
            return at_depth(with_channels(piece, colour=frame.ndim == 3), frame.dtype)

        if self.task is not Task.MULTI_FOCUS:
            fitted = exposure_curve if in_bracket else histogram_curve
            curve = fitted(alike(self.reference.pixels), frame)
            return lambda piece: curve(alike(piece))
        gain = self.layout.placements[self.layout.reference].gain
        return lambda piece: alike(_scaled(piece, gain))


def unblemished(shots: Shots, layout: Layout, index: int) -> Picture:
    picture, black = shots[index], shots.scale.black if shots.scale else 0
    if not layout.blemishes:
        return picture
    return replace(picture, pixels=layout.blemishes.removed_from(picture.pixels, black))


def with_channels(pixels: Array, *, colour: bool) -> Array:
    if (pixels.ndim == 3) == colour:
        return pixels
    return cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB) if colour else luma(pixels)


def _scaled(pixels: Array, gain: Array | None) -> Array:
    if gain is None:
        return pixels
    return cv2.transform(pixels, np.diag(gain) if pixels.ndim == 3 else gain.mean()[None, None])
