"""Makes sources from PyWavelets' sample pictures, fuses and scores them: `demo.py FOLDER`."""

import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pywt.data

SIDE = 512


def infrared_pair():
    """A pretend night scene: the man is warm, and the camera sees little but the lit background."""
    grey = pywt.data.camera().astype(np.float32) / 255
    coat = cv2.morphologyEx((grey < 0.28).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
    _, parts = cv2.connectedComponents(coat)
    man = (parts == parts[300, 80]).astype(np.uint8)
    man = cv2.morphologyEx(
        man, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (13, 13))
    )
    cv2.ellipse(man, (212, 148), (31, 40), 0, 0, 360, 1, -1)
    warm = cv2.GaussianBlur(man * np.minimum(0.45 + 1.6 * grey, 0.8), (0, 0), 1.5)
    infrared = warm + 0.2 * cv2.GaussianBlur(grey, (0, 0), 4) * (1 - warm)
    height = np.linspace(0, 1, SIDE)[:, None, None]
    dusk = (1 - height) * (0.85, 0.6, 0.45) + height * (0.35, 0.55, 0.4)
    return 255 * infrared, 255 * grey[..., None] ** 1.4 * dusk


def focus_pair():
    sharp = pywt.data.ascent().astype(np.float32)
    blurred = cv2.GaussianBlur(sharp, (0, 0), 4)
    is_near = np.add.outer(np.arange(SIDE), np.arange(SIDE)) > SIDE
    return np.where(is_near, sharp, blurred), np.where(is_near, blurred, sharp)


def fusekit(command, folder):
    print(f"$ fusekit {command}", flush=True)
    subprocess.run([sys.executable, "-m", "fusekit", *command.split()], cwd=folder, check=True)


def main(folder):
    folder.mkdir(exist_ok=True)
    sources = zip(("ir", "vis", "near", "far"), infrared_pair() + focus_pair(), strict=True)
    for name, picture in sources:
        cv2.imwrite(str(folder / f"{name}.png"), picture.clip(0, 255).astype(np.uint8))
    fusekit("fuse ir.png vis.png -m fast-ir", folder)
    fusekit("fuse ir.png vis.png -m itfuse", folder)
    fusekit("eval --metrics psnr,ms-ssim", folder)
    fusekit("fuse near.png far.png -m fast-focus -o sharp.png --maps maps", folder)
    rows = ("ir.png", "vis.png", "fused/fast-ir/vis.png"), ("near.png", "far.png", "sharp.png")
    sheet = np.vstack([np.hstack([cv2.imread(str(folder / name)) for name in row]) for row in rows])
    sheet = cv2.resize(sheet, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    cv2.imwrite(str(folder / "before-after.jpg"), sheet)
    print(f"The results are in {folder.resolve()}; before-after.jpg shows them beside the sources.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
