"""Frames linked to their neighbours, which alone have enough sharp detail in common.

Sketches stream through, and only the latest few are held.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from fusekit.align.agreement import Verdict
from fusekit.align.fit import Fit
from fusekit.align.flicker import Brightening, brightening
from fusekit.align.geometry import Size, mean_move
from fusekit.align.glances import Glance, glance, unlikeness
from fusekit.align.links import BEYOND_DOUBT, Doubt, Link, checked, measure
from fusekit.align.motion import Sketch, differ_in_exposure
from fusekit.arrays import Array
from fusekit.ops.ranks import median
from fusekit.spec import Task

_OPEN_CHAINS = 3
_BLURRED_TWINS = 0.15
_ONE_CAMERA = 0.12
_RIGID_SCATTER = 0.08
_LEAST_GAIN = 0.005
_DRIFTING_SECTIONS = 0.03, 3.3
"""The median gain and breadth of the links."""


@dataclass
class Chain:
    indices: list[int]
    last: Sketch
    links: list[Link] = field(default_factory=list)
    brightenings: list[Brightening] = field(default_factory=list)

    @property
    def is_explained_by_motion(self) -> bool:
        gains = [link.verdict.gain for link in self.links if link.verdict]
        return bool(gains and median(gains) > BEYOND_DOUBT)


def best_chain(
    sketches: Iterable[Sketch], model: str, task: Task | None, *, may_be_unrelated: bool
) -> tuple[Chain | None, list[Glance]]:
    """A frame that fits no chain starts its own, so a bad one cannot derail those after it."""
    chains: list[Chain] = []
    glances: list[Glance] = []
    for index, frame in enumerate(sketches):
        glances.append(glance(frame.thumbnail))
        if frame.is_flat:
            continue
        for chain in chains:
            seen = glances[chain.indices[-1]], glances[index]
            if link := _link((chain.last, frame), seen, model, task, may_be_unrelated):
                if task is Task.MULTI_FOCUS:
                    matrix = link.fit.matrix if link.fit else np.eye(3)
                    dark = seen[0].on_dark_ground
                    chain.brightenings.append(brightening(chain.last, frame, matrix, dark))
                chain.indices.append(index)
                chain.links.append(link)
                chain.last = frame
                break
        else:
            chains = [*chains[: _OPEN_CHAINS - 1], Chain([index], frame)]
        chains.sort(key=lambda chain: (-len(chain.indices), -chain.indices[-1]))
    # A flash that fails may fail more often than it fires.
    lit = [glances[chain.indices[0]] for chain in chains if chain.links]
    for chain in chains:
        first = glances[chain.indices[0]]
        if task is not Task.MULTI_FOCUS or not any(map(first.is_far_darker_than, lit)):
            return chain, glances
    return None, glances


def _link(
    frames: tuple[Sketch, Sketch],
    seen: tuple[Glance, Glance],
    model: str,
    task: Task | None,
    may_be_unrelated: bool,
) -> Link | None:
    before, after = seen
    if may_be_unrelated and unlikeness(before, after) > _ONE_CAMERA:
        return None
    misfired = before.is_far_darker_than(after) or after.is_far_darker_than(before)
    if misfired and task is Task.MULTI_FOCUS:
        return None
    if model == "none":
        return Link(Fit(np.eye(3), 0))
    fit = measure(*frames, model)
    # A frame far out of focus has no detail to measure, yet it belongs to the stack.
    if not fit and unlikeness(before, after) > _BLURRED_TWINS:
        return None
    # A bracket has no defocus to be mistaken for motion.
    is_bracket = task is Task.EXPOSURE
    if task is None and not may_be_unrelated:
        is_bracket = differ_in_exposure(before.grey, after.grey) and not before.glows
    if model != "auto" or is_bracket:
        return Link(fit)
    # Where detail fills the frame and all of its tiles agree, a second opinion only costs time.
    is_rigid = fit and fit.scatter < _RIGID_SCATTER * frames[0].reduction
    if is_rigid and not (before.is_cut_out or may_be_unrelated):
        return Link(fit, Verdict(gain=1, breadth=np.inf))
    return checked(*frames, fit)


def believed(links: list[Link], doubt: Doubt, *, needs_proof: bool) -> list[Fit | None]:
    """The fits to follow. Where the stack shows no motion as a whole, only the convincing ones."""
    between_sections = doubt is Doubt.SECTIONS
    if between_sections:
        links = [link.as_shift or link for link in links]
    convincing = [link.is_convincing(doubt) for link in links]
    gains = [
        link.verdict.gain * (link.is_slight or doubt is Doubt.NONE)
        for link in links
        if link.verdict
    ]
    drifts = not needs_proof and (not gains or sorted(gains)[(len(gains) - 1) // 2] > _LEAST_GAIN)
    moves = sum(convincing) > len(gains) / 4
    if between_sections:
        verdicts = [(link.verdict.gain, link.verdict.breadth) for link in links if link.verdict]
        moves = bool((median(verdicts or [(0, 0)], axis=0) > _DRIFTING_SECTIONS).all())

    def is_believed(link: Link) -> bool:
        if link.is_slight or (link.verdict and doubt is Doubt.NONE):
            return (drifts and not between_sections) or moves
        return link.verdict is None or moves

    return [
        link.fit if sure or is_believed(link) else None
        for link, sure in zip(links, convincing, strict=True)
    ]


def poses(fits: list[Fit | None]) -> list[Array]:
    """From the first frame's pixels to each frame's."""
    matrices = [np.eye(3)]
    for fit in fits:
        matrices.append(fit.matrix @ matrices[-1] if fit else matrices[-1])
    return matrices


def clearly_move(fits: list[Fit | None], size: Size) -> bool:
    """Defocus shifts edges a little, each its own way. Motion stands well above that scatter.

    It may show in one step, or add up over many, as the errors of the steps also do.
    """
    scatter = median([fit.scatter for fit in fits if fit] or [0])

    def is_clear(matrix: Array, steps: int) -> bool:
        doubt = min(8 * scatter * np.sqrt(steps), 1 + 2 * scatter)
        return bool(mean_move(matrix, size) > max(doubt, 0.2))

    return any(
        is_clear(pose, steps) or is_clear(pose @ np.linalg.inv(before), 1)
        for steps, (before, pose) in enumerate(pairwise(poses(fits)), start=1)
    )
