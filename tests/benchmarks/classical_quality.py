"""The quality of the baselines and of cnn's two variants, beside the published figures."""

import argparse
import csv

import numpy as np

import fusekit
from fusekit.io.pairing import pair_folders
from tests.benchmarks.harness import data_folder, report

METHODS = [
    "mean",
    "max",
    "laplacian",
    "dwt",
    "gff",
    "gtf",
    "nsst-pcnn",
    "mertens",
    "nsst-cnn",
    "cnn-pyramid",
]
# Each task's folder, its two sources and the metrics that its literature reports.
SETS = {
    "multi-focus": ("multi-focus/lytro", ("a", "b"), ["qmi", "qg", "qy", "qcb"]),
    "ir-visible": ("ir-visible/test/tno", ("ir", "vis"), ["sd", "scd", "vif", "qg"]),
    "medical": ("medical", ("mri", "other"), ["sd", "cc", "vif", "qg"]),
    "exposure": ("exposure", ("a", "b"), ["en", "ms-ssim", "vif", "qg"]),
}


def published(name):
    with (data_folder() / "published" / name).open() as file:
        return list(csv.DictReader(file))


def score_set(method, task):
    folder, sources, metrics = SETS[task]
    fuser = fusekit.load(method, task=task, align="none")
    pairs = pair_folders([data_folder() / folder / source for source in sources]).groups
    scores = [fusekit.evaluate(pair, fuser(pair), metrics, align="none") for pair in pairs]
    return {metric: np.mean([score[metric] for score in scores]) for metric in metrics}


def targets(method, metric):
    """On Lytro, nsst-cnn must beat the published NSCT and gff must match its published self."""
    rows = {row["method"]: row for row in published("mfif-averages.csv") if row["set"] == "lytro"}
    if method == "nsst-cnn":
        return {"at_least": float(rows["nsct"][metric])}
    if method == "gff" and metric != "qmi":
        value = float(rows["gff"][metric])
        return {"at_least": value - 0.005, "at_most": value + 0.005}
    return {}


def score_vifb(method, published_name):
    fuser = fusekit.load(method, task="ir-visible", order="ir-first")
    for row in published("vifb-values.csv"):
        if row["fused"].endswith(f"-{published_name}.jpg"):
            pair = [data_folder() / "published" / row[source] for source in ("ir", "vis")]
            (value,) = fusekit.evaluate(pair, fuser(pair), ["qabf"], protocol="vifb").values()
            label = f"{method}, {pair[1].stem}, Qabf (published {row['qabf']})"
            report(label, value, at_least=float(row["qabf"]) - 0.03)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=METHODS)
    for method in parser.parse_args().methods:
        for task in fusekit.load(method).spec.tasks:
            for metric, value in score_set(method, task).items():
                wanted = targets(method, metric) if task == "multi-focus" else {}
                report(f"{method}, {SETS[task][0]}, {metric}", value, **wanted)
        if published_name := {"gtf": "gtf", "cnn-pyramid": "cnn"}.get(method):
            score_vifb(method, published_name)


if __name__ == "__main__":
    main()
