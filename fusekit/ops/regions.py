"""Small-region removal on a label map, which names a source for each pixel."""

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.threads import map_at_once

UNDECIDED = np.iinfo(np.uint16).max


def remove_small_regions(
    labels: Array, count: int, min_area: float, sure: Array | None = None
) -> Array:
    """Give 8-connected regions under `min_area`, and undecided pixels, the nearest kept label.

    With two labels this flips small regions of both colours, whichever label comes first.
    A region that holds a `sure` pixel stays, however small.
    """
    doubtful = labels == UNDECIDED

    def mark_small(label: int) -> None:
        mask = labels == label
        if (box := bounds(mask)) is None:
            return
        mask = mask[box]
        regions: Array = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)[1][mask]
        small = np.bincount(regions) < min_area
        if sure is not None:
            small[regions[sure[box][mask]]] = False
        doubtful[box][mask] = small.take(regions)

    map_at_once(mark_small, range(count if min_area > 1 else 0))
    if doubtful.all():
        return np.where(labels == UNDECIDED, 0, labels)
    return fill_from_nearest(labels, doubtful) if doubtful.any() else labels


def fill_from_nearest(labels: Array, holes: Array) -> Array:
    nearest: Array = cv2.distanceTransformWithLabels(
        holes.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    # OpenCV numbers the pixels outside the holes from 1, in reading order.
    filled = labels.copy()
    filled[holes] = labels[~holes][nearest[holes] - 1]
    return filled


def bounds(mask: Array, margin: int = 0) -> tuple[slice, slice] | None:
    """The rows and columns within `margin` of a boolean mask's box, or None if it is empty."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    box = np.s_[max(y - margin, 0) : y + height + margin, max(x - margin, 0) : x + width + margin]
    return box if width else None
