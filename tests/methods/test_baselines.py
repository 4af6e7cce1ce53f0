"""The classical methods against other libraries, published results and worked cases."""

import cv2
import numpy as np
import pytest
import pywt

import fusekit
from fusekit.errors import UsageError
from tests.pictures import mid_noise


def focus_stack(frames, channels=()):
    """A sharp picture, and frames that each hold one upright strip of it in focus."""
    sharp = mid_noise((64, 96 * frames, *channels))
    stack = [cv2.GaussianBlur(sharp, (0, 0), 2) for _ in range(frames)]
    for index, frame in enumerate(stack):
        strip = np.s_[:, 96 * index : 96 * (index + 1)]
        frame[strip] = sharp[strip]
    return sharp, stack


def fuse(sources, method, **params):
    return fusekit.fuse(sources, method=method, align="none", **params)


def rmse(a, b):
    return np.sqrt(np.mean(np.square(a - b)))


def test_max_takes_the_brightest_of_a_stack():
    stack = [mid_noise((9, 12), seed) for seed in range(3)]
    np.testing.assert_array_equal(fuse(stack, "max"), np.max(stack, axis=0))


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize(
    ("method", "frames"), [("laplacian", 3), ("dwt", 3), ("gff", 3), ("nsst-pcnn", 2)]
)
def test_the_sharp_picture_is_recovered(method, frames, channels):
    sharp, stack = focus_stack(frames, channels)
    fused = fuse(stack, method)
    if method == "nsst-pcnn" and channels:  # It selects luma, and averages chroma.
        sharp, fused, *stack = (cv2.cvtColor(i, cv2.COLOR_RGB2GRAY) for i in (sharp, fused, *stack))
    assert rmse(fused, sharp) < 0.3 * rmse(np.mean(stack, axis=0), sharp)


@pytest.mark.parametrize("wavelet", ["haar", "bior2.2"])
def test_dwt_is_the_textbook_rule_on_pywavelets_coefficients(wavelet):
    a, b = mid_noise((45, 62), 1), mid_noise((45, 62), 2)
    (first, slices), (second, _) = (
        pywt.coeffs_to_array(pywt.wavedec2(image, wavelet, level=2)) for image in (a, b)
    )
    merged = np.where(np.abs(first) >= np.abs(second), first, second)
    merged[slices[0]] = (first + second)[slices[0]] / 2
    expected = pywt.waverec2(pywt.array_to_coeffs(merged, slices, "wavedec2"), wavelet)[:45, :62]
    fused = fuse([a, b], "dwt", wavelet=wavelet, levels=2, radius=0)
    np.testing.assert_allclose(fused, expected, atol=1e-5)


def test_dwt_refuses_an_unknown_wavelet():
    with pytest.raises(UsageError, match=r"wavelet=morl.*haar"):
        fuse([mid_noise((9, 9))] * 2, "dwt", wavelet="morl")


def test_gtf_has_infrared_brightness_and_visible_texture():
    infrared = np.full((80, 80), 0.3, np.float32)
    infrared[20:60, 20:60] = 0.7
    visible = mid_noise((80, 80)) / 5
    fused = fuse([infrared, visible], "gtf")
    for area, level in ((np.s_[30:50, 30:50], 0.7), (np.s_[:12], 0.3)):
        assert fused[area].mean() == pytest.approx(level, abs=0.04)
        assert np.corrcoef(fused[area].ravel(), visible[area].ravel())[0, 1] > 0.99


def bracket(channels=()):
    scene = mid_noise((96, 130, *channels)) * np.geomspace(0.2, 1.3, 96, dtype=np.float32).reshape(
        96, *[1] * (1 + len(channels))
    )
    return [np.rint(np.clip(scene * gain, 0, 1) * 255).astype(np.uint8) for gain in (0.5, 1, 2)]


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("exponents", [(1, 1, 1), (0.5, 2, 0)])
def test_mertens_agrees_with_opencv(channels, exponents):
    frames = bracket(channels)
    expected = np.clip(cv2.createMergeMertens(*exponents).process(frames), 0, 1) * 255
    params = dict(zip(("contrast", "saturation", "exposure"), exponents, strict=True))
    assert rmse(fuse(frames, "mertens", **params), expected) < 1


def test_mertens_still_weighs_a_bracket_with_almost_no_colour():
    frames = bracket()
    as_rgb = [cv2.merge([frame] * 3) for frame in frames]
    for frame in as_rgb:
        frame[0, 0, 2] += 1
    # Three channels count nearness to mid-grey three times.
    expected = fuse(frames, "mertens", exposure=3).astype(float)
    assert np.abs(fuse(as_rgb, "mertens")[..., 1] - expected)[8:].max() <= 1
