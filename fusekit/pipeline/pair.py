"""An infrared frame laid over a visible one.

The method gets only the box around the thermal view, so it never sees that view's edge. Its result
fades into the visible picture there.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import cv2
import numpy as np

from fusekit.align.geometry import size_of
from fusekit.align.layout import Layout
from fusekit.align.transform import Transform
from fusekit.align.warp import bounding_box, shared_box
from fusekit.arrays import Array, Image, at_depth, from_unit, strips, to_unit
from fusekit.io import georeference
from fusekit.ops import thermal
from fusekit.ops.colour import blended, relit, unit_luma, with_luma
from fusekit.ops.palettes import KnownPalette
from fusekit.ops.scale import Scale, assumption, for_viewing, is_full_range
from fusekit.ops.weighting import spread
from fusekit.picture import Metadata, Picture, Role, Unit
from fusekit.pipeline.heat import heat_of, measured
from fusekit.pipeline.holes import opacity, presence, with_holes_closed
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.scene import Scene
from fusekit.pipeline.sources import nearly_one_size, sized_like
from fusekit.spec import Task
from fusekit.threads import each_strip

_FEATHER_SHARE = 0.04


@dataclass(frozen=True, eq=False, kw_only=True)
class PairScene(Scene):
    infrared: Picture
    visible: Picture
    options: InputOptions
    light: Scale
    """Of the visible picture."""
    curve: thermal.Curve | None = None
    """Of the infrared one, where it is not fitted to this frame alone."""
    share: Image | None
    """Over `box`, how much of the result is fused. None where all of the picture is."""
    palette: KnownPalette | None = None
    """That the infrared source was drawn in."""
    hides_seam: bool = False
    """Whether the result's greys may change, so as to meet the photo's around `box`."""
    any_type: bool = False
    """Whether the method takes frames as they are stored, colour and all."""

    @classmethod
    def of(cls, pair: Sequence[Picture], layout: Layout, task: Task, options: InputOptions) -> Self:
        """The visible picture is the layout's reference."""
        infrared, visible = pair[1 - layout.reference], pair[layout.reference]
        transform = layout.placements[1 - layout.reference].transform
        sizes = size_of(infrared.pixels), size_of(visible.pixels)
        box, share = shared_box([], sizes[1]), None
        if _is_registered(transform, infrared, visible):
            infrared = sized_like(infrared, visible)
        elif options.crop:
            box = shared_box([transform.outline(sizes[0])], sizes[1])
        else:
            box = bounding_box(transform.outline(sizes[0]), sizes[1])
            feather = _FEATHER_SHARE * min(part.stop - part.start for part in box)
            seen = transform.coverage(*sizes, box, feather)
            if seen.shape != sizes[1][::-1] or seen.min() < 1:
                share = seen
                for rows in strips(seen.shape):
                    share[rows] *= seen[rows] * (3 - 2 * seen[rows])
        light = Scale.of(visible, options.bits).clipped()
        return cls(
            task=task,
            names=[picture.name for picture in pair],
            layout=layout,
            whole_size=sizes[1],
            box=box,
            notes=assumption(visible.name, light),
            infrared=with_holes_closed(infrared),
            visible=with_holes_closed(visible),
            options=options,
            light=light,
            share=share,
        )

    def following(
        self, infrared: Picture, visible: Picture, curve: thermal.Curve | None, light: Scale
    ) -> Self:
        """The next frames of a clip, in this geometry."""
        infrared = with_holes_closed(sized_like(infrared, self.infrared))
        visible = with_holes_closed(visible)
        return replace(self, infrared=infrared, visible=visible, curve=curve, light=light)

    @property
    def transform(self) -> Transform:
        return self.layout.placements[1 - self.layout.reference].transform

    @property
    def positions(self) -> tuple[int, ...]:
        return 1 - self.layout.reference, self.layout.reference

    @property
    def is_8_bit(self) -> bool:
        return self.infrared.pixels.itemsize == self.visible.pixels.itemsize == 1

    def placed(self, values: Array) -> Array:
        """Something on the thermal sensor's pixels, over `box` of the visible frame."""
        return values if self._is_in_place else self.transform.warp(values, self.box)

    def frames(self) -> Sequence[Image]:
        photo = self._whole[self.box]
        if not self.any_type:
            return [self._heat, unit_luma(photo)]
        return [self.infrared.pixels if self._is_heat_as_stored else self._heat, photo]

    def restore(self, result: Image) -> Picture:
        """In strips, since floats for a whole photo take more time than the method does."""
        share, light, alpha = self.share, None, None
        if self.infrared.alpha is not None:
            share = self.placed(presence(self.infrared.alpha)) * (1 if share is None else share)
        if self.visible.alpha is not None:
            light = presence(self.visible.alpha)[self.box]
            alpha = self._cropped(np.maximum(self.visible.alpha, self._thermal_alpha()))
        deepest = np.result_type(self.infrared.pixels, self.visible.pixels)
        dtype = self.visible.pixels.dtype if self.infrared.role is Role.THERMAL else deepest
        photo = self._whole[self.box]
        if self.hides_seam and self.share is not None:
            from fusekit.pipeline.seam import levelled

            result = levelled(result, photo, self.share)
        is_colour = photo.ndim == 3 or result.ndim == 3 or bool(self.options.palette)
        whole = self._canvas(dtype, is_colour)
        inside = whole if self.options.crop else whole[self.box]
        is_plain = photo.dtype == dtype and light is None and not self.options.palette
        heat = None if is_plain else self._heat

        def fill(rows: slice) -> None:
            grey, seen = to_unit(result[rows]), None if share is None else share[rows]
            if heat is None:
                inside[rows] = relit(photo[rows], grey, seen)
                return
            colour = to_unit(photo[rows])
            fused = with_luma(colour, grey)
            if self.options.palette:
                fused = thermal.tinted(fused, heat[rows], self.options.palette)
            if light is not None:
                # Where the photo has no data, the heat shows alone. Its own greys would look
                # hotter or colder than those of a method that has set a tone.
                fused = blended(fused, grey if self.hides_seam else heat[rows], light[rows])
            inside[rows] = from_unit(blended(fused, colour, seen), dtype)

        each_strip(fill, inside.shape)
        return Picture(
            whole,
            "fused",
            self._on_map(self.visible.metadata),
            Unit.LIGHT,
            alpha=None if alpha is None or alpha.min() == 255 else alpha,
            pixel_size=self.visible.pixel_size,
        )

    def aligned(self, index: int) -> Picture:
        """Outside its view, the infrared is 0, or NaN for floats."""
        if index == self.layout.reference:
            alpha = None if self.visible.alpha is None else self._cropped(self.visible.alpha)
            pixels, tags = self._cropped(self.visible.pixels), self._on_map(self.visible.metadata)
            return replace(self.visible, pixels=pixels, metadata=tags, alpha=alpha)
        values = self.infrared.pixels
        missing = np.nan if values.dtype.kind == "f" else 0
        whole = np.full((*self.visible.pixels.shape[:2], *values.shape[2:]), missing, values.dtype)
        seen = self._thermal_alpha()[self.box] > 0
        whole[self.box][seen] = self.placed(values)[seen]
        placed = replace(self.infrared, pixels=self._cropped(whole), alpha=None)
        tags = self._on_map(placed.metadata)
        return replace(placed, metadata=tags, pixel_size=self.visible.pixel_size)

    def scored(self) -> Iterator[Array]:
        heat = self.infrared.pixels
        if not self._is_heat_as_stored:
            heat = from_unit(self._heat, np.uint8 if heat.dtype == np.uint8 else np.uint16)
        return iter([heat, self._whole[self.box]])

    def part_of(self, result: Array) -> Array:
        return result[self.box] if result.shape[:2] == self.visible.pixels.shape[:2] else result

    @cached_property
    def _is_in_place(self) -> bool:
        return _is_registered(self.transform, self.infrared, self.visible)

    @property
    def _is_heat_as_stored(self) -> bool:
        infrared, options = self.infrared, self.options
        is_changed = options.thermal_range or options.black_hot or self.curve
        is_picture = infrared.pixels.dtype == np.uint8 and infrared.role is not Role.THERMAL
        return is_picture and is_full_range(infrared) and self._is_in_place and not is_changed

    @cached_property
    def _heat(self) -> Image:
        heat = heat_of(self.infrared, self.options, self.curve)
        placed = self.placed(heat)
        return placed if placed is heat else np.clip(placed, 0, 1, out=placed)

    @cached_property
    def _whole(self) -> Array:
        return for_viewing(self.visible, self.light).pixels

    def _thermal_alpha(self) -> Array:
        """Over the whole visible frame."""
        sizes = size_of(self.infrared.pixels), size_of(self.visible.pixels)
        alpha = np.zeros(self.visible.pixels.shape[:2], np.uint8)
        seen = self.transform.coverage(*sizes, self.box, feather=1) > 0
        alpha[self.box] = seen * self.placed(opacity(self.infrared))
        return alpha

    def _on_map(self, metadata: Metadata) -> Metadata:
        """With the result's place: the photo's, or that of an infrared frame on its very pixels."""
        place = self.visible.metadata.georeference
        if not place and self._is_in_place:
            place = self.infrared.metadata.georeference
        metadata = replace(metadata, georeference=place)
        return georeference.cropped(metadata, self.box) if self.options.crop else metadata

    def _cropped(self, whole: Array) -> Array:
        return whole[self.box] if self.options.crop else whole

    def _canvas(self, dtype: np.dtype[np.generic], is_colour: bool) -> Array:
        """The result's array, which holds the photo already where the method doesn't reach."""
        photo = self._cropped(self._whole)
        canvas = np.empty((*photo.shape[:2], *([3] if is_colour else [])), dtype)
        for rows in strips(canvas.shape) if photo.shape[:2] != self.size[::-1] else ():
            part = at_depth(photo[rows], dtype)
            canvas[rows] = spread(part, canvas) if part.ndim == 2 else part
        return canvas


class DepthScene(PairScene):
    """The method gets the sensor's own values and the colours, and gives metres."""

    def frames(self) -> Sequence[Image]:
        # Not a picture made for the eye: the network scales raw values as it did in training.
        raw = measured(self.infrared).astype(np.float32)
        values = cv2.normalize(raw, np.empty(0), 0, 1, cv2.NORM_MINMAX)
        heat = np.full(self.visible.pixels.shape[:2], np.nan, np.float32)
        heat[self.box] = self.placed(1 - values if self.options.black_hot else values).clip(0, 1)
        return [heat, to_unit(self._whole)]

    def restore(self, result: Image) -> Picture:
        return Picture(result, "depth", unit=Unit.METRES)


def _is_registered(transform: Transform, infrared: Picture, visible: Picture) -> bool:
    return transform.is_identity and nearly_one_size(infrared, visible)
