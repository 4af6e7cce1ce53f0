"""From a thermal camera's counts or temperatures to a picture, and from heat to colour."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from fusekit.arrays import Array, Image, from_unit, to_unit
from fusekit.ops import palettes
from fusekit.ops.colour import blended, luma
from fusekit.ops.filling import filled

# The distances between levels at which programs store an 8-bit picture in a deeper file.
_LEVEL_STEPS = (1, 257, 256, 16, 4095 / 255)
_SAMPLE_SIDE = 160
_BEND = 4
_HOT_SHARE, _COLD_SHARE = 0.3, 0.1


@dataclass(frozen=True)
class Tail:
    """Values beyond the straight part of a curve, pressed logarithmically into a share of it."""

    length: float = 0
    """In spans of the straight part."""
    share: float = 0

    @classmethod
    def holding(cls, length: float, most: float) -> "Tail":
        height = float(np.log1p(_BEND * max(length, 0))) / _BEND
        return cls(length, min(most, height / (1 + height)))

    def __call__(self, beyond: Image) -> Image | float:
        if not self.share:
            return 0.0
        bent: Image = cv2.log(np.clip(beyond, 0, self.length) * _BEND + 1)
        return bent * float(self.share / np.log1p(_BEND * self.length))


@dataclass(frozen=True)
class Curve:
    """Straight over the bulk of the scene, so that a flame or the sky cannot flatten the rest."""

    low: float
    high: float
    cold: Tail = Tail()
    hot: Tail = Tail()

    @classmethod
    def fitting(cls, values: Array) -> "Curve":
        step = max(1, min(values.shape) // _SAMPLE_SIDE)
        sample = _readings(values[::step, ::step])
        coldest, lower, upper, hottest = np.percentile(sample, [0.05, 20, 80, 99.95])
        # A plain background must not be stretched until its noise fills the picture.
        noise = np.median(np.abs(np.diff(values[::step].astype(float), append=0)[:, ::step]))
        reach = 1.5 * max(upper - lower, 20 * noise) or np.inf
        bulk = sample[(sample >= lower - reach) & (sample <= upper + reach)]
        low, high = map(float, np.percentile(bulk, [0.5, 99.5]))
        if low == high:
            low, high = float(values.min()), float(values.max())
            return cls(low, high) if low < high else cls(low - 1, low + 1)
        if hottest > upper + reach:
            high = max(high, low + 40 * float(noise))
        cold = Tail.holding(float(low - coldest) / (high - low), _COLD_SHARE)
        return cls(low, high, cold, Tail.holding(float(hottest - high) / (high - low), _HOT_SHARE))

    def __call__(self, values: Array) -> Image:
        along = np.subtract(values, self.low, dtype=np.float32) / np.float32(self.high - self.low)
        straight = np.clip(along, 0, 1) * (1 - self.cold.share - self.hot.share) + self.cold.share
        heat: Image = np.clip(straight + self.hot(along - 1) - self.cold(-along), 0, 1)
        return heat


class SteadyCurve:
    """A curve for a clip. It keeps room for what may enter, and holds still while it suits.

    Only when most of the scene has left its straight part, or shrunk within it, does it glide to
    a new fit.
    """

    _GLIDE_SECONDS = 1.5

    def __init__(self, first: Array, rate: float) -> None:
        self._curve = replace(Curve.fitting(first), cold=Tail(3, 0.05), hot=Tail(20, 0.25))
        self._pace = min(1, 1 / (rate * self._GLIDE_SECONDS))
        self._gliding = False

    def follow(self, values: Array) -> Curve:
        """The curve for the next frame."""
        curve, span = self._curve, self._curve.high - self._curve.low
        sample = (values[::8, ::8].astype(float) - curve.low) / span
        lower, middle, upper = np.percentile(sample, [0.5, 50, 99.5])
        if self._gliding or not -0.1 < middle < 1.1 or upper - lower < 0.25:
            aim = Curve.fitting(values)
            low, high = aim.low - curve.low, aim.high - curve.high
            self._gliding = max(abs(low), abs(high)) > 0.05 * span
            self._curve = replace(
                curve, low=curve.low + self._pace * low, high=curve.high + self._pace * high
            )
        return self._curve


def is_raw(pixels: Array) -> bool:
    """Whether these are counts or temperatures, which need a curve to be seen."""
    return pixels.ndim == 2 and as_finished(filled(pixels, np.isfinite(pixels))) is None


def as_finished(values: Array) -> Image | None:
    """The picture, if a camera or a program has already scaled it for viewing."""
    if values.dtype == np.uint8:
        return to_unit(values)
    least, most = float(values.min()), float(values.max())
    if values.dtype.kind == "f" and least > -0.25 and most < 1.25:
        return np.clip(values, 0, 1)
    for step in _LEVEL_STEPS:
        fits = least >= 0 and most <= 255 * step + 0.5
        if fits and _on_levels(values[::16, ::16], step) and _on_levels(values, step):
            return to_unit(np.rint(values / step).astype(np.uint8))
    if (
        values.dtype == np.uint16
        and np.ptp(np.percentile(_readings(values[::4, ::4]), [20, 80])) > 2**14
    ):
        return to_unit(values)
    return None


def is_alive(values: Array) -> Array:
    """False at the counts of 0 that mark dead pixels, or what lies outside the view."""
    has_marks = values.dtype == np.uint16 and values.any()
    return values > 0 if has_marks else np.ones(values.shape, bool)


def _readings(values: Array) -> Array:
    readings: Array = values[is_alive(values)].astype(float)
    return readings


def _on_levels(values: Array, step: float) -> bool:
    return bool(np.array_equal(np.rint(np.rint(values / step) * step), values))


def tinted(fused: Image, heat: Image, palette: str) -> Image:
    """Lay the palette over what is warm, in step with the heat. What is cool keeps its colour."""
    shade = cv2.cvtColor(0.5 + 0.5 * luma(fused), cv2.COLOR_GRAY2RGB)
    tint = palettes.painted(heat, palettes.colours(palette)) * shade
    share = np.clip((heat - 0.45) * 2, 0, 0.75)
    return blended(tint, fused, share)


def tint_colours(palette: str) -> Array:
    """8-bit RGB for 256 levels of heat, as they tint a middle grey."""
    heat = np.linspace(0, 1, 256, dtype=np.float32)[None]
    table: Array = from_unit(tinted(np.full_like(heat, 0.5), heat, palette), np.uint8)[0]
    return table
