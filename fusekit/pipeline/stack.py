"""Frames from one camera, brought to one place and brightness as they stream by."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from fusekit.align.layout import Layout
from fusekit.align.margins import exposure_curve
from fusekit.align.warp import shared_box
from fusekit.arrays import Array, Image, from_unit, peak_of, to_unit
from fusekit.io import georeference
from fusekit.ops.colour import relit, unit_luma, with_luma_under_colour
from fusekit.ops.scale import Scale
from fusekit.picture import Picture
from fusekit.pipeline.frames import Frames
from fusekit.pipeline.holes import Patchwork
from fusekit.pipeline.placing import Placer, unblemished, with_channels
from fusekit.pipeline.scene import Scene
from fusekit.pipeline.shots import Shots
from fusekit.spec import MethodSpec, Task
from fusekit.threads import each_strip, threads_for

# Larger frames are not prepared while the method works, which would hold two more of them.
_READ_AHEAD_BYTES = 80 * 2**20


@dataclass(frozen=True, eq=False, kw_only=True)
class StackScene(Scene):
    shots: Shots
    reference: Picture
    eyes: Scale | None
    """From the sources' units to the method's. None where those are at full range."""
    crop: bool
    vivid: bool
    """Whether colour is the reading of a scan, which must not fade where the result is bright."""
    any_type: bool
    """Whether the method takes frames of whole numbers as they are."""
    _placed: dict[int, Picture] = field(default_factory=dict)
    _holed: list[Picture] = field(default_factory=list)
    """The first frame that was seen to have holes."""

    @classmethod
    def of(
        cls,
        shots: Shots,
        layout: Layout,
        task: Task | None,
        *,
        crop: bool,
        method: MethodSpec | None,
    ) -> "StackScene":
        reference = unblemished(shots, layout, layout.reference)
        if not shots.has_colour:  # A blank frame of a colour stack reads as grey.
            shots[0]
        any_scale = method is not None and method.any_scale
        is_for_scans = method is not None and Task.MEDICAL in method.best_for
        moved = [p.transform for p in layout.placements.values() if not p.transform.is_identity]
        return cls(
            task=task,
            names=shots.names,
            layout=layout,
            whole_size=shots.size,
            box=shared_box([move.outline(shots.size) for move in moved if crop], shots.size),
            notes=shots.notes,
            shots=shots,
            reference=reference,
            crop=crop,
            any_type=method is not None and method.any_type,
            vivid=is_for_scans and task in (Task.MEDICAL, None),
            eyes=shots.scale.straight() if shots.scale and any_scale else shots.scale,
        )

    @property
    def units(self) -> Scale | None:
        return self.shots.scale

    @property
    def is_8_bit(self) -> bool:
        return self.shots.dtypes == {np.dtype(np.uint8)}

    def frames(self) -> Sequence[Image]:
        if len(self.names) == 2:
            if self._colour is not None:
                return list(map(unit_luma, self._pair))
            return self._pair if self.any_type else list(map(to_unit, self._pair))
        positions, colour = self.positions, self.shots.has_colour

        def make(number: int) -> Array:
            return with_channels(self._shown(positions[number]), colour=colour)

        if self.any_type:
            # One thread can warp frames as fast as several, but not decode them.
            threads = min(self.shots.threads, threads_for(4 * self.shots.frame_bytes))
            return Frames(len(positions), make, threads=1 if self.shots.keeps else threads)
        return Frames(len(positions), make, to_unit, self.shots.frame_bytes < _READ_AHEAD_BYTES)

    def restore(self, result: Image) -> Picture:
        dtype = np.result_type(*self.shots.dtypes)
        if len(self.names) == 2 and self._colour is not None:
            result = self._coloured(result, self._colour, dtype)
        matte = self._patchwork.alpha[self.box] if self._holed else None
        picture = replace(
            self.reference,
            name="fused",
            metadata=georeference.cropped(self.reference.metadata, self.box),
            alpha=None if matte is None or matte.min() == 255 else matte,
            no_data=self._holed[0].no_data if self._holed and self.eyes else None,
        )
        if not (self.eyes and self.units):
            white = picture.white if dtype == picture.pixels.dtype else None
            pixels = from_unit(result, dtype) if result.dtype.kind == "f" else result
            return replace(picture, pixels=pixels, white=white)
        return replace(
            picture,
            pixels=self.eyes.restored(result, dtype),
            unit=self.units.unit,
            black=self.units.black,
            white=self.units.white,
            white_is_assumed=self.reference.white != self.units.white,
        )

    def aligned(self, index: int) -> Picture:
        if index in self._placed:
            return self._placed[index]
        picture = self._moved(index)
        pixels, alpha = picture.pixels, picture.alpha
        if alpha is not None:
            self._holed[:] = self._holed or [replace(picture, pixels=np.empty(0), alpha=None)]
            filling = with_channels(self._patchwork.pixels, colour=pixels.ndim == 3)
            if self.task is Task.EXPOSURE and alpha.any():
                theirs, own = (plane[alpha > 0][:, None] for plane in (filling, pixels))
                filling = exposure_curve(theirs, own)(filling)
            elif not self.eyes:
                filling = filling * peak_of(pixels.dtype)
            pixels, alpha = self._patchwork.mended(pixels, alpha, filling), alpha[self.box]
        picture = replace(picture, pixels=np.ascontiguousarray(pixels[self.box]), alpha=alpha)
        if self.shots.keeps:
            self._placed[index] = picture
            self.shots.forget(index)
        return picture

    def scored(self) -> Iterator[Array]:
        for index in self.positions:
            pixels = self.aligned(index).pixels
            yield self.units.clipped().shown(pixels) if self.units else pixels

    def _shown(self, index: int) -> Array:
        pixels = self.aligned(index).pixels
        return self.eyes.shown(pixels) if self.eyes else pixels

    @cached_property
    def _pair(self) -> list[Array]:
        return [self._shown(index) for index in self.positions]

    @property
    def _colour(self) -> Array | None:
        """Of a grey and a colour picture, whose lumas are fused, the one with the colour."""
        first, second = self._pair
        return None if first.ndim == second.ndim else max(self._pair, key=np.ndim)

    def _coloured(self, grey: Image, colour: Array, dtype: np.dtype[np.generic]) -> Array:
        """In floats, unless `colour` has the result's type already."""
        if self.vivid and (self.task is not None or _is_false_colour(colour)):
            return with_luma_under_colour(to_unit(colour), grey)
        colour = colour if colour.dtype == dtype and not self.eyes else to_unit(colour)
        result = np.empty(colour.shape, colour.dtype)
        each_strip(
            lambda rows: np.copyto(result[rows], relit(colour[rows], grey[rows])), grey.shape
        )
        return result

    @cached_property
    def _patchwork(self) -> Patchwork:
        def alike(picture: Picture) -> Picture:
            pixels = with_channels(picture.pixels, colour=self.shots.has_colour)
            return replace(picture, pixels=pixels if self.eyes else to_unit(pixels))

        return Patchwork.of(alike(self._moved(index)) for index in self.positions)

    def _moved(self, index: int) -> Picture:
        picture = Placer(self.shots, self.layout, self.reference, self.task, self.crop)(index)
        # Only the reference's place on the map holds for the reference's pixels.
        place = georeference.cropped(self.reference.metadata, self.box).georeference
        return replace(picture, metadata=replace(picture.metadata, georeference=place))


def _is_false_colour(image: Array) -> bool:
    """A scan's palette is strongly coloured nearly wherever it is lit, and a photograph seldom."""
    sample = to_unit(image[::4, ::4])
    chroma = np.ptp(sample, axis=2)[sample.max(axis=2) > 0.1]
    return bool(np.count_nonzero(chroma > 0.5) > 0.08 * len(chroma))
