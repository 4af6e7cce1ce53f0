"""Timing that every benchmark shares. A target is a ratio, measured side by side in one run."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

FUSEKIT = Path(sys.executable).with_name("fusekit")
IMPORT_TORCH = [sys.executable, "-c", "import torch"]

# A child's peak memory counts its parent's at the fork, so a small process stands between.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def data_folder():
    if not os.environ.get("FUSEKIT_DATA"):
        sys.exit("set FUSEKIT_DATA to the folder of real pictures")
    return Path(os.environ["FUSEKIT_DATA"]).resolve()


def warm_seconds(call, repeats=7):
    """The median time of a call, after one that isn't counted."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def process_cost(command, repeats=5):
    """The median time and the peak memory of a whole process, each run in an empty folder."""
    return side_by_side(command, repeats=repeats)[0]


def side_by_side(*commands, repeats=5):
    """The `process_cost` of each. They take turns, since a machine's speed drifts."""
    rounds = [[_cost_of(command) for command in commands] for _ in range(repeats)]
    return [
        Cost(statistics.median(c.seconds for c in costs), max(c.megabytes for c in costs))
        for costs in zip(*rounds, strict=True)
    ]


def _cost_of(command):
    with tempfile.TemporaryDirectory() as folder:
        words = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    seconds, peak = map(float, done.stdout.split())
    return Cost(seconds, peak / (2**20 if sys.platform == "darwin" else 2**10))


def report(label, value, *, at_least=None, at_most=None, unit=""):
    """Print a figure, beside its target where it has one."""
    line = f"{label:<62} {value:>9.5g} {unit}"
    if at_least is not None:
        line += f"  (target ≥ {at_least:g}: {'met' if value >= at_least else 'MISSED'})"
    if at_most is not None:
        line += f"  (target ≤ {at_most:g}: {'met' if value <= at_most else 'MISSED'})"
    print(line, flush=True)
