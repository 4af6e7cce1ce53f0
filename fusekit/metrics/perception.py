"""Metrics that weigh spatial frequencies by the eye's contrast sensitivity."""

import math
from collections.abc import Callable

import numpy as np

from fusekit.arrays import Array
from fusekit.metrics.edges import sobel
from fusekit.metrics.planes import Plane, Planes, shared, shared_map, stretched
from fusekit.metrics.tiles import Tile, averaged, each, mapped, runs, widened
from fusekit.metrics.windows import Window

_BLOCK = 16
_LINES_AT_ONCE = 128
_CENTRE, _SURROUND = Window(31, 2), Window(31, 4)


def _filtered(image: Array, gains: Callable[[Array], Array], most_cycles: int) -> Array:
    """Weigh each frequency, in cycles a picture. Those past `most_cycles` have no gain to speak of.

    The gains don't grow with the picture, so most columns of a large one's spectrum are never made.
    """
    height, width = image.shape
    down = np.fft.fftfreq(height, 1 / height).astype(np.float32)[:, None]
    across = np.arange(min(width // 2, most_cycles) + 1, dtype=np.float32)
    spectrum = np.empty((height, len(across)), np.complex64)
    seen = np.empty(image.shape, np.float32)

    # Under any other norm NumPy makes one of the two transforms in double precision.
    def forward(rows: slice) -> None:
        spectrum[rows] = np.fft.rfft(image[rows].astype(np.float32), norm="ortho")[:, : len(across)]

    def weigh(columns: slice) -> None:
        terms = np.fft.fft(spectrum[:, columns], axis=0, norm="ortho")
        passed = np.abs(down[:, 0]) <= most_cycles
        terms[~passed] = 0
        terms[passed] *= gains(np.sqrt(down[passed] ** 2 + across[columns] ** 2))
        spectrum[:, columns] = np.fft.ifft(terms, axis=0, norm="ortho")

    def back(rows: slice) -> None:
        # Left to pad it itself, NumPy takes four times as long on a prime width.
        terms = np.pad(spectrum[rows], [(0, 0), (0, width // 2 + 1 - len(across))])
        seen[rows] = np.fft.irfft(terms, width, norm="ortho")

    for step, lines in (forward, height), (weigh, len(across)), (back, height):
        each(step, runs(lines, _LINES_AT_ONCE))
    return seen


def _gaussian_mass(window: Window) -> float:
    """The sum of the window's taps, which the published code does not scale to 1."""
    assert window.sigma
    offsets = np.arange(window.side) - window.side // 2
    taps = np.exp(-0.5 * (offsets / window.sigma) ** 2) / (window.sigma * math.sqrt(2 * math.pi))
    return float(taps.sum() ** 2)


def _difference_of_gaussians(cycles: Array) -> Array:
    radius = cycles / 15
    gains: Array = np.exp(-((radius / 15.3870) ** 2))
    return gains - 0.7622 * np.exp(-np.minimum((radius / 1.3456) ** 2, 60))


@shared_map
def _masked_contrast(plane: Plane) -> Array:
    seen = _filtered(stretched(plane).samples, _difference_of_gaussians, 1000)

    def masked(tile: Tile) -> Array:
        wide, own = widened(tile, _SURROUND.side // 2)
        centre, surround = (
            window.padded(seen[wide])[own] * _gaussian_mass(window)
            for window in (_CENTRE, _SURROUND)
        )
        np.putmask(surround, surround == 0, 1e-10)
        # The floor keeps the ratios of zero contrasts defined, and their squares within float32.
        contrast: Array = np.abs(centre / surround - 1).clip(1e-7, 1e12)
        squared = contrast * contrast
        contrast *= squared / (squared + 1e-4)
        return contrast

    return mapped(masked, seen.shape, np.float32)


def qcb(scene: Planes) -> float:
    """doi:10.1016/j.imavis.2007.12.002"""
    contrasts = [_masked_contrast(plane) for plane in (scene.fused, *scene.sources)]

    def quality(tile: Tile) -> float:
        fused, a, b = (contrast[tile] for contrast in contrasts)
        of_a, of_b = (np.minimum(own, fused) / np.maximum(own, fused) for own in (a, b))
        return float(((a * a * of_a + b * b * of_b) / (a * a + b * b)).sum(dtype=np.float64))

    return float(averaged(quality, scene.shape))


def _block_sums(image: Callable[[Tile], Array], shape: tuple[int, ...]) -> Array:
    """Blocks at the far borders are filled up with zeros."""

    def of_row(top: int) -> Array:
        row = image((slice(top, top + _BLOCK), slice(0, shape[1]))).sum(axis=0, dtype=np.float64)
        return np.add.reduceat(row, np.arange(0, shape[1], _BLOCK))

    return np.array(each(of_row, range(0, shape[0], _BLOCK)))


@shared
def _block_saliency(plane: Plane) -> Array:
    full = stretched(plane)

    def saliency(tile: Tile) -> Array:
        across, down = sobel(full, tile)
        squared = across * across + down * down
        fifth_power: Array = squared * squared * np.sqrt(squared)
        return fifth_power

    return _block_sums(saliency, plane.samples.shape)


def _mannos_sakrison(cycles: Array) -> Array:
    radius = 0.144 * cycles / 4
    gains: Array = 2.6 * (0.0192 + radius) * np.exp(-(radius**1.1))
    return gains


def qcv(scene: Planes) -> float:
    """doi:10.1016/j.inffus.2005.10.001"""
    scene.require_size(3)
    fused = stretched(scene.fused).samples
    error = saliency = 0.0
    for source in scene.sources:
        difference = np.subtract(stretched(source).samples, fused, dtype=np.int16)
        seen = _filtered(difference, _mannos_sakrison, 500)
        errors = _block_sums(np.square(seen, out=seen).__getitem__, scene.shape)
        weights = _block_saliency(source)
        error += float((weights * errors).sum()) / _BLOCK**2
        saliency += float(weights.sum())
    return error / saliency
