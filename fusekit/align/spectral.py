"""Registration of a thermal frame to a visible one with a wider view.

Every scale, turn and shift is tried on small copies. The best few are refined on larger ones,
and the winner is believed only if the frames agree far better there than at any other shift.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from fusekit.align import edges
from fusekit.align.geometry import (
    MODELS,
    Size,
    largest_move,
    magnification,
    motion_jacobian,
    resizing,
    shift,
    size_of,
    small_motion,
    zoom,
)
from fusekit.arrays import Array, Image, to_unit

_WIDEST_VIEW, _NARROWEST_VIEW = 0.88, 4.3
_SCALE_STEP = 1.04
_DEGREES = (-5.0, -2.5, 0.0, 2.5, 5.0)
_MOST_OFFSET = 0.22
"""Between the centres, as a share of the visible frame."""
_SEARCH_SIDE = 72
_CANDIDATES_AT_SIDE = {110: 18, 170: 4, 280: 1}
_SMALLEST_SIDE = 24
_MOST_ASPECT_MISMATCH = 4
_LEAST_CONFIDENCE = 6.0


@dataclass(frozen=True)
class Match:
    matrix: Array
    """From infrared to visible pixels."""
    score: float


def register(infrared: Image, visible: Array, model: str = "similarity") -> Array | None:
    """The matrix from infrared to visible pixels, or None where no match can be trusted."""
    match = best_match(infrared, visible, model)
    return match.matrix if match and match.score >= _LEAST_CONFIDENCE else None


def best_match(infrared: Image, visible: Array, model: str = "similarity") -> Match | None:
    """Both frames are grey. The score is in standard deviations of the agreement by chance."""
    same_view = visible.shape[1] / infrared.shape[1] if model == "translation" else None
    (infrared, infrared_corner), (visible, visible_corner) = map(_without_bars, (infrared, visible))
    if min(*infrared.shape, *visible.shape) < _SMALLEST_SIDE:
        return None
    ratios = np.divide(visible.shape, infrared.shape)
    if ratios.max() > _MOST_ASPECT_MISMATCH * ratios.min():
        return None
    span = np.log([ratios.min() / _NARROWEST_VIEW, ratios.max() / _WIDEST_VIEW])
    scales = np.exp(np.arange(span[0], span[1], np.log(_SCALE_STEP))).tolist()

    pair = _Pair(infrared, visible)
    matches = _search(pair, [same_view], (0,)) if same_view else _search(pair, scales, _DEGREES)
    finalists: list[Match] = []
    for side, count in _CANDIDATES_AT_SIDE.items():
        # A richer model has more room to fit a wrong candidate, so it waits for the last few.
        is_final = side > min(_CANDIDATES_AT_SIDE)
        chosen = model if same_view or is_final else "similarity"
        candidates = _distinct(matches, count, size_of(infrared))
        matches = [found for m in candidates if (found := _refine(pair, m.matrix, side, chosen))]
        finalists += matches if is_final else []
    if not finalists:
        return None
    # The largest copies score highest, unless their finest detail is only noise.
    best = max(finalists, key=lambda match: match.score)
    return Match(visible_corner @ best.matrix @ np.linalg.inv(infrared_corner), best.score)


def _without_bars(grey: Array) -> tuple[Array, Array]:
    """Cut off black bars on opposite sides, whose edges would outweigh the scene's."""
    starts = []
    for axis in 0, 1:
        lit = np.flatnonzero(grey.mean(axis=axis) > 0.01 * grey.max())
        bars = (lit[0], grey.shape[1 - axis] - 1 - lit[-1]) if lit.size else (0, 0)
        starts.append(max(bars) + 2 if min(bars) > 0.8 * max(bars) else 0)
    left, top = starts
    return grey[top : len(grey) - top, left : grey.shape[1] - left], shift(left, top)


class _Pair:
    """Both frames at whatever resolution a step asks for, each with the matrix that leads to it."""

    def __init__(self, infrared: Image, visible: Array) -> None:
        self._infrared, self._halvings = infrared, [visible]
        while min(self._halvings[-1].shape) > 2 * _SMALLEST_SIDE:
            self._halvings.append(cv2.pyrDown(self._halvings[-1]))

    def infrared(self, side: float) -> tuple[Image, Array]:
        """About side² pixels, and never enlarged."""
        return _resized(self._infrared, min(1, side / np.sqrt(self._infrared.size)))

    def visible(self, scale: float) -> tuple[Image, Array]:
        level = int(np.clip(-np.log2(scale) - 0.5, 0, len(self._halvings) - 1))
        small, matrix = _resized(to_unit(self._halvings[level]), scale * 2**level)
        return small, matrix @ zoom(0.5**level)


