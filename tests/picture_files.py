"""Small pictures for the tests of files and batches, written and read by another library."""

from pathlib import Path

import numpy as np
from PIL import Image

from fusekit.io.records import read_record
from tests.pictures import texture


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


def records(folder):
    return [read_record(path) for path in sorted(Path(folder).rglob("*.png"))]


def levels(folder):
    """The level of each flat result in a folder, by name."""
    return {path.stem: level(path) for path in Path(folder).glob("[!.]*.png")}


def snapshot(folder="."):
    """The content of every file under a folder, without fusekit's notes."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.as_posix(): path.read_bytes() for path in files if ".fusekit" not in path.parts}


def shoot(folder, seed, count=3):
    """Frames that no other seed shares, and that can be aligned."""
    scene = texture(seed)
    return [save(f"{folder}/{n}.png", np.roll(scene, n, axis=1)) for n in range(count)]
