"""What is left out, or goes wrong, is said."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import onnx
import pytest
import torch
from PIL import Image
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import fusekit
from fusekit.runtime.weights import shipped_folder
from tests.picture_files import flat, flat_pairs, level, save
from tests.pictures import save_pairs, texture

MEAN = "fuse", "-m", "mean"


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: save("vis/1.png", flat(99)), "vis/1.png has changed"),
        (lambda: Path("vis/1.png").unlink(), "vis/1.png is missing"),
        (lambda: save("out/1.png", flat(99)), "has changed since it was recorded"),
        (lambda: Path("out/.fusekit/1.png.json").write_text("[]"), "record is damaged"),
        (lambda: Path("out/.fusekit/1.png.json").unlink(), "no record"),
    ],
)
def test_eval_fails_when_it_leaves_a_result_out(cli, spoil, cause):
    flat_pairs(3)
    cli(*MEAN, "ir", "vis", "-o", "out")
    spoil()
    result = cli("eval", "out", "--metrics", "mse", "--format", "json", status=1)
    report = json.loads(result.stdout)
    (problem,) = report["problems"]
    assert problem.startswith("out/1.png") and cause in problem and problem in result.stderr
    assert report["count"] == 2


def test_eval_names_the_maps_and_strangers_that_it_passes_over(cli):
    save_pairs(Path(), count=2)
    cli("fuse", "ir", "vis", "-m", "gff", "-o", "out", "--maps", "out")
    save("out/holiday.png", flat(1))
    result = cli("eval", "out", "--metrics", "mse", "--format", "json")
    assert json.loads(result.stdout)["count"] == 2
    assert "holiday.png" in result.stderr and "choice-1.png" in result.stderr


@pytest.mark.parametrize("suffix", [".avif", ".AVIF", ".gif", ".dib"])
def test_what_reads_when_named_reads_in_a_folder(cli, suffix):
    frames = [save(f"s/{n}{end}", flat(60 * n)) for n, end in enumerate([".png", ".png", suffix])]
    cli(*MEAN, "s", "-o", "a.png")
    assert abs(level("a.png") - 60) <= 1
    assert level("a.png") == fusekit.fuse(frames, "mean")[0, 0]


@pytest.mark.parametrize(
    "line",
    [
        "fuse -m mean ir -o a.png",
        "fuse -m mean ir/* -o a.png",
        "fuse -m mean ir vis",
        "fuse -m mean --each ir vis",
        "compare -m max ir vis --metrics en",
        "evaluate ir --metrics en",
        "crop-patches ir vis --size 32 -o set",
        "blur-dataset ir -o set",
    ],
)
def test_a_skipped_picture_is_named_once_even_when_quiet(cli, line):
    save_pairs(Path(), count=2)
    skipped = ["7.jxl", "8.exr", "IM0009", "preview.gif"]
    for name in [*skipped, "notes.txt", "0.xmp", "Thumbs.db", "._0.png", ".DS_Store"]:
        Path("ir", name).touch()
    frames = [Image.fromarray(flat(n)) for n in (0, 99)]
    frames[0].save("ir/preview.gif", save_all=True, append_images=frames[1:])
    (said,) = cli(*line.split(), "--quiet").stderr.splitlines()
    assert said.endswith(": " + ", ".join(skipped))


def test_hidden_pictures_and_subfolders_of_a_stack_are_named(cli):
    for name in "0.png", "1.png", ".2.png", "more/3.png":
        save(f"s/{name}", flat(1))
    said = cli(*MEAN, "s", "-o", "a.png").stderr
    assert "hidden pictures: .2.png" in said and "subfolders: more" in said


def test_a_copy_that_a_set_leaves_out_is_named(cli):
    save_pairs(Path())
    shutil.copy("vis/0.png", "vis/9.png")
    assert "copies of other pictures: 0.png" in cli("blur-dataset", "vis", "-o", "set").stderr


def test_a_result_under_another_name_is_mentioned(cli):
    flat_pairs(2)
    save("out/1.png", flat(99))
    said = cli(*MEAN, "ir", "vis", "-o", "out", "--quiet").stderr
    assert said == "out/1.png is taken, and stays as it is; the result is out/1-2.png\n"


def exhaust_opencv():
    cv2.resize(flat(0).astype(float), (2**28, 2**28))


@pytest.mark.parametrize(
    "exhaust", [lambda: np.empty(2**59), lambda: torch.empty(2**59), exhaust_opencv]
)
@pytest.mark.parametrize("where", ["methods.mean.fuse", "io.images.standard"])
def test_running_out_of_memory_is_one_line(cli, monkeypatch, exhaust, where):
    flat_pairs(2)
    monkeypatch.setattr(f"fusekit.{where}", lambda *_: exhaust())
    (line,) = cli(*MEAN, "ir/0.png", "vis/0.png", status=1).stderr.splitlines()
    assert line.startswith("Error: out of memory")
    assert "ir/1.png, vis/1.png: out of memory" in cli(*MEAN, "ir", "vis", status=1).stderr


@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("method", ["fast-ir", "fast-focus", "itfuse"])
def test_weights_that_hold_no_numbers_are_refused(cli, method, value):
    pair = [save(f"{n}.png", texture(n)) for n in range(2)]
    shipped = shipped_folder() / method
    tensors = load_file(shipped / "model.safetensors")
    next(t for t in tensors.values() if t.ndim == 4).flat[0] = value
    with safe_open(shipped / "model.safetensors", "np") as file:
        save_file(tensors, "bad.safetensors", file.metadata())
    graph = onnx.load(shipped / "model.onnx")
    tensor = next(t for t in graph.graph.initializer if len(t.dims) == 4 and t.data_type == 1)
    tensor.raw_data = np.float32(value).tobytes() + tensor.raw_data[4:]
    onnx.save(graph, "alone.onnx")
    shutil.copytree(shipped, "run")
    onnx.save(graph, "run/model.onnx")
    # A graph that was edited beside its sound tensors is known by its output alone.
    for weights in "bad.safetensors", "alone.onnx", *(["run"] if np.isnan(value) else []):
        said = cli(
            "fuse", *pair, "-m", method, "--weights", weights, "-o", "a.png", status=1
        ).stderr
        assert weights in said and "NaN" in said
    assert not Path("a.png").exists()


def test_a_method_that_gives_nan_writes_no_picture(cli, monkeypatch):
    def spoilt(sources, _context):
        fused = sources[0].copy()
        fused[3, 4] = np.nan
        return fused

    flat_pairs(1)
    monkeypatch.setattr("fusekit.methods.mean.fuse", spoilt)
    assert "NaN" in cli(*MEAN, "ir/0.png", "vis/0.png", status=1).stderr


def test_a_lone_string_is_one_path(cli):
    save_pairs(Path("rig"))
    assert len(fusekit.crop_patches("rig", "crops", size=32).shards) == 4
    assert len(fusekit.blur_dataset("rig/vis", "blurred").shards) == 4
    with pytest.raises(fusekit.FusekitError, match="rig/ir: expected the folders"):
        fusekit.crop_patches("rig/ir", "crops")
    with pytest.raises(fusekit.FusekitError, match="not 1"):
        fusekit.fuse_video("ab", "mean")
    with pytest.raises(fusekit.FusekitError, match="not 1"):
        fusekit.depth("rig/ir/0.png", "mm5")
