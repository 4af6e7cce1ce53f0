"""Multi-focus pairs and stacks with a known sharp picture, as training sets or as pictures."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.arrays import Array, Image, from_unit, to_unit
from fusekit.errors import FusekitError, UsageError
from fusekit.io.encoders import encode_picture
from fusekit.io.jobs import Job
from fusekit.io.pairing import pair_folders
from fusekit.io.progress import progress
from fusekit.io.writing.folder import Folder, claim
from fusekit.ops.colour import luma
from fusekit.picture import Picture
from fusekit.threads import map_ahead, threads_for
from fusekit.training.datasets import harsh_scenes, scenes
from fusekit.training.datasets.defocus import (
    APERTURES,
    Lens,
    Surface,
    all_in_focus,
    breathe,
    photograph,
)
from fusekit.training.datasets.sources import find_photos, read_photo
from fusekit.training.datasets.store import Destination, TrainingSet, write_set

_BLUR_RANGES = {"pairs": (2, 8), "stacks": (3, 20)}
# Rendering one frame holds about this many arrays of its size.
_TEMPORARIES = 12


@dataclass(frozen=True)
class Shoot:
    """What to render from each photograph."""

    kind: str
    frames: int = 8
    """In a stack."""
    count: int = 1
    """Scenes from each photograph."""
    blur: float | None = None
    """The largest blur radius in pixels, or None for a random one in each scene."""
    aperture: str | None = None
    """None for a disc in some scenes and a Gaussian in others."""
    noise: float = 1.0
    """The noise's standard deviation, in 8-bit levels."""
    breathing: float = 0.0
    """How much the scale grows from the first frame to the last: 0.02 is 2%."""
    harsh: float = 0.0
    """The share of the scenes that have dark grounds, glints, bristles and wide blur."""
    depth: str | Path | None = None
    disparity: str | Path | None = None

    def __post_init__(self) -> None:
        if self.depth and self.disparity:
            raise UsageError("give --depth or --disparity, not both")
        if self.harsh and (self.depth or self.disparity):
            raise UsageError("--harsh makes its own scenes, so it takes no --depth or --disparity")
        if self.aperture not in (None, *APERTURES):
            raise UsageError(f"no aperture '{self.aperture}'; choose {', '.join(APERTURES)}")
        if self.frames < 2 or self.count < 1:
            raise UsageError("a stack needs at least 2 frames, and the count must be at least 1")

    def groups(self, folders: Sequence[Path]) -> list[tuple[Path, ...]]:
        """Each photograph, with its map if there are maps."""
        maps = self.depth or self.disparity
        if not maps:
            return find_photos(folders)
        if len(folders) > 1:
            raise UsageError("depth maps go with one folder of photographs, not several")
        pairing = pair_folders([folders[0], Path(maps)])
        if pairing.problems:
            raise FusekitError("\n".join(pairing.problems))
        return pairing.groups

    def settings(self) -> dict[str, Any]:
        settings = asdict(self) | {"depth": bool(self.depth), "disparity": bool(self.disparity)}
        # Files are named by these, and a set that was made before the option must still resume.
        return {key: value for key, value in settings.items() if value or key != "harsh"}

    def render(
        self, photo: Image, group: Sequence[Path], rng: np.random.Generator
    ) -> Iterator[Image]:
        """The frames from near to far, the sharp picture, and its depth from 0 (near) to 1."""
        planes = np.linspace(1, 0, self.frames)
        if self.harsh and rng.random() < self.harsh:
            scene, lens = harsh_scenes.compose(photo, planes, rng)
            lens = replace(
                lens, blur=self.blur or lens.blur, aperture=self.aperture or lens.aperture
            )
            # An outline's pixel is as bright as its light's sum, which counts beside a highlight.
            sharp, nearness = all_in_focus(scene, lens.gamma)
        else:
            scene, lens = self._scene(photo, group, rng), self._lens(rng)
            sharp, nearness = all_in_focus(scene)
        if self.kind == "pairs":
            # Focused on the very ends of the range, a pair would leave most of a scene blurred.
            halves = nearness >= nearness.mean(), nearness <= nearness.mean()
            planes = np.array([np.median(nearness[half]) for half in halves])
        threads = threads_for(_TEMPORARIES * photo.nbytes)
        frames = map_ahead(partial(photograph, scene, lens), planes.tolist(), threads)
        for index, frame in enumerate(frames):
            # The middle frame is alignment's reference, so it shares the sharp picture's scale.
            if growth := self.breathing * (index - len(planes) // 2) / (len(planes) - 1):
                frame = breathe(frame, 1 + growth)
            if self.noise:
                frame += rng.standard_normal(frame.shape, np.float32) * (self.noise / 255)
            yield frame
        yield sharp
        yield 1 - nearness

    def _scene(
        self, photo: Image, group: Sequence[Path], rng: np.random.Generator
    ) -> list[Surface]:
        if len(group) > 1:
            return scenes.from_map(photo, group[1], bool(self.disparity))
        return (scenes.two_layers if self.kind == "pairs" else scenes.collage)(photo, rng)

    def _lens(self, rng: np.random.Generator) -> Lens:
        blur = self.blur or math.exp(rng.uniform(*np.log(_BLUR_RANGES[self.kind])))
        if self.aperture:
            return Lens(blur, self.aperture)
        return Lens(blur, str(rng.choice(["disc", "gaussian"])), float(rng.choice([1, 2.2])))


def write_pairs(folders: Sequence[Path], to: Destination, **options: Any) -> TrainingSet:
    """Shards are uint8 grey (3, H, W): near focus, far focus, sharp. `options` are `Shoot`'s."""
    return _write_shards(Shoot("pairs", **options), folders, to, np.s_[0, :3])


def write_stacks(folders: Sequence[Path], to: Destination, **options: Any) -> TrainingSet:
    """Shards are uint8 grey (count, frames + 2, H, W): the frames, sharp, then depth."""
    return _write_shards(Shoot("stacks", **options), folders, to, np.s_[:])


def _write_shards(shoot: Shoot, folders: Sequence[Path], to: Destination, kept: Any) -> TrainingSet:
    def render(group: Sequence[Path], rng: np.random.Generator) -> Array:
        grey = luma(to_unit(read_photo(group[0])))
        takes = [
            [from_unit(plane, np.uint8) for plane in shoot.render(grey, group, rng)]
            for _ in range(shoot.count)
        ]
        shard: Array = np.array(takes)[kept]
        return shard

    return write_set(shoot.kind, shoot.settings(), shoot.groups(folders), render, to)


def write_pictures(shoot: Shoot, folders: Sequence[Path], to: Destination) -> None:
    """Write PNG files in the photographs' own colour and bit depth."""
    groups = shoot.groups(folders)
    stem, uses = Counter(group[0].stem for group in groups).most_common(1)[0]
    if uses > 1:
        raise FusekitError(f"{uses} photographs are named {stem}; rename them, or take one folder")
    if not to.resume and to.folder.is_dir() and any(to.folder.glob("[!.]*")):
        raise FusekitError(f"{to.folder}: is not empty; use a new folder, or add --resume")
    sources = [path for group in groups for path in group]
    job = Job.of("pictures", sources, from_folders=True)
    digests = dict(zip(sources, job.digests, strict=True))
    with claim(to.folder, job) as files:
        names: set[str] = set()
        for group in progress(groups, shoot.kind):
            recipe = [shoot.settings() | {"count": 0}, to.seed, *(digests[path] for path in group)]
            origin = hashlib.sha256(json.dumps(recipe).encode()).hexdigest()[:16]
            names.update(_write_takes(shoot, group, to.seed, origin, files))
        files.keep_only(names)


def _write_takes(
    shoot: Shoot, group: Sequence[Path], seed: int, origin: str, files: Folder
) -> list[str]:
    """One photograph's pictures, but for those that are up to date. Returns all their names."""
    written: list[str] = []
    pixels = read_photo(group[0])
    dtype = np.uint8 if pixels.dtype == np.uint8 else np.uint16
    for take in range(1, shoot.count + 1):
        scene = group[0].stem if shoot.count == 1 else f"{group[0].stem}-{take}"
        names = _file_names(shoot, scene)
        written += names
        if missing := [name for name in names if not files.holds(name, origin)]:
            rng = np.random.default_rng([seed, *scene.encode(errors="replace")])
            for name, plane in zip(names, shoot.render(to_unit(pixels), group, rng), strict=True):
                if name in missing:
                    stored = from_unit(plane, np.uint16 if name == names[-1] else dtype)
                    files.stage(name, encode_picture(Path(name), Picture(stored, scene)), origin)
            files.publish()
    return written


def _file_names(shoot: Shoot, name: str) -> list[str]:
    frames = [f"stacks/{name}/{number:03}.png" for number in range(1, shoot.frames + 1)]
    if shoot.kind == "pairs":
        frames = [f"a/{name}.png", f"b/{name}.png"]
    return [*frames, f"sharp/{name}.png", f"depth/{name}.png"]
