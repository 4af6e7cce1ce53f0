import csv
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from torch.nn import functional as F

import fusekit
from fusekit import registry
from fusekit.methods.itfuse import ABLATIONS, WINDOW
from fusekit.methods.itfuse.fuse import TILING
from fusekit.methods.itfuse.network import ITFuse
from fusekit.methods.itfuse.transformer import TransformerBlock, TransformerUnit, WindowAttention
from fusekit.runtime import weights
from fusekit.runtime.module import load_module
from tests.pictures import largest_difference, save_pairs, texture


@torch.no_grad()
def test_window_attention_is_torchs_multi_head_attention():
    torch.manual_seed(0)
    layer = WindowAttention(16, heads=2)
    torch.nn.init.normal_(layer.position_bias)
    norm, pixels = torch.nn.LayerNorm(16), torch.randn(3 * WINDOW**2, 16)
    torch.nn.init.normal_(norm.weight, 1, 0.2)
    torch.nn.init.normal_(norm.bias)
    windows = norm(pixels).view(3, 1, WINDOW**2, 16)
    places = torch.cartesian_prod(torch.arange(WINDOW), torch.arange(WINDOW))
    down, across = (places[:, None] - places + WINDOW - 1).unbind(2)
    bias = layer.position_bias.view(2, 2 * WINDOW - 1, -1)[:, down, across]
    heads = F.scaled_dot_product_attention(
        windows @ layer.query, windows @ layer.key, windows @ layer.value, bias
    )
    expected = (heads @ layer.out.mT).sum(1).flatten(0, 1)
    torch.testing.assert_close(layer(pixels, norm), expected)


@torch.no_grad()
def test_the_folded_perceptron_is_its_layers_in_turn():
    torch.manual_seed(0)
    unit, features = TransformerUnit(16, heads=2, shift=0), torch.randn(2, 8, 12, 16)
    for parameter in unit.perceptron.parameters():
        torch.nn.init.normal_(parameter, std=0.5)
    unit.attention[1].out.zero_()
    torch.testing.assert_close(unit(features), features + unit.perceptron(features))


@pytest.mark.parametrize(("depth", "reached"), [(1, np.s_[8:12]), (2, np.s_[4:12])])
def test_a_pixel_reaches_its_window_and_then_the_shifted_ones(depth, reached):
    # Pixel 9 lies in the shifted window 6 to 9, which the plain windows from 4 to 11 cover.
    torch.manual_seed(0)
    features = torch.randn(1, 16, 20, 20, requires_grad=True)
    TransformerBlock(16, 2, depth)(features)[0, 0, 9, 9].backward()
    down = features.grad[0].abs().sum((0, 2)) > 0
    assert down.nonzero().flatten().tolist() == list(range(20))[reached]


def test_a_margin_gives_what_padding_every_layer_gives():
    pair = np.float32([cv2.GaussianBlur(texture(seed), (0, 0), 2) / 255 for seed in (0, 1)])
    model = registry.get("itfuse").model
    network = load_module(weights.find(model, None).tensors, model).replicating()
    expected = network.fuse(torch.from_numpy(pair)[None])[0, 0].numpy()
    levels = 255 * np.abs(fusekit.fuse(list(pair), "itfuse") - expected)
    assert levels[4:-4, 4:-4].max() < 1
    assert levels.mean() < 0.5


@pytest.mark.parametrize("ablation", ABLATIONS)
def test_each_ablation_lacks_its_part_and_trains_all_the_rest(ablation):
    network = ITFuse(ablation)
    lacking = {
        "none": set(),
        "uniform-input": {"ResidualBlock", "InteractiveAttention", "CrossModalAttention"},
        "separate-input": {"InteractiveAttention", "CrossModalAttention"},
        "no-rab": {"ResidualAttention"},
        "no-cma": {"CrossModalAttention"},
        "no-trb": {"TransformerBlock"},
    }
    parts = set().union(*lacking.values())
    assert parts - {type(module).__name__ for module in network.modules()} == lacking[ablation]
    network(*network.example_inputs())[0].mean().backward()
    assert all(parameter.grad is not None for parameter in network.parameters())


@pytest.mark.gpu
def test_the_recipe_learns_and_its_result_loads(cli, tmp_path):
    save_pairs(tmp_path, height=32, width=32)
    cli("crop-patches", "ir", "vis", "-o", "patches", "--size", 24, "--stride", 4)
    settings = ["steps=20", "validate_every=10", "batch_size=2", "learning_rate=3e-3"]
    options = [word for setting in settings for word in ("--set", setting)]
    cli("train", "itfuse", "--data", "patches", "-o", "run", *options)
    first, last = csv.DictReader((tmp_path / "run/log.csv").read_text().splitlines())
    assert float(last["loss"]) < float(first["loss"])
    # The paper's weights: 1 for each pixel loss and 4 for each structure loss.
    assert float(last["loss"]) == pytest.approx(float(last["pixel"]) + 8 - 8 * float(last["ssim"]))
    cli("fuse", "ir/0.png", "vis/0.png", "-m", "itfuse", "--weights", "run", "-o", "out.png")
    assert cv2.imread("out.png").shape == (32, 32, 3)


def test_tiles_leave_no_seams(monkeypatch):
    ramp = np.linspace(0, 1, 290)
    sources = [
        (cv2.GaussianBlur(texture(seed, 250, 290), (0, 0), 2) * shade).astype(np.uint8)
        for seed, shade in enumerate((ramp, 1 - ramp**2))
    ]
    whole = fusekit.fuse(sources, "itfuse")
    monkeypatch.setattr("fusekit.methods.itfuse.fuse.TILING", replace(TILING, side=160))
    two_by_two = fusekit.fuse(sources, "itfuse")
    monkeypatch.setattr("fusekit.methods.itfuse.fuse.TILING", replace(TILING, side=100))
    assert largest_difference(fusekit.fuse(sources, "itfuse"), two_by_two) <= 1
    assert largest_difference(two_by_two, whole) <= 2


def test_the_main_job_as_typed(cli, data, tmp_path):
    for role in ("ir", "vis"):
        source = data / f"ir-visible/test/msrs/{role}/00178D.png"
        (tmp_path / f"{role}.png").write_bytes(source.read_bytes())
    assert cli("fuse", "ir.png", "vis.png", "-m", "itfuse").stdout == "fused/itfuse/vis.png\n"
    assert "itfuse" in cli("eval", "--metrics", "psnr,ms-ssim").stdout
    chroma = [
        cv2.cvtColor(cv2.imread(name), cv2.COLOR_BGR2YCrCb)[..., 1:].astype(float)
        for name in ("vis.png", "fused/itfuse/vis.png")
    ]
    assert np.abs(chroma[0] - chroma[1]).mean() < 0.5 < np.abs(chroma[1] - 128).mean()
