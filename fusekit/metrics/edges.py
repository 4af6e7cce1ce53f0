"""Metrics of gradients."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from fusekit.arrays import Array
from fusekit.metrics.planes import Plane, Planes
from fusekit.metrics.tiles import Tile, averaged, summed, widened

# The survey's stand-in for a zero gradient, which would otherwise be divided by.
_TINY = np.float32(1e-5)


def sobel(plane: Plane, tile: Tile, border: int = cv2.BORDER_CONSTANT) -> tuple[Array, Array]:
    """The responses across and down."""
    wide, own = widened(tile, 1)
    # Whole samples keep the sums exact, so that ties and zeros are real ones.
    across = cv2.Sobel(plane.samples[wide], cv2.CV_32F, 1, 0, borderType=border)[own]
    down = cv2.Sobel(plane.samples[wide], cv2.CV_32F, 0, 1, borderType=border)[own]
    if plane.per_level > 1:
        return across / plane.per_level, down / plane.per_level
    return across, down


def length(across: Array, down: Array) -> Array:
    lengths: Array = np.sqrt(across * across + down * down)
    return lengths


def _squared_steps(plane: Plane) -> tuple[float, float]:
    samples, scale = plane.samples, plane.per_level**2
    across = cv2.norm(samples[:, 1:], samples[:, :-1], cv2.NORM_L2SQR)
    return across / scale, cv2.norm(samples[1:], samples[:-1], cv2.NORM_L2SQR) / scale


def sf(scene: Planes) -> float:
    scene.require_size(2)
    height, width = scene.shape
    across, down = _squared_steps(scene.fused)
    return math.sqrt(across / (height * (width - 1)) + down / ((height - 1) * width))


def sf_side_by_side(channels: Sequence[Planes]) -> float:
    """VIFB's spatial frequency, which takes a colour picture for one wide grey one."""
    channels[0].require_size(2)
    wide = Plane(np.hstack([channel.fused.samples for channel in channels]))
    return math.sqrt(sum(_squared_steps(wide)) / wide.samples.size)


def ag(scene: Planes) -> float:
    """The mean of √((dx² + dy²) / 2), by central differences (one-sided at the border)."""
    scene.require_size(2)
    height, width = scene.shape

    def slopes(tile: Tile) -> float:
        wide, own = widened(tile, 1)
        down, across = map(np.asarray, np.gradient(scene.fused.samples[wide].astype(np.float32)))
        return _total_length(across[own], down[own])

    total = float(summed(slopes, scene.shape)) / math.sqrt(2) / scene.fused.per_level
    return total / (
        (height - 1) * (width - 1) if scene.protocol.ag_short_divisor else height * width
    )


def ei(scene: Planes) -> float:
    def strengths(tile: Tile) -> float:
        return _total_length(*sobel(scene.fused, tile, cv2.BORDER_REPLICATE))

    return float(averaged(strengths, scene.shape))


def _total_length(across: Array, down: Array) -> float:
    return float(length(across, down).sum(dtype=np.float64))


def _strength_and_angle(across: Array, down: Array, one_vertical: bool) -> tuple[Array, Array]:
    vertical = across == 0
    angle = np.arctan(down / (across + vertical * _TINY))
    if one_vertical:
        np.putmask(angle, vertical, -np.pi / 2)
    return np.maximum(length(across, down), _TINY), angle


def qg(scene: Planes) -> float:
    """How much of the sources' edge strength and direction is kept (doi:10.1049/el:20000267)."""
    scene.require_detail()
    tie_rule = scene.protocol.qg_tie_is_magnitude

    def sums(tile: Tile) -> tuple[float, float]:
        fused_strength, fused_angle = _strength_and_angle(*sobel(scene.fused, tile), tie_rule)
        kept = weight = 0.0
        for source in scene.sources:
            strength, angle = _strength_and_angle(*sobel(source, tile), tie_rule)
            ratio = np.minimum(strength, fused_strength) / np.maximum(strength, fused_strength)
            if tie_rule:
                # The sigmoid is saturated well before 2.
                np.putmask(ratio, strength == fused_strength, np.minimum(strength, 2))
            agreement = 1 - np.abs(angle - fused_angle) * (2 / np.pi)
            loss = (1 + np.exp(-15 * (ratio - 0.5))) * (1 + np.exp(-22 * (agreement - 0.8)))
            kept += float((strength / loss).sum())
            weight += float(strength.sum())
        return kept, weight

    kept, weight = summed(sums, scene.shape)
    return float(0.9994 * 0.9879 * kept / weight)
