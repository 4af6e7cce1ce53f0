"""What the infrared items of a batch have in common: one scale, and one rig for each camera."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from fusekit.errors import FusekitError, UsageError
from fusekit.io.images import read_header, read_picture
from fusekit.io.progress import progress
from fusekit.io.shot_tags import Shot, read_shot
from fusekit.jobs.items import Item, Plan
from fusekit.ops.heat_scale import span_of
from fusekit.ops.legend import shown_in
from fusekit.picture import Unit
from fusekit.pipeline.heat import readings
from fusekit.pipeline.options import InputOptions, Settings
from fusekit.pipeline.rig import Pair, calibrated
from fusekit.pipeline.thermal_source import ThermalSource

log = logging.getLogger(__name__)

_SAMPLE = 6
# Two folders don't say that they come from one camera. So many pairs that agree do.
_LEAST_AGREEING = 3


def shared(todo: Plan, settings: Settings, dry_run: bool) -> tuple[Plan, Settings]:
    """Comes before sharding, so that every shard finds the same."""
    options = settings.inputs
    if options.shared_scale:
        options = _with_scale(todo.items, options)
    if not (dry_run or options.transform or options.points or options.align == "none"):
        todo = replace(todo, items=_with_rigs(todo.items, options))
    return todo, replace(settings, inputs=options)


def _with_scale(items: Sequence[Item], options: InputOptions) -> InputOptions:
    """The options, with the range that holds every item's readings."""
    ends: list[float] = []
    first_of_kind: dict[object, str] = {}
    for item in progress(items, "Measuring", len(items)):
        with suppress(FusekitError):  # The item's own run will report it.
            infrared = read_picture(_infrared_first(item, options)[0])
            infrared = ThermalSource.of(infrared, options).read(infrared)
            values = readings(infrared)
            ends += float(values.min()), float(values.max())
            first_of_kind.setdefault(infrared.unit or values.dtype, infrared.name)
    if len(first_of_kind) > 1:
        one, other, *_ = first_of_kind.values()
        raise UsageError(
            f"--shared-scale: {one} and {other} differ in their units; fuse them apart"
        )
    if not ends:
        return options
    in_degrees = Unit.CELSIUS in first_of_kind
    span = np.array(span_of(min(ends), max(ends), in_degrees))
    if in_degrees:
        span = shown_in("°F" if options.fahrenheit else "°C", span)
        span = np.array([np.floor(span[0] * 10), np.ceil(span[1] * 10)]) / 10
    low, high = span.tolist()
    log.info("the shared scale is --thermal-range %g %g", low, high)
    return replace(options, shared_scale=False, thermal_range=(low, high))


def _with_rigs(items: Sequence[Item], options: InputOptions) -> list[Item]:
    """A rig from a camera's clearest pairs also places its dark and plain ones."""
    is_flight = len({source.parent for source in items[0].sources}) == 1
    if len(items) < 2 or not (is_flight or _camera(items[0], options)):
        return list(items)
    cameras, own = defaultdict(list), dict[Item, InputOptions]()
    for item in items:
        if camera := _camera(item, options):
            cameras[camera].append(item)
    least = 1 if is_flight else _LEAST_AGREEING
    for group in (group for group in cameras.values() if len(group) > least):
        with suppress(FusekitError, StopIteration):  # Each pair is then on its own.
            rig = calibrated(_sample(group, options), options, least_used=least)
            rig = rig if is_flight else replace(rig, refine=rig.refine or "matrix")
            own |= dict.fromkeys(group, replace(options, transform=rig.as_json(), align="auto"))
    return [replace(item, inputs=own.get(item)) for item in items]


def _infrared_first(item: Item, options: InputOptions) -> Sequence[Path]:
    is_swapped = options.order == "visible-first" or (
        not options.order and bool(read_header(item.sources[-1]).parts)
    )
    return item.sources[::-1] if is_swapped else item.sources


def _camera(item: Item, options: InputOptions) -> object:
    """None for a pair that counts as registered, or whose zoom is unknown."""
    if len(item.sources) != 2:
        return None
    with suppress(FusekitError):
        frame, photo = map(read_shot, _infrared_first(item, options))
        if frame and photo and not _is_one_size(frame, photo):
            is_unknown = photo.name.lens == "Z" and not photo.focal_length
            return None if is_unknown else (frame.camera, photo.camera)
    return None


def _is_one_size(frame: Shot, photo: Shot) -> bool:
    return bool(np.abs(np.subtract(frame.shape, photo.shape)).max() <= 2)


def _sample(group: Sequence[Item], options: InputOptions) -> Iterator[Pair]:
    """From each stretch of the batch, the pair with the largest files, which show the most."""
    for stretch in np.array_split(np.arange(len(group)), min(_SAMPLE, len(group))):
        with suppress(FusekitError):
            pairs = (_infrared_first(group[index], options) for index in stretch)
            infrared, visible = map(read_picture, max(pairs, key=lambda p: p[1].stat().st_size))
            yield infrared, visible
