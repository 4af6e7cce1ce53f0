import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import cv2
import numpy as np

import fusekit
from tests.pictures import save_pairs


def test_the_wheel_runs_with_its_weights_outside_the_checkout(tmp_path):
    pip = [sys.executable, "-m", "pip", "-q"]
    alone = ["--no-deps", "--no-index", "--no-build-isolation"]
    subprocess.run([*pip, "wheel", *alone, "-w", tmp_path, Path(__file__).parents[1]], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", *alone, "--target", tmp_path / "site", wheel], check=True)
    # With -S the libraries are found by this path alone, and the editable checkout is not.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])
    for command in ("fuse ir/0.png vis/0.png -m itfuse", "compare ir vis -m max --metrics psnr"):
        subprocess.run(
            [sys.executable, "-S", tmp_path / "site/bin/fusekit", *command.split()],
            cwd=save_pairs(tmp_path, count=2),
            env={**os.environ, "PYTHONPATH": path},
            check=True,
        )
    expected = fusekit.fuse([tmp_path / "ir/0.png", tmp_path / "vis/0.png"], "itfuse")
    found = cv2.imread(str(tmp_path / "fused/itfuse/0.png"), cv2.IMREAD_COLOR_RGB)
    np.testing.assert_array_equal(found, expected)
    assert (tmp_path / "report/index.html").exists()
