"""Writes plain, ImageJ and OME TIFF, plane by plane."""

import io
import struct
from collections.abc import Iterator
from itertools import chain, product
from typing import Any, BinaryIO

import numpy as np
import tifffile
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from fusekit.arrays import Array
from fusekit.io.formats.tiff import NO_DATA_TAG
from fusekit.io.metadata import MAIN_TAGS, exif_of
from fusekit.io.samples import can_mark, in_own_type, stated_white, with_alpha
from fusekit.picture import Picture, Series

# Past this, with room for the tags, offsets need BigTIFF's eight bytes.
CLASSIC_BYTES = 2**32 - 2**25
_PAGE_TAG_BYTES = 512
# tifffile takes these two tags by name only.
_GROUPS = {IFD.Exif: "ExifTag", IFD.GPSInfo: "GPSTag"}
# Any offset within the file will do until the group is written.
_STAND_IN = 16


def write_tiff(buffer: BinaryIO, series: Series, *, ome: bool) -> None:
    """A series that ImageJ's format cannot hold becomes OME-TIFF too."""
    order = product(range(series.times), range(series.planes), range(series.channels))
    pictures: Iterator[Picture] = (series.read(t, c, z) for t, z, c in order)
    first = next(pictures)
    has_alpha = first.alpha is not None and not can_mark(first)
    plane, is_colour = _stored(first, has_alpha), first.pixels.ndim == 3
    is_big = len(series) * (plane.nbytes + _PAGE_TAG_BYTES) > CLASSIC_BYTES
    suits_imagej = not (is_big or has_alpha) and plane.dtype.char in ("B" if is_colour else "BHhf")
    ome = ome or (len(series) > 1 and not suits_imagej)
    curve = dict(first.metadata.value_curve)
    imagej = suits_imagej and not ome and (len(series) > 1 or bool(curve))
    tags = exif_of(first.metadata)
    groups = {pointer: group for pointer in _GROUPS if (group := tags.get_ifd(pointer))}
    extras: list[Any] = [
        (_GROUPS[pointer], "Q" if is_big else "I", 1, _STAND_IN, True) for pointer in groups
    ]
    extras += [
        (tag, "s", 0, tags[tag], True) for tag in MAIN_TAGS if isinstance(tags.get(tag), bytes)
    ]
    counts = (series.times, series.planes, series.channels) if ome or imagej else ()
    axes = "TZCYXS"[: 3 + plane.ndim]
    # ImageJ's resolution is in the unit that its description names.
    unit, name = (1, "NONE") if imagej else (10_000, "CENTIMETER")
    size = first.pixel_size
    size = size if size and unit / min(size) < 2**32 else None
    described = _ome(series, size) if ome else _imagej(series, size) | curve
    planes = chain([plane], (_stored(picture, has_alpha) for picture in pictures))
    with tifffile.TiffWriter(buffer, bigtiff=is_big, imagej=imagej, ome=ome) as writer:
        writer.write(
            planes if counts else plane,
            shape=(*counts, *plane.shape),
            dtype=plane.dtype,
            photometric="rgb" if is_colour else "minisblack",
            planarconfig="contig" if plane.ndim == 3 else None,
            extrasamples=["unassalpha"] if has_alpha else None,
            resolution=(unit / size[0], unit / size[1]) if size else None,
            resolutionunit=name if size else None,
            iccprofile=first.metadata.profile(colour=is_colour),
            software=tags.get(Base.Software, "fusekit"),
            metadata={"axes": axes, **described} if counts else None,
            extratags=[*extras, *_meaning(first, plane)],
        )
    if groups:
        _append_groups(buffer, groups)


def _stored(picture: Picture, has_alpha: bool) -> Array:
    samples = in_own_type(picture)
    if has_alpha:
        return with_alpha(samples, picture.alpha, stated_white(picture))
    if picture.alpha is None or can_mark(picture):
        return samples
    # The first plane had no holes, so the file has no alpha for this one's.
    holes = np.atleast_3d(picture.alpha == 0) if samples.ndim == 3 else picture.alpha == 0
    return np.where(holes, np.nan if samples.dtype.kind == "f" else 0, samples)


def _meaning(picture: Picture, plane: Array) -> Iterator[tuple[int, Any, int, Any, bool]]:
    if white := stated_white(picture):
        samples = plane.shape[2] if plane.ndim == 3 else 1
        yield Base.MaxSampleValue, "H", samples, (white,) * samples, False
    if can_mark(picture):
        yield NO_DATA_TAG, "s", 0, f"{picture.no_data:.17g}", False
    if xmp := picture.metadata.xmp:
        yield Base.XMLPacket, "B", len(xmp), xmp, True
    if (place := picture.metadata.georeference) and place.shape == plane.shape[:2]:
        for code, kind, values in place.tags:
            yield code, kind, len(values), values, False


def _imagej(series: Series, size: tuple[float, float] | None) -> dict[str, Any]:
    described = {
        "unit": size and "um",
        "spacing": series.z_step,
        "zunit": series.z_step and "um",
        "finterval": series.time_step,
        "Labels": list(series.channel_names) * series.times * series.planes,
        "mode": series.channel_colours and "composite",
        "LUTs": [np.frombuffer(t, np.uint8).reshape(3, 256) for t in series.channel_colours],
    }
    return {key: value for key, value in described.items() if value}


def _ome(series: Series, size: tuple[float, float] | None) -> dict[str, Any]:
    tops = [table[255::256] + b"\xff" for table in series.channel_colours]
    channels = {
        "Name": list(series.channel_names),
        "Color": [int.from_bytes(rgba, signed=True) for rgba in tops],
    }
    described = {
        "PhysicalSizeX": size and size[0],
        "PhysicalSizeY": size and size[1],
        "PhysicalSizeZ": series.z_step,
        "TimeIncrement": series.time_step,
        "Channel": {key: values for key, values in channels.items() if values},
    }
    return {key: value for key, value in described.items() if value}


def _append_groups(buffer: BinaryIO, groups: dict[IFD, dict[int, Any]]) -> None:
    """tifffile writes no directory of EXIF or GPS tags, so Pillow does, at the file's end."""
    buffer.seek(0)
    with tifffile.TiffFile(buffer) as tiff:
        layout = tiff.tiff
        entries = {pointer: tiff.pages.first.tags[pointer].offset for pointer in groups}
    buffer.seek(0)
    head = buffer.read(2 * layout.offsetsize)
    for pointer, group in groups.items():
        directory = ImageFileDirectory_v2(head, group=pointer)
        directory.update(group)
        buffer.write(bytes(buffer.seek(0, io.SEEK_END) % 2))
        start = buffer.tell()
        buffer.write(directory.tobytes(start))
        buffer.seek(entries[pointer] + layout.tagsize - layout.offsetsize)
        buffer.write(struct.pack(layout.offsetformat, start))
