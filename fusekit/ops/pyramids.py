"""Burt and Adelson's pyramids (doi:10.1109/TCOM.1983.1095851), finest level first."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from fusekit.arrays import Array, Image
from fusekit.threads import each_strip

# The rows at each end of a strip that halving and enlarging it get wrong.
_REACH = 4


class Strip(NamedTuple):
    """Some rows of a level, from an even one on. In strips, a level needs no large temporary."""

    rows: slice
    wide: slice
    """The same, with the neighbours that they depend on."""

    @property
    def halved(self) -> "Strip":
        return Strip(*(slice(part.start // 2, (part.stop + 1) // 2) for part in self))

    def cut(self, wide: Array) -> Array:
        return wide[self.rows.start - self.wide.start : self.rows.stop - self.wide.start]

    def halve(self, wide: Image, coarser: Image) -> Image:
        """Fill in these rows of the next level, and return all that `wide` gives of it."""
        small = cv2.pyrDown(wide)
        coarser[self.halved.rows] = self.halved.cut(small)
        return small

    def detail(self, wide: Image, coarser: Image) -> Image:
        """`halve`, but return what that loses."""
        return _detail(wide, self.halve(wide, coarser))


def over_strips(work: Callable[[Strip], object], shape: Sequence[int], radius: int = 0) -> None:
    """Side by side. A strip's detail is right for `radius` rows beyond its own."""
    height, reach = shape[0], _REACH + radius + radius % 2

    def doubled(rows: slice) -> None:
        top, bottom = 2 * rows.start, min(2 * rows.stop, height)
        work(Strip(slice(top, bottom), slice(max(top - reach, 0), min(bottom + reach, height))))

    each_strip(doubled, ((height + 1) // 2, 2 * shape[1]))


def empty_half(shape: Sequence[int]) -> Image:
    return np.empty(((shape[0] + 1) // 2, (shape[1] + 1) // 2, *shape[2:]), np.float32)


def max_levels(image: Image) -> int:
    """How often the shorter side can be halved."""
    return int(min(image.shape[:2])).bit_length() - 1


def gaussian_pyramid(image: Image, levels: int) -> list[Image]:
    """The image and `levels` halvings of it."""
    pyramid = [image]
    for _ in range(levels):
        pyramid.append(cv2.pyrDown(pyramid[-1]))
    return pyramid


def laplacian_pyramid(image: Image, levels: int) -> list[Image]:
    """`levels` detail bands and the coarse rest, all new arrays."""
    pyramid = []
    for _ in range(levels):
        coarser = cv2.pyrDown(image)
        pyramid.append(_detail(image, coarser))
        image = coarser
    return [*pyramid, image.copy()]


def collapse(pyramid: Sequence[Image]) -> Image:
    """The inverse of `laplacian_pyramid`. It overwrites the bands."""

    def add(coarser: Image, band: Image, strip: Strip) -> None:
        band[strip.rows] += strip.cut(_enlarge(coarser[strip.halved.wide], like=band[strip.wide]))

    for coarser, band in pairwise(pyramid[::-1]):
        over_strips(partial(add, coarser, band), band.shape)
    return pyramid[0]


def _detail(image: Image, coarser: Image) -> Image:
    enlarged = _enlarge(coarser, like=image)
    return cv2.subtract(image, enlarged, dst=enlarged)


def _enlarge(image: Image, like: Image) -> Image:
    return cv2.pyrUp(image, dstsize=(like.shape[1], like.shape[0]))
