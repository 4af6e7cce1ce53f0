"""Scores a focus stack's result against the sharpest frame at each place. It is fusekit's own.

The published metrics count every frame alike. Most frames of a stack are blurred at any one place,
so those metrics prefer the blurred mean.
"""

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.metrics.planes import Plane, Planes, Undefined
from fusekit.metrics.tiles import Tile, summed, widened

_REACH = 12


def sharpest(scene: Planes) -> float:
    """1 − Σ|∇F − ∇S|² / Σ(|∇F|² + |∇S|²): blur, noise and halos all lower it."""

    def sums(tile: Tile) -> list[float]:
        wide, own = widened(tile, _REACH + 1)
        found = _slopes(scene.fused, wide)
        most, wanted = np.zeros_like(found[0]), np.zeros_like(found)
        for source in scene.sources:
            down, across = slopes = _slopes(source, wide)
            energy = cv2.GaussianBlur(down * down + across * across, (2 * _REACH + 1,) * 2, 3)
            leads = (energy > most).view(np.uint8)
            for part, kept in zip(slopes, wanted, strict=True):
                cv2.copyTo(part, leads, kept)
            np.maximum(most, energy, out=most)
        return [
            sum(cv2.norm(part[own], cv2.NORM_L2SQR) for part in slopes)
            for slopes in (found, wanted, found - wanted)
        ]

    found, wanted, missed = summed(sums, scene.shape)
    if not wanted:
        raise Undefined("every source is flat")
    return float(1 - missed / (found + wanted))


def _slopes(plane: Plane, tile: Tile) -> Array:
    """Differences of neighbouring pixels: a wider operator would miss the finest blur."""
    values = plane.values(tile, np.float32)
    slopes = np.zeros((2, *values.shape), np.float32)
    np.subtract(values[1:], values[:-1], out=slopes[0, 1:])
    np.subtract(values[:, 1:], values[:, :-1], out=slopes[1, :, 1:])
    return slopes
