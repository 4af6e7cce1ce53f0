"""Where pictures enter."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from math import nan, prod
from pathlib import Path

import numpy as np
from PIL.Image import DecompressionBombError

from fusekit.arrays import Array
from fusekit.errors import FusekitError, is_out_of_memory
from fusekit.io import formats
from fusekit.io.decoders import axes_of, open_picture
from fusekit.io.formats.header import Header
from fusekit.io.limits import check_size
from fusekit.io.pixels import alpha_of, holes_in, standard, upright, without_false_colour
from fusekit.picture import Axes, Metadata, Picture, Role

# A tag that more of the values than this exceed is a writer's stale default.
_SHARE_ABOVE_WHITE = 0.01


def read_picture(path: Path, page: int = 0, like: Path | None = None) -> Picture:
    """A RAW file is developed with the white balance of the RAW file `like`."""
    with _reading(path), open_picture(path, page, like) as header:
        if header.parts:
            return header.parts[Role.THERMAL]()
        check_size(path, header.width, header.height)
        samples = upright(header.decode(), header.orientation)
        white = _white(header, samples)
        name = f"{path} (page {page + 1})" if page else str(path)
        # PNG's alpha fills its type, whatever the colours do.
        picture = _picture(
            samples, name, header.no_data, white if header.format == "TIFF" else None
        )
    size = header.pixel_size
    size = size[::-1] if size and header.is_transposed else size
    return replace(picture, metadata=header.metadata, white=white, pixel_size=size)


def read_header(path: Path) -> Header:
    """What the file states about its first picture and its axes, without decoding."""
    with _reading(path), open_picture(path) as header:
        return header


def read_metadata(path: Path) -> Metadata:
    return read_header(path).metadata


def is_radiometric(path: Path) -> bool:
    with suppress(FusekitError):  # Reading it will say what is wrong.
        return path.suffix.lower() in formats.JPEG and bool(read_header(path).parts)
    return False


def read_axes(path: Path) -> Axes:
    """Cheaper than the whole header."""
    with _reading(path):
        return axes_of(path)


def as_picture(source: str | Path | Array | Picture, name: str = "array") -> Picture:
    if isinstance(source, Picture):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        if (pages := prod(read_axes(path).shape)) > 1:
            raise FusekitError(
                f"{path}: has {pages} pages where one picture is needed; "
                "give it alone to fuse it as a stack"
            )
        return read_picture(path)
    if not isinstance(source, np.ndarray) or source.dtype.kind not in "buif":
        kind = getattr(source, "dtype", type(source).__name__)
        raise FusekitError(f"{name}: expected a path or a NumPy array of numbers, not {kind}")
    if source.size == 0 or not (source.ndim == 2 or (source.ndim == 3 and source.shape[2] <= 4)):
        raise FusekitError(f"{name}: expected the shape (H, W) or (H, W, 3), not {source.shape}")
    check_size(name, source.shape[1], source.shape[0])
    return _picture(source, name)


def _picture(
    samples: Array, name: str, no_data: float | None = None, opaque: float | None = None
) -> Picture:
    pixels, alpha = without_false_colour(standard(samples)), alpha_of(samples, opaque)
    if (holes := holes_in(samples, no_data)) is not None:
        no_data = nan if no_data is None and alpha is None else no_data
        alpha = np.where(holes, np.uint8(0), np.uint8(255) if alpha is None else alpha)
    own = samples.dtype.newbyteorder("=")
    stored_as = None if own in (pixels.dtype, np.bool_) else own
    return Picture(pixels, name, stored_as=stored_as, alpha=alpha, no_data=no_data)


def _white(header: Header, samples: Array) -> float | None:
    if header.white:
        step = 1 + min(samples.shape[:2]) // 256
        sparse = np.atleast_3d(samples)[::step, ::step, : 3 if header.is_colour else 1]
        if header.white == 65535 or np.mean(sparse > header.white) <= _SHARE_ABOVE_WHITE:
            return header.white
    return 65535 if header.metadata.icc and samples.dtype == np.uint16 else None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into one line that names the file."""
    try:
        yield
    except Exception as error:
        if isinstance(error, FusekitError) or is_out_of_memory(error):
            raise
        if isinstance(error, FileNotFoundError):
            cause = "no such file"
        elif isinstance(error, DecompressionBombError):
            cause = "has more pixels than Pillow reads in this format; save it as PNG or TIFF"
        elif path.is_dir():
            cause = "is a folder, where a picture is needed"
        elif isinstance(error, OSError) and error.errno:
            cause = f"cannot be read: {error.strerror}"
        elif path.stat().st_size == 0:
            cause = "the file is empty; copy or export it again"
        else:
            detail = " ".join(str(error).split()) or type(error).__name__
            cause = f"truncated, damaged or not a picture ({detail}); copy or export it again"
        raise FusekitError(f"{path}: {cause}") from error
