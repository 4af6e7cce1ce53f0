"""Draws a scale bar beside a picture, and marks its hottest and coldest spots."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fusekit.arrays import Array, at_depth, from_unit, to_unit
from fusekit.ops.heat_scale import STEPS, Degrees, HeatScale, Legend

Colour = tuple[int, int, int]

# A smaller picture is enlarged, since text needs about 14 pixels.
_LEAST_HEIGHT = 360
_LINES_IN_HEIGHT = 28
_PANEL: Colour = 24, 24, 24
_WHITE: Colour = 255, 255, 255
_HOT: Colour = 255, 96, 80
_COLD: Colour = 110, 200, 255


@dataclass(frozen=True)
class Spot:
    x: float
    y: float
    value: float


def shown_in(degrees: Degrees, celsius: Array | float) -> Array:
    return np.asarray(celsius) * 1.8 + 32 if degrees == "°F" else np.asarray(celsius)


def enlargement(height: int) -> int:
    return math.ceil(_LEAST_HEIGHT / height)


def with_legend(
    picture: Array, legend: Legend, degrees: Degrees | None, extremes: Sequence[Spot]
) -> Array:
    """The bar is added at the right, so that it hides nothing. The coldest spot comes first."""
    if (zoom := enlargement(len(picture))) > 1:
        picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    if picture.ndim == 2:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    height, width = picture.shape[:2]
    pen = _Pen(max(14, round(min(height, 1.2 * width) / _LINES_IN_HEIGHT)))
    panel = _scale_bar(legend, degrees, height, pen)
    if extremes and degrees:
        _show_overflow(panel, legend.scale, extremes, pen)
    result = np.hstack([picture, at_depth(panel, picture.dtype)])
    taken: list[tuple[int, int]] = []
    styles = ("coldest", _COLD), ("hottest", _HOT)
    for spot, (word, colour) in zip(extremes if legend.markers else (), styles, strict=False):
        text = f"{_number(float(shown_in(degrees, spot.value)), 1)} {degrees}" if degrees else word
        x, y = (round((along + 0.5) * zoom - 0.5) for along in (spot.x, spot.y))
        _mark(result[:, :width], x, y, text, colour, pen, taken)
    return result


def widened_alpha(alpha: Array, result: Array) -> Array:
    """A picture's alpha, once it has its legend."""
    zoom = enlargement(len(alpha))
    alpha = cv2.resize(alpha, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    return np.pad(alpha, [(0, 0), (0, result.shape[1] - alpha.shape[1])], constant_values=255)


def without_legend(result: Array, size: tuple[int, int]) -> Array:
    """The picture of this size that a legend was added to. Any other is returned as it is."""
    width, height = np.multiply(size, enlargement(size[1]))
    if result.ndim < 3 or len(result) != height or result.shape[1] <= width:
        return result
    if np.abs(to_unit(result[0, -1]) * 255 - _PANEL).max() > 4:
        return result
    return cv2.resize(result[:, :width], size, interpolation=cv2.INTER_AREA)


@dataclass(frozen=True)
class _Pen:
    size: int
    """The height of a line of text. Every other length is a multiple of it."""

    def __call__(self, lines: float) -> int:
        return max(1, round(lines * self.size))

    def width(self, text: str) -> int:
        return cv2.getTextSize((0, 0), text, (0, 0), cv2.FontFace("sans"), self.size, 500)[2]

    def write(self, canvas: Array, text: str, x: int, middle: int, colour: Colour = _WHITE) -> None:
        origin = x, middle + self(0.36)
        cv2.putText(canvas, text, origin, colour, cv2.FontFace("sans"), self.size, 500)


def _scale_bar(legend: Legend, degrees: Degrees | None, height: int, pen: _Pen) -> Array:
    top, bottom, left, right = pen(2.8), height - pen(1.4), pen(0.5), pen(1.6)
    if degrees:
        ticks = ticks_of(shown_in(degrees, legend.scale.values), 1.6 * pen.size / (bottom - top))
    else:
        ticks = [(0, "cold"), (1, "hot")]
    # One width for all usual labels keeps a batch's pictures, and a clip's frames, alike.
    widest = max(map(pen.width, ["−888.8", *(text for _, text in ticks)]))
    panel = np.full((height, (right + pen(0.9) + widest) // 2 * 2, 3), _PANEL, np.uint8)
    steps = np.linspace(STEPS - 1, 0, bottom - top + 1).round().astype(int)
    panel[top : bottom + 1, left:right] = legend.colours[steps, None]
    cv2.rectangle(panel, (left - 1, top - 1), (right, bottom + 1), (150, 150, 150))
    pen.write(panel, degrees or "relative", left, pen(1.1))
    for level, text in ticks:
        y = round(bottom - level * (bottom - top))
        cv2.line(panel, (right + pen(0.04), y), (right + pen(0.3), y), _WHITE, pen(0.05))
        pen.write(panel, text, right + pen(0.5), y)
    return panel


def ticks_of(values: Array, least_gap: float) -> list[tuple[float, str]]:
    """Levels from 0 to 1, with their labels: both ends, and the roundest values that have room."""
    low, high = float(values[0]), float(values[-1])
    decimals = 1 if high - low >= 1 else 2
    ticks = [(0.0, _number(low, decimals)), (1.0, _number(high, decimals))]
    places = np.linspace(0, 1, len(values))
    coarsest = math.floor(math.log10(high - low))
    for power in range(coarsest, max(coarsest - 3, -decimals - 1), -1):
        for step in 10.0**power * np.array([5, 1]):
            multiples = np.arange(math.floor(low / step), math.ceil(high / step) + 1) * step
            levels = np.interp(multiples, values, places)
            # Only where the next multiple would have room too, so that the steps stay regular.
            room = np.gradient(levels)
            for value, level, gap in zip(multiples, levels, room, strict=True):
                if min(gap, *(abs(level - other) for other, _ in ticks)) >= least_gap:
                    ticks.append((float(level), _number(value, max(0, -power))))
    return ticks


def _show_overflow(panel: Array, scale: HeatScale, extremes: Sequence[Spot], pen: _Pen) -> None:
    """An arrow at an end of the bar says that the picture goes beyond it."""
    coldest, hottest = extremes
    for beyond, base, tip in (
        (hottest.value > scale.values[-1] + 0.05, pen(2.6), pen(2)),
        (coldest.value < scale.values[0] - 0.05, len(panel) - pen(1.2), len(panel) - pen(0.6)),
    ):
        if beyond:
            corners = np.array([(pen(0.5), base), (pen(1.6), base), (pen(1.05), tip)])
            cv2.fillConvexPoly(panel, corners, _WHITE, cv2.LINE_AA)


def _mark(
    picture: Array,
    x: int,
    y: int,
    text: str,
    colour: Colour,
    pen: _Pen,
    taken: list[tuple[int, int]],
) -> None:
    """A ring that leaves the spot itself in view, and a label on the side that has room."""
    height, width = picture.shape[:2]
    reach = pen(0.8)
    ring = np.zeros((2 * reach + 1, 2 * reach + 1, 4), np.uint8)
    for ink, thickness in ((0, 0, 0, 255), pen(0.26)), ((*colour, 255), pen(0.12)):
        cv2.circle(ring, (reach, reach), pen(0.5), ink, thickness, cv2.LINE_AA)
    _lay(picture, ring, x - reach, y - reach)

    label = np.full((pen(1.4), pen.width(text) + pen(0.5), 3), _PANEL, np.uint8)
    pen.write(label, text, pen(0.25), pen(0.7), colour)
    tall, wide = label.shape[:2]
    left = x + reach if x + reach + wide <= width else max(0, x - reach - wide)
    tops = [int(np.clip(y - tall // 2 + n * tall, 0, height - tall)) for n in (0, 1, -1, 2, -2)]
    clear = (
        t for t in tops if all(abs(t - b) >= tall or abs(left - a) > 2 * wide for a, b in taken)
    )
    top = next(clear, tops[0])
    taken.append((left, top))
    _lay(picture, cv2.cvtColor(label, cv2.COLOR_RGB2RGBA), left, top)


def _lay(picture: Array, patch: Array, left: int, top: int) -> None:
    """Lay 8-bit RGBA, whose colours are multiplied by its alpha, over a picture of any depth."""
    patch = patch[max(0, -top) :, max(0, -left) :]
    under = picture[max(0, top) :, max(0, left) :][: patch.shape[0], : patch.shape[1]]
    over = to_unit(patch[: under.shape[0], : under.shape[1]])
    under[:] = from_unit(to_unit(under) * (1 - over[..., 3:]) + over[..., :3], picture.dtype)


def _number(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}".replace("-", "−")
