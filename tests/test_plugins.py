import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

from fusekit.errors import UsageError
from fusekit.spec import Param, resolve
from tests.pictures import save_pairs

PROJECT = """
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "darkest"
version = "1"
[project.entry-points."fusekit.methods"]
darkest = "darkest:SPEC"
broken = "darkest.absent:SPEC"
"""
CODE = """
import numpy as np
from fusekit.spec import FUSION_TASKS, MethodSpec, Param

SPEC = MethodSpec(
    "darkest", "The darker source.", FUSION_TASKS, "darkest:fuse", params=(Param("lift", 0.0, ""),)
)

def fuse(sources, context, *, lift):
    return np.minimum(*sources) + lift
"""


def test_an_installed_plugin_works_and_a_broken_one_fails_alone(tmp_path):
    (tmp_path / "plugin/darkest").mkdir(parents=True)
    (tmp_path / "plugin/pyproject.toml").write_text(PROJECT)
    (tmp_path / "plugin/darkest/__init__.py").write_text(CODE)
    install = [sys.executable, "-m", "pip", "install", "-q", "--no-index", "--no-build-isolation"]
    subprocess.run([*install, "--target", "site", "./plugin"], cwd=save_pairs(tmp_path), check=True)

    def run(command):
        return subprocess.run(
            [sys.executable, "-m", "fusekit", *command.split()],
            cwd=tmp_path,
            env={**os.environ, "PYTHONPATH": str(tmp_path / "site")},
            capture_output=True,
            text=True,
        )

    listing = run("methods")
    assert listing.returncode == 0
    assert "The darker source." in listing.stdout
    assert "the plugin 'broken' failed to load" in listing.stderr
    assert run("fuse ir/0.png ir/1.png -m darkest --set lift=0.2 -o out.png").returncode == 0
    a, b, out = (cv2.imread(str(tmp_path / n), 0) for n in ("ir/0.png", "ir/1.png", "out.png"))
    np.testing.assert_array_equal(out, cv2.add(np.minimum(a, b), 51))
    broken = run("fuse ir/0.png ir/1.png -m broken")
    assert (broken.returncode, "Traceback" in broken.stderr) == (1, False)


PARAMS = (Param("min_size", 1, "", low=0), Param("on", False, ""), Param("share", 0.5, "", high=1))


def test_parameters_are_typed():
    values = resolve(PARAMS, {"min-size": "3", "on": "Yes", "share": 1}, "m")
    assert values == {"min_size": 3, "on": True, "share": 1.0}


@pytest.mark.parametrize(
    "given", [{"min_size": 1.5}, {"min_size": -1}, {"on": "maybe"}, {"share": "nan"}, {"size": 1}]
)
def test_bad_parameters_are_named(given):
    with pytest.raises(UsageError, match=next(iter(given))):
        resolve(PARAMS, given, "m")


def test_methods_lists_parameters_with_their_defaults(cli):
    assert "min_region=0.001" in cli("methods", "cnn").stdout
    assert "choose from" in cli("methods", "nothing", status=2).stderr
