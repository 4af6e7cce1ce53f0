"""Seeded stacks: those that stand still must stay as they are, and hand-held ones must align."""

import argparse
import logging

import cv2
import numpy as np

import fusekit
from fusekit.align.geometry import largest_move
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.prepare import prepare
from fusekit.pipeline.sources import readers
from tests.align import sweeps
from tests.benchmarks.fast_focus import through_a_lens
from tests.benchmarks.harness import data_folder, report

MODELS = "translation", "similarity", "affine", "homography"


def still(seeds, photos):
    harmed = {"moved": [], "rescaled": [], "short of a frame": [], "retouched": []}
    for seed in seeds:
        frames = sweeps.still_stack(seed, photos[seed % len(photos)] if seed % 2 else None)
        layout = prepare(readers(frames), InputOptions(task="multi-focus")).layout
        rescaled = any(placement.gain is not None for placement in layout.placements.values())
        faults = layout.moves, rescaled, len(layout.placements) < len(frames), layout.blemishes
        for found, fault in zip(harmed.values(), faults, strict=True):
            found += [seed] if fault else []
    for label, found in harmed.items():
        report(f"of {len(seeds)} still stacks, {label} {found or ''}", len(found), at_most=0)


def dense(_seeds, photos):
    """On a slope each step errs the same way, and a long stack adds those errors up."""
    moves = []
    for seed, photo in enumerate(photos):
        frames = through_a_lens(cv2.resize(photo, (640, 360)), 32, np.random.default_rng(seed))
        layout = prepare(readers(list(frames)), InputOptions(task="multi-focus")).layout
        matrices = (placement.transform.matrix for placement in layout.placements.values())
        moves.append(max(largest_move(matrix, (640, 360)) for matrix in matrices))
    report(f"of {len(moves)} still slopes of 32 frames, moved", np.count_nonzero(moves), at_most=0)
    report("  by up to", max(moves), unit="px")


def hand_held(seeds, photos):
    def score(frames, scene, align):
        try:
            fused = fusekit.fuse(frames, "fast-focus", align=align)
        except fusekit.FusekitError:
            return 0
        return cv2.PSNR(*(np.float32(picture[12:-12, 12:-12]) for picture in (fused, scene)))

    rows = []
    for seed in seeds:
        frames, _, scene = sweeps.hand_held(seed, photos[seed % len(photos)])
        rows.append([score(frames, scene, align) for align in ("auto", "none", *MODELS)])
    auto, unaligned, *named = np.transpose(rows)
    best = np.max(named, axis=0)
    for label, scores in ("auto", auto), ("the best named model", best), ("none", unaligned):
        report(f"{len(seeds)} hand-held stacks: mean under {label}", scores.mean(), unit="dB")
    report("auto's largest loss to the best named model", (best - auto).max(), at_most=3, unit="dB")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (still, dense, hand_held)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--first-seed", type=int, default=0)
    given = parser.parse_args()
    logging.basicConfig(level=logging.ERROR)
    paths = sorted((data_folder() / "rgb-disparity/rgb").iterdir())
    photos = [cv2.resize(cv2.imread(p), sweeps.SIZE, interpolation=cv2.INTER_AREA) for p in paths]
    for part in [parts[given.only]] if given.only else parts.values():
        part(range(given.first_seed, given.first_seed + 60), photos)
