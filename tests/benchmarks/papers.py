"""The papers' methods beside their authors' work and each other: speed, start-up and quality."""

import argparse
import csv
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

import fusekit
from fusekit.io.pairing import pair_folders
from tests.benchmarks import peers
from tests.benchmarks.harness import (
    FUSEKIT,
    IMPORT_TORCH,
    data_folder,
    report,
    side_by_side,
    warm_seconds,
)
from tests.benchmarks.wide_jobs import write_scene

# Measured with the authors' released weights, but for SSIM, where the bar is the plain mean's.
ITFUSE_BARS = {
    "tno": {"psnr": 15.59, "ssim": 0.752, "qg": 0.21, "scd": 1.40},
    "roadscene": {"psnr": 15.80, "ssim": 0.763, "qg": 0.23, "scd": 1.21},
}


def read(paths):
    return [cv2.imread(str(path), cv2.IMREAD_COLOR_RGB) for path in paths]


def greys(pictures):
    return [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in pictures]


def speed(data, itfuse_checkout):
    paths = [data / f"ir-visible/test/msrs/{role}/00178D.png" for role in ("ir", "vis")]
    pair, fuser = read(paths), fusekit.load("itfuse", device="cpu")
    grey_pair = greys(pair)
    ours = warm_seconds(lambda: fuser([grey_pair[0], pair[1]]))
    report("itfuse, 640×480, warm", ours, unit="s")
    sagan = fusekit.load("sagan", device="cpu")
    seconds = warm_seconds(lambda: sagan([grey_pair[0], pair[1]]))
    report("  sagan's time over it", seconds / ours, at_most=1)
    if itfuse_checkout:
        authors = peers.itfuse_authors(itfuse_checkout)
        theirs = warm_seconds(lambda: authors(*grey_pair))
        report("the authors' code", theirs, unit="s")
        report("  speed-up", theirs / ours, at_least=2)

    commands = IMPORT_TORCH, [FUSEKIT, "fuse", *paths, "-m", "itfuse"], [FUSEKIT, "--help"]
    torch_start, fusing, helping = (cost.seconds for cost in side_by_side(*commands, repeats=9))
    report('python -c "import torch"', torch_start, unit="s")
    for label, seconds, target in (
        ("fuse -m itfuse, whole process", fusing, 0.45),
        ("--help", helping, 0.1),
    ):
        report(label, seconds, unit="s")
        report("  share of importing torch", seconds / torch_start, at_most=target)

    focus_pair = read(data / f"multi-focus/lytro/{side}/01.png" for side in "ab")
    focus_fuser, full = fusekit.load("cnn", device="cpu"), peers.liu_full_network()
    ours = warm_seconds(lambda: focus_fuser(focus_pair))
    theirs = warm_seconds(lambda: full(*greys(focus_pair)), 3)
    report("cnn, 520×520, warm", ours, unit="s")
    report("the full network in eager torch", theirs, unit="s")
    report("  speed-up", theirs / ours, at_least=14)
    shearlets = fusekit.load("nsst-cnn", device="cpu")
    seconds = warm_seconds(lambda: shearlets(focus_pair))
    report("  nsst-cnn's speed-up", theirs / seconds, at_least=7)


def pulses(earlier):
    """`nsst-pcnn` beside that of an earlier checkout."""
    with tempfile.TemporaryDirectory() as name:
        folder = write_scene(Path(name), megapixels=3)
        words = [sys.executable, "-P", "-m", "fusekit", "fuse", "-m", "nsst-pcnn"]
        words += [folder / "ir/0.png", folder / "vis/0.jpg", "-o"]
        trees = {"now.png": Path(fusekit.__file__).parents[1], "then.png": earlier.resolve()}
        commands = (["env", f"PYTHONPATH={tree}", *words, folder / n] for n, tree in trees.items())
        now, then = side_by_side(*commands, repeats=1)
        difference = cv2.norm(*read(folder / result for result in trees), cv2.NORM_INF)
    report("fuse -m nsst-pcnn, 3 megapixels", now.seconds, unit="s")
    report("  speed-up over the earlier checkout", then.seconds / now.seconds, at_least=4)
    report("  largest difference, in grey levels", difference, at_most=1)


def mean_scores(fuser, folders, metrics):
    groups = pair_folders(folders).groups
    rows = [fusekit.evaluate(group, fuser(group), metrics=list(metrics)) for group in groups]
    return {metric: np.mean([row[metric] for row in rows]) for metric in metrics}


def quality(data):
    for name, bars in ITFUSE_BARS.items():
        folders = [data / f"ir-visible/test/{name}/{role}" for role in ("ir", "vis")]
        for method in ("itfuse", "mean"):
            for metric, score in mean_scores(fusekit.load(method), folders, bars).items():
                bar = bars[metric] if method == "itfuse" else None
                report(f"{method}, {name}, {metric}", score, at_least=bar)

    rows = csv.DictReader((data / "published/mfif-averages.csv").read_text().splitlines())
    published = next(row for row in rows if (row["set"], row["method"]) == ("lytro", "cnn"))
    slack = {"qmi": 0.01, "qg": 0.003, "qy": 0.003, "qcb": 0.003}
    folders = [data / f"multi-focus/lytro/{side}" for side in "ab"]
    for metric, score in mean_scores(fusekit.load("cnn", min_region=0.01), folders, slack).items():
        report(f"cnn, lytro, {metric}", score, at_least=float(published[metric]) - slack[metric])
    for metric, score in mean_scores(fusekit.load("cnn"), folders, slack).items():
        report(f"cnn with its defaults, lytro, {metric}", score)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--itfuse", help="a checkout of tthinking/ITFuse")
    parser.add_argument("--earlier", type=Path, help="a checkout of fusekit at 09a8c93")
    parser.add_argument("--only", choices=["speed", "pulses", "quality"])
    arguments = parser.parse_args()
    if arguments.only in (None, "speed"):
        speed(data_folder(), arguments.itfuse)
    if arguments.only in (None, "pulses") and arguments.earlier:
        pulses(arguments.earlier)
    if arguments.only in (None, "quality"):
        quality(data_folder())
