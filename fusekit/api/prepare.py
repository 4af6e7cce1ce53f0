"""Makes the sources ready for a method, and its result ready for the user."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fusekit.api.frames import Frames, Reader
from fusekit.api.settings import InputOptions
from fusekit.arrays import Image, from_unit, to_unit
from fusekit.errors import FusekitError
from fusekit.io.images import Picture
from fusekit.io.levels import to_full_range
from fusekit.ops.colour import luma, with_luma
from fusekit.spec import Task


@dataclass(frozen=True)
class Scene:
    frames: Sequence[Image]
    """What the method sees: one shape, all grey or all RGB."""
    reference: Picture
    dtype: np.dtype[np.generic]
    colour: Image | None = None
    """Gives its chroma to a result that was fused in grey."""

    def finish(self, fused: Image) -> Picture:
        if self.colour is not None:
            fused = with_luma(self.colour, fused)
        return Picture(from_unit(fused, self.dtype), "fused", self.reference.metadata)


def prepare(readers: Sequence[Reader], task: Task | None, options: InputOptions) -> Scene:
    if len(readers) > 2:
        return _stack(readers)
    first, second = (to_full_range(read()) for read in readers)
    if task is Task.IR_VISIBLE:
        first, second = _infrared_first(first, second, options.order)
    _check_sizes(first, second)
    images = [to_unit(picture.pixels) for picture in (first, second)]
    dtype = np.result_type(first.pixels, second.pixels)
    if task is not Task.IR_VISIBLE and images[0].ndim == images[1].ndim:
        return Scene(images, second, dtype)
    colour = images[1] if task is Task.IR_VISIBLE else max(images, key=np.ndim)
    return Scene([luma(image) for image in images], second, dtype, colour)


def _stack(readers: Sequence[Reader]) -> Scene:
    reference = readers[len(readers) // 2]()

    def frame(index: int) -> Image:
        picture = to_full_range(readers[index]())
        _check_sizes(picture, reference)
        image = to_unit(picture.pixels)
        if image.ndim == reference.pixels.ndim:
            return image
        return luma(image) if image.ndim == 3 else np.dstack([image] * 3)

    return Scene(Frames(len(readers), frame), reference, reference.pixels.dtype)


def _infrared_first(first: Picture, second: Picture, order: str | None) -> tuple[Picture, Picture]:
    if order is None and first.pixels.ndim > second.pixels.ndim:
        raise FusekitError(
            f"{first.name} is in colour and {second.name} is grey, but infrared comes first: swap "
            "them or add --order visible-first; add --order ir-first if the infrared is coloured"
        )
    return (second, first) if order == "visible-first" else (first, second)


def _check_sizes(first: Picture, second: Picture) -> None:
    sizes = ["{1}×{0}".format(*picture.pixels.shape) for picture in (first, second)]
    if sizes[0] != sizes[1]:
        raise FusekitError(
            f"{first.name} is {sizes[0]} but {second.name} is {sizes[1]}; the sizes must match"
        )
