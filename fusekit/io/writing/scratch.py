"""Hidden folders in which files are finished, so that they appear whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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


def sweep(folder: Path) -> None:
    """Remove the scratch folders that killed runs left in `folder`."""
    with suppress(OSError):
        for path in folder.glob(f"{_PREFIX}{'[0-9a-f]' * 16}/{_LOCK}"):
            with suppress(OSError), locked(path, wait=False):
                shutil.rmtree(path.parent, ignore_errors=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure of the file system under the name that the user knows."""
    try:
        yield
    except OSError as error:
        in_the_way = isinstance(error, FileExistsError | NotADirectoryError)
        cause = "a file stands where a folder is needed" if in_the_way else error.strerror or error
        raise FusekitError(f"{path}: cannot be written: {cause}") from error
