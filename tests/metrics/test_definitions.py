"""Cases worked from the definitions, degenerate pictures, and seeded properties."""

import math

import cv2
import numpy as np
import pytest

import fusekit
from fusekit import arrays
from fusekit.errors import UsageError
from fusekit.metrics import scoring, tiles, visibility
from fusekit.metrics.catalogue import GROUPS, METRICS, Needs, select
from fusekit.metrics.protocols import PROTOCOLS
from tests.pictures import save, texture

Q = 0.43137


def blocks(seed, height=64, width=64):
    """Noisy blocks, which have the edges that noise alone lacks."""
    rng = np.random.default_rng(seed)
    coarse = rng.integers(0, 240, (6, 6), dtype=np.uint8)
    image = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_NEAREST)
    return image + rng.integers(0, 16, image.shape, dtype=np.uint8)


def blend(a, b):
    return cv2.addWeighted(a, 0.6, b, 0.4, 0)


def flat(level):
    return np.full((64, 64), level, np.uint8)


def undefined(scores):
    return {name for name, value in scores.items() if value is None}


def test_errors_are_averaged_before_the_logarithm():
    scores = fusekit.evaluate([flat(10), flat(50)], flat(20), "mse,rmse,psnr")
    assert scores == pytest.approx({"mse": 500, "rmse": 500**0.5, "psnr": 21.14110})


def test_a_ramp():
    ramp = np.tile(np.arange(0, 256, 2, dtype=np.uint8), (16, 1))
    sobel = (126 * 16 + 2 * 8) / 128  # half as strong in the two border columns
    assert fusekit.evaluate([], ramp, "en,sd,sf,ag,ei") == pytest.approx(
        {"en": 7, "sd": 2 * math.sqrt((128**2 - 1) / 12), "sf": 2, "ag": 2**0.5, "ei": sobel}
    )


def test_vifb_takes_grey_saved_as_rgb_for_three_channels(tmp_path):
    grey = np.array([[0, 10]] * 2, np.uint8)
    rgb = np.dstack([grey] * 3)
    # Side by side, each row of 6 has 5 steps; alone, each row of 2 has 1.
    for fused, steps in (grey, 1 / 2), (rgb, 5 / 6), (save(tmp_path / "rgb.png", rgb), 5 / 6):
        scores = fusekit.evaluate([], fused, "sf", protocol="vifb")
        assert scores["sf"] == pytest.approx(10 * math.sqrt(steps))


def test_information_of_two_independent_bits():
    a, b = np.array([[0, 0, 9, 9]] * 2, np.uint8), np.array([[0, 9, 0, 9]] * 2, np.uint8)
    # A copy of a fair bit: Σ p^q (p²)^(1−q) = 2^(q−1).
    copied = (1 - 2 ** (Q - 1)) / (1 - Q)
    assert fusekit.evaluate([a, b], a, "mi,qmi,qte,ce") == pytest.approx(
        {"mi": 1, "qmi": 1, "qte": copied / 2, "ce": 0}
    )


def test_tsallis_pairs_each_level_with_its_own_marginal():
    # The inverse of a biased bit: swapped marginals would give another value.
    a = np.array([[0, 0, 0, 255]] * 2, np.uint8)
    shared = (1 - 0.75 ** (2 - Q) - 0.25 ** (2 - Q)) / (1 - Q)
    entropy = 0.75 * math.log2(4 / 3) + 0.25 * 2
    expected = 2 * shared / (2 * entropy**Q + shared)
    assert fusekit.evaluate([a, a], 255 - a, "qte")["qte"] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(3))
def test_identity(seed):
    image = blocks(seed)
    scores = fusekit.evaluate([image, image], image, "all")
    best_edge = 0.9994 / (1 + math.exp(-7.5)) * 0.9879 / (1 + math.exp(-4.4))
    expected = dict.fromkeys(
        ["ssim", "ms-ssim", "cc", "qe", "qy", "qcb", "viff", "mef-ssim", "fmi"], 1
    )
    expected |= {"mse": 0, "ce": 0, "qcv": 0, "nabf": 0, "qmi": 2, "vif": 2, "qg": best_edge}
    expected |= {"mi": 2 * scores["en"], "psnr": None, "scd": None}
    assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-5)
    assert scores["qp"] > 0.9


