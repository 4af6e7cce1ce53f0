"""The search for one camera's view within another's, across the two spectra.

Every scale, turn and shift is tried on small copies. The best few are refined on larger ones,
and each is scored by how much better the frames agree there than at any other shift.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from fusekit.align import edges
from fusekit.align.geometry import (
    MODELS,
    Size,
    largest_move,
    magnification,
    motion_jacobian,
    project,
    shift,
    size_of,
    small_motion,
)
from fusekit.align.pyramid import SMALLEST_SIDE, Pyramid
from fusekit.arrays import Array, Image
from fusekit.threads import map_at_once

_WIDEST_VIEW = 0.88
_DEGREES = np.linspace(-5, 5, 5)
_MOST_OFFSET = 0.22
"""Between the centres, as a share of the wider frame, or of the narrower one around a start."""
_MOST_ASPECT_MISMATCH = 4


@dataclass(frozen=True)
class Sweep:
    side: int
    """Of the copies that are searched."""
    scale_step: float
    narrowest_view: float
    candidates_at_side: dict[int, int]
    least_score: float
    """Well above the best that unrelated frames reach."""


COARSE = Sweep(72, 1.04, 4.3, {110: 18, 170: 4, 280: 1}, 6.0)
ZOOMED = replace(COARSE, narrowest_view=6, least_score=7.5)
"""For a photo within the thermal view, where chance scores higher."""
FINE = Sweep(128, 1.03, 2.4, {170: 16, 280: 4}, 6.5)
"""For scenes in which only small things agree, such as lamps at night or twigs."""
_NEAR = Sweep(96, 1.035, 0, {110: 6, 170: 3, 280: 1}, 6.0)


@dataclass(frozen=True)
class Match:
    matrix: Array
    """A similarity, from the narrower view's pixels to the wider one's."""
    score: float
    """In standard deviations of the agreement by chance."""


def best_match(narrow: Pyramid, wide: Pyramid, sweep: Sweep) -> Match | None:
    """Where `narrow` lies in `wide`, if any placement can be trusted."""
    if min(*narrow.lit, *wide.lit) < SMALLEST_SIDE:
        return None
    ratios = np.divide(wide.lit, narrow.lit)
    if ratios.max() > _MOST_ASPECT_MISMATCH * ratios.min():
        return None
    span = np.log([ratios.min() / sweep.narrowest_view, ratios.max() / _WIDEST_VIEW])
    scales = np.exp(np.arange(span[0], span[1], np.log(sweep.scale_step)))
    centre, reach = np.divide(wide.size, 2), np.multiply(wide.lit, _MOST_OFFSET)
    matches = _search(*narrow.of_side(sweep.side), wide, scales, _DEGREES, centre, reach)
    return _best(narrow, wide, matches, sweep)


def match_near(narrow: Pyramid, wide: Pyramid, start: Array) -> Match | None:
    """The same, within 7% of the scale that the matrix `start` has."""
    scale = magnification(start, narrow.size)
    views = scale * max(narrow.lit) / max(wide.lit)
    if min(*narrow.lit, *wide.lit) < SMALLEST_SIDE or not 1 / 8 < views < 2:
        return None
    scales = scale * _NEAR.scale_step ** np.arange(-2, 3)
    degrees = _DEGREES[1:-1] + np.degrees(np.arctan2(start[0, 1], start[0, 0]))
    centre = project(start, np.divide(narrow.size, 2))
    reach = np.multiply(narrow.lit, scale * _MOST_OFFSET)
    matches = _search(*narrow.of_side(_NEAR.side), wide, scales, degrees, centre, reach)
    return _best(narrow, wide, matches, _NEAR)


def _best(narrow: Pyramid, wide: Pyramid, matches: list[Match], sweep: Sweep) -> Match | None:
    finalists: list[Match] = []
    for side, count in sweep.candidates_at_side.items():
        candidates, small = _distinct(matches, count, narrow.size), _Template(*narrow.of_side(side))
        refined = map_at_once(partial(_refine, small, wide), [m.matrix for m in candidates])
        matches = [found for found in refined if found]
        finalists += matches if side >= 170 else []
    # The largest copies score highest, unless their finest detail is only noise.
    best = max(finalists, key=lambda match: match.score, default=None)
    return best if best and best.score >= sweep.least_score else None


def _search(
    small: Image,
    to_small: Array,
    wide: Pyramid,
    scales: Iterable[float],
    turns: Iterable[float],
    centre: Array,
    most_offset: Array,
) -> list[Match]:
    """The best shift for each turn, and each size of the narrow frame's pixels in `wide`."""
    size, field = np.array(size_of(small)), edges.edge_field(small)
    templates = [edges.turned(field, degrees) for degrees in turns]

    def at_scale(scale: float) -> list[Match]:
        matches = []
        scene, to_scene = wide.scaled(to_small[0, 0] / scale)
        reach = np.ceil(most_offset * to_scene[0, 0]).astype(int)
        corner = np.rint(project(to_scene, centre) - size / 2).astype(int) - reach
        padded = [cv2.getOptimalDFTSize(int(side)) for side in size + 2 * reach]
        window = cv2.warpAffine(edges.edge_field(scene), shift(*-corner)[:2], padded)
        places = np.s_[: 2 * reach[1] + 1, : 2 * reach[0] + 1]
        energy = cv2.blur(np.vecdot(window, window), size.tolist(), anchor=(0, 0))[places]
        spread = np.sqrt(np.abs(energy) + 0.2 * energy.max() + 1e-9)
        spectrum = cv2.dft(window)
        for template, turn in templates:
            scores = edges.agreements(spectrum, template)[places] / spread
            _, score, _, place = cv2.minMaxLoc(scores)
            matrix = np.linalg.inv(to_scene) @ shift(*(corner + place)) @ turn @ to_small
            matches.append(Match(matrix, score))
        return matches

    return [match for matches in map_at_once(at_scale, scales) for match in matches]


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


