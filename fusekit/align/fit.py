"""A robust fit of one global motion to many local shifts."""

from dataclasses import dataclass

import numpy as np

from fusekit.align.geometry import MODELS, Size, motion_jacobian, small_motion
from fusekit.arrays import Array

_ROUNDS = 6
_LEAST_SCATTER = 0.01
_SHIFTS_PER_PARAMETER = 3
_RIGID_SCATTER = 0.06


@dataclass(frozen=True)
class Shifts:
    """Local shifts, in pixels of a frame of `size`."""

    size: Size
    points: Array
    shifts: Array
    certainty: Array
    """(N, 2, 2) with trace 1. A straight edge is certain across itself only."""
    weights: Array


@dataclass(frozen=True)
class Fit:
    matrix: Array
    scatter: float
    """The typical distance between a local shift and the fitted one."""


def fit_motion(local: Shifts, models: tuple[str, ...]) -> Fit | None:
    """Fit the first of `models`, or a later one that is clearly better. None without the data."""
    best = None
    for model in models:
        if len(local.points) < _SHIFTS_PER_PARAMETER * MODELS[model].shape[1]:
            break
        fit = _fit(local, MODELS[model])
        # Where scatter remains, a richer model may only follow the parallax of the band in
        # focus, and distort the rest. It must then gain much more to be believed.
        needed = 0.92 if fit.scatter < _RIGID_SCATTER else 0.5
        if not best or fit.scatter < needed * best.scatter:
            best = fit
    return best


def _fit(local: Shifts, basis: Array) -> Fit:
    """Iteratively reweighted least squares, with Cauchy weights."""
    jacobian = motion_jacobian(local.points, local.size) @ basis
    # With certainty = root @ root.T, each shift gives two plain least-squares rows.
    root = np.linalg.cholesky(local.certainty + 1e-6 * np.eye(2)).transpose(0, 2, 1)
    rows = (root @ jacobian).reshape(-1, basis.shape[1])
    targets = (root @ local.shifts[..., None]).ravel()
    weights = local.weights
    for _ in range(_ROUNDS):
        weighted = rows.T * np.repeat(weights, 2)
        ridge = 1e-6 * weights.sum() * np.eye(basis.shape[1])
        parameters = np.linalg.solve(weighted @ rows + ridge, weighted @ targets)
        errors = np.hypot(*(rows @ parameters - targets).reshape(-1, 2).T)
        scatter = max(_weighted_median(errors, local.weights), _LEAST_SCATTER)
        weights = local.weights / (1 + (errors / (2 * scatter)) ** 2)
    return Fit(small_motion(basis @ parameters, local.size), scatter)


def _weighted_median(values: Array, weights: Array) -> float:
    order = np.argsort(values)
    running = np.cumsum(weights[order])
    return float(values[order[np.searchsorted(running, running[-1] / 2)]])
