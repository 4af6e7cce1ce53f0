"""A focus sweep on video: most of its frames repeat their neighbours, and are left out."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from fusekit.align.layout import Layout
from fusekit.io.limits import check_frames
from fusekit.io.progress import progress
from fusekit.ops.sweep import distinct_frames
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.options.retouch import parted
from fusekit.pipeline.shots import Shots
from fusekit.pipeline.sources import Reader
from fusekit.pipeline.stack_layout import find_layout
from fusekit.spec import Task
from fusekit.threads import map_ahead

# So short a clip is quick to fuse whole, and is more often a stack that was saved as one.
_FUSED_WHOLE = 32


def sweep_layout(
    readers: Sequence[Reader], task: Task | None, options: InputOptions, must_align: bool
) -> Layout:
    """Motion is measured between the frames that are kept, so fewer errors add up."""
    chosen = options.reference_frame
    named = {chosen, *(int(frame) for frame, _ in map(parted, options.take) if frame.isdecimal())}
    kept = sorted({*_distinct(readers), *(n for n in range(len(readers)) if n + 1 in named)})
    options = replace(options, reference_frame=kept.index(chosen - 1) + 1 if chosen else None)
    first = (options.reference_frame or len(kept) // 2 + 1) - 1
    shots = Shots([readers[index] for index in kept], first, task, options.bits)
    layout = find_layout(shots, task, options, must_align)
    placements = {kept[number]: placement for number, placement in layout.placements.items()}
    return replace(layout, reference=kept[layout.reference], placements=placements)


def _distinct(readers: Sequence[Reader]) -> Sequence[int]:
    if len(readers) <= _FUSED_WHOLE:
        return range(len(readers))
    name = readers[0]().name
    check_frames(name, len(readers))
    frames = map_ahead(lambda read: read().pixels, readers, 1)
    distinct = distinct_frames(progress(frames, "choosing frames", len(readers)))
    if len(distinct) < len(readers):
        logging.getLogger(__name__).info(
            "%s: using %d of its %d frames; in the others the focus has hardly moved",
            *(name, len(distinct), len(readers)),
        )
    return distinct
