"""fusekit replaces only what it wrote itself, for the same job, and nobody has changed since."""

import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from fusekit.io.jobs import Job, file_digest

IS_A_SOURCE = "is one of the sources"
_BLOCK = 2**20


def objection(
    path: Path, job: Job, written: Collection[str], new: Path | None = None, *, ours: bool = False
) -> str | None:
    """Why `job` may not replace or remove `path`, if it may not.

    `written` are the digests of what this same job wrote there. A copy of that which is cut off
    holds nothing that the `new` file lacks. `ours` says that the file vouches for itself.
    """
    if not os.path.lexists(path):
        return None
    if job.reads(path):
        return IS_A_SOURCE
    if not (ours or written):
        return "is not fusekit's own work for this job"
    mode = path.lstat().st_mode
    if not stat.S_ISREG(mode):
        return "is a link or a folder"
    if not (ours or file_digest(path) in written or (new and _starts(new, path))):
        return "has been changed since fusekit wrote it"
    return None if mode & stat.S_IWUSR else "is read-only"


def put(new: Path, path: Path) -> None:
    """Move a finished file into place. It is no more public than the one that it replaces."""
    with suppress(OSError):
        if path.stat().st_mode & stat.S_IWUSR:
            shutil.copymode(path, new)
    new.replace(path)


def _starts(whole: Path, start: Path) -> bool:
    with suppress(PermissionError), whole.open("rb") as longer, start.open("rb") as shorter:
        return all(
            block == longer.read(len(block)) for block in iter(lambda: shorter.read(_BLOCK), b"")
        )
    return False
