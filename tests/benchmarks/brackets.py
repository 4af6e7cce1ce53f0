"""mertens on brackets: what it clips, what it does about motion, and what that costs."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

import fusekit
from tests.benchmarks.harness import FUSEKIT, data_folder, report, side_by_side
from tests.brackets import GAINS, expose, linear, with_figure
from tests.pictures import save

TEXTBOOK = {"deghost": False, "recover": False}
OPENCV = """
import cv2, sys
fused = cv2.createMergeMertens(1, 1, 1).process([cv2.imread(path) for path in sys.argv[1:]])
cv2.imwrite("out.jpg", cv2.convertScaleAbs(fused, alpha=255))
"""


def mertens(frames, **params):
    return fusekit.fuse(frames, "mertens", align="none", **params)


def enfuse(program, frames):
    with tempfile.TemporaryDirectory() as folder:
        paths = [save(Path(folder, f"{n}.png"), frame) for n, frame in enumerate(frames)]
        subprocess.run([program, "-o", "out.png", *paths], cwd=folder, capture_output=True)
        return cv2.imread(f"{folder}/out.png", cv2.IMREAD_COLOR_RGB)


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_COLOR_RGB)


def clipping(fusers):
    """The share of pixels that are white in some channel, or black, though a frame holds them."""
    folder = data_folder() / "exposure"
    pairs = [[read(path), read(folder / "b" / path.name)] for path in sorted(folder.glob("a/*"))]
    for name, fuse in fusers.items():
        white, black = [], []
        for pair in pairs:
            fused = fuse(pair)
            white.append(np.mean((fused.max(2) == 255) & (np.max(pair, 3).min(0) < 248)))
            black.append(np.mean((fused.mean(2) < 2) & (np.mean(pair, 3).max(0) > 15)))
        report(f"{name}, MEFB, lost to white", 100 * np.mean(white), unit="%")
        report(f"{name}, MEFB, lost to black", 100 * np.mean(black), unit="%")


def rendered(seed, photos):
    """A bracket in which a figure walks, and one in which it stands. Half have a window."""
    rng = np.random.default_rng(seed)
    room, view, clothes = (
        linear(cv2.resize(read(path), (480, 320))) for path in rng.choice(photos, 3, replace=False)
    )
    room *= 2 ** cv2.resize(rng.uniform(-2, 1, (2, 3, 3)).astype(np.float32), (480, 320))[..., :1]
    if seed % 2:
        room[40:200, 60:220] = 3 * view[40:200, 60:220] + 0.3
    clothes *= 2 ** rng.uniform(-3, 0)
    height, stride = rng.uniform(0.15, 0.6), rng.uniform(0.02, 0.25)
    return [
        [
            expose(with_figure(room, clothes, x, height), gain, np.random.default_rng([seed, n]))
            for n, (gain, x) in enumerate(zip(GAINS, places, strict=True))
        ]
        for places in ((0.5 - stride, 0.5, 0.5 + stride), (0.5,) * 3)
    ]


def motion(count=30):
    photos = sorted((data_folder() / "photos/val").iterdir())
    scores, harmed = {"deghost=true": [], "deghost=false": []}, []
    for seed in range(count):
        walking, standing = rendered(seed, photos)
        truth = mertens(standing, deghost=False)
        path = np.abs(np.int16(walking) - standing).max(axis=(0, 3)) > 16
        for found, deghost in zip(scores.values(), (True, False), strict=True):
            found.append(cv2.PSNR(mertens(walking, deghost=deghost)[path], truth[path]))
        harmed.append(cv2.PSNR(mertens(standing), truth))
    for name, found in scores.items():
        report(f"{name}, a walker's path against standing, median", np.median(found), unit="dB")
        report(f"{name}, the worst of {count}", min(found), unit="dB")
    report(f"still brackets that deghost changes, of {count}", np.sum(np.less(harmed, 100)))
    report("the most changed", min(harmed), unit="dB")


def speed(program):
    """Whole processes, from two 24-megapixel JPEG files to one."""
    with tempfile.TemporaryDirectory() as folder:
        pair = [Path(folder, f"{side}.jpg") for side in "ab"]
        for path in pair:
            small = read(data_folder() / "exposure" / path.stem / "office.png")
            save(path, cv2.resize(small, (6000, 4000), interpolation=cv2.INTER_CUBIC))
        commands = {
            "mertens": [FUSEKIT, "fuse", *pair, "-m", "mertens", "-o", "out.jpg"],
            "OpenCV's MergeMertens": [sys.executable, "-c", OPENCV, *pair],
        }
        if program:
            commands["enfuse"] = [program, "-o", "out.jpg", *pair]
        for name, cost in zip(commands, side_by_side(*commands.values(), repeats=3), strict=True):
            report(f"a 24-megapixel pair, {name}", cost.seconds, unit="s")
            report("  peak memory", cost.megabytes, unit="MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--enfuse", help="the path of that program")
    parser.add_argument("--only", choices=("quality", "speed"))
    options = parser.parse_args()
    fusers = {"mertens": mertens, "textbook": lambda frames: mertens(frames, **TEXTBOOK)}
    if options.enfuse:
        fusers["enfuse"] = lambda frames: enfuse(options.enfuse, frames)
    if options.only != "speed":
        clipping(fusers)
        motion()
    if options.only != "quality":
        speed(options.enfuse)


if __name__ == "__main__":
    main()
