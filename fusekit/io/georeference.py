"""Keeps a GeoTIFF's place on the map when its picture is cropped or enlarged."""

from dataclasses import replace

import numpy as np

from fusekit.arrays import Array
from fusekit.picture import Georeference, Metadata

_SCALE, _TIE_POINTS, _MATRIX, _KEYS = 33550, 33922, 34264, 34735
# GTRasterTypeGeoKey is RasterPixelIsPoint: (0, 0) is the first pixel's centre, not its corner.
_FROM_CENTRE = 1025, 0, 1, 2


def cropped(metadata: Metadata, box: tuple[slice, slice]) -> Metadata:
    """For the rows and columns of `box`."""
    rows, columns = box
    shape = rows.stop - rows.start, columns.stop - columns.start
    return _reframed(metadata, shape, (columns.start, rows.start), 1)


def enlarged(metadata: Metadata, pixels: Array) -> Metadata:
    """For `pixels`, which show the whole height, and may have more added at the right."""
    place, (height, width) = metadata.georeference, pixels.shape[:2]
    return _reframed(metadata, (height, width), (0, 0), height / place.shape[0] if place else 1)


def _reframed(
    metadata: Metadata, shape: tuple[int, int], origin: tuple[int, int], zoom: float
) -> Metadata:
    """A new position p is the old one p / zoom + shift."""
    if not (place := metadata.georeference) or (shape, origin) == (place.shape, (0, 0)):
        return metadata
    values = {code: np.array(v, float) for code, _, v in place.tags if isinstance(v, tuple)}
    keys = values.pop(_KEYS, np.empty(0)).tolist()
    is_centred = _FROM_CENTRE in zip(*[iter(keys)] * 4, strict=False)
    shift = np.add(origin, is_centred * (0.5 / zoom - 0.5))
    try:
        _move(values, shift, zoom)
    except ValueError:  # Tags of the wrong length place nothing.
        return replace(metadata, georeference=None)
    tags = tuple(
        (code, kind, tuple(values[code].tolist()) if code in values else old)
        for code, kind, old in place.tags
    )
    return replace(metadata, georeference=Georeference(shape, tags))


def _move(values: dict[int, Array], shift: Array, zoom: float) -> None:
    ties = values.get(_TIE_POINTS, np.empty(0)).reshape(-1, 6)
    if _SCALE in values and len(ties) == 1:
        # Some readers take a lone tie point for the first pixel's, so its pixel stays.
        ties[:, 3:5] += (ties[:, :2] / zoom + shift - ties[:, :2]) * values[_SCALE][:2] * (1, -1)
    else:
        ties[:, :2] = (ties[:, :2] - shift) * zoom
    if _SCALE in values:
        values[_SCALE][:2] /= zoom
    if _MATRIX in values:
        matrix = values[_MATRIX].reshape(4, 4)
        matrix[:, 3] += matrix[:, :2] @ shift
        matrix[:, :2] /= zoom
