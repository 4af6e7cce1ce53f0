"""Small seeded pictures for tests."""

import cv2
import numpy as np


def texture(seed, height=64, width=80, colour=False):
    """uint8 noise at two scales, which has detail everywhere."""
    rng = np.random.default_rng(seed)
    channels = (3,) if colour else ()
    coarse = rng.random((height // 8 + 2, width // 8 + 2, *channels))
    coarse = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
    picture = 0.7 * coarse + 0.3 * rng.random(coarse.shape)
    return (picture.clip(0, 1) * 255).astype(np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert cv2.imwrite(str(path), pixels if pixels.ndim == 2 else pixels[..., ::-1])
    return path


def save_pairs(folder, count=4, height=48, width=64):
    for index in range(count):
        save(folder / f"ir/{index}.png", texture(index, height, width))
        save(folder / f"vis/{index}.png", texture(100 + index, height, width, colour=True))
    return folder


def largest_difference(first, second):
    return np.abs(first.astype(float) - second).max()


def mid_noise(shape, seed=0):
    """float32 white noise that stays clear of black and white, so that no fusion of it clips."""
    return np.random.default_rng(seed).uniform(0.3, 0.7, shape).astype(np.float32)
