import csv
import shutil

import cv2
import numpy as np
import onnx
import pytest
import torch

import fusekit
from fusekit.methods.cnn import MODEL, scoring
from fusekit.methods.cnn.network import Siamese
from fusekit.runtime import weights
from fusekit.runtime.device import PlacedNetwork
from tests.pictures import largest_difference, save, save_pairs, texture


def stack(count, seed=0, colour=False):
    """Frames that are each sharp in one vertical band, and the sharp picture."""
    sharp = texture(seed, 64, 64 * count, colour)
    frames = [cv2.GaussianBlur(sharp, (0, 0), 2.5) for _ in range(count)]
    for index, frame in enumerate(frames):
        frame[:, 64 * index : 64 * (index + 1)] = sharp[:, 64 * index : 64 * (index + 1)]
    return frames, sharp


@pytest.mark.parametrize(("variant", "parameters"), [("full", 8_759_042), ("slight", 435_202)])
def test_the_sizes_are_the_papers(variant, parameters):
    # The paper gives 35,036,168 bytes of float32 for the full model, and 1.66 MB for the slight.
    assert sum(p.numel() for p in Siamese(variant).parameters()) == parameters


@torch.no_grad()
def test_the_folded_convolution_is_the_classifier_averaged_over_both_orders():
    torch.manual_seed(0)
    network = Siamese("full")
    torch.nn.init.normal_(network.fc1.bias)
    a, b = torch.rand(2, 1, 1, 16, 16)
    features = network.branch(a), network.branch(b)
    forward, backward = (network.classify(*pair).diff() for pair in (features, features[::-1]))
    assert (network(a) - network(b)).item() == pytest.approx((forward - backward).item() / 2, 1e-3)
    torch.testing.assert_close(network.slight().classify(*features), network.classify(*features))


def test_the_focus_map_averages_the_patches_over_each_pixel():
    values = np.random.default_rng(0).random((5, 9), np.float32)
    sums, counts = np.zeros((2, 24, 32))
    for (row, column), value in np.ndenumerate(values):
        patch = np.s_[2 * row : 2 * row + 16, 2 * column : 2 * column + 16]
        sums[patch] += value
        counts[patch] += 1
    found = scoring.average_overlaps(values, (23, 31))
    np.testing.assert_allclose(found, (sums / counts)[:23, :31], atol=1e-6)


def shipped(is_8_bit):
    return PlacedNetwork(weights.find(MODEL, None), "cpu", 1).network_for(0, is_8_bit)


def test_eight_bit_scores_are_near_those_in_floats():
    grey = stack(2)[0][0].astype(np.float32) / 255
    exact, rough = (scoring.patch_scores(shipped(is_8_bit), grey) for is_8_bit in (False, True))
    assert 0 < np.abs(rough - exact).max() < 0.02 * np.ptp(exact)


def test_eight_bit_products_cannot_saturate_on_a_processor_without_vnni():
    graph = onnx.load(weights.find(MODEL, None).eight_bit_graph).graph
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    kernels = [tensors[node.input[3]] for node in graph.node if node.op_type == "QLinearConv"]
    assert len(kernels) == 2
    assert all(2 * 255 * np.abs(kernel.astype(int)).max() < 2**15 for kernel in kernels)


@pytest.mark.parametrize("task", ["medical", "ir-visible"])
@pytest.mark.parametrize(
    ("dtype", "gain", "in_floats"),
    [
        (np.uint8, 1, False),
        (np.uint16, 257, True),
        (np.uint16, 16, True),
        (np.float32, 1 / 255, True),
    ],
)
def test_only_8_bit_sources_are_scored_in_integers(task, dtype, gain, in_floats, tmp_path):
    frames = [(frame * float(gain)).astype(dtype) for frame in stack(2)[0]]
    alone = shutil.copy(weights.find(MODEL, None).graph, tmp_path)
    usual, exact = (
        fusekit.fuse(frames, "cnn-pyramid", weights=given, task=task, align="none")
        for given in (None, alone)
    )
    assert np.array_equal(usual, exact) == in_floats


@pytest.mark.parametrize("is_8_bit", [False, True])
def test_tiles_give_the_scores_of_the_whole_picture(is_8_bit):
    network = shipped(is_8_bit)
    grey = texture(0, 60, 700).astype(np.float32) / 255
    whole = network(grey[None, None])[0][0, 0]
    np.testing.assert_allclose(scoring.patch_scores(network, grey), whole, atol=1e-3)
    tall = np.vstack([grey] * 3)
    whole = network(tall[None, None])[0][0, 0]
    np.testing.assert_allclose(scoring.patch_scores(network, tall), whole, atol=1e-3)


@pytest.mark.parametrize("count", [2, 3])
def test_each_band_comes_from_its_sharp_frame(count):
    frames, sharp = stack(count, colour=True)
    fused = fusekit.fuse(frames, "cnn", align="none")
    for index in range(count):
        middle = np.s_[:, 64 * index + 24 : 64 * index + 40]
        assert largest_difference(fused[middle], sharp[middle]) <= 1


@pytest.mark.parametrize("seed", range(3))
def test_the_order_does_not_matter_even_with_ties(seed):
    frames, _ = stack(2, seed)
    for frame in frames:
        frame[20:60, 40:90] = 128
    fuser = fusekit.load("cnn", min_region=0.01)
    assert largest_difference(fuser(frames), fuser(frames[::-1])) <= 1


def test_maps_hold_each_stage(cli, tmp_path):
    paths = [save(tmp_path / f"{n}.png", frame) for n, frame in enumerate(stack(2)[0])]
    cli("fuse", *paths, "-m", "cnn", "-o", "sharp.png", "--maps", "maps")
    for stage in ("score", "focus", "binary", "cleaned", "decision"):
        picture = cv2.imread(str(tmp_path / f"maps/{stage}.png"), 0)
        assert picture[:, :16].min() > 200
        assert picture[:, -16:].max() < 55


@pytest.mark.gpu
def test_the_recipe_learns_and_its_result_loads(tmp_path):
    photos = save_pairs(tmp_path) / "vis"
    settings = {"steps": 16, "batch_size": 8, "validate_every": 8, "optimiser": "adam"}
    run = fusekit.train("cnn", photos, tmp_path / "run", **settings)
    first, last = csv.DictReader((run / "log.csv").read_text().splitlines())
    assert float(last["validation_loss"]) < float(first["validation_loss"])
    assert (run / "model.safetensors").stat().st_size < 2e6
    assert weights.find(MODEL, run).eight_bit_graph
    assert fusekit.fuse(stack(2)[0], "cnn", weights=run).shape == (64, 128)


def test_a_lytro_pair_scores_as_the_published_result_does(data):
    sources = [data / f"multi-focus/lytro/{side}/01.png" for side in "ab"]
    fuser = fusekit.load("cnn", min_region=0.01)
    fused = fuser(sources)
    scores = fusekit.evaluate(sources, fused, metrics=["qg", "qy", "qcb"])
    # The survey's values for Liu et al.'s own result on this pair.
    assert scores == pytest.approx({"qg": 0.7536, "qy": 0.9851, "qcb": 0.8104}, abs=0.003)
    assert largest_difference(fused, fuser(sources[::-1])) <= 1
