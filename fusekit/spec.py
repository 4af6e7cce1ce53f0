"""Light data that describes a method. Help, docs tables and registry-wide tests all read it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from fusekit.errors import UsageError

Value = bool | int | float | str

_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}


class Task(StrEnum):
    IR_VISIBLE = "ir-visible"
    MULTI_FOCUS = "multi-focus"
    EXPOSURE = "exposure"
    MEDICAL = "medical"
    DEPTH = "depth"


FUSION_TASKS = (Task.IR_VISIBLE, Task.MULTI_FOCUS, Task.EXPOSURE, Task.MEDICAL)


@dataclass(frozen=True)
class Param:
    """A typed setting. Its type is that of its default."""

    name: str
    default: Value
    help: str
    choices: tuple[str, ...] = ()
    low: float = -math.inf
    high: float = math.inf

    def parse(self, given: object) -> Value:
        """Check a value from Python, or its text from the command line."""
        kind, text = type(self.default), str(given)
        try:
            value = _BOOLEANS[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError):
            raise UsageError(f"{self.name}={text}: expected {kind.__name__}") from None
        if self.choices and value not in self.choices:
            raise UsageError(f"{self.name}={text}: choose from {', '.join(self.choices)}")
        if not isinstance(value, str) and not (
            math.isfinite(value) and self.low <= value <= self.high
        ):
            raise UsageError(f"{self.name}={text}: must be from {self.low:g} to {self.high:g}")
        return value


def resolve(params: Sequence[Param], given: Mapping[str, object], owner: str) -> dict[str, Any]:
    """Return every parameter's checked value, with defaults for those not given."""
    known = {param.name: param for param in params}
    values = {param.name: param.default for param in params}
    for key, value in given.items():
        name = key.replace("-", "_")
        if name not in known:
            choices = ", ".join(known) or "none"
            raise UsageError(f"{owner} has no parameter '{key}'; its parameters: {choices}")
        values[name] = known[name].parse(value)
    return values


@dataclass(frozen=True)
class Model:
    """The network behind a learned method. Pointers are "module:name", imported on first use."""

    name: str
    """Weights record this name. Methods that share a network share it."""
    network: str
    """The torch module's class, built from the `architecture` that its weights record."""
    default_weights: str | None = None
    shipped_weights: tuple[str, ...] = ()
    """The folders in `models/` that hold this model."""
    recipe: str | None = None
    settings: tuple[Param, ...] = ()
    """What `fusekit train --set` accepts."""
    gpu_from_megapixels: float = 10.0
    """The size of job from which a GPU repays its start-up."""


@dataclass(frozen=True)
class MethodSpec:
    name: str
    summary: str
    tasks: tuple[Task, ...]
    code: str
    """"module:name" of `fuse(sources, context, **params)`, imported on first use."""
    citation: str = ""
    max_sources: int | None = 2
    """None for a stack of any length."""
    params: tuple[Param, ...] = ()
    model: Model | None = None
    best_for: tuple[Task, ...] = ()
    """The tasks for which users who name no method are pointed to this one."""
    any_scale: bool = False
    """Whether it commutes with a gain and an offset, so that no value need be compressed for it."""
    any_type: bool = False
    """Whether its sources may also be uint8 or uint16 at full range, which spares their floats.

    A method for infrared pairs alone may then get them in colour, and give a result of any type.
    """
    paints_heat: bool = False
    """Whether it returns RGB by `Context.shading`, from a thermal frame and perhaps no photo."""
    hides_seam: bool = False
    """Whether its greys are only for looking at, and may bend to hide the thermal view's edge."""

    @property
    def min_sources(self) -> int:
        return 1 if self.paints_heat else 2

    @property
    def source_counts(self) -> str:
        if self.min_sources == self.max_sources:
            return str(self.min_sources)
        return f"{self.min_sources} to {self.max_sources or 'many'}"


FREEZE_NORMS = Param(
    "freeze_norms", 0, "The step that fixes the batch statistics; 0 is never.", low=0
)


def training_settings(steps: int, batch_size: int, learning_rate: float) -> tuple[Param, ...]:
    """The settings that every recipe has, with its paper's values as their defaults."""
    return (
        Param("steps", steps, "Optimiser steps in all.", low=1),
        Param("batch_size", batch_size, "Examples in a step, for each process.", low=1),
        Param("learning_rate", learning_rate, "The highest learning rate.", low=0),
        Param(
            "schedule",
            "recipe",
            "The recipe's own, or a warm-up and a cosine decay, which suits short runs.",
            choices=("recipe", "cosine"),
        ),
        Param("validate_every", 200, "Steps between validations and checkpoints.", low=1),
    )