@pytest.mark.parametrize("seed", range(6))
def test_range_and_symmetry(seed):
    rng = np.random.default_rng(seed)
    a, b, other = (
        blocks(seed * 3 + i, *shape) for shape in [rng.integers(41, 90, 2)] for i in range(3)
    )
    fused = [blend(a, b), other, 255 - blend(a, b)][seed % 3]
    scores = fusekit.evaluate([a, b], fused, "all")
    for name, value in scores.items():
        low, high = METRICS[name].range.replace("−", "-").replace("∞", "inf").split()[:3:2]
        assert float(low) <= value <= float(high) * (2 if name == "mi" else 1), name
    scores["erased-ir"], scores["erased-vis"] = scores["erased-vis"], scores["erased-ir"]
    del scores["viff"]  # Where the result follows neither source, its authors count the second.
    assert fusekit.evaluate([b, a], fused, scores) == pytest.approx(scores, rel=1e-4, abs=1e-7)


def test_each_metric_prefers_the_better_picture_in_its_stated_direction():
    a = blocks(0)
    b = blend(a, blocks(1))
    good, bad = blend(a, b), cv2.blur(blocks(2), (9, 9)) // 2 + 60
    bad[0, 0] = 255
    better, worse = (fusekit.evaluate([a, b], fused, METRICS) for fused in (good, bad))
    # Cross entropy skips the levels that the result lacks, so a dull picture can score well.
    # Nor does a dull picture add edges.
    for name in METRICS.keys() - {"ce", "nabf"}:
        assert (better[name] > worse[name]) == METRICS[name].higher_is_better, name


def test_nabf_counts_sharpening_and_not_blurring():
    a = blocks(0) // 2
    assert fusekit.evaluate([a, a], a * 2, "nabf")["nabf"] == pytest.approx(1 - 0.5**0.5, abs=1e-3)
    assert fusekit.evaluate([a, a], flat(9), "nabf")["nabf"] == 0


def test_cross_entropy():
    source, fused = np.array([[0, 0, 9, 9]], np.uint8), np.array([[0, 9, 9, 9]], np.uint8)
    expected = 0.5 * math.log2(0.5 / 0.25) + 0.5 * math.log2(0.5 / 0.75)
    assert fusekit.evaluate([source], fused, "ce")["ce"] == pytest.approx(expected)
    assert fusekit.evaluate([source], fused + 1, "ce")["ce"] is None


@pytest.mark.parametrize("level", [0, 77, 255])
def test_flat_pictures(level, caplog):
    scores = fusekit.evaluate([flat(level)] * 2, flat(level), "all")
    expected = dict.fromkeys(["mse", "rmse", "en", "sd", "sf", "ag", "ei", "mi", "ce"], 0)
    expected |= {"burnt": 0}
    expected |= {"ssim": 1, "ms-ssim": 1, "mef-ssim": 1, "qy": 1, "qncie": 1 - math.log2(3) / 8}
    assert {k: v for k, v in scores.items() if v is not None} == pytest.approx(expected, abs=1e-9)
    assert all(name in caplog.text for name in undefined(scores))


def test_inverted_sources():
    image = blocks(0)
    scores = fusekit.evaluate([image, 255 - image], image, "all")
    assert undefined(scores) == {"scd"}
    assert scores["cc"] == pytest.approx(0, abs=1e-12)
    assert scores["vif"] == pytest.approx(1)
    assert scores["ms-ssim"] == pytest.approx(0.5)


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_mix_of_degenerate_pictures_gives_a_nan_or_a_warning(protocol):
    dot = flat(0)
    dot[0, 0] = 1
    checks = (np.indices((64, 64)).sum(axis=0) % 2 * 255).astype(np.uint8)
    half = np.hstack([flat(0)[:, :32], flat(255)[:, :32]])
    pictures = [flat(0), flat(200), dot, checks, half, blocks(0), texture(0, 64, 64, colour=True)]
    for chosen in np.random.default_rng(0).integers(len(pictures), size=(25, 3)):
        *sources, fused = (pictures[index] for index in chosen)
        names = protocol if protocol in ("itfuse", "densefuse") else "all"
        scores = fusekit.evaluate(sources, fused, names, protocol=protocol)
        assert all(value is None or math.isfinite(value) for value in scores.values()), chosen


