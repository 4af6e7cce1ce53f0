"""Hides the edge of the thermal view, where a fused grey meets the photo's own."""

import cv2
import numpy as np

from fusekit.arrays import Array, Image, to_unit
from fusekit.ops.colour import sampled_luma, unit_luma
from fusekit.threads import each_strip

_CELLS = 64
_SAMPLES_A_CELL = 4
_REACH = 0.4
"""How far in from the edge the greys change, as a share of the shorter side."""
_LEAST_SLOPE = 0.4


def levelled(fused: Array, photo: Array, share: Image) -> Image:
    """`fused` less a smooth offset that brings it to the photo's grey where `share` fades.

    A fade alone shows as a blurred box, and a wide one would hide the heat near the edge. The
    offset is spread from the edge alone, so it makes no halo around what is inside.
    """
    step = max(min(share.shape) // (_CELLS * _SAMPLES_A_CELL), 1)
    seen = share[::step, ::step]
    at_edge = 4 * seen * (1 - seen)
    grey = sampled_luma(photo, step)
    lead = to_unit(fused[::step, ::step]) - grey
    size = [max(round(side * _CELLS / max(seen.shape)), 1) for side in seen.shape[::-1]]
    weights, leads, rooms = (
        cv2.resize(at_edge * x, size, interpolation=cv2.INTER_AREA)
        for x in (1, lead, 1.001 - grey - lead)
    )
    if not weights.any():
        return fused
    inside = (weights < 0.1 * weights.max()).astype(np.uint8)
    distance = cv2.distanceTransform(inside, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    near = (1 - distance / (_REACH * min(size))).clip(0, 1)
    # What darkens is in greys. What lightens is a share of the room below white, or it would pale
    # the colours of a wall as much as it lifts the cold sky around it.
    total = _shepard(leads)
    offset = total / np.where(total > 0, _shepard(weights), _shepard(rooms))
    offset = np.maximum(offset, _LEAST_SLOPE - 1) * near * near * (3 - 2 * near)
    result: Image = cv2.resize(offset.astype(np.float32), share.shape[::-1])

    def level(rows: slice) -> None:
        own, by = to_unit(fused[rows]), result[rows]
        # What is far darker than the photo already, as a sky beside a warm wall is, stays.
        dark = cv2.min(own, unit_luma(photo[rows], 1 / 2))
        floor = cv2.addWeighted(own, _LEAST_SLOPE, dark, 1 - _LEAST_SLOPE, 0, dark)
        moved = cv2.subtract(own, by)
        cv2.accumulateProduct(own, cv2.threshold(by, 0, 0, cv2.THRESH_TRUNC)[1], moved)
        cv2.max(moved, floor, by)

    each_strip(level, result.shape)
    return result


def _shepard(cells: Array) -> Array:
    """Sums weighted by the inverse cube of distance, which is nearly as smooth as a membrane."""
    down, across = np.ogrid[-_CELLS : _CELLS + 1, -_CELLS : _CELLS + 1]
    kernel = (down * down + across * across + 1) ** -1.5
    return cv2.filter2D(cells.astype(np.float64), -1, kernel, borderType=cv2.BORDER_CONSTANT)
