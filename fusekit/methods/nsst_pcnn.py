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

_LINKS = np.array([[0.5, 1, 0.5], [1, 0, 1], [0.5, 1, 0.5]], np.float32)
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
    counts = np.zeros(band.shape, np.uint8)
    deviation, peak = float(stimulus.std()), float(stimulus.max())
    if deviation < 1e-7:
        return counts
    otsu = _otsu_threshold(stimulus, peak)
    memory = math.exp(math.log10(deviation))
    linking = (peak / otsu - 1) / 6
    rise = memory + peak / otsu
    decay = otsu * (1 + memory + memory**2 + 6 * linking * memory) / rise

    kernel = _LINKS * np.float32(linking)
    potential, threshold = np.zeros_like(stimulus), np.ones_like(stimulus)
    fired, gain = np.zeros(band.shape, bool), np.empty_like(stimulus)
    pulses = np.zeros_like(stimulus)
    for _ in range(iterations):
        cv2.filter2D(pulses, -1, kernel, gain, delta=1)
        potential *= memory
        cv2.accumulateProduct(stimulus, gain, potential)
        np.greater(potential, threshold, out=fired)
        counts += fired.view(np.uint8)
        np.copyto(pulses, fired)
        cv2.addWeighted(threshold, decay, pulses, rise, 1e-12, threshold)
    return counts


def _otsu_threshold(stimulus: Image, peak: float) -> float:
    levels = cv2.convertScaleAbs(stimulus, alpha=255 / peak)
    level, _ = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)
    return (level + 0.5) * peak / 255
