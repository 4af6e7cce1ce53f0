"""Decides where the frames of a stack belong."""

import logging
from dataclasses import replace
from itertools import starmap
from operator import itemgetter

import numpy as np

from fusekit.align.geometry import largest_move, magnification
from fusekit.align.layout import Layout, Placement
from fusekit.align.transform import Transform
from fusekit.arrays import Array
from fusekit.errors import UsageError
from fusekit.io.progress import progress
from fusekit.picture import Unit
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.shots import Shots
from fusekit.spec import Task
from fusekit.threads import map_ahead

log = logging.getLogger(__name__)


def find_layout(shots: Shots, task: Task | None, options: InputOptions, must_align: bool) -> Layout:
    """`must_align` aligns the frames of any task, and makes failing at it an error."""
    chosen = None if options.reference_frame is None else options.reference_frame - 1
    evens = options.flicker == "even"
    if evens and (options.transform or task not in (Task.MULTI_FOCUS, None)):
        raise UsageError("--flicker even is for focus stacks, and doesn't go with --transform")
    if options.transform:
        from fusekit.align.saved import read_transforms

        reference, matrices = read_transforms(options.transform).for_stack(shots.names, shots.size)
        return Layout(reference, {i: Placement(Transform(m)) for i, m in matrices.items()})
    is_asked = must_align or options.align not in ("auto", "none")
    if not evens and (options.align == "none" or not (is_asked or _may_move(shots, task))):
        return Layout.unmoved(len(shots), chosen)

    flicker = "keep" if options.flicker == "auto" and _are_counts(shots) else options.flicker
    from fusekit.align.motion import Sketch, sketch

    def sketch_of(index: int) -> tuple[Array, Sketch]:
        pixels = _shown(shots, index)
        return pixels, sketch(pixels)

    # The first frames are decoded while the rest is imported and the reference is searched.
    drawn = map_ahead(sketch_of, range(len(shots)), shots.threads)
    from fusekit.align.stack import lay_out

    watch = None
    if len(shots) > 2 and not (options.keep_blemishes or options.align == "none"):
        from fusekit.align.blemishes import SensorWatch

        first = len(shots) // 2 if chosen is None else chosen
        watch = SensorWatch(_shown(shots, first), len(shots), for_dust=task is not Task.EXPOSURE)
    sketches = starmap(watch.see, drawn) if watch else map(itemgetter(1), drawn)
    layout = lay_out(
        progress(sketches, "aligning", len(shots)),
        shots.names,
        shots.size,
        options.align,
        task=Task.MULTI_FOCUS if evens else task,
        reference=chosen,
        flicker=flicker,
        strict=is_asked,
    )
    if watch and layout.moves:
        matrices = {index: p.transform.matrix for index, p in layout.placements.items()}
        layout = replace(layout, blemishes=watch.blemishes(matrices))
    _report(layout, shots)
    return layout


def _shown(shots: Shots, index: int) -> Array:
    pixels = shots[index].pixels
    return shots.scale.clipped().shown(pixels) if shots.scale else pixels


def _may_move(shots: Shots, task: Task | None) -> bool:
    """Two cameras or scanners come registered. With no task, `lay_out` looks for one camera."""
    if task is None:
        return len(shots) > 2 or shots[0].pixels.ndim == shots[len(shots) - 1].pixels.ndim
    return task in (Task.MULTI_FOCUS, Task.EXPOSURE)


def _are_counts(shots: Shots) -> bool:
    if shots.scale and shots.scale.unit is not Unit.LIGHT:
        return True
    return not shots.has_colour and np.dtype(np.uint8) not in shots.dtypes


def _report(layout: Layout, shots: Shots) -> None:
    """What is done to the frames, and the option that leaves it undone."""
    name, placements = shots.names[layout.reference], layout.placements.values()
    moves = [p.transform.matrix for p in placements if not p.transform.is_identity]
    if moves:
        distance = max(largest_move(matrix, shots.size) for matrix in moves)
        growth = max(abs(magnification(matrix, shots.size) - 1) for matrix in moves)
        log.info(
            "%s: moved %d of %d frames onto it, by up to %.1f px and %.1f%% in size (--align)",
            name, len(moves), len(placements), distance, 100 * growth,
        )  # fmt: skip
    if gains := [np.abs(p.gain - 1).max() for p in placements if p.gain is not None]:
        log.info(
            "%s: evened out flicker in %d of %d frames, by up to %.1f%% (--flicker)",
            name, len(gains), len(placements), 100 * max(gains),
        )  # fmt: skip
    if found := layout.blemishes:
        log.info(
            "%s: removed blemishes of the sensor: %d hot or dead pixels, %d dust spots "
            "(--keep-blemishes)", name, len(found.hot_pixels), len(found.dust),
        )  # fmt: skip
