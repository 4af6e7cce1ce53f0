import numpy as np
import pytest

from fusekit.ops import total_variation
from fusekit.ops.total_variation import smooth_l1
from tests.pictures import texture


@pytest.mark.parametrize("contrast", [0.1, 1.0])
@pytest.mark.parametrize(("radius", "survives"), [(6, False), (11, True)])
def test_a_disc_survives_whole_or_vanishes_at_twice_the_strength(radius, survives, contrast):
    """The exact solution: a disc's area πr² is weighed against strength × its perimeter 2πr."""
    y, x = np.indices((65, 70))
    disc = np.float32(contrast) * (np.hypot(y - 32, x - 35) <= radius)
    smooth = smooth_l1(disc, 4, 600)
    assert smooth[32, 35] == pytest.approx(contrast * survives, abs=0.02 * contrast)
    assert smooth[3, 3] == pytest.approx(0, abs=0.02 * contrast)


def test_no_strength_changes_nothing():
    image = np.random.default_rng(0).random((20, 20), np.float32)
    np.testing.assert_array_equal(smooth_l1(image, 0, 10), image)


def test_runs_of_rows_give_what_the_whole_picture_gives(monkeypatch):
    image = texture(0, 700, 40).astype(np.float32) / 255
    in_runs = smooth_l1(image, 4, 60)
    monkeypatch.setattr(total_variation, "_BAND_REACHES", 1000)
    np.testing.assert_allclose(in_runs, smooth_l1(image, 4, 60), atol=1e-4)
