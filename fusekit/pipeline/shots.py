"""The frames of a stack, brought to one size, colour space and scale as they are decoded."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fusekit.align.geometry import size_of
from fusekit.errors import FusekitError
from fusekit.io.colour_spaces import in_space_of
from fusekit.ops.scale import Scale, Spread, assumption, for_viewing, is_full_range, sample_type
from fusekit.picture import Picture, Unit
from fusekit.pipeline.holes import with_holes_closed
from fusekit.pipeline.sources import Reader, sized_like
from fusekit.spec import Task
from fusekit.threads import map_ahead, threads_for

# A stack up to this size is decoded and resampled once. A larger one is read again on each pass,
# unless it has only the three frames that streaming would hold too.
_KEPT_BYTES = 96 * 2**20


class Shots:
    """Frames of one kind keep their own units. Of several kinds, each is scaled to full range."""

    def __init__(
        self, readers: Sequence[Reader], first: int, task: Task | None, bits: int | None
    ) -> None:
        """`first` is the frame whose size and colour space the others get."""
        self.names = [reader.name for reader in readers]
        self._readers, self._bits = readers, bits
        self._model = readers[first]()
        self.size = size_of(self._model.pixels)
        self.frame_bytes = self._model.pixels.nbytes
        self.keeps = len(readers) <= 3 or len(readers) * self.frame_bytes < _KEPT_BYTES
        # A video that is read out of order is decoded again from its last key frame.
        self.threads = 1 if readers[0].is_filmed else threads_for(self.frame_bytes)
        self.dtypes: set[np.dtype[np.generic]] = set()
        self.has_colour = False
        self.notes: list[str] = []
        self._unscaled, self._ready = {first: self._model}, dict[int, Picture]()
        self._own_scales: dict[int, Scale] = {}
        self.scale: Scale | None = None
        """That of all frames, where they keep their own units."""
        # Nothing can lie beyond a white that is the type's peak, so no stack need be read for it.
        known = [read() for read in readers] if len(readers) == 2 else [self._model]
        if not all(_fills_its_type(picture, bits) for picture in known):
            self._survey(task)
        self._ready[first] = self[first]

    def __len__(self) -> int:
        return len(self._readers)

    def __getitem__(self, index: int) -> Picture:
        if index in self._ready:
            return self._ready[index]
        picture = with_holes_closed(self._decode(index))
        self._unscaled.pop(index, None)
        if self.scale is None:
            picture = self._at_full_range(index, picture)
        elif sample_type(picture).kind == "i":  # Read as unsigned where none is negative.
            picture = replace(picture, pixels=picture.pixels.astype(np.float32, copy=False))
        self.dtypes.add(picture.pixels.dtype)
        self.has_colour |= picture.pixels.ndim == 3
        if self.keeps:
            self._ready[index] = picture
        return picture

    def forget(self, index: int) -> None:
        self._ready.pop(index, None)

    def _decode(self, index: int) -> Picture:
        if index in self._unscaled:
            return self._unscaled[index]
        return in_space_of(sized_like(self._readers[index](), self._model), self._model)

    def _at_full_range(self, index: int, picture: Picture) -> Picture:
        if not (scale := self._own_scales.get(index)):
            if _kind(picture, 65535) == _kind(self._model, 65535):
                return picture
            scale = Scale.of(picture, self._bits).clipped()
            self.notes += assumption(picture.name, scale)
        return for_viewing(picture, scale)

    def _survey(self, task: Task | None) -> None:
        """Frames of one kind share a scale, or a dim one would be brightened on its own."""
        looks = list(map_ahead(self._look_at, range(len(self)), self.threads))
        seen = {index: (like, spread) for index, (like, spread) in enumerate(looks) if spread}
        if not seen:
            raise FusekitError(f"{self.names[0]}: every pixel is NaN, infinite or transparent")
        groups: dict[object, list[int]] = {}
        apart = len(seen) == len(self) == 2 and self._are_unlike(list(seen.values()), task)
        whites = {like.white for like, _ in seen.values() if like.white}
        if len(whites) > 1 and not all(np.log2(white + 1).is_integer() for white in whites):
            # Some programs put each frame's own brightest value there.
            seen = {i: (replace(like, white=None), spread) for i, (like, spread) in seen.items()}
        stated = max(whites, default=0)
        # Where only some frames state a white, it doesn't hold for all: those that don't go first.
        for index, (like, _) in sorted(seen.items(), key=lambda look: bool(look[1][0].white)):
            groups.setdefault(index if apart else _kind(like, stated), []).append(index)
        is_mixed, is_medical = len(groups) > 1, task is Task.MEDICAL
        for first, *others in groups.values():
            spread = Spread.over(seen[index][1] for index in (first, *others))
            scale = Scale.fitting(seen[first][0], spread, self._bits, snug=is_mixed and is_medical)
            self.notes += assumption(self.names[first] + (" and others" if others else ""), scale)
            if not is_mixed:
                self.scale = scale
                return
            if scale.unit is Unit.HOUNSFIELD:  # What lies below air is padding.
                scale = replace(scale, lowest=-1000)
            elif not is_medical:  # There, a small bright spot may be what matters most.
                scale = scale.clipped()
            self._own_scales |= dict.fromkeys((first, *others), scale)

    def _look_at(self, index: int) -> tuple[Picture, Spread | None]:
        picture = self._decode(index)
        if self.keeps:
            self._unscaled[index] = picture
        return replace(picture, pixels=picture.pixels[:1, :1].copy(), alpha=None), Spread.of(
            picture
        )

    def _are_unlike(self, pair: Sequence[tuple[Picture, Spread]], task: Task | None) -> bool:
        """A pair may come from two scanners or programs, each with its own idea of white."""
        first, second = (Scale.fitting(like, spread, self._bits) for like, spread in pair)
        if (first.unit is Unit.HOUNSFIELD) != (second.unit is Unit.HOUNSFIELD):
            return True
        dim, bright = sorted(spread.mean for _, spread in pair)
        if task is Task.EXPOSURE or first.white == second.white or not bright > 4 * dim:
            return False
        dim, bright = sorted((pair[0][1].mean / first.white, pair[1][1].mean / second.white))
        return task is Task.MEDICAL or bright < 2 * dim


def _kind(picture: Picture, usual_white: float) -> object:
    return sample_type(picture), picture.white or usual_white, picture.unit


def _fills_its_type(picture: Picture, bits: int | None) -> bool:
    if is_full_range(picture, bits):
        return True
    spread = Spread.of(picture) if sample_type(picture) == np.uint16 else None
    return spread is not None and Scale.fitting(picture, spread, bits).white == 65535
