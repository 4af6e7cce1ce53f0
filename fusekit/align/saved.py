"""transforms.json: for each frame, the matrix that takes its pixels to the reference's."""

import json
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from fusekit.align.geometry import Size, corners
from fusekit.arrays import Array
from fusekit.errors import FusekitError

FORMAT = 1
TRANSFORMS_FILE = "transforms.json"


@dataclass(frozen=True)
class Transforms:
    reference: str
    matrices: dict[str, Array]
    sizes: dict[str, Size] = field(default_factory=dict)
    """Of the frames that were measured, so that the matrices are not used on others."""
    left_out: tuple[str, ...] = ()
    origin: str = "the transforms"

    def as_json(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "reference": self.reference,
            "transforms": {name: matrix.tolist() for name, matrix in self.matrices.items()},
            "sizes": {name: list(size) for name, size in self.sizes.items()},
            "left_out": list(self.left_out),
        }

    def as_bytes(self) -> bytes:
        text = json.dumps(self.as_json(), indent=2, ensure_ascii=False)
        return f"{text}\n".encode(errors="backslashreplace")

    def for_stack(self, paths: Sequence[str], size: Size) -> tuple[int, dict[int, Array]]:
        """The reference's index and each frame's matrix, matched by name."""
        names = short_names(paths)
        for name in names:
            if name not in self.matrices and name not in self.left_out:
                raise FusekitError(
                    f"{self.origin}: has no matrix for {name}; run `fusekit align` on these "
                    "frames, or add --task ir-visible if they come from a thermal rig"
                )
        kept = {index: name for index, name in enumerate(names) if name in self.matrices}
        if self.reference not in names or len(kept) < 2:
            raise FusekitError(
                f"{self.origin}: needs its reference, {self.reference}, and another of its frames"
            )
        matrices = {
            index: self._between(name, size, self.reference) for index, name in kept.items()
        }
        return names.index(self.reference), matrices

    def for_rig(self, paths: Sequence[str], infrared: Size, visible: Size) -> Array:
        """From infrared to visible pixels. A rig's later pictures have other names."""
        if len(self.matrices) != 2:
            raise FusekitError(
                f"{self.origin}: has {len(self.matrices)} frames, where a rig has 2; "
                "make it with `fusekit align IR VISIBLE --task ir-visible`"
            )
        names = short_names(paths)
        if set(names) != set(self.matrices):
            names = sorted(self.matrices, key=lambda name: name == self.reference)
        self._check_size(names[1], visible)
        return self._between(names[0], infrared, names[1])

    def _between(self, name: str, size: Size, target: str) -> Array:
        self._check_size(name, size)
        matrix: Array = np.linalg.inv(self.matrices[target]) @ self.matrices[name]
        depths = corners(size) @ matrix[2, :2] + matrix[2, 2]
        if depths.min() <= 0 <= depths.max():
            raise FusekitError(
                f"{self.origin}: the matrix of {name} folds the frame over; "
                "write it row by row, with the shift in the last column"
            )
        matrix /= matrix[2, 2]
        return matrix

    def _check_size(self, name: str, size: Size) -> None:
        if np.abs(np.subtract(self.sizes.get(name, size), size)).max() > 2:
            raise FusekitError(
                "{}: was made for {} at {}×{}, not {}×{}; run `fusekit align` at this size".format(
                    self.origin, name, *self.sizes[name], *size
                )
            )


def short_names(paths: Sequence[str]) -> list[str]:
    """Each file's name, with as many of its folders as tell it from the others."""
    parts = [PurePath(os.path.abspath(path)).parts[1:] for path in paths]  # noqa: PTH100
    names = [part[-1] for part in parts]
    for depth in range(2, max(map(len, parts)) + 1):
        counts = Counter(zip(names, parts, strict=True))
        shared = Counter(name for name, _ in counts)
        names = [
            "/".join(p[-depth:]) if shared[n] > 1 else n for n, p in zip(names, parts, strict=True)
        ]
    return names


def read_transforms(given: str | Path | dict[str, Any]) -> Transforms:
    """Read a file, the one in a folder that `fusekit align` wrote, or a record's copy of one."""
    if isinstance(given, dict):
        try:
            return _parse(given, "the recorded transforms")
        except ValueError as error:
            raise FusekitError(f"the recorded transforms are damaged: {error}") from error
    path = Path(given, TRANSFORMS_FILE) if Path(given).is_dir() else Path(given)
    try:
        return _parse(json.loads(path.read_bytes(), object_pairs_hook=_unique), str(path))
    except OSError as error:
        raise FusekitError(f"{path}: cannot be read: {error.strerror}") from error
    except (json.JSONDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise FusekitError(f"{path}: is not valid JSON: {error}") from error
    except ValueError as error:
        raise FusekitError(f"{path}: {error}; `fusekit align` writes a valid file") from error


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise ValueError(f'"{key}" appears {count} times')
    return dict(pairs)


def _parse(content: Any, origin: str) -> Transforms:
    if isinstance(content, dict) and content.get("format", FORMAT) not in (FORMAT, str(FORMAT)):
        raise FusekitError(
            f"{origin}: has format {content['format']!r}, and this fusekit reads format {FORMAT}; "
            "upgrade fusekit, or run `fusekit align` again"
        )
    match content:
        case {"reference": str(reference), "transforms": dict(given)}:
            matrices = {name: _matrix(name, rows) for name, rows in given.items()}
            matrices.setdefault(reference, np.eye(3))
        case _:
            raise ValueError('expected {"reference": NAME, "transforms": {NAME: MATRIX}}')
    try:
        sizes = {name: (int(w), int(h)) for name, (w, h) in content.get("sizes", {}).items()}
        left_out = tuple(map(str, content.get("left_out", ())))
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise ValueError('"sizes" must hold [width, height] pairs, and "left_out" names') from None
    return Transforms(reference, matrices, sizes, left_out, origin)


def _matrix(name: str, rows: Any) -> Array:
    try:
        matrix = np.array(rows, dtype=float)
    except (OverflowError, TypeError, ValueError):
        matrix = np.empty(0)
    if matrix.shape != (3, 3) or not np.isfinite(matrix).all():
        raise ValueError(f"the matrix of {name} is not 3 rows of 3 numbers")
    if np.linalg.matrix_rank(matrix) < 3:
        raise ValueError(f"the matrix of {name} has no inverse")
    return matrix
