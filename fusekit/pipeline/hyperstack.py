"""A microscope's series: Z is fused, and each channel of each time point stays apart."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from fusekit.align.layout import Layout, Placement
from fusekit.arrays import Array, Image, to_unit
from fusekit.errors import UsageError
from fusekit.ops.decision import decision_name, weighted_average
from fusekit.picture import Picture, Series
from fusekit.pipeline.scene import Scene
from fusekit.pipeline.sources import Reader, readers_of
from fusekit.runtime.context import Fused

Prepare = Callable[[Sequence[Reader], Layout | None], Scene]
Apply = Callable[[Scene, str, bool], Fused]
"""Takes a scene, the start of its maps' names, and whether the maps are needed here."""


def fused_series(
    series: Series, names: Sequence[str], focus_channel: int | None, prepare: Prepare, apply: Apply
) -> Series:
    """A time point is fused when it is first read, and only the latest is held."""
    if focus_channel is not None and not 1 <= focus_channel <= series.channels:
        raise UsageError(f"--focus-channel {focus_channel}: choose from 1 to {series.channels}")
    leader = (focus_channel or 1) - 1

    def prefix(time: int, channel: int) -> str:
        axes = ("t", time, series.times), ("c", channel, series.channels)
        return "".join(f"{axis}{index + 1}-" for axis, index, count in axes if count > 1)

    @lru_cache(maxsize=1)
    def time_point(time: int) -> dict[int, Picture]:
        scenes = channel_scenes(series, names, time, leader, prepare)
        _, scene = next(scenes)
        decided = apply(scene, prefix(time, leader), focus_channel is not None)
        results = {leader: scene.restore(decided.image)}
        for channel, scene in scenes:
            if focus_channel is None:
                image = apply(scene, prefix(time, channel), False).image
            else:
                image = weighted_average(scene.frames(), _weights(decided.maps, scene))
            results[channel] = scene.restore(image)
        return results

    return replace(series, read=lambda t, c, _z: time_point(t)[c], planes=1, z_step=None)


def channel_scenes(
    series: Series, names: Sequence[str], time: int, leader: int, prepare: Prepare
) -> Iterator[tuple[int, Scene]]:
    """The leader's first. All channels share its geometry, so that they stay on one another."""
    scene = prepare(readers_of(series, names, time, leader), None)
    yield leader, scene
    layout = _without_gains(scene.layout)
    del scene
    for channel in range(series.channels):
        if channel != leader:
            yield channel, prepare(readers_of(series, names, time, channel), layout)


def _without_gains(layout: Layout) -> Layout:
    placements = {index: Placement(p.transform) for index, p in layout.placements.items()}
    return replace(layout, placements=placements)


def _weights(maps: Mapping[str, Array], scene: Scene) -> Iterator[Image]:
    for position in scene.positions:
        name = decision_name(position)
        if name not in maps:
            raise UsageError(
                "--focus-channel needs a method that decides between frames, such as fast-focus"
            )
        # Rounded to 8 bits, the weights of a pixel could all be 0.
        yield cv2.resize(to_unit(maps[name]), scene.size) + np.float32(1e-6)
