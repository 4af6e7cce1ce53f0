import numpy as np
import pytest

from fusekit.arrays import peak_of, rounded

INTEGERS = [np.int8, np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


@pytest.mark.parametrize("dtype", INTEGERS)
def test_rounding_saturates_at_the_ends_of_a_type(dtype):
    limits = np.iinfo(dtype)
    low, nan, half, most, high = rounded(np.float32([-np.inf, np.nan, 2.5, 99.6, 1e30]), dtype)
    assert (low, nan, half, most) == (limits.min, 0, 2, 100)
    assert high == pytest.approx(limits.max, rel=1e-15)
    assert peak_of(dtype) == limits.max
