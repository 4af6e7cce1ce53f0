"""A placed pair, compared tile by tile."""

from dataclasses import replace
from itertools import product

import cv2
import numpy as np

from fusekit.align import edges
from fusekit.align.geometry import magnification, project, shift
from fusekit.align.matches import LEAST_CORRELATION, Matches
from fusekit.align.pyramid import SMALLEST_SIDE, Pyramid
from fusekit.align.transform import Transform
from fusekit.align.warp import border, in_strips
from fusekit.arrays import Array, Image

SIDES = (140, 280, 560)
CELL = 10
"""A tile is three cells a side, and one starts at every cell."""
_REACH = 5
_MOST_DRIFT = 0.12
_LEANING = 0.008


class Overlay:
    """What both cameras see, in about `side`² pixels of the thermal frame's geometry."""

    def __init__(self, thermal: Pyramid, photo: Pyramid, placed: Transform, side: float) -> None:
        self._placed = placed
        scale = magnification(placed.matrix, thermal.size)
        shared = min(np.prod(thermal.lit), np.prod(photo.lit) / scale**2)
        self.scale = min(side / np.sqrt(shared), 1, scale)
        self.is_finest = self.scale == min(1, scale)
        ends = placed.backward(border(photo.size, 8))
        ends = np.clip([ends.min(axis=0), ends.max(axis=0)], 0, thermal.size)
        sides = *np.ptp(ends, axis=0), *thermal.lit, min(photo.lit) / scale
        if not min(sides) * self.scale >= SMALLEST_SIDE:
            # With so little in common, nothing is found.
            self.heat = self.seen = self._inside = np.zeros((3 * CELL, 3 * CELL), np.float32)
            self._to_thermal, self.is_finest = np.eye(3), True
            return
        small, to_small = thermal.scaled(self.scale)
        scene, to_scene = photo.scaled(self.scale / scale)
        scene = np.sqrt(np.maximum(scene, 0) + 0.01)  # Or lamps drown a dark street's edges.
        ends = np.add(project(to_small, ends), [[-CELL], [CELL]])
        (left, top), (right, bottom) = np.clip(ends, 0, small.shape[::-1]).astype(int)
        self._to_thermal = np.linalg.inv(shift(-left, -top) @ to_small)
        self.heat = small[top:bottom, left:right]

        def to_photo(points: Array) -> Array:
            return placed.then(to_scene).forward(project(self._to_thermal, points))

        box = np.s_[0 : bottom - top, 0 : right - left]
        self.seen, self._inside = np.empty_like(self.heat), np.empty_like(self.heat)
        for strip, x, y in in_strips(to_photo, box):
            cv2.remap(scene, x, y, cv2.INTER_CUBIC, self.seen[strip], cv2.BORDER_REPLICATE)
            self._inside[strip] = (
                (np.minimum(x, y) > 1) & (x < scene.shape[1] - 2) & (y < len(scene) - 2)
            )

    def fields(self, kind: edges.Field) -> tuple[Image, Image]:
        inside = cv2.merge([self._inside] * 2)
        return kind(self.heat) * inside, kind(self.seen) * inside

    def confidence(self, kind: edges.Field) -> float:
        return edges.confidence(*self.fields(kind))

    def shifted(self) -> tuple[Transform, float]:
        """The placement after the best shift of the whole, and its score as in `spectral`."""
        pairs = [self.fields(kind) for kind in (edges.edge_field, edges.bend_field)]
        both = [edges.agreements(cv2.dft(seen), heat) for heat, seen in pairs]
        scores = sum(part / (2 * part.std() + 1e-9) for part in both)
        reach = round(_MOST_DRIFT * min(self.heat.shape))
        near = np.roll(scores, (reach, reach), (0, 1))[: 2 * reach + 1, : 2 * reach + 1]
        _, score, _, place = cv2.minMaxLoc(near)
        move = shift(*np.subtract(place, reach) / self.scale)
        return replace(self._placed, matrix=self._placed.matrix @ move), score

    def matches(self) -> Matches:
        scores = _correlations(*self.fields(edges.edge_field))
        _, columns, count, _ = scores.shape
        scores = scores.reshape(-1, count, count)
        # Along a straight edge all shifts score alike. The smallest is taken.
        steps = np.arange(count) - _REACH
        leaning = scores * (1 - _LEANING * (steps**2 + steps[:, None] ** 2))
        y, x = np.divmod(leaning.reshape(-1, count**2).argmax(axis=1), count)
        peaks = scores[np.arange(len(scores)), y, x]
        inner = (np.minimum(x, y) > 0) & (np.maximum(x, y) < count - 1)
        tiles = np.flatnonzero(inner & (peaks > LEAST_CORRELATION))
        x, y, peaks = x[tiles], y[tiles], peaks[tiles]
        near = np.arange(-1, 2)
        tops = scores[
            tiles[:, None, None], y[:, None, None] + near[:, None], x[:, None, None] + near
        ]
        offsets, certainty = _summits(tops)
        points = (np.stack(np.divmod(tiles, columns)[::-1], axis=1) + 1.5) * CELL - 0.5
        moved = points + np.stack([x, y], axis=1) - _REACH + offsets
        return Matches(
            project(self._to_thermal, points),
            self._placed.forward(project(self._to_thermal, moved)),
            certainty,
            peaks - LEAST_CORRELATION,
        )


