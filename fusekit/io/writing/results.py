"""Results: in a file that the user named, or in a folder that many processes can fill at once."""

import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from fusekit.errors import FusekitError
from fusekit.io.formats import bare_name, whole_suffix
from fusekit.io.jobs import NOTES_FOLDER, Job, file_digest
from fusekit.io.records import DamagedRecordError, Record, read_record, record_path
from fusekit.io.writing.locks import locked
from fusekit.io.writing.rule import IS_A_SOURCE, objection, put
from fusekit.io.writing.scratch import Scratches, scratch, sweep, writing
from fusekit.io.writing.seal import has_seal, seal

Content = bytes | Callable[[Path], None]
"""A file's bytes, or a function that streams them to the path that it is given."""

Lender = Callable[[Path], AbstractContextManager[Path]]
"""Gives a scratch folder within a folder."""

# Names share a few locks: one for all would queue the writers, and one each would litter.
_LOCKS = 16


def numbered(path: Path) -> Iterator[Path]:
    """vis.png, vis-2.png, vis-3.png and so on."""
    yield path
    for number in count(2):
        yield path.with_name(f"{bare_name(path)}-{number}{whole_suffix(path)}")


def clear_leftovers(outputs: Iterable[Path]) -> None:
    """Remove what killed runs left beside these results. Once a run is enough."""
    for folder in {output.parent for output in outputs}:
        sweep(folder)


@contextmanager
def many() -> Iterator[Lender]:
    """What makes `store` quicker throughout a batch."""
    with closing(Scratches()) as scratches:
        yield scratches.within


def check_named(path: Path, job: Job, force: bool) -> None:
    """Refuse `-o FILE` where the rule does. To name a result is to give its name to this job."""
    if job.reads(path):
        raise FusekitError(f"{path}: {IS_A_SOURCE}, and is not written over; change -o")
    if force:
        return
    is_file = path.is_file() and not path.is_symlink()
    is_ours = is_file and (not path.stat().st_size or has_seal(path, unbroken=True))
    record = _record_of(path)
    if why := objection(path, job, record.digests if record else [], ours=is_ours):
        cause = why if is_ours else "exists, and is not a result as fusekit left it"
        raise FusekitError(f"{path}: {cause}; give -o another name, or add --force to replace it")


def store_named(path: Path, job: Job, content: Content, force: bool) -> None:
    with _finished(path, content) as (new, _):
        check_named(path, job, force)
        put(new, path)


def store_new(path: Path, content: Content) -> Path:
    """Write a result that has no record, under the first name that is free."""
    with _finished(path, content) as (new, _), _reserved(numbered(path), _is_free) as free:
        put(new, free)
    return free


def store(
    wanted: Record, names: Iterable[Path], content: Content, lender: Lender | None = None
) -> Path:
    """Write a result and its record, under the first of `names` that the rule allows."""
    with (
        _finished(wanted.fused, content, lender) as (new, digest),
        _reserved(names, lambda path: may_take(path, wanted.job, new)) as path,
    ):
        # The record goes first: a result without one would look like someone else's.
        record = replace(wanted, fused=path, digest=digest, replaced_digest=file_digest(path))
        _write_record(record, new.parent)
        put(new, path)
    return path


def find_current(wanted: Record, names: Iterable[Path], defaults: dict[str, Any]) -> Record | None:
    """The record of this very result, if it is there already and up to date."""
    for path in names:
        if _is_free(path):
            break
        old = _record_of(path)
        is_alike = old and old.has_settings(wanted.settings, defaults)
        if (
            old
            and is_alike
            and (old.job.digests, old.digest) == (wanted.job.digests, file_digest(path))
        ):
            return old
    return None


def follow_sources(old: Record, job: Job) -> None:
    """Bring a kept result's record up to date with where its sources are now."""
    record = replace(old, job=job)
    # Results that need no work may well lie on a read-only disk.
    with suppress(OSError):
        if record_path(old.fused).read_text() != record.as_text():
            with scratch(old.fused.parent) as folder, locked(_lock_of(old.fused)):
                if _record_of(old.fused) == old:
                    _write_record(record, folder)


def may_take(path: Path, job: Job, new: Path | None = None) -> bool:
    if _is_free(path):
        return True
    old = _record_of(path)
    return not objection(path, job, old.digests if old and job.repeats(old.job) else [], new)


def _is_free(path: Path) -> bool:
    return not os.path.lexists(path)


def _record_of(path: Path) -> Record | None:
    try:
        return read_record(path)
    except DamagedRecordError:
        return None


def _write_record(record: Record, folder: Path) -> None:
    (folder / "record").write_text(record.as_text())
    put(folder / "record", record_path(record.fused))


@contextmanager
def _finished(
    path: Path, content: Content, lender: Lender | None = None
) -> Iterator[tuple[Path, str]]:
    """The sealed file, and its digest."""
    with writing(path), (lender or scratch)(path.parent) as folder:
        new = folder / f"result{whole_suffix(path)}"
        if isinstance(content, bytes):
            new.write_bytes(content)
        else:
            content(new)
        yield new, seal(new)


@contextmanager
def _reserved(names: Iterable[Path], suits: Callable[[Path], bool]) -> Iterator[Path]:
    for path in names:
        with locked(_lock_of(path)):
            if suits(path):
                yield path
                return


def _lock_of(path: Path) -> Path:
    number = zlib.crc32(path.name.casefold().encode(errors="replace")) % _LOCKS
    return path.parent / NOTES_FOLDER / f"lock-{number}"
