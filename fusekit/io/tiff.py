"""TIFF, through tifffile: the one library that keeps every sample type, and reads page by page."""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import IFDRational
from tifffile import COMPRESSION, EXTRASAMPLE, FILETYPE, PHOTOMETRIC

from fusekit.arrays import Array, from_unit, to_unit
from fusekit.errors import FusekitError
from fusekit.io.decoders import Header, cmyk_to_rgb, tiff_tags
from fusekit.io.limits import check_frames
from fusekit.io.metadata import MAIN_TAGS, SHOOTING_TAGS, Metadata

# Its remarks name no file, and what matters of them is raised as an error here.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def page_offsets(path: Path) -> list[int]:
    """Where each full-size page starts. Previews and masks are no frames."""
    status = path.stat()
    return _page_offsets(path, (status.st_ino, status.st_size, status.st_ctime_ns))


# Pages are chained, so without the cache a stack's time would grow with its length squared.
@lru_cache(maxsize=64)
def _page_offsets(path: Path, _version: object) -> list[int]:
    offsets = []
    with tifffile.TiffFile(path) as tiff:
        for page in tiff.pages:
            if not page.aspage().subfiletype & (FILETYPE.REDUCEDIMAGE | FILETYPE.MASK):
                offsets.append(page.offset)
                check_frames(path, len(offsets))
        # tifffile stops quietly at a link that leads past the end of the file.
        tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
        if not offsets or tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
            raise ValueError("some of its pages are missing")
    return offsets


@contextmanager
def open_page(path: Path, index: int) -> Iterator[Header]:
    offset = page_offsets(path)[index]
    with path.open("rb") as file, tifffile.TiffFile(file) as tiff:
        tiff.filehandle.seek(offset)
        page = tifffile.TiffPage(tiff, index)
        metadata = Metadata.from_tags(tiff_tags(file, offset), page.iccprofile)
        orientation = page.tags.valueof(Base.Orientation, 1)
        yield Header(
            page.imagewidth, page.imagelength, metadata, orientation, lambda: _decode(path, page)
        )


def _decode(path: Path, page: tifffile.TiffPage) -> Array:
    kind = page.photometric
    if page.imagedepth > 1 or page.samplesperpixel > 5:
        raise FusekitError(f"{path}: holds a volume or many bands in one page; save a page a frame")
    pixels: Array = page.asarray(squeeze=False, maxworkers=1)[:, 0]
    pixels = np.moveaxis(pixels, 0, -1).reshape(page.imagelength, page.imagewidth, -1)
    if kind == PHOTOMETRIC.PALETTE and page.colormap is not None:
        # Some writers put 8-bit colours in the 16-bit table.
        table = page.colormap >> 8 if page.colormap.max() > 255 else page.colormap
        return np.take(table.T.astype(np.uint8), pixels[..., 0], axis=0)
    if kind == PHOTOMETRIC.SEPARATED:
        inks = from_unit(to_unit(pixels[..., :4]), np.uint8)
        size = page.imagewidth, page.imagelength
        return cmyk_to_rgb(Image.frombytes("CMYK", size, inks.tobytes()), page.iccprofile)
    jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
    plain = kind in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.RGB)
    if not (plain or (kind == PHOTOMETRIC.YCBCR and jpeg)):
        space = getattr(kind, "name", kind)
        raise FusekitError(f"{path}: its colour space {space} is not read; save it as RGB or grey")
    if pixels.dtype == np.uint8 and page.bitspersample < 8:
        pixels = from_unit(pixels / np.float32(2**page.bitspersample - 1), np.uint8)
    if kind == PHOTOMETRIC.MINISWHITE and pixels.dtype.kind in "bu":
        pixels = ~pixels if pixels.itemsize == 1 else 2**page.bitspersample - 1 - pixels
    if page.extrasamples[:1] == (EXTRASAMPLE.ASSOCALPHA,):
        unit = to_unit(pixels)
        pixels = from_unit(unit[..., :-1] / np.maximum(unit[..., -1:], 1e-6), pixels.dtype)
    return pixels


def encode(pixels: Array, metadata: Metadata) -> bytes:
    tags = metadata.tags()
    camera = {**tags, **tags.get_ifd(IFD.Exif)}
    extras = [_entry(tag, camera[tag]) for tag in (*MAIN_TAGS, *SHOOTING_TAGS) if tag in camera]
    buffer = io.BytesIO()
    tifffile.imwrite(
        buffer,
        pixels,
        photometric="rgb" if pixels.ndim == 3 else "minisblack",
        iccprofile=metadata.profile(colour=pixels.ndim == 3),
        software=tags.get(Base.Software, "fusekit"),
        metadata=None,
        extratags=[entry for entry in extras if entry],
    )
    return buffer.getvalue()


def _entry(tag: int, value: object) -> tuple[int, Any, int, Any, bool] | None:
    if isinstance(value, str):
        value = value.encode("latin-1", "replace")
    if isinstance(value, bytes):
        return tag, "s", 0, value, True
    if isinstance(value, IFDRational) and int(value.numerator) >= 0:
        return tag, "2I", 1, (int(value.numerator), value.denominator), True
    if isinstance(value, int) and 0 <= value <= 65535:
        return tag, "H", 1, value, True
    return None
