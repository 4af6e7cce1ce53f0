"""Sources that are ready for a method, and the way back from its result."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from fusekit.align.geometry import Size
from fusekit.align.layout import Layout
from fusekit.align.warp import Box
from fusekit.arrays import Array, Image
from fusekit.ops.scale import Scale
from fusekit.picture import Picture
from fusekit.runtime.context import Fused
from fusekit.spec import Task

if TYPE_CHECKING:
    from fusekit.ops.heat_scale import Shading


@dataclass(frozen=True, eq=False, kw_only=True)
class Scene(ABC):
    task: Task | None
    names: Sequence[str]
    """Of all sources, as they were given."""
    layout: Layout
    whole_size: Size
    """Of the reference."""
    box: Box
    """The part of the reference that the method sees."""
    notes: Sequence[str] = ()
    """What was assumed about the sources, for the user to hear."""

    @property
    def size(self) -> Size:
        rows, columns = self.box
        return columns.stop - columns.start, rows.stop - rows.start

    @property
    def positions(self) -> tuple[int, ...]:
        """For each of the frames, its index among all sources."""
        return tuple(self.layout.placements)

    @property
    def units(self) -> Scale | None:
        """The scale of the result, where it is in its sources' own units."""
        return None

    @property
    def shading(self) -> "Shading | None":
        return None

    @property
    @abstractmethod
    def is_8_bit(self) -> bool:
        """Whether all the sources that have been read are."""

    @abstractmethod
    def frames(self) -> Sequence[Image]:
        """What the method sees: one shape, all grey or all RGB, from 0 to 1."""

    @abstractmethod
    def restore(self, result: Image) -> Picture:
        """Give the method's result the sources' colour, units, matte and metadata."""

    def finish(self, fused: Fused) -> Picture:
        """The restored result, with its legend where it has one."""
        return self.restore(fused.image)

    @abstractmethod
    def aligned(self, index: int) -> Picture:
        """A source on the reference's pixels, in its own units."""

    @abstractmethod
    def scored(self) -> Iterator[Array]:
        """The frames that a result is measured against: in colour, at their type's full range."""

    def part_of(self, result: Array) -> Array:
        """What the frames show of a restored result."""
        return result

    def maps(self) -> Mapping[str, Picture]:
        """Measurements that `--maps` saves beside the method's maps, as TIFF."""
        return {}

    def facts(self) -> dict[str, Any]:
        """For `--json` and the record. With the options, they make this scene again."""
        left_out = [n + 1 for n in range(len(self.names)) if n not in self.layout.placements]
        return {"task": self.task, "layout": {**self.layout.as_json(), "left_out": left_out}}
