"""`sagan` beside `mean`, `gtf` and `itfuse`: quality on TNO, speed and peak memory."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import cv2

import fusekit
from tests.benchmarks.harness import FUSEKIT, data_folder, process_cost, report, warm_seconds
from tests.benchmarks.papers import mean_scores

SHARPNESS = ("sf", "ag", "ei")
PEERS = ("mean", "gtf", "itfuse")


def quality(data):
    folders = [data / f"ir-visible/test/tno/{role}" for role in ("ir", "vis")]
    metrics = [*SHARPNESS, "scd", "qabf"]
    rows = {name: mean_scores(fusekit.load(name), folders, metrics) for name in (*PEERS, "sagan")}
    bars = {metric: max(rows[peer][metric] for peer in PEERS) for metric in SHARPNESS}
    for name, row in rows.items():
        for metric, score in row.items():
            bar = (bars | {"scd": 1.4}).get(metric) if name == "sagan" else None
            report(f"{name}, tno, {metric}", score, at_least=bar)


def speed(data):
    paths = [data / f"ir-visible/test/msrs/{role}/00178D.png" for role in ("ir", "vis")]
    pair = [cv2.imread(str(path), cv2.IMREAD_GRAYSCALE) for path in paths]
    ours, theirs = (
        warm_seconds(partial(fusekit.load(name, device="cpu"), pair))
        for name in ("sagan", "itfuse")
    )
    report("sagan, 640×480, warm", ours, unit="s")
    report("  share of itfuse's time", ours / theirs, at_most=1)
    with tempfile.TemporaryDirectory() as folder:
        large = [Path(folder, name) for name in ("ir.png", "vis.png")]
        for source, path in zip(paths, large, strict=True):
            cv2.imwrite(str(path), cv2.resize(cv2.imread(str(source)), (5664, 4248)))
        cost, peer = (
            process_cost([FUSEKIT, "fuse", *large, "-m", name], 1) for name in ("sagan", "itfuse")
        )
    report("sagan, 24 megapixels, whole process", cost.seconds, unit="s")
    report("  share of itfuse's time", cost.seconds / peer.seconds, at_most=1)
    report("  peak memory", cost.megabytes, at_most=4000, unit="MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["speed", "quality"])
    only = parser.parse_args().only
    if only != "speed":
        quality(data_folder())
    if only != "quality":
        speed(data_folder())
