"""Dust on the sensor: shadows that stay in place while the scene moves beneath them.

Dark spots that most frames show in one place are suspects. One is dust only if lifting its shadow
makes the aligned frames agree much better, which it never does for a dark thing in the scene.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import combinations

import cv2
import numpy as np

from fusekit.align.geometry import largest_move, project, shift, size_of, zoom
from fusekit.align.warp import Box
from fusekit.arrays import Array, Image, from_unit, rounded, to_unit
from fusekit.ops.filling import filled
from fusekit.ops.ranks import median

_WIDEST = 0.12
_FAINTEST = 0.012
_PATIENCE = 4
_ROUNDS = 12
_LEAST_TRAVEL = 2.5
_MOST_LEFT = 0.5
_LONGEST = 2.2
_LEAST_SHOWN = 0.1
_OPAQUE = 0.35
_BLACK = 0.005
"""Added to every value, so that the noise of dark parts casts no shadows."""


@dataclass(frozen=True, eq=False)
class Speck:
    left: int
    top: int
    reduction: int
    """Pixels of the frame for each one of `passed`."""
    passed: Array
    """The share of the light that it lets through, in 255ths."""

    def darkens(self, x: Array, y: Array) -> Array:
        rows, columns = np.nonzero(self.passed < 230)
        apart = np.hypot(
            self.left + self.reduction * columns - x[:, None],
            self.top + self.reduction * rows - y[:, None],
        )
        return np.asarray((apart < self.reduction).any(axis=1))

    def repair(self, pixels: Array, black: float) -> None:
        """In place. What is too dark to brighten is painted over from its surroundings."""
        height, width = self.reduction * np.array(self.passed.shape)
        patch = np.atleast_3d(pixels[self.top :, self.left :][:height, :width])
        passed = cv2.warpAffine(
            to_unit(self.passed), zoom(self.reduction)[:2], size_of(patch),
            flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE,
        )  # fmt: skip
        lifted = black + (patch - np.float32(black)) / np.clip(passed, _OPAQUE, 1)[..., None]
        if passed.min() < _OPAQUE:
            lifted = filled(lifted, _grown(passed < 0.8, 1) == 0)
        patch[:] = rounded(lifted, pixels.dtype)


def find_dust(greys: Iterable[Image], matrices: Sequence[Array], reduction: int) -> list[Speck]:
    """From a few reduced frames, and the matrices that align those frames at their full size."""
    small = [zoom(1 / reduction) @ matrix @ zoom(reduction) for matrix in matrices]
    logs = [cv2.log(np.maximum(grey, 0) + _BLACK) for grey in greys]
    if max(largest_move(matrix, size_of(logs[0])) for matrix in small) < _LEAST_TRAVEL / 2:
        return []
    excess = _excess(logs, small, robust=False)
    levels = [float(median(frame[::8, ::8])) for frame in excess]
    usual = _ranked([frame - level for frame, level in zip(excess, levels, strict=True)])[-1]
    suspect = cv2.GaussianBlur(usual, (3, 3), 0) < -_FAINTEST
    _, _, stats, _ = cv2.connectedComponentsWithStats(_grown(suspect, 2))
    stats = stats[1:][stats[1:, 2:4].max(axis=1) < _WIDEST * max(usual.shape)]
    boxes = [
        np.s_[top : top + height, left : left + width] for left, top, width, height, _ in stats
    ]
    boxes.sort(key=lambda box: np.minimum(usual[box], 0).sum())

    logs = [frame - level for frame, level in zip(logs, levels, strict=True)]
    specks: list[Speck] = []
    taken, failures = np.zeros(usual.shape, bool), 0
    for seed in boxes:
        if failures > _PATIENCE + len(specks):
            break
        if taken[seed].mean() > 0.5:
            continue
        box = _widened(seed, 2 + max(usual[seed].shape) // 3, usual.shape)
        shadow = _shadow(logs, small, box, ~taken[box])
        if shadow is None:
            failures += 1
            continue
        taken[box] |= shadow < 0
        for frame in logs:
            frame[box] -= shadow
        left, top = (int(part.start) * reduction for part in box[::-1])
        specks.append(Speck(left, top, reduction, from_unit(np.exp(shadow), np.uint8)))
    return specks


def _shadow(logs: list[Image], matrices: list[Array], box: Box, free: Array) -> Image | None:
    """The logarithm of the light that passes in `box`, or None if no shadow explains the frames."""
    if any(part.start == 0 or part.stop == n for part, n in zip(box, logs[0].shape, strict=True)):
        return None  # Other frames may not show what lies beneath it.
    centre = np.array([[box[1].start + box[1].stop, box[0].start + box[0].stop]]) / 2
    travel = np.ptp([project(matrix, centre)[0] for matrix in matrices], axis=0).max()
    if travel < _LEAST_TRAVEL:
        return None
    wide = _widened(box, int(travel) + 2, logs[0].shape)
    origin = shift(wide[1].start, wide[0].start)
    middle = np.linalg.inv(matrices[len(matrices) // 2] @ origin)
    local = [middle @ matrix @ origin for matrix in matrices]
    inner = tuple(
        slice(b.start - w.start, b.stop - w.start) for b, w in zip(box, wide, strict=True)
    )
    shadow, misfits = np.zeros(logs[0][wide].shape, np.float32), []
    for round_ in range(_ROUNDS):
        # A mean sees through a shadow that covers most frames, and a median through defocus.
        lifted = [frame[wide] - shadow for frame in logs]
        excess = [e[inner] for e in _excess(lifted, local, robust=round_ >= _ROUNDS - 2)]
        misfits.append(np.abs(excess).mean(axis=0))
        if round_ == 3 and misfits[-1].sum() > 0.95 * misfits[0].sum():
            return None
        shadow[inner] = np.minimum(shadow[inner] + _median(excess), 0) * free
    shadow = shadow[inner]
    core = cv2.blur(shadow, (3, 3)) < min(0.3 * shadow.min(), -_FAINTEST)
    if not core.any() or misfits[-1][core].sum() > _MOST_LEFT * misfits[0][core].sum():
        return None
    within: Image = shadow * _grown(core, 1 + int(np.sqrt(core.sum()) / 4))
    return within if _is_round(core) and all(_smooths(f[box], within) for f in logs) else None


def _is_round(mask: Array) -> bool:
    """A dark line that runs along the motion also seems to stand still."""
    narrow, long = np.linalg.eigvalsh(np.cov(np.nonzero(mask), bias=True) + np.eye(2) / 12)
    return bool(long < _LONGEST**2 * narrow)


def _smooths(frame: Image, shadow: Image) -> bool:
    """Whether the frame shows the shadow's outline, so that lifting it leaves fewer edges."""
    before, after = (np.abs(np.gradient(image)).sum() for image in (frame, frame - shadow))
    return bool(before - after > _LEAST_SHOWN * np.abs(np.gradient(shadow)).sum())


