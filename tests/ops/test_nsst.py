import math

import cv2
import numpy as np
import pytest

from fusekit.ops import nsst
from fusekit.ops.nsst import Nsst, fuse_in_tiles

SHAPES = [(64, 64), (63, 97), (80, 51), (5, 2), (1, 1)]


def noise(shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def decompose(image):
    transform = Nsst(image.shape)
    spectrum = transform.spectrum(image)
    highs = [transform.high(spectrum, band) for band in transform.bands]
    return np.array([transform.low(spectrum), *highs])


@pytest.mark.parametrize("shape", SHAPES)
def test_the_45_full_size_bands_keep_the_energy_and_invert(shape):
    image = noise(shape)
    bands = decompose(image)
    assert bands.shape == (1 + 6 + 10 + 10 + 18, *shape)
    assert bands.dtype == np.float32
    assert np.sum(bands**2) == pytest.approx(np.sum(image**2), rel=1e-5)
    transform = Nsst(shape)
    inverse = transform.merge(bands[0], [], lambda band: bands[1 + transform.bands.index(band)])
    np.testing.assert_allclose(inverse, image, atol=1e-5, rtol=0)


@pytest.mark.parametrize("shape", SHAPES)
def test_it_commutes_with_circular_shifts(shape):
    image = noise(shape)
    shifted = decompose(np.roll(image, (3, -7), (0, 1)))
    np.testing.assert_allclose(shifted, np.roll(decompose(image), (3, -7), (1, 2)), atol=1e-5)


@pytest.mark.parametrize("shape", [(128, 128), (125, 147)])
@pytest.mark.parametrize(("level", "count"), [(0, 6), (1, 10), (2, 10), (3, 18)])
def test_a_grating_lands_in_the_band_of_its_scale_and_slope(shape, level, count):
    transform = Nsst(shape)
    bands = [band for band in transform.bands if band.level == level]
    # Each level is an octave, and each cone's wedges divide the slopes from -1 to 1 evenly.
    frequency = 0.36 / 2 ** (3 - level)
    slopes = (np.arange(count // 2) + 0.5) * 4 / count - 1
    directions = [(1, slope) for slope in slopes] + [(-slope, 1) for slope in slopes]
    y, x = np.indices(shape)
    for band, (across, down) in zip(bands, directions, strict=True):
        assert band.angle == pytest.approx(math.atan2(down, across) % math.pi)
        cycles = round(frequency * down * shape[0]), round(frequency * across * shape[1])
        grating = np.cos(2 * np.pi * (cycles[0] * y / shape[0] + cycles[1] * x / shape[1]))
        found = transform.high(transform.spectrum(grating.astype(np.float32)), band)
        # Neighbouring windows overlap, so they always take a little.
        assert np.sum(found**2) > 0.7 * np.sum(grating**2)


def keep_larger(transform, a, b):
    spectra = transform.spectrum(a), transform.spectrum(b)
    return transform.merge(transform.low(spectra[0]), spectra, lambda _, a, b: np.maximum(a, b))


def test_tiles_leave_no_seams(monkeypatch):
    a, b = (cv2.GaussianBlur(noise((150, 211), seed), (0, 0), 1.5) for seed in (1, 2))
    whole = fuse_in_tiles(keep_larger, a, b)
    monkeypatch.setattr(nsst, "_TILE", 80)
    assert np.abs(fuse_in_tiles(keep_larger, a, b) - whole).max() < 2 / 255
    np.testing.assert_allclose(fuse_in_tiles(keep_larger, a, a), a, atol=1e-5)


def test_one_edge_of_a_picture_does_not_leak_into_the_other():
    image = np.zeros((40, 200), np.float32)
    image[:, 100:] = 1
    low = fuse_in_tiles(lambda transform, tile: transform.low(transform.spectrum(tile)), image)
    assert np.abs(low - image)[:, [0, -1]].max() < 0.01


def test_the_number_of_threads_does_not_change_the_result(monkeypatch):
    results = []
    for threads in (1, 3):
        monkeypatch.setattr(cv2, "getNumThreads", lambda threads=threads: threads)
        results.append(fuse_in_tiles(keep_larger, noise((30, 40), 1), noise((30, 40), 2)))
    np.testing.assert_array_equal(*results)
