"""Scores one result, against what its method saw."""

import logging
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.errors import FusekitError, UsageError
from fusekit.evaluation import views
from fusekit.evaluation.scoring_plan import with_record
from fusekit.evaluation.series import as_series, planes_of
from fusekit.evaluation.unrecorded import as_given
from fusekit.io.depth import metres
from fusekit.io.folders import list_stack
from fusekit.io.images import as_picture, read_header
from fusekit.io.pixels import standard
from fusekit.io.records import Record
from fusekit.jobs.items import Item
from fusekit.metrics.catalogue import Metric, Needs, select
from fusekit.metrics.protocols import Protocol, find_protocol
from fusekit.metrics.results import Result, Scores
from fusekit.metrics.scoring import Subject, score, score_depth
from fusekit.metrics.tiles import on_threads
from fusekit.ops.scale import assumption, for_viewing
from fusekit.picture import Picture, Series
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.prepare import prepare
from fusekit.pipeline.scene import Scene
from fusekit.pipeline.sources import Reader, Source, describe_sizes, readers
from fusekit.spec import FUSION_TASKS, Task

Names = str | Iterable[str] | None

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Targets:
    """What results are scored against. Several results may share it, and the work on it."""

    scene: Scene | None = None
    sources: Sequence[Subject] = ()


