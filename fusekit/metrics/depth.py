"""Errors of a depth map. Each takes the predicted and true depths of the valid pixels."""

from functools import partial

import numpy as np

from fusekit.arrays import Array


def rmse(predicted: Array, truth: Array) -> float:
    return float(np.sqrt(np.mean((predicted - truth) ** 2)))


def rel(predicted: Array, truth: Array) -> float:
    return float(np.mean(np.abs(predicted - truth) / truth))


def log10(predicted: Array, truth: Array) -> float:
    return float(np.mean(np.abs(np.log10(predicted / truth))))


def _share_within(ratio: float, predicted: Array, truth: Array) -> float:
    # The margin keeps whole millimetres at exactly the ratio outside it, however they round.
    return float(np.mean(np.maximum(predicted / truth, truth / predicted) < ratio - 1e-12))


delta1, delta2, delta3 = (partial(_share_within, 1.25**power) for power in (1, 2, 3))
