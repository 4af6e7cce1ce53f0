"""The sources of one job, read when they are needed."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import overload

from fusekit.arrays import Array, Image
from fusekit.io.folders import list_stack
from fusekit.io.images import Picture, as_picture, count_pages, read_picture

Source = str | Path | Array | Picture
Reader = Callable[[], Picture]


def readers(sources: Sequence[Source]) -> list[Reader]:
    """One reader a frame. A lone folder or multi-page TIFF is a stack."""
    if len(sources) == 1 and isinstance(sources[0], str | os.PathLike):
        path = Path(sources[0])
        if not path.is_dir():
            return [partial(read_picture, path, page) for page in range(count_pages(path))]
        sources = list_stack(path)
    return [partial(as_picture, source, f"array {n}") for n, source in enumerate(sources, start=1)]


class Frames(Sequence[Image]):
    """Images that are made on each access, so that memory doesn't grow with their number."""

    def __init__(self, count: int, make: Callable[[int], Image]) -> None:
        self._indices, self._make = range(count), make

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Image: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Image]: ...
    def __getitem__(self, index: int | slice) -> Image | Sequence[Image]:
        if isinstance(index, slice):
            chosen = self._indices[index]
            return Frames(len(chosen), lambda n: self._make(chosen[n]))
        return self._make(self._indices[index])