def _correlations(first: Image, second: Image) -> Array:
    """Of each tile of `first` with `second`, by row, column, shift down and shift across."""
    rows, columns = (side // CELL for side in first.shape[:2])
    count = 2 * _REACH + 1
    if min(rows, columns) < 3:
        return np.zeros((0, 1, count, count))
    height, width = rows * CELL, columns * CELL
    first = first[:height, :width]
    second = cv2.copyMakeBorder(second, _REACH, _REACH, _REACH, _REACH, cv2.BORDER_CONSTANT)

    def tiled(other: Image) -> Array:
        """The sum of the products in each cell."""
        bands = np.einsum("rhw,rhw->rw", *(x.reshape(rows, CELL, -1) for x in (first, other)))
        cells: Array = np.einsum("rcw->rc", bands.reshape(rows, columns, -1))
        return cells

    shifts = list(product(range(count), repeat=2))
    cells = [tiled(second[y : y + height, x : x + width]) for y, x in shifts] + [tiled(first)]
    sums = np.stack(cells, axis=-1)
    sums = sums[:-2] + sums[1:-1] + sums[2:]
    sums = sums[:, :-2] + sums[:, 1:-1] + sums[:, 2:]
    energy = cv2.boxFilter(
        np.vecdot(second, second), -1, (3 * CELL,) * 2, anchor=(0, 0), normalize=False
    )
    energies = np.stack(
        [energy[y::CELL, x::CELL][: rows - 2, : columns - 2] for y, x in shifts], -1
    )
    # The floor keeps tiles with next to no edges from correlating.
    floor = 0.002 * (3 * CELL) ** 2
    scores: Array = sums[..., :-1] / np.sqrt((sums[..., -1:] + floor) * (energies + floor))
    return scores.reshape(rows - 2, columns - 2, count, count)


def _summits(tops: Array) -> tuple[Array, Array]:
    """From 3×3 scores: the offset of the peak between pixels, and the shape of its curvature."""
    slope = np.stack([tops[:, 1, 2] - tops[:, 1, 0], tops[:, 2, 1] - tops[:, 0, 1]], axis=1) / 2
    xx = 2 * tops[:, 1, 1] - tops[:, 1, 0] - tops[:, 1, 2]
    yy = 2 * tops[:, 1, 1] - tops[:, 0, 1] - tops[:, 2, 1]
    xy = (tops[:, 0, 2] + tops[:, 2, 0] - tops[:, 0, 0] - tops[:, 2, 2]) / 4
    values, axes = np.linalg.eigh(
        np.stack([xx, xy, xy, yy], axis=1).reshape(-1, 2, 2).astype(float)
    )
    largest = np.maximum(values[:, 1:], 1e-6)
    shares = np.clip(values / largest, 0, 1)
    along = np.einsum("nij,ni->nj", axes, slope) / (largest * np.maximum(shares, 0.1))
    offsets = np.einsum("nij,nj->ni", axes, np.clip(along, -1, 1))
    return offsets, np.einsum("nij,nj,nkj->nik", axes, shares**2 * 0.99 + 0.01, axes)
