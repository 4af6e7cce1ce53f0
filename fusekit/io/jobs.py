"""What a job is made from, and whether it is the same job as an earlier one."""

import hashlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from fusekit.io.places import as_place, places_of

NOTES_FOLDER = ".fusekit"


@dataclass(frozen=True)
class Job:
    kind: str
    sources: tuple[Path, ...] = ()
    """Files. Empty where a source is an array."""
    digests: tuple[str, ...] = ()
    """Of each source's content."""
    from_folders: bool = False
    """Whether the sources are what some folders held, so that there may be more or fewer later."""

    @classmethod
    def of(cls, kind: str, files: Iterable[Path], from_folders: bool = False) -> "Job":
        real = cache(Path.resolve)
        sources = tuple(real(file.parent) / file.name for file in files)
        return cls(kind, sources, tuple(map(file_digest, sources)), from_folders)

    def repeats(self, earlier: "Job") -> bool:
        """The same content anywhere, or the same place with at least half of its content."""
        if self.kind != earlier.kind:
            return False
        if self.digests == earlier.digests:
            return True
        if self.from_folders and earlier.from_folders:
            same_place = not self.folders.isdisjoint(earlier.folders)
        else:
            same_place = bool(self.sources) and self.sources == earlier.sources
        now, before = set(self.digests), set(earlier.digests)
        return same_place and 2 * len(now & before) >= min(len(now), len(before))

    @property
    def folders(self) -> set[Path]:
        return {source.parent for source in self.sources}

    def reads(self, path: Path) -> bool:
        """Whether `path` is a source, under any of its names."""
        return not self._files.isdisjoint(_identities([path]))

    @cached_property
    def _files(self) -> set[tuple[int, int]]:
        return _identities(self.sources)

    def as_json(self, folder: Path) -> dict[str, Any]:
        """For a note that is kept in `folder`."""
        home = folder.resolve()
        places = [as_place(source, home) for source in self.sources] or [{}] * len(self.digests)
        sources = [{**p, "sha256": d} for p, d in zip(places, self.digests, strict=True)]
        return {"kind": self.kind, "sources": sources, "from_folders": self.from_folders}

    @classmethod
    def from_json(cls, content: dict[str, Any], folder: Path) -> "Job":
        sources = content["sources"]
        digests = tuple(str(source["sha256"]) for source in sources)
        found = _find([source for source in sources if "path" in source], folder.resolve())
        return cls(content["kind"], found, digests, bool(content["from_folders"]))


def file_digest(path: Path) -> str:
    """The content's SHA-256, or "" where there is no file to read."""
    try:
        with path.open("rb", buffering=0) as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return ""


def _identities(paths: Iterable[Path]) -> set[tuple[int, int]]:
    found = set()
    for path in paths:
        with suppress(OSError):
            status = path.stat()
            found.add((status.st_dev, status.st_ino))
    return found


def _find(sources: Sequence[dict[str, str]], home: Path) -> tuple[Path, ...]:
    """Beside `home` if the project moved whole; where they were, if only `home` did."""
    digests = [source["sha256"] for source in sources]

    def under(key: str) -> tuple[Path, ...]:
        return tuple(_best(places_of(s[key], home), s["sha256"]) for s in sources)

    relative, absolute = under("path"), under("absolute")
    if relative == absolute or not any(path.exists() for path in absolute):
        return relative
    if any(map(_matches, relative, digests)):
        return relative
    is_gone = not any(path.exists() for path in relative)
    return absolute if is_gone or any(map(_matches, absolute, digests)) else relative


def _best(candidates: list[Path], digest: str) -> Path:
    usual, *others = candidates
    return next((path for path in others if _matches(path, digest)), usual)


def _matches(path: Path, digest: str) -> bool:
    return file_digest(path) == digest
