"""What a method gets beside its sources, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from isal.isal_zlib import compress, decompress

from fusekit.arrays import Array, Image, from_unit
from fusekit.spec import Task

if TYPE_CHECKING:
    from fusekit.ops.heat_scale import Legend, Shading
    from fusekit.runtime.tiling import Tile


class Network(Protocol):
    """A trained network on some device: float32 NCHW arrays in, a list of such arrays out."""

    architecture: dict[str, Any]
    """The arguments that the network was built from, as its weights record them."""

    def __call__(self, *inputs: Array) -> list[Array]: ...


class Maps(Mapping[str, Array]):
    """Pictures by name. Floats from 0 to 1 become 8 bits, and integers stay as they are.

    They are held packed, since a deep stack has one for each frame, and those are mostly empty.
    """

    def __init__(self) -> None:
        self._packed: dict[str, tuple[bytes, np.dtype[Any], tuple[int, ...]]] = {}

    def __setitem__(self, name: str, picture: Array) -> None:
        pixels = from_unit(picture, np.uint8) if picture.dtype.kind == "f" else picture
        self._packed[name] = compress(pixels.tobytes(), 1), pixels.dtype, pixels.shape

    def __getitem__(self, name: str) -> Array:
        packed, dtype, shape = self._packed[name]
        return np.frombuffer(decompress(packed), dtype).reshape(shape)

    def __iter__(self) -> Iterator[str]:
        return iter(self._packed)

    def __len__(self) -> int:
        return len(self._packed)


@dataclass(frozen=True)
class Fused:
    """What a method returns in place of a bare image, where it has more to give."""

    image: Image
    maps: Mapping[str, Array] = field(default_factory=dict)
    """For `--maps`, as `Maps` takes them."""
    legend: "Legend | None" = None


@dataclass(frozen=True)
class Context:
    task: Task | None = None
    """None where a method serves several tasks and the user named none."""
    loaded_network: Network | None = None
    wants_maps: bool = False
    steady: Callable[[Array], Array] = np.asarray
    """In a clip, the running mean of a measure of the whole picture. Call it at most once."""
    positions: tuple[int, ...] = ()
    """For each source, its index among the frames that the user gave. Some may be left out."""
    count: int = 0
    """The number of those frames."""
    reference: int = 0
    """The index, among the sources, of the one that the others were moved to."""
    shading: "Shading | None" = None
    """For a method that paints heat, whose first source holds places on this scale."""
    threads: int = 1
    """How many the method may keep busy."""
    kept: Maps = field(default_factory=Maps)

    @property
    def network(self) -> Network:
        assert self.loaded_network, "only a method whose spec has a model gets a network"
        return self.loaded_network

    def network_for(self, tile: "Tile") -> Network:
        """For tiles that run side by side on `threads`: they do best with one thread each."""
        return (
            self.network if tile.is_whole else getattr(self.network, "on_one_thread", self.network)
        )

    def keep(self, name: str, picture: Array) -> None:
        """Add a map to those that the method returns."""
        if self.wants_maps:
            self.kept[name] = picture
