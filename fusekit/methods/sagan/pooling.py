import numpy as np

from fusekit.arrays import Array


def cell_shares(length: int, grid: int) -> Array:
    """The (cells, length) matrix that averages one axis into at most `grid` even cells."""
    cells = min(grid, length)
    members = np.arange(length) * cells // length == np.arange(cells)[:, None]
    shares: Array = (members / members.sum(axis=1, keepdims=True)).astype(np.float32)
    return shares
