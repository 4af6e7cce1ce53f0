"""Luma and chroma."""

import cv2
import numpy as np

from fusekit.arrays import Image

# MATLAB's rgb2gray, which the published metrics use.
LUMA_WEIGHTS = np.array([[0.298936, 0.587043, 0.114021]], dtype=np.float32)


def luma(image: Image) -> Image:
    """The grey version of an image. A grey image is returned as it is."""
    return image if image.ndim == 2 else cv2.transform(image, LUMA_WEIGHTS)


def with_luma(colour: Image, new_luma: Image) -> Image:
    """Give `colour` a new luma, keeping its hue and as much of its chroma as fits in RGB.

    Clipping each channel instead would shift the hue and darken hot objects.
    """
    new_luma = np.clip(new_luma, 0, 1)
    if colour.ndim == 2:
        return new_luma
    old_luma = luma(colour)
    red, green, blue = (cv2.subtract(channel, old_luma) for channel in cv2.split(colour))
    tiny = np.float32(1e-6)
    above = np.maximum(cv2.max(cv2.max(red, green), blue), tiny)
    below = np.maximum(-cv2.min(cv2.min(red, green), blue), tiny)
    share = np.minimum(cv2.min((1 - new_luma) / above, new_luma / below), np.float32(1))
    return cv2.merge([chroma * share + new_luma for chroma in (red, green, blue)])