class _Template:
    """A small copy of the narrow view, with what all candidates need of it."""

    def __init__(self, small: Image, to_small: Array) -> None:
        self.size, self.to_small = size_of(small), to_small
        self.fields = {kind: kind(small) for kind in (edges.edge_field, edges.bend_field)}
        field = self.fields[edges.edge_field]
        points = np.stack(np.meshgrid(*map(np.arange, self.size)), axis=-1).reshape(-1, 2)
        jacobian = motion_jacobian(points, self.size).reshape(-1, 8) @ MODELS["similarity"]
        gradients = [cv2.Sobel(field, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]
        slopes = np.stack(gradients, axis=-1).reshape(-1, 2, 2)
        self.descent = (slopes @ jacobian.astype(np.float32).reshape(-1, 2, 4)).reshape(-1, 4)
        self.inverse_hessian = np.linalg.pinv(self.descent.T @ self.descent)


def _refine(small: _Template, wide: Pyramid, matrix: Array) -> Match | None:
    """Climb the agreement of the edge fields by Gauss-Newton steps, and score the top."""
    size, matrix = small.size, matrix @ np.linalg.inv(small.to_small)
    scene, to_scene = wide.scaled(1 / magnification(matrix, size))
    matrix, field = to_scene @ matrix, small.fields[edges.edge_field]
    for _ in range(8):
        seen = edges.field_through(edges.edge_field, scene, matrix, size)
        shared = float(np.vdot(seen, field) / (np.vdot(field, field) + 1e-9))
        if shared <= 0.01:
            return None
        # Only the shared edges pull, so the plain step would fall short by their share.
        step = (
            MODELS["similarity"] @ small.inverse_hessian @ (seen.ravel() @ small.descent) / -shared
        )
        move = largest_move(small_motion(step, size), size)
        matrix = matrix @ small_motion(step * 2 / max(move, 2), size)
        if move < 0.15:
            break

    # The search sought agreeing edges, and finds some in any pair. Bends are a second witness.
    scores = [
        edges.confidence(own, edges.field_through(kind, scene, matrix, size))
        for kind, own in small.fields.items()
    ]
    matrix = np.linalg.inv(to_scene) @ matrix @ small.to_small
    return Match(matrix / matrix[2, 2], float(np.mean(scores)))
