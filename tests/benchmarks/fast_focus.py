"""fast-focus: quality on pairs and rendered stacks, speed beside its peers, and big stacks."""

import argparse
import csv
import shutil
import subprocess
import tempfile
from collections import defaultdict
from functools import cache, partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import tifffile
from scipy import fft

import fusekit
from fusekit.io.images import read_picture
from fusekit.jobs.training_sets import blur_dataset
from tests.benchmarks import macro_scenes
from tests.benchmarks.harness import (
    FUSEKIT,
    data_folder,
    process_cost,
    report,
    side_by_side,
    warm_seconds,
)
from tests.pictures import save

LYTRO_TARGETS = {"qmi": 1.18, "qg": 0.7630, "qy": 0.9895, "qcb": 0.8115}
ENFUSE = ["--exposure-weight=0", "--saturation-weight=0", "--contrast-weight=1", "--hard-mask"]


def pairs(options):
    data, fuser = data_folder(), fusekit.load("fast-focus", weights=options.weights, align="none")
    published = csv.DictReader((data / "published/mfif-averages.csv").read_text().splitlines())
    cnn = next(row for row in published if (row["set"], row["method"]) == ("grey", "cnn"))
    for name, targets in (("lytro", LYTRO_TARGETS), ("grey", cnn)):
        scores = []
        for first in sorted((data / "multi-focus" / name / "a").iterdir()):
            sources = [first, first.parent.with_name("b") / first.name]
            scores.append(fusekit.evaluate(sources, fuser(sources), "cnn"))
        for metric in LYTRO_TARGETS:
            mean = np.mean([row[metric] for row in scores])
            report(f"{name}: {metric}", mean, at_least=float(targets[metric]))


def peer_result(command, frames):
    with tempfile.TemporaryDirectory() as folder:
        names = [save(Path(folder, f"{n}.png"), frame) for n, frame in enumerate(frames)]
        words = [*command, "--output=peer.png", *names]
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return read_picture(Path(folder, "peer.png")).pixels


def compare(title, stacks, options, least_lead):
    """Each stack is its frames, the same in perfect register, and the sharp picture."""
    fuser, scores = fusekit.load("fast-focus", weights=options.weights), defaultdict(list)
    unaligned = fusekit.load("fast-focus", weights=options.weights, align="none")
    for frames, registered, sharp in stacks:
        results = {"fast-focus": fuser(frames), "the mean": np.uint8(np.mean(registered, 0) + 0.5)}
        results["the best frame"] = max(registered, key=partial(cv2.PSNR, sharp))
        if registered is not frames:
            results["fast-focus, frames in register"] = unaligned(registered)
        if options.focus_stack:
            results["focus-stack"] = peer_result([options.focus_stack, "--align-keep-size"], frames)
        if shutil.which("enfuse"):  # It doesn't align.
            results["enfuse"] = peer_result(["enfuse", *ENFUSE], registered)
        for name, result in results.items():
            scores[name].append(cv2.PSNR(result, sharp))
    for name, values in scores.items():
        report(f"{title}: PSNR of {name}", np.mean(values), unit="dB")
    for name in sorted(scores.keys() & {"focus-stack", "enfuse"}):
        leads = np.subtract(scores["fast-focus"], scores[name])
        report(f"  lead over {name}", leads.mean(), at_least=least_lead, unit="dB")
        report(f"  smallest lead over {name}", leads.min(), at_least=0, unit="dB")


@cache
def middlebury():
    """Stacks from training's renderer: frames, the sharp picture, and its depth in frames."""
    scenes, stacks = data_folder() / "rgb-disparity", []
    with tempfile.TemporaryDirectory() as folder:
        lens = {"frames": 16, "blur": 10, "aperture": "hexagon", "disparity": scenes / "disparity"}
        blur_dataset([scenes / "rgb"], folder, kind="stacks", pictures=True, **lens)
        for stack in sorted(Path(folder).glob("stacks/*")):
            truths = (Path(folder, part, f"{stack.name}.png") for part in ("sharp", "depth"))
            paths = [*sorted(stack.iterdir()), *truths]
            *frames, sharp, depth = (read_picture(path).pixels for path in paths)
            stacks.append((frames, sharp, depth / np.float32(65535 / 15)))
    return stacks


def rendered(options):
    compare(
        "Middlebury", ((frames, frames, sharp) for frames, sharp, _ in middlebury()), options, 1
    )


