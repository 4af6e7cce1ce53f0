"""What a result has lost outright. These are fusekit's own, and in no published toolbox."""

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.metrics.planes import Plane, Planes, Undefined, shared, shared_map
from fusekit.metrics.tiles import each, runs, widened

_BAND_ROWS = 640
_CLEAR = 4
_LEAST_KEPT = 1 / 3
_WHITE, _BELOW_WHITE = 250, 245


@shared_map
def _contrast(plane: Plane) -> Array:
    """The local RMS of a band that leaves out noise and shading, in levels."""
    contrast, (height, width) = np.empty(plane.samples.shape, np.float32), plane.samples.shape

    def fill(rows: slice) -> None:
        wide, own = widened((rows, slice(0, width)), 49 // 2 + 25 // 2)
        values = plane.values(wide, np.float32)
        band = cv2.GaussianBlur(values, (13, 13), 1.5) - cv2.GaussianBlur(values, (49, 49), 6)
        np.sqrt(cv2.GaussianBlur(band * band, (25, 25), 3)[own], out=contrast[rows])

    each(fill, runs(height, _BAND_ROWS))
    return contrast


@shared
def _erased_shares(scene: Planes) -> list[float | None]:
    """For each source; None where it has no clear structure."""
    erased_above = _contrast(scene.fused) / _LEAST_KEPT
    shares: list[float | None] = []
    for own in map(_contrast, scene.sources):
        clear = own > _CLEAR
        count = np.count_nonzero(clear)
        shares.append(
            float(np.count_nonzero(clear & (own > erased_above)) / count) if count else None
        )
    return shares


def _worst(shares: list[float | None], whose: str) -> float:
    if defined := [share for share in shares if share is not None]:
        return max(defined)
    raise Undefined(f"there is no clear structure in {whose}")


def erased(scene: Planes) -> float:
    return _worst(_erased_shares(scene), "any source")


def erased_infrared(scene: Planes) -> float:
    return _worst(_erased_shares(scene)[:1], "the first source")


def erased_visible(scene: Planes) -> float:
    return _worst(_erased_shares(scene)[1:], "the second source")


def burnt(scene: Planes) -> float:
    is_burnt = scene.fused.samples >= _WHITE * scene.fused.per_level
    for source in scene.sources:
        is_burnt &= source.samples < _BELOW_WHITE * source.per_level
    return float(is_burnt.mean())
