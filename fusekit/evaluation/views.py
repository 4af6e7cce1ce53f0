"""What is scored: the sources as the method saw them, and the result on the same scale."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from fusekit import registry
from fusekit.align.layout import Layout
from fusekit.arrays import peak_of
from fusekit.errors import FusekitError
from fusekit.io.records import Record
from fusekit.ops.scale import Scale, sample_type
from fusekit.picture import Picture
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.prepare import prepare
from fusekit.pipeline.scene import Scene
from fusekit.pipeline.sources import Reader
from fusekit.pipeline.stack import StackScene
from fusekit.spec import FUSION_TASKS, Task

_OPTIONS = {field.name: field for field in fields(InputOptions)}


def recorded_options(record: Record, bits: int | None) -> dict[str, Any]:
    saved = dict(record.settings.get("inputs", {}))
    if unknown := saved.keys() - _OPTIONS.keys():
        raise FusekitError(f"{record.fused}: was made with {min(unknown)}; upgrade fusekit")
    return saved | ({"bits": bits} if bits else {})


def as_recorded(readers: Sequence[Reader], record: Record, bits: int | None) -> Scene:
    saved = recorded_options(record, bits)
    if "layout" not in record.facts:  # That of a series, or one before version 3.
        served: Sequence[Task] = FUSION_TASKS
        with suppress(FusekitError):  # The method may be a plugin that is not installed here.
            served = registry.get(record.method).tasks
        return prepare(readers, InputOptions(**saved), served)
    # What the files among the options did to the geometry is in the layout.
    plain = {
        name: value for name, value in saved.items() if "absolute" not in _OPTIONS[name].metadata
    }
    try:
        layout = Layout.from_json(record.facts["layout"])
        if not {layout.reference} <= layout.placements.keys() <= set(range(len(readers))):
            raise ValueError("it is of other sources")
        options = InputOptions(**plain | {"task": record.facts["task"]})
    except (KeyError, TypeError, ValueError) as error:
        raise FusekitError(f"{record.fused}: its record is damaged; fuse it again") from error
    return prepare(readers, options, layout=layout)


def with_facts(readers: Sequence[Reader], options: InputOptions, facts: dict[str, Any]) -> Scene:
    options = replace(options, task=facts["task"])
    return prepare(readers, options, layout=Layout.from_json(facts["layout"]))


def scales_of(pictures: Sequence[Picture], scene: Scene | None, bits: int | None) -> list[Scale]:
    """For a result and its reference. Neither is brightened more than the pictures beside it."""
    own = [Scale.of(_as_made(picture, scene), bits).clipped() for picture in pictures]
    scales = []
    for kind in map(sample_type, pictures):
        alike = [scale for scale, p in zip(own, pictures, strict=True) if sample_type(p) == kind]
        widest = max(alike, key=lambda scale: scale.white)
        if isinstance(scene, StackScene) and sample_type(scene.reference) == kind:
            units = scene.units or Scale.of(_at_full_range(scene.reference))
            # Another tool may have stretched the same counts over the whole type.
            widest = widest if widest.white > 2 * units.white else units.clipped()
        scales.append(widest)
    return scales


def _as_made(picture: Picture, scene: Scene | None) -> Picture:
    """Our own result fills its type, unless it is in its sources' units."""
    fills = picture.metadata.passes and scene and not scene.units
    return _at_full_range(picture) if fills else picture


def _at_full_range(picture: Picture) -> Picture:
    return replace(picture, white=peak_of(picture.pixels.dtype))
