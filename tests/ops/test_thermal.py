import numpy as np
import pytest

from fusekit.ops.thermal import Curve, SteadyCurve, is_raw
from tests.align.scenes import discs

COUNTS = 7000 + 3 * discs(0)[..., 0].astype(np.uint16)


@pytest.mark.parametrize("rows", [1, 5, 35])
@pytest.mark.parametrize("extreme", [(15000, 60000), (1, 3000)], ids=["hot", "cold"])
def test_an_extreme_spot_leaves_the_rest_its_contrast_and_keeps_its_own(rows, extreme):
    spotted = COUNTS.copy()
    spotted[:rows] = np.linspace(*extreme, 320)
    heat = Curve.fitting(spotted)(spotted)
    assert heat[rows:].std() > 0.6 * Curve.fitting(COUNTS)(COUNTS)[rows:].std()
    assert heat[0, 250] > heat[0, 0]


@pytest.mark.parametrize("seed", range(10))
def test_warmer_is_never_darker(seed):
    rng = np.random.default_rng(seed)
    values = (rng.standard_t(rng.uniform(1, 5), (40, 50)) * 10 ** rng.uniform(-1, 3)).astype("f4")
    heat = Curve.fitting(values)(values).ravel()[np.argsort(values, axis=None)]
    assert np.diff(heat).min() > -1e-6
    assert 0 <= heat[0] < heat[-1] <= 1


def test_a_plain_wall_behind_a_hand_is_not_stretched_into_noise():
    counts = np.random.default_rng(0).normal(8000, 3, (240, 320)).astype(np.uint16)
    counts[100:140, 100:160] += 600
    heat = Curve.fitting(counts)(counts)
    assert heat[:100].std() < 0.03
    assert heat[100:140, 100:160].min() > 0.9


def test_a_flat_frame_is_mid_grey():
    flat = np.full((8, 8), 7001, np.uint16)
    np.testing.assert_allclose(Curve.fitting(flat)(flat), 0.5)


def test_a_16_bit_picture_that_fills_its_range_is_not_raw():
    assert is_raw(COUNTS)
    assert not is_raw((COUNTS - 7000) * 83)


def test_a_steady_curve_ignores_what_enters_and_glides_to_a_new_scene():
    steady = SteadyCurve(COUNTS, rate=10)
    before = steady.follow(COUNTS)(COUNTS)
    entered = COUNTS.copy()
    entered[:90] = 30000
    for _ in range(30):
        np.testing.assert_array_equal(steady.follow(entered)(entered)[90:], before[90:])
    warmer = COUNTS + 500
    means = [steady.follow(warmer)(warmer).mean() for _ in range(100)]
    assert np.abs(np.diff(means)).max() < 0.03
    assert means[-1] == pytest.approx(before.mean(), abs=0.05)
