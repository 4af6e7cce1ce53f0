"""What the sensor adds to every frame, and alignment would draw out into trails."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fusekit.align.dust import Speck, find_dust
from fusekit.align.hot_pixels import HotPixels, confirmed, suspects
from fusekit.align.motion import Sketch
from fusekit.arrays import Array, Image

_DUST_SAMPLES, _LEAST_SAMPLES = 5, 3


@dataclass(frozen=True, eq=False)
class Blemishes:
    hot_pixels: HotPixels = field(default_factory=HotPixels.none)
    dust: tuple[Speck, ...] = ()

    def __bool__(self) -> bool:
        return bool(len(self.hot_pixels) or self.dust)

    def removed_from(self, pixels: Array, black: float = 0) -> Array:
        if not self:
            return pixels
        pixels = pixels.copy()
        self.hot_pixels.repair(pixels)
        for speck in self.dust:
            speck.repair(pixels, black)
        return pixels

    def as_json(self) -> dict[str, Any]:
        dust = [
            {
                "at": [speck.left, speck.top],
                "size": speck.passed.shape[::-1],
                "reduction": speck.reduction,
                "passed": base64.b64encode(speck.passed.tobytes()).decode(),
            }
            for speck in self.dust
        ]
        points = np.stack([self.hot_pixels.columns, self.hot_pixels.rows], axis=1)
        return {"hot_pixels": points.tolist(), "dust": dust} if self else {}

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Blemishes":
        def speck(entry: dict[str, Any]) -> Speck:
            passed = np.frombuffer(base64.b64decode(entry["passed"]), np.uint8)
            left, top, reduction = map(int, (*entry["at"], entry["reduction"]))
            return Speck(left, top, reduction, passed.reshape(entry["size"][::-1]))

        columns, rows = np.array(content.get("hot_pixels", []), int).reshape(-1, 2).T
        return cls(HotPixels(rows, columns), tuple(map(speck, content.get("dust", []))))


class SensorWatch:
    """Notes what it needs of the frames as they stream by, before their motion is known."""

    def __init__(self, frame: Array, count: int, *, for_dust: bool) -> None:
        self._suspects = suspects(frame)
        self._sampled = np.linspace(0, count - 1, _DUST_SAMPLES if for_dust else 0).round()
        self._heights: dict[int, Array] = {}
        self._greys: dict[int, Image] = {}
        self._reduction = 1

    def see(self, frame: Array, sketch: Sketch) -> Sketch:
        """Takes the frames in their order, and passes each sketch on."""
        index = len(self._heights)
        self._heights[index] = self._suspects.heights(frame)
        if index in self._sampled:
            self._greys[index] = sketch.greys[0].astype(np.float16)
            self._reduction = sketch.reduction
        return sketch

    def blemishes(self, matrices: Mapping[int, Array]) -> Blemishes:
        """`matrices` align the frames that are used."""
        used = [index for index in matrices if index in self._greys]
        greys = (self._greys.pop(index).astype(np.float32) for index in used)
        moves = [matrices[index] for index in used]
        dust = find_dust(greys, moves, self._reduction) if len(used) >= _LEAST_SAMPLES else []
        hot_pixels = confirmed(self._suspects, self._heights, matrices)
        # The smallest specks pass for dead pixels, and must not be brightened twice.
        sound = np.ones(len(hot_pixels), bool)
        for speck in dust:
            sound &= ~speck.darkens(hot_pixels.columns, hot_pixels.rows)
        return Blemishes(hot_pixels[sound], tuple(dust))
