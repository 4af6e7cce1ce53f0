"""An infrared pair whose result can say what its colours mean."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from PIL.ExifTags import IFD

from fusekit.arrays import Array, Image
from fusekit.errors import UsageError
from fusekit.io import georeference
from fusekit.io.metadata import camera_tags, parsed_exif
from fusekit.ops import legend, thermal
from fusekit.ops.heat_scale import Degrees, HeatScale, Legend
from fusekit.picture import Metadata, Picture, Role, Unit
from fusekit.pipeline import heat
from fusekit.pipeline.pair import PairScene
from fusekit.pipeline.thermal_source import ThermalSource
from fusekit.runtime.context import Fused

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False, kw_only=True)
class ThermalScene(PairScene):
    @property
    def source(self) -> ThermalSource:
        """How the infrared was read, for a clip's next frames."""
        return ThermalSource(self.options, self.palette)

    def maps(self) -> Mapping[str, Picture]:
        if self.infrared.unit is not Unit.CELSIUS:
            return {}
        degrees = np.where(self._is_read, self.infrared.pixels, np.nan)
        return {"temperature": Picture(degrees, "temperature", unit=Unit.CELSIUS)}

    def facts(self) -> dict[str, Any]:
        if self.infrared.unit is not Unit.CELSIUS:
            return super().facts() | ({"temperature": None} if self.infrared.role else {})
        degrees = self._rising[self._is_read].astype(float)
        found = {"lowest": degrees.min(), "highest": degrees.max(), "mean": degrees.mean()}
        rounded = {name: round(float(value), 2) for name, value in found.items()}
        return super().facts() | {"temperature": rounded | {"unit": Unit.CELSIUS.value}}

    def finish(self, fused: Fused) -> Picture:
        result = self.restore(fused.image)
        if self.infrared.role is Role.THERMAL:
            result = replace(result, metadata=_located(result.metadata, self.infrared.metadata))
        if not (key := self._legend(fused)):
            return result
        pixels = legend.with_legend(result.pixels, key, self._degrees, self._extremes())
        alpha = None if result.alpha is None else legend.widened_alpha(result.alpha, pixels)
        pixel_size = result.pixel_size if len(pixels) == len(result.pixels) else None
        tags = georeference.enlarged(result.metadata, pixels)
        return replace(result, pixels=pixels, metadata=tags, alpha=alpha, pixel_size=pixel_size)

    def part_of(self, result: Array) -> Array:
        size = self.size if self.options.crop else self.whole_size
        return super().part_of(legend.without_legend(result, size))

    def _legend(self, fused: Fused) -> Legend | None:
        if not self.options.legend:
            return None
        if not self.options.palette:
            raise UsageError("--legend explains colours; add --palette, or use -m thermogram")
        return Legend(self._scale_of_heat(), thermal.tint_colours(self.options.palette), True)

    def _scale_of_heat(self) -> HeatScale:
        """What `heat_of` made of the values. It matters only where they are degrees."""
        if span := heat.given_range(self.infrared, self.options):
            return HeatScale.even(*span)
        return HeatScale.along(self.curve or thermal.Curve.fitting(heat.measured(self.infrared)))

    @cached_property
    def _rising(self) -> Image:
        """The sensor's values, negated if they fall with heat."""
        sign = -1 if heat.is_black_hot(self.infrared, self.options) else 1
        return np.asarray(np.multiply(heat.measured(self.infrared), sign, dtype=np.float32))

    @cached_property
    def _is_read(self) -> Array:
        return heat.has_reading(self.infrared)

    @property
    def _degrees(self) -> Degrees | None:
        if self.infrared.unit is not Unit.CELSIUS:
            return None
        return "°F" if self.options.fahrenheit else "°C"

    def _extremes(self) -> list[legend.Spot]:
        """The sensor's coldest and hottest pixels, among those that the result shows."""
        ends = _ends(self._rising, self._is_read)
        is_shown = self._shows(ends)
        if not is_shown[1] and self._degrees:
            log.warning(
                "%s: its hottest spot, %.1f °C, lies outside the picture",
                *(self.infrared.name, self._rising[*ends[1, ::-1]]),
            )
        if not is_shown.all():
            shown = self._is_read.copy()
            shown[self._is_read] = self._shows(np.argwhere(self._is_read)[:, ::-1])
            if not shown.any():
                return []
            ends = _ends(self._rising, shown)
        values = self._rising[*ends.T[::-1]]
        if values[0] == values[1] and not self._degrees:
            return []
        points = self.transform.forward(ends * 1.0) - (self._origin if self.options.crop else 0)
        return [legend.Spot(x, y, float(v)) for (x, y), v in zip(points, values, strict=True)]

    @property
    def _origin(self) -> tuple[int, int]:
        return self.box[1].start, self.box[0].start

    def _shows(self, pixels: Array) -> Array:
        """For each of the sensor's pixels (x, y), whether it lies in the result."""
        points, half = self.transform.forward(pixels * 1.0), np.divide(self.size, 2)
        return np.asarray((np.abs(points - self._origin + 0.5 - half) < half).all(axis=1))


def _ends(values: Image, among: Array) -> Array:
    """The (x, y) of the lowest and the highest value."""
    lowest, highest, *_ = cv2.minMaxLoc(values, among.view(np.uint8))
    # Among equal pixels, as in a clipped picture, the one in the midst of its like wins.
    around = cv2.blur(values, (9, 9))
    coldest, hottest = (((values == end) & among).view(np.uint8) for end in (lowest, highest))
    return np.array([cv2.minMaxLoc(around, coldest)[2], cv2.minMaxLoc(around, hottest)[3]])


def _located(photo: Metadata, frame: Metadata) -> Metadata:
    """The photo's metadata, with the thermal frame's position where it has none of its own."""
    tags, place = parsed_exif(photo.exif), parsed_exif(frame.exif).get_ifd(IFD.GPSInfo)
    if place and not tags.get_ifd(IFD.GPSInfo):
        tags.get_ifd(IFD.GPSInfo).update(place)
        tags[IFD.GPSInfo] = place
        photo = replace(photo, exif=camera_tags(tags))
    return replace(photo, xmp=photo.xmp or frame.xmp)
