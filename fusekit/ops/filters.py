"""Local means and the guided filter. Borders are reflected."""

import cv2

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

    def __call__(self, image: Image) -> Image:
        mean = box_mean(image, self._radius)
        slope = (box_mean(self._guide * image, self._radius) - self._mean * mean) / self._spread
        offset = mean - slope * self._mean
        return box_mean(slope, self._radius) * self._guide + box_mean(offset, self._radius)
