"""Small-region removal on a label map, which names a source for each pixel."""

import cv2
import numpy as np

from fusekit.arrays import Array

UNDECIDED = np.iinfo(np.uint16).max


def remove_small_regions(labels: Array, count: int, min_area: float) -> Array:
    """Give 8-connected regions under `min_area`, and undecided pixels, the nearest label that stays.

    With two labels this flips small regions of both colours, whichever label comes first.
    """
    doubtful = labels == UNDECIDED
    if min_area > 1:
        for label in range(count):
            mask = (labels == label).view(np.uint8)
            _, regions, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
            small = stats[:, cv2.CC_STAT_AREA] < min_area
            small[0] = False
            if small.any():
                doubtful |= small[regions]
    if doubtful.all():
        return np.where(labels == UNDECIDED, 0, labels)
    return fill_from_nearest(labels, doubtful) if doubtful.any() else labels


def fill_from_nearest(labels: Array, holes: Array) -> Array:
    _, nearest = cv2.distanceTransformWithLabels(
        holes.view(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    # OpenCV numbers the pixels outside the holes from 1, in reading order.
    filled = labels.copy()
    filled[holes] = labels[~holes][nearest[holes] - 1]
    return filled
