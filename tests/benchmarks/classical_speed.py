"""nsst-cnn's time against cnn's, and each method's time and peak memory on a large colour pair."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import cv2

import fusekit
from fusekit.io.images import read_picture
from tests.benchmarks.classical_quality import METHODS
from tests.benchmarks.harness import FUSEKIT, data_folder, process_cost, report, warm_seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=METHODS, help="to run on the large pair")
    parser.add_argument("--megapixels", type=float, default=24)
    options = parser.parse_args()
    paths = [data_folder() / "multi-focus" / "lytro" / source / "01.png" for source in "ab"]

    pair = [read_picture(path).pixels for path in paths]
    cnn, nsst_cnn = (
        warm_seconds(partial(fusekit.load(name, device="cpu"), pair))
        for name in ("cnn", "nsst-cnn")
    )
    report("nsst-cnn, 520×520 colour, warm", nsst_cnn, unit="s")
    report("nsst-cnn's time over cnn's", nsst_cnn / cnn, at_most=2, unit="×")

    height = round((options.megapixels * 1e6 / 1.5) ** 0.5)
    with tempfile.TemporaryDirectory() as folder:
        large = [Path(folder) / f"{source}.jpg" for source in "ab"]
        for path, target in zip(paths, large, strict=True):
            cv2.imwrite(target, cv2.resize(cv2.imread(path), (height * 3 // 2, height)))
        for method in options.methods:
            command = [FUSEKIT, "fuse", *large, "-m", method, "--device", "cpu", "-o", "fused.jpg"]
            cost = process_cost(command, repeats=1)
            label = f"{method}, {options.megapixels:g} MP colour"
            report(f"{label}, whole process", cost.seconds, unit="s")
            report(f"{label}, peak memory", cost.megabytes, at_most=4000, unit="MB")


if __name__ == "__main__":
    main()
