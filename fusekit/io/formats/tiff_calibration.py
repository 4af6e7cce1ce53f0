"""The physical sizes, the names and the colours that ImageJ's and OME's descriptions state."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile

_MICROMETRES = {
    **dict.fromkeys(("um", "µm", "μm", "\\u00b5m", "micron", "microns", "micrometer"), 1.0),
    **{"pm": 1e-6, "å": 1e-4, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6, "meter": 1e6},
    **{"in": 25_400, "inch": 25_400},
}
_SECONDS = {
    **dict.fromkeys(("s", "sec", "second", "seconds"), 1.0),
    **{"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "msec": 1e-3},
    **{"min": 60, "h": 3600, "hr": 3600, "hour": 3600, "d": 86_400},
}
# Of a composite's channels, where the file has no tables.
_IMAGEJ_COLOURS = 0xFF0000, 0x00FF00, 0x0000FF, 0xFFFFFF, 0x00FFFF, 0xFF00FF, 0xFFFF00


@dataclass(frozen=True)
class TiffCalibration:
    """In micrometres and seconds."""

    pixel_size: tuple[float, float] | None = None
    z_step: float | None = None
    time_step: float | None = None
    channel_names: tuple[str, ...] = ()
    channel_colours: tuple[bytes, ...] = ()
    bits: int | None = None
    offset: int = 0
    """What to add to each value. ImageJ stores signed values and CTs as unsigned, with this."""
    value_curve: tuple[tuple[str, float | str], ...] = ()
    """Any other calibration of the values."""


def calibration_of(tiff: TiffFile) -> TiffCalibration:
    with suppress(ElementTree.ParseError):
        root = ElementTree.fromstring(tiff.ome_metadata or "")
        if (pixels := root.find("{*}Image/{*}Pixels")) is not None:
            return _of_ome(pixels)
    stated = tiff.imagej_metadata
    return _of_imagej(stated, tiff.pages.first.resolution) if stated else TiffCalibration()


def _of_ome(pixels: ElementTree.Element) -> TiffCalibration:
    x, y, z = (
        _measure(pixels.get(key), pixels.get(key + "Unit", "µm"), _MICROMETRES)
        for key in ("PhysicalSizeX", "PhysicalSizeY", "PhysicalSizeZ")
    )
    step = _measure(pixels.get("TimeIncrement"), pixels.get("TimeIncrementUnit", "s"), _SECONDS)
    channels = pixels.findall("{*}Channel")
    names = tuple(channel.get("Name", "") for channel in channels)
    colours = [channel.get("Color", "") for channel in channels]
    bits = pixels.get("SignificantBits", "")
    return TiffCalibration(
        (x, y or x) if x else None,
        z,
        step,
        names if any(names) else (),
        tuple(map(_ome_table, colours)) if any(colours) else (),
        int(bits) if bits.isdecimal() else None,
    )


def _of_imagej(stated: dict[str, Any], resolution: tuple[float, float]) -> TiffCalibration:
    unit = stated.get("unit")
    x, y = (
        _measure(count and 1 / count, stated.get(key, unit), _MICROMETRES)
        for count, key in zip(resolution, ("unit", "yunit"), strict=True)
    )
    # A label belongs to a plane. It names a channel only if all of that channel's planes have it.
    labels, channels = stated.get("Labels", []), stated.get("channels", 1)
    labels = [labels] if isinstance(labels, str) else labels
    names = labels[:channels]
    start = stated.get("c0") if (stated.get("cf"), stated.get("c1")) == (0, 1) else None
    offset = int(start) if isinstance(start, int | float) and -(2**16) <= start < 0 else 0
    curve = {key: value for key, value in stated.items() if re.fullmatch(r"c[f\d]|vunit", key)}
    return TiffCalibration(
        (x, y) if x and y else None,
        _measure(stated.get("spacing"), stated.get("zunit", unit), _MICROMETRES),
        _measure(stated.get("finterval"), stated.get("tunit", "s"), _SECONDS),
        tuple(names) if labels == names * (len(labels) // channels) else (),
        _imagej_tables(stated),
        offset=offset,
        value_curve=tuple(curve.items()) if "cf" in curve and not offset else (),
    )


def _imagej_tables(stated: dict[str, Any]) -> tuple[bytes, ...]:
    if stated.get("mode") not in ("composite", "color"):
        return ()
    if np.size(tables := stated.get("LUTs", [])):
        return tuple(table.tobytes() for table in np.reshape(tables, (-1, 3, 256)))
    return tuple(map(_ramp, _IMAGEJ_COLOURS[: stated.get("channels", 1)]))


def _ome_table(colour: str) -> bytes:
    """OME packs RGBA into a signed integer, and white is its default."""
    return _ramp(int(colour) >> 8 & 0xFFFFFF if re.fullmatch(r"-?\d{1,10}", colour) else 0xFFFFFF)


def _ramp(rgb: int) -> bytes:
    return np.linspace(0, list(rgb.to_bytes(3)), 256).T.round().astype(np.uint8).tobytes()


def _measure(value: Any, unit: object, units: dict[str, float]) -> float | None:
    with suppress(TypeError, ValueError, KeyError):
        size = abs(float(value)) * units[str(unit).lower()]
        return size if 0 < size < math.inf else None
    return None
