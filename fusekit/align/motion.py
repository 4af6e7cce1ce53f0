"""The motion between two frames of one camera, whatever their focus and exposure.

Optical flow on a thumbnail finds it roughly. Then tiles of a larger copy each measure the shift
that remains, and a robust fit joins them. No tile has more than one vote, so that sharp dust on
the sensor or a moving subject is outvoted.
"""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from fusekit.align.fit import Fit, fit_motion
from fusekit.align.geometry import largest_move, shift, size_of, zoom
from fusekit.align.tiles import tile_shifts
from fusekit.arrays import Array, Image, to_unit
from fusekit.ops.colour import luma
from fusekit.ops.ranks import median, quantiles

_WORKING_PIXELS = 200_000
_MOST_HALVINGS = 2
"""A smaller copy than a quarter cannot resolve 0.3 pixels of the original."""
_COARSE_SIDE = 160
_SETTLED = 0.15
_MOST_STEPS = 5
_EXPOSURE_STEP = 1.3
_FLAT = 0.001


@dataclass(frozen=True)
class Sketch:
    """What alignment needs of a frame: a small part of its memory."""

    greys: list[Image]
    """Luma, fine to coarse, each level half the size of the one before."""
    bands: list[Image]
    """The same, band-passed."""
    reduction: int
    """Pixels of the frame for each pixel of the first level."""
    thumbnail: Image
    """The frame in RGB, at the size of the last level."""

    @property
    def thumbnail_reduction(self) -> int:
        return self.reduction << (len(self.bands) - 1)

    @cached_property
    def is_flat(self) -> bool:
        return float(np.ptp(self.bands[0])) < _FLAT


def sketch(pixels: Array) -> Sketch:
    reduced, reduction = _reduced(pixels)
    copies = [to_unit(reduced)]
    while max(copies[-1].shape[:2]) > _COARSE_SIDE:
        copies.append(cv2.pyrDown(copies[-1]))
    greys = [luma(copy) for copy in copies]
    thumbnail = copies[-1] if pixels.ndim == 3 else cv2.cvtColor(copies[-1], cv2.COLOR_GRAY2RGB)
    return Sketch(greys, [_band_pass(grey) for grey in greys], reduction, thumbnail)


def _reduced(pixels: Array) -> tuple[Array, int]:
    """OpenCV halves three planes twice as fast as one picture of three channels."""
    planes = []
    for channel in range(np.atleast_3d(pixels).shape[2]):
        plane, reduction = cv2.extractChannel(pixels, channel), 1
        while plane.size > _WORKING_PIXELS and reduction < 2**_MOST_HALVINGS:
            plane, reduction = cv2.pyrDown(plane), reduction * 2
        planes.append(plane)
    return cv2.merge(planes), reduction


def find_motion(fixed: Sketch, moving: Sketch, models: tuple[str, ...]) -> Fit | None:
    """The matrix from `fixed`'s pixels to `moving`'s, or None where they have too little in common.

    The first of `models` is used unless a later one fits clearly better.
    """
    first, second = _comparable_bands(fixed, moving)
    matrix = _rough_motion(first[-1], second[-1], models[0] == "translation")
    best = None
    for level in reversed(range(len(first))):
        # Coarse levels only lead the way: one step of the simplest model.
        wanted, steps = (models[:1], 1) if level else (models, _MOST_STEPS)
        fit = _refine(first[level], second[level], matrix, wanted, steps)
        if fit:
            matrix, scale = fit.matrix, fixed.reduction << level
            best = Fit(zoom(scale) @ matrix @ zoom(1 / scale), fit.scatter * scale)
        if level:
            matrix = zoom(2) @ matrix @ zoom(0.5)
    if best and first is not fixed.bands:
        # In a very dark frame only silhouettes are clear, and they may have moved by themselves.
        still, moved = (tile_shifts(first[0], _moved(second[0], m)) for m in (np.eye(3), matrix))
        if len(still.points) > 1.5 * len(moved.points):
            return Fit(np.eye(3), best.scatter)
    return best


