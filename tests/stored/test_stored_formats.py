"""What earlier releases stored opens whole."""

import json
import shutil
from pathlib import Path

import pytest

import fusekit
from fusekit.datasets.store import read_set
from tests.picture_files import load
from tests.pictures import largest_difference

STORED = Path(__file__).parent
RESUME = "train fast-ir --data ir vis -o run --set steps=3 --set batch_size=2 --resume"


@pytest.fixture(autouse=True)
def _project(cli):
    shutil.copytree(STORED / "version-1", ".", dirs_exist_ok=True)


@pytest.mark.parametrize("name", ["model.onnx", "model.safetensors"])
def test_weights_give_their_old_picture(name):
    fused = fusekit.fuse(
        ["ir/0.png", "vis/0.png"], "fast-ir", weights=shutil.copy(f"run/{name}", ".")
    )
    assert largest_difference(fused, load("out/0.png")) <= 1


def test_a_checkpoint_resumes(cli):
    before = Path("run/log.csv").read_text()
    assert "Resuming from step 2" in cli(*RESUME.split()).stderr
    after = Path("run/log.csv").read_text()
    assert after.startswith(before) and after.removeprefix(before).startswith("3,")


@pytest.mark.parametrize(
    ("folder", "kind", "shape"),
    [
        ("run/set", "crops", (2, 128, 128)),
        ("sets/patches", "patches", (5, 2, 16, 16)),
        ("sets/pairs", "pairs", (3, 32, 40)),
        ("sets/stacks", "stacks", (1, 4, 32, 40)),
        ("sets/triples", "depth triples", (5, 16, 16)),
    ],
)
def test_sets_open(folder, kind, shape):
    stored = read_set(Path(folder), kind)
    assert [shard.open().shape for shard in stored.training + stored.validation] == [shape] * 2


def test_records_give_their_old_scores_and_resume(cli):
    old = json.loads(Path("scores.json").read_text())
    new = json.loads(cli("eval", "out", "--metrics", "psnr,ssim", "--format", "json").stdout)
    assert (new["count"], new["mean"]) == (3, pytest.approx(old["mean"], rel=1e-4))
    again = cli("fuse", "ir", "vis", "-m", "fast-ir", "--weights", "run", "-o", "out", "--resume")
    assert again.stderr == "2 already up to date\n"


def test_transforms_give_their_old_picture():
    fused = fusekit.fuse("stack", "max", transform="transforms.json")
    assert largest_difference(fused, load("placed.png")) <= 1
    assert largest_difference(fusekit.fuse("stack", "max"), load("placed.png")) > 20
