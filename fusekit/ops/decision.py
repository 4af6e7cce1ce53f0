"""From a choice of source at each pixel to the fused picture.

The stages are small-region removal, the guided filter and the weighted average.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import cv2
import numpy as np

from fusekit.arrays import Array, Image, peak_of
from fusekit.ops.colour import luma
from fusekit.ops.filters import GuidedFilter, box_mean
from fusekit.ops.regions import bounds, remove_small_regions
from fusekit.ops.weighting import spread
from fusekit.spec import Param
from fusekit.threads import each_strip, map_ahead

# Box filters leave rounding dust far from any mask. This is well under a 16-bit level.
_NEGLIGIBLE = 1e-7


class MapStore(Protocol):
    def __setitem__(self, name: str, picture: Array, /) -> None: ...


def decision_params(min_region: float, radius: int, epsilon: float) -> tuple[Param, ...]:
    return (
        Param(
            "min_region", min_region, "Remove regions under this share of the picture.", (), 0, 1
        ),
        Param("radius", radius, "The guided filter's radius, in pixels.", low=0, high=1000),
        Param("epsilon", epsilon, "The guided filter's regularisation.", low=1e-6),
    )


@dataclass(frozen=True)
class Evidence:
    """What a scorer knows beside the labels, on the labels' grid."""

    guide: Image | None = None
    """The luma of the chosen source, which saves a pass over the sources."""
    sure: Array | None = None
    """Where the choice must stand, however small its region."""
    steepness: float = 1
    """For two sources: stretches the weights about a half, which narrows a seam on its course."""
    softness: Image | None = None
    """From 0, where seams follow the guided filter, to 1, where they spread over `feather`."""
    feather: int = 0


_NO_EVIDENCE = Evidence()


def decision_name(position: int) -> str:
    """The name of the map that holds a frame's weight."""
    return f"decision-{position + 1}" if position else "decision"


def decision_maps(
    sources: Sequence[Image],
    labels: Array,
    maps: MapStore | None,
    evidence: Evidence = _NO_EVIDENCE,
    *,
    min_region: float,
    radius: int,
    epsilon: float,
    positions: Sequence[int] = (),
) -> Iterator[Image]:
    """Yield each source's weight. `labels` is uint16, and may hold `regions.UNDECIDED`.

    `positions` number the sources' maps, where frames have been left out between them.
    """
    count = len(sources)
    cleaned = remove_small_regions(labels, count, min_region * labels.size, evidence.sure)
    guide = _chosen_luma(sources, cleaned) if evidence.guide is None else evidence.guide
    if maps is not None:
        # The first source is white, as in the paper's figures.
        for name, stage in (("binary", labels), ("cleaned", cleaned)):
            maps[name] = 1 - np.minimum(stage, count - 1).astype(np.float32) / (count - 1)
        maps["initial"] = guide
    smooth = GuidedFilter(guide, radius, epsilon)
    for index, position in enumerate(positions or range(count)):
        weight = _weight(cleaned == index, smooth, radius, evidence)
        if maps is not None:
            maps[decision_name(position)] = weight
        yield weight


def _chosen_luma(sources: Sequence[Image], labels: Array) -> Image:
    guide = np.empty(labels.shape, np.float32)
    for index, source in enumerate(sources):
        np.copyto(guide, luma(source), where=labels == index)
    return guide


def _weight(chosen: Array, smooth: GuidedFilter, radius: int, evidence: Evidence) -> Image:
    weight = np.zeros(chosen.shape, np.float32)
    box = bounds(chosen, 2 * max(radius, evidence.feather) + 1)
    if box is None:
        return weight
    mask = chosen[box].astype(np.float32)
    filtered = smooth(mask, box)
    if evidence.steepness != 1:
        filtered = (filtered - 0.5) * evidence.steepness + 0.5
    np.clip(filtered, 0, 1, out=weight[box])
    if evidence.softness is not None:
        wide = box_mean(box_mean(mask, evidence.feather), evidence.feather)
        wide -= weight[box]
        wide *= evidence.softness[box]
        weight[box] += wide
    return weight


def weighted_average(sources: Sequence[Array], weights: Iterator[Image]) -> Image:
    """Weights may be half the sources' size, rounded up. Only tiles that have weight cost time."""
    frames = iter(sources)
    fused: Image = np.empty(0)
    total: Image = np.empty(0)

    def add(source: Array, weight: Image, rows: slice) -> None:
        if tile := _tile(weight, rows, source, 1 / peak_of(source.dtype)):
            box, share = tile
            # A fused multiply-add would round differently with the sources swapped.
            share *= source[box]
            fused[box] += share

    def divide(rows: slice) -> None:
        if tile := _tile(total, rows, fused, 1):
            fused[tile[0]] /= tile[1]

    for weight in map_ahead(lambda _: next(weights), range(len(sources)), threads=1):
        source = next(frames)
        if not fused.size:
            fused, total = np.zeros(source.shape, np.float32), np.zeros_like(weight)
            # A row of weights may stand for two of the picture.
            shape = len(weight), source.shape[0] * source.shape[1] // len(weight)
        each_strip(partial(add, source, weight), shape)
        total += weight
        del source  # Or two frames would be held while the next is converted.
    each_strip(divide, shape)
    return fused


def _tile(
    weight: Image, rows: slice, like: Array, gain: float
) -> tuple[tuple[slice, slice], Image] | None:
    """The part of `like` that `rows` give weight, with a new array of it in `like`'s shape."""
    scale = 1 if weight.shape == like.shape[:2] else 2
    # One more cell all round gives the interpolation its neighbours.
    first = max(rows.start - 1, 0)
    strip = weight[first : rows.stop + 1]
    used = np.flatnonzero(strip.max(axis=0) > _NEGLIGIBLE)
    if not used.size:
        return None
    left, right = max(used[0] - 1, 0), used[-1] + 2
    box = np.s_[scale * rows.start : scale * rows.stop, scale * left : scale * right]
    height, width = like[box].shape[:2]
    share = cv2.resize(strip[:, left:right] * np.float32(gain), None, fx=scale, fy=scale)
    return box, spread(share[scale * (rows.start - first) :][:height, :width], like)
