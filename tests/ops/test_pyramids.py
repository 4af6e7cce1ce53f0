import numpy as np
import pytest
from scipy.ndimage import correlate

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
