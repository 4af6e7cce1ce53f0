"""Scores results: one from paths or arrays, or all that some paths name."""

import logging
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from fusekit.api import scored_views as views
from fusekit.api.batch_threads import share_cores
from fusekit.api.frames import Reader, Source, describe_sizes, map_ahead, readers
from fusekit.api.planning import Item
from fusekit.api.scoring_plan import Case, plan_scoring
from fusekit.api.settings import InputOptions
from fusekit.arrays import Array
from fusekit.errors import FusekitError, UsageError
from fusekit.io.folders import list_stack
from fusekit.io.images import Picture, as_picture
from fusekit.io.progress import progress
from fusekit.io.records import Record, file_digest, read_record
from fusekit.metrics.catalogue import Metric, Needs, select
from fusekit.metrics.protocols import Protocol, find_protocol
from fusekit.metrics.results import Evaluation, Result, Scores
from fusekit.metrics.scoring import Subject, score, score_depth
from fusekit.spec import FUSION_TASKS

Names = str | Iterable[str] | None

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Scorer:
    metrics: list[Metric]
    protocol: Protocol
    inputs: InputOptions
    """How the sources were prepared, for results that have no record."""

    @classmethod
    def of(
        cls, metrics: Names, protocol: str | None, has_reference: bool, inputs: InputOptions
    ) -> "Scorer":
        rules = find_protocol(protocol)
        usual = "ir-visible" if rules.name == "default" else rules.name
        chosen = select(("reference" if has_reference else usual) if metrics is None else metrics)
        if chosen[0].needs is Needs.DEPTH and not has_reference:
            raise UsageError("depth is scored against the true depths; add --reference TRUTH")
        return cls(chosen, rules, inputs)

    def needs_sources(self, has_reference: bool) -> bool:
        content = {Needs.NOTHING, Needs.DEPTH, *([Needs.TARGETS] if has_reference else [])}
        return any(metric.needs not in content for metric in self.metrics)

    def __call__(
        self,
        sources: Sequence[Source],
        fused: Source,
        reference: Source | None = None,
        record: Record | None = None,
    ) -> Scores:
        result = as_picture(fused, "the fused array")
        truth = None if reference is None else as_picture(reference, "the reference array")
        if truth and truth.pixels.shape[:2] != result.pixels.shape[:2]:
            raise FusekitError(f"{describe_sizes(result, truth)}; the sizes must match")
        if truth and self.metrics[0].needs is Needs.DEPTH:
            return self._depth(result, truth)

        view, beside = views.View(iter(()), 0), truth
        if self.needs_sources(truth is not None):
            frames = self._readers(sources, result)
            frames[0] = replace(frames[0], read=cache(frames[0].read))
            view, beside = self._view(frames, result, record), frames[0]()
        subject = partial(Subject, protocol=self.protocol, among=view.count + 2)
        scored = subject(view.part_of(views.levelled(result, beside)))
        seen = [subject(_checked(frame, scored, result)) for frame in view.frames]
        target = subject(view.part_of(views.levelled(truth, result))) if truth else None
        del view, beside, result, truth
        return score(self.metrics, self.protocol, seen, scored, target)

    def _readers(self, sources: Sequence[Source], result: Picture) -> list[Reader]:
        if not sources:
            raise FusekitError(
                f"{result.name}: has no record of its sources; give them before it, "
                "or give --reference"
            )
        if len(sources) == 1 and isinstance(sources[0], Path) and sources[0].is_dir():
            sources = [path for path in list_stack(sources[0]) if not _is_same(path, result.name)]
        return readers(sources)

    def _view(self, frames: list[Reader], result: Picture, record: Record | None) -> views.View:
        if self.inputs != InputOptions():
            return views.as_prepared(frames, self.inputs, FUSION_TASKS)
        return views.as_recorded(frames, record) if record else views.as_given(frames, result)

    def _depth(self, result: Picture, truth: Picture) -> Scores:
        scores, holes = score_depth(self.metrics, views.metres(result), views.metres(truth))
        if holes:
            log.warning("%s: %d pixels with no predicted depth are left out", result.name, holes)
        return scores

    def recorded(self, case: Case, has_reference: bool) -> tuple[list[Path], Record | None]:
        """The sources to read, and the record that says how they were prepared, if one does."""
        record = case.record or _own_record(case.fused)
        if record is None:
            return list(case.sources), None
        if case.sources:
            used = _in_recorded_order(case.sources, record)
            return (used, record) if used else (list(case.sources), None)
        if self.needs_sources(has_reference):
            _require_unchanged(record)
        return record.sources, record

    def result_of(self, case: Case) -> Result:
        sources, record = self.recorded(case, case.reference is not None)
        scores = self(sources, case.fused, case.reference, record)
        method = record.method if record else None
        return Result(case.fused, list(case.sources) or sources, scores, method, case.reference)


