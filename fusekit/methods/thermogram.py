"""A picture for inspection reports, in which colour means temperature."""

import math
import re
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from fusekit.arrays import Array, Image, from_unit, peak_of, to_unit
from fusekit.errors import FusekitError, UsageError
from fusekit.ops import palettes
from fusekit.ops.heat_scale import STEPS, Legend, Shading
from fusekit.ops.weighting import spread
from fusekit.runtime.context import Context, Fused
from fusekit.spec import MethodSpec, Param, Task, Value
from fusekit.threads import each_strip

# From here up, plain surfaces have exactly the scale bar's colours.
_TRUE_COLOURS = 0.7
# The most that the photo's detail adds or takes, at that opacity.
_DETAIL = 0.3
_DETAIL_SIDE = 160
_TOO_HOT, _TOO_COLD, _BETWEEN = "e00000 ff8000 ffff40", "0018d0 0080ff 40f0ff", "00902c b0ff30"


class Threshold(Param):
    """Degrees, or a share of the scale. Empty for none."""

    def parse(self, given: object) -> Value:
        text = "" if given is None else str(given).strip()
        if text and not re.fullmatch(r"[-+]?(\d{1,6}\.?\d*|\.\d+)%?", text):
            raise UsageError(
                f"{self.name}={text}: expected degrees, as in 60, or a share, as in 90%"
            )
        return text


SPEC = MethodSpec(
    name="thermogram",
    summary="Temperature as colour over the photo's detail, with a scale bar. For reports.",
    tasks=(Task.IR_VISIBLE,),
    code="fusekit.methods.thermogram:fuse",
    params=(
        Param("opacity", _TRUE_COLOURS, "1 shows only heat, and 0 only the photo.", low=0, high=1),
        Threshold(
            "above", "", "Colour only what is hotter than this: degrees, or a % of the scale."
        ),
        Threshold("below", "", "Colour only what is colder than this."),
        Param("markers", True, "Mark the hottest and the coldest spot."),
    ),
    any_type=True,
    paints_heat=True,
)


def fuse(
    sources: Sequence[Array],
    context: Context,
    opacity: float,
    above: str,
    below: str,
    markers: bool,
) -> Fused:
    shading, (levels, *photo) = context.shading, sources
    assert shading, "the pipeline gives one to every method that paints heat"
    floor, ceiling = _level("above", above, shading), _level("below", below, shading)
    steps = np.linspace(0, 1, STEPS)
    colours = _colours(steps, floor, ceiling, shading.palette)
    show_through = _showing_through(photo[0], opacity) if photo and opacity < 1 else None
    image = np.empty((*levels.shape, 3), photo[0].dtype if photo else np.uint8)

    def fill(rows: slice) -> None:
        part = palettes.painted(levels[rows], colours)
        if show_through:
            part = show_through(part, rows)
        if above or below:
            # Without a photo, heat in grey tells where things are.
            backdrop = to_unit(photo[0][rows]) if photo else 0.15 + 0.7 * levels[rows].clip(0, 1)
            is_plain = ~_is_coloured(levels[rows], floor, ceiling)
            cv2.copyTo(cv2.cvtColor(backdrop, cv2.COLOR_GRAY2RGB), is_plain.view(np.uint8), part)
        image[rows] = from_unit(part, image.dtype)

    each_strip(fill, image.shape)
    if above or below:
        greys = from_unit(np.full(STEPS, 0.4) if photo else 0.15 + 0.7 * steps, np.uint8)
        colours = np.where(
            _is_coloured(steps, floor, ceiling)[:, None], colours, greys.reshape(-1, 1)
        )
    return Fused(image, legend=Legend(shading.scale, colours, markers))


def _level(name: str, threshold: str, shading: Shading) -> float:
    """Its place on the scale; NaN for none."""
    if not threshold:
        return math.nan
    if threshold.endswith("%"):
        low, high = shading.scale.values[[0, -1]]
        value = low + float(threshold[:-1]) / 100 * (high - low)
    elif not shading.degrees:
        raise FusekitError(
            f"{name}={threshold}: the thermal frame has no degrees; give a share of its scale, "
            f"as in {name}=80%, or --thermal-unit if it holds temperatures"
        )
    else:
        value = (float(threshold) - 32) / 1.8 if shading.degrees == "°F" else float(threshold)
    return float(shading.scale.levels(np.array(value)))


def _is_coloured(levels: Array, floor: float, ceiling: float) -> Array:
    hot, cold = levels >= floor, levels <= ceiling
    return np.logical_and(hot, cold) if floor < ceiling else np.logical_or(hot, cold)


def _colours(steps: Array, floor: float, ceiling: float, palette: str) -> Array:
    """Isotherms get bright colours of their own: a palette's cold end is lost on a grey photo."""

    def stretched(stops: str, start: float, end: float) -> Array:
        start, end = max(start, 0), min(end, 1)
        along = ((steps - start) / max(end - start, 1e-6)).clip(0, 1)
        table: Array = palettes.ramp(stops)[np.rint(along * (STEPS - 1)).astype(int)]
        return table

    if floor < ceiling:
        return stretched(_BETWEEN, floor, ceiling)
    if math.isnan(ceiling):
        return palettes.colours(palette) if math.isnan(floor) else stretched(_TOO_HOT, floor, 1)
    if math.isnan(floor):
        return stretched(_TOO_COLD, 0, ceiling)
    is_hot = steps[:, None] > (floor + ceiling) / 2
    return np.where(is_hot, stretched(_TOO_HOT, floor, 1), stretched(_TOO_COLD, 0, ceiling))


def _showing_through(photo: Array, opacity: float) -> Callable[[Image, slice], Image]:
    """What adds the photo's detail to some rows. Its brightness would pass for heat."""
    side = 2 * max(2, min(photo.shape) // _DETAIL_SIDE) + 1
    around: Image = cv2.boxFilter(photo, cv2.CV_32F, (side, side))
    cv2.blur(around, (side, side), around)
    around /= peak_of(photo.dtype)
    # By its own level, so that the photo's exposure doesn't matter; but a night's noise stays low.
    knee = 0.1 * max(float(around[::8, ::8].mean()), 0.15)
    strength = _DETAIL * min(1, (1 - opacity) / (1 - _TRUE_COLOURS))
    cover = min(1, opacity / _TRUE_COLOURS)

    def show_through(colours: Image, rows: slice) -> Image:
        grey = to_unit(photo[rows])
        detail: Image = grey - around[rows]
        detail *= strength / (np.abs(detail) + knee + 0.1 * around[rows])
        colours += spread(detail, colours)
        if cover == 1:
            return colours
        return cv2.addWeighted(colours, cover, spread(grey, colours), 1 - cover, 0)

    return show_through
