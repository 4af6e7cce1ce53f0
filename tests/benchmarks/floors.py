"""`fast-ir` as a whole process, beside the floor: decoding its sources and encoding one picture."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import cv2
import numpy as np

from tests.benchmarks.harness import FUSEKIT, data_folder, report, side_by_side

OPENCV = "import sys, cv2; a, b = map(cv2.imread, sys.argv[1:]); cv2.imwrite('out.jpg', b)"
FRAMES = 200


def write_stills(folder, noise):
    """A daylight pair, enlarged to 24 megapixels. A sensor's noise makes its files larger."""
    grain = np.random.default_rng(0).integers(noise + 1, size=(4000, 6000), dtype=np.uint8)
    for role, mode in ("ir", cv2.IMREAD_GRAYSCALE), ("vis", cv2.IMREAD_COLOR):
        picture = cv2.imread(data_folder() / f"ir-visible/test/msrs/{role}/00178D.png", mode)
        large = cv2.resize(picture, (6000, 4000), interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(
            folder / f"{role}.jpg", cv2.merge([cv2.add(x, grain) for x in cv2.split(large)])
        )
        yield folder / f"{role}.jpg"


def write_clips(folder):
    """The 20 frames of the real sequence, over and over."""
    for role, size in ("ir", "640:360"), ("vis", "1920:1080"):
        frames = data_folder() / "ir-visible/sequence" / role
        pattern = frames / f"*{next(frames.iterdir()).suffix}"
        source = ["-stream_loop", "-1", "-framerate", "30", "-pattern_type", "glob", "-i", pattern]
        options = f"-frames:v {FRAMES} -vf scale={size} -pix_fmt yuv420p -preset veryfast -crf 18"
        command = ["ffmpeg", "-v", "error", *source, *options.split(), folder / f"{role}.mp4"]
        subprocess.run(command, check=True)
        yield folder / f"{role}.mp4"


def still(folder):
    for noise in 0, 8:
        pair = list(write_stills(folder, noise))
        ours, floor = side_by_side(
            [FUSEKIT, "fuse", *pair, "-m", "fast-ir", "-o", "out.jpg"],
            [sys.executable, "-c", OPENCV, *pair],
            repeats=7,
        )
        job = f"a 24-megapixel JPEG pair, the photo of {pair[1].stat().st_size / 1e6:.1f} MB"
        for label, cost in (job, ours), ("OpenCV", floor):
            report(label, cost.seconds, unit=f"s, {cost.megabytes:.0f} MB")
        report("  times its time", ours.seconds / floor.seconds, at_most=2.5)
        report("  times its memory", ours.megabytes / floor.megabytes, at_most=2.5)


def video(folder):
    infrared, visible = write_clips(folder)
    blend = "-filter_complex [0]scale=1920:1080[ir];[ir][1]blend=all_mode=average"
    encoder = "-c:v libx264 -preset veryfast -crf 18 out.mp4"
    ours, floor = side_by_side(
        [FUSEKIT, "fuse", infrared, visible, "-m", "fast-ir", "-o", "out.mp4"],
        ["ffmpeg", "-i", infrared, "-i", visible, *blend.split(), *encoder.split()],
        repeats=3,
    )
    for label, cost in ("640×360 thermal with 1080p", ours), ("FFmpeg's blend", floor):
        report(label, FRAMES / cost.seconds, unit=f"frames/s, {cost.megabytes:.0f} MB")
    report("  times its time", ours.seconds / floor.seconds, at_most=1.7)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (still, video)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    for name in parser.parse_args().only:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](Path(scratch))
