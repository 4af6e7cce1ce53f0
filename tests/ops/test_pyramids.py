from importlib import import_module

import cv2
import numpy as np
import pytest
from scipy.ndimage import correlate

import fusekit
from fusekit.ops.enlarged import Enlarged
from fusekit.ops.pyramids import collapse, gaussian_pyramid, laplacian_pyramid, max_levels


@pytest.mark.parametrize("shape", [(64, 64), (37, 50, 3), (2, 3), (4, 1), (1, 1, 3)])
def test_collapse_inverts_the_laplacian_pyramid(shape):
    image = np.random.default_rng(0).random(shape, np.float32)
    pyramid = laplacian_pyramid(image, max_levels(image))
    assert min(pyramid[-1].shape[:2]) <= 2
    np.testing.assert_allclose(collapse(pyramid), image, atol=1e-6)


def test_a_level_is_the_binomial_blur_at_every_second_pixel():
    image = np.random.default_rng(0).random((21, 30), np.float32)
    kernel = np.outer([1, 4, 6, 4, 1], [1, 4, 6, 4, 1]) / 256
    expected = correlate(image, kernel, mode="mirror")[::2, ::2]
    np.testing.assert_allclose(gaussian_pyramid(image, 1)[1], expected, atol=1e-6)


@pytest.mark.parametrize("method", ["laplacian", "mertens"])
@pytest.mark.parametrize("shape", [(61, 50, 3), (64, 47)])
def test_strips_leave_no_seams(method, shape, monkeypatch):
    rng = np.random.default_rng(0)
    scene = cv2.GaussianBlur(rng.random(shape, np.float32), (3, 3), 0)
    frames = [np.clip(gain * scene + rng.normal(0, 0.01, shape), 0, 1) for gain in (0.3, 1, 2)]
    frames[0][20:40, 10:30] = 0.9  # It moved.
    options = {"align": "none", **({"radius": 3} if method == "laplacian" else {})}
    whole = fusekit.fuse(frames, method, **options)
    monkeypatch.setattr("fusekit.threads._SHARED_STRIP_PIXELS", 300)
    monkeypatch.setattr(import_module("fusekit.methods.mertens.fuse"), "_KEPT_WEIGHTS", 4000)
    np.testing.assert_allclose(fusekit.fuse(frames, method, **options), whole, atol=1e-4)


@pytest.mark.parametrize("shape", [(5, 7), (1, 3, 3)])
def test_an_enlarged_map_is_the_resized_one(shape):
    small, box = np.random.default_rng(0).random(shape, np.float32), np.s_[0:40, 9:30]
    expected = cv2.resize(small, (52, 41))[box]
    np.testing.assert_allclose(Enlarged(small, (52, 41))[box], expected, atol=1e-5)
