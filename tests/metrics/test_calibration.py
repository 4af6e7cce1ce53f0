"""The metrics against published values and against other libraries."""

import cv2
import numpy as np
import pytest

import fusekit
from tests.metrics.published import PROTOCOL_OF, published_rows
from tests.pictures import texture

SURVEY_TOLERANCES = {"qy": {"abs": 5e-3}, "qp": {"rel": 1e-3}}


@pytest.mark.parametrize(("table", "count"), [("mfif", 12), ("vifb", 15), ("cddfuse-evaluator", 8)])
def test_published_values(data, table, count):
    rows = list(published_rows(data, table))
    assert len(rows) == count
    for sources, fused, expected in rows:
        found = fusekit.evaluate(sources, fused, expected, protocol=PROTOCOL_OF[table])
        for name, value in expected.items():
            within = (
                SURVEY_TOLERANCES.get(name, {"rel": 1e-4}) if table == "mfif" else {"rel": 1e-3}
            )
            assert found[name] == pytest.approx(value, **within), (sources, name)


def degraded_pair(height, width):
    source = texture(1, height, width)
    return source, cv2.addWeighted(cv2.blur(source, (5, 5)), 0.7, texture(2, height, width), 0.3, 9)


@pytest.mark.parametrize("shape", [(11, 11), (64, 80), (257, 255)])
def test_ssim_agrees_with_scikit_image(shape):
    from skimage.metrics import structural_similarity

    source, fused = degraded_pair(*shape)
    expected = structural_similarity(
        source, fused, gaussian_weights=True, sigma=1.5, use_sample_covariance=False, data_range=255
    )
    assert fusekit.evaluate([source], fused, "ssim")["ssim"] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("shape", [(161, 161), (192, 256), (257, 203)])
def test_ms_ssim_agrees_with_pytorch_msssim(shape):
    import torch
    from pytorch_msssim import ms_ssim

    source, fused = degraded_pair(*shape)
    expected = ms_ssim(*(torch.from_numpy(x)[None, None].double() for x in (source, fused))).item()
    found = fusekit.evaluate([source], fused, "ms-ssim")["ms-ssim"]
    assert 0.2 < expected < 0.99
    assert found == pytest.approx(expected, abs=1e-5)


def test_correlations_agree_with_numpy():
    a, b, fused = (texture(seed) for seed in range(3))
    x, y, f = (image.ravel().astype(float) for image in (a, b, fused))
    assert fusekit.evaluate([a, b], fused, "cc,scd") == pytest.approx(
        {
            "cc": (np.corrcoef(x, f)[0, 1] + np.corrcoef(y, f)[0, 1]) / 2,
            "scd": np.corrcoef(f - y, x)[0, 1] + np.corrcoef(f - x, y)[0, 1],
        }
    )


def test_phase_congruency_is_the_same_without_ipp(monkeypatch):
    source, fused = degraded_pair(61, 67)
    sources = [source // 4, np.pad(source[9:-9, 9:-9] // 4 + 150, 9)]
    expected = fusekit.evaluate(sources, fused // 4 + sources[1] // 2, "qp")
    monkeypatch.setattr(cv2.ipp, "useIPP", lambda: False)
    assert expected["qp"] > 0
    assert fusekit.evaluate(sources, fused // 4 + sources[1] // 2, "qp") == pytest.approx(
        expected, rel=1e-3
    )
