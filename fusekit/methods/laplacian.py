"""Laplacian pyramid fusion."""

from collections.abc import Sequence

import numpy as np

from fusekit.arrays import Array, Image, to_unit
from fusekit.ops.pyramids import Strip, collapse, empty_half, max_levels, over_strips
from fusekit.ops.selection import LEVELS, RADIUS, keep_stronger, strength
from fusekit.runtime.context import Context
from fusekit.spec import FUSION_TASKS, MethodSpec

SPEC = MethodSpec(
    name="laplacian",
    summary="The strongest detail on each level of a Laplacian pyramid.",
    tasks=FUSION_TASKS,
    code="fusekit.methods.laplacian:fuse",
    citation="Burt and Adelson, Merging images through pattern decomposition, Proc. SPIE 575, 1985",
    max_sources=None,
    params=(LEVELS, RADIUS),
    any_scale=True,
    any_type=True,
)


def fuse(sources: Sequence[Array], context: Context, *, levels: int, radius: int) -> Image:
    bands: list[_Band] = []
    coarse: Image = np.zeros((), np.float32)
    for image in sources:
        for level in range(min(levels, max_levels(image))):
            if level == len(bands):
                bands.append(_Band(image.shape, radius))
            image = bands[level].take_from(image)
        coarse = coarse + to_unit(image)
    return collapse([*(band.kept for band in bands), coarse / len(sources)])


class _Band:
    """The strongest detail so far on one level."""

    def __init__(self, shape: tuple[int, ...], radius: int) -> None:
        self.kept, self._best = np.zeros(shape, np.float32), np.full(shape[:2], -1, np.float32)
        self._radius = radius

    def take_from(self, image: Array) -> Image:
        """Returns the next level of `image`."""
        coarser = empty_half(image.shape)

        def take(strip: Strip) -> None:
            band = strip.detail(to_unit(image[strip.wide]), coarser)
            offered = strip.cut(band), strip.cut(strength(band, self._radius))
            keep_stronger(self.kept[strip.rows], self._best[strip.rows], *offered)

        over_strips(take, image.shape, self._radius)
        return coarser
