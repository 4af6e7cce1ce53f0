"""One item's way: read, prepare, run the method, restore."""

import logging
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import cv2
import numpy as np

from fusekit import registry
from fusekit.align.layout import Layout
from fusekit.arrays import Array, from_unit, rounded, to_unit
from fusekit.errors import FusekitError, UsageError, is_out_of_memory
from fusekit.io.places import shareable, without_user
from fusekit.picture import Picture, Series
from fusekit.pipeline.maps import saving_maps
from fusekit.pipeline.options import InputOptions, Settings
from fusekit.pipeline.prepare import prepare
from fusekit.pipeline.scene import Scene
from fusekit.pipeline.sources import (
    Reader,
    Source,
    as_sources,
    describe_axes,
    open_sources,
    readers_of,
)
from fusekit.runtime import weights
from fusekit.runtime.context import Context, Fused, Network
from fusekit.runtime.device import PlacedNetwork, check_device
from fusekit.spec import MethodSpec, Task, resolve


@dataclass(frozen=True)
class Product:
    result: Picture | Series
    """A series, where the sources have channels or time points, is fused as it is read."""
    facts: dict[str, Any] = field(default_factory=dict)
    """How the sources were prepared, ready for JSON."""


class Fuser:
    """A method with its settings checked and its weights loaded. Threads may share one."""

    def __init__(self, settings: Settings, expected_items: int = 1) -> None:
        self.settings = settings
        self.spec = registry.get(settings.method)
        self.params = resolve(self.spec.params, settings.params, self.spec.name)
        if (task := settings.inputs.task) not in (None, *self.spec.tasks):
            raise UsageError(f"{self.spec.name} serves {', '.join(self.spec.tasks)}, not {task}")
        self._expected_items, self._pixels_seen = expected_items, 0
        self._threads = settings.jobs or cv2.getNumberOfCPUs()
        self._method = _load_code(self.spec)
        self._weights = self._placement = None
        check_device(settings.device)
        if self.spec.model:
            self._weights = weights.find(self.spec.model, settings.weights)
            self._placement = PlacedNetwork(self._weights, settings.device, self._threads)
        elif settings.weights:
            raise UsageError(f"{self.spec.name} takes no weights")

    def __call__(self, sources: Sequence[Source] | Source, maps: str | Path | None = None) -> Array:
        """Fuse paths or arrays. Sources of one type give a result of that type, in their units."""
        require_fusion(self.spec)
        return self.array(sources, maps)

    def array(self, sources: Sequence[Source] | Source, maps: str | Path | None = None) -> Array:
        with self.running(as_sources(sources), Path(maps) if maps else None) as product:
            if isinstance(result := product.result, Picture):
                return _as_array(result)
            axes = result.times, result.channels
            planes = np.stack([_as_array(result.read(t, c, 0)) for t, c in np.ndindex(axes)])
        return planes.reshape(*(count for count in axes if count > 1), *planes.shape[1:])

    @contextmanager
    def running(
        self,
        sources: Sequence[Source],
        maps: Path | None = None,
        inputs: InputOptions | None = None,
    ) -> Iterator[Product]:
        """Use the product inside the block: the maps are stored at its end."""
        series, names = open_sources(sources)
        self._check(series, sources)
        options, said = inputs or self.settings.inputs, set[str]()
        with saving_maps(maps, sources, options, series.z_step) as save_maps:

            def prepared(readers: Sequence[Reader], layout: Layout | None) -> Scene:
                return prepare(readers, options, self.spec.tasks, method=self.spec, layout=layout)

            def applied(scene: Scene, prefix: str = "", needs_maps: bool = False) -> Fused:
                fused = self.apply(scene, needs_maps or save_maps is not None)
                for note in dict.fromkeys(scene.notes):
                    if note not in said:
                        logging.getLogger(__name__).info("%s", note)
                        said.add(note)
                if save_maps:
                    save_maps(fused, scene, prefix)
                return fused

            if len(series) > series.planes:
                from fusekit.pipeline.hyperstack import fused_series

                yield Product(fused_series(series, names, options.focus_channel, prepared, applied))
            else:
                scene = prepared(readers_of(series, names, 0, 0), None)
                product = Product(scene.finish(applied(scene)), scene.facts())
                del scene  # Its frames would be held while the result is encoded.
                yield product

    def apply(
        self, scene: Scene, wants_maps: bool = False, steady: Callable[[Array], Array] = np.asarray
    ) -> Fused:
        """Run the method alone, and retouch its result."""
        options = self.settings.inputs
        retouching = None
        if options.painted_files:
            from fusekit.pipeline.retouch import Retouching

            retouching = Retouching(options, scene)
        (width, height), positions = scene.size, scene.positions
        frames = scene.frames()
        context = Context(
            scene.task,
            self.network(height * width * len(positions) // 2, scene.is_8_bit),
            wants_maps or bool(options.depth_map),
            steady,
            positions,
            len(scene.names),
            positions.index(scene.layout.reference),
            scene.shading,
            self._threads,
        )
        returned = self._method(frames, context, **self.params)
        fused = returned if isinstance(returned, Fused) else Fused(returned)
        if np.isnan(fused.image.min()):
            raise FusekitError(f"the method '{self.spec.name}' gave NaN in place of a picture")
        fused = replace(fused, maps=ChainMap(fused.maps, context.kept))  # type: ignore[arg-type]
        return retouching.applied(fused) if retouching else fused

    def network(self, pixels: int = 0, is_8_bit: bool = False) -> Network | None:
        """On the device that suits this many more pixels."""
        # A fuser that is used again and again is a big job too.
        self._pixels_seen += pixels
        job_pixels = max(pixels * self._expected_items, self._pixels_seen)
        return self._placement.network_for(job_pixels, is_8_bit) if self._placement else None

    def _check(self, series: Series, sources: Sequence[Source]) -> None:
        count, most = series.planes, self.spec.max_sources
        if count == 1 and len(series) > 1:
            raise FusekitError(
                f"{series.name}: has {describe_axes(series)}, and no Z axis to fuse; if these are "
                "focus planes, save them as slices (ImageJ: Image > Properties)"
            )
        if count == 1 and series.parts and not self.spec.paints_heat:
            from fusekit.pipeline.lone_thermal import without_photo

            raise FusekitError(without_photo(series.name))
        if not self.spec.min_sources <= count <= (most or count):
            wanted = self.spec.source_counts
            given = f"{sources[0]}: " if len(sources) == 1 and isinstance(sources[0], Path) else ""
            raise UsageError(f"{given}{self.spec.name} fuses {wanted} pictures, not {count}")
        if self.settings.inputs.focus_channel not in (None, 1) and series.channels == 1:
            raise UsageError(f"--focus-channel: {series.name} has no channel axis")

    def describe(self) -> dict[str, Any]:
        """What decides the result, apart from the sources, ready for JSON."""
        return {
            "method": self.spec.name,
            "params": {name: shareable(value) for name, value in self.params.items()},
            "inputs": self.settings.inputs.converted("recorded"),
            "weights": self._described_weights,
        }

    @cached_property
    def _described_weights(self) -> dict[str, str] | None:
        if not (found := self._weights):
            return None
        return {"name": without_user(Path(found.name).name), "hash": found.digest()}


def load(
    method: str,
    *,
    weights: str | Path | None = None,
    device: str = "auto",
    jobs: int | None = None,
    **params: Any,
) -> Fuser:
    """Make a reusable fuser. `params` are the method's own and those of `InputOptions`."""
    return Fuser(
        Settings.of(method, {"weights": weights, "device": device, "jobs": jobs, **params})
    )


def fuse(
    sources: Sequence[Source] | Source,
    method: str,
    *,
    maps: str | Path | None = None,
    **params: Any,
) -> Array:
    """Fuse paths or NumPy arrays (grey or RGB), or one stack. `params` are as for `load`."""
    return load(method, **params)(sources, maps)


def depth(
    sources: Sequence[Source],
    weights: str | Path | None = None,
    *,
    maps: str | Path | None = None,
    **options: Any,
) -> Array:
    """Float32 metres for each visible pixel, from two paths or arrays, infrared first.

    `options` are `device`, `jobs`, `order`, `align`, `transform` and `black_hot`.
    """
    return load("pfcnn", weights=weights, **options).array(sources, maps)


def require_fusion(spec: MethodSpec) -> None:
    if spec.tasks == (Task.DEPTH,):
        raise UsageError(f"{spec.name} estimates depth, not a fused picture; use `fusekit depth`")


def _as_array(picture: Picture) -> Array:
    """With the file's own type of integer, and its matte as a last channel or as no data."""
    pixels, stored = picture.pixels, picture.stored_as
    if picture.alpha is not None and picture.no_data is not None:
        pixels = pixels.copy()
        pixels[picture.alpha == 0] = picture.no_data
    elif picture.alpha is not None:
        pixels = np.dstack([pixels, from_unit(to_unit(picture.alpha), pixels.dtype)])
    return rounded(pixels, stored) if stored is not None and stored.kind in "iu" else pixels


def _load_code(spec: MethodSpec) -> Any:
    try:
        return resolve_name(spec.code)
    except Exception as error:  # A plugin's module may raise anything.
        if is_out_of_memory(error):
            raise
        raise FusekitError(f"the method '{spec.name}' failed to load: {error!r}") from error
