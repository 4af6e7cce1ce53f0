"""What a metric is given: grey planes that remember what has been computed from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import DTypeLike

from fusekit.arrays import Array, peak_of
from fusekit.metrics.protocols import Protocol
from fusekit.metrics.tiles import Tile, mapped

T = TypeVar("T")


class Undefined(Exception):
    """The metric has no value for these pictures. The message says why."""


@dataclass(eq=False)
class Grid:
    """Samples of any type, which metrics read on a scale of 0 to 255."""

    samples: Array
    per_level: int

    def values(self, part: Tile | slice = slice(None), dtype: DTypeLike = np.float64) -> Array:
        values = self.samples[part].astype(dtype)
        if self.per_level > 1:
            values /= self.per_level
        return values

    def halved(self, leads: bool, border: int) -> "Grid":
        """The means of 2×2 blocks. An odd side gains a line, which `leads` or follows it."""
        down, across = (side % 2 for side in self.samples.shape)
        top, left = (down, across) if leads else (0, 0)
        even = cv2.copyMakeBorder(self.samples, top, down - top, left, across - left, border)
        rows = np.add(even[::2], even[1::2], dtype=np.float32)
        return Grid(rows[:, ::2] + rows[:, 1::2], 4 * self.per_level)


class Plane(Grid):
    """One grey picture, as uint8 or uint16 samples."""

    def __init__(self, samples: Array, keeps_maps: bool = True) -> None:
        super().__init__(np.ascontiguousarray(samples), peak_of(samples.dtype) // 255)
        self.is_flat = bool(self.samples.min() == self.samples.max())
        self.keeps_maps = keeps_maps
        self.memory: dict[object, Any] = {}


@dataclass(frozen=True, eq=False)
class Planes:
    sources: Sequence[Plane]
    fused: Plane
    protocol: Protocol
    memory: dict[object, Any] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self.fused.samples.shape
        return shape

    def require_size(self, side: int) -> None:
        if min(self.shape) < side:
            raise Undefined(f"it needs at least {side}×{side} pixels")

    def require_detail(self) -> None:
        if all(source.is_flat for source in self.sources):
            raise Undefined("every source is flat")


Owner = TypeVar("Owner", Plane, Planes)


def shared(compute: Callable[[Owner], T]) -> Callable[[Owner], T]:
    """Compute a small result once for each plane or scene."""

    @wraps(compute)
    def recall(owner: Owner) -> T:
        if compute not in owner.memory:
            owner.memory[compute] = compute(owner)
        result: T = owner.memory[compute]
        return result

    return recall


def shared_map(compute: Callable[[Plane], T]) -> Callable[[Plane], T]:
    """As `shared`, for results of the picture's size: large jobs can't afford to keep those."""
    recall = shared(compute)
    return lambda plane: recall(plane) if plane.keeps_maps else compute(plane)


@shared_map
def levels(plane: Plane) -> Array:
    """The plane rounded to 8 bits."""
    if plane.per_level == 1:
        return plane.samples
    return cv2.convertScaleAbs(plane.samples, alpha=1 / plane.per_level)


@shared
def stretched(plane: Plane) -> Plane:
    """The plane stretched to fill 0 to 255, with halves rounded up as MATLAB does."""
    if plane.is_flat:
        raise Undefined("a flat picture cannot be stretched to 0–255")
    low, high = int(plane.samples.min()), int(plane.samples.max())
    if (low, high, plane.per_level) == (0, 255, 1):
        return Plane(plane.samples, plane.keeps_maps)
    table = np.floor((np.arange(high + 1) - low) / (high - low) * 255 + 0.5).clip(0)
    lookup, samples = table.astype(np.uint8).take, plane.samples
    filled = mapped(lambda tile: lookup(samples[tile]), samples.shape, np.uint8)
    return Plane(filled, plane.keeps_maps)
