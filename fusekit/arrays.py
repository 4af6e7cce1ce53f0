"""The one array convention: float32 from 0 to 1, shaped (H, W) for grey and (H, W, 3) for RGB."""

from collections.abc import Iterator, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import DTypeLike, NDArray

from fusekit.errors import check_opencv

# Here, since whatever uses OpenCV imports this module.
check_opencv(cv2.__version__)

# OpenCV's stubs don't carry dtypes, so a stricter alias would need a cast at every call.
Array = NDArray[Any]
Image = NDArray[Any]

# Small enough that the temporaries of a strip stay in the processor's cache.
_STRIP_PIXELS = 32_768
_OPENCV_DEPTHS = {np.dtype(np.uint8): cv2.CV_8U, np.dtype(np.uint16): cv2.CV_16U}


def strips(shape: Sequence[int], overlap: int = 0, pixels: int = _STRIP_PIXELS) -> Iterator[slice]:
    """Runs of rows, such that a window `overlap + 1` rows high has each position in just one."""
    step = max(pixels // shape[1], 8 * overlap, 1)
    for top in range(0, shape[0] - overlap, step):
        yield slice(top, min(top + step + overlap, shape[0]))


def peak_of(dtype: DTypeLike) -> int:
    """The top of a type's full range."""
    dtype = np.dtype(dtype)
    return 1 if dtype.kind == "f" else 2 ** (8 * dtype.itemsize - (dtype.kind == "i")) - 1


def rounded(values: Array, dtype: DTypeLike) -> Array:
    """The nearest values that a type has, on the same scale. For an integer, NaN is 0."""
    dtype = np.dtype(dtype)
    if values.dtype == dtype or dtype.kind == "f":
        with np.errstate(over="ignore"):
            return values.astype(dtype, copy=False)
    limits = np.iinfo(dtype.name)
    # The peak of a 64-bit type rounds up, and out of the type, as a float.
    top = limits.max if dtype.itemsize < 8 else np.nextafter(limits.max, 0)
    exact = np.result_type(values.dtype, np.float32 if dtype.itemsize < 4 else np.float64)
    whole = np.asarray(np.rint(values, dtype=exact))
    whole.clip(limits.min, top, out=whole)
    whole[np.isnan(whole)] = 0
    return whole.astype(dtype)


def to_unit(pixels: Array) -> Image:
    """Scale unsigned integers by their type's peak. Floats are taken as 0 to 1 already."""
    if pixels.dtype.kind == "f":
        return pixels.astype(np.float32, copy=False)
    image: Image = np.divide(pixels, np.float32(np.iinfo(pixels.dtype).max), dtype=np.float32)
    return image


def from_unit(image: Image, dtype: DTypeLike) -> Array:
    """Clip to 0 to 1, and round to the nearest level of uint8 or uint16 (floats stay floats)."""
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return np.clip(image, 0, 1).astype(dtype, copy=False)
    # One saturating pass, with no float temporary.
    return cv2.addWeighted(image, peak_of(dtype), image, 0, 0, dtype=_OPENCV_DEPTHS[dtype])


def at_depth(pixels: Array, dtype: DTypeLike) -> Array:
    """The same picture over the full range of another type; itself, if it has that type."""
    return pixels if pixels.dtype == dtype else from_unit(to_unit(pixels), dtype)
