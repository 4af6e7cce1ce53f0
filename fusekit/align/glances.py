"""What frames show at a glance, and whether that is one subject.

A glance is so small that neither focus nor a shaky hand changes it much, and that all can be held.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import cv2
import numpy as np

from fusekit.align.motion import best_shift
from fusekit.arrays import Array, Image
from fusekit.ops.colour import luma
from fusekit.ops.ranks import quantiles

GAMMA = 2.2

_SIDE = 40
_BLANK = 0.004
_UNRELATED = 0.5
_LEAST_CUT = 0.05
_ABOVE_USUAL = 10
_RELIT, _RETONED = 0.3, 1.2
_CHANGED = 0.2
_MOST_SWELLING = 1.5
_FAR_DARKER = 0.6


@dataclass(frozen=True, eq=False)
class Glance:
    grey: Image
    means: Array
    """Of the values, and of the light if they are gamma-encoded. Defocus conserves one of them."""
    has_one_hue: bool

    @cached_property
    def on_dark_ground(self) -> bool:
        """Whether a good part of the frame is level, and all else is brighter than that."""
        lowest, ground, top = np.sort(self.grey, axis=None)[
            [self.grey.size // 50, self.grey.size * 3 // 10, -1]
        ]
        return bool(top - ground > (4 if self.has_one_hue else 12) * (ground - lowest))

    @property
    def glows(self) -> bool:
        """Whether it looks like one channel of fluorescence."""
        return self.has_one_hue and self.on_dark_ground

    @property
    def on_white_ground(self) -> bool:
        return bool(np.mean(self.grey > 0.95) > 0.3)

    @property
    def is_cut_out(self) -> bool:
        """Whether the subject stands before an even ground, so that its outline is most of it."""
        levels, third = np.sort(self.grey, axis=None), self.grey.size // 3
        narrowest = (levels[third:] - levels[: len(levels) - third]).min()
        return self.on_dark_ground or bool(narrowest < 0.03 * np.ptp(levels))

    @property
    def is_blank(self) -> bool:
        return float(np.ptp(self.grey)) < _BLANK

    def is_far_darker_than(self, other: "Glance") -> bool:
        return bool((self.means < other.means * [_FAR_DARKER, _FAR_DARKER**GAMMA]).all())


def glance(thumbnail: Image) -> Glance:
    """From a small RGB copy of the frame."""
    scale = min(1, _SIDE / max(thumbnail.shape))
    size = [max(1, round(side * scale)) for side in thumbnail.shape[1::-1]]
    small = cv2.resize(thumbnail, size, interpolation=cv2.INTER_AREA)
    colours = small.reshape(-1, 3).astype(float)
    *_, second, first = np.linalg.eigvalsh(colours.T @ colours)
    grey = np.maximum(luma(thumbnail), 0)
    means = np.array([grey.mean(), cv2.pow(grey, GAMMA).mean()])
    return Glance(cv2.GaussianBlur(luma(small), (0, 0), 1), means, second < 1e-4 * first)


def unlikeness(first: Glance, second: Glance) -> float:
    """0 for one view at any exposure, and about 0.5 or more for two subjects."""
    a, b = first.grey, second.grey
    if a.shape != b.shape:
        return 1
    views = [(a, b)]
    dim, bright = sorted([first.means[0], second.means[0]])
    if bright > _RETONED * dim:
        views += [(_toned_like(a, b), b), (a, _toned_like(b, a))]
    return 1 - max(0, *(_correlation(*view) for view in views))


def _correlation(a: Image, b: Image) -> float:
    """Over all that the two share: as they are, or shifted so that their centres match."""
    best = float(cv2.matchTemplate(a, b, cv2.TM_CCOEFF_NORMED)[0, 0]) if np.ptp(b) else 0
    if best < 1 - _LEAST_CUT / _ABOVE_USUAL and min(a.shape) > 8:
        (x, y), (height, width) = best_shift(a, b)[1], a.shape
        a = a[max(-y, 0) : height + min(-y, 0), max(-x, 0) : width + min(-x, 0)]
        b = b[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)]
        # What is left of the shift is under a pixel, and so shows as a multiple of the slopes.
        values = np.cov([part.ravel() for part in (a, b, *np.gradient(a + b))])
        precision = np.linalg.inv(values + 1e-10 * np.eye(4))
        best = max(best, -precision[0, 1] / np.sqrt(precision[0, 0] * precision[1, 1]))
    return best


def _toned_like(grey: Image, other: Image) -> Array:
    return np.array(np.interp(grey, np.sort(grey, None), np.sort(other, None)), np.float32)


def fullest(run: Sequence[Glance]) -> Glance:
    return max(run, key=lambda frame: float(frame.grey.std()))


def are_sections(run: Sequence[Glance]) -> bool:
    """Whether things come and go with depth, as in a confocal stack, and don't merely blur."""
    clearest = fullest(run)
    if not (clearest.on_dark_ground or clearest.has_one_hue):
        return False
    grounds = np.array([max(float(quantiles(frame.grey, 0.1)), 0) for frame in run])
    lights = [frame.means for frame in run] - grounds[:, None] ** [1, GAMMA]
    if clearest.glows and (lights.max(axis=0) > _MOST_SWELLING * lights.min(axis=0)).all():
        return True
    return any(unlikeness(clearest, end) > _CHANGED for end in (run[0], run[-1]))


