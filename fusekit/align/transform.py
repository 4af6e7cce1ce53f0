"""Where one picture's pixels lie in another."""

from dataclasses import dataclass, replace
from dataclasses import field as default
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from fusekit.align.bends import Distortion, ShiftField
from fusekit.align.geometry import Size, corners, magnification, project, shift, size_of
from fusekit.align.warp import Box, border, in_strips, lattice
from fusekit.arrays import Array, Image

_POINTS_A_SIDE = 32


@dataclass(frozen=True, eq=False)
class Transform:
    """From a source's pixel centres (x, y) to the reference's. By default, the identity.

    A point passes through the field, then the lens, then the matrix.
    """

    matrix: Array = default(default_factory=lambda: np.eye(3))
    lens: Distortion | None = None
    field: ShiftField | None = None

    @property
    def bends(self) -> list[Distortion | ShiftField]:
        return [bend for bend in (self.field, self.lens) if bend]

    @cached_property
    def is_identity(self) -> bool:
        return not self.bends and bool(np.allclose(self.matrix, np.eye(3)))

    def then(self, matrix: Array) -> "Transform":
        """This one, followed by a 3×3 matrix."""
        return replace(self, matrix=matrix @ self.matrix)

    def forward(self, points: Array) -> Array:
        for bend in self.bends:
            points = bend.forward(points)
        return project(self.matrix, points)

    def backward(self, points: Array) -> Array:
        """From the reference's pixels to the source's."""
        points = project(np.linalg.inv(self.matrix), points)
        for bend in self.bends[::-1]:
            points = bend.backward(points)
        return points

    def nearest_matrix(self) -> Array:
        """The 3×3 matrix that comes closest over the whole frame."""
        if not self.bends:
            return self.matrix
        points = lattice(self.bends[0].size)
        return cv2.findHomography(points, self.forward(points))[0]

    def outline(self, source: Size) -> Array:
        """Where a source's border lands: as many points for each side, each from its corner."""
        return self.forward(border(source, _POINTS_A_SIDE if self.bends else 1))

    def warp(self, pixels: Array, box: Box, interpolation: int = cv2.INTER_CUBIC) -> Array:
        """Resample once onto `box` of the reference, in the pixels' type. The border repeats."""
        rows, columns = box
        matrix = shift(-columns.start, -rows.start) @ self.matrix
        shrink = 1 / magnification(matrix, size_of(pixels))
        if shrink > 1.3:
            pixels = cv2.GaussianBlur(pixels, (0, 0), 0.4 * np.sqrt(shrink**2 - 1))
        size = columns.stop - columns.start, rows.stop - rows.start
        if not self.bends:
            return cv2.warpPerspective(
                pixels, matrix, size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE
            )
        moved = np.empty((size[1], size[0], *pixels.shape[2:]), pixels.dtype)
        for strip, x, y in in_strips(self.backward, box):
            cv2.remap(pixels, x, y, interpolation, moved[strip], cv2.BORDER_REPLICATE)
        return moved

    def coverage(self, source: Size, target: Size, box: Box, feather: float) -> Image:
        """Over `box`: 0 outside the source, rising to 1 within `feather` pixels of its edge.

        An edge that leaves a gap narrower than `feather` fades as fast as the gap is narrow.
        """
        scale, ends = magnification(self.matrix, source), corners(source)[::2]

        def depths(points: Array) -> Array:
            """How far inside the source's [[left, top], [right, bottom]], in target pixels."""
            inside: Array = (self.backward(points)[..., None, :] - ends) * [[scale], [-scale]]
            return inside

        gaps = -depths(border(target, _POINTS_A_SIDE)).min(axis=0)

        def ramps(points: Array) -> Array:
            rising = np.where(gaps > 0.5, depths(points) / gaps.clip(0.5, max(feather, 0.5)), 1e6)
            return np.asarray(np.minimum(rising[..., 0, :], rising[..., 1, :]))

        share = np.empty([part.stop - part.start for part in box], np.float32)
        for strip, across, down in in_strips(ramps, box) if share.size else ():
            np.clip(cv2.min(across, down), 0, 1, out=share[strip])
        return share

    def as_json(self) -> Any:
        """The matrix's rows, where it says all."""
        parts = {"lens": self.lens, "field": self.field}
        bends = {name: bend.as_json() for name, bend in parts.items() if bend}
        return {"matrix": self.matrix.tolist(), **bends} if bends else self.matrix.tolist()

    @classmethod
    def from_json(cls, content: Any) -> "Transform":
        """Raises ValueError, with a phrase that follows the transform's name."""
        parts = content if isinstance(content, dict) else {"matrix": content}
        if unknown := sorted(parts.keys() - {"matrix", "lens", "field"}):
            raise ValueError(f'has an unknown part, "{unknown[0]}"')
        try:
            matrix = np.array(parts.get("matrix"), dtype=float)
        except (OverflowError, TypeError, ValueError):
            matrix = np.empty(0)
        if matrix.shape != (3, 3) or not np.isfinite(matrix).all():
            raise ValueError("is not 3 rows of 3 numbers")
        if np.linalg.matrix_rank(matrix) < 3:
            raise ValueError("has no inverse")
        return cls(
            matrix,
            Distortion.from_json(parts["lens"]) if "lens" in parts else None,
            ShiftField.from_json(parts["field"]) if "field" in parts else None,
        )


IDENTITY = Transform()
