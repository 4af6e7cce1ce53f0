"""Pixels with their meaning. Only what a file or a user states stands here, and never a guess."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Self

import numpy as np

from fusekit.arrays import Array


class Unit(StrEnum):
    LIGHT = "light"
    """Made for viewing."""
    COUNTS = "counts"
    CELSIUS = "°C"
    METRES = "metres"
    HOUNSFIELD = "Hounsfield"


class Role(StrEnum):
    THERMAL = "thermal"
    PHOTO = "photo"


@dataclass(frozen=True)
class Georeference:
    """GeoTIFF's tags, as code, TIFF type and values. They hold only for pixels of this shape."""

    shape: tuple[int, int]
    tags: tuple[tuple[int, int, bytes | tuple[float, ...]], ...]


@dataclass(frozen=True)
class Metadata:
    icc: bytes | None = None
    """The colour space. Without a profile, it is sRGB."""
    exif: bytes | None = None
    """The camera's tags only: no orientation, size or thumbnail."""
    passes: int = 0
    """0 for a photograph, 1 for a fused result, 2 for a fusion of results, and so on."""
    xmp: bytes | None = None
    """A drone's position and attitude only."""
    georeference: Georeference | None = None
    value_curve: tuple[tuple[str, float | str], ...] = ()
    """ImageJ's calibration of a stack's values, as its description states it. It isn't applied."""

    def of_result(self) -> Self:
        """The metadata of a result that has this picture as its reference."""
        return replace(self, passes=self.passes + 1)

    def anonymous(self) -> Self:
        """Without all that tells where, when and by whom the picture was taken."""
        return type(self)(self.icc, passes=self.passes)

    def profile(self, *, colour: bool) -> bytes | None:
        """The ICC profile, if it is one for such pixels."""
        space = b"RGB " if colour else b"GRAY"
        return self.icc if self.icc and self.icc[16:20] == space else None


@dataclass(frozen=True, eq=False)
class Picture:
    pixels: Array
    """Upright, (H, W) or (H, W, 3) RGB; uint8, uint16 or float32 with the file's own values."""
    name: str
    metadata: Metadata = field(default_factory=Metadata)
    unit: Unit | None = None
    role: Role | None = None
    white: float | None = None
    """The value that stands for white. A format that cannot hold the values is scaled by it."""
    black: float = 0
    stored_as: np.dtype[np.generic] | None = None
    """The file's own type of sample, where `pixels` has another: int16, say."""
    alpha: Array | None = None
    """uint8, and 0 where a pixel is transparent or has no data. None if all are opaque."""
    no_data: float | None = None
    """The value, which may be NaN, by which the file marks such pixels in place of an alpha."""
    pixel_size: tuple[float, float] | None = None
    """Across and down, in micrometres."""
    white_is_assumed: bool = False
    """`white` is a guess: it serves for scaling, and is never written into a file."""
    thermal_view: Array | None = None
    """In a thermal camera's own photo: the 3×3 matrix from the thermal frame's pixels to these."""
    remeasure: Callable[[float | None, float | None], Array] | None = None
    """The pixels for another emissivity and reflected temperature in °C; None keeps the file's."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Axes:
    """Time, channel and Z."""

    times: int = 1
    channels: int = 1
    planes: int = 1
    """Along Z. Pages whose axis has no name count as planes."""
    z_step: float | None = None
    """In micrometres."""
    time_step: float | None = None
    """In seconds."""
    channel_names: tuple[str, ...] = ()
    channel_colours: tuple[bytes, ...] = ()
    """The lookup table that each is shown in: 256 reds, then as many greens and blues."""

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.times, self.channels, self.planes


@dataclass(frozen=True, eq=False)
class Series(Axes):
    """Pictures along named axes. Each is decoded when it is asked for."""

    name: str
    read: Callable[[int, int, int], Picture]
    """Takes the time point, the channel and the plane."""
    parts: Mapping[Role, Callable[[], Picture]] = field(default_factory=dict)
    """Of a radiometric file: the thermal frame, which `read` gives too, and perhaps a photo."""

    def __len__(self) -> int:
        return self.times * self.channels * self.planes
