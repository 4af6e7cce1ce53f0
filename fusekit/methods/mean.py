"""The plain mean: the baseline row of every table."""

from collections.abc import Sequence

from fusekit.arrays import Array, Image, strips, to_unit
from fusekit.runtime.context import Context
from fusekit.spec import FUSION_TASKS, MethodSpec

SPEC = MethodSpec(
    name="mean",
    summary="The mean of the sources. It has the best possible PSNR, so it is the baseline row.",
    tasks=FUSION_TASKS,
    code="fusekit.methods.mean:fuse",
    max_sources=None,
    any_scale=True,
    any_type=True,
)


def fuse(sources: Sequence[Array], context: Context) -> Image:
    frames = iter(sources)
    total = to_unit(next(frames).copy())
    for frame in frames:
        for rows in strips(frame.shape):
            total[rows] += to_unit(frame[rows])
    total /= len(sources)
    return total
