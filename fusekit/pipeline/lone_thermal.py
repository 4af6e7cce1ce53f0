"""A thermal file that is given by itself."""

from dataclasses import replace

import numpy as np

from fusekit.align.geometry import resizing, size_of
from fusekit.align.layout import Layout, Placement
from fusekit.align.transform import Transform
from fusekit.io import georeference
from fusekit.ops.legend import enlargement
from fusekit.picture import Picture, Role, Series
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.thermal_source import ThermalSource


def parts_as_planes(series: Series) -> tuple[Series, list[str]]:
    """A radiometric file's thermal frame, and then its photo if it has one."""
    parts = [series.parts[role] for role in Role if role in series.parts]
    names = [series.name, f"{series.name} (photo)"][: len(parts)]
    return replace(series, read=lambda _t, _c, plane: parts[plane](), planes=len(parts)), names


def on_blank(infrared: Picture, options: InputOptions) -> tuple[list[Picture], Layout]:
    """The pair of a thermogram without a photo. The blank is large enough for a legend's text."""
    infrared = ThermalSource.of(infrared, options).read(infrared)
    factor = 1 if options.legend is False else enlargement(len(infrared.pixels))
    width, height = size_of(infrared.pixels)
    pixels = np.full((height * factor, width * factor), 128, np.uint8)
    metadata = georeference.enlarged(infrared.metadata, pixels)
    blank = Picture(pixels, infrared.name, metadata, role=Role.THERMAL)
    enlarged = Placement(Transform(resizing(factor, factor)))
    return [infrared, blank], Layout(1, {0: enlarged, 1: Placement()})


def without_photo(name: object) -> str:
    return f"{name}: is a thermal frame with no photo; give its photo too, or use -m thermogram"
