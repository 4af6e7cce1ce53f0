"""The install without extras, and what users are told when a library is missing or too old."""

import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from fusekit.errors import EXTRAS
from fusekit.runtime.weights import TENSORS_FILE, shipped_folder
from tests.pictures import save_pairs

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NO_TORCH = """
import sys
class Finder:
    def find_spec(name, *_):
        if name == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Finder)
"""
OLD_OPENCV = "import cv2; cv2.__version__ = '4.10.0'"


def run_after(prelude, command, folder):
    program = f"{prelude}\nfrom fusekit.__main__ import run\nrun()"
    words = [sys.executable, "-c", program, *command.split()]
    return subprocess.run(words, cwd=save_pairs(folder, count=2), capture_output=True, text=True)


def test_hints_name_what_the_extras_install():
    declared = PROJECT["optional-dependencies"]
    assert {
        name: " ".join(needs).replace("fusekit[torch]", *declared["torch"])
        for name, needs in declared.items()
        if name != "dev"
    } == EXTRAS
    assert not any(need.startswith("torch") for need in PROJECT["dependencies"])


def test_nothing_tells_users_to_install_from_an_index():
    pages = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("fusekit/**/*.py")]
    by_name = re.compile(r"""install ['"]?fusekit(?!(\[[\w,]+\])? @)""")
    assert [page for page in pages if by_name.search(page.read_text(encoding="utf-8"))] == []


@pytest.mark.parametrize(
    "command",
    [
        "train cnn --data vis -o run",
        "fuse ir vis -m itfuse --device cuda",
        f"fuse ir vis -m itfuse --weights {TENSORS_FILE}",
    ],
)
def test_what_needs_torch_says_how_to_get_it(tmp_path, command):
    shutil.copy(shipped_folder() / "itfuse" / TENSORS_FILE, tmp_path)
    result = run_after(NO_TORCH, command, tmp_path)
    assert result.returncode == 1
    assert re.fullmatch(
        r'Error: .* needs the torch extra: .* -m pip install "torch.*"\n', result.stderr
    )


@pytest.mark.parametrize(
    "command",
    ["compare ir vis -m itfuse --metrics psnr", "crop-patches ir vis -o set --size 16"],
)
def test_the_rest_needs_no_torch(tmp_path, command):
    result = run_after(NO_TORCH, command, tmp_path)
    assert result.returncode == 0, result.stderr


def test_every_name_but_train_imports_without_torch():
    program = f"{NO_TORCH}\nfrom fusekit import *\nfuse, evaluate, compare, crop_patches"
    subprocess.run([sys.executable, "-c", program], check=True)


@pytest.mark.parametrize("command", ["fuse ir vis -m fast-ir", "info ir/0.png"])
def test_an_older_opencv_is_named(tmp_path, command):
    result = run_after(OLD_OPENCV, command, tmp_path)
    assert result.returncode == 1
    assert re.fullmatch(
        r"Error: fusekit needs OpenCV 5, .* 4\.10\.0 .* uninstall .*\n", result.stderr
    )
