"""Small pictures for the tests of files and batches, written and read by another library."""

from pathlib import Path

import numpy as np
from PIL import Image


def noise(seed=0, shape=(24, 32, 3), dtype=np.uint8):
    return np.random.default_rng(seed).integers(np.iinfo(dtype).max + 1, size=shape, dtype=dtype)


def flat(level):
    return np.full((24, 32), level, np.uint8)


def save(path, pixels, **options):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def load(path):
    with Image.open(path) as image:
        return np.array(image)


def level(path):
    """The one grey level of a flat picture."""
    (only,) = np.unique(load(path))
    return int(only)


def flat_pairs(count):
    """Fill ir/ and vis/ so that the mean of pair n is the level n + 10."""
    for n in range(count):
        save(f"ir/{n}.png", flat(n))
        save(f"vis/{n}.png", flat(n + 20))


def levels(folder):
    """The level of each flat result in a folder, by name."""
    return {path.stem: level(path) for path in Path(folder).glob("[!.]*.png")}
