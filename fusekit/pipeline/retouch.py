"""Takes parts of a result from the frames that the user names, by masks or by a depth map."""

import math
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from fusekit.arrays import Array, Image, from_unit, strips, to_unit
from fusekit.errors import FusekitError, UsageError
from fusekit.io.jobs import Job
from fusekit.io.records import FUSION
from fusekit.ops.decision import decision_name
from fusekit.ops.regions import fill_from_nearest
from fusekit.ops.weighting import add_weighted, spread
from fusekit.pipeline.options.retouch import RetouchOptions, parted
from fusekit.pipeline.painted import read_depth, read_mask
from fusekit.pipeline.scene import Scene
from fusekit.runtime.context import Fused, Maps
from fusekit.spec import Task

# As a share of the picture's diagonal. The blend lies outside the paint, so a thin stroke counts.
_FEATHER = 0.0007
# A depth map counts as edited where it has moved by more than this share of a frame,
# and by more than saving it with 8 bits explains.
_MOVED_FRAMES, _MOVED_LEVELS = 0.25, 1.5 / 255


@dataclass(frozen=True)
class Stroke:
    paint: Image
    """From 0 to 1."""
    frames: Array
    """At each pixel, the frame to take: its index among those that were not left out."""
    depth: Image | float


class Retouching:
    """Reads the user's files at once, so that a mistake is refused before the work is done."""

    def __init__(self, options: RetouchOptions, scene: Scene) -> None:
        if scene.task in (Task.IR_VISIBLE, Task.DEPTH):
            raise UsageError("--take and --depth-map retouch stacks, not an infrared pair")
        for path in options.painted_files:
            if Job(FUSION, tuple(map(Path, scene.names))).reads(path):
                raise FusekitError(f"{path}: is among the frames; move it out of their folder")
        self._scene, self._last = scene, len(scene.names) - 1
        self._radius = max(round(_FEATHER * math.hypot(*scene.size)), 2)
        self._depth_map = Path(options.depth_map) if options.depth_map else None
        self._takes = [(_frame(name, scene), mask) for name, mask in map(parted, options.take)]
        # Each is read again in its turn, since many large masks would fill the memory.
        for _, mask in self._takes:
            read_mask(mask, scene.size)
        if self._depth_map:
            read_depth(self._depth_map, scene.size)

    def applied(self, fused: Fused) -> Fused:
        """The maps change with the picture, since other channels and the relief follow them."""
        image, changed, frames = fused.image.copy(), Maps(), self._scene.frames()
        maps: Mapping[str, Array] = ChainMap(changed, fused.maps)  # type: ignore[arg-type]
        size = self._scene.size
        for stroke in self._strokes(fused):
            cover = _widened(stroke.paint, self._radius)
            kept = 1 - _softened(cover, self._radius)
            for rows in strips(image.shape):
                image[rows] *= spread(kept[rows], image)
            for index, position in enumerate(self._scene.positions):
                weight: Image | float = 0
                if (is_taken := stroke.frames == index).any():
                    weight = _softened(cover * is_taken, self._radius)
                    add_weighted(image, frames[index], weight)
                if (name := decision_name(position)) in maps:
                    changed[name] = cv2.resize(to_unit(maps[name]), size) * kept + weight
            for name, value in ("depth", stroke.depth), ("confidence", 1):
                if name in maps:
                    painted = np.where(stroke.paint > 0.5, np.float32(value), to_unit(maps[name]))
                    changed[name] = from_unit(painted, maps[name].dtype)
        return Fused(image, maps)

    def _strokes(self, fused: Fused) -> Iterator[Stroke]:
        size, positions = self._scene.size, self._scene.positions
        if self._depth_map:
            depth, edited = read_depth(self._depth_map, size)
            if "depth" in fused.maps:
                moved = np.abs(depth - to_unit(fused.maps["depth"]))
                edited &= moved > max(_MOVED_FRAMES / self._last, _MOVED_LEVELS)
            if edited.any():
                nearest = _nearest(positions, depth * self._last)
                yield Stroke(edited.astype(np.float32), fill_from_nearest(nearest, ~edited), depth)
        for index, mask in self._takes:
            yield Stroke(read_mask(mask, size), np.array(index), positions[index] / self._last)


def _frame(name: str, scene: Scene) -> int:
    """The index, among the frames that were not left out, of one given by number or by name."""
    count, parts = len(scene.names), Path(name).parts
    found = [n for n, own in enumerate(scene.names) if Path(own).parts[-len(parts) :] == parts]
    if name.isdecimal():
        found = [int(name) - 1] if 1 <= int(name) <= count else []
    if len(found) != 1:
        raise UsageError(
            f"--take {name}: names {len(found) or 'none'} of the frames; "
            f"give a number from 1 to {count}, or one file's name"
        )
    if found[0] not in scene.positions:
        raise FusekitError(f"--take {name}: {scene.names[found[0]]} was left out; take another")
    return scene.positions.index(found[0])


def _nearest(positions: Sequence[int], places: Image) -> Array:
    borders = np.add(positions[:-1], positions[1:]) / 2
    return np.searchsorted(borders.astype(np.float32), places).astype(np.uint16)


def _widened(paint: Image, radius: int) -> Image:
    return cv2.dilate(paint, np.ones((2 * radius + 1,) * 2, np.uint8))


def _softened(cover: Image, radius: int) -> Image:
    return cv2.GaussianBlur(cover, (2 * radius + 1,) * 2, radius / 2)
