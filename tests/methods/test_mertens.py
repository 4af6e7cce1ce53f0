"""mertens against OpenCV, and on brackets rendered from a known scene."""

import cv2
import numpy as np
import pytest

import fusekit
from fusekit.methods.mertens.response import Response
from tests.brackets import GAINS, expose, linear, with_figure
from tests.pictures import mid_noise, texture

TEXTBOOK = {"deghost": False, "recover": False}
OPENING = np.s_[30:110, 40:130]


def fuse(frames, **params):
    return fusekit.fuse(frames, "mertens", align="none", **params)


def surface(seed, colour=True):
    return linear(cv2.GaussianBlur(texture(seed, 160, 240, colour), (0, 0), 1.5))


def walk(scene, places, gains=GAINS):
    clothes = 0.1 * surface(9, scene.ndim == 3)
    return [
        expose(with_figure(scene, clothes, x), gain, np.random.default_rng(n))
        for n, (x, gain) in enumerate(zip(places, gains, strict=True))
    ]


def bracket(channels=()):
    scene = mid_noise((96, 130, *channels)) * np.geomspace(0.2, 1.3, 96, dtype=np.float32).reshape(
        96, *[1] * (1 + len(channels))
    )
    return [np.rint(np.clip(scene * gain, 0, 1) * 255).astype(np.uint8) for gain in (0.5, 1, 2)]


@pytest.mark.parametrize("channels", [(), (3,)])
@pytest.mark.parametrize("exponents", [(1, 1, 1), (0.5, 2, 0)])
def test_the_textbook_form_agrees_with_opencv(channels, exponents):
    frames = bracket(channels)
    expected = np.clip(cv2.createMergeMertens(*exponents).process(frames), 0, 1) * 255
    params = dict(zip(("contrast", "saturation", "exposure"), exponents, strict=True))
    assert np.sqrt(np.mean(np.square(fuse(frames, **TEXTBOOK, **params) - expected))) < 1


def test_it_still_weighs_a_bracket_with_almost_no_colour():
    frames = bracket()
    as_rgb = [cv2.merge([frame] * 3) for frame in frames]
    for frame in as_rgb:
        frame[0, 0, 2] += 1
    # Three channels count nearness to mid-grey three times.
    expected = fuse(frames, **TEXTBOOK, exposure=3).astype(float)
    assert np.abs(fuse(as_rgb, **TEXTBOOK)[..., 1] - expected)[8:].max() <= 1


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("outside", "inside", "best", "limit"), [(0.03, 3.5, 0, 255), (2, 0.004, 2, 0)]
)
def test_a_window_or_a_cave_that_one_frame_holds_is_whole(colour, outside, inside, best, limit):
    scene = outside * (0.3 + surface(0, colour))
    scene[OPENING] = inside * (0.2 + surface(1, colour)[OPENING])
    frames = [expose(scene, gain) for gain in GAINS]
    held, fused, textbook = (
        np.atleast_3d(x[OPENING]) for x in (frames[best], fuse(frames), fuse(frames, **TEXTBOOK))
    )
    lost = [np.mean(x.max(axis=2) == limit) for x in (held, fused, textbook)]
    assert max(lost[:2]) < 0.001 and lost[2] > 0.02
    detail = [cv2.Laplacian(x, cv2.CV_32F).ravel() for x in (held, fused)]
    assert np.polyfit(*detail, 1)[0] > 1 / 3


def test_recovery_adds_no_halo_to_a_wall_and_leaves_a_lamp_alone():
    scene = np.full((160, 240, 3), 0.12, np.float32)
    scene[OPENING] = 3.5 * (0.2 + surface(1)[OPENING])
    scene[60:70, 140:150] = 50
    frames = [expose(scene, gain) for gain in GAINS]
    fused, textbook = fuse(frames).astype(int), fuse(frames, **TEXTBOOK)
    assert np.abs(fused - textbook)[scene == np.float32(0.12)].max() <= 2
    np.testing.assert_array_equal(fused[60:70, 140:150], textbook[60:70, 140:150])


def test_a_sky_that_is_black_in_every_frame_stays_black():
    scene = np.zeros((160, 240, 3), np.float32)
    scene[80:] = 2 * surface(0)[80:]
    scene[100:140, 60:180] *= 0.002
    frames = [expose(scene, gain) for gain in GAINS]
    assert (fuse(frames)[:80] <= fuse(frames, **TEXTBOOK)[:80]).all()


@pytest.mark.parametrize("colour", [False, True])
@pytest.mark.parametrize(
    ("places", "gains"),
    [
        ((0.2, 0.5, 0.8), GAINS),
        ((0.46, 0.5, 0.54), (1, 0.25, 4)),
        ((2, 0.5, 2), GAINS),
        ((0.1, 0.3, 2, 0.7, 0.9), (0.1, 0.3, 1, 3, 9)),
    ],
    ids=["walks", "sways", "in the reference alone", "in all but the reference"],
)
def test_a_passer_by_appears_as_in_the_reference(colour, places, gains):
    scene = 0.1 + 0.6 * surface(0, colour)
    walking = walk(scene, places, gains)
    standing = walk(scene, [places[len(places) // 2]] * len(places), gains)
    truth = fuse(standing, deghost=False)
    assert cv2.PSNR(fuse(walking), truth) > 36 > 30 > cv2.PSNR(fuse(walking, deghost=False), truth)


def test_the_reference_frame_chooses_where_they_stand():
    scene = 0.1 + 0.6 * surface(0)
    fused = fuse(walk(scene, (0.2, 0.5, 0.8)), reference_frame=1)
    assert cv2.PSNR(fused, fuse(walk(scene, (0.2,) * 3))) > 34


def test_a_passer_by_leaves_no_silhouette_in_a_window_that_the_reference_blows_out():
    scene = 0.3 * surface(0)
    scene[30:150, 20:100] = 2.5
    fused, truth = (fuse(walk(scene, places)) for places in ((0.25, 0.6, 0.9), (0.6,) * 3))
    assert np.abs(fused.astype(int) - truth)[60:135, 40:80].mean() < 3


@pytest.mark.parametrize("seed", range(4))
def test_noise_and_shake_are_not_motion(seed):
    scene = 0.3 * linear(texture(seed, 160, 240, colour=True))
    scene[OPENING] *= 12
    frames = walk(scene, (0.7,) * 3)
    np.testing.assert_array_equal(fuse(frames), fuse(frames, deghost=False))


def test_the_response_is_found_though_a_fifth_of_the_frame_differs():
    reference = mid_noise((100, 100))
    frame = reference**2
    frame[:20] = 0.95
    levels = np.float32([[0.35, 0.5, 0.65]])
    np.testing.assert_allclose(Response.fit(reference, frame).predict(levels), levels**2, atol=0.02)


def test_maps_show_what_was_repainted(tmp_path):
    fuse(walk(0.1 + 0.6 * surface(0), (0.2, 0.5, 0.5)), maps=tmp_path)
    assert [path.name for path in tmp_path.glob("moved*")] == ["moved-1.png"]
    moved = cv2.imread(str(tmp_path / "moved-1.png"), 0)
    assert moved[96, 48] == moved[96, 120] == 255
    assert not moved[:, 170:].any()


def test_repainting_is_announced(caplog):
    caplog.set_level("INFO", "fusekit")
    scene = 0.1 + 0.6 * surface(0)
    fuse(walk(scene, (0.5,) * 3))
    assert "moved" not in caplog.text
    fuse(walk(scene, (0.2, 0.5, 0.5)))
    assert "moved in frame 1, and is shown as in frame 2" in caplog.text
