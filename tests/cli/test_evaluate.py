import csv
import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

import fusekit
from fusekit.errors import FusekitError
from fusekit.metrics.catalogue import METRICS, select
from tests.align import scenes
from tests.pictures import save, save_pairs, texture


@pytest.fixture
def pairs(cli):
    save_pairs(Path(), count=3)


@pytest.fixture
def scores(cli):
    def run(*arguments, status=0):
        return json.loads(cli("evaluate", *arguments, "--format", "json", status=status).stdout)

    return run


def test_with_no_paths_each_recorded_method_gets_a_row(cli, pairs, scores):
    cli("fuse", "ir", "vis", "-m", "mean")
    cli("fuse", "ir/0.png", "vis/0.png", "-m", "cnn")
    lines = [line.split() for line in cli("eval", "--metrics", "psnr,ms-ssim").stdout.splitlines()]
    assert lines[0] == ["method", "pictures", "psnr", "ms-ssim"]
    assert [line[:2] for line in lines[1:]] == [
        ["cnn", "1"],
        ["mean", "3"],
        ["Protocol:", "default."],
    ]
    assert scores()["methods"]["mean"]["mean"] == scores("ir", "vis", "fused/mean")["mean"]
    assert len(cli("eval", "--per-picture", "--format", "csv").stdout.splitlines()) == 6


def test_json_holds_the_api_values_at_full_precision(pairs, scores):
    report = scores("ir/0.png", "vis/0.png", "ir/1.png", "--metrics", "all", "--protocol", "vifb")
    expected = fusekit.evaluate(["ir/0.png", "vis/0.png"], "ir/1.png", "all", protocol="vifb")
    (result,) = report["results"]
    assert (result["fused"], result["sources"]) == ("ir/1.png", ["ir/0.png", "vis/0.png"])
    assert result["metrics"] == report["mean"] == expected
    assert report["protocol"] == "vifb"


def test_a_mean_says_what_it_left_out(cli, pairs, scores):
    for index in range(3):
        save(Path(f"out/{index}.png"), texture(index + 7, 48, 64) * (index > 0))
    arguments = "ir", "vis", "out", "--metrics", "cc,en"
    report = scores(*arguments)
    values = [result["metrics"]["cc"] for result in report["results"]]
    assert values[0] is None
    assert report["mean"]["cc"] == pytest.approx(np.mean(values[1:]))
    assert report["left_out"] == {"cc": 1, "en": 0}
    for output_format in ("table", "csv", "markdown", "latex"):
        result = cli("evaluate", *arguments, "--format", output_format)
        assert "cc 1 of 3" in result.stdout
        assert "default" in result.stdout
        assert "out/0.png: no value for cc: a flat picture" in result.stderr


def test_a_bad_picture_does_not_stop_a_folder(cli, pairs):
    cli("fuse", "ir", "vis", "-m", "mean", "-o", "out/")
    Path("out/0.png").write_bytes(b"nothing")
    Path("out/1.png").unlink()
    result = cli("evaluate", "ir", "vis", "out", "--format", "csv", status=1)
    assert [row["fused"] for row in csv.DictReader(result.stdout.splitlines())] == ["out/2.png"]
    assert "out/0.png: truncated" in result.stderr
    assert "unmatched" in result.stderr


def test_a_source_that_changed_since_is_refused(cli, pairs):
    cli("fuse", "ir/0.png", "vis/0.png", "-m", "mean")
    save(Path("ir/0.png"), texture(9, 48, 64))
    for arguments in ([], ["fused/mean/0.png"]):
        assert "ir/0.png has changed" in cli("eval", *arguments, status=1).stderr
    Path("ir/0.png").unlink()
    assert "ir/0.png is missing" in cli("eval", status=1).stderr
    cli("eval", "--metrics", "en")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("", 1, "fused: no such folder"),
        ("ir", 1, "no recorded results"),
        ("ir/0.png", 1, "no record of its sources"),
        ("ir/0.png vis/0.png gone.png", 1, "gone.png: no such file"),
        ("ir/0.png vis/0.png small.png", 1, "small.png is 20×20"),
        ("small.png --reference ir/0.png", 1, "sizes must match"),
        ("ir/0.png vis ir", 2, "a file among folders"),
        ("ir vis ir --metrics sharp", 2, "no metric 'sharp'"),
        ("ir --metrics depth", 2, "--reference"),
        ("ir/0.png --metrics depth --reference ir/1.png", 1, "not a depth map"),
    ],
)
def test_bad_input(cli, pairs, arguments, status, message):
    save(Path("small.png"), texture(0, 20, 20))
    result = cli("evaluate", *arguments.split(), status=status)
    assert message in result.stderr
    assert not result.stdout


