"""Scores results: one from paths or arrays, or all that some paths name."""

import logging
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from fusekit.errors import FusekitError
from fusekit.evaluation.detection.saved import SavedTally
from fusekit.evaluation.detection.tally import DetectionOptions
from fusekit.evaluation.judge import Judge, Names
from fusekit.evaluation.report.scores import by_reason, without_values
from fusekit.evaluation.scoring_plan import (
    is_depth,
    of_one_kind,
    plan_scoring,
    record_of,
    usual_groups,
    with_record,
)
from fusekit.io.progress import progress
from fusekit.io.records import Record
from fusekit.jobs.items import Item
from fusekit.jobs.runner import run, share_cores
from fusekit.metrics.results import Evaluation, Result
from fusekit.pipeline.options import InputOptions, as_paths
from fusekit.pipeline.sources import Source, as_sources

R = TypeVar("R")

log = logging.getLogger(__name__)


def evaluate(
    sources: Sequence[Source] | Source | None,
    fused: Source,
    metrics: Names = None,
    *,
    protocol: str | None = None,
    reference: Source | None = None,
    **inputs: Any,
) -> dict[str, float | None]:
    """Score one result against its sources, or against a `reference`. Give paths or arrays.

    An undefined value is None, and its reason is logged. `inputs` are the options of
    `InputOptions` that the result was fused with, where no record holds them.
    """
    judge = Judge.of(metrics, protocol, reference is not None, InputOptions(**inputs))
    given: Any = () if sources is None else sources
    given = [given] if getattr(given, "ndim", 0) == 2 else as_sources(given)
    listed = [Path(s) if isinstance(s, str | os.PathLike) else s for s in given]
    name, record = "the fused array", None
    if isinstance(fused, str | os.PathLike):
        name = os.fspath(fused)
        if all(isinstance(source, Path) for source in listed):
            item = with_record(Item(tuple(listed), Path(fused)), judge.needs_sources)
            listed, record = list(item.sources), item.record
    if is_depth(record) and reference is None:
        raise FusekitError(f"{name}: is a depth map; give the true depths as `reference`")
    if metrics is None:
        judge = _by_default(judge, [(listed, record)])
    scores = judge(listed, fused, reference, record)
    explain(name, scores.reasons)
    return scores.values


def evaluate_batch(
    paths: Sequence[str | Path] | str | Path = (),
    metrics: Names = None,
    *,
    protocol: str | None = None,
    reference: str | Path | None = None,
    jobs: int | None = None,
    labels: str | Path | None = None,
    detector: str | Path | None = None,
    detector_size: int | None = None,
    detections: Mapping[str, str | Path] | None = None,
    classes: Mapping[str, str] | None = None,
    **inputs: Any,
) -> Evaluation:
    """Do what `fusekit evaluate` does.

    `paths` are the sources and then the result, as files or as folders; or one output folder; or
    none, for `./fused`. A lone result's error is raised; in a batch it is logged.
    """
    judge = Judge.of(metrics, protocol, reference is not None, InputOptions(**inputs))
    plan = plan_scoring(
        as_paths(paths),
        None if reference is None else Path(reference),
        judge.needs_sources or labels is not None,
    )
    records = {item: record_of(item) for item in plan.items}
    items = of_one_kind(records, judge.of_depth)
    if metrics is None:
        judge = _by_default(judge, [(item.sources, records[item]) for item in items])
    workers, threads = share_cores(items, jobs)
    judge = replace(judge, threads=threads)
    wanted = DetectionOptions(labels, detector, detector_size, detections, classes)
    saved = SavedTally.start(wanted, items)

    def score(item: Item) -> Result:
        return judge.result_of(item, saved.add if saved else None)

    problems = list(plan.problems)
    for problem in problems:
        log.error("%s", problem)
    results = [*attempt_all(score, items, workers, "scoring", problems).values()]
    explain_all(results)
    by_method = all(item.record for item in items)
    detection = saved.tally.scores() if saved else None
    return Evaluation(judge.protocol, judge.metrics, results, problems, by_method, detection)


def _by_default(judge: Judge, results: Sequence[tuple[Sequence[Source], Record | None]]) -> Judge:
    """With the metrics that suit each result, by its sources and record. All get them all."""
    if all(is_depth(record) for _, record in results):
        return Judge.of("depth", judge.protocol.name, judge.has_reference, judge.inputs)
    groups = usual_groups(
        (
            sources or (record.job.sources if record else ()),
            judge.inputs.task or (record.facts.get("task") if record else None),
        )
        for sources, record in results
    )
    return Judge.of(None, judge.protocol.name, judge.has_reference, judge.inputs, groups)


def explain(name: object, reasons: dict[str, str]) -> None:
    """Log why values are undefined."""
    for reason, names in by_reason(reasons).items():
        log.warning("%s: no value for %s: %s", name, names, reason)


def explain_all(results: Sequence[Result]) -> None:
    """What holds for every result is said once."""
    shared = without_values(results) if len(results) > 1 else {}
    explain(f"all {len(results)} results", shared)
    for result in results:
        own = {name: why for name, why in result.scores.reasons.items() if shared.get(name) != why}
        explain(result.fused, own)


def attempt_all(
    work: Callable[[Item], R], items: Sequence[Item], workers: int, label: str, problems: list[str]
) -> dict[Item, R]:
    """In the items' order. Failures are logged and join `problems`, unless nothing is left."""
    with closing(run(work, items, workers)) as running:
        finished = dict(progress(running, label, len(items)))
    results = {}
    for index, item in enumerate(items):
        if not isinstance(outcome := finished[index], Exception):
            results[item] = outcome
        elif len(items) > 1 and isinstance(outcome, FusekitError):
            log.error("%s", outcome)
            problems.append(str(outcome))
        else:
            raise outcome
    if not results:
        raise FusekitError(f"{label} failed for every picture")
    return results
