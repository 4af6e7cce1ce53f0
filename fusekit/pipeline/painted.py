"""Masks and depth maps, as paint programs save them."""

from pathlib import Path

import cv2
import numpy as np

from fusekit.align.geometry import Size
from fusekit.arrays import Image, to_unit
from fusekit.errors import FusekitError
from fusekit.io.images import as_picture
from fusekit.ops.colour import top_channel
from fusekit.picture import Picture

# What JPEG and dithering may add to a flat tone.
_DUST = 8 / 255


def read_mask(path: Path, size: Size) -> Image:
    """From 0 to 1: bright paint on black, or any paint on a transparent layer."""
    picture = _read(path, size)
    pixels = top_channel(picture.pixels)
    # Segmenting tools mark their areas with 1.
    mask = pixels.astype(np.float32) if pixels.max() == 1 else to_unit(pixels).clip(0, 1)
    if picture.alpha is not None:
        paint = mask[picture.alpha == 255]
        is_black_and_white = paint.size and paint.min() < _DUST and paint.max() > 1 - _DUST
        mask = to_unit(picture.alpha) * (mask if is_black_and_white else 1)
    mask = np.where(mask < _DUST, np.float32(0), mask)
    if not mask.any():
        raise FusekitError(f"{path}: nothing is painted; paint the area to take in white")
    return mask


def read_depth(path: Path, size: Size) -> tuple[Image, Image]:
    """The depth from 0 (the first frame) to 1 (the last), and where it is opaque."""
    picture = _read(path, size)
    advice = "edit the grey depth.png from --maps, and save it with 8 or 16 bits"
    if picture.pixels.dtype.kind == "f":
        raise FusekitError(f"{path}: holds floating-point values; {advice}")
    depth = to_unit(picture.pixels)
    opaque = np.ones(size[::-1], bool) if picture.alpha is None else picture.alpha > 127
    if depth.ndim == 3:
        if (np.ptp(depth, axis=2)[opaque] > _DUST).any():
            raise FusekitError(f"{path}: has colour, which names no depth; {advice}")
        depth = cv2.cvtColor(depth, cv2.COLOR_RGB2GRAY)
    return depth, opaque


def _read(path: Path, size: Size) -> Picture:
    picture = as_picture(path)
    if (own := picture.pixels.shape[1::-1]) != tuple(size):
        raise FusekitError(
            "{}: is {}×{}, but the result is {}×{}; paint over a result that was made "
            "with the same options".format(path, *own, *size)
        )
    return picture
