"""Fuses an infrared clip with a visible one, frame by frame, in flat memory."""

import math
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, Literal

import cv2

from fusekit.errors import UsageError
from fusekit.io import video
from fusekit.io.jobs import Job
from fusekit.io.progress import progress
from fusekit.io.writing import results
from fusekit.jobs.planning import names_a_file
from fusekit.pipeline.fuser import Fuser
from fusekit.pipeline.options import Paths, Settings, as_paths
from fusekit.pipeline.stream import fused_frames
from fusekit.process import limit_threads
from fusekit.spec import Task

Offset = float | Literal["auto"] | None

_REGISTRATION_TRIES = 5
_MOST_WORKERS = 8


def fuse_video(
    sources: Paths,
    method: str,
    output: str | Path | None = None,
    *,
    fps: float | None = None,
    offset: float | str | None = None,
    force: bool = False,
    **options: Any,
) -> Path:
    """Fuse two videos, folders of frames or multi-page TIFFs, and return the result's path.

    `output` is a video file or a folder, by default fused/<method>/. `fps` replaces the
    sources' rate. `offset` is the seconds by which the infrared started later, or "auto".
    `force` is the command's `--force`, and `options` are those of `load`.
    """
    return run_video(sources, Settings.of(method, options), output, fps, offset, force)[0]


def run_video(
    sources: Paths,
    settings: Settings,
    output: str | Path | None,
    fps: float | None,
    offset: float | str | None,
    force: bool,
) -> tuple[Path, dict[str, float]]:
    """The result's path, and how the clips were put in step."""
    paths = as_paths(sources)
    if len(paths) != 2:
        raise UsageError(f"a video is fused from 2 clips, infrared and visible, not {len(paths)}")
    if settings.inputs.task not in (None, Task.IR_VISIBLE):
        raise UsageError(f"a video is fused for the {Task.IR_VISIBLE} task only")
    if fps is not None and not 0.001 <= fps <= 1000:
        raise UsageError(f"--fps {fps}: must be from 0.001 to 1000")
    target, in_folder = _target(paths, f"fused/{settings.method}/" if output is None else output)
    job = Job("video", tuple(paths))
    if job.reads(target) and not in_folder:
        raise UsageError(f"{target}: is one of the sources; choose another output")
    if not in_folder:
        results.check_named(target, job, force)
    results.clear_leftovers([target])
    encode, facts = _encoder(paths, settings, fps, _seconds(offset))
    if in_folder:
        return results.store_new(target, encode), facts
    results.store_named(target, job, encode, force)
    return target, facts


def _encoder(
    paths: Sequence[Path], settings: Settings, fps: float | None, offset: Offset
) -> tuple[Callable[[Path], None], dict[str, float]]:
    """Whatever can be refused is refused before the writing starts."""
    video.require_pyav()
    from fusekit.io.video import encoding
    from fusekit.pipeline.clips import as_rig, frame_pairs, open_clips
    from fusekit.pipeline.timing import in_step

    # A frame on a core of its own never waits for another core.
    cores = settings.jobs or cv2.getNumberOfCPUs()
    workers = min(cores, _MOST_WORKERS)
    limit_threads(cores // workers)
    inputs = replace(settings.inputs, task=Task.IR_VISIBLE.value)
    infrared, visible = as_rig(open_clips(paths), inputs)
    fuser = Fuser(replace(settings, jobs=1, inputs=inputs), len(visible))
    rate = Fraction(fps).limit_denominator(1001) if fps else None
    plan = in_step(infrared, visible, rate, offset)
    early = plan.samples(_REGISTRATION_TRIES)

    def encode(path: Path) -> None:
        samples = ((infrared.read(i), visible.read(v)) for i, v in early)
        with (
            closing(frame_pairs(infrared, visible, plan.pairs)) as pairs,
            closing(fused_frames(fuser, samples, pairs, float(plan.rate), workers)) as frames,
        ):
            counted = progress(frames, "fusing", len(plan.times))
            encoding.write_video(path, counted, plan.rate, plan.times, visible.look, plan.sound)

    return encode, plan.facts


def _seconds(offset: float | str | None) -> Offset:
    if offset is None:
        return None
    if offset == "auto":
        return "auto"
    with suppress(ValueError):
        if math.isfinite(float(offset)):
            return float(offset)
    raise UsageError(f"--offset {offset}: give seconds, as in 0.4 or -1.25, or auto")


def _target(sources: Sequence[Path], output: str | Path) -> tuple[Path, bool]:
    """The file to write, and whether the user named only its folder."""
    path = Path(output)
    if not names_a_file(output, is_batch=False):
        return path / f"{sources[-1].absolute().stem}.mp4", True
    video.check_writable(path)
    return path, False
