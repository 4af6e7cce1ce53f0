"""The type of file that a result needs, and its content in that type."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from fusekit.errors import FusekitError, UsageError
from fusekit.io import formats
from fusekit.io.encoders import encode_picture
from fusekit.io.folders import peek_at_pictures
from fusekit.io.formats.header import Header
from fusekit.io.images import read_header
from fusekit.io.series import write_series
from fusekit.io.writing.results import Content
from fusekit.picture import Picture, Series, Unit
from fusekit.pipeline.sources import describe_axes

PNG_METRES = 65.535
"""The most that 16 bits of millimetres hold."""


def lossless_format(sources: Sequence[Path]) -> str:
    """PNG, but for sources whose axes, values or place on the map only a TIFF can hold."""
    with suppress(FusekitError, IndexError):  # The item's own run will report it.
        files = peek_at_pictures(sources[0]) if sources[0].is_dir() else sources
        ends = dict.fromkeys([files[-1], files[0]])
        tiffs = [read_header(path) for path in ends if path.suffix.lower() in formats.TIFF]
        is_mapped = any(header.metadata.georeference for header in tiffs)
        if is_mapped or sum(map(_needs_tiff, tiffs)) == len(ends):
            return "ome.tif" if files[-1].stem.lower().endswith(".ome") else "tif"
    return "png"


def _needs_tiff(header: Header) -> bool:
    has_axes = header.axes.times * header.axes.channels > 1
    return has_axes or bool(header.metadata.value_curve) or not np.can_cast(header.dtype, np.uint16)


def check_holds_depth(path: Path) -> None:
    if path.suffix.lower() not in (".png", *formats.TIFF):
        raise UsageError(f"{path}: cannot hold depth; use .png (mm) or .tif (metres)")


def content_of(result: Picture | Series, path: Path, source: Path) -> Content:
    """Marked as a result. `source` is the file to name in an error."""
    is_tiff = path.suffix.lower() in formats.TIFF
    if isinstance(result, Series):
        if not is_tiff:
            raise UsageError(
                f"{path}: cannot hold the {describe_axes(result)} of {source}; use .tif"
            )
        read = result.read
        marked = replace(result, read=lambda *place: _marked(read(*place)))
        return partial(write_series, series=marked)
    if result.unit is Unit.METRES and not is_tiff:
        result = _in_millimetres(result, source)
    return encode_picture(path, _marked(result))


def _marked(result: Picture) -> Picture:
    return replace(result, metadata=result.metadata.of_result())


def _in_millimetres(depth: Picture, source: Path) -> Picture:
    if (farthest := depth.pixels.max()) > PNG_METRES:
        raise FusekitError(
            f"{source}: its depth reaches {farthest:.0f} m, beyond the 65 m that a PNG "
            "holds in millimetres; write a .tif"
        )
    # 0 would mean that the depth is missing.
    return Picture(np.rint(1000 * depth.pixels).clip(1).astype(np.uint16), depth.name)
