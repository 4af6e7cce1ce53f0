"""Fuses files into files: one item, or a batch."""

import logging
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from fusekit import registry
from fusekit.errors import FusekitError
from fusekit.io.folders import expand_wildcards
from fusekit.io.images import is_radiometric
from fusekit.io.progress import progress
from fusekit.io.records import DEPTH, FUSION
from fusekit.io.writing.results import Lender, clear_leftovers, many
from fusekit.jobs.encoding import PNG_METRES, check_holds_depth
from fusekit.jobs.grouping import Grouping, group
from fusekit.jobs.items import Item, Plan
from fusekit.jobs.naming import with_earlier_names
from fusekit.jobs.planning import names_a_file, place
from fusekit.jobs.runner import Running, run, share_cores
from fusekit.jobs.work import Outcome, Work, failure
from fusekit.pipeline.fuser import Fuser, require_fusion
from fusekit.pipeline.options import Paths, Settings, as_paths
from fusekit.process import limit_threads
from fusekit.spec import Task

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BatchOptions:
    """Each is the `fusekit fuse` option of that name."""

    each: bool = False
    split: bool = False
    file_format: str | None = None
    maps: str | Path | None = None
    resume: bool = False
    dry_run: bool = False
    force: bool = False
    shard: tuple[int, int] | None = None
    cluster: str | None = None


@dataclass(frozen=True)
class BatchResult:
    outcomes: list[Outcome]
    """In the order of the items."""
    problems: list[str]
    """Names that could not be paired."""

    @property
    def paths(self) -> list[Path]:
        return [outcome.fused for outcome in self.outcomes if outcome.fused]

    @property
    def ok(self) -> bool:
        return not self.problems and all(outcome.fused for outcome in self.outcomes)


def fuse_batch(
    sources: Paths, method: str, output: str | Path | None = None, **options: Any
) -> BatchResult:
    """Do what `fusekit fuse` does. `options` are those of `BatchOptions` and of `load`."""
    settings = Settings.of(method, options, BatchOptions)
    require_fusion(registry.get(method))
    return run_batch(sources, settings, output, BatchOptions(**options))


def run_batch(
    sources: Paths,
    settings: Settings,
    output: str | Path | None,
    options: BatchOptions,
    on_result: Callable[[Path], object] | None = None,
) -> BatchResult:
    """Fuse what `sources` name into `output`, which is `fused/<method>/` by default.

    A single item's error is raised. In a batch it is logged, and the other items go on.
    """
    kind = DEPTH if registry.get(settings.method).tasks == (Task.DEPTH,) else FUSION
    todo = _plan(as_paths(sources), settings, output or f"fused/{settings.method}/", options, kind)
    if _is_infrared(settings) and (todo.is_batch or settings.inputs.shared_scale):
        from fusekit.jobs.sharing import shared

        todo, settings = shared(todo, settings, options.dry_run)
    namesakes = Counter(item.plain_name for item in todo.items)
    todo = todo.shard(*options.shard) if options.shard else todo
    for problem in todo.problems:
        log.error("%s", problem)

    work, items = Work(kind, options.resume, options.dry_run, options.force), todo.items
    if not options.dry_run:
        clear_leftovers(item.output for item in items)
    cluster = None if options.dry_run else options.cluster

    finished: dict[int, Outcome] = {}
    with many() as lender, closing(_start(work, items, settings, cluster, lender)) as running:
        shown = progress(running, "Fusing", len(items)) if todo.is_batch else running
        for index, outcome in shown:
            if isinstance(outcome, Exception):
                if not todo.is_batch:
                    raise outcome
                outcome = failure(items[index], outcome)
            if hasattr(shown, "clear"):  # A bar makes way for the lines below.
                shown.clear()
            finished[index] = outcome
            if outcome.disk_full:
                raise FusekitError(f"{outcome.error}; make room, then run again with --resume")
            if outcome.error:
                log.error("%s", outcome.error)
            wanted = items[index].plain_name
            if outcome.status == "done" and wanted and namesakes[wanted] == 1:
                _mention_other_name(wanted, outcome.fused)
            if outcome.fused and on_result:
                on_result(outcome.fused)
    result = BatchResult([finished[index] for index in range(len(items))], todo.problems)
    if todo.is_batch:
        log.info("%s", _summary(result))
    return result


def _mention_other_name(wanted: Path, fused: Path | None) -> None:
    """A script that opens the usual name would get the older picture."""
    if fused != wanted and wanted.exists():
        log.warning("%s is taken, and stays as it is; the result is %s", wanted, fused)


def _plan(
    sources: list[Path], settings: Settings, output: str | Path, options: BatchOptions, kind: str
) -> Plan:
    grouping = _group(expand_wildcards(sources), settings, Path(output), options)
    file_format = options.file_format
    if kind == DEPTH and not (file_format or names_a_file(output, grouping.is_batch)):
        network = Fuser(replace(settings, device="cpu")).network()
        file_format = "tif" if network and network.architecture["far"] > PNG_METRES else "png"
    todo = place(grouping, output, file_format, options.maps)
    if kind == DEPTH:
        check_holds_depth(todo.items[0].output)
    return replace(todo, items=with_earlier_names(todo.items, kind))


def _group(paths: list[Path], settings: Settings, output: Path, options: BatchOptions) -> Grouping:
    if options.split and paths:
        from fusekit.jobs.split import split

        return split(paths)
    flown = None
    is_pair = len(paths) == 2 and not all(map(is_radiometric, paths))
    if _is_infrared(settings) and not (options.each or is_pair):
        from fusekit.jobs.flight import flight

        flown = flight(paths, registry.get(settings.method), settings.inputs)
    return flown or group(paths, output, options.each)


def _is_infrared(settings: Settings) -> bool:
    task = settings.inputs.task
    return Task.IR_VISIBLE in ((task,) if task else registry.get(settings.method).tasks)


def _start(
    work: Work, items: Sequence[Item], settings: Settings, cluster: str | None, lender: Lender
) -> Running[Outcome]:
    if cluster:
        from fusekit.jobs.cluster import run_on_cluster

        return run_on_cluster(cluster, work, items, settings)
    workers, threads = share_cores(items, settings.jobs)
    limit_threads(threads)
    fuser = Fuser(replace(settings, jobs=threads), len(items))
    return run(partial(replace(work, lender=lender).do, fuser), items, workers)


def _summary(result: BatchResult) -> str:
    statuses = Counter(outcome.status for outcome in result.outcomes)
    counts = {
        "done": statuses["done"],
        "to do": statuses["planned"],
        "already up to date": statuses["kept"],
        "failed": statuses["failed"],
        "not paired": len(result.problems),
    }
    return ", ".join(f"{n} {label}" for label, n in counts.items() if n) or "nothing to do"
