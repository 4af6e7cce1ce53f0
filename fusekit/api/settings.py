"""Everything that says how to fuse, as plain data that can be recorded or sent to a worker."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

ALIGN_MODES = ("auto", "none", "translation", "similarity", "affine", "homography")
ORDERS = ("ir-first", "visible-first")


@dataclass(frozen=True)
class InputOptions:
    """How the sources are made ready for the method."""

    task: str | None = None
    align: str = "auto"
    transform: str | Path | None = None
    crop: bool = False
    order: str | None = None


@dataclass(frozen=True)
class Settings:
    method: str
    params: Mapping[str, object] = field(default_factory=dict)
    weights: str | Path | None = None
    device: str = "auto"
    jobs: int | None = None
    inputs: InputOptions = InputOptions()
