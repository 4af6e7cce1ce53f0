"""The brightest source at each pixel."""

from collections.abc import Sequence

import numpy as np

from fusekit.arrays import Image
from fusekit.runtime.context import Context
from fusekit.spec import MethodSpec, Task

SPEC = MethodSpec(
    name="max",
    summary="The brightest source at each pixel. A baseline that is hard to beat on MI and Qabf.",
    tasks=(Task.IR_VISIBLE, Task.MEDICAL),
    code="fusekit.methods.max:fuse",
    max_sources=None,
    any_scale=True,
)


def fuse(sources: Sequence[Image], context: Context) -> Image:
    frames = iter(sources)
    brightest = next(frames).copy()
    for frame in frames:
        np.maximum(brightest, frame, out=brightest)
    return brightest
