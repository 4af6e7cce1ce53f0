"""Where each plane of a TIFF lies. It is worked out once a file, so that any plane is one seek."""

import logging
from dataclasses import dataclass, field
from functools import lru_cache
from math import prod
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from tifffile import EXTRASAMPLE, FILETYPE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from fusekit.arrays import Array
from fusekit.errors import FusekitError
from fusekit.io.formats.tiff_calibration import TiffCalibration, calibration_of
from fusekit.io.limits import check_frames
from fusekit.picture import Axes

_MISSING = "some of its pages are missing"
# For each of tifffile's letters, the place among T, C and Z. I and Q are axes with no name.
_PLACES = {"T": 0, "C": 1, "E": 1, "Z": 2, "I": 2, "Q": 2}
# More bytes than this after a page's pixels are pixels too.
_TAG_BYTES = 2**16
_ALPHAS = EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TiffIndex:
    offsets: Array
    """Shaped (T, C, Z): where each plane's page starts or, if `is_contiguous`, its pixels."""
    bands: Array
    """Likewise: which of the page's samples the plane is, or -1 for all of them."""
    first: int
    """Where the first page starts, whose tags stand in for those that later pages lack."""
    calibration: TiffCalibration
    is_contiguous: bool = False
    masks: dict[int, int] = field(default_factory=dict)
    """Where the transparency mask starts, for each page that has one."""

    @property
    def axes(self) -> Axes:
        stated, (times, channels, planes) = self.calibration, self.offsets.shape
        names = stated.channel_names if len(stated.channel_names) == channels else ()
        colours = stated.channel_colours if len(stated.channel_colours) == channels else ()
        return Axes(
            times=times,
            channels=channels,
            planes=planes,
            z_step=stated.z_step,
            time_step=stated.time_step,
            channel_names=names,
            channel_colours=colours,
        )


def open_file(file: BinaryIO) -> TiffFile:
    # Micro-Manager's files are OME-TIFF too, and ScanImage's would be walked on every opening.
    return TiffFile(file, is_mmstack=False, is_scanimage=False)


def alpha_sample(page: TiffPage) -> int | None:
    extras = page.extrasamples
    for place, kind in enumerate(extras, page.samplesperpixel - len(extras)):
        if kind in _ALPHAS:
            return place
    # Some writers of RGBA leave the tag out.
    is_rgba = not extras and page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel == 4
    return 3 if is_rgba else None


