"""Everything that says how to fuse, as plain data that can be recorded or sent to a worker."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from fusekit.errors import UsageError

Paths = Sequence[str | Path] | str | Path

ALIGN_MODES = ("auto", "none", "translation", "similarity", "affine", "homography")
ORDERS = ("ir-first", "visible-first")
PALETTES = ("inferno", "plasma", "hot", "turbo", "jet")


@dataclass(frozen=True)
class InputOptions:
    """How the sources are made ready for the method."""

    task: str | None = None
    align: str = "auto"
    transform: str | Path | dict[str, Any] | None = None
    """A transforms.json, or its content."""
    crop: bool = False
    order: str | None = None
    reference_frame: int | None = None
    """The frame of a stack that the others are moved to, counted from 1."""
    thermal_range: tuple[float, float] | None = None
    black_hot: bool = False
    palette: str | None = None

    def __post_init__(self) -> None:
        for name, choices in ("align", ALIGN_MODES), ("order", ORDERS), ("palette", PALETTES):
            if (value := getattr(self, name)) not in (*choices, getattr(InputOptions, name)):
                raise UsageError(f"{name}={value}: choose from {', '.join(choices)}")
        if self.transform and self.align != "auto":
            raise UsageError("--transform replaces --align; give only one of them")
        span = self.thermal_range
        if span is not None and not (len(span) == 2 and -math.inf < span[0] < span[1] < math.inf):
            raise UsageError(f"--thermal-range {span}: give two numbers, the lower one first")

    @property
    def speaks_of_infrared(self) -> bool:
        return bool(self.order or self.thermal_range or self.black_hot or self.palette)


@dataclass(frozen=True)
class Settings:
    method: str
    params: Mapping[str, object] = field(default_factory=dict)
    weights: str | Path | None = None
    device: str = "auto"
    jobs: int | None = None
    inputs: InputOptions = InputOptions()

    @classmethod
    def of(cls, method: str, **keywords: Any) -> "Settings":
        """Sort the API's keywords: these fields, those of `InputOptions`, and the method's own."""
        own = {key: keywords.pop(key) for key in ("weights", "device", "jobs") if key in keywords}
        inputs = InputOptions(**pop_fields(InputOptions, keywords))
        return cls(method, keywords, inputs=inputs, **own)


def as_paths(given: Paths) -> list[Path]:
    """A lone string is one path, not a list of letters."""
    return [Path(path) for path in ([given] if isinstance(given, str | os.PathLike) else given)]


def pop_fields(kind: type, keywords: dict[str, Any]) -> dict[str, Any]:
    """Take out the keywords that name a field of a dataclass."""
    return {f.name: keywords.pop(f.name) for f in fields(kind) if f.name in keywords}
