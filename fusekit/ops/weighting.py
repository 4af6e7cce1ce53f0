"""One grey map applied to every channel, so that channels never come from different sources."""

import cv2

from fusekit.arrays import Array, Image, strips, to_unit


def spread(weight: Image, like: Image) -> Image:
    """Repeat a grey map for each channel of `like`. Broadcasting over 3 channels is far slower."""
    return weight if like.ndim == 2 else cv2.merge([weight] * like.shape[2])


def add_weighted(total: Image, image: Array, weight: Image) -> None:
    """Add `weight` × `image` to `total`, in place."""
    for rows in strips(image.shape):
        cv2.accumulateProduct(to_unit(image[rows]), spread(weight[rows], image), total[rows])