def test_depth_folders_in_millimetres_and_metres(scores):
    for name in ("a", "b"):
        save(Path(f"truth/{name}.png"), np.array([[0, 1000, 1000]] * 2, np.uint16))
    save(Path("predicted/a.png"), np.full((2, 3), 1100, np.uint16))
    save(Path("predicted/b.tif"), np.full((2, 3), 1.3, np.float32))
    mean = scores("predicted", "--reference", "truth", "--metrics", "depth")["mean"]
    assert (mean["rmse"], mean["delta1"]) == pytest.approx((0.2, 0.5))


def test_recorded_results_are_paired_with_references(cli, pairs, scores):
    cli("fuse", "ir", "vis", "-m", "mean")
    expected = fusekit.evaluate([], "fused/mean/2.png", reference="ir/2.png")
    assert scores("--reference", "ir")["results"][2]["metrics"] == expected


def test_raw_thermal_is_scored_as_the_method_saw_it(cli, scores):
    heat = texture(0)
    save(Path("raw.png"), 7000 + (255 - heat) * np.uint16(2))
    save(Path("vis.png"), heat)
    options = "--thermal-range", 7000, 7510, "--black-hot"
    for output in ("out/", "loose.png"):
        cli("fuse", "raw.png", "vis.png", "-m", "mean", "-o", output, *options)
    # Under these options the counts become the visible picture itself.
    for arguments in (
        ["out"],
        ["vis.png", "raw.png", "out/vis.png"],
        ["raw.png", "vis.png", "loose.png", *options],
    ):
        assert scores(*arguments, "--metrics", "rmse")["mean"]["rmse"] < 0.01
    assert (
        "raw.png: holds raw values"
        in cli("eval", "raw.png", "vis.png", "loose.png", status=1).stderr
    )


@pytest.mark.parametrize("crop", [[], ["--crop"]])
def test_a_rig_is_scored_where_both_cameras_see(cli, scores, crop):
    visible = texture(0, 96, 128)
    save(Path("vis.png"), visible)
    save(Path("ir.png"), visible[20:80, 30:110])
    matrices = {"ir.png": [[1, 0, 30], [0, 1, 20], [0, 0, 1]]}
    Path("rig.json").write_text(json.dumps({"reference": "vis.png", "transforms": matrices}))
    cli("fuse", "ir.png", "vis.png", "-m", "mean", "--transform", "rig.json", *crop)
    Path("rig.json").unlink()
    assert scores("--metrics", "rmse")["mean"]["rmse"] < 0.5
    assert scores("--metrics", "sd")["mean"]["sd"] == scores()["mean"]["sd"]


def save_moving_stack():
    moves = (scenes.motion((320, 240), shift=(4 * index, 0)) for index in range(3))
    frames = [scenes.seen_through(scenes.discs(0), moved) for moved in moves]
    for index, frame in enumerate(frames):
        save(Path(f"stack/{index}.png"), frame)
    return frames


def test_moved_frames_are_scored_where_the_method_saw_them(cli, scores):
    save_moving_stack()
    for output in ("out/", "aligned.png"):
        cli("fuse", "stack", "-m", "mean", "--task", "multi-focus", "-o", output)
    cli("fuse", "stack", "-m", "mean", "--align", "none", "-o", "ghosted.png")

    def rmse(*arguments):
        return scores(*arguments, "--metrics", "rmse")["mean"]["rmse"]

    assert rmse("out") == rmse("stack", "aligned.png") < 3
    assert rmse("stack", "aligned.png", "--align", "none") > 10
    assert rmse("stack", "ghosted.png") == rmse("stack", "ghosted.png", "--align", "none")


def test_a_trial_of_alignment_is_not_reported_as_done(cli):
    save_moving_stack()
    cli("fuse", "stack", "-m", "mean", "--align", "none", "-o", "ghosted.png")
    assert cli("eval", "stack", "ghosted.png").stderr == ""


def test_another_tools_stack_is_scored_against_the_frames_that_it_fits(cli, scores):
    save_moving_stack()
    for align in "auto", "none":
        save(Path(f"{align}/stack.png"), fusekit.fuse("stack", "mean", align=align))
    told = {
        align: fusekit.evaluate(
            "stack", f"{align}/stack.png", "rmse", task="multi-focus", align=align
        )
        for align in ("auto", "none")
    }
    assert told["auto"]["rmse"] < 3 < told["none"]["rmse"]
    rivals = {align: align for align in told}
    comparison = fusekit.compare("stack", "fast-focus", results=rivals, metrics="rmse", each=True)
    for row in comparison.standings[2:]:
        name = row.entry.name
        alone = scores("stack", f"{name}/stack.png", "--metrics", "rmse")["mean"]
        assert row.means.mean == alone == told[name]


def test_each_kind_of_result_brings_its_own_metrics(cli, pairs, scores):
    def names(groups):
        return [metric.name for metric in select(groups)]

    cli("fuse", "ir/0.png", "ir/1.png", "-m", "fast-focus", "--align", "none")
    assert list(scores()["mean"]) == names("multi-focus")
    cli("fuse", "ir", "-m", "mean", "--align", "none")
    assert list(scores()["mean"]) == names("multi-focus,stack")
    cli("fuse", "ir/0.png", "vis/0.png", "-m", "gtf")
    assert list(scores()["mean"]) == names("ir-visible,stack")


