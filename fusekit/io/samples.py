"""From a picture's values to the samples that a file holds."""

from typing import Any

import numpy as np

from fusekit.arrays import Array, from_unit, peak_of, rounded
from fusekit.picture import Picture


def own_type(picture: Picture) -> np.dtype[Any]:
    return picture.pixels.dtype if picture.stored_as is None else picture.stored_as


def stated_white(picture: Picture) -> int | None:
    """The white to write beside whole counts: never a guess, and never the plain 255."""
    dtype, white = own_type(picture), picture.white
    if picture.white_is_assumed or not white or dtype not in (np.uint8, np.uint16):
        return None
    return None if dtype == np.uint8 and white >= 255 else min(round(white), 65535)


def can_mark(picture: Picture) -> bool:
    """Whether the picture has a no-data value that its type can hold."""
    dtype, value = own_type(picture), picture.no_data
    if value is None or dtype.kind == "f":
        return value is not None
    return bool(np.iinfo(dtype).min <= value <= np.iinfo(dtype).max and value == int(value))


def in_own_type(picture: Picture) -> Array:
    """Rounded and saturated, with the no-data value in the holes and nowhere else."""
    samples = rounded(picture.pixels, own_type(picture))
    if picture.no_data is None or not can_mark(picture):
        return samples
    with np.errstate(over="ignore"):
        mark = samples.dtype.type(picture.no_data)
    marked = np.atleast_3d(samples.copy())
    if samples.dtype.kind != "f":
        beside = mark + 1 if mark < np.iinfo(samples.dtype).max else mark - 1
        marked[(marked == mark).all(axis=2)] = beside
    if picture.alpha is not None:
        marked[picture.alpha == 0] = mark
    return marked.reshape(samples.shape)


def as_counts(picture: Picture) -> Array | None:
    """The values as uint8 or uint16, if they are whole counts that fit."""
    pixels = picture.pixels
    if picture.stored_as is None:
        return pixels if pixels.dtype.kind == "u" else None
    shown = pixels if picture.alpha is None else pixels[picture.alpha > 0]
    fits = shown.min(initial=0) >= 0 and shown.max(initial=0) <= 65535
    is_whole = picture.stored_as.kind in "iu" and not picture.black
    return rounded(pixels, np.dtype(np.uint16)) if is_whole and fits else None


def in_full_range(picture: Picture, dtype: type[np.uint8 | np.uint16]) -> Array:
    """With black at 0 and white at the peak of `dtype`."""
    pixels, own, black = picture.pixels, own_type(picture), picture.black
    white = peak_of(own) if picture.white is None else picture.white
    if pixels.dtype == dtype and (black, white) == (0, np.iinfo(dtype).max):
        return pixels
    with np.errstate(over="ignore"):
        unit = np.subtract(pixels, black, dtype=np.float32)
        unit /= white - black or 1
    # OpenCV's rounding takes NaN and huge values to 0 only on some processors.
    return from_unit(np.fmin(np.fmax(unit, 0, out=unit), 1, out=unit), dtype)


def with_alpha(samples: Array, alpha: Array | None, white: int | None = None) -> Array:
    dtype = samples.dtype
    opaque = white or peak_of(dtype)
    shares = np.ones(samples.shape[:2]) if alpha is None else alpha / np.float32(255)
    return np.dstack([samples, rounded(shares * opaque, dtype)])


def flattened(samples: Array, alpha: Array, background: int) -> Array:
    shares = (alpha if samples.ndim == 2 else alpha[..., None]) / np.float32(255)
    return rounded(samples * shares + background * (1 - shares), samples.dtype)
