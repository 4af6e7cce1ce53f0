"""Points and rectangles of a frame, and smooth functions over them."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from math import ceil, floor, log2

import cv2
import numpy as np

from fusekit.align.geometry import Size, corners
from fusekit.arrays import Array, Image
from fusekit.errors import FusekitError

Box = tuple[slice, slice]
"""Rows and columns."""

_NODES_ACROSS = 96
_STRIP_ROWS = 128


@lru_cache
def border(size: Size, count: int) -> Array:
    """`count` points on each side of a frame, clockwise from the top left corner."""
    starts = corners(size)
    sides = np.linspace(starts, np.roll(starts, -1, axis=0), count, endpoint=False, axis=1)
    sides.flags.writeable = False
    return sides.reshape(-1, 2)


def lattice(size: Size) -> Array:
    """Points that stand for equal parts of a frame."""
    steps = (np.arange(16) + 0.5) / 16
    points: Array = np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * size - 0.5
    return points


def shared_box(outlines: Iterable[Array], size: Size) -> Box:
    """An upright rectangle of the reference that lies inside every `Transform.outline`."""
    left, top, right, bottom = 0, 0, *size
    for outline in outlines:
        sides = outline.reshape(4, -1, 2)
        sides = np.concatenate([sides, np.roll(sides[:, :1], -1, axis=0)], axis=1)
        # The outermost sides, whichever way the frame is turned, and how far in each reaches.
        x, y = (sides[np.argsort(sides[..., n].mean(axis=1)), :, n] for n in (0, 1))
        left, right = max(left, ceil(x[0].max())), min(right, floor(x[-1].min()) + 1)
        top, bottom = max(top, ceil(y[0].max())), min(bottom, floor(y[-1].min()) + 1)
    return _box(left, top, right, bottom)


def bounding_box(outline: Array, size: Size) -> Box:
    """The upright rectangle of the reference that holds all it has of an outline."""
    left, top = np.clip(np.ceil(outline.min(axis=0)), 0, size).astype(int).tolist()
    right, bottom = np.clip(np.floor(outline.max(axis=0)) + 1, 0, size).astype(int).tolist()
    return _box(left, top, right, bottom)


def _box(left: int, top: int, right: int, bottom: int) -> Box:
    if left >= right or top >= bottom:
        raise FusekitError("the frames have no area in common; check the frames and the transform")
    return slice(top, bottom), slice(left, right)


def in_strips(smooth: Callable[[Array], Array], box: Box) -> Iterator[tuple[slice, Image, Image]]:
    """The two values of a smooth function at each pixel of `box`, from a coarse grid of nodes."""
    height, width = (part.stop - part.start for part in box)
    step = 2 ** min(max(round(log2(max(width, height) / _NODES_ACROSS)), 1), 5)
    # `cv2.resize` takes each node for the centre of a cell. One more lies on every side.
    y, x = (np.arange(p.start - step, p.stop + step, step) + (step - 1) / 2 for p in box)
    points = np.empty((len(y), len(x), 2))
    points[..., 0], points[..., 1] = x, y[:, None]
    nodes = smooth(points).transpose(2, 0, 1).astype(np.float32, "C")
    for top in range(0, height, _STRIP_ROWS):
        rows = min(_STRIP_ROWS, height - top)
        first, second = (
            cv2.resize(part, None, fx=step, fy=step)[step : step + rows, step : step + width]
            for part in nodes[:, top // step : (top + _STRIP_ROWS) // step + 2]
        )
        yield slice(top, top + rows), first, second
