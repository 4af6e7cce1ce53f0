"""A folder of results that many processes can fill at once, without replacing each other's work."""

import hashlib
import os
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path

from fusekit.errors import FusekitError
from fusekit.io.atomic import atomic_path, locked, writing
from fusekit.io.images import read_picture
from fusekit.io.records import (
    RECORDS_FOLDER,
    DamagedRecordError,
    Record,
    file_digest,
    read_record,
    real_path,
    write_record,
)

# Names share a few locks: one for all would queue the writers, and one each would litter.
_LOCKS = 16


def numbered(path: Path) -> Iterator[Path]:
    """vis.png, vis-2.png, vis-3.png and so on."""
    yield path
    for number in count(2):
        yield path.with_stem(f"{path.stem}-{number}")


def locate(wanted: Record) -> tuple[Path, bool]:
    """Where `store` would put this result now, and whether it is there already, up to date."""
    path = next(path for path in numbered(wanted.fused) if _may_take(path, wanted))
    old = _record_of(path)
    return path, (
        old is not None
        and _same_origin(old, wanted)
        and (old.settings, old.source_digests) == (wanted.settings, wanted.source_digests)
        and old.digest == file_digest(path)
    )


def store(wanted: Record, content: bytes) -> Path:
    """Write a result and its record, under the wanted name or the first one that is free."""
    digest = hashlib.sha256(content).hexdigest()
    folder = wanted.fused.parent / RECORDS_FOLDER
    with writing(wanted.fused):
        folder.mkdir(parents=True, exist_ok=True)
        for path in numbered(wanted.fused):
            tag = str(zlib.crc32(path.name.casefold().encode(errors="replace")) % _LOCKS)
            with locked(folder / f"lock-{tag}"):
                if not _may_take(path, wanted):
                    continue
                record = replace(wanted, fused=path, digest=digest)
                # The record goes first: a result without one would look like someone else's.
                with atomic_path(path, tag) as temporary:
                    temporary.write_bytes(content)
                    write_record(replace(record, replaced_digest=file_digest(path)), tag)
                break
    return path


def _may_take(path: Path, wanted: Record) -> bool:
    if not os.path.lexists(path):
        return True
    old = _record_of(path)
    if old is None or not _same_origin(old, wanted):
        return False
    # A result that someone has retouched or written over since is theirs; a broken one is not.
    return file_digest(path) in (old.digest, old.replaced_digest) or _is_broken(path)


def _record_of(path: Path) -> Record | None:
    try:
        return read_record(path)
    except DamagedRecordError:
        return None


def _same_origin(old: Record, new: Record) -> bool:
    if old.stack and new.stack:
        return real_path(old.stack) == real_path(new.stack)
    return list(map(real_path, old.sources)) == list(map(real_path, new.sources))


def _is_broken(path: Path) -> bool:
    try:
        read_picture(path)
    except FusekitError:
        return path.is_file()
    return False
