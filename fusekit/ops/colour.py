"""Luma and chroma."""

from collections.abc import Sequence

import cv2
import numpy as np

from fusekit.arrays import Array, Image, strips

# MATLAB's rgb2gray, which the published metrics use.
LUMA_WEIGHTS = np.array([[0.298936, 0.587043, 0.114021]], dtype=np.float32)

_TINY = 1e-6


def luma(image: Image) -> Image:
    """The grey version of an image. A grey image is returned as it is."""
    return image if image.ndim == 2 else cv2.transform(image, LUMA_WEIGHTS)


def in_palette(levels: Array, palette: str) -> Array:
    """8-bit levels as 8-bit RGB, by the name of one of OpenCV's colour maps."""
    colours = cv2.applyColorMap(levels, getattr(cv2, f"COLORMAP_{palette.upper()}"))
    return cv2.cvtColor(colours, cv2.COLOR_BGR2RGB)


def with_luma(colour: Image, new_luma: Image) -> Image:
    """Give `colour` a new luma, keeping its hue and as much of its chroma as fits in RGB.

    Clipping each channel instead would shift the hue and darken hot objects.
    """
    if colour.ndim == 2:
        return np.clip(new_luma, 0, 1)
    result = np.empty(colour.shape, np.float32)
    for rows in strips(colour.shape):
        cv2.merge(_relit_channels(colour[rows], np.clip(new_luma[rows], 0, 1)), result[rows])
    return result


def _relit_channels(colour: Image, new_luma: Image) -> Sequence[Image]:
    old_luma = luma(colour)
    red, green, blue = channels = cv2.split(colour)
    for channel in channels:
        channel -= old_luma
    # How many times the chroma overshoots the room above and below the new luma.
    above: Image = cv2.max(cv2.max(red, green), blue)
    above /= (1 + _TINY) - new_luma
    below: Image = cv2.min(cv2.min(red, green), blue)
    below /= -_TINY - new_luma
    overshoot = cv2.max(above, below).clip(1, np.inf)
    for channel in channels:
        channel /= overshoot
        channel += new_luma
    return channels
