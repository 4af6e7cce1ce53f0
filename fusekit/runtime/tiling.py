"""Runs a network over a big picture in overlapping tiles."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from fusekit.arrays import Array

Window = tuple[slice, slice]


def run_tiled(
    run: Callable[[Window], Array], shape: tuple[int, ...], side: int, margin: int, grid: int = 1
) -> Array:
    """Assemble `run(window)`, whose first two axes are the window's, over a picture of `shape`.

    A tile keeps at most `side` pixels each way and sees `margin` more on every inner edge, so there
    are no seams if the margin covers the network's reach. Windows start on multiples of `grid`,
    which must divide the margin. If memory runs out, the tiles shrink.
    """
    while True:
        try:
            return _assemble(run, shape, side, margin, grid)
        except MemoryError:
            side //= 2
            if side < max(margin, 32):
                raise


def _assemble(
    run: Callable[[Window], Array], shape: tuple[int, ...], side: int, margin: int, grid: int
) -> Array:
    height, width = shape[:2]
    if height * width <= side * side:
        return run((slice(0, height), slice(0, width)))
    whole = None
    for (rows, kept_rows), (columns, kept_columns) in itertools.product(
        _spans(height, side, margin, grid), _spans(width, side, margin, grid)
    ):
        tile = run((rows, columns))
        if whole is None:
            whole = np.empty((height, width, *tile.shape[2:]), tile.dtype)
        whole[rows, columns][kept_rows, kept_columns] = tile[kept_rows, kept_columns]
    assert whole is not None
    return whole


def _spans(length: int, side: int, margin: int, grid: int) -> Iterator[Window]:
    """Even spans along one axis: what a tile sees, and the part of that which it keeps."""
    count = -(-length // side)
    step = -(-length // (count * grid)) * grid
    for start in range(0, length, step):
        first = max(start - margin, 0)
        seen = slice(first, min(start + step + margin, length))
        yield seen, slice(start - first, start - first + step)
