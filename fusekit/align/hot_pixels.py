"""Hot and dead pixels: sharp points that stay on one pixel of the sensor while the scene moves.

A star, a bead or a glint moves with the scene, so it is never taken for one. Where the scene
doesn't move, the two cannot be told apart, and both stay.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import cv2
import numpy as np

from fusekit.align.geometry import project
from fusekit.arrays import Array, peak_of, to_unit
from fusekit.ops.ranks import median

_REACH = 2
"""Demosaicing and JPEG spread a hot pixel over those next to it. The ring lies beyond them."""
_DOWN, _ACROSS = np.mgrid[-_REACH : _REACH + 1, -_REACH : _REACH + 1].reshape(2, -1)
_RING = np.maximum(abs(_DOWN), abs(_ACROSS)) == _REACH
_CENTRE = (_DOWN == 0) & (_ACROSS == 0)
_LEAST_HEIGHT = 0.04
_MOST_SUSPECTS = 2000
_LEAST_TRAVEL = 2.5
_LEAST_FRAMES = 3
_SEEN_IN = 0.75


@dataclass(frozen=True, eq=False)
class HotPixels:
    rows: Array
    columns: Array

    @classmethod
    def none(cls) -> "HotPixels":
        return cls(np.empty(0, int), np.empty(0, int))

    def __getitem__(self, chosen: Array) -> "HotPixels":
        return HotPixels(self.rows[chosen], self.columns[chosen])

    def __len__(self) -> int:
        return len(self.rows)

    def heights(self, pixels: Array) -> Array:
        """How far each stands above all of its ring, and how far below: (2, point)."""
        points, width = pixels.reshape(-1, np.atleast_3d(pixels).shape[2]), pixels.shape[1]
        # Several times as fast as indexing by rows and columns.
        centre, ring = (
            points.take(rows * width + columns, axis=0)
            for rows, columns in map(self._around, (_CENTRE, _RING))
        )
        centre, top, bottom = map(to_unit, (centre[0], ring.max(axis=0), ring.min(axis=0)))
        gaps = centre - top, bottom - centre
        return np.array([reduce(np.maximum, gap.T) for gap in gaps], np.float16)

    def repair(self, pixels: Array) -> None:
        """In place. Next to the point, only what lies outside its ring's range is replaced."""
        pixels = np.atleast_3d(pixels)
        ring, inner = pixels[self._around(_RING)], pixels[self._around(~_RING)]
        beyond = ((inner > ring.max(axis=0)) | (inner < ring.min(axis=0))).any(2, keepdims=True)
        sound = np.where(beyond, median(ring, axis=0), inner)
        sound[4] = sound[1::2].mean(axis=0)
        pixels[self._around(~_RING)] = sound if pixels.dtype.kind == "f" else sound.round()

    def _around(self, part: Array) -> tuple[Array, Array]:
        return _DOWN[part, None] + self.rows, _ACROSS[part, None] + self.columns


def suspects(pixels: Array) -> HotPixels:
    """The points of one frame that stand out most from their rings."""
    if min(pixels.shape[:2]) <= 2 * _REACH:
        return HotPixels.none()
    height, width = (side - 2 * _REACH for side in pixels.shape[:2])
    least = _LEAST_HEIGHT * peak_of(pixels.dtype)
    found = []
    for top in range(0, height, 64):  # In strips, which stay in the processor's cache.
        strip = pixels[top : top + 64 + 2 * _REACH]
        centre, *cross = (
            strip[down : down + len(strip) - 2 * _REACH, across : across + width]
            for down, across in _REACH * np.array([(1, 1), (0, 1), (2, 1), (1, 0), (1, 2)])
        )
        above = cv2.subtract(centre, reduce(cv2.max, cross))
        heights = cv2.max(above, cv2.subtract(reduce(cv2.min, cross), centre))
        found.append(top * width + np.flatnonzero(heights > least) // np.atleast_3d(strip).shape[2])
        if len(found[-1]) > _MOST_SUSPECTS:  # Noise, or a sharp texture.
            strongest = np.argpartition(heights[heights > least], -_MOST_SUSPECTS)
            found[-1] = found[-1][strongest[-_MOST_SUSPECTS:]]
    places = np.sort(np.concatenate(found))  # `np.unique` would import `numpy.ma`.
    rows, columns = np.divmod(places[np.diff(places, prepend=-1) > 0], width)
    points = HotPixels(rows + _REACH, columns + _REACH)
    standing = points.heights(pixels).max(axis=0)
    kept = np.argsort(-standing, kind="stable")[:_MOST_SUSPECTS]
    return points[kept[standing[kept] > _LEAST_HEIGHT]]


def confirmed(
    points: HotPixels, heights: Mapping[int, Array], matrices: Mapping[int, Array]
) -> HotPixels:
    """Those that stand out in nearly every frame, over different places of the scene."""
    above, below = np.array([heights[index] for index in matrices], np.float32).swapaxes(0, 1)
    measured = np.where(above.sum(axis=0) > below.sum(axis=0), above, below)
    seen = measured > np.maximum(_LEAST_HEIGHT / 2, 0.25 * median(measured, axis=0))
    usual = seen.sum(axis=0) >= max(_LEAST_FRAMES, _SEEN_IN * len(matrices))
    points, seen = points[usual], seen[:, usual]
    centres = np.stack([points.columns, points.rows], axis=1)
    places = np.array([project(matrix, centres) for matrix in matrices.values()])
    places[~seen] = np.nan
    travel = np.nanmax(places, axis=0) - np.nanmin(places, axis=0)
    return points[np.hypot(*travel.T) > _LEAST_TRAVEL]
