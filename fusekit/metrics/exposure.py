"""MEF-SSIM (doi:10.1109/TIP.2015.2442920).

Each window of the result is compared with a weighted sum of the sources' windows. All that it takes
of that sum follows from the sources' covariances, so no window is ever built.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.metrics.planes import Grid, Planes, Undefined
from fusekit.metrics.tiles import Tile, averaged
from fusekit.metrics.windows import NO_VARIANCE, Moments, Window

_BOX, _BELL = Window(11), Window(11, 1.5)
_SCALE_WEIGHTS = np.array([0.0448, 0.2856, 0.3001])
_STABILISER = (0.03 * 255) ** 2
_MOST_SOURCES = 16


def _variance_of_sum(
    parts: Sequence[Moments], weights: Sequence[Array], cross: list[Array]
) -> Array:
    total = sum(w * w * part.variance for part, w in zip(parts, weights, strict=True))
    for (first, second), covariance in zip(combinations(weights, 2), cross, strict=True):
        total += 2 * first * second * covariance
    variance: Array = np.maximum(total, 0)
    return variance


def _covariances(parts: Sequence[Moments]) -> list[Array]:
    return [first.covariance(second) for first, second in combinations(parts, 2)]


def _weights(sources: Sequence[Array]) -> list[Array]:
    """Of each source in the ideal window, which has the contrast of the strongest."""
    parts = [Moments(source, _BOX) for source in sources]
    cross = _covariances(parts)
    variances = [part.variance * (part.variance > NO_VARIANCE) for part in parts]
    deviations = [np.sqrt(variance) for variance in variances]
    together = np.sqrt(np.maximum(sum(variances) + 2 * sum(cross), 0))
    consistency = (together + 1e-16) / (sum(deviations) + 1e-16)
    # The more the sources agree, the more the strongest counts; a power of 10 is the most.
    power = np.tan(np.minimum(consistency * (math.pi / 2), math.atan(10)).astype(np.float32))
    contrasts = [deviation + 0.001 / _BOX.side for deviation in deviations]
    weights = [(np.exp(power * np.log(c, dtype=np.float32)) + 2.2e-16) / c for c in contrasts]
    total = sum(weights)
    weights = [weight / total for weight in weights]
    variance = _variance_of_sum(parts, weights, cross)
    gain = np.max(contrasts, axis=0) / np.sqrt(variance + NO_VARIANCE) * (variance > NO_VARIANCE)
    return [weight * gain for weight in weights]


def _one_scale(grids: Sequence[Grid]) -> float:
    def similarity(tile: Tile) -> float:
        result, *sources = (grid.values(tile) for grid in grids)
        weights = _weights(sources)
        fused, parts = Moments(result, _BELL), [Moments(source, _BELL) for source in sources]
        covariance = sum(w * part.covariance(fused) for part, w in zip(parts, weights, strict=True))
        variance = _variance_of_sum(parts, weights, _covariances(parts)) + fused.variance
        return float(((2 * covariance + _STABILISER) / (variance + _STABILISER)).sum())

    return float(averaged(similarity, grids[0].samples.shape, _BOX.side - 1))


def mef_ssim(scene: Planes) -> float:
    scene.require_size(44)
    if len(scene.sources) > _MOST_SOURCES:
        raise Undefined(f"it takes at most {_MOST_SOURCES} sources")
    grids: list[Grid] = [scene.fused, *scene.sources]
    terms = [_one_scale(grids)]
    for _ in _SCALE_WEIGHTS[1:]:
        grids = [grid.halved(False, cv2.BORDER_REPLICATE) for grid in grids]
        terms.append(_one_scale(grids))
    # A negative term has no fractional power; it counts as no similarity.
    return float(np.prod(np.maximum(terms, 0) ** (_SCALE_WEIGHTS / _SCALE_WEIGHTS.sum())))
