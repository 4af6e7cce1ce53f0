"""From a choice of source at each pixel to the fused picture.

The stages are small-region removal, the guided filter and the weighted average.
"""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from fusekit.arrays import Array, Image
from fusekit.ops.colour import luma
from fusekit.ops.filters import GuidedFilter
from fusekit.ops.regions import remove_small_regions
from fusekit.spec import Param

SaveMap = Callable[[str, Array], None]


def decision_params(min_region: float, radius: int, epsilon: float) -> tuple[Param, ...]:
    return (
        Param(
            "min_region", min_region, "Remove regions under this share of the picture.", (), 0, 1
        ),
        Param("radius", radius, "The guided filter's radius, in pixels.", low=0, high=1000),
        Param("epsilon", epsilon, "The guided filter's regularisation.", low=1e-6),
    )


def decision_maps(
    sources: Sequence[Image],
    labels: Array,
    save_map: SaveMap | None,
    *,
    min_region: float,
    radius: int,
    epsilon: float,
) -> Iterator[Image]:
    """Yield each source's weight. `labels` is uint16, and may hold `regions.UNDECIDED`."""
    count = len(sources)
    cleaned = remove_small_regions(labels, count, min_region * labels.size)
    guide = np.empty(labels.shape, np.float32)
    for index, source in enumerate(sources):
        np.copyto(guide, luma(source), where=cleaned == index)
    if save_map:
        # The first source is white, as in the paper's figures.
        for name, stage in (("binary", labels), ("cleaned", cleaned)):
            save_map(name, 1 - np.minimum(stage, count - 1).astype(np.float32) / (count - 1))
        save_map("initial", guide)
    smooth = GuidedFilter(guide, radius, epsilon)
    for index in range(count):
        weight = np.clip(smooth((cleaned == index).astype(np.float32)), 0, 1)
        if save_map:
            save_map("decision" if index == 0 else f"decision-{index + 1}", weight)
        yield weight


def weighted_average(sources: Sequence[Image], weights: Iterator[Image]) -> Image:
    fused = total = np.zeros((), np.float32)
    for source, weight in zip(sources, weights, strict=True):
        weight = weight if source.ndim == 2 else weight[..., None]
        fused, total = fused + weight * source, total + weight
    return fused / total
