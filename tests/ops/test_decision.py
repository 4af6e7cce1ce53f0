import cv2
import numpy as np
import pytest
from scipy import ndimage

from fusekit.ops.decision import decision_maps, weighted_average
from fusekit.ops.filters import GuidedFilter
from fusekit.ops.regions import UNDECIDED, remove_small_regions
from tests.pictures import texture


def test_the_guided_filter_is_a_ridge_regression_in_each_window():
    guide, image = np.random.default_rng(0).random((2, 9, 9), np.float32)
    fits = []
    for y, x in np.ndindex(3, 3):
        window = np.s_[y + 2 : y + 5, x + 2 : x + 5]
        design = np.vstack([np.c_[guide[window].ravel(), np.ones(9)], [np.sqrt(9 * 0.01), 0]])
        slope, offset = np.linalg.lstsq(design, [*image[window].ravel(), 0])[0]
        fits.append(slope * guide[4, 4] + offset)
    assert GuidedFilter(guide, 1, 0.01)(image)[4, 4] == pytest.approx(np.mean(fits), abs=1e-5)


@pytest.mark.parametrize("seed", range(3))
def test_exactly_the_large_regions_stay(seed):
    labels = (texture(seed) // 64).astype(np.uint16)
    cleaned = remove_small_regions(labels, 4, 20)
    for label in range(4):
        regions, _ = ndimage.label(labels == label, np.ones((3, 3)))
        large = (np.bincount(regions.ravel()) >= 20)[regions] & (regions > 0)
        assert (cleaned[large] == label).all()
        regions, _ = ndimage.label(cleaned == label, np.ones((3, 3)))
        assert large[regions > 0].mean() > 0.5 if large.any() else not regions.any()


def test_a_sure_pixel_saves_its_region_and_undecided_ones_take_a_neighbour():
    labels = np.zeros((20, 20), np.uint16)
    labels[2, 2:8], labels[10, 2:8], labels[15:, 15:] = 1, 2, UNDECIDED
    sure = np.zeros(labels.shape, bool)
    sure[10, 4] = True
    np.testing.assert_array_equal(remove_small_regions(labels, 3, 10, sure), 2 * (labels == 2))


def test_filtering_around_each_region_equals_filtering_the_whole_picture():
    sources = [texture(n) / np.float32(255) for n in range(4)]
    labels = np.zeros((64, 80), np.uint16)
    labels[20:30, 30:45], labels[60:, :5] = 1, 3
    weights = decision_maps(sources, labels, None, min_region=0, radius=3, epsilon=0.01)
    smooth = GuidedFilter(np.choose(labels, sources), 3, 0.01)
    for index, weight in enumerate(weights):
        whole = smooth((labels == index).astype(np.float32)).clip(0, 1)
        np.testing.assert_allclose(weight, whole, atol=1e-6)


@pytest.mark.parametrize("scale", [1, 2])
@pytest.mark.parametrize("colour", [False, True])
def test_the_average_in_strips_is_the_plain_one(scale, colour):
    sources = [texture(n, 101, 77, colour) / np.float32(255) for n in range(3)]
    shape = -(-101 // scale), -(-77 // scale)
    weights = np.random.default_rng(0).uniform(0.1, 1, (3, *shape)).astype(np.float32)
    weights[1, :32], weights[1, :, :9], weights[2, 16:], weights[2, :, 20:] = 0, 0, 0, 0
    full = np.array([cv2.resize(w, None, fx=scale, fy=scale)[:101, :77] for w in weights])
    full = full[..., None] if colour else full
    expected = (full * sources).sum(0) / full.sum(0)
    np.testing.assert_allclose(weighted_average(sources, iter(weights)), expected, atol=1e-6)
