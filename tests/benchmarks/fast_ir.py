"""fast-ir's quality, steadiness and speed."""

import argparse
from pathlib import Path

import cv2
import numpy as np

import fusekit
from fusekit.io.images import read_picture
from fusekit.io.pairing import pair_folders
from tests.benchmarks import harness
from tests.benchmarks.harness import FUSEKIT, IMPORT_TORCH, process_cost, report, warm_seconds

SHARES = {"cc_ir": 0.3, "cc_vis": 0.3, "vif_ir": 0.2, "vif_vis": 0.2}
TARGETS = {
    "tno": {"en": 7.12, "sd": 46, "scd": 1.80, "vif": 0.77, "qabf": 0.56, **SHARES},
    "roadscene": {"en": 7.44, "sd": 54.7, "scd": 1.85, "vif": 0.72, "qabf": 0.58, **SHARES},
    "msrs": {},
}


def read_pairs(folder):
    groups = pair_folders([folder / "ir", folder / "vis"]).groups
    return [[read_picture(path).pixels for path in group] for group in groups]


def mean_scores(fuser, pairs):
    rows = []
    for pair in pairs:
        fused = fuser(pair)
        row = dict(fusekit.evaluate(pair, fused, "en,sd,sf,mi,scd,vif,qabf", protocol="cddfuse"))
        for role, source in zip(("ir", "vis"), pair, strict=True):
            # CC is the mean over the sources, and VIF is their sum.
            alone = fusekit.evaluate([source, source], fused, "cc,vif", protocol="cddfuse")
            row |= {f"cc_{role}": alone["cc"], f"vif_{role}": alone["vif"] / 2}
        rows.append(row)
    return {name: np.mean([row[name] for row in rows]) for name in rows[0]}


def quality(data):
    fuser = fusekit.load("fast-ir", device="cpu")
    for name, targets in TARGETS.items():
        pairs = read_pairs(data / "test" / name)
        for metric, value in mean_scores(fuser, pairs).items():
            report(f"{name}: {metric}", value, at_least=targets.get(metric))
        changes = [change_elsewhere(fuser, *pair) for pair in pairs]
        report(f"{name}: a hot object changes the rest, mean", np.mean(changes), unit="levels")
        report(f"{name}: a hot object changes the rest, worst pair", max(changes), unit="levels")


def change_elsewhere(fuser, infrared, visible):
    """The mean change in the right half when a white-hot 3% of the frame appears on the left."""
    height, width = infrared.shape[:2]
    entered = infrared.copy()
    entered[height // 2 :, : round(0.06 * width)] = 255
    return cv2.absdiff(fuser([infrared, visible]), fuser([entered, visible]))[
        :, width // 2 :
    ].mean()


def speed(data, lut_fuse):
    pair = read_pairs(data / "test/msrs")[0]
    assert [source.shape for source in pair] == [(480, 640), (480, 640, 3)]
    fuser = fusekit.load("fast-ir", device="cpu")
    ours = warm_seconds(lambda: fuser(pair), repeats=51)
    report("640×480 colour, warm", 1000 * ours, unit="ms")
    if lut_fuse:
        from tests.benchmarks import peers

        peer = peers.lut_fuse(lut_fuse)
        theirs = warm_seconds(lambda: peer(*pair), repeats=21)
        report("LUT-Fuse, warm", 1000 * theirs, unit="ms")
        report("times as fast as LUT-Fuse", theirs / ours, at_least=3)
    files = pair_folders([data / "test/msrs/ir", data / "test/msrs/vis"]).groups[0]
    whole, floor = process_cost(fuse_command(files)), process_cost(IMPORT_TORCH)
    report("whole process", whole.seconds, unit="s")
    report("whole process, peak memory", whole.megabytes, unit="MB")
    report("whole process over `import torch`", whole.seconds / floor.seconds, at_most=0.3)


def fuse_command(files):
    return [FUSEKIT, "fuse", *files, "-m", "fast-ir", "-o", f"fused{files[1].suffix}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lut-fuse", type=Path, help="a checkout of zyb5/LUT-Fuse")
    parser.add_argument("--only", choices=("quality", "speed"))
    options = parser.parse_args()
    data = harness.data_folder() / "ir-visible"
    if options.only != "speed":
        quality(data)
    if options.only != "quality":
        speed(data, options.lut_fuse)


if __name__ == "__main__":
    main()
