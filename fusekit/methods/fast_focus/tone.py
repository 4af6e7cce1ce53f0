"""Evens out smooth backgrounds whose tone drifts from frame to frame.

Glare, vignetting and a camera's own processing change as the focus moves, and not by one gain for
the whole picture. Where no frame is clearly the sharpest, the drift would show as blotches.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from fusekit.arrays import Image, strips, to_unit
from fusekit.ops.ranks import median
from fusekit.ops.weighting import add_weighted, spread

_SIDE = 64
_SAMPLES = 4
# In thumbnail pixels: wider than defocus, which moves light about but keeps its sum.
_SIGMA = 2.5
# The most that a background departs from the mean around it.
_EVEN = 0.03
# A stack that drifts by less keeps its pixels exactly.
_VISIBLE = 2 / 255


def thumbnail(image: Image) -> Image:
    height, width = image.shape[:2]
    size = [max(_SIDE * side // max(height, width), 1) for side in (width, height)]
    samples = to_unit(cv2.resize(image, [_SAMPLES * side for side in size]))
    return cv2.resize(samples, size, interpolation=cv2.INTER_AREA)


class Drift:
    """What brings each frame's smooth areas to the tone of the median frame's."""

    def __init__(self, thumbnails: Sequence[Image], smoothness: Image) -> None:
        typical = median(thumbnails, axis=0)
        size = typical.shape[1::-1]
        trust = spread(cv2.resize(smoothness, size, interpolation=cv2.INTER_AREA) ** 2, typical)
        # What all but vanishes in some frames is a glow or a thing, and no drift.
        darkest, brightest = np.min(thumbnails, axis=0), np.max(thumbnails, axis=0)
        trust *= np.clip(4 * darkest / (brightest + 1e-6) - 2, 0, 1)
        # A soft thing has no lead either, but its light really moves with the focus.
        relief = cv2.dilate(np.abs(typical - _blurred(typical)), np.ones((5, 5), np.uint8))
        trust *= np.clip(2 - relief / _EVEN, 0, 1)
        # The constant fades the correction out where there is no smooth area nearby.
        support = _blurred(trust) + 0.05
        self._offsets = [_blurred(trust * (typical - own)) / support for own in thumbnails]
        self._is_visible = max(np.abs(offset).max() for offset in self._offsets) > _VISIBLE
        self._size = [(side + 1) // 2 for side in smoothness.shape[::-1]]
        self._sum = np.zeros((*self._size[::-1], *typical.shape[2:]), np.float32)
        self._total = np.zeros(self._size[::-1], np.float32)

    def follow(self, weights: Iterator[Image]) -> Iterator[Image]:
        """Pass the frames' weights on, and blend their corrections alike."""
        for weight, offset in zip(weights, self._offsets, strict=True):
            if self._is_visible:
                share = cv2.resize(weight, self._size)
                add_weighted(self._sum, cv2.resize(offset, self._size), share)
                self._total += share
            yield weight

    def remove(self, fused: Image) -> None:
        if self._is_visible:
            correction, (height, width) = self._sum / spread(self._total, fused), fused.shape[:2]
            # Strip by strip, which spares an array of the picture's size.
            wide = cv2.resize(correction, (width, len(correction)))
            for rows in strips(fused.shape):
                fused[rows] += wide[np.arange(rows.start, rows.stop) * len(wide) // height]


def _blurred(image: Image) -> Image:
    return cv2.GaussianBlur(image, (0, 0), _SIGMA)
