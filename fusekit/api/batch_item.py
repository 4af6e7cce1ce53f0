"""One item from its files to its result: the same in a thread, in a shard and on a cluster."""

import errno
import json
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from fusekit.api.planning import Item, require
from fusekit.api.settings import Settings
from fusekit.errors import FusekitError
from fusekit.io import results
from fusekit.io.folders import list_stack
from fusekit.io.images import Picture, encode_picture, write_picture
from fusekit.io.records import Record, file_digest


class Engine(Protocol):
    """What a batch needs of a `Fuser`. Several threads call it at once."""

    def describe(self) -> dict[str, Any]: ...

    def run(self, sources: Sequence[Path], maps: Path | None = None) -> Picture: ...


@dataclass(frozen=True)
class Outcome:
    sources: tuple[Path, ...]
    status: Literal["done", "kept", "planned", "failed"]
    """"kept" was up to date under `resume`, and "planned" comes from a dry run."""
    fused: Path | None = None
    error: str | None = None
    disk_full: bool = False


EngineMaker = Callable[[Settings, int], Engine]
"""Takes the settings and the number of items. A cluster pickles it."""
Outcomes = Generator[tuple[int, Outcome], None, None]
"""Each item's index and outcome, as it finishes. Closing it stops the run."""


@dataclass(frozen=True)
class Work:
    """What to do with each item."""

    resume: bool = False
    dry_run: bool = False

    def do(self, engine: Engine, item: Item) -> Outcome:
        require(item.sources)
        stack = item.sources[0] if item.sources[0].is_dir() else None
        files = list_stack(stack) if stack else list(item.sources)
        if not item.in_folder:
            _refuse_overwriting(item.output, files)
            if self.dry_run:
                return Outcome(item.sources, "planned", item.output)
            write_picture(item.output, _marked(engine.run(files, item.maps)))
            return Outcome(item.sources, "done", item.output)

        # As it will read back from a record, so that the two compare.
        settings = json.loads(json.dumps(engine.describe()))
        # Taken before the sources are read: one that changes meanwhile is redone on resuming.
        digests = [file_digest(file) for file in files]
        wanted = Record(item.output, files, settings["method"], settings, stack, digests)
        if self.resume or self.dry_run:
            path, current = results.locate(wanted)
            if self.resume and current and (item.maps is None or item.maps.is_dir()):
                return Outcome(item.sources, "kept", path)
            if self.dry_run:
                return Outcome(item.sources, "planned", path)
        content = encode_picture(item.output, _marked(engine.run(files, item.maps)))
        return Outcome(item.sources, "done", results.store(wanted, content))

    def attempt(self, engine: Engine, item: Item) -> Outcome:
        """As `do`, but whatever goes wrong costs this item alone."""
        try:
            return self.do(engine, item)
        except Exception as error:
            return failure(item, error)


def failure(item: Item, error: BaseException) -> Outcome:
    message = str(error) if isinstance(error, FusekitError) else " ".join(repr(error).split())
    if not any(str(source) in message for source in item.sources):
        message = f"{', '.join(map(str, item.sources))}: {message}"
    disk_full = getattr(error.__cause__, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    return Outcome(item.sources, "failed", error=message, disk_full=disk_full)


def _marked(result: Picture) -> Picture:
    return replace(result, metadata=result.metadata.of_result())


def _refuse_overwriting(output: Path, sources: Sequence[Path]) -> None:
    if output.exists() and any(map(output.samefile, sources)):
        raise FusekitError(f"{output}: is one of the sources, and is not written over; change -o")
