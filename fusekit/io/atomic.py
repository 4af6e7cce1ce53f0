"""Files that appear whole or not at all, and a lock for processes that share a folder."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fusekit.errors import FusekitError


@contextmanager
def atomic_path(path: Path, tag: str | None = None) -> Iterator[Path]:
    """Give a hidden file beside `path` to write, which becomes `path` if all goes well.

    Writers that exclude each other can share a `tag`, so that what a killed one left behind is
    taken over by the next.
    """
    temporary = path.with_name(f".partial-{tag or os.urandom(8).hex()}{path.suffix}")
    with writing(path):
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            yield temporary
            temporary.replace(path)
        finally:
            with suppress(OSError):
                temporary.unlink()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the file system under the name that the user knows."""
    try:
        yield
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "a file stands where a folder is needed" if in_the_way else error.strerror or error
        raise FusekitError(f"{path}: cannot be written: {cause}") from error


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold a lock against other threads and processes. The system frees it if the holder dies."""
    # The filelock package does the same, but importing it costs a tenth of a short run.
    with path.open("ab") as file:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_LOCK, 1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield
