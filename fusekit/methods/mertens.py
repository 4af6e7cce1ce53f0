"""Exposure fusion."""

from collections.abc import Sequence

import cv2
import numpy as np

from fusekit.arrays import Image
from fusekit.ops.colour import luma
from fusekit.ops.pyramids import collapse, gaussian_pyramid, laplacian_pyramid, max_levels
from fusekit.ops.weighting import add_weighted
from fusekit.runtime.context import Context
from fusekit.spec import MethodSpec, Param, Task

SPEC = MethodSpec(
    name="mertens",
    summary="Blends an exposure bracket of any length by contrast, saturation and exposure.",
    tasks=(Task.EXPOSURE,),
    code="fusekit.methods.mertens:fuse",
    citation="Mertens, Kautz and Van Reeth, Exposure fusion, Pacific Graphics, 2007",
    max_sources=None,
    params=(
        Param("contrast", 1.0, "How much local contrast counts; 0 ignores it.", low=0, high=10),
        Param("saturation", 1.0, "How much vivid colour counts; 0 ignores it.", low=0, high=10),
        Param("exposure", 1.0, "How much nearness to mid-grey counts.", low=0, high=10),
    ),
    best_for=(Task.EXPOSURE,),
)

_EXPOSURE_SIGMA = 0.2
# Far below one 8-bit level. Without a floor, a measure that is zero in every frame (saturation in
# a grey scene, contrast in a clear sky) would silence the other two.
_FLOOR = 1e-5


def fuse(sources: Sequence[Image], context: Context, **exponents: float) -> Image:
    # Two passes, so that a long bracket is never held in memory. Weights are kept as logarithms,
    # since their product can be too small for a float.
    log_weights = (_log_weight(frame, **exponents) for frame in sources)
    log_total = next(log_weights)
    for log_weight in log_weights:
        np.logaddexp(log_total, log_weight, out=log_total)

    levels = max_levels(log_total)
    blended: list[Image] = []
    for index, frame in enumerate(sources):
        weight = np.exp(_log_weight(frame, **exponents) - log_total)
        context.keep(f"weight-{index + 1}", weight)
        bands = laplacian_pyramid(frame, levels)
        blended = blended or [np.zeros_like(band) for band in bands]
        for total, band, share in zip(
            blended, bands, gaussian_pyramid(weight, levels), strict=True
        ):
            add_weighted(total, band, share)
    return collapse(blended)


def _log_weight(frame: Image, contrast: float, saturation: float, exposure: float) -> Image:
    edges = np.abs(cv2.Laplacian(luma(frame), cv2.CV_32F))
    log_weight: Image = contrast * np.log(edges + _FLOOR)
    channels = cv2.split(frame)
    for channel in channels:
        log_weight -= exposure / (2 * _EXPOSURE_SIGMA**2) * np.square(channel - 0.5)
    if frame.ndim == 3:
        mean = sum(channels) / 3
        deviation = np.sqrt(sum(np.square(channel - mean) for channel in channels) / 3)
        log_weight += saturation * np.log(deviation + _FLOOR)
    return log_weight
