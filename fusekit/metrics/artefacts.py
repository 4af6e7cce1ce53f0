"""Edges that a fusion adds (doi:10.1007/s11760-012-0361-x)."""

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.metrics.edges import length, sobel
from fusekit.metrics.planes import Plane, Planes
from fusekit.metrics.tiles import Tile, summed, widened

# In Sobel responses, which are eight times the slope: edges start at 2 levels a pixel.
_FAINTEST = 16
_FAINT_WEIGHT = np.float32(0.001 * 8**1.5)


def _kept(ratio: Array, turn: Array) -> Array:
    """How much of an edge is kept, by its strength's ratio and the angle by which it turned."""
    agreement = np.abs(np.abs(np.abs(turn) - np.pi) - np.pi / 2) * (2 / np.pi)
    loss = (1 + np.exp(-19 * (ratio - 0.5))) * (1 + np.exp(-22 * (agreement - 0.5)))
    kept: Array = np.sqrt(0.9999 * 0.9995 / loss)
    return kept


def _rounded_sobel(plane: Plane, tile: Tile) -> tuple[Array, Array]:
    """From 0 to 1, and summed in MATLAB's order, so that rounding breaks ties as it does there."""
    wide, own = widened(tile, 1)
    unit = np.pad(plane.samples[wide], 1, "reflect") / (255 * plane.per_level)
    smooth, step = unit[:-2] + 2 * unit[1:-1] + unit[2:], unit[2:] - unit[:-2]
    across, down = smooth[:, 2:] - smooth[:, :-2], step[:, :-2] + 2 * step[:, 1:-1] + step[:, 2:]
    return across[own], down[own]


def nabf(scene: Planes) -> float:
    """The loss of the sources' edges, where the result's are stronger than every source's."""
    scene.require_size(2)
    scene.require_detail()
    on_unit = scene.protocol.nabf_on_unit_scale

    def sums(tile: Tile) -> tuple[float, float]:
        fused, *gradients = (
            _rounded_sobel(plane, tile) if on_unit else sobel(plane, tile, cv2.BORDER_REFLECT_101)
            for plane in (scene.fused, *scene.sources)
        )
        added = total = 0.0
        fused_strength, strengths = length(*fused), [length(*own) for own in gradients]
        at = np.flatnonzero(fused_strength > np.max(strengths, axis=0))
        fused_angle = np.arctan2(*(part.take(at) for part in fused))
        for gradient, strength in zip(gradients, strengths, strict=True):
            weight = np.where(strength >= _FAINTEST, strength * np.sqrt(strength), _FAINT_WEIGHT)
            turn = np.arctan2(*(part.take(at) for part in gradient)) - fused_angle
            kept = _kept(strength.take(at) / fused_strength.take(at), turn)
            added += float(((1 - kept) * weight.take(at)).sum())
            total += float(weight.sum())
        return added, total

    added, total = summed(sums, scene.shape)
    return float(added / total)
