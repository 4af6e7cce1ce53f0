"""Exposure fusion."""

import logging
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from fusekit.arrays import Array, Image, from_unit
from fusekit.methods.mertens.ghosts import Bracket, Rows
from fusekit.methods.mertens.headroom import Headroom
from fusekit.ops.colour import luma
from fusekit.ops.pyramids import Strip, collapse, empty_half, max_levels, over_strips
from fusekit.ops.weighting import add_weighted
from fusekit.runtime.context import Context, Fused, Maps

_EXPOSURE_SIGMA = 0.2
# Far below one 8-bit level. Without a floor, a measure that is zero in every frame (saturation in
# a grey scene, contrast in a clear sky) would silence the other two.
_FLOOR = 1e-5
# Smaller shares would become denormal numbers, which are slow.
_LEAST_LOG_SHARE = -40
_CHROMA = np.eye(3) - 1 / 3
_MEAN = np.full((1, 3), 1 / 3)
# Weights up to this many in all are kept between the two passes. More cost less to compute again.
_KEPT_WEIGHTS = 16_000_000

Weigh = Callable[[Image], Image]
"""From some rows of a frame to the logarithm of their weight, which a float could not hold."""


def fuse(
    sources: Sequence[Array], context: Context, *, deghost: bool, recover: bool, **exponents: float
) -> Fused:
    # Two passes, so that a long bracket is never held in memory.
    frames = Bracket(sources, context.reference, deghost)
    weights = _Weights(lambda image: _log_weight(image, **exponents), frames.shape, len(sources))
    for index, frame in enumerate(frames):
        over_strips(partial(weights.count, index, frame), frames.shape)
    headroom = Headroom(frames.shape) if recover else None
    blend, maps = _BlendedPyramid(frames.shape), Maps()
    shown = np.empty(frames.shape[:2], np.uint8) if context.wants_maps else None

    def weighed(index: int, frame: Rows, strip: Strip) -> tuple[Image, Image]:
        image = frame(strip.wide)
        weight = weights.share(index, image, strip.wide)
        if headroom:
            headroom.add(strip.cut(image), strip.rows)
        if shown is not None:
            shown[strip.rows] = from_unit(strip.cut(weight), np.uint8)
        return image, weight

    for index, frame in enumerate(frames):
        blend.add(partial(weighed, index, frame))
        if shown is not None:
            number = context.positions[index] + 1
            maps[f"weight-{number}"] = shown
            if ghost := frames.ghosts.get(index):
                maps[f"moved-{number}"] = cv2.resize(ghost.share, shown.shape[::-1])
    if moved := [str(context.positions[index] + 1) for index, g in frames.ghosts.items() if g]:
        logging.getLogger(__name__).info(
            "something moved in frame %s, and is shown as in frame %d (--set deghost=false)",
            " and ".join(moved), context.positions[context.reference] + 1,
        )  # fmt: skip
    fused = collapse(blend.levels)
    if headroom:
        headroom.recover(fused)
    return Fused(fused, maps)


class _Weights:
    """Each frame's share of the sum of all weights."""

    def __init__(self, weigh: Weigh, shape: tuple[int, ...], count: int) -> None:
        self._weigh, self._log_total = weigh, np.empty(shape[:2], np.float32)
        kept = min(count, _KEPT_WEIGHTS // self._log_total.size)
        self._kept = np.empty((kept, *shape[:2]), np.float32)

    def count(self, index: int, frame: Rows, strip: Strip) -> None:
        term, total = strip.cut(self._weigh(frame(strip.wide))), self._log_total[strip.rows]
        if index < len(self._kept):
            self._kept[index, strip.rows] = term
        if index:  # `np.logaddexp`, from functions that NumPy vectorises.
            term = np.maximum(total, term) + np.log(1 + np.exp(-cv2.absdiff(total, term)))
        total[:] = term

    def share(self, index: int, image: Image, rows: slice) -> Image:
        own = self._kept[index, rows] if index < len(self._kept) else self._weigh(image)
        # The outermost rows lacked their neighbours, so their weight may be anything.
        share: Image = np.exp((own - self._log_total[rows]).clip(_LEAST_LOG_SHARE, 0))
        return share


class _BlendedPyramid:
    """The sum of the frames' Laplacian pyramids, each times its weight's Gaussian pyramid."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.levels = [np.zeros(shape, np.float32)]
        for _ in range(max_levels(self.levels[0])):
            self.levels.append(np.zeros(empty_half(self.levels[-1].shape).shape, np.float32))

    def add(self, read: Callable[[Strip], tuple[Image, Image]], level: int = 0) -> None:
        """`read` gives the wide rows of a frame at that level, and of its weight."""
        total = self.levels[level]
        if total is self.levels[-1]:
            add_weighted(total, *read(Strip(*2 * [slice(0, len(total))])))
            return
        images, weights = empty_half(total.shape), empty_half(total.shape[:2])

        def add_detail(strip: Strip) -> None:
            image, weight = read(strip)
            strip.halve(weight, weights)
            detail = strip.detail(image, images)
            add_weighted(total[strip.rows], strip.cut(detail), strip.cut(weight))

        over_strips(add_detail, total.shape)
        self.add(lambda strip: (images[strip.wide], weights[strip.wide]), level + 1)


def _log_weight(frame: Image, contrast: float, saturation: float, exposure: float) -> Image:
    log_weight = cv2.Laplacian(luma(frame), cv2.CV_32F)
    spread = exposure / (2 * _EXPOSURE_SIGMA**2)
    log_weight = contrast * np.log(np.abs(log_weight) + _FLOOR)
    if frame.ndim == 2:
        return log_weight - spread * np.square(frame - 0.5)
    chroma = cv2.transform(frame, _CHROMA)
    variance = cv2.transform(np.square(chroma, out=chroma), _MEAN)
    log_weight += saturation * np.log(np.sqrt(variance) + _FLOOR)
    # The sum of the three channels' squared distances from mid-grey.
    log_weight -= 3 * spread * (variance + np.square(cv2.transform(frame, _MEAN) - 0.5))
    return log_weight
