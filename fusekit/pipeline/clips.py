"""The two streams of a video job: video files, folders of frames or multi-page TIFFs."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from fractions import Fraction
from pathlib import Path

import numpy as np

from fusekit.arrays import Array
from fusekit.errors import FusekitError
from fusekit.io.folders import natural_key, require
from fusekit.io.pairing import pair_folders
from fusekit.io.video import is_video
from fusekit.io.video.decoding import VideoFile
from fusekit.io.video.look import Look, stretched
from fusekit.picture import Picture
from fusekit.pipeline.heat import measured
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.roles import infrared_index
from fusekit.pipeline.sources import nearly_one_size, readers
from fusekit.threads import map_ahead

_GREY_TOLERANCE = 3 / 255
_SHAPE_TOLERANCE = 0.02


@dataclass(frozen=True, eq=False)
class Clip:
    path: Path
    read: Callable[[int], Picture]
    """Fastest in rising order."""
    times: Array
    """In seconds. Pictures have none of their own, and are numbered until they get a rate."""
    rate: Fraction | None = None
    look: Look = field(default_factory=Look)
    sound_origin: float | None = None
    """What the clock of its sound reads at time 0. None if it has no sound."""

    def __len__(self) -> int:
        return len(self.times)

    @property
    def period(self) -> float:
        """The usual time from one frame to the next."""
        return float(np.median(np.diff(self.times)) if len(self) > 1 else 1 / (self.rate or 1))

    def at_rate(self, rate: Fraction) -> "Clip":
        return replace(self, times=np.arange(len(self)) / float(rate), rate=rate)

    def delayed(self, seconds: float) -> "Clip":
        origin = None if self.sound_origin is None else self.sound_origin - seconds
        return replace(self, times=self.times + seconds, sound_origin=origin)


def open_clips(paths: Sequence[Path]) -> list[Clip]:
    require(paths)
    if not all(path.is_dir() for path in paths):
        return [_video(path) if is_video(path) else _sequence(path, [path]) for path in paths]
    pairing = pair_folders(paths)
    if pairing.problems:
        raise FusekitError(f"a video needs every frame in both folders\n{pairing.problems[0]}")
    if not pairing.groups:
        raise FusekitError(f"{paths[0]} and {paths[1]} hold no frames")
    groups = sorted(pairing.groups, key=lambda group: natural_key(group[-1]))
    return [_sequence(path, [group[n] for group in groups]) for n, path in enumerate(paths)]


def as_rig(clips: Sequence[Clip], options: InputOptions) -> tuple[Clip, Clip]:
    """The infrared clip and the visible one, with pixels of the visible one's shape."""
    first, second = (clip.read(0) for clip in clips)
    # A colour clip may start with a blank frame, which proves nothing.
    if _looks_grey(second) and second.pixels.std() > 1 and not _looks_grey(first):
        infrared_index(first, replace(second, pixels=measured(second)), options.order)
    infrared, visible = clips[::-1] if options.order == "visible-first" else clips
    wider = float(infrared.look.aspect / visible.look.aspect)
    across, down = np.divide(first.pixels.shape[:2], second.pixels.shape[:2])
    is_placed = options.align == "none" and abs(across / down - 1) < _SHAPE_TOLERANCE
    if wider == 1 or is_placed or options.transform or nearly_one_size(first, second):
        return infrared, visible
    return replace(infrared, read=lambda index: stretched(infrared.read(index), wider)), visible


def frame_pairs(
    infrared: Clip, visible: Clip, pairs: Array
) -> Generator[tuple[Picture, Picture], None, None]:
    """`pairs` has a row of two frame numbers for each."""
    with (
        closing(_frames(infrared, pairs[:, 0])) as firsts,
        closing(_frames(visible, pairs[:, 1])) as seconds,
    ):
        yield from zip(firsts, seconds, strict=True)


def _frames(clip: Clip, indices: Array) -> Generator[Picture, None, None]:
    """A frame that is wanted several times in a row is read once."""
    wanted, repeats = np.unique(indices, return_counts=True)
    shape = None
    with closing(map_ahead(clip.read, map(int, wanted), 1)) as pictures:
        for index, repeat, picture in zip(wanted, repeats, pictures, strict=True):
            shape = shape or picture.pixels.shape[:2]
            if picture.pixels.shape[:2] != shape:
                raise FusekitError(
                    f"{picture.name}: frame {index + 1} differs in size from the first; "
                    "fuse each part by itself"
                )
            yield from [picture] * repeat


def _looks_grey(picture: Picture) -> bool:
    """Codecs store grey as colour, and leave a trace of colour in it."""
    pixels = picture.pixels[::8, ::8]
    return pixels.ndim == 2 or bool(np.ptp(pixels, axis=2).max() <= _GREY_TOLERANCE * pixels.max())


def _video(path: Path) -> Clip:
    video = VideoFile(path)
    line = video.timeline
    origin = line.origin if video.has_sound else None
    return Clip(path, video.read, line.times[video.first :], line.rate, video.look, origin)


def _sequence(path: Path, sources: Sequence[Path]) -> Clip:
    frames = readers(sources)
    return Clip(path, lambda index: frames[index](), np.arange(len(frames), dtype=float))
