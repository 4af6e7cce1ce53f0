"""The plain mean: the baseline row of every table."""

from collections.abc import Sequence

from fusekit.arrays import Image
from fusekit.runtime.context import Context
from fusekit.spec import FUSION_TASKS, MethodSpec

SPEC = MethodSpec(
    name="mean",
    summary="The mean of the sources. It has the best possible PSNR, so it is the baseline row.",
    tasks=FUSION_TASKS,
    code="fusekit.methods.mean:fuse",
    max_sources=None,
    any_scale=True,
)


def fuse(sources: Sequence[Image], context: Context) -> Image:
    frames = iter(sources)
    total = next(frames).copy()
    for frame in frames:
        total += frame
    total /= len(sources)
    return total
