"""Runs several methods over a data set, scores them with other tools' results, and reports."""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from fusekit.evaluation import views
from fusekit.evaluation.comparison_plan import (
    REPORT,
    check_output,
    choose_judge,
    find_scenes,
    shared_tasks,
)
from fusekit.evaluation.contenders import Methods, methods_by_label, result_folders
from fusekit.evaluation.detection.tally import DetectionOptions, SceneFiles, Tally, start_tally
from fusekit.evaluation.evaluate import attempt_all, explain_all
from fusekit.evaluation.judge import Judge, Names
from fusekit.evaluation.parameters import count_parameters
from fusekit.evaluation.report.gallery import Gallery
from fusekit.evaluation.report.page import PAGE_FILE, Given, write_report
from fusekit.evaluation.report.ranking import Comparison, Entry, rank
from fusekit.io.encoders import encode_picture
from fusekit.io.folders import expand_wildcards
from fusekit.io.images import as_picture
from fusekit.io.writing.folder import Folder, replacing
from fusekit.jobs.items import Item
from fusekit.jobs.runner import share_cores
from fusekit.metrics.results import Result
from fusekit.picture import Picture
from fusekit.pipeline.fuser import Fuser
from fusekit.pipeline.options import InputOptions, Settings, as_paths
from fusekit.pipeline.sources import Source, readers
from fusekit.runtime.weights import find as find_weights

# A first call is repeated, so that loading isn't timed, unless it is too long for that to matter.
_REPEATED_SECONDS = 3

log = logging.getLogger(__name__)


def compare(
    sources: Sequence[str | Path] | str | Path,
    methods: Methods = (),
    output: str | Path = "report",
    *,
    results: Mapping[str, str | Path] | None = None,
    metrics: Names = None,
    protocol: str | None = None,
    reference: str | Path | None = None,
    params: Mapping[str, Mapping[str, object]] | None = None,
    weights: Mapping[str, str | Path] | None = None,
    device: str = "auto",
    jobs: int | None = None,
    each: bool = False,
    labels: str | Path | None = None,
    detector: str | Path | None = None,
    detector_size: int | None = None,
    detections: Mapping[str, str | Path] | None = None,
    classes: Mapping[str, str] | None = None,
    **inputs: Any,
) -> Comparison:
    """Do what `fusekit compare` does. `results`, `params` and `weights` are keyed by name.

    `methods` are as for -m, or a mapping from each variant's label to its method.
    A scene that fails for one method is left out for all, so that the means stay comparable.
    """
    sources = as_paths(sources)
    results, params, weights = results or {}, params or {}, weights or {}
    rows = methods_by_label(methods, results, [*params, *weights])
    options = InputOptions(**inputs)
    tasks = shared_tasks(list(rows.values()), options.task)

    rivals, truth = as_paths(list(results.values())), Path(reference) if reference else None
    todo = find_scenes(sources, rivals, truth, each)
    samples, problems = todo.items, todo.problems
    judge = choose_judge(metrics, protocol, options, tasks, samples)
    if judge.task:
        options = replace(options, task=judge.task.value)
    boxes = as_paths([*filter(None, [labels]), *(detections or {}).values()])
    check_output(
        Path(output), [*expand_wildcards(sources), *rivals, *boxes, *filter(None, [truth])]
    )
    wanted = DetectionOptions(labels, detector, detector_size, detections, classes)
    called = [SceneFiles(item.output, item.sources) for item in samples]
    tally = start_tally(wanted, [*rows, *results], called, device)
    for problem in problems:
        log.error("%s", problem)
    fusers = {
        label: Fuser(
            Settings(method, params.get(label, {}), weights.get(label), device, jobs, options),
            len(samples),
        )
        for label, method in rows.items()
    }
    with replacing(Path(output), REPORT) as files:
        run = _Run(fusers, result_folders(rows), list(results), judge, options, files, tally)
        comparison, galleries = run.complete(samples, problems, jobs)
        given = Given(sources, truth, dict(zip(results, rivals, strict=True)), run.folders)
        write_report(comparison, galleries, given, files)
    log.info("The report is %s", Path(output, PAGE_FILE))
    return comparison


@dataclass(frozen=True)
class _Timed:
    seconds: float
    facts: dict[str, Any]