@dataclass(frozen=True)
class Judge:
    metrics: list[Metric]
    protocol: Protocol
    has_reference: bool
    inputs: InputOptions
    """How to prepare the sources. The defaults leave that to each result's record."""
    task: Task | None = None
    """What the sources are known to be, though the user has not said so."""
    threads: int = field(default_factory=cv2.getNumThreads)

    @classmethod
    def of(
        cls,
        metrics: Names,
        protocol: str | None,
        has_reference: bool,
        inputs: InputOptions,
        usual: Sequence[str] = ("ir-visible",),
    ) -> "Judge":
        rules = find_protocol(protocol)
        if metrics is None:
            own = usual if rules.name == "default" else rules.name
            metrics = "reference" if has_reference else own
        judge = cls(select(metrics), rules, has_reference, inputs)
        if judge.of_depth and not has_reference:
            raise UsageError("depth is scored against the true depths; add --reference TRUTH")
        return judge

    @property
    def of_depth(self) -> bool:
        return self.metrics[0].needs is Needs.DEPTH

    @property
    def needs_sources(self) -> bool:
        content = {Needs.NOTHING, Needs.DEPTH, *([Needs.TARGETS] if self.has_reference else [])}
        return any(metric.needs not in content for metric in self.metrics)

    def result_of(
        self, item: Item, show: Callable[[Item, Scene, Array], None] | None = None
    ) -> Result:
        """`show` is given the item with its record, its scene, and the result as it is scored."""
        found = with_record(item, self.needs_sources or show is not None)
        shown = partial(show, found) if show else None
        scores = self(found.sources, item.output, item.reference, found.record, shown)
        method = found.record.method if found.record else None
        return Result(
            item.output, list(item.sources or found.sources), scores, method, item.reference
        )

    def __call__(
        self,
        sources: Sequence[Source],
        fused: Source,
        reference: Source | None = None,
        record: Record | None = None,
        show: Callable[[Scene, Array], None] | None = None,
    ) -> Scores:
        if series := as_series(fused):
            if show:
                raise FusekitError(f"{series.name}: is a series; --labels takes single pictures")
            return self._of_series(sources, series, reference, record)
        result = as_picture(fused, "the fused array")
        if self.protocol.by_channel and result.pixels.ndim == 2 and _is_stored_as_rgb(fused):
            result = replace(result, pixels=np.dstack([result.pixels] * 3))
        truth = None if reference is None else as_picture(reference, "the reference array")
        # A pair is read in any case: it decides which part of a rig's result counts.
        if not (self.needs_sources or show) and (self.of_depth or len(sources) != 2):
            return self.against(Targets(), result, truth)
        scene = self.scene_of(readers(_frames(sources, result.name)), result, record)
        scores = self.against(self.targets(scene, scene.scored()), result, truth)
        if show:
            show(scene, *self.levelled(scene, result))
        return scores

    def _of_series(
        self,
        sources: Sequence[Source],
        fused: Series,
        reference: Source | None,
        record: Record | None,
    ) -> Scores:
        """The mean over its channels and time points, each against its own planes."""
        options = self.inputs
        if record and not self._has_options:
            options = InputOptions(**views.recorded_options(record, options.bits))
        frames = _frames(sources, fused.name) if self.needs_sources else ()
        planes = planes_of(fused, frames, reference, options, partial(self.scene_of, record=record))
        scores = []
        for scene, result, truth in planes:
            targets = self.targets(scene, scene.scored()) if scene else Targets()
            scores.append(self.against(targets, result, truth))
        return Scores.mean(scores)

    @property
    def _has_options(self) -> bool:
        return replace(self.inputs, bits=None) != InputOptions()

    def scene_of(self, frames: Sequence[Reader], result: Picture, record: Record | None) -> Scene:
        tasks = [self.task] if self.task else FUSION_TASKS
        if self._has_options:
            return prepare(frames, self.inputs, tasks)
        if record:
            return views.as_recorded(frames, record, self.inputs.bits)
        if self.task in (None, Task.MULTI_FOCUS, Task.EXPOSURE):
            return as_given(frames, result, self.inputs.bits, self.task)
        return prepare(frames, self.inputs, tasks)

    def targets(self, scene: Scene, frames: Iterable[Array]) -> Targets:
        for note in scene.notes:
            log.info("%s", note)
        among = len(scene.positions) + 2
        return Targets(scene, [Subject(frame, self.protocol, among) for frame in frames])

    def levelled(self, scene: Scene | None, *pictures: Picture) -> list[Array]:
        """A result, and its reference, at full range and cut to what the scene's frames show."""
        scales = views.scales_of(pictures, scene, self.inputs.bits)
        if not (scene and scene.notes):
            for note in assumption(f"{pictures[0].name} (the peak of its scores)", scales[0]):
                log.info("%s", note)
        wholes = (for_viewing(*both).pixels for both in zip(pictures, scales, strict=True))
        return [scene.part_of(whole) if scene else whole for whole in wholes]

    def against(self, targets: Targets, result: Picture, truth: Picture | None) -> Scores:
        if truth and truth.pixels.shape[:2] != result.pixels.shape[:2]:
            raise FusekitError(f"{describe_sizes(result, truth)}; the sizes must match")
        if truth and self.of_depth:
            scores, holes = score_depth(self.metrics, metres(result), metres(truth))
            if holes:
                log.warning("%s: %d pixels with no depth are left out", result.name, holes)
            return scores

        scored, *references = (
            Subject(pixels, self.protocol, len(targets.sources) + 2)
            for pixels in self.levelled(targets.scene, result, *filter(None, [truth]))
        )
        if targets.sources and targets.sources[0].shape != scored.shape:
            raise FusekitError(
                "{} is {}×{} but its sources are {}×{}; the sizes must match".format(
                    result.name, *scored.shape[::-1], *targets.sources[0].shape[::-1]
                )
            )
        with on_threads(self.threads):
            return score(self.metrics, self.protocol, targets.sources, scored, *references)


def _frames(sources: Sequence[Source], result: str) -> Sequence[Source]:
    if len(sources) == 1 and isinstance(sources[0], Path) and sources[0].is_dir():
        # Another tool's result may lie among its frames.
        sources = [path for path in list_stack(sources[0]) if not _is_same(path, result)]
    if not sources:
        raise FusekitError(
            f"{result}: has no record of its sources, which these metrics need; give them before it"
        )
    return sources


def _is_stored_as_rgb(source: Source) -> bool:
    """Grey that was saved as RGB is read as grey, but VIFB scores its three channels."""
    if isinstance(source, Picture):
        return False
    if isinstance(source, np.ndarray):
        return standard(source).ndim == 3
    return read_header(Path(source)).is_colour


def _is_same(path: Path, name: str) -> bool:
    with suppress(OSError):
        return path.samefile(name)
    return False
