from collections.abc import Sequence

import cv2
import numpy as np

from fusekit.arrays import Image
from fusekit.methods.fast_ir.bands import GRID, background_levels, join, roll_off, split
from fusekit.runtime.context import Context
from fusekit.runtime.tiling import Window, run_tiled

_TILE = 1536
_MARGIN = 8 * GRID


def fuse(sources: Sequence[Image], context: Context) -> Image:
    infrared, visible = sources
    levels = background_levels(np.ascontiguousarray(x[::2, ::2]) for x in (infrared, visible))
    levels = context.steady(levels)

    def fuse_window(window: Window) -> Image:
        height, width = infrared[window].shape
        bands, summary = split(_padded(infrared[window]), _padded(visible[window]))
        outputs = context.network(*(x[None] for x in (levels, summary, *bands[1:])))
        tone, *weights = (output[0] for output in outputs)
        fused: Image = roll_off(join(bands, tone[0], weights, cv2.pyrUp))
        if context.save_map:
            infrared_share = weights[0][0] / (weights[0].sum(0) + 1e-6)
            fused = np.dstack([fused, roll_off(cv2.pyrUp(tone[0])), cv2.pyrUp(infrared_share)])
        return fused[:height, :width]

    fused = run_tiled(fuse_window, infrared.shape, _TILE, _MARGIN, GRID)
    if context.save_map:
        fused, tone, detail = cv2.split(fused)
        context.save_map("tone", tone)
        context.save_map("detail", detail)
    return fused


def _padded(image: Image) -> Image:
    below, right = (-length % GRID for length in image.shape)
    if below or right:
        return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REFLECT)
    return image
