"""The files that one job leaves in a folder: maps, aligned frames, a report, a set or a run."""

import filecmp
import hashlib
import logging
import os
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from fusekit.errors import FusekitError
from fusekit.io.jobs import Job, file_digest
from fusekit.io.ledger import LedgerEntry, is_inside, job_line, ledger_path, read_ledger
from fusekit.io.writing.locks import locked_if_possible
from fusekit.io.writing.results import numbered
from fusekit.io.writing.rule import objection, put
from fusekit.io.writing.scratch import scratch, sweep, writing

log = logging.getLogger(__name__)


class Folder:
    """A folder that `claim` holds for a job. Names are relative to it, with forward slashes."""

    def __init__(self, path: Path, job: Job, stage: Path) -> None:
        self.path, self._job, self._stage = path, job, stage
        self._ledger = ledger_path(path, job.kind)
        earlier, entries = read_ledger(path, job.kind)
        self._written: dict[str, list[LedgerEntry]] = {}
        for entry in entries:
            if os.path.lexists(path / entry.name):
                self._written.setdefault(entry.name, []).append(entry)
        if self._written and not (earlier and job.repeats(earlier)):
            raise OccupiedError(
                f"{path}: holds fusekit's {job.kind} from other sources; "
                "choose another folder, or remove those files"
            )
        self._staged: dict[str, LedgerEntry] = {}
        self._is_recorded = False

    @property
    def names(self) -> list[str]:
        """What this job has written here, in this run or an earlier one."""
        return list(self._written)

    def allows(self, name: str) -> bool:
        return not self._objection(name)

    def require(self, *names: str) -> None:
        """Refuse now, before the work is done, if one of these names cannot be written."""
        for name in names:
            if why := self._objection(name):
                raise self._refusal(name, why)

    def holds(self, name: str, origin: str) -> bool:
        """Whether the file is as it was written, and was made from `origin`."""
        return LedgerEntry(name, file_digest(self.path / name), origin) in self._written.get(
            name, []
        )

    def stage(self, name: str, content: bytes, origin: str = "") -> None:
        """Hold a file back until `publish`. Threads may stage side by side."""
        if not is_inside(name):
            raise FusekitError(f"{name}: would lie outside {self.path}")
        new = self.staged(name)
        with writing(self.path / name):
            new.write_bytes(content)
        self._staged[name] = LedgerEntry(name, hashlib.sha256(content).hexdigest(), origin)

    def staged(self, name: str) -> Path:
        """Where a staged file can be read."""
        key = hashlib.sha256(os.fsencode(name)).hexdigest()[:32]
        return self._stage / f"{key}{Path(name).suffix}"

    def publish(self) -> list[str]:
        """Put all staged files in place, in their order, or refuse and touch none."""
        staged, self._staged, entries = self._staged, {}, []
        for name, entry in staged.items():
            path, new = self.path / name, self.staged(name)
            if not (why := self._objection(name, new)):
                entries.append(entry)
            elif path.is_file() and filecmp.cmp(path, new, shallow=False):
                new.unlink()
            else:
                raise self._refusal(name, why)
        for entry in entries:
            with writing(self.path / entry.name):
                (self.path / entry.name).parent.mkdir(parents=True, exist_ok=True)
        # The ledger goes first: a file that it lacks would look like someone else's.
        self._record(entries)
        for entry in entries:
            with writing(self.path / entry.name):
                put(self.staged(entry.name), self.path / entry.name)
            self._written[entry.name] = [entry]
        return list(staged)

    def write(self, name: str, content: bytes, origin: str = "") -> None:
        self.stage(name, content, origin)
        self.publish()

    def write_beside(self, name: str, content: bytes) -> str:
        """Write under `name`, or the first numbered name that the rule allows."""
        free = next(filter(self.allows, map(Path.as_posix, numbered(Path(name)))))
        if free != name and free not in self._written:
            log.warning("%s: %s; writing %s", self.path / name, self._objection(name), free)
        self.write(free, content)
        return free

    def adopt(self, name: str) -> None:
        """Take as this job's a file whose content the caller has shown to be just that."""
        self._record([LedgerEntry(name, file_digest(self.path / name))])

    def take_over(self, name: str) -> None:
        """Adopt a file that belongs to this job but may have been changed, and keep a copy."""
        path = self.path / name
        if path.is_file():
            copy = self.write_beside(f"earlier-{name}", path.read_bytes())
            log.warning("%s: no ledger vouches for it, so a copy is kept as %s", path, copy)
            del self._written[copy]
            self.adopt(name)

    def remove(self, name: str) -> None:
        """Remove a file of this job's, and the folders that this empties."""
        self.require(name)
        with writing(self.path / name):
            (self.path / name).unlink(missing_ok=True)
        self._written.pop(name, None)
        with suppress(OSError):
            for parent in Path(name).parents[:-1]:
                (self.path / parent).rmdir()

    def keep_only(self, names: Collection[str]) -> None:
        """Remove the rest of what this job wrote, unless someone has changed it."""
        for name in self._written.keys() - names:
            with suppress(OccupiedError):
                self.remove(name)

    def _objection(self, name: str, new: Path | None = None) -> str | None:
        written = [entry.sha256 for entry in self._written.get(name, [])]
        return objection(self.path / name, self._job, written, new)

    def _refusal(self, name: str, why: str) -> FusekitError:
        return OccupiedError(f"{self.path / name}: {why}; move it, or choose another folder")

    def _record(self, entries: list[LedgerEntry]) -> None:
        if not entries:
            return
        # A killed run may have left half a line.
        lines = [] if self._is_recorded else ["\n", job_line(self._job, self.path)]
        with writing(self.path), self._ledger.open("a") as file:
            file.writelines([*lines, *(entry.as_line() for entry in entries)])
        self._is_recorded = True
        for entry in entries:
            self._written.setdefault(entry.name, []).append(entry)

    def close(self) -> None:
        """Drop the ledger's lines for what has been replaced or removed."""
        if self._is_recorded:
            lines = [entry.as_line() for entries in self._written.values() for entry in entries]
            with suppress(OSError):
                (self._stage / "ledger").write_text(
                    "".join([job_line(self._job, self.path), *lines])
                )
                put(self._stage / "ledger", self._ledger)


class OccupiedError(FusekitError):
    """The folder holds something that the rule protects."""


@contextmanager
def claim(path: Path, job: Job, *, wait: bool = True) -> Iterator[Folder]:
    """Hold `path` against other jobs of this kind. One that writes nothing leaves nothing."""
    lock = ledger_path(path, job.kind).with_suffix(".lock")
    with ExitStack() as stack:
        stack.callback(_remove_empty, [lock.parent] if path.exists() else [lock.parent, path])
        with writing(path):
            try:
                stack.enter_context(locked_if_possible(lock, wait=False, remove=True))
            except BlockingIOError:
                busy = f"{path}: another fusekit is writing its {job.kind} here"
                if not wait:
                    raise OccupiedError(f"{busy}; wait for it, or choose another folder") from None
                log.info("%s; waiting for it", busy)
                stack.enter_context(locked_if_possible(lock, remove=True))
            sweep(path)
            stage = stack.enter_context(scratch(path))
        folder = Folder(path, job, stage)
        stack.callback(folder.close)
        yield folder


@contextmanager
def replacing(path: Path, job: Job) -> Iterator[Folder]:
    """What is staged takes the place of all that the job wrote before, if all goes well."""
    with claim(path, job) as folder:
        folder.require(*folder.names)
        yield folder
        folder.keep_only(folder.publish())


def _remove_empty(folders: list[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()
