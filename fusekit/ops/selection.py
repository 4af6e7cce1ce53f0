"""The classic rule for multi-scale fusion: keep the strongest details, and average the rest."""

from collections.abc import Iterable

import cv2
import numpy as np

from fusekit.arrays import Image
from fusekit.ops.colour import luma
from fusekit.ops.filters import box_mean
from fusekit.spec import Param

LEVELS = Param("levels", 5, "Detail levels; fewer on a picture too small for them.", low=1, high=16)
RADIUS = Param(
    "radius", 1, "Radius over which strength is averaged; 0 compares single values.", low=0, high=32
)


def select_strongest(decompositions: Iterable[list[Image]], radius: int) -> list[Image]:
    """Merge lists of detail bands that each end in a coarse band, holding two at a time.

    The first list's arrays are overwritten.
    """
    others = iter(decompositions)
    *details, coarse = next(others)
    details = list(map(np.ascontiguousarray, details))
    strongest = [strength(band, radius) for band in details]
    count = 1
    for *new_details, new_coarse in others:
        for kept, best, band in zip(details, strongest, new_details, strict=True):
            keep_stronger(kept, best, band, strength(band, radius))
        coarse += new_coarse
        count += 1
    return [*details, coarse / count]


def keep_stronger(kept: Image, best: Image, band: Image, its_strength: Image) -> None:
    """Update the contiguous `kept`, and its strength `best`."""
    cv2.copyTo(band, (its_strength > best).view(np.uint8), kept)
    np.maximum(best, its_strength, out=best)


def strength(band: Image, radius: int) -> Image:
    return box_mean(np.abs(luma(band)), radius)
