"""Images that are made on each access, so that memory doesn't grow with their number."""

from collections.abc import Callable, Iterator, Sequence
from typing import overload

from fusekit.arrays import Array
from fusekit.threads import map_ahead


class Frames(Sequence[Array]):
    """`threads` make the next few while one is used. Those wait unconverted, in less memory."""

    def __init__(
        self,
        count: int,
        make: Callable[[int], Array],
        convert: Callable[[Array], Array] = lambda pixels: pixels,
        threads: int = 0,
    ) -> None:
        self._indices, self._make, self._convert = range(count), make, convert
        self._threads = threads

    def __iter__(self) -> Iterator[Array]:
        if not self._threads:
            return map(self.__getitem__, self._indices)
        return map(self._convert, map_ahead(self._make, self._indices, self._threads))

    def __len__(self) -> int:
        return len(self._indices)

    @overload
    def __getitem__(self, index: int) -> Array: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Array]: ...
    def __getitem__(self, index: int | slice) -> Array | Sequence[Array]:
        if isinstance(index, slice):
            chosen = self._indices[index]
            return Frames(
                len(chosen), lambda n: self._make(chosen[n]), self._convert, self._threads
            )
        return self._convert(self._make(self._indices[index]))