def stacks_among(glances: Sequence[Glance]) -> list[list[int]]:
    """The frames, parted by what they show. One stack is one part, or one beside lone strays."""
    runs = _runs(glances)
    if len(runs) == 1 or not fullest(glances).on_dark_ground:
        return runs
    # One microscope stack may pass through several things, but each of them swells and fades.
    steady = [run for run in runs if len(run) > 2 and not are_sections([glances[i] for i in run])]
    needed = 0.75 * len(glances) if fullest(glances).has_one_hue else 0
    parted = len(steady) > 1 and sum(map(len, steady)) > needed
    return runs if parted else [list(range(len(glances)))]


def _runs(glances: Sequence[Glance]) -> list[list[int]]:
    """Runs of frames that show one subject each. Strays amid a run, and blanks, stay in it."""
    shown = [index for index, frame in enumerate(glances) if not frame.is_blank]
    steps = [unlikeness(glances[a], glances[b]) for a, b in pairwise(shown)]
    if not steps:
        return [list(range(len(glances)))]
    usual = sorted(steps)[int(0.4 * (len(steps) - 1))]
    limit = min(max(_ABOVE_USUAL * usual, _LEAST_CUT), _UNRELATED)

    def is_cut(a: Glance, b: Glance, step: float) -> bool:
        """Another exposure clips other parts, and a flash that fails leaves other shadows."""
        relit = a.is_far_darker_than(b) or b.is_far_darker_than(a)
        lenient = relit and not (a.on_dark_ground and b.on_dark_ground)
        return step > (max(limit, _RELIT) if lenient else limit)

    pairs = enumerate(zip(pairwise(shown), steps, strict=True), start=1)
    cuts = [place for place, ((a, b), step) in pairs if is_cut(glances[a], glances[b], step)]
    runs: list[list[int]] = []
    for start, stop in pairwise([0, *cuts, len(shown)]):
        run = shown[start:stop]
        for back in range(2, min(len(runs), 3) + 1):
            amid = sum(map(len, runs[1 - back :]))
            if amid <= 2 and unlikeness(glances[runs[-back][-1]], glances[run[0]]) <= limit:
                run = [index for earlier in runs[-back:] for index in earlier] + run
                del runs[-back:]
                break
        runs.append(run)
    starts = [0, *(run[0] for run in runs[1:]), len(glances)]
    return [list(range(start, stop)) for start, stop in pairwise(starts)]
