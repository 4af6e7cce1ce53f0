"""Total-variation smoothing with an L1 data term."""

import math

import cv2
import numpy as np

from fusekit.arrays import Image
from fusekit.threads import map_at_once

# Chambolle and Pock's steps must multiply to at most 1/8. Values span about 0.1 and the dual
# field about 1, so a small primal step converges fastest.
_PRIMAL_STEP = 0.02
_DUAL_STEP = 1 / (8 * _PRIMAL_STEP)
_BAND_REACHES = 7


def smooth_l1(image: Image, strength: float, iterations: int) -> Image:
    """Minimise ‖x − image‖₁ + strength × TV(x) for a grey image.

    This removes shapes with a radius under 2 × strength, and keeps the contrast of larger ones.
    The solver is Chambolle and Pock's (doi:10.1007/s10851-010-0251-1), run from coarse to fine.
    """
    if strength == 0:
        return image.copy()
    return _solve(image, strength, iterations)[0]


def _solve(image: Image, strength: float, iterations: int) -> list[Image]:
    """The solution and the two components of its dual field."""
    height, width = image.shape
    fields: list[Image]
    if strength > 1 and min(height, width) >= 16:
        # At half the size, the same shapes vanish at half the strength.
        half = cv2.resize(image, (width // 2, height // 2), interpolation=cv2.INTER_AREA)
        fields = [cv2.resize(f, (width, height)) for f in _solve(half, strength / 2, iterations)]
    else:
        fields = [image.copy(), np.zeros_like(image), np.zeros_like(image)]
    return _in_bands(image, fields, _PRIMAL_STEP / strength, iterations)


def _in_bands(image: Image, fields: list[Image], limit: float, iterations: int) -> list[Image]:
    """Runs of rows, side by side. News travels a third of a pixel a step, so no seam shows."""
    reach, height = iterations // 2 + 2, len(image)
    step = math.ceil(height / max(height // (_BAND_REACHES * reach), 1))
    solved = [np.empty_like(field) for field in fields]

    def solve(top: int) -> None:
        seen = slice(max(top - reach, 0), top + step + reach)
        own = [field[seen].copy() for field in fields]
        _iterate(image[seen], own, limit, iterations)
        for whole, part in zip(solved, own, strict=True):
            whole[top : top + step] = part[top - seen.start :][:step]

    map_at_once(solve, range(0, height, step))
    return solved


def _iterate(image: Image, fields: list[Image], limit: float, iterations: int) -> None:
    x, across, down = fields
    across[:, -1] = down[-1] = 0

    ahead, step = x.copy(), np.empty_like(x)
    # One run over all rows is faster than one for each. The last column's zeros part the rows.
    flat_across, flat_ahead, flat_step = across.ravel(), ahead.ravel(), step.ravel()
    for _ in range(iterations):
        # The dual field climbs the gradient and is kept inside the unit disc.
        ahead *= _DUAL_STEP
        flat_across[:-1] += np.subtract(flat_ahead[1:], flat_ahead[:-1], out=flat_step[:-1])
        across[:, -1] = 0
        down[:-1] += np.subtract(ahead[1:], ahead[:-1], out=step[:-1])
        length = np.maximum(cv2.magnitude(across, down, step), 1, out=step)
        across /= length
        down /= length

        # x follows the field's divergence, then moves towards the image by at most `limit`.
        np.add(across, down, out=step)
        flat_step[1:] -= flat_across[:-1]
        step[1:] -= down[:-1]
        step *= _PRIMAL_STEP
        pull = np.subtract(image, x, out=ahead)
        pull -= step
        step += np.clip(pull, -limit, limit, out=pull)
        x += step
        np.add(x, step, out=ahead)
