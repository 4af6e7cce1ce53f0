"""What each result was made from: one small JSON file a result, in `.fusekit/` beside it."""

import hashlib
import json
import logging
import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fusekit.errors import FusekitError
from fusekit.io.atomic import atomic_path
from fusekit.io.folders import list_pictures

FORMAT_VERSION = 1
RECORDS_FOLDER = ".fusekit"


class DamagedRecordError(FusekitError):
    pass


@dataclass(frozen=True)
class Record:
    fused: Path
    sources: list[Path]
    """Files; the frames, for a stack."""
    method: str
    settings: dict[str, Any]
    stack: Path | None = None
    """The folder that the frames were listed from, if they were."""
    source_digests: list[str] = field(default_factory=list)
    digest: str = ""
    replaced_digest: str = ""
    """That of the result before this one, which is still there if the run was killed."""


def file_digest(path: Path) -> str:
    """The content's SHA-256, or "" where there is no file to read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def record_path(fused: Path) -> Path:
    return fused.parent / RECORDS_FOLDER / f"{fused.name}.json"


def write_record(record: Record, tag: str | None = None) -> None:
    home = record.fused.parent.resolve()
    content = {
        "format_version": FORMAT_VERSION,
        "method": record.method,
        "settings": record.settings,
        "sources": [
            {**_place(source, home), "sha256": digest}
            for source, digest in zip(record.sources, record.source_digests, strict=True)
        ],
        "stack": record.stack and _place(record.stack, home),
        "sha256": record.digest,
        "replaced_sha256": record.replaced_digest,
    }
    with atomic_path(record_path(record.fused), tag) as temporary:
        temporary.write_text(json.dumps(content, indent=1) + "\n")


def read_record(fused: Path) -> Record | None:
    """The record of the result at `fused`, if it has one."""
    path = record_path(fused)
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] != FORMAT_VERSION:
            raise FusekitError(
                f"{path}: this record has format version {content['format_version']}, "
                f"and only {FORMAT_VERSION} is known; upgrade fusekit"
            )
        home = fused.parent.resolve()
        return Record(
            fused,
            [_find(source, home) for source in content["sources"]],
            content["method"],
            content["settings"],
            content["stack"] and _find(content["stack"], home),
            [source["sha256"] for source in content["sources"]],
            content["sha256"],
            content["replaced_sha256"],
        )
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (ValueError, KeyError, TypeError) as error:
        raise DamagedRecordError(f"{path}: this record is damaged; fuse {fused} again") from error


def read_records(folder: Path) -> list[Record]:
    """The records of all results under `folder` whose files are still as they were."""
    log, records = logging.getLogger(__name__), []
    for fused in list_pictures(folder, recursive=True):
        try:
            record = read_record(fused)
        except DamagedRecordError as error:
            log.warning("%s", error)
            continue
        if record and (changed := _changed_file(record)):
            log.warning("%s: left out, as %s has changed since it was recorded", fused, changed)
        elif record:
            records.append(record)
    return records


def _changed_file(record: Record) -> Path | None:
    """A source that is missing is left for the caller to report."""
    files = zip(
        [record.fused, *record.sources], [record.digest, *record.source_digests], strict=True
    )
    return next((path for path, digest in files if file_digest(path) not in (digest, "")), None)


def real_path(path: Path) -> Path:
    """An absolute path through real folders. A linked file keeps its own name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _place(path: Path, home: Path) -> dict[str, str]:
    """The relative path outlives moving the project; the absolute one, moving the results."""
    absolute = relative = real_path(path)
    with suppress(ValueError):  # Windows has no relative path to another drive.
        relative = Path(os.path.relpath(absolute, home))
    return {"path": relative.as_posix(), "absolute": str(absolute)}


def _find(place: dict[str, str], home: Path) -> Path:
    relative, absolute = Path(os.path.normpath(home / place["path"])), Path(place["absolute"])
    return absolute if not relative.exists() and absolute.exists() else relative
