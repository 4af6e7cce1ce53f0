"""Fuses a stream of infrared and visible frames, in flat memory and without flicker."""

import logging
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from fusekit.arrays import Array
from fusekit.ops import thermal
from fusekit.ops.scale import Scale
from fusekit.picture import Picture
from fusekit.pipeline.fuser import Fuser
from fusekit.pipeline.heat import measured, needs_curve
from fusekit.pipeline.pair import PairScene
from fusekit.pipeline.prepare import prepare, rig_layout
from fusekit.pipeline.rig import Pair, find_rig
from fusekit.pipeline.sources import readers
from fusekit.pipeline.steady import Steady
from fusekit.pipeline.thermal_scene import ThermalScene
from fusekit.spec import Task
from fusekit.threads import map_ahead


def fused_frames(
    fuser: Fuser, samples: Iterable[Pair], pairs: Iterator[Pair], rate: float, workers: int
) -> Generator[Array, None, None]:
    """Pairs have the infrared first. The rig is found from the first of `samples` that shows it."""

    def fuse(frame: tuple[PairScene, Steady]) -> Array:
        scene, steady = frame
        with closing(steady):
            return scene.finish(fuser.apply(scene, steady=steady)).pixels

    yield from map_ahead(fuse, _scenes(samples, pairs, fuser, rate), workers)


def _scenes(
    samples: Iterable[Pair], pairs: Iterator[Pair], fuser: Fuser, rate: float
) -> Iterator[tuple[PairScene, Steady]]:
    """What would flicker if judged frame by frame, such as the thermal curve, carries over."""
    options = replace(fuser.settings.inputs, task=Task.IR_VISIBLE.value)
    layout = rig_layout(find_rig(samples, options))
    first, follow, light, steady = None, None, None, None
    for infrared, visible in pairs:
        if first is None:
            first = prepare(readers([infrared, visible]), options, method=fuser.spec, layout=layout)
            for note in first.notes:
                logging.getLogger(__name__).info("%s", note)
        assert isinstance(first, ThermalScene)
        infrared = first.source.read(infrared)
        if not (follow or options.thermal_range or infrared.pixels.ndim == 3):
            follow = _curves(infrared, rate)
        own = Scale.of(visible, options.bits).clipped()
        if visible.pixels.any() and (light is None or own.white > light.white):
            light = own
        curve = follow(measured(infrared)) if follow else None
        steady = Steady(rate, steady)
        yield first.following(infrared, visible, curve, light or own), steady


def _curves(infrared: Picture, rate: float) -> Callable[[Array], thermal.Curve] | None:
    """What gives each grey frame its curve, from this one on. None if this one needs none."""
    values, white = measured(infrared), infrared.white or 0
    # Sensors give 14 or 16 bits. Few give 12, and then fill a small part of them.
    if white == 1023 or (white == 4095 and np.ptp(np.percentile(values, [1, 99])) > white / 8):
        return lambda _: thermal.Curve(0, white)
    return thermal.SteadyCurve(values, rate).follow if needs_curve(infrared) else None
