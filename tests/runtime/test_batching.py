import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fusekit.runtime.batching import BatchingNetwork


class BusyDevice:
    """Doubles its input, once it is let go."""

    def __init__(self, room):
        self.architecture, self.room, self.sizes, self.free = {}, room, [], threading.Event()

    def __call__(self, array):
        self.sizes.append(len(array))
        assert self.free.wait(60)
        if len(array) > self.room:
            raise MemoryError
        return [2 * array]


@pytest.mark.parametrize("room", [8, 1])
def test_waiting_calls_of_one_shape_run_together_or_alone_if_memory_is_short(room):
    device = BusyDevice(room)
    network = BatchingNetwork(device)
    arrays = [np.full((1, 1, 2, 2 + n % 2), n) for n in range(8)]
    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(network, array) for array in arrays]
        while sum(device.sizes) + len(network._waiting) < 8:
            time.sleep(0.01)
        device.free.set()
    for array, future in zip(arrays, futures, strict=True):
        np.testing.assert_array_equal(future.result()[0], 2 * array)
    assert max(device.sizes) > 1


def test_a_picture_too_big_by_itself_raises_so_that_its_tiles_shrink():
    device = BusyDevice(room=0)
    device.free.set()
    with pytest.raises(MemoryError):
        BatchingNetwork(device)(np.zeros((1, 1, 2, 2)))
