"""Luma and chroma."""

from collections.abc import Sequence
from functools import reduce

import cv2
import numpy as np

from fusekit.arrays import Array, Image, from_unit, peak_of, strips, to_unit
from fusekit.ops.weighting import spread

# MATLAB's rgb2gray, which the published metrics use.
LUMA_WEIGHTS = np.array([[0.298936, 0.587043, 0.114021]], dtype=np.float32)

_TINY = 1e-6
# In a scan: the share of its chroma that a pixel may lose to bright detail, and the size of such
# detail, as a share of the picture's side.
_MOST_BLEACH = 0.4
_DETAIL = 0.012


def luma(image: Image) -> Image:
    """The grey version of an image. A grey image is returned as it is."""
    return image if image.ndim == 2 else cv2.transform(image, LUMA_WEIGHTS)


def unit_luma(pixels: Array, gain: float = 1, out: Image | None = None) -> Image:
    """`gain` × `luma(to_unit(pixels))` in `out` or a new array, without colours as floats."""
    white = peak_of(pixels.dtype) / gain
    grey = np.empty(pixels.shape[:2], np.float32) if out is None else out
    if pixels.ndim == 2:
        # Divided as in `to_unit`, or the mean of two levels would round the other way.
        return np.asarray(np.divide(pixels, np.float32(white), out=grey, dtype=np.float32))
    weights = LUMA_WEIGHTS / np.float32(white)
    for rows in strips(pixels.shape):
        cv2.transform(pixels[rows].astype(np.float32, copy=False), weights, grey[rows])
    return grey


def sampled_luma(pixels: Array, step: int) -> Image:
    """Of every `step`th row and column. Picking among colour pixels first would be slower."""
    return np.ascontiguousarray(unit_luma(pixels[::step])[:, ::step])


def top_channel(image: Image) -> Image:
    """The largest channel at each pixel, many times faster than `max(axis=2)`."""
    return image if image.ndim == 2 else reduce(cv2.max, cv2.split(image))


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


def relit(photo: Array, new_luma: Image, share: Image | None = None) -> Array:
    """`with_luma` for a few rows of any type, of which only `share` comes through.

    Most pixels have room for their chroma. Their integer channels all move by one step.
    """
    if photo.ndim == 2 or photo.dtype.kind == "f":
        return _relit_as_floats(photo, new_luma, share)
    change = new_luma - unit_luma(photo)
    rise, fall = _steps(change, photo.dtype)
    red, green, blue = channels = cv2.split(photo)
    top, bottom = cv2.max(cv2.max(red, green), blue), cv2.min(cv2.min(red, green), blue)
    is_tight = cv2.add(top, rise) - fall == peak_of(photo.dtype)
    is_tight |= cv2.subtract(bottom, fall) + rise == 0
    if len(tight := np.flatnonzero(is_tight)) > top.size // 3:
        return _relit_as_floats(photo, new_luma, share)
    if share is not None:
        rise, fall = _steps(change * share, photo.dtype)
    # Unsigned integers wrap, so this one step leads down as well as up.
    step = rise - fall
    moved = [channel + step for channel in channels]
    if len(tight):
        colours = cv2.merge([channel.take(tight[None]) for channel in channels])
        shares = None if share is None else share.take(tight[None])
        fitted = _relit_as_floats(colours, new_luma.take(tight[None]), shares)
        for channel, values in zip(moved, cv2.split(fitted), strict=True):
            channel.put(tight, values)
    result: Array = cv2.merge(moved)
    return result


def _steps(change: Image, dtype: np.dtype[np.generic]) -> tuple[Array, Array]:
    return from_unit(change, dtype), from_unit(-change, dtype)


def _relit_as_floats(photo: Array, new_luma: Image, share: Image | None) -> Array:
    colour = to_unit(photo)
    return from_unit(blended(with_luma(colour, new_luma), colour, share), photo.dtype)


def blended(over: Image, under: Image, share: Image | None) -> Image:
    """`share` of one image and the rest of another, which may be grey. None stands for all."""
    if share is None:
        return over
    return cv2.blendLinear(
        over, spread(under, over) if under.ndim == 2 else under, share, 1 - share
    )


def with_luma_under_colour(colour: Image, new_luma: Image) -> Image:
    """`with_luma` for a scan whose colours are its readings: the luma gives way, not the chroma.

    An area too bright for its colour is dimmed as a whole, so that its detail stays.
    """
    if colour.ndim == 2:
        return with_luma(colour, new_luma)
    top = top_channel(colour)
    needed = np.maximum(top - luma(colour), _TINY)
    ceiling = 1 - needed
    vividness = np.minimum(2 * (top + top_channel(-colour)), 1)
    excess = vividness * np.maximum(new_luma - ceiling, 0)
    dimmed = new_luma - vividness * cv2.GaussianBlur(excess, (0, 0), _DETAIL * min(top.shape))
    room = _MOST_BLEACH * needed
    bleach = room * np.tanh(np.maximum(dimmed - ceiling, 0) / room)
    return with_luma(colour, np.minimum(dimmed, ceiling) + bleach)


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
