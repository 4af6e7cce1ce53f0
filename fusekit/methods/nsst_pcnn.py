"""Shearlet fusion by a parameter-adaptive pulse-coupled neural network (PA-PCNN)."""

import math
from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from fusekit.arrays import Array, Image
from fusekit.ops.activity import modified_laplacian
from fusekit.ops.colour import luma, with_luma
from fusekit.ops.nsst import Band, Nsst, fuse_in_tiles
from fusekit.runtime.context import Context
from fusekit.spec import MethodSpec, Param, Task

SPEC = MethodSpec(
    name="nsst-pcnn",
    summary="In each shearlet band, the coefficient whose pulse-coupled neuron fires more often.",
    tasks=(Task.MEDICAL, Task.IR_VISIBLE, Task.MULTI_FOCUS),
    code="fusekit.methods.nsst_pcnn:fuse",
    citation="Yin, Liu, Liu and Chen, Medical image fusion with parameter-adaptive pulse coupled "
    "neural network in nonsubsampled shearlet transform domain, "
    "IEEE Transactions on Instrumentation and Measurement 68(1), 2019",
    params=(Param("iterations", 110, "How long each neuron runs.", low=1, high=255),),
)

_FAINTEST = 1e-12
_WINDOW = np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]], np.float32)


def fuse(sources: Sequence[Image], context: Context, *, iterations: int) -> Image:
    a, b = sources
    fused = fuse_in_tiles(partial(_fuse_tile, iterations=iterations), luma(a), luma(b))
    return with_luma((a + b) / 2, fused)


def _fuse_tile(transform: Nsst, a: Image, b: Image, iterations: int) -> Image:
    def more_firings(band: Band, a: Image, b: Image) -> Image:
        return np.where(firings(a, iterations) >= firings(b, iterations), a, b)

    spectra = transform.spectrum(a), transform.spectrum(b)
    low_a, low_b = map(transform.low, spectra)
    low = np.where(_low_activity(low_a) >= _low_activity(low_b), low_a, low_b)
    return transform.merge(low, spectra, more_firings)


def _low_activity(band: Image) -> Image:
    """Local energy times the local modified Laplacian over all eight neighbours."""
    edges = modified_laplacian(band)
    for diagonal in (np.diag([-1, 2, -1]), np.fliplr(np.diag([-1, 2, -1]))):
        edges += np.abs(cv2.filter2D(band, -1, diagonal / math.sqrt(2)))
    activity: Image = cv2.filter2D(band * band, -1, _WINDOW) * cv2.filter2D(edges, -1, _WINDOW)
    return activity


def firings(band: Image, iterations: int) -> Array:
    """How often each coefficient's neuron fires. The network's constants come from the band."""
    stimulus = np.abs(band)
    deviation, peak = float(stimulus.std()), float(stimulus.max())
    if deviation < 1e-7:
        return np.zeros(band.shape, np.uint8)
    otsu = _otsu_threshold(stimulus, peak)
    memory = math.exp(math.log10(deviation))
    linking = (peak / otsu - 1) / 6
    rise = memory + peak / otsu
    decay = otsu * (1 + memory + memory**2 + 6 * linking * memory) / rise

    # Both sides of `potential > threshold` are divided by the stimulus and lose their steady part.
    # The potential is then a running mean of the neighbours' pulses, which stay in 8 bits.
    steady = 2 / linking
    pulses = _Pulses(*band.shape)
    unit = steady * (1 - memory) / np.maximum(pulses.flattened(stimulus), _FAINTEST)
    potential, threshold, jump = np.full_like(unit, -steady), unit - steady, unit * rise
    counts, fired = np.zeros_like(pulses.fired), pulses.fired
    for _ in range(iterations):
        cv2.accumulateWeighted(pulses.around(), potential, 1 - memory)
        np.greater(potential, threshold, out=fired.view(bool))
        counts += fired
        cv2.addWeighted(threshold, decay, threshold, 0, (decay - 1) * steady, threshold)
        cv2.accumulate(jump, threshold, fired)
    return counts.reshape(len(band), -1)[:, 1:-1]


class _Pulses:
    """Which neurons have just fired, row after row, so that each sum is one pass over memory."""

    def __init__(self, height: int, width: int) -> None:
        self._grid = np.zeros((height + 2, width + 2), np.uint8)
        self._above, self.fired, self._below = (
            self._grid[top : top + height].ravel() for top in range(3)
        )
        self._ends, self._column, self._sum = np.zeros((3, self.fired.size), np.uint8)

    @staticmethod
    def flattened(plane: Image) -> Image:
        """In the order of `fired`, whose rows have a spare cell at each end."""
        return np.pad(plane, ((0, 0), (1, 1)), "edge").ravel()

    def around(self) -> Array:
        """2 for each side neighbour that fired, and 1 for each diagonal one. Edges are mirrors."""
        grid, ends, column, total = self._grid, self._ends, self._column, self._sum
        grid[:, 0], grid[:, -1] = grid[:, 2], grid[:, -3]
        grid[0], grid[-1] = grid[2], grid[-3]
        np.add(self._above, self._below, out=ends)
        np.add(ends, self.fired, out=column)
        column += self.fired
        np.add(column[:-2], column[2:], out=total[1:-1])
        total += ends
        total += ends
        return total


def _otsu_threshold(stimulus: Image, peak: float) -> float:
    levels = cv2.convertScaleAbs(stimulus, alpha=255 / peak)
    level, _ = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)
    return (level + 0.5) * peak / 255
