"""Hidden folders in which files are finished, so that they appear whole or not at all."""

import os
import shutil
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fusekit.errors import FusekitError
from fusekit.io.writing.locks import locked, locked_if_possible

_PREFIX = ".partial-fusekit-"
_LOCK = "lock"


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """A new folder within `folder`. Its lock tells `sweep` that it is in use."""
    path = folder / f"{_PREFIX}{os.urandom(8).hex()}"
    try:
        with locked_if_possible(path / _LOCK):
            yield path
    finally:
        shutil.rmtree(path, ignore_errors=True)


class Scratches:
    """Lends scratch folders again and again: making one costs as much as writing a small result."""

    def __init__(self) -> None:
        self._idle: deque[tuple[Path, ExitStack]] = deque()
        self._is_closed = False

    @contextmanager
    def within(self, folder: Path) -> Iterator[Path]:
        """For work that leaves nothing in it unless it fails."""
        with ExitStack() as stack:
            path = None
            with suppress(IndexError):
                path, held = self._idle.pop()
                stack.push(held)
            if not (path and path.parent == folder and path.is_dir()):
                stack.close()
                path = stack.enter_context(scratch(folder))
            yield path
            self._idle.append((path, stack.pop_all()))
        if self._is_closed:
            self.close()

    def close(self) -> None:
        """A folder that is still in use goes when it comes back."""
        self._is_closed = True
        with suppress(IndexError):
            while True:
                self._idle.pop()[1].close()


def sweep(folder: Path) -> None:
    """Remove the scratch folders that killed runs left in `folder`."""
    with suppress(OSError):
        for path in folder.glob(f"{_PREFIX}{'[0-9a-f]' * 16}/{_LOCK}"):
            with suppress(OSError):
                with locked(path, wait=False, remove=True):
                    for file in set(path.parent.iterdir()) - {path}:
                        file.unlink()
                path.parent.rmdir()


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the file system under the name that the user knows."""
    try:
        yield
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "a file stands where a folder is needed" if in_the_way else error.strerror or error
        raise FusekitError(f"{path}: cannot be written: {cause}") from error
