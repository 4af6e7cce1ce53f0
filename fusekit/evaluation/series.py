"""A fused hyperstack, as the pictures that it holds: one for each channel of each time point."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from fusekit.align.layout import Layout
from fusekit.errors import FusekitError
from fusekit.io.images import read_axes
from fusekit.io.series import open_series
from fusekit.picture import Picture, Series
from fusekit.pipeline.hyperstack import channel_scenes
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.prepare import prepare
from fusekit.pipeline.scene import Scene
from fusekit.pipeline.sources import Reader, Source, describe_axes, open_sources


def as_series(source: Source) -> Series | None:
    """A file of channels or time points, with no Z axis left."""
    if not isinstance(source, str | os.PathLike):
        return None
    axes = read_axes(Path(source))
    return open_series(Path(source)) if axes.planes == 1 < axes.times * axes.channels else None


def planes_of(
    fused: Series,
    sources: Sequence[Source],
    reference: Source | None,
    options: InputOptions,
    scene_of: Callable[[Sequence[Reader], Picture], Scene],
) -> Iterator[tuple[Scene | None, Picture, Picture | None]]:
    """Each picture between its scene and its truth. `scene_of` prepares the leading channel."""
    stack, names = open_sources(sources) if sources else (fused, [])
    truth = None if reference is None else as_series(reference)
    for other, role in (stack, "sources"), (fused if reference is None else truth, "reference"):
        if other is None or (other.times, other.channels) != (fused.times, fused.channels):
            raise FusekitError(f"{fused.name}: has {describe_axes(fused)}; so must its {role}")
    leader = min(options.focus_channel or 1, fused.channels) - 1

    def prepared(time: int, readers: Sequence[Reader], layout: Layout | None) -> Scene:
        if layout:
            return prepare(readers, options, layout=layout)
        return scene_of(readers, fused.read(time, leader, 0))

    for time in range(fused.times):
        scenes: Iterable[tuple[int, Scene | None]] = dict.fromkeys(range(fused.channels)).items()
        if sources:
            scenes = channel_scenes(stack, names, time, leader, partial(prepared, time))
        for channel, scene in scenes:
            yield (
                scene,
                fused.read(time, channel, 0),
                truth.read(time, channel, 0) if truth else None,
            )
