from collections.abc import Sequence
from functools import cache

import cv2
import numpy as np

from fusekit.arrays import Array, Image
from fusekit.methods.itfuse import POOLED_CHANNELS, WINDOW
from fusekit.runtime.context import Context, Network
from fusekit.runtime.tiling import Window, run_tiled

_TILE, _REACH = 1152, 24
# Keeps the layers' zero padding away from the picture.
_MARGIN = 2 * WINDOW
_OVERVIEW_PIXELS = 2**19


def fuse(sources: Sequence[Image], context: Context) -> Image:
    height, width = sources[0].shape
    padding = [(0, 0), *((_MARGIN, _MARGIN + -side % WINDOW) for side in (height, width))]
    pair = np.pad(np.stack(list(sources)), padding, mode="edge")
    whole_means = cache(lambda: _whole_picture_means(context.network, pair))

    def run(window: Window) -> Image:
        tile = pair[:, *window]
        if tile.shape == pair.shape:
            outputs = _run_alone(context.network, tile)
        else:
            # Coordinate attention pools whole rows and columns; a tile's own would show as seams.
            rows, columns = whole_means()
            given = np.ones((1, 1, 1, 1))
            outputs = context.network(
                tile[None], rows[:, :, window[0]], columns[..., window[1]], given
            )
        fused: Image = outputs[0][0, 0]
        return fused

    fused = run_tiled(run, pair.shape[1:], _TILE, _REACH, WINDOW)
    return np.ascontiguousarray(fused[_MARGIN : _MARGIN + height, _MARGIN : _MARGIN + width])


def _run_alone(network: Network, pair: Array) -> list[Array]:
    unused = np.zeros((1, POOLED_CHANNELS, 1, 1))
    return network(pair[None], unused, unused, np.zeros((1, 1, 1, 1)))


def _whole_picture_means(network: Network, pair: Array) -> tuple[Array, Array]:
    """The features' row and column means, from a copy of the pair that is small enough to run."""
    height, width = pair.shape[1:]
    scale = min((_OVERVIEW_PIXELS / (height * width)) ** 0.5, 0.75)
    size = [max(round(side * scale / WINDOW), 1) * WINDOW for side in (width, height)]
    overview = np.stack([cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in pair])
    _, rows, columns = _run_alone(network, overview)
    rows = cv2.resize(rows[0, :, :, 0], (height, rows.shape[1]))
    columns = cv2.resize(columns[0, :, 0], (width, columns.shape[1]))
    return rows[None, :, :, None], columns[None, :, None]
