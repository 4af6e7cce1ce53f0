"""Runs the `fusekit` commands and the Python that the manual shows, and follows its links."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile

import fusekit
from fusekit.io.video.encoding import write_video
from tests.align.scenes import as_thermal, discs, focus_stack
from tests.depth_scenes import save_triples
from tests.detection.scenes import FLAWED, LABELS, save_yolo
from tests.pictures import save
from tests.radiometric_files import counts_of, flir_file, write

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)

# What a page takes for granted that the reader has done.
EARLIER = {
    "compare.md": ["fuse ir vis -m mean -o out/"],
    "metrics.md": [
        "fuse ir.png vis.png -m mean",
        "fuse ir.png vis.png -m mean -o fused.png",
        "fuse ir vis -m mean -o out/",
        "fuse stack -m mean -o sharp.tif",
        "fuse stack -m mean -o sharp.png",
        "depth ir vis --weights mm5 -o predicted/",
    ],
}
SHORT_TRAINING = ["--set", "steps=2", "--set", "batch_size=2"]
OFFLINE = {"sagan": ["--set", "epsilon=0"]}


def page_id(page):
    return page.relative_to(ROOT).as_posix()


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    """A folder with every source that the manual names."""
    folder = tmp_path_factory.mktemp("pictures")
    photo = discs(0)
    thermal = cv2.resize(as_thermal(photo)[30:210, 40:280], (160, 120))
    files = {"thermal.png": thermal, "thermal/1.png": thermal}
    files |= {"photo.jpg": photo, "visible/1.png": photo}
    files["counts.png"] = thermal * np.uint16(8) + 7000
    files["celsius.tif"] = thermal / np.float32(10) + 15
    for n in 1, 2:
        scene = discs(n, 224, 176)
        heat, (near, far) = as_thermal(scene), focus_stack(scene, 2)
        slope = np.tile(np.arange(1, 225, dtype=np.uint8), (176, 1))
        files |= dict.fromkeys(["ir.png", "mri.png", f"ir/{n}.png", f"scenes/{n}/ir.png"], heat)
        names = ["vis.png", "pet.png", "truth.png", f"scenes/{n}/vis.png"]
        files |= dict.fromkeys(
            [*names, *(f"{f}/{n}.png" for f in ("vis", "photos", "truth"))], scene
        )
        files |= {"near.png": near, "far.png": far, f"a/{n}.png": near, f"b/{n}.png": far}
        files |= {f"rgb/{n}.png": scene[:64, :64], f"disparity/{n}.png": slope[:64, :64]}
        files[f"depth/{n}.png"] = slope + np.uint16(700)
        for index, frame in enumerate(focus_stack(scene, 3)):
            files |= {f"stack/{index}.png": frame, f"shoot/{n}/{index}.png": frame}
            files[f"bracket/{index}.png"] = scene >> index
    files["wing.png"] = files["eye.png"] = np.uint8(255) * (slope > 200)
    for name, pixels in files.items():
        save(folder / name, pixels)
    for name, frame in ("ir.mkv", heat), ("vis.mp4", scene):
        write_video(folder / name, [frame] * 3, Fraction(25))
    planes = np.stack(focus_stack(scene, 3)).transpose(0, 3, 1, 2)[:, :2] * np.uint16(16)
    tifffile.imwrite(folder / "cells.tif", planes, imagej=True, metadata={"axes": "ZCYX"})
    save_triples(folder / "triples")
    save_yolo(folder / "labels", LABELS, ["person", "car"])
    for row in "max", "ir", "vis":
        save_yolo(folder / "found" / row, FLAWED)
    flir = flir_file(counts_of(files["celsius.tif"]), photo=photo, placed=(4 / 3, 0, 0))
    for name in "FLIR0042.jpg", "flight/FLIR0001.jpg":
        write(folder / name, flir)
    return folder


def run_line(line, cli):
    if re.search(r"[|$]", line):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        variables = {**os.environ, "PATH": path, "SLURM_ARRAY_TASK_ID": "1"}
        subprocess.run(["bash", "-c", line], check=True, env=variables)
        return
    words = []
    for word in shlex.split(line, comments=True)[1:]:
        words += sorted(Path().glob(word)) if "*" in word else [word]
    if words[0] == "train":
        words += SHORT_TRAINING + OFFLINE.get(words[1], [])
    cli(*words)


def examples(page):
    """Each Python block, and each shell line that calls fusekit."""
    for language, block in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield language, block
        else:
            lines = block.replace("\\\n", "").splitlines()
            yield from ((language, line) for line in lines if re.search(r"(^| )fusekit ", line))


@pytest.mark.parametrize("page", [page for page in PAGES if any(examples(page))], ids=page_id)
def test_examples_run(page, pictures, cli, tmp_path):
    shutil.copytree(pictures, tmp_path, dirs_exist_ok=True)
    for command in EARLIER.get(page.name, []):
        cli(*command.split())
    for language, example in examples(page):
        if language == "python":
            exec(example, {"fusekit": fusekit})
        else:
            run_line(example, cli)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text(encoding="utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
