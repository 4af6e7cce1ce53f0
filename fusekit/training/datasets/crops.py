"""Square patches on a grid over infrared and visible pairs.

Each pair is stored once, whole: patches of 120 pixels at stride 20 would take 36 times the room.
"""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from fusekit.arrays import Array, at_depth, to_unit
from fusekit.errors import FusekitError
from fusekit.training.datasets.sources import find_groups, read_grey
from fusekit.training.datasets.store import Destination, Shard, TrainingSet, write_set


def write_crops(
    folders: Sequence[Path], to: Destination, size: int = 120, stride: int = 20
) -> TrainingSet:
    def render(group: Sequence[Path], rng: np.random.Generator) -> Array | None:
        infrared, visible = map(read_grey, group)
        if infrared.shape != visible.shape:
            raise FusekitError(f"{group[0]} and {group[1]} differ in size; run `fusekit align`")
        if min(infrared.shape) < size:
            logging.getLogger(__name__).warning("%s: left out, smaller than a patch", group[0])
            return None
        dtype = np.uint8 if infrared.dtype == visible.dtype == np.uint8 else np.uint16
        return np.stack([at_depth(grey, dtype) for grey in (infrared, visible)])

    groups = find_groups(folders, ("ir", "vis"))
    return write_set("crops", {"size": size, "stride": stride}, groups, render, to)


class Crops:
    """The patches of one part of a set, each (2, size, size): infrared, then visible."""

    def __init__(self, shards: Sequence[Shard], size: int, stride: int) -> None:
        self._shards, self._size, self._stride = shards, size, stride
        self._grids = (np.array([shard.shape[1:] for shard in shards]) - size) // stride + 1
        self._starts = np.cumsum([0, *self._grids.prod(axis=1)])

    def __len__(self) -> int:
        return int(self._starts[-1])

    def __getitem__(self, index: int) -> Array:
        picture = int(np.searchsorted(self._starts, index, side="right")) - 1
        cell = divmod(index - self._starts[picture], self._grids[picture][1])
        rows, columns = (slice(n * self._stride, n * self._stride + self._size) for n in cell)
        return to_unit(np.asarray(self._shards[picture].open()[:, rows, columns]))
