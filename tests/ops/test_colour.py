import numpy as np
import pytest

from fusekit.ops.colour import luma, relit, unit_luma, with_luma, with_luma_under_colour


def random_case(shape):
    rng = np.random.default_rng(0)
    return rng.random((*shape, 3), np.float32), rng.uniform(-0.1, 1.1, shape).astype(np.float32)


@pytest.mark.parametrize("shape", [(1, 1), (3, 1), (300, 301), (2, 70_000)], ids=str)
def test_the_result_has_the_new_luma_and_fits_in_rgb(shape):
    colour, wanted = random_case(shape)
    colour.flags.writeable = wanted.flags.writeable = False
    result = with_luma(colour, wanted)
    np.testing.assert_allclose(luma(result), wanted.clip(0, 1), atol=1e-5)
    assert result.min() >= -1e-5 and result.max() <= 1 + 1e-5


def test_chroma_keeps_its_direction_and_shrinks_only_as_far_as_it_must():
    colour, wanted = random_case((60, 50))
    result = with_luma(colour, wanted)
    before, after = (image - luma(image)[..., None] for image in (colour, result))
    share = (before * after).sum(2) / (before * before).sum(2)
    np.testing.assert_allclose(after, share[..., None] * before, atol=1e-5)
    touches_a_limit = (result.max(2) > 1 - 1e-4) | (result.min(2) < 1e-4)
    np.testing.assert_allclose(share[~touches_a_limit], 1, atol=1e-3)
    assert share.min() >= -1e-3 and share.max() <= 1 + 1e-3


def test_hot_red_turns_pink_where_clipping_would_leave_it_dark():
    red = np.array([[[1, 0, 0]]], np.float32)
    # Red stays at 1, so green and blue must supply (0.9 − 0.2989) / (1 − 0.2989).
    result = with_luma(red, np.array([[0.9]], np.float32))
    np.testing.assert_allclose(result[0, 0], [1, 0.8574, 0.8574], atol=1e-4)


def test_a_grey_picture_is_replaced():
    result = with_luma(np.zeros((1, 3), np.float32), np.array([[-1, 0.5, 2]], np.float32))
    assert result.tolist() == [[0, 0.5, 1]]


def test_a_scans_colours_survive_a_luma_that_is_too_bright_for_them():
    scan = np.zeros((200, 300, 3), np.float32)
    scan[:, :100], scan[:, 100:200] = (1, 0.9, 0), (1, 0.1, 0)
    folds = np.tile(np.float32([0.03, 0.03, -0.03, -0.03]), (200, 75))
    result = with_luma_under_colour(scan, 0.95 + folds)
    for area in (np.s_[:, 20:80], np.s_[:, 120:180]):
        assert np.ptp(result[area], axis=2).min() > 0.8
        assert np.polyfit(folds[area].ravel(), luma(result)[area].ravel(), 1)[0] > 0.9
    np.testing.assert_allclose(result[:, 200:, 1], (0.95 + folds)[:, 200:], atol=1e-5)


def test_a_scans_luma_is_kept_where_its_colour_fits():
    scan = np.random.default_rng(0).uniform(0.3, 0.6, (20, 30, 3)).astype(np.float32)
    wanted = np.full((20, 30), 0.6, np.float32)
    np.testing.assert_allclose(luma(with_luma_under_colour(scan, wanted)), wanted, atol=1e-5)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("change", [0.002, 0.05, 1])
@pytest.mark.parametrize("has_share", [False, True])
def test_integers_are_relit_as_floats_are(dtype, change, has_share):
    rng, peak = np.random.default_rng(0), np.iinfo(dtype).max
    photo = np.rint(rng.uniform(-0.01, 1.01, (90, 70, 3)).clip(0, 1) * peak).astype(dtype)
    colour = np.float32(photo / peak)
    wanted = luma(colour) + np.float32(rng.uniform(-change, change, (90, 70)))
    share = np.float32(rng.uniform(-1, 2, (90, 70)).clip(0, 1)) if has_share else None
    expected = with_luma(colour, wanted)
    if has_share:
        expected = colour + share[..., None] * (expected - colour)
    result = relit(photo, wanted, share)
    assert result.dtype == dtype
    assert np.abs(result - expected * peak).max() <= 0.5 + 2e-5 * peak


def test_a_grey_level_becomes_the_nearest_float():
    levels = np.arange(256, dtype=np.uint8)[None]
    np.testing.assert_array_equal(unit_luma(levels), np.float32(levels / 255))