def test_a_depth_map_is_not_scored_as_a_picture(cli, pairs, scores):
    cli("depth", "ir", "vis", "--weights", "mm5")
    for arguments in [], ["fused/pfcnn/0.png"], ["ir", "vis", "fused/pfcnn"]:
        assert "is a depth map" in cli("eval", *arguments, status=1).stderr
    with pytest.raises(FusekitError, match="is a depth map"):
        fusekit.evaluate(None, "fused/pfcnn/0.png")
    for index in range(3):
        save(Path(f"truth/{index}.png"), np.full((48, 64), 900, np.uint16))
    of_depth = scores("--reference", "truth")["methods"]
    assert list(of_depth["pfcnn"]["mean"])[:2] == ["rmse", "rel"]

    cli("fuse", "ir", "vis", "-m", "mean")
    assert list(scores()["methods"]) == ["mean"]
    assert "leaving out depth maps" in cli("eval").stderr
    assert scores("--reference", "truth", "--metrics", "depth")["methods"] == of_depth


def save_hyperstack(path, pixels, axes):
    tifffile.imwrite(path, pixels, imagej=True, metadata={"axes": axes})


def test_a_hyperstack_scores_the_mean_of_its_pictures(cli, pairs, scores):
    planes = np.reshape([texture(seed, 48, 64) for seed in range(12)], (2, 3, 2, 48, 64))
    planes[1, :, 1] = 0
    save_hyperstack("cells.tif", planes, "TZCYX")
    cli("fuse", "cells.tif", "-m", "max", "--align", "none")
    cli("fuse", "ir", "vis", "-m", "mean")
    assert {name: row["count"] for name, row in scores()["methods"].items()} == {
        "max": 1,
        "mean": 3,
    }

    stacks = [list(planes[time, :, channel]) for time, channel in np.ndindex(2, 2)]
    each = [fusekit.evaluate(s, np.max(s, axis=0), "mse,cc,sd", align="none") for s in stacks]
    expected = {name: np.mean([s[name] for s in each if s[name] is not None]) for name in each[0]}
    result = "fused/max/cells.tif"
    assert fusekit.evaluate(None, result, expected) == pytest.approx(expected)
    assert fusekit.evaluate(None, result, "sd")["sd"] == pytest.approx(expected["sd"])

    save_hyperstack("truth.tif", planes.max(axis=1), "TCYX")
    assert fusekit.evaluate(None, result, "mse", reference="truth.tif") == {"mse": 0}
    for wrong in ["ir", result], [result, "--reference", "ir/0.png"]:
        assert "2 channels and 2 time points; so must" in cli("eval", *wrong, status=1).stderr


@pytest.mark.parametrize("output", ["out/", "loose.tif"])
def test_a_hyperstacks_channels_move_with_the_leading_one(cli, scores, output):
    sharp = np.array(save_moving_stack())
    sharp = sharp[..., 1] if sharp.ndim == 4 else sharp
    # Alone, the still channel would not be moved, and would be scored against other frames.
    save_hyperstack("cells.tif", np.stack([sharp, sharp[[1, 1, 1]]], axis=1), "ZCYX")
    result = cli("fuse", "cells.tif", "-m", "mean", "--task", "multi-focus", "-o", output).stdout
    fused = tifffile.imread(result.strip()).astype(float)
    moved = [np.roll(sharp[1], shift, axis=1) for shift in (-4, 0, 4)]
    expected = np.mean((moved - fused[1]) ** 2) / 2
    found = scores("cells.tif", result.strip(), "--metrics", "mse")["mean"]["mse"]
    assert found == pytest.approx(expected, rel=0.1)


def test_a_result_among_its_frames_is_no_source(scores):
    frames = [save(Path(f"stack/{seed}.png"), texture(seed)) for seed in range(3)]
    save(Path("stack/sharp.png"), cv2.max(texture(0), texture(1)))
    expected = fusekit.evaluate(frames, "stack/sharp.png", "mse")
    assert scores("stack", "stack/sharp.png", "--metrics", "mse")["mean"] == expected


def test_the_list_gives_direction_range_and_source(cli):
    lines = {
        line.split()[0].rstrip(","): line for line in cli("metrics").stdout.splitlines() if line
    }
    assert METRICS.keys() <= lines.keys()
    assert all(fact in lines["qcv"] for fact in ("lower", "0 to ∞", "Chen and Varshney"))


def test_evaluating_imports_nothing_slow(pairs):
    code = (
        "import sys, fusekit; fusekit.evaluate(['ir/0.png', 'vis/0.png'], 'ir/1.png', 'all');"
        "assert not {'torch', 'scipy', 'matplotlib', 'onnxruntime'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
