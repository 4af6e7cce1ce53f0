"""Draws the qualitative figure: scenes down, methods across, and the insets under each picture."""

import io
import logging
import textwrap
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import cv2
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.patches import Rectangle
from matplotlib.transforms import Affine2D

from fusekit.arrays import Array
from fusekit.errors import UsageError
from fusekit.evaluation.report.drawing import names_as_text
from fusekit.evaluation.report.insets import Inset

# Lengths are in points.
_POINTS_IN_MM = 72 / 25.4
_GAP, _FONT, _LINE, _LETTER = 1.5, 7, 8.5, 4.3
_NARROWEST, _TALLEST = 20, 2800
_DPI = 600
_KEPT_SIDE = 1200
# Okabe and Ito's colours, which colour-blind readers can tell apart.
_COLOURS = ("#d55e00", "#56b4e9", "#f0e442", "#009e73")
_FAMILY = "DejaVu Sans"
_SAVING: dict[str, dict[str, Any]] = {
    "pdf": {"metadata": {"CreationDate": None}},
    # At the usual level, packing takes longer than all the rest.
    "png": {"pil_kwargs": {"compress_level": 2}},
}

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Specimen:
    title: str
    whole: Array
    parts: list[Array]


@dataclass(frozen=True)
class PlateRow:
    size: tuple[int, int]
    insets: Sequence[Inset]
    tiles: list[Specimen]

    def heights(self, width: float) -> tuple[float, float]:
        """Of a picture that is so wide, and of the insets that fill this width under it."""
        picture = width * self.size[1] / self.size[0]
        shapes = sum(across / down for _, _, across, down in self.insets)
        room = width - _GAP * (len(self.insets) - 1)
        return picture, min(room / shapes, max(picture, width)) if self.insets else 0


def plate_row(panels: Sequence[tuple[str, Array]], insets: Sequence[Inset]) -> PlateRow:
    """Keeps no more pixels than print can show. The insets are cut before that."""
    tiles = [
        Specimen(
            title, _kept(pixels), [_kept(pixels[y : y + h, x : x + w]) for x, y, w, h in insets]
        )
        for title, pixels in panels
    ]
    height, width = panels[-1][1].shape[:2]
    return PlateRow((width, height), insets, tiles)


def _kept(pixels: Array) -> Array:
    scale = _KEPT_SIDE / max(pixels.shape[:2])
    if scale >= 1:
        return pixels.copy()
    height, width = (max(1, round(side * scale)) for side in pixels.shape[:2])
    return cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)


def encode_plate(
    rows: Sequence[PlateRow], columns: int, width_mm: float, file_format: str
) -> bytes:
    buffer = io.BytesIO()
    with names_as_text():
        plate = _Plate(rows, columns, width_mm * _POINTS_IN_MM, file_format == "pdf")
        plate.figure.savefig(buffer, format=file_format, dpi=_DPI, **_SAVING[file_format])
    return buffer.getvalue()


class _Plate:
    """Its coordinates are points from the top left corner."""

    def __init__(self, rows: Sequence[PlateRow], columns: int, width: float, is_vector: bool):
        self.figure, self._is_vector = Figure(), is_vector
        self._cell = (width + _GAP) / columns - _GAP
        if self._cell < _NARROWEST:
            raise UsageError(f"{columns} columns are too narrow to see; give fewer --columns")
        self._axes: Axes = self.figure.add_axes((0, 0, 1, 1))
        self._families = _families(tile.title for row in rows for tile in row.tiles)
        top, above = 0.0, list[str]()
        for row in rows:
            for start in range(0, len(row.tiles), columns):
                tiles = row.tiles[start : start + columns]
                if above != (above := [tile.title for tile in tiles]):
                    top = self._titles(above, top)
                for column, tile in enumerate(tiles):
                    self._tile(row, tile, column * (self._cell + _GAP), top)
                top += sum(height + _GAP for height in row.heights(self._cell) if height)
            top += 2 * _GAP
        height = top - 3 * _GAP
        if height > _TALLEST:
            raise UsageError(
                "the figure would be a metre tall; give more --columns, or fewer scenes"
            )
        self._axes.set(xlim=(0, width), ylim=(height, 0), aspect="auto")
        self._axes.set_axis_off()
        self.figure.set_size_inches(width / 72, height / 72)

    def _titles(self, titles: Sequence[str], top: float) -> float:
        wrapped = [textwrap.wrap(title, int(self._cell / _LETTER)) for title in titles]
        bottom = top + _LINE * max(map(len, wrapped)) + _GAP
        for column, lines in enumerate(wrapped):
            middle = column * (self._cell + _GAP) + self._cell / 2
            for up, line in enumerate(reversed(lines)):
                base = bottom - 2 * _GAP - up * _LINE
                self._axes.text(middle, base, line, ha="center", size=_FONT, family=self._families)
        return bottom

    def _tile(self, row: PlateRow, tile: Specimen, left: float, top: float) -> None:
        height, strip = row.heights(self._cell)
        self._picture(tile.whole, left, top, self._cell, height)
        on_picture = Affine2D().scale(self._cell / row.size[0]).translate(left, top)
        for (x, y, across, down), part, colour in zip(row.insets, tile.parts, cycle(_COLOURS)):
            marked = Rectangle((x, y), across, down, fill=False, edgecolor=colour, linewidth=0.6)
            marked.set_transform(on_picture + self._axes.transData)
            self._axes.add_artist(marked)
            corner, size = (left, top + height + _GAP), (strip * across / down, strip)
            self._picture(part, *corner, *size)
            inner = corner[0] + 0.4, corner[1] + 0.4
            frame = Rectangle(inner, size[0] - 0.8, size[1] - 0.8, fill=False, edgecolor=colour)
            frame.set_linewidth(0.8)
            self._axes.add_artist(frame)
            left += size[0] + _GAP

    def _picture(self, pixels: Array, left: float, top: float, width: float, height: float) -> None:
        """Levels are never stretched, and an enlarged pixel stays a square."""
        is_enlarged = width / 72 * _DPI > pixels.shape[1]
        self._axes.imshow(
            np.dstack([pixels] * 3) if pixels.ndim == 2 else pixels,
            extent=(left, left + width, top + height, top),
            interpolation="none" if self._is_vector else "auto" if not is_enlarged else "nearest",
        )


def _families(titles: Iterable[str]) -> list[str]:
    """matplotlib's own font, and then installed ones for the letters that it lacks."""
    families, missing = [_FAMILY], set("".join(titles))
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: font.name != _FAMILY)
    for font in (font for font in fonts if not font.name.startswith("Last Resort")):
        if not missing:
            return list(dict.fromkeys(families))
        with suppress(OSError, RuntimeError):  # The list of fonts is cached, and may be stale.
            face = FT2Font(font.fname)
            if found := {letter for letter in missing if face.get_char_index(ord(letter))}:
                families, missing = [*families, font.name], missing - found
    if missing:
        log.warning(
            "the figure has boxes for %s; install a font with them, and delete matplotlib's "
            "fontlist cache",
            " ".join(sorted(missing)),
        )
    return list(dict.fromkeys(families))