def index_of(path: Path) -> TiffIndex:
    status = path.stat()
    return _index_of(path, (status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=64)
def _index_of(path: Path, _version: object) -> TiffIndex:
    with path.open("rb") as file, open_file(file) as tiff:
        if not tiff.pages:
            raise ValueError(_MISSING)
        series = _named_series(path, tiff)
        index = _of_pages(path, tiff) if series is None else _of_series(path, tiff, series)
        page = tiff.pages.first
        unused = page.samplesperpixel - 3 - (alpha_sample(page) is not None)
        if page.photometric == PHOTOMETRIC.RGB and unused > 0 and index.bands.max() < 0:
            log.warning(
                "%s: only its red, green and blue are read, of %d bands; to fuse another, "
                "such as near infrared, save it as a file of its own",
                *(path, unused + 3),
            )
    check_frames(path, index.axes.planes)
    return index


def _named_series(path: Path, tiff: TiffFile) -> TiffPageSeries | None:
    """The series that the file describes, or None where it is just a run of pages."""
    kinds = [
        kind for kind in ("shaped", "ome", "imagej", "stk", "lsm") if getattr(tiff, f"is_{kind}")
    ]
    first, is_lone = tiff.pages.first, not tiff.pages.is_multipage
    # A page that was cut from a series, or is one file of a set, still describes the whole.
    rest = tiff.filehandle.size - max(first.dataoffsets) - first.databytecounts[-1]
    has_more_pixels = first.offset < first.dataoffsets[0] and rest >= min(first.nbytes, _TAG_BYTES)
    if not kinds or (is_lone and first.samplesperpixel == 1 and not has_more_pixels):
        return None
    found = [one for one in tiff.series if not one.keyframe.is_reduced and one.kind in kinds]
    if not found and (tiff.imagej_metadata or {}).get("images", 1) > 1 and has_more_pixels:
        raise ValueError(_MISSING)
    found = [one for one in found if not one.is_multifile or any(_offsets(tiff, one))]
    if len(found) > 1 and any(set(one.axes) & set("TCZ") for one in found):
        raise FusekitError(
            f"{path}: holds {len(found)} separate series, such as stage positions; save a file each"
        )
    return found[0] if len(found) == 1 else None


def _of_pages(path: Path, tiff: TiffFile) -> TiffIndex:
    """Previews and masks are no planes."""
    offsets: list[int] = []
    masks, bands = {}, 0
    for page in (frame.aspage() for frame in tiff.pages):
        if not page.subfiletype & (FILETYPE.REDUCEDIMAGE | FILETYPE.MASK):
            bands = bands if offsets else _band_count(page)
            offsets.append(page.offset)
            check_frames(path, len(offsets))
        elif offsets and page.subfiletype == FILETYPE.MASK:
            masks[offsets[-1]] = page.offset
    _check_chain(tiff)
    if not offsets:
        raise ValueError(_MISSING)
    channels = np.arange(bands) if bands else np.array([-1])
    grids = np.broadcast_arrays(np.array([[offsets]]), channels[:, None])
    return TiffIndex(grids[0], grids[1], offsets[0], calibration_of(tiff), masks=masks)


def _of_series(path: Path, tiff: TiffFile, series: TiffPageSeries) -> TiffIndex:
    page = series.keyframe
    # The letters of the axes that run across pages come first, then those within a page.
    sized = [(a, n) for a, n in zip(series.axes, series.shape, strict=True) if n > 1 or a in "YX"]
    inner = [a for a, n in zip(page.axes, page.shape, strict=True) if n > 1 or a in "YX"]
    outer, within = sized[: -len(inner)], dict(zip(inner, sized[-len(inner) :], strict=False))
    if [within.get(a) for a in "YX"] != [("Y", page.imagelength), ("X", page.imagewidth)]:
        raise FusekitError(
            f"{path}: its pages are not planes of Y by X ({series.axes}); reorder it"
        )
    letters, shape = [a for a, _ in outer], [n for _, n in outer]
    start = None if series.is_multifile else series.dataoffset
    if start is None:
        _check_chain(tiff)
        offsets = _own_part(np.array(_offsets(tiff, series)), shape)
        for letter, own, whole in zip(letters, offsets.shape, shape, strict=True):
            if letter == "Z" and series.is_multifile and 1 < own < whole:
                raise FusekitError(
                    f"{path}: holds only {own} of its stack's {whole} planes, and other files "
                    "the rest; save the set as one file, as Fiji's Bio-Formats can"
                )
    elif start + series.nbytes > tiff.filehandle.size:
        raise ValueError(_MISSING)
    else:
        offsets = start + page.nbytes * np.arange(prod(shape)).reshape(shape)
    bands: Array = np.array(-1)
    letter, count = within.get("S", ("S", 0))
    is_colour = inner[-1] == "S" and page.photometric != PHOTOMETRIC.MINISBLACK
    if count := count if letter in "TCEZ" and not is_colour else _band_count(page):
        offsets, bands = offsets[..., None], np.arange(count)
        letters.append(letter if letter in "TCEZ" else "C")
    grids = [_as_tcz(path, grid, letters) for grid in np.broadcast_arrays(offsets, bands)]
    return TiffIndex(grids[0], grids[1], page.offset, calibration_of(tiff), start is not None)


def _offsets(tiff: TiffFile, series: TiffPageSeries) -> list[int]:
    """0 for a page that lies in another file, or was never taken."""
    return [page.offset if page is not None and page.parent is tiff else 0 for page in series]


def _own_part(offsets: Array, shape: list[int]) -> Array:
    if offsets.size != prod(shape):
        raise ValueError(_MISSING)
    offsets = offsets.reshape(shape)
    if shape:
        offsets = offsets[np.ix_(*map(np.unique, offsets.nonzero()))]
    if not (offsets.size and offsets.all()):
        raise ValueError(_MISSING)
    return offsets


def _as_tcz(path: Path, grid: Array, letters: list[str]) -> Array:
    sizes = [(letter, size) for letter, size in zip(letters, grid.shape, strict=True) if size > 1]
    places: list[Any] = [_PLACES.get(letter) for letter, _ in sizes]
    if None in places or len(set(places)) < len(places):
        listed = " × ".join(f"{size} {letter}" for letter, size in sizes)
        raise FusekitError(
            f"{path}: its axes ({listed}) cannot be read as time, channel and Z; "
            "save it as ImageJ or OME-TIFF with those axes"
        )
    padded = grid.reshape([size for _, size in sizes] + [1] * (3 - len(sizes)))
    return np.moveaxis(padded, range(len(places)), places)


def _band_count(page: TiffPage) -> int:
    """How many channels a grey page's samples are; 0 if they are one picture. Three are RGB."""
    count = page.samplesperpixel - (alpha_sample(page) is not None)
    return count if page.photometric == PHOTOMETRIC.MINISBLACK and count not in (1, 3) else 0


def _check_chain(tiff: TiffFile) -> None:
    """tifffile stops quietly at a link that leads past the end of the file."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    if tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize):
        raise ValueError(_MISSING)
