"""Visual information fidelity, in the pixel domain (doi:10.1109/TIP.2005.859378), and VIFF."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from fusekit.arrays import Array
from fusekit.metrics.planes import Grid, Plane, Planes, Undefined, shared_map
from fusekit.metrics.tiles import Tile, mapped, summed
from fusekit.metrics.windows import Moments, Window

_WINDOWS = [Window(side, side / 5) for side in (17, 9, 5, 3)]
_EYE_NOISE = 2
_TINY = 1e-10
_VIFF_NOISE = 0.005 * 255**2
_VIFF_WEIGHTS = (1, 0, 0.15, 1)


def _decimated(grid: Grid, window: Window) -> Grid:
    """Every other of the local means."""

    def means(tile: Tile) -> Array:
        rows, columns = (slice(2 * run.start, 2 * run.stop + window.side - 2) for run in tile)
        return window.mean(grid.values((rows, columns)))[::2, ::2]

    shape = [(side - window.side) // 2 + 1 for side in grid.samples.shape]
    return Grid(mapped(means, shape, np.float64), 1)


@shared_map
def _smaller_scales(plane: Plane) -> list[Grid]:
    scales: list[Grid] = [plane]
    for window in _WINDOWS[1:]:
        scales.append(_decimated(scales[-1], window))
    return scales[1:]


def _by_scale(fused: Plane, sources: Sequence[Plane]) -> Iterator[tuple[Grid, ...]]:
    return zip(*([plane, *_smaller_scales(plane)] for plane in (fused, *sources)), strict=True)


def _total(
    measure: Callable[[list[Moments], Moments], ArrayLike], grids: Sequence[Grid], window: Window
) -> Array:
    def of_tile(tile: Tile) -> ArrayLike:
        fused, *sources = (Moments(grid.values(tile), window) for grid in grids)
        return measure(sources, fused)

    return summed(of_tile, grids[0].samples.shape, window.side - 1)


def _information(source: Moments, fused: Moments) -> tuple[float, float]:
    """What the eye could learn about the source from the result, and from the source itself."""
    covariance = np.maximum(source.covariance(fused), 0)
    variance = source.variance * (source.variance >= _TINY)
    explained = (covariance / (variance + _TINY)) ** 2 * variance
    noise = np.maximum(fused.variance - explained, 0) + _EYE_NOISE
    return np.log(1 + explained / noise).sum(), np.log(1 + variance / _EYE_NOISE).sum()


def _of_each(sources: list[Moments], fused: Moments) -> list[tuple[float, float]]:
    return [_information(source, fused) for source in sources]


def vif(scene: Planes) -> float:
    scene.require_size(41)
    if any(source.is_flat for source in scene.sources):
        raise Undefined("a flat source holds no information")
    total = 0.0
    for first in range(0, len(scene.sources), 2):  # The scales of a whole stack might not fit.
        scales = zip(
            _by_scale(scene.fused, scene.sources[first : first + 2]), _WINDOWS, strict=True
        )
        kept, held = np.sum([_total(_of_each, *scale) for scale in scales], axis=0).T
        total += float((kept / held).sum())
    return total


def _of_weakest(sources: list[Moments], fused: Moments) -> tuple[float, float]:
    """As `_information`, for the source with the least gain at each place; the last if they tie."""
    gain, variance = np.full_like(fused.variance, np.inf), fused.variance.copy()
    has_detail = fused.variance >= _TINY
    for source in sources:
        own = source.variance * (source.variance >= _TINY)
        covariance = source.covariance(fused)
        own_gain = covariance / (own + _TINY) * ((covariance > _TINY) & has_detail & (own > 0))
        np.putmask(variance, own_gain <= gain, own)
        np.minimum(gain, own_gain, out=gain)
    explained = gain * gain * variance
    noise = np.maximum(fused.variance - explained, 0) + _VIFF_NOISE
    # The authors add 1e-7 to each logarithm in base 10.
    floor = 1e-7 * np.log(10) * gain.size
    kept, held = np.log(1 + explained / noise).sum(), np.log(1 + variance / _VIFF_NOISE).sum()
    return float(kept + floor), float(held + floor)


def viff(scene: Planes) -> float:
    """doi:10.1016/j.inffus.2011.08.002"""
    scene.require_size(41)
    scene.require_detail()
    scales, total = _by_scale(scene.fused, scene.sources), 0.0
    for grids, window, weight in zip(scales, _WINDOWS, _VIFF_WEIGHTS, strict=True):
        if weight:
            kept, held = _total(_of_weakest, grids, window)
            total += weight * float(kept / held)
    return total / sum(_VIFF_WEIGHTS)
