"""Prepares training sets."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name

from fusekit.datasets.crops import write_crops
from fusekit.datasets.store import Destination, TrainingSet
from fusekit.errors import UsageError

# Each takes the folders, the destination and its own options.
BLUR_KINDS = {
    "patches": "fusekit.datasets.blur_patches:write_blur_patches",
}


def crop_patches(
    folders: Sequence[str | Path],
    output: str | Path,
    *,
    size: int = 120,
    stride: int = 20,
    seed: int = 0,
    validation: float = 0.1,
    resume: bool = False,
) -> TrainingSet:
    """Make a set of patches from infrared and visible folders, or from folders that hold both."""
    destination = Destination(Path(output), seed, validation, resume)
    return write_crops([Path(folder) for folder in folders], destination, size, stride)


def blur_dataset(
    folders: Sequence[str | Path],
    output: str | Path,
    *,
    kind: str = "patches",
    seed: int = 0,
    validation: float = 0.1,
    resume: bool = False,
    **options: object,
) -> TrainingSet:
    """Make a set with known focus by blurring sharp photographs."""
    if kind not in BLUR_KINDS:
        raise UsageError(f"there is no kind '{kind}'; choose from {', '.join(BLUR_KINDS)}")
    destination = Destination(Path(output), seed, validation, resume)
    write = resolve_name(BLUR_KINDS[kind])
    written: TrainingSet = write([Path(folder) for folder in folders], destination, **options)
    return written
