import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

import fusekit
from fusekit.arrays import from_unit, to_unit
from fusekit.methods.fast_ir import FIRST_ARCHITECTURE, SPEC, objectives, safeguards
from fusekit.methods.fast_ir.bands import background_levels, join, roll_off, split
from fusekit.methods.fast_ir.fuse import TILING
from fusekit.methods.fast_ir.network import BandMixer
from fusekit.methods.fast_ir.recipe import expand
from fusekit.methods.fast_ir.tone import ToneCurve
from tests.benchmarks.fast_ir import LIMITS, TARGETS, read_pairs, scores
from tests.pictures import largest_difference, save_pairs, texture


@pytest.fixture(scope="module")
def fuser():
    return fusekit.load("fast-ir", device="cpu", jobs=1)


def dull_pair(height=192, width=256):
    return [texture(seed, height, width) // 3 + 40 for seed in (0, 1)]


def square(outside, inside):
    share = cv2.GaussianBlur(np.pad(np.ones((96, 96)), 48), (0, 0), 0.8)
    return np.rint(outside + (inside - outside) * share).astype(np.uint8)


def test_joining_can_rebuild_a_source():
    infrared, visible = map(to_unit, dull_pair(48, 64))
    bands, summary = split(infrared, visible)
    weights = [np.zeros_like(band) for band in (bands[1], *bands[1:])]
    weights[0][1] = 1
    np.testing.assert_allclose(join(bands, summary[1], weights, cv2.pyrUp), visible, atol=1e-6)


def test_training_expands_as_opencv_does():
    image = to_unit(texture(0, 6, 9))
    np.testing.assert_allclose(expand(torch.from_numpy(image)), cv2.pyrUp(image), atol=1e-6)


def test_the_roll_off_spares_midtones_and_ends_at_white():
    greys = np.array([-0.2, 0.3, 0.75, 1, 1.25, 3])
    np.testing.assert_allclose(roll_off(greys, 0.25), [0, 0.3, 0.75, 0.9375, 1, 1])


def test_any_tone_curve_rises_with_both_sources_by_the_slopes_it_gives():
    torch.manual_seed(0)
    curve = ToneCurve(0.22, 0)
    torch.nn.init.normal_(curve.coefficients.weight)
    pair = torch.rand(64, 2, 4, 4, requires_grad=True)
    tone, slopes = curve(pair, torch.rand(64, 2, 1, 1))
    torch.testing.assert_close(slopes, torch.autograd.grad(tone.sum(), pair)[0])
    assert slopes.min() >= 0.22 - 1e-6 and tone.min() >= 0 and tone.max() <= 1


def test_a_level_ignores_a_white_tenth_of_the_picture():
    grey = np.full((10, 10), 0.3, np.float32)
    grey[0] = 1
    assert background_levels([grey]).item() == pytest.approx(0.3, abs=0.003)


def test_the_smooth_objectives_follow_the_metrics():
    sources = [texture(seed, 128, 128) for seed in (0, 1)]
    fused = from_unit(0.7 * to_unit(sources[0]) + 0.4 * to_unit(sources[1]), np.uint8)
    exact = fusekit.evaluate(sources, fused, "en,scd,qabf")
    tensors = [torch.from_numpy(to_unit(np.array([x]))) for x in ([fused], sources)]
    assert objectives.information(*tensors)[0] == pytest.approx(exact["en"], abs=0.05)
    assert objectives.difference_correlation(*tensors) == pytest.approx(exact["scd"], abs=1e-3)
    assert objectives.edge_transfer(*tensors) == pytest.approx(exact["qabf"], abs=0.03)


def test_the_erasure_penalty_begins_before_the_metric_counts():
    source = torch.from_numpy(to_unit(texture(0, 96, 96)))[None, None]
    kept, faint, lost = (safeguards.erasure(gain * source, source) for gain in (0.7, 0.5, 0.2))
    assert kept == 0 < faint < lost


def blinded(source, level):
    """Warm figures, or lit ones, where the other camera sees nothing but one level."""
    figures = np.full((128, 192), 70, np.uint8)
    for left, width in (20, 4), (50, 10), (100, 40):
        figures[30:100, left : left + width] = 170
    return [figures, np.full_like(figures, level)][:: -1 if source else 1]


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("source", [0, 1])
def test_what_one_camera_alone_sees_is_shown(fuser, source, level):
    pair = blinded(source, level)
    found = fusekit.evaluate(pair, fuser(pair), "erased,burnt")
    assert found["erased"] == 0 and found["burnt"] <= 0.015


@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize("source", [0, 1])
def test_even_weights_that_ask_for_no_detail_keep_it(source, level):
    defaults = {param.name: param.default for param in SPEC.model.settings}
    network = BandMixer(**{name: defaults[name] for name in FIRST_ARCHITECTURE})
    for head in network.requires_grad_(False).heads:
        head.bias -= 100
    greys = list(map(to_unit, blinded(source, level)))
    bands, summary = split(*greys)
    inputs = [torch.tensor(x[None]) for x in (background_levels(greys), summary, *bands[1:])]
    _, _, *corrections = network(*inputs)
    _, slopes = network.tone(inputs[1][:, :2], inputs[0])
    for band, correction in zip(bands[1:], corrections, strict=True):
        gains = (correction + slopes)[0, source].numpy()
        assert np.median(gains[np.abs(band[source]) > 0.03]) > 0.5
        slopes = torch.nn.functional.avg_pool2d(slopes, 2)


def test_opposite_edges_do_not_cancel(fuser):
    pair = [square(60, 190), square(190, 60)]
    assert fusekit.evaluate(pair, cv2.addWeighted(pair[0], 0.5, pair[1], 0.5, 0), "erased") == {
        "erased": 1
    }
    assert fusekit.evaluate(pair, fuser(pair), "erased")["erased"] <= 0.1


@pytest.mark.parametrize(("heat", "light", "sigma"), [(20, 15, 4), (70, 30, 8), (130, 25, 5)])
def test_night_noise_is_not_amplified(fuser, heat, light, sigma):
    noise = np.random.default_rng(0).normal(0, sigma, (192, 192))
    visible = np.rint(square(light, light + 18) + noise).clip(0, 255).astype(np.uint8)
    before, after = (
        (x[64:128, 64:128].mean() - x[:32].mean()) / x[:32].std()
        for x in (visible, fuser([square(heat, heat), visible]))
    )
    assert after > 0.9 * before


def test_heat_runs_from_the_visible_picture_to_the_infrared():
    infrared, visible = pair = dull_pair(64, 96)
    results = [fusekit.fuse(pair, "fast-ir", heat=heat) for heat in np.linspace(0, 1, 5)]
    np.testing.assert_array_equal([results[0], results[-1]], [visible, infrared])
    likeness = [np.corrcoef(x.ravel(), infrared.ravel())[0, 1] for x in results]
    assert np.diff(likeness).min() > 0


def test_a_hot_object_stands_out_and_leaves_the_rest_as_it_was(fuser):
    infrared, visible = dull_pair()
    before = fuser([infrared, visible])
    infrared[100:170, 10:40] = 255
    after = fuser([infrared, visible])
    assert after[100:170, 10:40].mean() > before.mean() + 120
    assert largest_difference(before[:, 120:], after[:, 120:]) <= 1


@pytest.mark.parametrize(("heat", "light"), [((40, 220), (60, 60)), ((100, 100), (40, 200))])
def test_edges_have_no_halo(fuser, heat, light):
    across = fuser([square(*heat), square(*light)])[96].astype(int)
    assert np.ptp(across[:45]) <= 8 and np.ptp(across[51:96]) <= 8


def test_a_saturated_edge_across_a_hot_object_has_no_fringe(fuser):
    visible = np.full((192, 192, 3), (0, 0, 255), np.uint8)
    visible[:, :96] = (255, 0, 0)
    red, green, blue = fuser([square(40, 200), visible]).astype(int).transpose(2, 0, 1)
    # Tints of pure red and blue, and no other hue.
    assert np.abs(green - blue)[:, :96].max() <= 1 and np.abs(green - red)[:, 96:].max() <= 1
    assert (red - blue)[:, :96].min() >= 0 and (blue - red)[:, 96:].min() >= 0


def test_tiles_leave_no_seams(fuser, monkeypatch):
    ramp = np.linspace(0, 1, 610)
    pair = [(texture(n, 420, 610) * x).astype(np.uint8) for n, x in enumerate((ramp, 1 - ramp))]
    whole = fuser(pair)
    monkeypatch.setattr("fusekit.methods.fast_ir.fuse.TILING", replace(TILING, side=220))
    assert largest_difference(fuser(pair), whole) <= 1


def test_tiles_leave_no_seams_in_real_pictures(fuser, data, monkeypatch):
    pairs = read_pairs(data / "ir-visible/test/tno")[::5]
    wholes = [fuser(pair) for pair in pairs]
    monkeypatch.setattr("fusekit.methods.fast_ir.fuse.TILING", replace(TILING, side=200))
    assert max(map(largest_difference, map(fuser, pairs), wholes)) <= 1


def test_the_look_does_not_depend_on_resolution(fuser, data):
    pair = read_pairs(data / "ir-visible/sequence")[0]
    small = fuser(pair)
    large = fuser([cv2.resize(x, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC) for x in pair])
    reduced = cv2.resize(large, small.shape[1::-1], interpolation=cv2.INTER_AREA)
    assert cv2.absdiff(reduced, small).mean() < 4


def test_maps_show_the_tone_and_which_source_gave_the_detail(fuser, tmp_path):
    infrared, visible = dull_pair(64, 128)
    infrared[:, 64:] = visible[:, :64] = 80
    fused = fuser([infrared, visible], maps=tmp_path)
    tone, detail = (cv2.imread(str(tmp_path / f"{n}.png"), 0) for n in ("tone", "detail"))
    assert tone.mean() == pytest.approx(fused.mean(), abs=2)
    assert detail[:, :56].mean() > detail[:, 72:].mean() + 20


def test_the_shipped_weights_meet_the_targets_on_tno(fuser, data):
    pairs = read_pairs(data / "ir-visible/test/tno")
    found = scores(fuser, pairs, "erased,burnt,qabf,ssim,vif,sd,cc")
    assert [name for name, bar in TARGETS["test/tno"].items() if np.mean(found[name]) < bar] == []
    assert [name for name, limit in LIMITS.items() if max(found[name]) > limit] == []


@pytest.mark.gpu
def test_the_recipe_learns_and_its_result_loads(cli, tmp_path):
    save_pairs(tmp_path / "pairs", height=120, width=130)
    settings = ["steps=20", "validate_every=10", "batch_size=2"]
    options = [word for setting in settings for word in ("--set", setting)]
    cli("train", "fast-ir", "--data", "pairs", "-o", "run", *options)
    first, last = csv.DictReader((tmp_path / "run/log.csv").read_text().splitlines())
    assert float(last["validation_loss"]) < float(first["validation_loss"])
    pair = "pairs/ir/0.png", "pairs/vis/0.png"
    cli("fuse", *pair, "-m", "fast-ir", "--weights", "run", "-o", "out.png")
    assert cv2.imread("out.png").shape == (120, 130, 3)
