"""What a file states about its pictures, before any is decoded."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base

from fusekit.arrays import Array
from fusekit.errors import FusekitError
from fusekit.io.metadata import DAMAGED_EXIF, metadata_of, pixel_size_of
from fusekit.picture import Axes, Metadata, Picture, Role


@dataclass(frozen=True)
class Header:
    format: str
    width: int
    height: int
    """As stored, before the orientation is applied. So is `pixel_size`."""
    dtype: np.dtype[Any]
    is_colour: bool
    """Whether it is stored as colour, though its three channels may be equal."""
    decode: Callable[[], Array]
    """Works while the file is open. A second or a fourth channel is alpha."""
    metadata: Metadata = field(default_factory=Metadata)
    orientation: int = 1
    white: float | None = None
    no_data: float | None = None
    pixel_size: tuple[float, float] | None = None
    axes: Axes = field(default_factory=Axes)
    parts: Mapping[Role, Callable[[], Picture]] = field(default_factory=dict)
    """Of a radiometric file, whose other fields describe the thermal frame. They need no file."""

    @property
    def is_transposed(self) -> bool:
        return self.orientation in (5, 6, 7, 8)

    @property
    def shape(self) -> tuple[int, int]:
        """The upright picture's rows and columns."""
        return (self.width, self.height) if self.is_transposed else (self.height, self.width)


def animation_error(path: Path) -> FusekitError:
    return FusekitError(f"{path}: is an animation; save its frames as separate pictures")


def described(header: Header, image: Image.Image) -> Header:
    """With all that Pillow has put in `image.info`."""
    try:
        tags = image.getexif()
        orientation = tags.get(Base.Orientation, 1)
    except DAMAGED_EXIF:
        tags, orientation = Image.Exif(), 1
    return replace(
        header,
        metadata=metadata_of(tags, image.info.get("icc_profile"), image.info.get("xmp")),
        orientation=orientation,
        pixel_size=pixel_size_of(tags, image.info.get("dpi")),
    )
