"""The brightest source at each pixel."""

from collections.abc import Sequence

import numpy as np

from fusekit.arrays import Array, Image, strips, to_unit
from fusekit.runtime.context import Context
from fusekit.spec import MethodSpec, Task

SPEC = MethodSpec(
    name="max",
    summary="The brightest source at each pixel. A baseline that is hard to beat on MI and Qabf.",
    tasks=(Task.IR_VISIBLE, Task.MEDICAL),
    code="fusekit.methods.max:fuse",
    max_sources=None,
    any_scale=True,
    any_type=True,
)


def fuse(sources: Sequence[Array], context: Context) -> Image:
    frames = iter(sources)
    brightest = to_unit(next(frames).copy())
    for frame in frames:
        for rows in strips(frame.shape):
            np.maximum(brightest[rows], to_unit(frame[rows]), out=brightest[rows])
    return brightest
