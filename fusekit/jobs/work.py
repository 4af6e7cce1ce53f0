"""One item from its files to its result: the same in a thread, in a shard and on a cluster."""

import errno
import json
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from fusekit.errors import OUT_OF_MEMORY, FusekitError, is_out_of_memory
from fusekit.io.folders import files_of, fusion_passes, job_reading, require
from fusekit.io.jobs import Job
from fusekit.io.records import Record
from fusekit.io.writing import results
from fusekit.jobs.encoding import content_of
from fusekit.jobs.items import Item
from fusekit.pipeline.fuser import Fuser


@dataclass(frozen=True)
class Outcome:
    sources: tuple[Path, ...]
    status: Literal["done", "kept", "planned", "failed"]
    """"kept" was up to date under `resume`, and "planned" comes from a dry run."""
    fused: Path | None = None
    error: str | None = None
    disk_full: bool = False
    facts: dict[str, Any] = field(default_factory=dict)
    """How the sources were prepared, and what was measured in them."""


@dataclass(frozen=True)
class Work:
    """What to do with each item."""

    kind: str
    resume: bool = False
    dry_run: bool = False
    force: bool = False
    lender: results.Lender | None = None

    def do(self, fuser: Fuser, item: Item) -> Outcome:
        require(item.sources)
        return self._into_folder(fuser, item) if item.in_folder else self._into_file(fuser, item)

    def _into_file(self, fuser: Fuser, item: Item) -> Outcome:
        files = files_of(item.sources)
        job = Job(self.kind, tuple(files))
        results.check_named(item.output, job, self.force)
        if not self.force and _is_one_more_frame(item.output, files):
            raise FusekitError(
                f"{item.output}: is a result like the sources beside it, so the output's name "
                "seems forgotten; give -o another name, or add --force to replace it"
            )
        if self.dry_run:
            return Outcome(item.sources, "planned", item.output)
        with _made(fuser, files, item.output, item) as (content, facts):
            results.store_named(item.output, job, content, self.force)
        return Outcome(item.sources, "done", item.output, facts=facts)

    def _into_folder(self, fuser: Fuser, item: Item) -> Outcome:
        # As it will read back from a record, so that the two compare.
        settings = json.loads(json.dumps(fuser.describe()))
        # Taken before the sources are read: one that changes meanwhile is redone on resuming.
        job, files = job_reading(self.kind, item.sources)
        wanted = Record(item.output, job, settings["method"], settings)
        defaults = {param.name: param.default for param in fuser.spec.params}
        if self.resume and (old := results.find_current(wanted, item.names(), defaults)):
            maps = item.maps_for(old.fused)
            if maps is None or maps.is_dir():
                if not self.dry_run:
                    results.follow_sources(old, job)
                return Outcome(item.sources, "kept", old.fused, facts=old.facts)
        path = item.output
        if self.dry_run or item.maps:
            path = next(name for name in item.names() if results.may_take(name, job))
        if self.dry_run:
            return Outcome(item.sources, "planned", path)
        with _made(fuser, files, path, item) as (content, facts):
            path = results.store(replace(wanted, facts=facts), item.names(), content, self.lender)
        return Outcome(item.sources, "done", path, facts=facts)


@contextmanager
def _made(
    fuser: Fuser, files: Sequence[Path], path: Path, item: Item
) -> Iterator[tuple[results.Content, dict[str, Any]]]:
    """The maps are stored first, so that their refusal leaves no result, unless that streams."""
    with ExitStack() as running:
        product = running.enter_context(fuser.running(files, item.maps_for(path), item.inputs))
        content = content_of(product.result, path, files[-1])
        if isinstance(content, bytes):
            running.close()
        yield content, product.facts


def failure(item: Item, error: BaseException) -> Outcome:
    message = str(error) if isinstance(error, FusekitError) else " ".join(repr(error).split())
    message = OUT_OF_MEMORY if is_out_of_memory(error) else message
    if not any(str(source) in message for source in item.sources):
        message = f"{', '.join(map(str, item.sources))}: {message}"
    disk_full = getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return Outcome(item.sources, "failed", error=message, disk_full=disk_full)


def _is_one_more_frame(output: Path, sources: Sequence[Path]) -> bool:
    """As the first of slabs/*.png is, when it follows -o."""
    if not (output.is_file() and output.stat().st_size):
        return False
    if not all(source.parent.samefile(output.parent) for source in sources):
        return False
    passes = fusion_passes(output)
    return all(fusion_passes(source) >= passes for source in sources)
