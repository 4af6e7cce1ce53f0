import numpy as np
import pytest

from fusekit.ops.ranks import median, quantiles


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("shape", [(1, 1), (4, 5), (7, 3)])
def test_ranks_are_those_of_numpy(shape, dtype):
    values, shares = np.random.default_rng(0).uniform(0, 255, shape).astype(dtype), [0, 0.13, 1]
    for axis in None, 0, 1, -1:
        np.testing.assert_allclose(median(values, axis), np.median(values, axis), rtol=1e-6)
    np.testing.assert_allclose(quantiles(values, shares), np.quantile(values, shares), rtol=1e-6)
