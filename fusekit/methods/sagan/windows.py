"""Runs the generator on a pair of any size, with keys and values from the whole of it."""

from collections.abc import Sequence

import numpy as np

from fusekit.arrays import Array, Image
from fusekit.methods.sagan import GRID, REACH
from fusekit.methods.sagan.pooling import cell_shares
from fusekit.runtime.context import Network
from fusekit.runtime.tiling import Window, run_tiled

# At the default grid. Tiles need two passes, so pictures stay whole for as long as memory allows.
WHOLE_SIDE, TILE_SIDE = 1200, 320


class Pair:
    def __init__(self, sources: Sequence[Image], network: Network, grid: int) -> None:
        self._network, self._shape = network, sources[0].shape
        self._bordered = np.stack([np.pad(source, REACH, mode="symmetric") for source in sources])
        self._shares = [cell_shares(length, grid) for length in self._shape]
        self._nothing = np.zeros((1, 2 * network.architecture["width"], 1, 1), np.float32)
        self._pooled, self._windows = self._nothing, 0
        # Attention takes memory for each pixel and cell, so a finer grid gets smaller windows.
        whole, tile = (side * GRID // max(grid, GRID) for side in (WHOLE_SIDE, TILE_SIDE))
        self._side = whole if np.prod(self._shape) <= whole**2 else tile

    def fuse(self) -> Image:
        fused = run_tiled(self._survey, self._shape, self._side, margin=0)
        if self._windows == 1:
            return fused
        return run_tiled(lambda tile: self._attend(tile)[0][0, 0], self._shape, self._side, 0)

    def attention(self, x: int, y: int) -> Array:
        """After `fuse`: the weight that one pixel gives to each cell, in each of the streams."""
        _, _, queries, keys = self._attend((slice(y, y + 1), slice(x, x + 1)))
        logits = (queries * keys).reshape(2, -1, *keys.shape[2:]).sum(axis=1)
        weights = np.exp(logits - logits.max(axis=(1, 2), keepdims=True))
        shares: Array = weights / weights.sum(axis=(1, 2), keepdims=True)
        return shares

    def _survey(self, window: Window) -> Image:
        """Add a window to the pooled features. Its result is right if it is the whole picture."""
        # Tiling starts again, with smaller tiles, when memory runs out.
        if window[0].start == window[1].start == 0:
            self._pooled, self._windows = self._nothing, 0
        shares = [whole[:, span] for whole, span in zip(self._shares, window, strict=True)]
        fused, pooled, _, _ = self._run(window, shares, self._nothing)
        self._pooled, self._windows = self._pooled + pooled, self._windows + 1
        result: Image = fused[0, 0]
        return result

    def _attend(self, window: Window) -> list[Array]:
        shares = [0 * whole[:, span] for whole, span in zip(self._shares, window, strict=True)]
        return self._run(window, shares, self._pooled)

    def _run(self, window: Window, shares: Sequence[Array], elsewhere: Array) -> list[Array]:
        rows, columns = (slice(span.start, span.stop + 2 * REACH) for span in window)
        pair = self._bordered[None, :, rows, columns]
        return self._network(pair, *(matrix[None, None] for matrix in shares), elsewhere)
