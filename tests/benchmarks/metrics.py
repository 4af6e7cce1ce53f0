"""The metrics' calibration, speed and memory.

    python -m tests.benchmarks.metrics [--cddfuse CHECKOUT] [--li FOLDER]
                                       [--only calibration|speed|growth|memory]

CHECKOUT is Zhaozixiang1228/MMIF-CDDFuse, whose evaluator needs scikit-learn.
FOLDER holds IV_images/ and the unzipped results/ of hli1221/imagefusion_deeplearning, and
resnet_zca_IV.xlsx of hli1221/imagefusion_resnet50, which needs openpyxl.
"""

import argparse
import runpy
import tempfile
import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import fusekit
from tests.benchmarks.harness import (
    FUSEKIT,
    data_folder,
    process_cost,
    report,
    side_by_side,
    warm_seconds,
)
from tests.benchmarks.wide_jobs import write_scene
from tests.metrics.published import PROTOCOL_OF, published_rows


def lis_values(folder):
    """FMI and Nabf of the 21 results of Li et al. 2018, as Li et al. 2019 published them."""
    import openpyxl

    sheet = openpyxl.load_workbook(folder / "resnet_zca_IV.xlsx", data_only=True)["final"]
    tables = {}
    for row in ([cell for cell in row if cell is not None] for row in sheet.values):
        if "HVGG_ML" in row:
            table, column = tables.setdefault(row[0], {}), row.index("HVGG_ML")
        elif row and str(row[0]).startswith("image"):
            table[row[0].removeprefix("image")] = row[column]
    for number, fmi in tables["FMI_pixel"].items():
        sources = [folder / f"IV_images/{side}{number}.png" for side in ("IR", "VIS")]
        fused = folder / f"results/fused{number}_VGG_multiLayers.png"
        yield sources, fused, {"fmi": fmi, "nabf": tables["Nabf"][number]}


def calibration(data, li):
    tables = [(name, rules, published_rows(data, name)) for name, rules in PROTOCOL_OF.items()]
    for table, protocol, rows in tables + ([("li", "densefuse", lis_values(li))] if li else []):
        errors = {}
        for sources, fused, expected in rows:
            for name, value in fusekit.evaluate(
                sources, fused, expected, protocol=protocol
            ).items():
                errors.setdefault(name, []).append(abs(value / expected[name] - 1))
        for name, found in errors.items():
            report(f"{table}, {len(found)} results: largest relative error of {name}", max(found))
            report(f"{table}: median relative error of {name}", np.median(found))


def their_evaluator(checkout):
    evaluator = runpy.run_path(str(checkout / "utils/Evaluator.py"))["Evaluator"]
    # It was written for a scikit-image that assumed this range.
    names = evaluator.SSIM.__func__.__globals__
    names["ssim"] = partial(names["ssim"], data_range=2)

    def score(infrared, visible, fused):
        f, a, b = (image.astype(np.float32) for image in (fused, infrared, visible))
        alone = [getattr(evaluator, name)(f) for name in ("EN", "SD", "SF")]
        paired = ("MI", "SCD", "VIFF", "Qabf", "SSIM")
        return alone + [getattr(evaluator, name)(f, a, b) for name in paired]

    return score


def our_evaluator(infrared, visible, fused):
    return list(fusekit.evaluate([infrared, visible], fused, protocol="cddfuse").values())


def over_set(score, triples):
    score(*triples[0])
    start = time.perf_counter()
    values = [score(*triple) for triple in triples]
    return (time.perf_counter() - start) / len(triples), np.array(values)


def lytro_triple(data):
    sources = [data / "multi-focus/lytro" / side / "01.png" for side in "ab"]
    return [*sources, data / "published/mfif/lytro-01-cnn.png"]


def speed(data, checkout):
    tno = data / "ir-visible/test/tno"
    pairs = [
        [cv2.imread(str(tno / side / path.name), cv2.IMREAD_GRAYSCALE) for side in ("ir", "vis")]
        for path in sorted((tno / "ir").iterdir())
    ]
    triples = [(*pair, cv2.addWeighted(pair[0], 0.5, pair[1], 0.5, 0)) for pair in pairs]
    ours, our_values = over_set(our_evaluator, triples)
    report("CDDFuse's eight metrics, a TNO pair: fusekit", ours, unit="s")
    *sources, fused = paths = lytro_triple(data)
    everything = warm_seconds(lambda: fusekit.evaluate(sources, fused, "all"))
    report("all metrics, 520×520, from files, warm", everything, at_most=0.5, unit="s")
    whole = process_cost([FUSEKIT, "evaluate", *paths, "--metrics", "all"])
    report("all metrics, 520×520, the whole process", whole.seconds, unit="s")
    if checkout:
        theirs, their_values = over_set(their_evaluator(checkout), triples)
        report("CDDFuse's eight metrics, a TNO pair: its evaluator", theirs, unit="s")
        report("speed-up", theirs / ours, at_least=10, unit="×")
        report("largest relative difference", np.abs(our_values / their_values - 1).max())
        scaled = everything * 1.4 / theirs
        report("all metrics, warm, where its evaluator takes 1.4 s", scaled, at_most=0.5, unit="s")


def growth(_data):
    """The large scene is 5657×4243. Both are primes, the slowest lengths to transform."""
    with tempfile.TemporaryDirectory() as folder:
        scenes = [write_scene(Path(folder, str(size)), size) for size in (3, 24)]
        files = [
            [scene / name for name in ("ir/0.png", "vis/0.jpg", "fused.png")] for scene in scenes
        ]
        commands = ([FUSEKIT, "evaluate", *paths, "--metrics", "all"] for paths in files)
        small, large = side_by_side(*commands, repeats=2)
    for size, cost in ("3 megapixels", small), ("24 megapixels with prime sides", large):
        report(f"all metrics, {size}", cost.seconds, unit="s")
        report(f"all metrics, {size}: peak", cost.megabytes, unit="MB")
    report("all metrics, 24 megapixels over 3", large.seconds / small.seconds, at_most=9, unit="×")


def memory(data):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{name}.tif") for name in ("a", "b", "fused")]
        for small, path in zip(lytro_triple(data), paths, strict=True):
            deep = np.tile(cv2.imread(str(small)), (8, 12, 1))[:4000, :6000] * np.uint16(257)
            cv2.imwrite(str(path), deep, [cv2.IMWRITE_TIFF_COMPRESSION, 1])
        cost = process_cost([FUSEKIT, "evaluate", *paths, "--metrics", "all"], repeats=1)
    report("all metrics, 24 megapixels, 16-bit RGB: peak", cost.megabytes, at_most=2000, unit="MB")
    report("all metrics, 24 megapixels, 16-bit RGB", cost.seconds, unit="s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cddfuse", type=Path)
    parser.add_argument("--li", type=Path)
    parser.add_argument("--only", choices=["calibration", "speed", "growth", "memory"])
    options = parser.parse_args()
    for part in (
        partial(calibration, li=options.li),
        partial(speed, checkout=options.cddfuse),
        growth,
        memory,
    ):
        if options.only in (None, getattr(part, "func", part).__name__):
            part(data_folder())