def macro(options):
    """Dark grounds, glints, bristles, noise and breathing, from a renderer of their own."""
    photos = sorted((data_folder() / "rgb-disparity/rgb").iterdir())

    def stacks():
        for seed, kind in enumerate(3 * macro_scenes.KINDS):
            frames, sharp = macro_scenes.shoot(kind, photos, seed)
            undoing = 1 / macro_scenes.scales(len(frames))
            yield frames, list(map(macro_scenes.magnified, frames, undoing)), sharp

    compare("macro", stacks(), options, 4)


def on_a_slope(sharp, count, rng):
    """A photograph that runs through all planes of focus, with a blur that grows smoothly."""
    truth = np.tile(np.linspace(0, count - 1, sharp.shape[1], dtype="f"), (len(sharp), 1))
    step = rng.uniform(0.3, 1)
    sigmas = np.hypot(0.5, step * np.arange(10 * count) / 10)
    blurs = np.array([cv2.GaussianBlur(sharp, (0, 0), sigma) for sigma in sigmas])
    levels = (np.intp(10 * np.abs(truth[0] - n) + 0.5) for n in range(count))
    frames = [blurs[level, :, np.arange(len(level))].swapaxes(0, 1) for level in levels]
    return [np.uint8(rng.normal(f + 0.5, 1).clip(0, 255)) for f in frames], sharp, truth


def depth(options):
    """Texture is 4 levels RMS of fine detail. An outline is a step of a frame within 4 pixels."""
    fuser = fusekit.load("fast-focus", weights=options.weights, align="none")
    errors, window, rng = defaultdict(list), np.ones((9, 9)), np.random.default_rng(0)
    slopes = [on_a_slope(stack[1], 5 + n, rng) for n, stack in enumerate(middlebury())]
    for name, stacks in ("slopes", slopes), ("Middlebury", middlebury()):
        for frames, sharp, truth in stacks:
            with tempfile.TemporaryDirectory() as maps:
                fuser(frames, maps)
                found = tifffile.imread(Path(maps, "depth-frames.tif"))
            grey = np.float32(cv2.cvtColor(sharp, cv2.COLOR_RGB2GRAY))
            textured = cv2.blur((grey - cv2.blur(grey, (5, 5))) ** 2, window.shape) > 4**2
            inner = textured & (cv2.morphologyEx(truth, cv2.MORPH_GRADIENT, window) < 1)
            errors[f"{name}, on texture", 0.25].append((found - truth)[inner])
            errors[f"{name}, in whole frames", None].append((found.round() - truth)[inner])
            errors[f"{name}, with the outlines", None].append((found - truth)[textured])
    for (name, target), parts in errors.items():
        rms = np.sqrt(np.mean(np.concatenate(parts) ** 2))
        report(f"depth's RMS error: {name}", rms, at_most=target, unit="frames")


def through_a_lens(sharp, count, rng):
    """Like `on_a_slope`, but each point spreads its own light, so that its centre stays put."""
    (height, width), step = sharp.shape[:2], rng.uniform(0.3, 1)
    spectrum = fft.dct(np.float32(sharp), axis=0)
    waves, columns = np.pi * np.arange(height, dtype="f") / height, np.arange(width, dtype="f")
    for index in range(count):
        variance = 0.25 + np.float32(step * (columns * (count - 1) / (width - 1) - index)) ** 2
        down = fft.idct(spectrum * np.exp(-np.outer(waves**2, variance) / 2)[..., None], axis=0)
        across = np.exp(-np.minimum((columns[:, None] - columns) ** 2 / (2 * variance), 30))
        across /= across.sum(axis=0)
        frame = across / across.sum(axis=1, keepdims=True) @ down
        yield np.uint8(rng.normal(frame + 0.5, 1).clip(0, 255))


def write_small_stack(folder, photo, suffix, breathing):
    """32 frames of 640×360, whose size changes by `breathing` from the first to the last."""
    folder.mkdir()
    sharp = cv2.resize(read_picture(photo).pixels, (640, 360), interpolation=cv2.INTER_AREA)
    for index, frame in enumerate(through_a_lens(sharp, 32, np.random.default_rng(0))):
        zoom = cv2.getRotationMatrix2D((319.5, 179.5), 0, 1 + breathing * index / 31)
        zoomed = cv2.warpAffine(frame, zoom, (640, 360), flags=cv2.INTER_CUBIC)
        save(folder / f"{index:02}{suffix}", zoomed)
    return folder


