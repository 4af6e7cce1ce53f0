"""Burt and Adelson's pyramids (doi:10.1109/TCOM.1983.1095851), finest level first."""

from collections.abc import Sequence

import cv2

from fusekit.arrays import Image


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
        detail = _enlarge(coarser, like=image)
        pyramid.append(cv2.subtract(image, detail, dst=detail))
        image = coarser
    return [*pyramid, image.copy()]


def collapse(pyramid: Sequence[Image]) -> Image:
    """The inverse of `laplacian_pyramid`."""
    image = pyramid[-1]
    for detail in reversed(pyramid[:-1]):
        image = _enlarge(image, like=detail)
        image += detail
    return image


def _enlarge(image: Image, like: Image) -> Image:
    return cv2.pyrUp(image, dstsize=(like.shape[1], like.shape[0]))
