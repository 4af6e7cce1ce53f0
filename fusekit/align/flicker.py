"""Light that changed between frames, told from defocus and from content that changes with depth."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fusekit.align.geometry import size_of, zoom
from fusekit.align.glances import GAMMA
from fusekit.align.motion import Sketch
from fusekit.arrays import Array
from fusekit.ops.ranks import median

_LEAST_FLICKER = 0.01
_LARGE_STEP = 0.04
_MOST_LEFT, _OF_NO_USE = 0.5, 0.9


@dataclass(frozen=True)
class Brightening:
    """From one frame to the next."""

    ratio: Array
    """For each channel."""
    is_clear: bool
    """Whether it explains most of the frames' difference."""


def brightening(before: Sketch, after: Sketch, matrix: Array, on_dark_ground: bool) -> Brightening:
    scale = before.thumbnail_reduction
    moved = cv2.warpPerspective(
        after.thumbnail, zoom(1 / scale) @ matrix @ zoom(scale), size_of(before.thumbnail),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, borderValue=(np.nan,) * 3,
    )  # fmt: skip
    a, b = _blocks(before.thumbnail), _blocks(moved)
    shared = np.isfinite(b[:, 0])
    a, b = a[shared], b[shared]
    if on_dark_ground:
        # Most blocks hold only what defocus spills, but the sum of all light stays.
        old, new = (_blocks(cv2.pow(np.abs(x), GAMMA))[shared] for x in (before.thumbnail, moved))
        ratio, spread = ((new.sum(axis=0) + 1e-3) / (old.sum(axis=0) + 1e-3)) ** (1 / GAMMA), 0.0
    else:
        ratio, spread = _typical_ratio(a, b)
    unclipped = np.maximum(a, b) < 0.99
    left = np.abs(a * ratio - b)[unclipped].sum() / (np.abs(a - b)[unclipped].sum() + 1e-9)
    if left > _OF_NO_USE:
        return Brightening(np.ones(3), False)
    is_large = np.abs(ratio - 1).max() > _LEAST_FLICKER + 2 * spread
    return Brightening(ratio, bool(is_large and left < _MOST_LEFT))


def _blocks(image: Array) -> Array:
    return cv2.resize(image, (12, 12), interpolation=cv2.INTER_AREA).reshape(144, -1)


def _typical_ratio(a: Array, b: Array) -> tuple[Array, float]:
    """The median over the blocks, and their typical distance from it."""
    unclipped = (np.minimum(a, b) > 0.04) & (np.maximum(a, b) < 0.95)
    ratios = [y[keep] / x[keep] for x, y, keep in zip(a.T, b.T, unclipped.T, strict=True)]
    ratios = [ratio if len(ratio) >= 8 else np.ones(1) for ratio in ratios]
    typical = np.array(list(map(median, ratios)), float)
    return typical, max(float(median(abs(r - t))) for r, t in zip(ratios, typical, strict=True))


def flickers(steps: Sequence[Brightening], on_plain_ground: bool) -> bool:
    """Before a plain ground, only a jump counts. Light that changes steadily there is the
    subject's: dyes bleach, deep planes are dimmer, and clipped highlights spread.
    """
    clear = np.array([step.is_clear for step in steps])
    if not on_plain_ground:
        return bool(clear.any())
    changes = np.log([step.ratio.mean() for step in steps])
    if (np.abs(changes[~clear]) > _LARGE_STEP).any():
        return False  # Defocus upsets the measurement, and the error would reach all later frames.
    # A frame that flickered has a step up on one side, and one as large down on the other.
    returns = np.abs(changes[:-1] + changes[1:]) < np.abs(changes[:-1] - changes[1:]) / 2
    return bool((returns & clear[:-1] & clear[1:]).any())


def evening_gains(steps: Sequence[Brightening], reference: int) -> list[Array | None]:
    """Bring each frame to the brightness of the median one: the reference may have flickered."""
    brightness = np.cumprod([np.ones(3), *(step.ratio for step in steps)], axis=0)
    ranked = np.argsort(brightness.mean(axis=1), kind="stable")
    gains = brightness[ranked[len(ranked) // 2] if len(ranked) > 2 else reference] / brightness
    return [gain if np.abs(gain - 1).max() > _LEAST_FLICKER / 2 else None for gain in gains]
