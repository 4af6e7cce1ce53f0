"""The sources of one job, read when they are needed."""

import hashlib
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.errors import FusekitError
from fusekit.io.folders import job_reading, list_stack
from fusekit.io.images import as_picture
from fusekit.io.jobs import Job, file_digest
from fusekit.io.series import open_among, open_series
from fusekit.io.video import is_video
from fusekit.picture import Picture, Series

Source = str | Path | Array | Picture

_STRAY_ROWS = 2


@dataclass(frozen=True)
class Reader:
    """Decodes one frame on each call."""

    name: str
    read: Callable[[], Picture]
    is_filmed: bool = False

    def __call__(self) -> Picture:
        return self.read()


def open_sources(sources: Sequence[Source]) -> tuple[Series, list[str]]:
    """All sources as one series, and a name for each plane.

    A lone folder or file is a stack. Otherwise each source is one plane, of any channels and times.
    """
    if len(sources) == 1 and isinstance(sources[0], str | os.PathLike):
        if not (path := Path(sources[0])).is_dir():
            if (series := open_series(path)).parts:
                from fusekit.pipeline.lone_thermal import parts_as_planes

                return parts_as_planes(series)
            part = "frame" if is_video(path) else "page"
            return series, [f"{path} ({part} {plane + 1})" for plane in range(series.planes)]
        sources = list_stack(path)
    names = [_name(source, number) for number, source in enumerate(sources, start=1)]
    middle = sources[len(sources) // 2] if sources else None
    like = Path(middle) if isinstance(middle, str | os.PathLike) else None
    opened = cache(lambda plane: _as_series(sources[plane], names[plane], like))
    first = opened(0) if sources else Series("", lambda *_: Picture(np.empty(0), ""))

    def read(time: int, channel: int, plane: int) -> Picture:
        series = opened(plane)
        if series.planes > 1:
            raise FusekitError(
                f"{series.name}: has {series.planes} pages where one picture is needed; "
                "give it alone to fuse it as a stack"
            )
        if (series.times, series.channels) != (first.times, first.channels):
            raise FusekitError(
                f"{series.name} and {first.name} differ in their channels or time points"
            )
        return series.read(time, channel, 0)

    return replace(first, read=read, planes=len(names)), names


def _as_series(source: Source, name: str, like: Path | None) -> Series:
    if isinstance(source, str | os.PathLike):
        return open_among(Path(source), like)
    return Series(name, lambda *_: as_picture(source, name))


def readers_of(series: Series, names: Sequence[str], time: int, channel: int) -> list[Reader]:
    read, is_filmed = partial(series.read, time, channel), is_video(series.name)
    return [Reader(name, partial(read, z), is_filmed) for z, name in enumerate(names)]


def readers(sources: Sequence[Source]) -> list[Reader]:
    """One reader a frame, for a job that has no use for channels or time points."""
    series, names = open_sources(sources)
    if len(series) > series.planes:
        raise FusekitError(
            f"{series.name}: has {describe_axes(series)}, which only `fusekit fuse` keeps apart; "
            "save one channel of one time point"
        )
    return readers_of(series, names, 0, 0)


def describe_axes(series: Series) -> str:
    counts = {"channels": series.channels, "time points": series.times}
    return " and ".join(f"{count} {axis}" for axis, count in counts.items() if count > 1)


def as_sources(given: Sequence[Source] | Source) -> Sequence[Source]:
    """A lone string is one source, not a list of letters."""
    sources: Any = [given] if isinstance(given, str | os.PathLike | Picture) else given
    return list(sources)


def job_of(kind: str, sources: Sequence[Source]) -> Job:
    """The job that reads these sources. More than two files in one folder are its stack."""
    files = [Path(source) for source in sources if isinstance(source, str | os.PathLike)]
    if len(files) < len(sources):
        return Job(kind, digests=tuple(_digest(s, _name(s, n)) for n, s in enumerate(sources, 1)))
    job, _ = job_reading(kind, files)
    return replace(job, from_folders=True) if len(files) > 2 and len(job.folders) == 1 else job


def _digest(source: Source, name: str) -> str:
    if isinstance(source, str | os.PathLike):
        return file_digest(Path(source))
    return hashlib.sha256(np.ascontiguousarray(as_picture(source, name).pixels).data).hexdigest()


def _name(source: Source, number: int) -> str:
    if isinstance(source, Picture):
        return source.name
    return os.fspath(source) if isinstance(source, str | os.PathLike) else f"array {number}"


def nearly_one_size(first: Picture, second: Picture) -> bool:
    difference = np.subtract(first.pixels.shape[:2], second.pixels.shape[:2])
    return bool(np.abs(difference).max() <= _STRAY_ROWS)


def describe_sizes(first: Picture, second: Picture) -> str:
    return "{} is {}×{} but {} is {}×{}".format(
        first.name, *first.pixels.shape[1::-1], second.name, *second.pixels.shape[1::-1]
    )


def sized_like(picture: Picture, reference: Picture) -> Picture:
    """Drop or repeat the last row or two, which exporters and encoders often change."""
    height, width = reference.pixels.shape[:2]
    if picture.pixels.shape[:2] == (height, width):
        return picture
    if not nearly_one_size(picture, reference):
        raise FusekitError(f"{describe_sizes(picture, reference)}; the sizes must match")

    def resized(pixels: Array) -> Array:
        kept = pixels[:height, :width]
        missing = 0, height - kept.shape[0], 0, width - kept.shape[1]
        return cv2.copyMakeBorder(kept, *missing, cv2.BORDER_REPLICATE)

    alpha = None if picture.alpha is None else resized(picture.alpha)
    return replace(picture, pixels=resized(picture.pixels), alpha=alpha)