def _excess(logs: list[Image], matrices: list[Array], *, robust: bool) -> list[Image]:
    """By how much each frame is brighter than the scene beneath it, as all frames show that."""

    def warped(image: Image, matrix: Array, flags: int = 0) -> Image:
        flags |= cv2.INTER_LINEAR
        size = size_of(image)
        return cv2.warpPerspective(
            image, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE
        )

    aligned = list(map(warped, logs, matrices))
    scene = _median(aligned) if robust else reduce(cv2.add, aligned) / len(aligned)
    return [
        cv2.subtract(frame, warped(scene, matrix, cv2.WARP_INVERSE_MAP))
        for frame, matrix in zip(logs, matrices, strict=True)
    ]


def _ranked(images: list[Image]) -> list[Image]:
    """Sorted pixel by pixel. For so few, exchanges are much faster than `np.sort`."""
    images = images.copy()
    for low, high in combinations(range(len(images)), 2):
        pair = images[low], images[high]
        images[low], images[high] = cv2.min(*pair), cv2.max(*pair)
    return images


def _median(images: list[Image]) -> Image:
    ranked = _ranked(images)
    return cv2.addWeighted(ranked[len(ranked) // 2], 0.5, ranked[(len(ranked) - 1) // 2], 0.5, 0)


def _grown(mask: Array, pixels: int) -> Array:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * pixels + 1,) * 2)
    return cv2.dilate(mask.astype(np.uint8), disc)


def _widened(box: Box, pixels: int, shape: tuple[int, ...]) -> Box:
    rows, columns = (
        slice(max(part.start - pixels, 0), min(part.stop + pixels, side))
        for part, side in zip(box, shape, strict=True)
    )
    return rows, columns
