"""What a file hides under transparency or a no-data mark never reaches a result."""

import cv2
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import fusekit
from tests.align.scenes import discs, focus_stack, motion, seen_through
from tests.pictures import texture

SHARP = discs(0)


def with_alpha(pixels, hole, hidden):
    rgba = np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])
    rgba[hole] = hidden, hidden, hidden, 0
    return rgba


@pytest.mark.parametrize("method", ["fast-focus", "laplacian", "mertens", "max"])
@pytest.mark.parametrize("holed", [0, 1])
def test_hidden_colours_change_nothing(method, holed):
    frames = focus_stack(SHARP, 3, most_blur=2)
    frames = [seen_through(f, motion((320, 240), shift=(3.3 * i, 0))) for i, f in enumerate(frames)]

    def fused(hidden):
        given = [*frames]
        given[holed] = with_alpha(frames[holed], np.s_[60:120, 250:], hidden)
        return fusekit.fuse(given, method)

    assert_array_equal(fused(0), fused(255))
    assert np.abs(fused(0).astype(int) - fusekit.fuse(frames, method))[60:120, 250:].mean() < 12


def test_the_mean_is_that_of_the_frames_that_have_data():
    frames = np.random.default_rng(0).uniform(5, 9, (4, 40, 50)).astype(np.float32)
    frames[0, :20], frames[1, 10:30], frames[:, :, :5] = np.nan, np.nan, np.nan
    fused = fusekit.fuse(frames, "mean", align="none")
    assert np.isnan(fused[:, :5]).all()
    assert_allclose(fused[:, 5:], np.nanmean(frames[..., 5:], axis=0), rtol=1e-5)


def test_a_shared_matte_is_kept_with_its_soft_edge(cli):
    matte = np.tile(np.linspace(-200, 500, 320).clip(0, 255).astype(np.uint8), (240, 1))
    for index, frame in enumerate(focus_stack(SHARP, 3, most_blur=1)):
        cv2.imwrite(f"{index}.png", np.dstack([frame, matte]))
    cli("fuse", "0.png", "1.png", "2.png", "-m", "fast-focus", "-o", "out.png")
    fused = cv2.imread("out.png", cv2.IMREAD_UNCHANGED)
    assert_array_equal(fused[..., 3], matte)
    assert np.abs(fused[..., :3].astype(int) - SHARP)[matte > 0].mean() < 2


@pytest.mark.parametrize("mark", [-9999, 0, -3.4028234663852886e38])
def test_where_a_thermal_file_has_no_data_the_photo_shows_alone(cli, mark):
    photo, celsius = texture(1, 120, 160, colour=True), np.float32(12 + texture(2, 120, 160) / 9)
    results = []
    for value in np.nan, mark:
        celsius[:, :60] = value
        tifffile.imwrite("t.tif", celsius, extratags=[(42113, "s", 0, str(value), True)])
        results.append(fusekit.fuse(["t.tif", photo], "mean"))
    assert_array_equal(*results)
    assert_allclose(results[0][:, :60], photo[:, :60] / 255, atol=1e-4)
    assert np.abs(results[0][:, 80:] - photo[:, 80:] / 255).mean() > 0.05


def test_where_the_photo_is_transparent_the_heat_shows_alone():
    photo = with_alpha(texture(1, 120, 160, colour=True), np.s_[:40], 255)
    heat = texture(2, 120, 160)
    fused = fusekit.fuse([heat, photo], "mean", task="ir-visible")
    assert_array_equal(fused[:40], np.dstack([heat[:40]] * 3))


@pytest.mark.parametrize("warmth", [50, 200])
def test_a_wall_of_one_temperature_keeps_its_grey_where_the_photo_ends(warmth):
    photo = with_alpha(np.full((120, 160, 3), (100, 90, 80), np.uint8), np.s_[:40], 255)
    heat = np.full((120, 160), warmth, np.uint8)
    heat[10:25, 20:40] = 255
    grey = cv2.cvtColor(fusekit.fuse([heat, photo], "fast-ir"), cv2.COLOR_RGB2GRAY).astype(int)
    assert np.ptp(grey[:, 100:]) <= 3
    assert grey[17, 30] > grey[17, 120] + 15
