"""Work side by side. OpenCV, NumPy, ONNX Runtime and the decoders release the interpreter."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any, TypeVar

import cv2

from fusekit.arrays import strips

T = TypeVar("T")
R = TypeVar("R")

# Threads that each make many short calls mostly wait for the interpreter.
_SHARED_STRIP_PIXELS = 2**18
_STRIPS_A_TASK = 2
_MOST_FRAMES = 4
_FRAME_BYTES = 320 * 2**20


def threads_for(frame_bytes: int) -> int:
    """How many frames of this size to work on at once."""
    return max(1, min(cv2.getNumThreads(), _MOST_FRAMES, _FRAME_BYTES // frame_bytes))


def map_at_once(work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """`map` on as many threads as OpenCV has, for pieces that need little memory."""
    items = list(items)
    if (threads := min(cv2.getNumThreads(), _MOST_FRAMES, len(items))) < 2:
        return list(map(work, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


def each_strip(work: Callable[[slice], object], shape: Sequence[int]) -> None:
    """Call `work` for each run of rows, side by side where the picture repays the threads."""
    runs = list(strips(shape, pixels=_SHARED_STRIP_PIXELS))
    count = max(len(runs) // _STRIPS_A_TASK, 1)
    map_at_once(lambda task: [work(rows) for rows in runs[task::count]], range(count))


def map_ahead(work: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R, None, None]:
    """`map`, with the next few results computed from now on, and while the caller uses one."""

    def results() -> Generator[Any, None, None]:
        with ThreadPoolExecutor(threads) as pool:
            futures = (pool.submit(work, item) for item in items)
            pending = deque(islice(futures, threads))
            yield None
            while pending:
                pending.extend(islice(futures, 1))
                yield pending.popleft().result()

    next(started := results())
    return started
