"""Work side by side. OpenCV, NumPy, ONNX Runtime and the decoders release the interpreter."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import cv2

T = TypeVar("T")
R = TypeVar("R")

_MOST_FRAMES = 4
_FRAME_BYTES = 320 * 2**20


def threads_for(frame_bytes: int) -> int:
    """How many frames of this size to work on at once."""
    return max(1, min(cv2.getNumThreads(), _MOST_FRAMES, _FRAME_BYTES // frame_bytes))


def map_ahead(work: Callable[[T], R], items: Iterable[T], threads: int) -> Generator[R, None, None]:
    """`map`, with the next few results computed while the caller uses this one."""
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[R]] = deque()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
