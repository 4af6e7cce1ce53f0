"""Progress bars, on a terminal only."""

import logging
import sys
from collections.abc import Iterable
from typing import TypeVar

T = TypeVar("T")


def progress(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    if not (sys.stderr.isatty() and logging.getLogger("fusekit").isEnabledFor(logging.INFO)):
        return items
    from tqdm import tqdm

    return tqdm(items, desc=label, total=total, leave=False, delay=0.5)
