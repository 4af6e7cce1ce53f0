"""Locks against other threads and processes. The system frees one whose holder dies."""

import errno
import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)


@contextmanager
def locked(path: Path, *, wait: bool = True, remove: bool = False) -> Iterator[None]:
    """Hold the lock file `path`, and perhaps `remove` it. Raises `BlockingIOError` if busy."""
    # The filelock package does the same, but importing it costs a tenth of a short run.
    while True:
        if not path.parent.is_dir():
            path.parent.mkdir(parents=True, exist_ok=True)
        with ExitStack() as stack:
            try:
                file = stack.enter_context(path.open("ab", buffering=0))
                _acquire(file, wait)
                if not os.path.samestat(os.fstat(file.fileno()), path.stat()):
                    continue
            except FileNotFoundError:
                if path.is_symlink():
                    raise
                continue
            if remove:
                stack.callback(_remove, path, file)
            yield
            return


@contextmanager
def locked_if_possible(path: Path, *, wait: bool = True, remove: bool = False) -> Iterator[None]:
    """For work that must also go on where the file system has no locks."""
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(path, wait=wait, remove=remove))
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
            if remove:
                stack.callback(path.unlink, missing_ok=True)
        yield


def _remove(path: Path, file: BinaryIO) -> None:
    """While it is held, or it may be the next holder's. Windows removes no file that is open."""
    if sys.platform == "win32":
        file.close()
    with suppress(OSError):
        path.unlink()


def _acquire(file: BinaryIO, wait: bool) -> None:
    if sys.platform == "win32":
        import msvcrt

        while True:
            with suppress(PermissionError):
                return msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            if not wait:
                raise BlockingIOError
            time.sleep(0.02)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