def _checked(frame: Array, scored: Subject, result: Picture) -> Array:
    if frame.shape[:2] != scored.shape:
        sizes = describe_sizes(result, Picture(frame, "its sources' view"))
        raise FusekitError(f"{sizes}; the sizes must match")
    return frame


def _is_same(path: Path, name: str) -> bool:
    with suppress(OSError):
        return path.samefile(name)
    return False


def _own_record(fused: Path) -> Record | None:
    with suppress(FusekitError):
        if (record := read_record(fused)) and record.digest == file_digest(fused):
            return record
    return None


def _require_unchanged(record: Record) -> None:
    for source, digest in zip(record.sources, record.source_digests, strict=True):
        if (now := file_digest(source)) != digest:
            cause = "has changed since it was fused" if now else "is missing"
            raise FusekitError(
                f"{record.fused}: its source {source} {cause}; "
                "fuse it again, or give the sources before it"
            )


def _in_recorded_order(sources: Sequence[Path], record: Record) -> list[Path]:
    """The files, if they are the very ones that the result was made from."""
    files = list_stack(sources[0]) if len(sources) == 1 and sources[0].is_dir() else sources
    digests = [file_digest(file) for file in files]
    if sorted(digests) != sorted(record.source_digests):
        return []
    return [files[digests.index(digest)] for digest in record.source_digests]


def evaluate(
    sources: Sequence[Source] | Source,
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
    scorer = Scorer.of(metrics, protocol, reference is not None, InputOptions(**inputs))
    alone = isinstance(sources, str | os.PathLike | Picture) or getattr(sources, "ndim", 0) == 2
    listed: list[Any] = [sources] if alone else list(sources)  # type: ignore[arg-type]
    listed = [Path(s) if isinstance(s, str | os.PathLike) else s for s in listed]
    record = None
    if isinstance(fused, str | os.PathLike) and all(isinstance(s, Path) for s in listed):
        listed, record = scorer.recorded(Case(Path(fused), tuple(listed)), reference is not None)
    scores = scorer(listed, fused, reference, record)
    _explain(fused if isinstance(fused, str | os.PathLike) else "the fused array", scores)
    return scores.values


def evaluate_batch(
    paths: Sequence[str | Path] = (),
    metrics: Names = None,
    *,
    protocol: str | None = None,
    reference: str | Path | None = None,
    jobs: int | None = None,
    **inputs: Any,
) -> Evaluation:
    """Do what `fusekit evaluate` does: `paths` are the sources and then the result, as files or
    folders; or one output folder; or none, for `./fused`.

    A single result's error is raised. In a batch it is logged, and the others go on.
    """
    scorer = Scorer.of(metrics, protocol, reference is not None, InputOptions(**inputs))
    truth = None if reference is None else Path(reference)
    plan = plan_scoring(paths, truth, scorer.needs_sources(truth is not None))
    for problem in plan.problems:
        log.error("%s", problem)
    results, failures = score_cases(scorer, plan.cases, jobs)
    by_method = all(case.record for case in plan.cases)
    return Evaluation(scorer.protocol, scorer.metrics, results, plan.problems + failures, by_method)


def score_cases(
    scorer: Scorer, cases: Sequence[Case], jobs: int | None
) -> tuple[list[Result], list[str]]:
    """The results in order, and a line for each case that failed."""

    def attempt(case: Case) -> Result | FusekitError:
        try:
            return scorer.result_of(case)
        except FusekitError as error:
            if len(cases) == 1:
                raise
            return error

    workers, _ = share_cores([Item((case.fused,), case.fused) for case in cases], jobs)
    results, failures = [], []
    for outcome in progress(map_ahead(attempt, cases, workers), "scoring", len(cases)):
        if isinstance(outcome, Result):
            _explain(outcome.fused, outcome.scores)
            results.append(outcome)
        else:
            log.error("%s", outcome)
            failures.append(str(outcome))
    if not results:
        raise FusekitError(f"none of the {len(cases)} results could be scored")
    return results, failures


def _explain(name: object, scores: Scores) -> None:
    for reason in dict.fromkeys(scores.reasons.values()):
        names = ", ".join(metric for metric, why in scores.reasons.items() if why == reason)
        log.warning("%s: no value for %s: %s", name, names, reason)
