"""Fuses an infrared clip with a visible one, frame by frame, in flat memory."""

import os
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import Any

import cv2

from fusekit.api.clips import frame_pairs, looks_grey, open_clips, shared_rate
from fusekit.api.frames import map_ahead
from fusekit.api.fuser import Fuser
from fusekit.api.infrared import Rig, heat_of, infrared_first, measured
from fusekit.api.settings import InputOptions, Settings
from fusekit.api.steady import Steady
from fusekit.arrays import Array
from fusekit.errors import UsageError
from fusekit.io import video
from fusekit.io.atomic import atomic_path, locked, writing
from fusekit.io.images import Picture
from fusekit.io.levels import white_level
from fusekit.io.progress import progress
from fusekit.io.records import RECORDS_FOLDER
from fusekit.io.results import numbered
from fusekit.io.video import Clip
from fusekit.ops import thermal
from fusekit.spec import Task

_REGISTRATION_TRIES = 5
_MOST_WORKERS = 8

_Frame = tuple[Picture, Picture, thermal.Curve | None, float, Steady]


def fuse_video(
    sources: Sequence[str | Path],
    method: str,
    output: str | Path | None = None,
    *,
    fps: float | None = None,
    **options: Any,
) -> Path:
    """Fuse two videos, folders of frames or multi-page TIFFs, and return the result's path.

    `output` is a video file or a folder, by default fused/<method>/. `fps` replaces the
    sources' rate. `options` are those of `load`.
    """
    return run_video(sources, Settings.of(method, **options), output, fps)


def run_video(
    sources: Sequence[str | Path], settings: Settings, output: str | Path | None, fps: float | None
) -> Path:
    video.require_pyav()
    paths = [Path(source) for source in sources]
    if len(paths) != 2:
        raise UsageError(f"a video is fused from 2 clips, infrared and visible, not {len(paths)}")
    if settings.inputs.task not in (None, Task.IR_VISIBLE):
        raise UsageError(f"a video is fused for the {Task.IR_VISIBLE} task only")
    if fps is not None and not 0.001 <= fps <= 1000:
        raise UsageError(f"--fps {fps}: must be from 0.001 to 1000")
    target, in_folder = _target(paths, f"fused/{settings.method}/" if output is None else output)
    clips = open_clips(paths)

    # A frame on a core of its own never waits for another core.
    workers = min(settings.jobs or cv2.getNumberOfCPUs(), _MOST_WORKERS)
    inputs = replace(settings.inputs, task=Task.IR_VISIBLE.value)
    fuser = Fuser(replace(settings, jobs=1, inputs=inputs), clips[0].length)
    infrared, visible = _in_order(clips, inputs.order)
    rate = Fraction(fps).limit_denominator(1001) if fps else shared_rate(infrared, visible)

    finished = target.with_name(f".finished-{os.urandom(8).hex()}.mp4") if in_folder else target
    with (
        closing(_fused_frames(fuser, infrared, visible, float(rate), workers)) as frames,
        atomic_path(finished) as temporary,
    ):
        video.write_video(temporary, progress(frames, "fusing", visible.length), rate)
    return _moved_to_free_name(finished, target) if in_folder else target


def _fused_frames(
    fuser: Fuser, infrared: Clip, visible: Clip, rate: float, workers: int
) -> Generator[Array, None, None]:
    options = fuser.settings.inputs
    with closing(frame_pairs(infrared, visible)) as pairs:
        spacing = max(1, min(round(rate), visible.length // _REGISTRATION_TRIES))
        rig = Rig.of_pairs(islice(pairs, 0, spacing * _REGISTRATION_TRIES, spacing), options)

    def fuse(frame: _Frame) -> Array:
        infrared, visible, curve, white, steady = frame
        with closing(steady):
            scene = rig.scene(infrared, visible, heat_of(infrared, options, curve), white)
            return scene.finish(fuser.apply(scene, steady=steady)).pixels

    with closing(frame_pairs(infrared, visible)) as pairs:
        yield from map_ahead(fuse, _with_levels(pairs, options, rate), workers)


def _with_levels(
    pairs: Iterator[tuple[Picture, Picture]], options: InputOptions, rate: float
) -> Iterator[_Frame]:
    """Add what would flicker if judged frame by frame, such as the thermal curve and the white."""
    scale, white, steady = None, 0.0, None
    for infrared, visible in pairs:
        if not (scale or options.thermal_range) and thermal.is_raw(infrared.pixels):
            scale = thermal.SteadyCurve(measured(infrared), rate)
        white = max(white, white_level(visible) if visible.pixels.any() else 0)
        curve, steady = scale.follow(measured(infrared)) if scale else None, Steady(rate, steady)
        yield infrared, visible, curve, white, steady


def _in_order(clips: Sequence[Clip], order: str | None) -> Sequence[Clip]:
    with closing(frame_pairs(*clips)) as pairs:
        first, second = next(pairs)
    # A colour clip may start with a blank frame, which proves nothing.
    if looks_grey(second) and second.pixels.std() > 1 and not looks_grey(first):
        infrared_first(first, replace(second, pixels=measured(second)), order)
    return clips[::-1] if order == "visible-first" else clips


def _target(sources: Sequence[Path], output: str | Path) -> tuple[Path, bool]:
    """The file to write, and whether the user named only its folder."""
    path = Path(output)
    if os.fspath(output).endswith(("/", os.sep)) or path.is_dir() or not path.suffix:
        return path / f"{sources[-1].absolute().stem}.mp4", True
    video.check_writable(path)
    if path.exists() and any(source.exists() and path.samefile(source) for source in sources):
        raise UsageError(f"{path}: is one of the sources; choose another output")
    return path, False


def _moved_to_free_name(finished: Path, wanted: Path) -> Path:
    with writing(wanted):
        (wanted.parent / RECORDS_FOLDER).mkdir(exist_ok=True)
        with locked(wanted.parent / RECORDS_FOLDER / "lock-video"):
            free = next(path for path in numbered(wanted) if not os.path.lexists(path))
            return finished.rename(free)
