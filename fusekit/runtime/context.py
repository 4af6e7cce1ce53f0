"""What a method gets beside its sources."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from fusekit.arrays import Array
from fusekit.spec import Task


class Network(Protocol):
    """A trained network on some device: float32 NCHW arrays in, a list of such arrays out."""

    architecture: dict[str, Any]
    """The arguments that the network was built from, as its weights record them."""

    def __call__(self, *inputs: Array) -> list[Array]: ...


@dataclass(frozen=True)
class Context:
    task: Task | None = None
    """None where a method serves several tasks and the user named none."""
    loaded_network: Network | None = None
    save_map: Callable[[str, Array], None] | None = None
    """Set under `--maps`. Floats from 0 to 1 become 8-bit pictures; integers are kept as data."""
    steady: Callable[[Array], Array] = np.asarray
    """In a clip, the running mean of a measure of the whole picture. Call it at most once."""

    @property
    def network(self) -> Network:
        assert self.loaded_network, "only a method whose spec has a model gets a network"
        return self.loaded_network

    def keep(self, name: str, picture: Array) -> None:
        """Offer an intermediate map to `--maps`."""
        if self.save_map:
            self.save_map(name, picture)
