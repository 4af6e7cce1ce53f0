"""The one wrapper that pads a picture for a network, runs it in tiles, and crops the result."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fusekit.arrays import Array, Image
from fusekit.threads import map_ahead

Window = tuple[slice, slice]

_SMALLEST_SIDE = 32
_MOST_AT_ONCE = 8


@dataclass(frozen=True)
class Tile:
    planes: list[Image]
    """This part of each picture, padded. They may be views of the pictures."""
    window: Window
    """The pixels that the output covers, counted from the first that the network gives."""
    is_whole: bool


@dataclass(frozen=True)
class Tiling:
    """What a network needs of its input. All lengths are in the input's pixels."""

    side: int
    """The most that a tile keeps each way. A picture of up to its square is run whole."""
    reach: int = 0
    """What a tile sees more on each inner edge. If the network sees no further, no seams show."""
    multiple: int = 1
    """The output covers a multiple of this, and starts on one. It must divide `reach`."""
    stride: int = 1
    """The side of what one output value stands for. It must divide `multiple`."""
    trim: int = 0
    """What the network consumes on each edge, as unpadded convolutions do."""
    margin: int = 0
    """Padding all round the picture. With as much as `trim`, the output covers all of it."""
    border: int = cv2.BORDER_REFLECT
    size: tuple[int, int] | None = None
    """The height and width of every input, for a network that takes no other. A tile must fit."""

    def run(self, function: Callable[[Tile], Array], *planes: Image, threads: int = 1) -> Array:
        """Assemble `function(tile)`, whose first two axes are rows and columns, without padding.

        As many tiles as `threads` run side by side. If memory runs out, it starts again with
        smaller ones.
        """
        side = self.side
        while True:
            try:
                whole = self._assemble(function, planes, side, threads)
            except MemoryError:
                side //= 2
                if side < max(self.reach, _SMALLEST_SIDE):
                    raise
            else:
                return whole[*map(self._unpadded, planes[0].shape[:2])]

    def cut(self, planes: Sequence[Image], window: Window | None = None) -> Tile:
        """The tile whose output covers `window`, or everything."""
        height, width = map(self._covered, planes[0].shape[:2])
        everything = slice(0, height), slice(0, width)
        window = window or everything
        return Tile([self._padded(plane, window) for plane in planes], window, window == everything)

    def _assemble(
        self, function: Callable[[Tile], Array], planes: Sequence[Image], side: int, threads: int
    ) -> Array:
        height, width = map(self._covered, planes[0].shape[:2])
        if self.size:
            fits = max(height - self.size[0], width - self.size[1]) + 2 * self.trim <= 0
        else:
            fits = height * width <= side * side
        if fits:
            return function(self.cut(planes))

        def fused(spans: tuple[Window, Window]) -> tuple[Array, Window, Window]:
            (rows, _), (columns, _) = spans
            return function(self.cut(planes, (rows, columns))), *spans

        whole, tiles = None, itertools.product(self._spans(height, side), self._spans(width, side))
        parts = (
            map_ahead(fused, tiles, min(threads, _MOST_AT_ONCE))
            if threads > 1
            else map(fused, tiles)
        )
        for part, (rows, kept_rows), (columns, kept_columns) in parts:
            if whole is None:
                shape = height // self.stride, width // self.stride, *part.shape[2:]
                whole = np.empty(shape, part.dtype)
            kept = self._cells(kept_rows), self._cells(kept_columns)
            place = whole[self._cells(rows), self._cells(columns)]
            place[kept] = part[: place.shape[0], : place.shape[1]][kept]
        assert whole is not None
        return whole

    def _spans(self, length: int, side: int) -> Iterator[Window]:
        """Even spans along one axis: what a tile sees, and the part of that which it keeps."""
        count = -(-length // side)
        step = -(-length // (count * self.multiple)) * self.multiple
        for start in range(0, length, step):
            first = max(start - self.reach, 0)
            seen = slice(first, min(start + step + self.reach, length))
            yield seen, slice(start - first, start - first + step)

    def _covered(self, length: int) -> int:
        """What the output covers along one axis of the padded picture."""
        length = max(length + 2 * (self.margin - self.trim), 1)
        return length + -length % self.multiple

    def _unpadded(self, length: int) -> slice:
        spare = self.margin - self.trim
        return self._cells(slice(max(spare, 0), max(length + spare + min(spare, 0), 1)))

    def _cells(self, pixels: slice) -> slice:
        return slice(pixels.start // self.stride, -(-pixels.stop // self.stride))

    def _padded(self, plane: Image, window: Window) -> Image:
        """Only the tile is padded, which spares a copy of the whole picture."""
        inside, outside = [], []
        for axis, (span, length) in enumerate(zip(window, plane.shape, strict=False)):
            start, stop = span.start - self.margin, span.stop + 2 * self.trim - self.margin
            stop = start + self.size[axis] if self.size else stop
            inside.append(slice(max(start, 0), stop))
            outside += [max(-start, 0), max(stop - length, 0)]
        if not any(outside):
            return plane[*inside]
        top, bottom, left, right = outside
        return cv2.copyMakeBorder(plane[*inside], top, bottom, left, right, self.border)
