"""Zhao, Laganière and Liu's metric: how the result's phase congruency follows the sources'."""

from collections.abc import Sequence

import numpy as np

from fusekit.arrays import Array
from fusekit.metrics.congruency import TINY, congruency
from fusekit.metrics.planes import Planes, Undefined
from fusekit.metrics.tiles import Tile, summed, widened
from fusekit.metrics.windows import Window

_FEATURE_THRESHOLD = 0.1
_WINDOW = Window(11, 1.5)


def _best_correlations(candidates: Sequence[Array], masks: Sequence[Array], fused: Array) -> Array:
    """The result's best local correlation with any candidate."""
    fused_mean = _WINDOW.padded(fused)
    fused_variance = _WINDOW.padded(fused * fused) - fused_mean * fused_mean
    best = np.full_like(fused, -np.inf)
    for candidate, mask in zip(candidates, masks, strict=True):
        feature = candidate * mask
        mean = _WINDOW.padded(feature)
        variance = _WINDOW.padded(feature * feature) - mean * mean
        covariance = _WINDOW.padded(feature * fused) - mean * fused_mean
        correlation = (covariance + TINY) / (np.sqrt(np.abs(variance * fused_variance)) + TINY)
        np.maximum(best, correlation * mask, out=best)
    return best


def qp(scene: Planes) -> float:
    scene.require_size(_WINDOW.side)
    scene.require_detail()
    features = [congruency(plane) for plane in (*scene.sources, scene.fused)]

    def sums(tile: Tile) -> list[float]:
        wide, own = widened(tile, _WINDOW.side // 2)
        first, second, fused = (maps[:, *wide] for maps in features)
        masks = [maps[0] > _FEATURE_THRESHOLD for maps in (first, second)]
        masks.append(masks[0] | masks[1])
        leading = np.where(first[0] > second[0], first, second)
        best = (
            _best_correlations(candidates, masks, of_fused)
            for *candidates, of_fused in zip(first, second, leading, fused, strict=True)
        )
        return [part[own].sum(dtype=np.float64) for part in (masks[2], *best)]

    count, *totals = summed(sums, scene.shape)
    if count == 0:
        raise Undefined("no source has a feature that stands out from its noise")
    return float(np.prod(totals / count))
