"""Finds the places of a scene that are worth enlarging."""

from collections.abc import Sequence

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.ops.colour import luma

Inset = tuple[int, int, int, int]
"""x, y, width and height, in pixels."""

_COUNT = 2
_SHARE = 1 / 6


def telling_insets(results: Sequence[Array]) -> list[Inset]:
    """The squares in which the results' detail differs most. No method is treated apart."""
    total, spread = np.zeros((2, *results[0].shape[:2]), np.float32)
    for grey in map(luma, results):
        detail = grey.astype(np.float32)
        detail -= cv2.GaussianBlur(detail, (0, 0), 3)
        total += detail
        cv2.accumulateSquare(detail, spread)
    # A lone result has nothing to differ from, so its detail itself decides.
    if len(results) > 1:
        cv2.addWeighted(spread, 1, np.square(total, out=total), -1 / len(results), 0, spread)
    (height, width), side = spread.shape, max(1, round(min(spread.shape) * _SHARE))
    by_corner = cv2.blur(spread, (side, side), anchor=(0, 0))[
        : height - side + 1, : width - side + 1
    ]
    insets = []
    for _ in range(_COUNT):
        x, y = cv2.minMaxLoc(by_corner)[3]
        insets.append((x, y, side, side))
        apart = side * 3 // 2
        by_corner[max(0, y - apart) : y + apart, max(0, x - apart) : x + apart] = -np.inf
    return sorted(insets)