def beside_focus_stack(title, stack, program, most_time, most_memory=None):
    commands = [[FUSEKIT, "fuse", stack, "-m", "fast-focus", "-o", "out.png"]]
    if program:
        commands.append([program, "--output=out.png", *sorted(stack.iterdir())])
    ours, *peers = side_by_side(*commands)
    report(f"{title}: whole process", ours.seconds, unit="s")
    report("  peak memory", ours.megabytes, unit="MB")
    for peer in peers:
        report("  share of focus-stack's time", ours.seconds / peer.seconds, at_most=most_time)
        report("  share of its memory", ours.megabytes / peer.megabytes, at_most=most_memory)


def speed(options):
    from tests.benchmarks.peers import liu_full_network

    for name in "pcb", "blood-cells", "macro":
        beside_focus_stack(name, data_folder() / "stacks" / name, options.focus_stack, 0.25, 0.35)
    photos = sorted((data_folder() / "rgb-disparity/rgb").iterdir())
    kinds = product((".jpg", ".png"), (0, 0.02))
    for photo, (suffix, breathing) in zip(photos, kinds, strict=False):
        with tempfile.TemporaryDirectory() as folder:
            stack = write_small_stack(Path(folder, "stack"), photo, suffix, breathing)
            title = f"32 frames of 640×360, {suffix}, {breathing:.0%} breathing"
            beside_focus_stack(title, stack, options.focus_stack, 0.45)
    pair = [read_picture(data_folder() / f"multi-focus/lytro/{s}/01.png").pixels for s in "ab"]
    greys, network = [cv2.cvtColor(p, cv2.COLOR_RGB2GRAY) for p in pair], liu_full_network()
    eager = warm_seconds(lambda: network(*greys), repeats=3)
    for align in ("none", "auto"):
        fuser = fusekit.load("fast-focus", device="cpu", align=align)
        seconds = warm_seconds(lambda fuser=fuser: fuser(pair), repeats=21)
        report(f"520×520 pair, warm, --align {align}", 1000 * seconds, unit="ms")
        report("  times as fast as the full network in eager torch", eager / seconds, at_least=100)


def write_big_stack(folder, count, width, height):
    """16-bit frames, each sharp in one band and shifted a little. Returns the sharp picture."""
    rng = np.random.default_rng(0)
    sharp = np.zeros((height, width, 3), np.uint16)
    for size in (2, 8, 32, 128):
        cells = rng.integers(16000, size=(height // size, width // size, 3), dtype=np.uint16)
        sharp += cv2.resize(cells, (width, height))
    blurred = cv2.blur(sharp, (7, 7))
    folder.mkdir()
    for index, rows in enumerate(np.array_split(np.arange(height), count)):
        frame = blurred.copy()
        frame[rows] = sharp[rows]
        tifffile.imwrite(folder / f"{index}.tif", np.roll(frame, index - count // 2, axis=1))
    return sharp


def big(options):
    """Needs 7.2 GB of room in the temporary folder."""
    rates = []
    for count, width, height in ((50, 3000, 2000), (25, 6000, 4000), (50, 6000, 4000)):
        with tempfile.TemporaryDirectory() as temporary:
            stack, output = Path(temporary, "stack"), Path(temporary, "out.tif")
            sharp = write_big_stack(stack, count, width, height)
            cost = process_cost([FUSEKIT, "fuse", stack, "-m", "fast-focus", "-o", output], 1)
            fused = tifffile.imread(output)
        label = f"{count} 16-bit frames of {width * height // 10**6} megapixels"
        rates.append(1000 * cost.seconds / (count * width * height / 1e6))
        report(f"{label}: time", cost.seconds, unit="s")
        report("  for each megapixel", rates[-1], unit="ms")
        report("  peak memory", cost.megabytes, at_most=1500, unit="MB")
        report("  PSNR", cv2.PSNR(fused[:, 64:-64], sharp[:, 64:-64], 65535), unit="dB")
        levels = np.count_nonzero(np.bincount(fused[::4].ravel()))
        report("  distinct levels", levels, at_least=2**15)
    report("time a megapixel, largest stack over the cheapest", rates[-1] / min(rates), at_most=1.3)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (pairs, rendered, macro, depth, speed, big)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--focus-stack", type=Path, help="PetteriAimonen/focus-stack's program")
    parser.add_argument("--weights", help="for the parts on quality, in place of the shipped ones")
    options = parser.parse_args()
    options.focus_stack = options.focus_stack and options.focus_stack.resolve()
    for name in options.only:
        parts[name](options)
