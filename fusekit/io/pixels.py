"""Brings decoded arrays to one form: upright, grey or RGB, and uint8, uint16 or float32."""

import cv2
import numpy as np

from fusekit.arrays import Array

# For each EXIF orientation: whether to transpose, and then the step along rows and along columns.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def upright(pixels: Array, orientation: int) -> Array:
    if orientation not in _ORIENTATIONS:
        return pixels
    transpose, rows, columns = _ORIENTATIONS[orientation]
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if transpose else pixels)[::rows, ::columns])


def standard(pixels: Array) -> Array:
    """Drop alpha, and move to the nearest of the three types that keeps the values."""
    if pixels.ndim == 3:
        pixels = pixels[..., 0] if pixels.shape[2] < 3 else pixels[..., :3]
    if pixels.dtype.kind == "b":
        pixels = pixels * np.uint8(255)
    elif pixels.dtype not in (np.uint8, np.uint16, np.float32):
        fits = pixels.dtype.kind in "iu" and pixels.min() >= 0 and pixels.max() <= 65535
        with np.errstate(over="ignore"):
            pixels = pixels.astype(np.uint16 if fits else np.float32)
    return np.ascontiguousarray(pixels)


def without_false_colour(pixels: Array) -> Array:
    """Grey that was saved as RGB becomes grey again."""
    # A sparse look settles nearly every colour picture at once.
    if pixels.ndim == 2 or not _channels_agree(pixels[::16, ::16]) or not _channels_agree(pixels):
        return pixels
    return cv2.extractChannel(pixels, 0)


def _channels_agree(pixels: Array) -> bool:
    red, *others = cv2.split(pixels)
    return all(np.array_equal(red, other, equal_nan=red.dtype.kind == "f") for other in others)
