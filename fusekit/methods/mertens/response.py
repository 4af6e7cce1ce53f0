"""How the levels of one exposure answer to those of another, learnt from the two pictures."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fusekit.arrays import Array, Image, from_unit
from fusekit.ops.colour import top_channel

_KNOTS, _CLIPPED = 400, 0.99
# Steps of the golden ratio spread evenly over a picture of any width.
_PLACES = np.arange(4000) * (5**0.5 - 1) / 2 % 1
_ROUNDS, _GROUPS = 3, 40
_OUTLIER_SPREADS = 4
_LEAST_SPREAD = 0.003


@dataclass(frozen=True)
class Response:
    """For each channel, a rising curve through the points (reference's level, frame's level).

    Where either picture clips, the curve runs along an edge of the square. So it is followed by
    the mean of the two levels, which always rises.
    """

    curves: list[tuple[Array, Array]]

    @classmethod
    def fit(cls, reference: Image, frame: Image) -> "Response":
        """By matching the histograms of what stood still."""
        count = reference.shape[0] * reference.shape[1]
        chosen = (_PLACES * count).astype(int)
        old, new = (picture.reshape(count, -1)[chosen] for picture in (reference, frame))
        still = _typical(old, new) & _typical(new, old)
        for _ in range(_ROUNDS):
            response = cls([_curve(*pair) for pair in zip(old[still].T, new[still].T, strict=True)])
            misfit = top_channel(np.abs(response.misfit(old[None], new[None]))).ravel()
            spread = max(upper_median(misfit).item(), _LEAST_SPREAD)
            still = misfit <= _OUTLIER_SPREADS * spread
        return response

    def misfit(self, reference: Image, frame: Image) -> Image:
        """How far each pair of levels lies to one side of its curve."""
        table = _table([((old + new) / 2, new - old) for old, new in self.curves], 2**8)
        expected = cv2.LUT(from_unit((reference + frame) / 2, np.uint8), table)
        misfit: Image = frame - reference - expected.reshape(frame.shape)
        return misfit

    def predict(self, reference: Image) -> Image:
        """The reference as the frame's exposure would show it."""
        return cv2.LUT(from_unit(reference, np.uint16), self._predictions)

    @cached_property
    def _predictions(self) -> Array:
        return _table(self.curves, 2**16)


def upper_median(values: Array) -> Array:
    """Along the last axis, which stays."""
    return np.sort(values)[..., values.shape[-1] // 2, None]


def _typical(levels: Array, partners: Array) -> Array:
    """Which samples have a usual partner for their level. Histograms alone can't tell."""
    groups = np.argsort(levels.sum(axis=1)).reshape(_GROUPS, -1)
    grouped = partners.sum(axis=1)[groups]
    gaps = np.abs(grouped - upper_median(grouped))
    typical = np.empty(len(levels), bool)
    typical[groups] = gaps <= _OUTLIER_SPREADS * upper_median(gaps)
    return typical


def _curve(old: Array, new: Array) -> tuple[Array, Array]:
    ranks = (np.arange(_KNOTS) + 0.5) * len(old) // _KNOTS
    levels = np.sort([old, new]).clip(0, 1)[:, ranks.astype(int)]
    knots = np.c_[[0, 0], levels, [1, 1]]
    # Past the last levels that both pictures hold, exposure is taken as a gain until one clips.
    clipped = int(np.argmax(knots.max(axis=0) >= _CLIPPED))
    held = knots[:, clipped - 1]
    corner = np.minimum(held / max(held.max(), 1e-6), knots[:, clipped])
    old, new = np.insert(knots, clipped, corner, axis=1)
    return old, new


def _table(curves: list[tuple[Array, Array]], length: int) -> Array:
    levels = np.linspace(0, 1, length)
    return np.dstack([np.interp(levels, *curve) for curve in curves]).astype(np.float32)