@pytest.mark.parametrize("protocol", PROTOCOLS)
@pytest.mark.parametrize(
    "shape", [(1, 1), (1, 50), (2, 2), (3, 3), (7, 9), (11, 11), (17, 17), (41, 41)]
)
def test_small_pictures(shape, protocol):
    a, b = (blocks(seed, *shape) for seed in range(2))
    scores = fusekit.evaluate([a, b], blend(a, b), METRICS, protocol=protocol)
    assert all(value is None or math.isfinite(value) for value in scores.values())
    assert (scores["ms-ssim"] is None) == (min(shape) < 11)
    assert (scores["vif"] is None) == (min(shape) < 41)


def test_16_bits_and_floats_score_as_the_same_picture_in_8():
    a, b = blocks(0), blocks(1)
    expected = fusekit.evaluate([a, b], blend(a, b), "all")
    for deepen in (lambda x: x * np.uint16(257), lambda x: x / 255):
        found = fusekit.evaluate([deepen(a), deepen(b)], deepen(blend(a, b)), "all")
        assert found == pytest.approx(expected, rel=1e-4)


def test_16_bits_keep_their_precision():
    a = blocks(0) * np.uint16(250)
    assert fusekit.evaluate([a, a], a + 10, "rmse")["rmse"] == pytest.approx(10 / 257)


def test_a_dark_16_bit_result_is_not_brightened():
    a = blocks(0) * np.uint16(257)
    expected = np.std(a // 32) / 257
    assert fusekit.evaluate([a, a], a // 32, "sd,mse")["sd"] == pytest.approx(expected)


@pytest.mark.parametrize("protocol", ["default", "densefuse"])
def test_tiles_change_no_value(monkeypatch, protocol):
    a, b = blocks(0, 131, 97), blocks(1, 131, 97)
    expected = fusekit.evaluate([a, b], blend(a, b), METRICS, protocol=protocol)
    monkeypatch.setattr(arrays, "_STRIP_PIXELS", 200)
    monkeypatch.setattr(tiles, "_SIDE", 23)
    monkeypatch.setattr(visibility, "_BAND_ROWS", 30)
    monkeypatch.setattr(scoring, "_KEPT_PIXELS", 0)
    found = fusekit.evaluate([a, b], blend(a, b), METRICS, protocol=protocol)
    assert found == pytest.approx(expected, rel=1e-6)


def test_a_stack(caplog):
    a, b = blocks(0), blocks(1)
    pair = fusekit.evaluate([a, b], blend(a, b), "all")
    stack = fusekit.evaluate([a, b, b, a], blend(a, b), "all")
    assert undefined(stack) == {name for name, m in METRICS.items() if m.needs is Needs.PAIR}
    assert "two sources, not 4" in caplog.text
    for name in stack.keys() - undefined(stack) - {"qncie"}:
        assert stack[name] == pytest.approx(pair[name] * (2 if name in ("mi", "vif") else 1)), name


def test_a_reference_stands_in_for_the_sources_where_it_can():
    a, b, truth = (blocks(seed) for seed in range(3))
    scores = fusekit.evaluate([a, b], blend(a, b), "psnr,qg", reference=truth)
    assert scores["psnr"] == pytest.approx(cv2.PSNR(truth, blend(a, b)))
    assert scores["qg"] == fusekit.evaluate([a, b], blend(a, b), "qg")["qg"]


def test_depth(caplog):
    truth = np.array([[1000, 2000, 1000, 0, 500]], np.uint16)
    predicted = np.array([[1, 2.5, 2, 9, np.nan]], np.float32)
    expected = {"rmse": math.sqrt(1.25 / 3), "rel": 1.25 / 3, "log10": math.log10(2.5) / 3}
    expected |= {"delta1": 1 / 3, "delta2": 2 / 3, "delta3": 2 / 3}
    assert fusekit.evaluate([], predicted, "depth", reference=truth) == pytest.approx(expected)
    assert "1 pixels" in caplog.text
    assert set(fusekit.evaluate([], predicted, "depth", reference=truth * 0).values()) == {None}


def test_names_as_people_type_them():
    chosen = select(["MS_SSIM", "Qabf, Q_CB", "Q^{AB/F}", "MG", "msssim"])
    assert [metric.name for metric in chosen] == ["ms-ssim", "qabf", "qcb", "mg"]
    assert all(select(group) for group in GROUPS)


@pytest.mark.parametrize("names", ["sharpness", "", "depth,psnr"])
def test_wrong_names(names):
    with pytest.raises(UsageError):
        select(names)
