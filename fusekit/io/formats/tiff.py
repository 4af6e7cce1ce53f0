"""TIFF, through tifffile: the one library that keeps every sample type, and reads page by page."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from PIL.ExifTags import Base
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from fusekit.arrays import Array, from_unit, peak_of, to_unit
from fusekit.errors import FusekitError
from fusekit.io.colour_spaces import cmyk_to_rgb
from fusekit.io.formats.header import Header
from fusekit.io.formats.tiff_index import alpha_sample, index_of, open_file
from fusekit.io.metadata import metadata_of, pixel_size_of, tiff_tags
from fusekit.io.pixels import unpremultiplied
from fusekit.picture import Georeference

NO_DATA_TAG = 42113
_GEO_TAGS = 33550, 33922, 34264, 34735, 34736, 34737
_MOST_BANDS = 16
_GREY = PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE


@contextmanager
def open_tiff(path: Path, number: int) -> Iterator[Header]:
    index = index_of(path)
    offset, band = int(index.offsets.flat[number]), int(index.bands.flat[number])
    with path.open("rb") as file, open_file(file) as tiff:
        first = _page_at(tiff, index.first)
        page = first if index.is_contiguous else _page_at(tiff, offset)
        if page.imagedepth > 1 or page.samplesperpixel > _MOST_BANDS:
            raise FusekitError(
                f"{path}: holds a volume or many bands in one page; save a page a frame"
            )
        if page.dtype is None:
            raise FusekitError(f"{path}: its sample type is not read; save it as 16-bit or float")

        def stated(code: int) -> Any:
            return page.tags.valueof(code, first.tags.valueof(code))

        kind = page.photometric
        # A channel's palette is only the tint that it is shown in.
        if band >= 0 or (kind == PHOTOMETRIC.PALETTE and index.axes.channels > 1):
            kind = PHOTOMETRIC.MINISBLACK
        is_colour = kind not in _GREY or (band < 0 and page.samplesperpixel > 2)
        dtype, no_data = page.dtype, _number(stated(NO_DATA_TAG))
        white = _white(page, stated(Base.MaxSampleValue), index.calibration.bits)
        shift = index.calibration.offset if dtype == np.uint16 and not is_colour else 0
        if shift:
            dtype, white = np.dtype(np.int16 if shift == -(2**15) else np.int32), None
        elif page.bitspersample < 8 or kind in (PHOTOMETRIC.PALETTE, PHOTOMETRIC.SEPARATED):
            dtype, white = np.dtype(np.uint8), None
        elif kind == PHOTOMETRIC.MINISWHITE:
            white = white or (65535 if dtype == np.uint16 else None)
            no_data = None if no_data is None else _black(dtype, white) - no_data

        def decode() -> Array:
            samples = _samples(page, offset if index.is_contiguous else None)
            samples = _as_picture(path, page, samples, kind, band, white)
            if shift:
                samples = (samples + np.int32(shift)).astype(dtype)
            if offset in index.masks and samples.shape[2] % 2:
                shown = _page_at(tiff, index.masks[offset]).asarray() > 0
                return np.dstack([samples, shown * dtype.type(peak_of(dtype))])
            return samples

        tags = tiff_tags(file, page.offset)
        if Base.Make not in tags and page.offset != first.offset:
            tags = tiff_tags(file, first.offset)
        metadata = metadata_of(tags, stated(Base.InterColorProfile), stated(Base.XMLPacket))
        # A stack is fused alone, so its curve holds for the result. Two pages may be unlike.
        curve = index.calibration.value_curve if index.axes.planes > 2 else ()
        yield Header(
            "TIFF",
            page.imagewidth,
            page.imagelength,
            dtype,
            is_colour,
            decode,
            replace(metadata, georeference=_georeference(first), value_curve=curve),
            page.tags.valueof(Base.Orientation, 1),
            white,
            no_data,
            index.calibration.pixel_size or pixel_size_of(tags),
            index.axes,
        )


def _page_at(tiff: TiffFile, offset: int) -> TiffPage:
    if offset == tiff.pages.first.offset:
        return tiff.pages.first
    tiff.filehandle.seek(offset)
    return TiffPage(tiff, 1)


def _white(page: TiffPage, largest: Any, significant_bits: int | None) -> float | None:
    if page.dtype is None or page.dtype.kind != "u":
        return None
    container = 8 * page.dtype.itemsize
    bits = min(page.bitspersample, significant_bits or container)
    if largest is not None and 0 < (top := int(np.max(largest))) < 2**bits and container <= 16:
        return None if top == 255 and container == 8 else top
    return 2**bits - 1 if bits < container else None


def _black(dtype: np.dtype[Any], white: float | None) -> float:
    """The stored value that is black where 0 is white."""
    return {"f": 1, "i": -1}.get(dtype.kind) or white or np.iinfo(dtype).max


def _number(text: object) -> float | None:
    with suppress(ValueError):
        return float(str(text).replace(",", "."))
    return None


def _georeference(page: TiffPage) -> Georeference | None:
    tags = []
    for tag in filter(None, map(page.tags.get, _GEO_TAGS)):
        value = tag.value
        values = value.encode() if isinstance(value, str) else tuple(np.ravel(value).tolist())
        tags.append((tag.code, int(tag.dtype), values))
    is_upright = page.tags.valueof(Base.Orientation, 1) == 1
    shape = page.imagelength, page.imagewidth
    return Georeference(shape, tuple(tags)) if tags and is_upright else None


def _samples(page: TiffPage, start: int | None) -> Array:
    """Shaped (H, W, samples). With `start`, those of a page like this one that lie there."""
    if start is None or page.dtype is None:
        stored = page.asarray(squeeze=False, maxworkers=1)
    else:
        page.parent.filehandle.seek(start)
        stored = page.parent.filehandle.read_array(
            page.parent.byteorder + page.dtype.char, page.size
        )
    planes = stored.reshape(page.shaped)[:, 0]
    return np.moveaxis(planes, 0, -1).reshape(page.imagelength, page.imagewidth, -1)


def _as_picture(
    path: Path, page: TiffPage, samples: Array, kind: int, band: int, white: float | None
) -> Array:
    """Grey or RGB, followed by alpha if there is one."""
    jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    place = alpha_sample(page)
    if kind != PHOTOMETRIC.PALETTE and page.bitspersample < 8:
        samples = np.rint(samples * np.float32(255 / (2**page.bitspersample - 1))).astype(np.uint8)
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None:
        # Some writers put 8-bit colours in the 16-bit table.
        table = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        colours: Array = np.take(table.T.astype(np.uint8), samples[..., 0], axis=0)
    elif kind == PHOTOMETRIC.SEPARATED:
        samples = from_unit(to_unit(samples), np.uint8)
        inks = Image.frombytes(
            "CMYK", (page.imagewidth, page.imagelength), samples[..., :4].tobytes()
        )
        colours = cmyk_to_rgb(inks, page.iccprofile)
    elif band >= 0:
        colours = samples[..., band : band + 1]
        # tifffile marks the last of any four planes as alpha, whatever their axis is called.
        place = None if page.photometric == PHOTOMETRIC.RGB else place
    elif kind in (*_GREY, PHOTOMETRIC.RGB) or (kind == PHOTOMETRIC.YCBCR and jpeg):
        colours = samples[..., : 3 if samples.shape[2] > 2 else 1]
    else:
        space = getattr(kind, "name", kind)
        raise FusekitError(f"{path}: its colour space {space} is not read; save it as RGB or grey")
    if kind == PHOTOMETRIC.MINISWHITE:
        black = colours.dtype.type(_black(colours.dtype, white))
        colours = black - (np.minimum(colours, black) if colours.dtype.kind == "u" else colours)
    if place is None:
        return colours
    joined = np.dstack([colours, samples[..., place]])
    return unpremultiplied(joined) if EXTRASAMPLE.ASSOCALPHA in page.extrasamples else joined
