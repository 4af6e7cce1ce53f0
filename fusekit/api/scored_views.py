"""What is scored: the sources as the method saw them, and the same view of the result."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path

import numpy as np

from fusekit import registry
from fusekit.api.frames import Reader, describe_sizes, nearly_one_size
from fusekit.api.infrared import Rig, heat_of
from fusekit.api.prepare import arrange
from fusekit.api.settings import InputOptions
from fusekit.api.stacks import Stack
from fusekit.arrays import Array, from_unit
from fusekit.errors import FusekitError
from fusekit.io.images import Picture
from fusekit.io.levels import to_full_range, white_level
from fusekit.io.records import Record
from fusekit.ops import thermal
from fusekit.spec import Task

_GIVE_OPTIONS = "give the options it was fused with, such as --task ir-visible"


@dataclass(frozen=True)
class View:
    """Sources of one size, made on demand."""

    frames: Iterator[Array]
    count: int
    box: tuple[slice, ...] = ()
    """The part of an uncropped result that the frames show."""
    whole: tuple[int, ...] = ()
    """The height and width of an uncropped result."""

    def part_of(self, result: Array) -> Array:
        return result[self.box] if result.shape[:2] == self.whole else result


def as_recorded(readers: Sequence[Reader], record: Record) -> View:
    served: Sequence[Task] = ()
    with suppress(FusekitError):  # The method may be a plugin that is not installed here.
        served = registry.get(record.method).tasks
    with _recorded_options(record) as options:
        return as_prepared(readers, options, served)


@contextmanager
def _recorded_options(record: Record) -> Iterator[InputOptions]:
    saved = dict(record.settings.get("inputs", {}))
    if unknown := saved.keys() - {field.name for field in fields(InputOptions)}:
        raise FusekitError(f"{record.fused}: was made with {min(unknown)}; upgrade fusekit")
    if not saved.get("transform"):
        yield InputOptions(**saved)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "transforms.json")
        path.write_text(json.dumps(saved.pop("transform")))
        yield InputOptions(**saved, transform=path)


def as_prepared(readers: Sequence[Reader], options: InputOptions, served: Sequence[Task]) -> View:
    """What the pipeline gives a method that serves these tasks."""
    task = Task(options.task) if options.task else served[0] if len(served) == 1 else None
    arranged = arrange(readers, task, options, served)
    if isinstance(arranged, Stack):
        return _of_stack(arranged)
    return _of_rig(*arranged, options)


def _of_stack(stack: Stack) -> View:
    return View(map(stack.frame, stack.layout.placements), len(stack.layout.placements))


def _of_rig(rig: Rig, infrared: Picture, visible: Picture, options: InputOptions) -> View:
    heat = infrared.pixels
    untouched = rig.matrix is None and not (options.thermal_range or options.black_hot)
    if not (untouched and heat.dtype == np.uint8 and heat.shape[:2] == visible.pixels.shape[:2]):
        depth = np.uint8 if heat.dtype == np.uint8 else np.uint16
        heat = from_unit(rig.placed(heat_of(infrared, options), visible), depth)
    frames = [heat, to_full_range(visible).pixels[rig.box]]
    return View(iter(frames), 2, rig.box, visible.pixels.shape[:2])


def as_given(readers: Sequence[Reader], fused: Picture) -> View:
    """The sources as they are, or a refusal where the result cannot have been made from that."""
    checked = [Reader(read.name, partial(_fitting, read, fused)) for read in readers]
    if len(readers) == 2:
        first, second = (read() for read in checked)
        _refuse_raw(first, second)
        _refuse_raw(second, first)
        checked = [Reader(first.name, lambda: first), Reader(second.name, lambda: second)]
    return _of_stack(Stack(checked, None, InputOptions(align="none")))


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


def levelled(picture: Picture, beside: Picture | None) -> Array:
    """A result or a reference at full range, brightened no more than the picture `beside` it."""
    if picture.metadata.passes and picture.pixels.dtype.kind != "f":
        return picture.pixels
    alike = [p for p in (picture, beside) if p and p.pixels.dtype == picture.pixels.dtype]
    return to_full_range(picture, max(map(white_level, alike))).pixels


def metres(picture: Picture) -> Array:
    """16-bit depths are millimetres, and floats are metres."""
    pixels = picture.pixels
    if pixels.ndim == 3 or pixels.dtype == np.uint8:
        raise FusekitError(
            f"{picture.name}: is a picture for viewing, not a depth map; "
            "give 16-bit millimetres or float metres"
        )
    return pixels / 1000 if pixels.dtype == np.uint16 else pixels
