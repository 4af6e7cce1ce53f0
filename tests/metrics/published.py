"""The published values, with the pictures that they were measured on."""

import csv

import numpy as np

from fusekit.io.images import read_picture

PROTOCOL_OF = {"mfif": "default", "vifb": "vifb", "cddfuse-evaluator": "cddfuse"}
_MADE = {"max": np.maximum, "floor-mean": lambda a, b: ((a.astype(int) + b) // 2).astype(np.uint8)}


def published_rows(data, table):
    """Each row's sources, fused picture and values."""
    folder = data / "published"
    with (folder / f"{table}-values.csv").open() as file:
        header, *rows = csv.reader(file)
    for first, second, name, *values in rows:
        sources, fused = [folder / first, folder / second], folder / name
        if name in _MADE:
            fused = _MADE[name](*(read_picture(source).pixels for source in sources))
        yield sources, fused, dict(zip(header[3:], map(float, values), strict=True))
