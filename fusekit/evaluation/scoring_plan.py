"""Turns the paths that a user gives into what is to be scored against what."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fusekit.errors import FusekitError, UsageError
from fusekit.io.folders import expand_wildcards, files_of, list_pictures, report_left_out, require
from fusekit.io.jobs import file_digest
from fusekit.io.ledger import stray_maps
from fusekit.io.records import DEPTH, DamagedRecordError, Record, read_record
from fusekit.io.writing.seal import has_seal
from fusekit.jobs.grouping import pair_up
from fusekit.jobs.items import Item, Plan
from fusekit.pipeline.sources import Source, open_sources
from fusekit.spec import Task

DEFAULT_FOLDER = Path("fused")


def plan_scoring(
    arguments: Sequence[str | Path], reference: Path | None, needs_sources: bool
) -> Plan:
    """The last path is the result, or a folder of results; those before it are the sources."""
    if not arguments and not DEFAULT_FOLDER.is_dir():
        raise FusekitError(
            f"{DEFAULT_FOLDER}: no such folder; run `fusekit fuse` here first, "
            "or give the paths: fusekit evaluate SOURCE... FUSED"
        )
    *sources, fused = expand_wildcards(arguments) or [DEFAULT_FOLDER]
    require([*sources, fused, *filter(None, [reference])])
    if not fused.is_dir():
        if reference and reference.is_dir():
            raise UsageError(f"{reference}: is a folder, but {fused} is one picture; give its file")
        return Plan([Item(tuple(sources), fused, reference=reference)])
    if sources:
        paired = pair_up([*sources, fused])
        plan = Plan([Item(files[:-1], files[-1]) for files in paired.groups], paired.problems)
    else:
        plan = _alone_in(fused, needs_sources)
    return _with_references(plan, fused, reference) if reference else plan


def _alone_in(folder: Path, needs_sources: bool) -> Plan:
    paths = list_pictures(folder, recursive=True)
    if not paths:
        raise FusekitError(f"{folder}: holds no pictures")
    maps = stray_maps(paths)
    report_left_out("maps", maps)
    paths = [path for path in paths if path not in maps]
    items, problems, strangers = [], [], []
    for path in paths:
        record, problem = _checked_record(path)
        if record or not needs_sources:
            items.append(Item((), path, record=record))
        elif problem:
            problems.append(f"{problem}; to score it, give its sources")
        else:
            strangers.append(path)
    if not items:
        advice = f"give the sources too: fusekit evaluate SOURCE... {folder}"
        raise FusekitError("\n".join([f"{folder}: holds no recorded results; {advice}", *problems]))
    report_left_out("pictures that have no record", strangers, logging.WARNING)
    return Plan(items, problems)


def _checked_record(fused: Path) -> tuple[Record | None, str | None]:
    """The record if it describes this file; else, for a result of ours, why not."""
    try:
        record = read_record(fused)
    except DamagedRecordError:
        return None, f"{fused}: its record is damaged"
    if record is None:
        return None, f"{fused}: is a result with no record" if has_seal(fused) else None
    if record.digest != file_digest(fused):
        return None, f"{fused}: has changed since it was recorded"
    return record, None


def _with_references(plan: Plan, folder: Path, reference: Path) -> Plan:
    if not reference.is_dir():
        return replace(plan, items=[replace(item, reference=reference) for item in plan.items])
    truths: dict[Path, Path] = {}
    problems = list(plan.problems)
    for home in dict.fromkeys(_home(item, folder) for item in plan.items):
        paired = pair_up([home, reference])
        truths |= {files[0]: files[1] for files in paired.groups}
        problems += paired.problems
    items = [replace(c, reference=truths[c.output]) for c in plan.items if c.output in truths]
    return Plan(items, problems)


def _home(item: Item, folder: Path) -> Path:
    """The folder whose names match the references': `fused/` has one for each method."""
    own = folder / item.record.method if item.record else folder
    return own if item.output.is_relative_to(own) else folder


def with_record(item: Item, needs_sources: bool) -> Item:
    """Add the record that says how the sources were prepared, and its sources if none are given."""
    record = record_of(item)
    if record is None:
        return item
    if not item.sources:
        problem = _stale_source(record)
        if problem and needs_sources:
            raise FusekitError(f"{item.output}: {problem}; fuse it again, or give the sources")
        found = () if problem else tuple(map(_from_here, record.job.sources))
        return replace(item, sources=found, record=record)
    files = files_of(item.sources)
    digests = [file_digest(file) for file in files]
    if sorted(digests) != sorted(record.job.digests):
        return item
    in_order = (files[digests.index(digest)] for digest in record.job.digests)
    return replace(item, sources=tuple(in_order), record=record)


def _from_here(path: Path) -> Path:
    """Scores get shared, and a path that the user never typed should not bring their home along."""
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def record_of(item: Item) -> Record | None:
    with suppress(FusekitError):
        return item.record or _checked_record(item.output)[0]
    return None


def is_depth(record: Record | None) -> bool:
    return record is not None and record.job.kind == DEPTH


def of_one_kind(records: Mapping[Item, Record | None], wants_depth: bool) -> list[Item]:
    """Depth maps and fused pictures have no metrics in common, except against a reference."""
    depths = [item for item, record in records.items() if is_depth(record)]
    pictures = [item for item, record in records.items() if not is_depth(record)]
    if not depths:
        return pictures
    if not pictures:
        if not depths[0].reference:
            raise FusekitError(
                f"{depths[0].output}: is a depth map, which is scored against the true depths; "
                "add --reference TRUTH"
            )
        return depths
    kind = "fused pictures" if wants_depth else "depth maps (--metrics depth --reference TRUTH)"
    report_left_out(kind, [item.output for item in (pictures if wants_depth else depths)])
    return depths if wants_depth else pictures


def usual_groups(scenes: Iterable[tuple[Sequence[Source], str | None]]) -> list[str]:
    """The groups of metrics that suit these sources, each with its task where that is known."""
    groups = {_usual_group(sources, task) for sources, task in scenes}
    # That group suits any pair, and is the quicker.
    return sorted(groups - {"multi-focus"} if "ir-visible" in groups else groups)


def _usual_group(sources: Sequence[Source], task: str | None) -> str:
    with suppress(FusekitError):  # Sources that don't open are refused later.
        if len(open_sources(sources)[1] if len(sources) == 1 else sources) > 2:
            return "stack"
    return "multi-focus" if task == Task.MULTI_FOCUS else "ir-visible"


def _stale_source(record: Record) -> str | None:
    for source, digest in zip(record.job.sources, record.job.digests, strict=True):
        if (now := file_digest(source)) != digest:
            return f"its source {_from_here(source)} {'has changed since' if now else 'is missing'}"
    return None
