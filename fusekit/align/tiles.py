"""The small shifts that remain between two frames, measured tile by tile."""

import cv2
import numpy as np

from fusekit.align.fit import Shifts
from fusekit.align.geometry import size_of
from fusekit.arrays import Image

_TILES_ACROSS = 20
_SMALLEST_TILE = 8
_LEAST_CORRELATION = 0.5
_LEAST_AGREEMENT = 0.3
"""The share of the contrast that must lie in tiles that correlate."""
_NOISE_FLOOR = 0.03
"""Limits the vote of a tile that fits perfectly."""


def tile_shifts(a: Image, b: Image) -> Shifts:
    """One Lucas-Kanade step in each tile, with terms that absorb a change of contrast or focus.

    To first order, defocus adds a multiple of the Laplacian. Without that term an edge that
    spreads into a tile would count as one that moves.
    """
    width, height = size_of(a)
    side = max(_SMALLEST_TILE, round(np.sqrt(width * height) / _TILES_ACROSS))
    margin = 3
    columns, rows = max(0, (width - 2 * margin) // side), max(0, (height - 2 * margin) // side)
    left, top = (width - columns * side) // 2, (height - rows * side) // 2

    mean = cv2.addWeighted(a, 0.5, b, 0.5, 0)
    gradients = [cv2.Sobel(mean, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]
    terms = [*gradients, cv2.subtract(a, b), mean, cv2.Laplacian(mean, -1)]
    terms.append(cv2.Laplacian(terms[-1], -1))
    inner = cv2.merge(terms)[top : top + rows * side, left : left + columns * side]
    grid = inner.reshape(rows, side, columns, side * len(terms)).swapaxes(1, 2)
    tiles = grid.reshape(rows * columns, side * side, len(terms))
    with np.errstate(invalid="ignore"):
        # With the tiles last, each step below is one pass over all of them.
        products = (tiles.swapaxes(1, 2) @ tiles).transpose(1, 2, 0).astype(float, order="C")
    products[..., np.isnan(products[-1, -1])] = 0

    # With a, b = mean ± difference / 2, these sums also give each tile's correlation.
    energy, difference = products[3, 3], products[2, 2]
    contrast = np.sqrt(np.abs((energy + difference / 4) ** 2 - products[2, 3] ** 2))
    alike = energy - difference / 4 > _LEAST_CORRELATION * contrast + 1e-10 * side**2
    by_chance = contrast[alike].sum() < _LEAST_AGREEMENT * contrast.sum()
    usable = np.flatnonzero(alike & ~by_chance)
    products = products.take(usable, axis=2) / energy[usable] + 1e-5 * np.eye(len(terms))[..., None]

    for last in 5, 4, 3:  # Gaussian elimination of the terms that absorb.
        column = products[:last, last]
        products = products[:last, :last] - column[:, None] * (column / products[last, last])
    products /= products[0, 0] + products[1, 1]
    certainty, pull = products[:2, :2] + 0.003 * np.eye(2)[..., None], products[:2, 2]
    (xx, xy), (_, yy) = certainty
    shifts = (np.array([yy, xx]) * pull - xy * pull[::-1]) / (xx * yy - xy * xy)
    misfit = products[2, 2] - (pull * shifts).sum(axis=0)

    row, column = np.divmod(usable, max(columns, 1))
    points = np.stack([left + side * (column + 0.5), top + side * (row + 0.5)], axis=1) - 0.5
    weights = 1 / (np.abs(misfit) + _NOISE_FLOOR)
    return Shifts((width, height), points, shifts.T, certainty.transpose(2, 0, 1), weights)
