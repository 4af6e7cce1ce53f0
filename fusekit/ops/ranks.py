"""NumPy's median and quantile by one sort. Its own are slower, and import `numpy.ma`."""

import numpy as np
from numpy.typing import ArrayLike

from fusekit.arrays import Array


def median(values: ArrayLike, axis: int | None = None) -> Array:
    ranked = np.sort(values, axis)
    count = ranked.shape[axis or 0]
    lower, upper = (ranked.take(place, axis or 0) for place in ((count - 1) // 2, count // 2))
    return np.asarray(lower / 2 + upper / 2)


def quantiles(values: Array, shares: ArrayLike) -> Array:
    ranked = np.sort(values, axis=None)
    places = np.multiply(shares, len(ranked) - 1)
    below, above = (
        ranked[whole(places).astype(int)].astype(float) for whole in (np.floor, np.ceil)
    )
    return np.asarray(below + places % 1 * (above - below))
