"""Small scenes for the tests of depth: a warm, bright box at 1 m before a wall at 4 m."""

import numpy as np

from tests.pictures import save

QUICK = {"width": 0.1, "growth": 8, "learning_rate": 5e-3}


def triple(seed, shape=(32, 48)):
    """Raw infrared counts, colour, and depth in millimetres with a missing strip."""
    rng = np.random.default_rng(seed)
    box = np.zeros(shape, bool)
    top, left = rng.integers(np.array(shape) // 2 + 1)
    box[top : top + shape[0] // 2, left : left + shape[1] // 3] = True
    infrared = 18000 + 300 * box + rng.integers(20, size=shape)
    visible = 40 + box[..., None] * [150, 100, 50] + rng.integers(20, size=(*shape, 3))
    depth = np.where(box, 1000, 4000)
    depth[:3] = 0
    return infrared.astype(np.uint16), visible.astype(np.uint8), depth.astype(np.uint16)


def save_triples(folder, count=6):
    for seed in range(count):
        for role, pixels in zip(("ir", "vis", "depth"), triple(seed), strict=True):
            save(folder / role / f"{seed}.png", pixels)
    return folder
