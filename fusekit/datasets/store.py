"""Prepared training sets: `set.json`, and one memory-mapped array for each source picture."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.arrays import Array
from fusekit.errors import FusekitError
from fusekit.io.atomic import atomic_path
from fusekit.io.progress import progress

FORMAT = 1
MANIFEST = "set.json"
_SHARD_SUFFIX = ".shard.npy"

Render = Callable[[Sequence[Path], np.random.Generator], Array | None]
"""Makes the array for one group of source files, or None where they are of no use."""


@dataclass(frozen=True)
class Destination:
    folder: Path
    seed: int = 0
    validation: float = 0.1
    """The share of the source pictures that is held out."""
    resume: bool = False


@dataclass(frozen=True)
class Shard:
    path: Path
    shape: tuple[int, ...]

    def open(self) -> Array:
        try:
            array: Array = np.load(self.path, mmap_mode="r")
        except (OSError, ValueError, EOFError) as error:
            raise FusekitError(f"{self.path}: missing or damaged; prepare the set again") from error
        return array


@dataclass(frozen=True)
class TrainingSet:
    kind: str
    settings: dict[str, Any]
    training: list[Shard]
    validation: list[Shard]


def is_set(folder: Path) -> bool:
    return (folder / MANIFEST).is_file()


def read_set(folder: Path, kind: str) -> TrainingSet:
    path = folder / MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
        if manifest["format"] > FORMAT:
            raise FusekitError(f"{path}: this set's format is newer than this fusekit; upgrade")
        if manifest["kind"] != kind:
            raise FusekitError(f"{folder}: holds {manifest['kind']}, but the recipe needs {kind}")
        training, validation = (
            [Shard(folder / entry["file"], tuple(entry["shape"])) for entry in manifest[part]]
            for part in ("training", "validation")
        )
        return TrainingSet(kind, manifest["settings"], training, validation)
    except (KeyError, TypeError, ValueError) as error:
        raise FusekitError(f"{path}: damaged ({error}); prepare the set again") from error


def write_set(
    kind: str,
    settings: Mapping[str, Any],
    groups: Sequence[Sequence[Path]],
    render: Render,
    to: Destination,
) -> TrainingSet:
    """Render each group of files, and split by group, so that the two parts share no picture."""
    recipe = json.dumps([FORMAT, kind, settings, to.seed]).encode()
    entries = {}
    for group in progress(groups, kind):
        # Named by content, so that a resumed run redoes exactly what has changed, and a picture
        # that is there twice can't land in both parts.
        key = hashlib.sha256(b"".join([recipe, *(path.read_bytes() for path in group)])).digest()
        path = to.folder / f"{key.hex()[:20]}{_SHARD_SUFFIX}"
        if not (to.resume and path.exists()):
            array = render(group, np.random.default_rng(list(key)))
            if array is None:
                continue
            with atomic_path(path) as temporary:
                np.save(temporary, array)
        shape, names = Shard(path, ()).open().shape, [source.name for source in group]
        entries[path.name] = {"file": path.name, "shape": shape, "sources": names}
    if len(entries) < 2:
        raise FusekitError(
            f"{groups[0][0].parent}: a set needs at least 2 different usable pictures, "
            f"one of them for validation; found {len(entries)}"
        )
    listed = list(entries.values())
    held_out = min(max(round(to.validation * len(listed)), 1), len(listed) - 1)
    order = np.random.default_rng(to.seed).permutation(len(listed))
    manifest = {"format": FORMAT, "kind": kind, "settings": settings, "seed": to.seed}
    manifest["validation"] = [listed[index] for index in sorted(order[:held_out])]
    manifest["training"] = [listed[index] for index in sorted(order[held_out:])]
    with atomic_path(to.folder / MANIFEST) as temporary:
        temporary.write_text(json.dumps(manifest, indent=1))
    for stale in to.folder.glob(f"*{_SHARD_SUFFIX}"):
        if stale.name not in entries:
            stale.unlink()
    return read_set(to.folder, kind)