def best_shift(fixed: Array, moving: Array) -> tuple[float, Array]:
    """The correlation and whole-pixel shift at which the centre of `fixed` best fits `moving`."""
    margin = np.array(size_of(fixed)) // 5
    (left, top), (right, bottom) = margin, size_of(fixed) - margin
    scores = cv2.matchTemplate(moving, fixed[top:bottom, left:right], cv2.TM_CCOEFF_NORMED)
    _, score, _, place = cv2.minMaxLoc(scores)
    return score, place - margin


def differ_in_exposure(first: Image, second: Image) -> bool:
    dim, bright = sorted([first.mean(), second.mean()])
    return bool(bright >= _EXPOSURE_STEP * dim)


def _comparable_bands(fixed: Sketch, moving: Sketch) -> list[list[Image]]:
    """Frames of different exposure get one histogram, which is flat where either is clipped."""
    frames = fixed, moving
    if not differ_in_exposure(fixed.greys[-1], moving.greys[-1]):
        return [frame.bands for frame in frames]
    shares = np.linspace(0, 1, 17)
    old = [quantiles(frame.greys[-1], shares) for frame in frames]
    new = np.append(0, np.sqrt(np.diff(old).prod(axis=0)).cumsum())
    return [
        [_band_pass(np.interp(grey, levels, new).astype(np.float32)) for grey in frame.greys]
        for frame, levels in zip(frames, old, strict=True)
    ]


def _band_pass(grey: Image) -> Image:
    smooth = cv2.GaussianBlur(grey, (7, 7), 1.1)
    return cv2.subtract(smooth, cv2.blur(smooth, (7, 7)))


def _rough_motion(fixed: Image, moving: Image, shift_only: bool) -> Array:
    """Track a grid of points, from no motion and from the shift that matches the centre best."""
    if min(fixed.shape) < 16:
        return np.eye(3)
    first, second = _even_contrast(fixed), _even_contrast(moving)
    width, height = size_of(fixed)
    grid = np.meshgrid(np.linspace(0.08, 0.92, 10) * width, np.linspace(0.08, 0.92, 10) * height)
    points = np.stack(grid, axis=-1).reshape(-1, 2).astype(np.float32)

    def track(start: Array) -> tuple[int, Array]:
        ends, found, _ = cv2.calcOpticalFlowPyrLK(
            first, second, points, points + start.astype(np.float32), winSize=(15, 15), maxLevel=2,
            criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05),
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )  # fmt: skip
        kept = found.ravel() > 0
        if kept.sum() < 4:
            return 0, np.eye(3)
        affine, agree = cv2.estimateAffinePartial2D(
            points[kept], ends[kept], ransacReprojThreshold=1, maxIters=300
        )
        if agree.sum() < 6:
            return 0, np.eye(3)
        if shift_only:
            return int(agree.sum()), shift(*median((ends - points)[kept], axis=0))
        return int(agree.sum()), np.vstack([affine, [0, 0, 1]])

    votes, matrix = track(np.zeros(2))
    if votes < len(points) / 2:
        other_votes, other = track(best_shift(first, second)[1])
        if other_votes > votes:
            return other
    return matrix


def _even_contrast(band: Image) -> Array:
    """8 bits with the same contrast everywhere, as optical flow assumes equal brightness."""
    contrast = cv2.blur(np.abs(band), (15, 15))
    contrast += 0.2 * contrast.mean() + 1e-6
    return cv2.convertScaleAbs(np.clip(band / contrast, -3, 3), alpha=42, beta=128)


def _refine(
    fixed: Image, moving: Image, matrix: Array, models: tuple[str, ...], steps: int
) -> Fit | None:
    fit = None
    for _ in range(steps):
        step = fit_motion(tile_shifts(fixed, _moved(moving, matrix)), models)
        if not step:
            return None
        matrix = matrix @ step.matrix
        fit = Fit(matrix, step.scatter)
        if largest_move(step.matrix, size_of(fixed)) < _SETTLED:
            break
    return fit


def _moved(band: Image, matrix: Array) -> Image:
    """NaN marks what lies outside the frame, and so drops the tiles that touch it."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    # Interpolating the band itself would miss a fractional shift by 5%, which adds up in a stack.
    finer, matrix = cv2.pyrUp(band), zoom(2) @ matrix
    return cv2.warpPerspective(finer, matrix, size_of(band), flags=flags, borderValue=(np.nan,))
