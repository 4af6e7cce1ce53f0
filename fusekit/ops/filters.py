"""Local means and the guided filter. Borders are reflected."""

import cv2
import numpy as np

from fusekit.arrays import Image


def box_mean(image: Image, radius: int) -> Image:
    side = 2 * radius + 1
    return cv2.blur(image, (side, side), borderType=cv2.BORDER_REFLECT)


class GuidedFilter:
    """He, Sun and Tang's filter with a grey guide (doi:10.1109/TPAMI.2012.213).

    The guide's statistics are computed once, for any number of inputs.
    """

    def __init__(self, guide: Image, radius: int, epsilon: float) -> None:
        self._guide, self._radius = guide, radius
        self._mean = box_mean(guide, radius)
        self._spread = box_mean(guide * guide, radius) - self._mean * self._mean + epsilon

    def __call__(self, image: Image, box: tuple[slice, slice] = np.s_[:, :]) -> Image:
        """Filter `image`, which covers `box` of the guide."""
        guide, guide_mean, radius = self._guide[box], self._mean[box], self._radius
        mean = box_mean(image, radius)
        slope = box_mean(guide * image, radius)
        slope -= guide_mean * mean
        slope /= self._spread[box]
        mean -= slope * guide_mean
        filtered = box_mean(slope, radius)
        filtered *= guide
        filtered += box_mean(mean, radius)
        return filtered
