import numpy as np
from scipy.ndimage import correlate
from skimage.filters import threshold_otsu

import fusekit
from fusekit.methods.nsst_pcnn import firings


def test_firings_follow_the_papers_equations():
    band = np.random.default_rng(0).laplace(0, 0.03, (40, 50)).astype(np.float32)
    s = np.abs(band).astype(float)
    otsu = threshold_otsu(s)
    alpha_f, link = np.log10(1 / s.std()), (s.max() / otsu - 1) / 6
    v_e = np.exp(-alpha_f) + 1 + 6 * link
    series = (1 - np.exp(-3 * alpha_f)) / (1 - np.exp(-alpha_f))
    alpha_e = np.log(v_e / otsu / (series + 6 * link * np.exp(-alpha_f)))
    u, y, e, expected = np.zeros_like(s), np.zeros_like(s), np.ones_like(s), 0
    for _ in range(110):
        neighbours = correlate(y, [[0.5, 1, 0.5], [1, 0, 1], [0.5, 1, 0.5]], mode="mirror")
        u = np.exp(-alpha_f) * u + s * (1 + link * neighbours)
        y = (u > e).astype(float)
        e = np.exp(-alpha_e) * e + v_e * y
        expected += y
    assert np.ptp(expected) > 20
    # The two Otsu thresholds bin differently, which moves a few neurons to the next rhythm.
    assert np.mean(np.abs(firings(band, 110) - expected) <= 1) > 0.95


def test_the_brighter_low_band_is_kept_rather_than_averaged():
    y, x = np.indices((64, 64))
    blob = 0.8 * np.exp(-((x - 32) ** 2 + (y - 32) ** 2) / 600, dtype=np.float32)
    fused = fusekit.fuse([np.zeros_like(blob), blob], "nsst-pcnn", task="medical")
    np.testing.assert_allclose(fused, blob, atol=0.01)
