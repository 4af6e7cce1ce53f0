"""Work on a picture tile by tile: temporaries stay in the cache, and the cores share the tiles.

The tiles and the order of their sums depend on the picture's size alone, never on the threads.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise, product
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fusekit.arrays import Array

T = TypeVar("T")
R = TypeVar("R")
Tile = tuple[slice, slice]

_SIDE = 256
# NumPy takes the interpreter's lock between its passes, so more threads would only queue for it.
_MOST_THREADS = 4
_pool: ContextVar[ThreadPoolExecutor | None] = ContextVar("pool", default=None)


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    """Outside this, tiles are worked on by the calling thread."""
    with ThreadPoolExecutor(min(count, _MOST_THREADS)) as pool:
        token = _pool.set(pool if count > 1 else None)
        try:
            yield
        finally:
            _pool.reset(token)


def each(work: Callable[[T], R], parts: Iterable[T]) -> list[R]:
    listed, pool = list(parts), _pool.get()
    return list(pool.map(work, listed) if pool and len(listed) > 1 else map(work, listed))


def runs(length: int, longest: int, overlap: int = 0) -> list[slice]:
    """Even runs, such that a window `overlap + 1` long has each position in just one."""
    places = length - overlap
    count = math.ceil(places / longest)
    starts = (places * step // count for step in range(count + 1))
    return [slice(start, end + overlap) for start, end in pairwise(starts)]


def tiles(shape: Sequence[int], overlap: int = 0) -> Iterator[Tile]:
    return product(runs(shape[0], _SIDE, overlap), runs(shape[1], _SIDE, overlap))


def widened(tile: Tile, margin: int) -> tuple[Tile, Tile]:
    """The tile with as much of a margin as the picture has, and where the tile lies in that."""
    down, across = (slice(max(run.start - margin, 0), run.stop + margin) for run in tile)
    rows, columns = (
        slice(run.start - wide.start, run.stop - wide.start)
        for run, wide in zip(tile, (down, across), strict=True)
    )
    return (down, across), (rows, columns)


def summed(work: Callable[[Tile], ArrayLike], shape: Sequence[int], overlap: int = 0) -> Array:
    total: Array = np.sum(np.array(each(work, tiles(shape, overlap)), np.float64), axis=0)
    return total


def averaged(work: Callable[[Tile], ArrayLike], shape: Sequence[int], overlap: int = 0) -> Array:
    """The tiles' sums, over the number of places where the window fits."""
    return summed(work, shape, overlap) / math.prod(side - overlap for side in shape)


def mapped(work: Callable[[Tile], Array], shape: Sequence[int], dtype: DTypeLike) -> Array:
    whole = np.empty(shape, dtype)
    each(lambda tile: np.copyto(whole[tile], work(tile)), tiles(shape))
    return whole
