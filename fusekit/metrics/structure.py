"""SSIM and the metrics built on it."""

import math
from collections.abc import Callable, Sequence
from statistics import fmean

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.metrics.edges import length
from fusekit.metrics.planes import Grid, Plane, Planes, shared
from fusekit.metrics.tiles import Tile, averaged, summed, widened
from fusekit.metrics.windows import NO_VARIANCE, Moments, Window

_WANG = Window(11, 1.5)
_SCALE_WEIGHTS = (0.0448, 0.2856, 0.3001, 0.2363, 0.1333)


def _terms(first: Moments, second: Moments, c1: float, c2: float) -> tuple[Array, Array]:
    """SSIM's luminance and contrast-structure maps."""
    luminance = (2 * first.mean * second.mean + c1) / (
        first.mean_squared + second.mean_squared + c1
    )
    structure = (2 * first.covariance(second) + c2) / (first.variance + second.variance + c2)
    return luminance, structure


def _mean_terms(
    sources: Sequence[Grid], fused: Grid, window: Window = _WANG, data_range: float = 255
) -> Array:
    """A row for each source: its mean SSIM, and its mean contrast-structure term."""
    c1, c2 = (0.01 * data_range) ** 2, (0.03 * data_range) ** 2
    if window.sigma is None:
        # The same as scaling the variances up to sample variances, as scikit-image does.
        c2 *= 1 - 1 / window.side**2

    def sums(tile: Tile) -> list[tuple[float, float]]:
        of_fused = Moments(fused.values(tile), window)
        terms = (_terms(Moments(s.values(tile), window), of_fused, c1, c2) for s in sources)
        return [((luminance * structure).sum(), structure.sum()) for luminance, structure in terms]

    return averaged(sums, fused.samples.shape, window.side - 1)


@shared
def _full_size_terms(scene: Planes) -> Array:
    scene.require_size(_WANG.side)
    return _mean_terms(scene.sources, scene.fused)


def ssim(scene: Planes) -> float:
    """doi:10.1109/TIP.2003.819861"""
    if scene.protocol.ssim_uniform:
        scene.require_size(7)
        terms = _mean_terms(scene.sources, scene.fused, Window(7), scene.protocol.ssim_range)
    else:
        terms = _full_size_terms(scene)
    return float(terms[:, 0].sum() if scene.protocol.ssim_summed else terms[:, 0].mean())


def _smaller_scales(grid: Grid, count: int) -> list[Grid]:
    scales = [grid]
    for _ in range(count):
        # An odd side gains a leading line of zeros, as in pytorch-msssim.
        scales.append(scales[-1].halved(True, cv2.BORDER_CONSTANT))
    return scales[1:]


def ms_ssim(scene: Planes) -> float:
    """doi:10.1109/ACSSC.2003.1292216. Scales too small for the window give up their weight."""
    full_size = _full_size_terms(scene)
    count = sum(math.ceil(min(scene.shape) / 2**scale) >= _WANG.side for scale in range(5))
    weights = np.array(_SCALE_WEIGHTS[:count]) * sum(_SCALE_WEIGHTS) / sum(_SCALE_WEIGHTS[:count])
    fused_scales = _smaller_scales(scene.fused, count - 1)
    values = []
    for source, first in zip(scene.sources, full_size, strict=True):
        terms = [first]
        for image, fused in zip(_smaller_scales(source, count - 1), fused_scales, strict=True):
            terms.extend(_mean_terms([image], fused))
        factors = [structure for _, structure in terms[:-1]] + [terms[-1][0]]
        # A negative term has no fractional power; it counts as no similarity.
        values.append(float(np.prod(np.maximum(factors, 0) ** weights)))
    return fmean(values)


def _bare_ssim(first: Moments, second: Moments, constant: float) -> Array:
    """SSIM with a vanishing constant, under which rounding noise would decide flat windows."""
    with np.errstate(divide="ignore", invalid="ignore"):
        luminance, structure = _terms(first, second, constant, constant)
    np.putmask(structure, first.variance + second.variance < NO_VARIANCE, 1)
    similarity: Array = luminance * structure
    return similarity


def _by_variance(first: Moments, second: Moments, of_first: Array, of_second: Array) -> Array:
    """Mix two maps by the sources' local variances, or evenly where both are flat."""
    total = first.variance + second.variance
    share = np.divide(
        first.variance, total, out=np.full_like(total, 0.5), where=total > NO_VARIANCE
    )
    mixed: Array = of_second + share * (of_first - of_second)
    return mixed


def qy(scene: Planes) -> float:
    """doi:10.1016/j.inffus.2006.09.001"""
    window, constant = Window(7, 1.5), 2e-16
    scene.require_size(window.side)

    def quality(tile: Tile) -> float:
        a, b, fused = (Moments(p.values(tile), window) for p in (*scene.sources, scene.fused))
        of_a, of_b = _bare_ssim(a, fused, constant), _bare_ssim(b, fused, constant)
        redundant = _bare_ssim(a, b, constant) >= 0.75
        mixed = np.where(redundant, _by_variance(a, b, of_a, of_b), np.maximum(of_a, of_b))
        return float(mixed.sum())

    return float(averaged(quality, scene.shape, window.side - 1))


def _weighted_quality(scene: Planes, image: Callable[[Plane, Tile], Array]) -> float:
    window, constant = Window(8), (255e-6) ** 2

    def sums(tile: Tile) -> tuple[float, float]:
        a, b, fused = (Moments(image(p, tile), window) for p in (*scene.sources, scene.fused))
        of_a, of_b = _bare_ssim(a, fused, constant), _bare_ssim(b, fused, constant)
        saliency = np.maximum(a.variance, b.variance)
        # The survey's code gives windows that are zero in both sources this weight.
        np.putmask(saliency, a.mean + b.mean < NO_VARIANCE, 0.5)
        return (saliency * _by_variance(a, b, of_a, of_b)).sum(), saliency.sum()

    total, weight = summed(sums, scene.shape, window.side - 1)
    return float(total / weight)


def _prewitt_edges(plane: Plane, tile: Tile) -> Array:
    step, flat, (wide, own) = np.array([-1.0, 0, 1]), np.ones(3), widened(tile, 1)
    across, down = (
        cv2.sepFilter2D(plane.samples[wide], cv2.CV_32F, x, y, borderType=cv2.BORDER_CONSTANT)
        for x, y in ((step, flat), (flat, step))
    )
    return (length(across, down) / plane.per_level)[own].astype(np.float64)


def qe(scene: Planes) -> float:
    """doi:10.1109/ICIP.2003.1247209"""
    scene.require_size(8)
    scene.require_detail()
    return _weighted_quality(scene, Plane.values) * _weighted_quality(scene, _prewitt_edges)
