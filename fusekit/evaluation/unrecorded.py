"""The sources of a result that has no record of how they were prepared."""

import logging
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cache, partial

import cv2
import numpy as np

from fusekit.align.layout import Layout
from fusekit.align.motion import differ_in_exposure
from fusekit.arrays import Array, to_unit
from fusekit.errors import FusekitError
from fusekit.ops import thermal
from fusekit.ops.colour import luma
from fusekit.picture import Picture
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.prepare import prepare
from fusekit.pipeline.scene import Scene
from fusekit.pipeline.sources import Reader, describe_sizes, nearly_one_size
from fusekit.spec import Task

_GIVE_OPTIONS = "give the options it was fused with, such as --task ir-visible"
_ALIGNERS = ("fusekit.align.stack", "fusekit.pipeline.stack_layout")

log = logging.getLogger(__name__)


def as_given(
    readers: Sequence[Reader], fused: Picture, bits: int | None, task: Task | None = None
) -> Scene:
    """The sources as they are, or aligned if that fits the result better.

    A `task` says that they are from one camera.
    """
    fitting = [partial(_fitting, read, fused) for read in readers]
    checked = [
        Reader(reader.name, cache(read) if len(readers) == 2 else read)
        for reader, read in zip(readers, fitting, strict=True)
    ]
    if len(checked) == 2 and task is None:
        first, second = (read() for read in checked)
        _refuse_raw(first, second)
        _refuse_raw(second, first)
    options = InputOptions(bits=bits, task=task)
    unmoved = prepare(checked, options, layout=Layout.unmoved(len(checked)))
    # Other tools align their stacks too, but their pairs are those of registered data sets.
    may_move = len(checked) > (1 if task or fused.metadata.passes else 2)
    moved = _moved(checked, options) if may_move else None
    if moved and _likeness(moved, fused) > _likeness(unmoved, fused):
        log.warning(
            "%s: made from aligned frames, so it is scored against those (--align none says "
            "otherwise)",
            fused.name,
        )
        return moved
    return unmoved


def _fitting(read: Reader, fused: Picture) -> Picture:
    source = read()
    if not nearly_one_size(source, fused):
        raise FusekitError(
            f"{describe_sizes(source, fused)}; the sizes must match.\n"
            f"If fusekit registered or cropped the sources, {_GIVE_OPTIONS}"
        )
    return source


def _refuse_raw(source: Picture, other: Picture) -> None:
    if source.pixels.dtype == np.uint8 or not thermal.is_raw(source.pixels):
        return
    span, other_span = (np.ptp(np.nan_to_num(p.pixels)) for p in (source, other))
    if span and (source.pixels.dtype != other.pixels.dtype or span < other_span / 8):
        raise FusekitError(
            f"{source.name}: holds raw values, and no record says how they became a picture; "
            f"{_GIVE_OPTIONS}, or the picture that the method saw"
        )


def _moved(readers: Sequence[Reader], options: InputOptions) -> Scene | None:
    """The frames as `fuse` aligns them by default, if that moves any."""
    ends = (np.nan_to_num(readers[end]().pixels[::4, ::4]) for end in (0, -1))
    task = Task.EXPOSURE if differ_in_exposure(*ends) else Task.MULTI_FOCUS
    with _unheard(_ALIGNERS):  # This is a trial, and they may be infrared and visible.
        scene = prepare(readers, options, [task])
    return scene if scene.layout.moves else None


@contextmanager
def _unheard(names: Sequence[str]) -> Iterator[None]:
    thread = threading.get_ident()

    def from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    with ExitStack() as undo:
        for logger in map(logging.getLogger, names):
            logger.addFilter(from_elsewhere)
            undo.callback(logger.removeFilter, from_elsewhere)
        yield


def _likeness(scene: Scene, fused: Picture) -> float:
    """How well the fine detail of the frames' sum lines up with the result's."""

    def detail(pixels: Array) -> Array:
        return cv2.Laplacian(luma(to_unit(pixels)), -1, ksize=5)

    total, wanted = np.asarray(sum(map(detail, scene.scored()))), detail(fused.pixels)
    if total.shape != wanted.shape:
        return 0
    return float((total * wanted).sum()) / max(cv2.norm(total), 1e-9)
