"""What two pictures are, where neither the method nor the user says it."""

import logging
from collections.abc import Sequence

import numpy as np

from fusekit.errors import FusekitError
from fusekit.ops.scale import Scale, Spread, sample_type
from fusekit.picture import Picture, Role, Unit
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.sources import describe_sizes, nearly_one_size
from fusekit.spec import Task


def task_of(
    first: Picture,
    second: Picture,
    options: InputOptions,
    served: Sequence[Task],
    usual: Sequence[Task],
) -> Task | None:
    """The one of the `served` tasks that the pair shows signs of. A `usual` one needs fewer."""
    if options.speaks_of_infrared:
        return Task.IR_VISIBLE if Task.IR_VISIBLE in served else None
    if Task.MEDICAL in served and any(map(_is_ct, (first, second))):
        return Task.MEDICAL
    is_mixed = sample_type(first) != sample_type(second) and nearly_one_size(first, second)
    if Task.MEDICAL in usual and is_mixed and all(map(_is_on_black, (first, second))):
        return Task.MEDICAL
    if Task.IR_VISIBLE not in served or first.role is second.role is Role.THERMAL:
        return None
    if not nearly_one_size(first, second):
        sign = describe_sizes(first, second)
    elif _is_thermal(first, second):
        sign = f"{first.name} holds raw values"
    elif second.role is Role.THERMAL:
        sign = f"{second.name} holds raw values"
    elif _is_narrow_band(second, first):
        raise _raw_second(second, "--order or --task")
    else:
        return None
    log = logging.getLogger(__name__)
    log.info("%s: taking them as infrared and visible (--task says otherwise)", sign)
    return Task.IR_VISIBLE


def infrared_index(first: Picture, second: Picture, order: str | None) -> int:
    if first.role is second.role is Role.THERMAL:
        raise FusekitError(
            f"{first.name} and {second.name} are both thermal frames; give a radiometric file by "
            "itself or with a photo, and their folder for a batch"
        )
    if order is None and (first.role is Role.THERMAL) != (second.role is Role.THERMAL):
        return int(second.role is Role.THERMAL)
    if order is None and first.pixels.ndim > second.pixels.ndim:
        raise FusekitError(
            f"{first.name} is in colour and {second.name} is grey, but infrared comes first: swap "
            "them or add --order visible-first; add --order ir-first if the infrared is coloured"
        )
    if order is None and _is_narrow_band(second, first):
        raise _raw_second(second, "--order")
    return int(order == "visible-first")


def _raw_second(second: Picture, options: str) -> FusekitError:
    return FusekitError(
        f"{second.name} looks like a thermal camera's raw values, but infrared comes first: "
        f"swap them, or say what they are with {options}"
    )


def comes_registered(infrared: Picture, visible: Picture, options: InputOptions) -> bool:
    """Pictures of one size do, unless the camera or an option says otherwise."""
    is_told = options.align != "auto" or options.transform or options.points
    is_stored = visible.thermal_view is not None and infrared.role is Role.THERMAL
    return not (is_told or is_stored or options.reference_frame) and nearly_one_size(
        infrared, visible
    )


def _is_ct(picture: Picture) -> bool:
    return picture.pixels.dtype.kind == "f" and Scale.of(picture).unit is Unit.HOUNSFIELD


def _is_on_black(picture: Picture) -> bool:
    """As a body in a scanner is."""
    sample = np.nan_to_num(picture.pixels[::4, ::4])
    return bool(np.mean(sample <= np.quantile(sample, 0.99) / 20) > 0.2)


def _is_thermal(picture: Picture, other: Picture) -> bool:
    if picture.role is Role.THERMAL or _is_narrow_band(picture, other):
        return True
    differs = picture.pixels.dtype != other.pixels.dtype or other.pixels.ndim == 3
    from fusekit.pipeline.heat import needs_curve

    return differs and needs_curve(picture)


def _is_narrow_band(picture: Picture, other: Picture) -> bool:
    """Heat never falls to 0, so its counts lie in a band far above it, as light's don't."""
    from fusekit.pipeline.heat import needs_curve

    if picture.pixels.itemsize == 1 or not needs_curve(picture):
        return False
    own, theirs = Spread.of(picture), Spread.of(other)
    if not (own and theirs):
        return False
    return own.high / 2 < own.low < own.high and theirs.low < theirs.high / 4 and own.low > 250
