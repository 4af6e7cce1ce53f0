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
    # With certainty = root @ root.T, each shift gives two plain least-squares rows.
    (xx, xy), (_, yy) = (local.certainty + 1e-6 * np.eye(2)).transpose(1, 2, 0)
    along_x, along_y = np.dstack(
        [motion_jacobian(local.points, local.size), local.shifts]
    ).transpose(1, 2, 0)
    rows = np.array(
        [(xx * along_x + xy * along_y) / np.sqrt(xx), np.sqrt(yy - xy * xy / xx) * along_y]
    )
    for model in models:
        if len(local.points) < _SHIFTS_PER_PARAMETER * MODELS[model].shape[1]:
            break
        fit = _fit(local, rows, MODELS[model])
        # Where scatter remains, a richer model may only follow the parallax of the band in
        # focus, and distort the rest. It must then gain much more to be believed.
        needed = 0.92 if fit.scatter < _RIGID_SCATTER else 0.5
        if not best or fit.scatter < needed * best.scatter:
            best = fit
    return best


def _fit(local: Shifts, rows: Array, basis: Array) -> Fit:
    """Iteratively reweighted least squares, with Cauchy weights.

    `rows` is (2, 9, N): for each shift, the factors of the eight parameters and the target.
    """
    terms, targets = basis.T @ rows[:, :8], rows[:, 8]
    count, weights = basis.shape[1], local.weights
    # Each shift's part of the normal equations, and of a ridge.
    parts = np.einsum("ain,ajn->ijn", terms, np.concatenate([terms, targets[:, None]], axis=1))
    parts += 1e-6 * np.eye(count, count + 1)[..., None]
    for _ in range(_ROUNDS):
        sums = parts @ weights
        parameters = np.linalg.solve(sums[:, :count], sums[:, count])
        squares = np.add(*np.square(parameters @ terms - targets))
        scatter = max(_weighted_median(squares, local.weights) ** 0.5, _LEAST_SCATTER)
        weights = local.weights / (4 * scatter**2 + squares)
    return Fit(small_motion(basis @ parameters, local.size), scatter)


def _weighted_median(values: Array, weights: Array) -> float:
    order = values.argsort()
    running = weights[order].cumsum()
    return float(values[order[running.searchsorted(running[-1] / 2)]])
