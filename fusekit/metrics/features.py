"""Feature mutual information, in the 3×3 windows of Fast-FMI (doi:10.1109/ICAICT.2014.7036000)."""

from collections.abc import Callable
from statistics import fmean

import cv2
import numpy as np

from fusekit.arrays import Array, strips
from fusekit.metrics.edges import sobel
from fusekit.metrics.planes import Plane, Planes, shared_map
from fusekit.metrics.tiles import Tile, each, mapped, widened

_CELLS = 9
_PATTERNS = 2**_CELLS
# Each of this many windows has a joint distribution of 81 cells; together they fit the cache.
_AT_ONCE = 1024


def _bits(shares: Array) -> Array:
    """The mix of two distributions can dip below zero, where the authors take the real part."""
    shares = shares.reshape(-1, shares.shape[-1])
    bits: Array = -(shares * np.log2(np.abs(shares) + 1e-30)).sum(axis=0)
    return bits


def _as_shares(windows: Array) -> Array:
    lifted = windows - windows.min(axis=0)
    lifted += ~lifted.any(axis=0)
    shares: Array = (lifted / lifted.sum(axis=0)).astype(np.float32)
    return shares


def _spread(shares: Array) -> Array:
    places = np.arange(_CELLS, dtype=np.float32)[:, None]
    spread: Array = np.sqrt((shares * (places - (shares * places).sum(axis=0)) ** 2).sum(axis=0))
    return spread


def _ratio(above: Array, below: Array) -> Array:
    ratio: Array = np.divide(above, below, out=np.zeros_like(above), where=np.abs(below) > 1e-12)
    return ratio


def _shared_information(first: Array, second: Array) -> Array:
    """Normalised MI of windows, a column each, whose values are taken as distributions.

    Their joint distribution mixes independence with a Fréchet bound, to have their correlation.
    """
    a, b = _as_shares(first), _as_shares(second)
    da, db = a - np.float32(1 / _CELLS), b - np.float32(1 / _CELLS)
    correlation = _ratio((da * db).sum(axis=0), np.sqrt((da**2).sum(axis=0) * (db**2).sum(axis=0)))
    # The lower bound is the upper one with one distribution reversed.
    b = np.where(correlation < 0, b[::-1], b)
    below_a, below_b = a.cumsum(axis=0)[:, None], b.cumsum(axis=0)[None]
    bound = np.minimum(below_a, below_b)
    covariance = (bound - below_a * below_b).sum(axis=(0, 1))
    mix = _ratio(np.abs(correlation) * _spread(a) * _spread(b), covariance)
    bound -= np.maximum(below_a - a[:, None], below_b - b[None])
    joint = mix * np.maximum(bound, 0) + ((1 - mix) * a)[:, None] * b[None]
    own = _bits(a) + _bits(b)
    information = 2 * _ratio(own - _bits(joint), own)
    return np.where((first == second).all(axis=0), 1, information)


def _in_runs(first: Array, second: Array) -> Array:
    runs = (np.s_[:, start : start + _AT_ONCE] for start in range(0, first.shape[1], _AT_ONCE))
    return np.concatenate([_shared_information(first[run], second[run]) for run in runs])


def _windows(image: Array) -> list[Array]:
    """Each cell of every window, down the window's columns."""
    height, width = image.shape
    return [image[y : height - 2 + y, x : width - 2 + x] for x in range(3) for y in range(3)]


def _thin_edges(plane: Plane) -> Array:
    """MATLAB's `edge`: where the squared Sobel response peaks, at over four times its mean."""

    def squared_peaks(tile: Tile) -> Array:
        """The squared response, negated where it does not peak."""
        around, own = widened(tile, 1)
        across, down = (part * part for part in sobel(plane, around, cv2.BORDER_REPLICATE))
        squares, wide, tall = across + down, across >= down, across <= down
        for peaks, values in (wide.T, squares.T), (tall, squares):
            falls = values[:-1] > values[1:]
            peaks[:-1] &= falls
            peaks[1:] &= ~falls
        signed: Array = np.where(wide | tall, squares, -squares)
        return signed[own]

    squares = mapped(squared_peaks, plane.samples.shape, np.float32)
    thin: Array = squares > 4 * cv2.norm(squares, cv2.NORM_L1) / squares.size
    return thin


@shared_map
def _edge_patterns(plane: Plane) -> Array:
    """Each window of the edge map as a number of nine bits."""
    across, down = np.array([1.0, 8, 64]), np.array([1.0, 2, 4])
    return cv2.sepFilter2D(_thin_edges(plane).view(np.uint8), cv2.CV_16U, across, down)[1:-1, 1:-1]


def fmi(scene: Planes) -> float:
    """Of edge maps, which have few enough kinds of window to score each pair of them once."""
    scene.require_size(3)
    scene.require_detail()
    fused, counts = _edge_patterns(scene.fused), np.zeros((_PATTERNS, _PATTERNS))
    for source in scene.sources:
        pair = [_edge_patterns(source), fused]
        counts += cv2.calcHist(pair, [0, 1], None, [_PATTERNS] * 2, [0, _PATTERNS] * 2)
    pairs = np.nonzero(counts)
    windows = ((codes >> np.arange(_CELLS)[:, None] & 1).astype(np.float32) for codes in pairs)
    return float(np.average(_in_runs(*windows), weights=counts[pairs]))


def _of_features(scene: Planes, features: Callable[[Array], Array]) -> float:
    scene.require_size(3)
    scene.require_detail()
    fused = features(scene.fused.values())

    def of_source(source: Plane) -> float:
        own, total = features(source.values()), 0.0
        for rows in strips(fused.shape, 2):
            pair = (np.reshape(_windows(image[rows]), (_CELLS, -1)) for image in (own, fused))
            total += float(_in_runs(*pair).sum(dtype=np.float64))
        return total / int(fused[2:, 2:].size)

    return fmean(each(of_source, scene.sources))


def fmi_dct(scene: Planes) -> float:
    from scipy.fft import dctn

    return _of_features(scene, lambda image: dctn(image, norm="ortho"))


def fmi_wavelet(scene: Planes) -> float:
    import pywt

    def bands(image: Array) -> Array:
        coarse, (horizontal, vertical, diagonal) = pywt.dwt2(image, "dmey")
        return np.block([[coarse, horizontal], [vertical, diagonal]])

    return _of_features(scene, bands)