def _resized(image: Image, scale: float) -> tuple[Image, Array]:
    # Given as a factor, the scale is exact. A size would be rounded, differently on each side.
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(image, None, fx=scale, fy=scale, interpolation=how), resizing(scale, scale)


def _search(pair: _Pair, scales: list[float], turns: tuple[float, ...]) -> list[Match]:
    """The best shift for each turn, and each size of a thermal pixel in visible ones."""
    small, to_small = pair.infrared(_SEARCH_SIDE)
    size, field = np.array(size_of(small)), edges.edge_field(small)
    templates = [edges.turned(field, degrees) for degrees in turns]
    matches = []
    for scale in scales:
        visible, to_visible = pair.visible(to_small[0, 0] / scale)
        reach = np.ceil(_MOST_OFFSET * np.array(size_of(visible))).astype(int)
        corner = (size_of(visible) - size) // 2 - reach
        padded = [cv2.getOptimalDFTSize(int(side)) for side in size + 2 * reach]
        window = cv2.warpAffine(edges.edge_field(visible), shift(*-corner)[:2], padded)
        places = np.s_[: 2 * reach[1] + 1, : 2 * reach[0] + 1]
        energy = cv2.blur(np.vecdot(window, window), size.tolist(), anchor=(0, 0))[places]
        spread = np.sqrt(np.abs(energy) + 0.2 * energy.max() + 1e-9)
        spectrum = cv2.dft(window)
        for template, turn in templates:
            scores = edges.agreements(spectrum, template)[places] / spread
            _, score, _, place = cv2.minMaxLoc(scores)
            matrix = np.linalg.inv(to_visible) @ shift(*(corner + place)) @ turn @ to_small
            matches.append(Match(matrix, score))
    return matches


def _distinct(matches: list[Match], count: int, size: Size) -> list[Match]:
    """The best matches, without the near copies of a better one."""
    kept: list[Match] = []
    for match in sorted(matches, key=lambda match: -match.score):
        inverse = np.linalg.inv(match.matrix)
        if all(largest_move(inverse @ other.matrix, size) > 0.025 * max(size) for other in kept):
            kept.append(match)
            if len(kept) == count:
                break
    return kept


def _refine(pair: _Pair, matrix: Array, side: int, model: str) -> Match | None:
    """Climb the agreement of the edge fields by Gauss-Newton steps, and score the top."""
    small, to_small = pair.infrared(side)
    size, matrix = size_of(small), matrix @ np.linalg.inv(to_small)
    visible, to_visible = pair.visible(1 / magnification(matrix, size))
    matrix = to_visible @ matrix

    field = edges.edge_field(small)
    points = np.stack(np.meshgrid(*map(np.arange, size)), axis=-1).reshape(-1, 2)
    jacobian = (motion_jacobian(points, size) @ MODELS[model]).astype(np.float32)
    gradients = [cv2.Sobel(field, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]
    descent = (np.stack(gradients, axis=-1).reshape(-1, 2, 2) @ jacobian).reshape(field.size, -1)
    inverse_hessian = np.linalg.pinv(descent.T @ descent)
    for _ in range(8):
        seen = edges.field_through(edges.edge_field, visible, matrix, size)
        shared = float(np.vdot(seen, field) / (np.vdot(field, field) + 1e-9))
        if shared <= 0.01:
            return None
        # Only the shared edges pull, so the plain step would fall short by their share.
        step = MODELS[model] @ inverse_hessian @ (seen.ravel() @ descent) / -shared
        move = largest_move(small_motion(step, size), size)
        matrix = matrix @ small_motion(step * 2 / max(move, 2), size)
        if move < 0.15:
            break

    # The search sought agreeing edges, and finds some in any pair. Bends are a second witness.
    scores = [
        edges.confidence(kind(small), edges.field_through(kind, visible, matrix, size))
        for kind in (edges.edge_field, edges.bend_field)
    ]
    matrix = np.linalg.inv(to_visible) @ matrix @ to_small
    return Match(matrix / matrix[2, 2], float(np.mean(scores)))