@dataclass(frozen=True)
class _Run:
    fusers: dict[str, Fuser]
    folders: dict[str, Path]
    outsiders: list[str]
    judge: Judge
    options: InputOptions
    files: Folder
    tally: Tally | None

    def complete(
        self, samples: list[Item], problems: list[str], jobs: int | None
    ) -> tuple[Comparison, list[Gallery]]:
        # Fusing goes one scene at a time, since methods that share the cores cannot be timed.
        cold = set(self.fusers)
        runs = attempt_all(lambda item: self._fuse(item, cold), samples, 1, "fusing", problems)
        numbers = {item: number for number, item in enumerate(runs, start=1)}

        workers, threads = share_cores(list(runs), jobs)
        scorer = replace(self, judge=replace(self.judge, threads=threads))

        def score(item: Item) -> tuple[list[Result], Gallery]:
            return scorer._score(item, numbers[item], runs[item])

        scored = attempt_all(score, list(runs), workers, "scoring", problems)
        entries = []
        for index, name in enumerate([*self.fusers, *self.outsiders]):
            results, fuser = [row[index] for row, _ in scored.values()], self.fusers.get(name)
            times = [runs[item][name].seconds for item in scored if fuser]
            described = (fuser.describe(), _parameters(fuser)) if fuser else ()
            entries.append(Entry(name, results, times, *described))
        explain_all([result for entry in entries for result in entry.results])
        galleries = [gallery for _, gallery in scored.values()]
        scenes, metrics = [gallery.name for gallery in galleries], self.judge.metrics
        roles = [[panel.label for panel in gallery.sources] for gallery in galleries]
        standings = rank(entries, metrics)
        detection = self.tally.scores() if self.tally else None
        return Comparison(
            self.judge.protocol, metrics, scenes, standings, problems, roles, detection
        ), galleries

    def _fuse(self, item: Item, cold: set[str]) -> dict[str, _Timed]:
        sources: Sequence[Source] = item.sources
        frames = readers(sources)
        if len(frames) == 2:
            sources = [read() for read in frames]
        runs = {}
        for name, fuser in self.fusers.items():
            for _ in range(2 if name in cold else 1):
                start = time.perf_counter()
                with fuser.running(sources) as product:
                    runs[name] = _Timed(time.perf_counter() - start, product.facts)
                if runs[name].seconds > _REPEATED_SECONDS:
                    break
            cold.discard(name)
            fused = product.result
            assert isinstance(fused, Picture), "`readers` has refused a series"
            # A report is for sharing, and a camera's tags tell where and by whom.
            marked = replace(fused, metadata=fused.metadata.of_result().anonymous())
            path = self.folders[name] / item.output
            self.files.stage(path.as_posix(), encode_picture(path, marked))
        return runs

    def _score(
        self, item: Item, number: int, runs: dict[str, _Timed]
    ) -> tuple[list[Result], Gallery]:
        gallery = Gallery(self.files, number, item.output.with_suffix("").as_posix())
        facts = next(iter(runs.values())).facts
        scene = views.with_facts(readers(item.sources), self.options, facts)
        targets = self.judge.targets(scene, gallery.showing(scene))
        truth = as_picture(item.reference) if item.reference else None
        if truth:
            gallery.add_source("reference", truth.name, self.judge.levelled(scene, truth)[0])

        row, shown = [], {}

        def show(name: str, result: Picture, file: str = "") -> None:
            (pixels,) = self.judge.levelled(scene, result)
            gallery.add_result(name, pixels, file)
            if self.tally:
                shown[name] = pixels

        for name in self.fusers:
            path = self.folders[name] / item.output
            final = self.files.path / path
            fused = replace(as_picture(self.files.staged(path.as_posix())), name=str(final))
            scores = self.judge.against(targets, fused, truth)
            row.append(Result(final, list(item.sources), scores, name, item.reference))
            show(name, fused, path.as_posix())
        for name, path in zip(self.outsiders, item.rivals, strict=True):
            row.append(replace(self.judge.result_of(replace(item, output=path)), method=name))
            show(name, as_picture(path))
        if self.tally:
            self.tally.add(SceneFiles(item.output, item.sources), scene, shown)
        gallery.close()
        return row, gallery


def _parameters(fuser: Fuser) -> int | None:
    model = fuser.spec.model
    return count_parameters(find_weights(model, fuser.settings.weights)) if model else None
