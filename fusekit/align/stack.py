"""Where each frame of a focus stack or exposure bracket belongs, and how bright it should be."""

import logging
from bisect import bisect_right
from collections.abc import Iterable, Sequence

import numpy as np

from fusekit.align.chains import Chain, believed, best_chain, clearly_move, poses
from fusekit.align.flicker import evening_gains, flickers
from fusekit.align.geometry import Size, largest_move
from fusekit.align.glances import Glance, are_sections, fullest, stacks_among
from fusekit.align.layout import Layout, Placement
from fusekit.align.links import NEGLIGIBLE_MOVE, Doubt
from fusekit.align.motion import Sketch
from fusekit.align.transform import IDENTITY, Transform
from fusekit.arrays import Array
from fusekit.errors import FusekitError
from fusekit.spec import Task

log = logging.getLogger(__name__)

_MISFIRED = "far darker than the other frames, as when a flash doesn't fire"
_UNMEASURED = "%s: too little detail to measure motion; it follows the frame before it"


def lay_out(
    sketches: Iterable[Sketch],
    names: Sequence[str],
    size: Size,
    model: str = "auto",
    *,
    task: Task | None = Task.MULTI_FOCUS,
    reference: int | None = None,
    flicker: str = "auto",
    strict: bool = False,
) -> Layout:
    """Place every usable frame on the reference, by default the middle one.

    Where most frames are unusable, all stay as they are, or under `strict` it is an error.
    With no `task`, and unless `strict`, the sources may be of different kinds: none is left out.
    """
    unsure = task is None and not strict
    chain, glances = best_chain(sketches, model, task, may_be_unrelated=unsure)
    if model != "none":
        _refuse_card(glances, chain, names, least_frames=3 if unsure else 2)
    linked = chain.indices if chain else []
    seen = [glances[index] for index in linked] or glances
    clearest = fullest(seen)
    sections = task is not Task.EXPOSURE and len(names) > 2 and are_sections(seen)
    sections = sections and not (chain and chain.is_explained_by_motion)
    outside = {i: _fault(glances[i], clearest, task) for i in range(len(names)) if i not in linked}
    strays = [index for index, fault in outside.items() if fault != _MISFIRED]
    # What one plane of a microscope's stack shows, no other may have.
    keeps_all = unsure or sections or model == "none"
    keeps_strays = keeps_all or (task is Task.MULTI_FOCUS and len(names) > 2 and clearest.glows)
    if not chain or len(linked) <= max(len(strays), 1):
        if strict or not keeps_strays:
            _give_up([names[index] for index in outside], strict, task, glances)
        return Layout.unmoved(len(names), reference)

    left_out = [i for i in outside if not (keeps_strays if i in strays else keeps_all)]
    for index in left_out:
        log.warning("%s is left out: it is %s", names[index], outside[index])
    used = [index for index in range(len(names)) if index not in left_out]
    if reference is None:
        reference = used[len(used) // 2]
    elif reference in left_out:
        raise FusekitError(f"{names[reference]} is unusable; choose another --reference-frame")

    # A frame that is kept outside the chain goes with the last one before it.
    places = {i: max(bisect_right(linked, i) - 1, 0) for i in used}
    doubt = Doubt.SECTIONS if sections else Doubt.OUTLINE if clearest.is_cut_out else Doubt.NONE
    fits = believed(chain.links, doubt, needs_proof=unsure and len(names) < 3)
    moves = [IDENTITY] * len(linked)
    if model != "auto" or clearly_move(fits, size):
        moves = _moves(poses(fits), places[reference], size)
        for index, link in zip(linked[1:], chain.links, strict=True):
            if not (link.fit or keeps_all):
                log.warning(_UNMEASURED, names[index])
    flicker = "keep" if sections and flicker == "auto" else flicker
    gains = _gains(chain, places[reference], flicker, clearest)
    return Layout(reference, {i: Placement(moves[places[i]], gains.get(i)) for i in used})


def _fault(frame: Glance, others: Glance, task: Task | None) -> str:
    if task is Task.MULTI_FOCUS and frame.is_far_darker_than(others):
        return _MISFIRED
    if task is Task.MULTI_FOCUS and others.is_far_darker_than(frame):
        return "far brighter than the other frames"
    return "flat, or shows nothing of the other frames"


def _refuse_card(
    glances: list[Glance], chain: Chain | None, names: Sequence[str], least_frames: int
) -> None:
    if len(glances) < 2 * least_frames:
        return
    # A jolt in a steady stack looks like a new subject, until the frames are aligned.
    steps = zip(chain.indices[1:], chain.links, strict=True) if chain else ()
    jolts = {index for index, link in steps if link.is_convincing(Doubt.SECTIONS)}
    runs = [run for run in stacks_among(glances) if len(run) >= least_frames]
    stacks = runs[:1] + [run for run in runs[1:] if run[0] not in jolts]
    if len(stacks) > 1:
        raise FusekitError(
            f"{names[stacks[1][0]]}: starts another stack, of {len(stacks)} among these frames; "
            "`fuse --split` parts a folder's stacks, and --align none takes all frames as one"
        )


def _give_up(strays: list[str], strict: bool, task: Task | None, glances: list[Glance]) -> None:
    listed = ", ".join(strays[:3]) + (" and others" if len(strays) > 3 else "")
    problem = f"{listed}: flat, or too little in common with the other frames to be aligned"
    shown = sorted((frame for frame in glances if not frame.is_blank), key=lambda f: f.means[0])
    if task is Task.MULTI_FOCUS and shown and shown[0].is_far_darker_than(shown[-1]):
        problem = f"{listed}: exposed too unlike the other frames (for a bracket, use -m mertens)"
    if strict:
        raise FusekitError(f"{problem}; check the frames and --task, or give --align none")
    log.warning("%s; the frames are used as they are", problem)


def _moves(matrices: list[Array], anchor: int, size: Size) -> list[Transform]:
    """The identity for the frames that aren't worth resampling."""
    moves = [matrices[anchor] @ np.linalg.inv(matrix) for matrix in matrices]
    return [
        Transform(m / m[2, 2]) if largest_move(m, size) > NEGLIGIBLE_MOVE else IDENTITY
        for m in moves
    ]


def _gains(chain: Chain, anchor: int, flicker: str, clearest: Glance) -> dict[int, Array | None]:
    steps, plain = chain.brightenings, clearest.on_dark_ground or clearest.on_white_ground
    if not steps or flicker == "keep" or (flicker == "auto" and not flickers(steps, plain)):
        return {}
    return dict(zip(chain.indices, evening_gains(steps, anchor), strict=True))
