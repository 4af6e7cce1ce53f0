import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from fusekit.arrays import Array, from_unit, strips, to_unit
from fusekit.methods.fast_ir import FIRST_ARCHITECTURE
from fusekit.methods.fast_ir.bands import GRID, background_levels, join, roll_off, split
from fusekit.ops.colour import sampled_luma, unit_luma
from fusekit.runtime.context import Context, Fused
from fusekit.runtime.tiling import Tile, Tiling

TILING = Tiling(1088, reach=4 * GRID, multiple=GRID)
# In a large picture, smaller tiles are as fast and take half the memory.
_LARGE, _LEAN_SIDE = 8_000_000, 768
_LEVEL_SAMPLES = 2**17


def fuse(sources: Sequence[Array], context: Context, heat: float) -> Fused:
    infrared, visible = sources
    pixels = math.prod(infrared.shape[:2])
    step = max(math.isqrt(pixels // _LEVEL_SAMPLES), 2)
    levels = context.steady(background_levels(sampled_luma(x, step) for x in sources))
    architecture = FIRST_ARCHITECTURE | context.network.architecture
    shoulder = architecture["shoulder"]
    # Weights with a wide skip connection lean on more distant pixels.
    reach = TILING.reach + 2 * GRID * architecture["skip_reach"]
    tiling = replace(TILING, side=TILING.side if pixels < _LARGE else _LEAN_SIDE, reach=reach)

    def fuse_tile(tile: Tile) -> Array:
        bands, summary = split(*map(unit_luma, tile.planes))
        outputs = context.network_for(tile)(*(x[None] for x in (levels, summary, *bands[1:])))
        tone, *weights = (output[0] for output in outputs)
        joined = join(bands, tone[0], weights, cv2.pyrUp)
        # In 16 bits, since fresh memory for a large picture's floats costs time.
        fused: Array = np.empty(joined.shape, np.uint16)
        for rows in strips(fused.shape):
            fused[rows] = from_unit(roll_off(joined[rows], shoulder), np.uint16)
        if context.wants_maps:
            infrared_share = weights[0][0] / (weights[0].sum(0) + 1e-6)
            maps = roll_off(cv2.pyrUp(tone[0]), shoulder), cv2.pyrUp(infrared_share)
            fused = np.dstack([fused, *(from_unit(x, np.uint16) for x in maps)])
        return fused

    fused, maps = tiling.run(fuse_tile, infrared, visible, threads=context.threads), {}
    if context.wants_maps:
        fused, maps["tone"], maps["detail"] = cv2.split(to_unit(fused))
    if lean := abs(2 * heat - 1):
        favoured = unit_luma(infrared if heat > 0.5 else visible)
        fused = cv2.addWeighted(to_unit(fused), 1 - lean, favoured, lean, 0)
    return Fused(fused, maps)
