"""A file as a series of pictures along time, channel and Z."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from fusekit.io import formats
from fusekit.io.images import read_axes, read_header, read_picture
from fusekit.io.video import is_video
from fusekit.picture import Picture, Series


def open_series(path: Path) -> Series:
    """No pixel is read yet, and any thread may read any plane."""
    parts = read_header(path).parts if path.suffix.lower() in formats.JPEG else {}
    return replace(open_among(path, None), parts=parts)


def open_among(path: Path, like: Path | None) -> Series:
    """One source of several, whose built-in photo is of no use.

    A RAW file is developed with the white balance of the RAW file `like`.
    """
    if is_video(path):
        from fusekit.io.video.sweep import open_sweep

        return open_sweep(path)
    axes = read_axes(path)

    def read(time: int, channel: int, plane: int) -> Picture:
        page = np.ravel_multi_index((time, channel, plane), axes.shape)
        return read_picture(path, int(page), like)

    return Series(str(path), read, **vars(axes))


def write_series(path: Path, series: Series) -> None:
    """Stream a series into the TIFF at `path`, a scratch file that `io.writing` hands over.

    Each picture is read once, time point by time point. The first gives the file its tags.
    """
    from fusekit.io.formats.tiff_writing import write_tiff

    with path.open("w+b") as file:
        write_tiff(file, series, ome=formats.whole_suffix(path) != path.suffix)
