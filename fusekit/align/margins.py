"""What to show where a frame that was moved doesn't reach."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from fusekit.align.geometry import size_of
from fusekit.align.transform import Transform
from fusekit.align.warp import shared_box
from fusekit.arrays import Array, Image
from fusekit.ops.colour import blended
from fusekit.ops.filling import filled
from fusekit.ops.ranks import median, quantiles

_FEATHER = 12.0
_LEVELS = 48
_BLOWN, _CRUSHED = 0.94, 0.02


def fill_margins(
    moved: Array,
    transform: Transform,
    reference: Array,
    tone: Callable[[Array], Array],
    *,
    in_bracket: bool = False,
) -> None:
    """Where `moved` has no pixels of its own, show the reference's, passed through `tone`.

    The join is feathered, or a focus measure would take it for a sharp edge.
    """
    width, height = size = size_of(moved)
    rows, columns = shared_box([transform.outline(size)], size)
    fade = int(_FEATHER) + 2
    top = min(rows.start + fade, height) if rows.start else 0
    left = min(columns.start + fade, width) if columns.start else 0
    bottom = max(rows.stop - fade, top) if rows.stop < height else height
    right = max(columns.stop - fade, left) if columns.stop < width else width
    margins = [
        (slice(0, top), slice(0, width)),
        (slice(bottom, height), slice(0, width)),
        (slice(top, bottom), slice(0, left)),
        (slice(top, bottom), slice(right, width)),
    ]
    for box in margins:
        if moved[box].size and (own := transform.coverage(size, size, box, _FEATHER)).min() < 1:
            filling = tone(reference[box]).astype(np.float32)
            if in_bracket:
                white = float(reference[::4, ::4].max())
                filling = _where_clipped(filling, reference[box], white, moved[box], own > 0)
            mixed = blended(moved[box].astype(np.float32), filling, own)
            moved[box] = mixed if moved.dtype.kind == "f" else mixed.round()


def _where_clipped(
    filling: Image, reference: Array, white: float, frame: Array, covered: Array
) -> Image:
    """Where the reference is blown out or black, no curve can tell what another exposure shows.

    There the frame keeps its own pixels, and continues them into its margin.
    """
    peak = cv2.blur(np.atleast_3d(reference).max(axis=2).astype(np.float32), (3, 3))
    for clipped in cv2.dilate(peak, np.ones((3, 3))) > _BLOWN * white, peak < _CRUSHED * white:
        if (clipped & covered).any():
            continued = filled(frame.astype(np.float32), clipped & covered)
            share = cv2.blur(clipped.astype(np.float32), (3, 3))
            filling = blended(continued, filling, share)
    return filling


def exposure_curve(source: Array, target: Array) -> Callable[[Array], Array]:
    """The curves from the levels of `source` to what `target` typically has in the same places."""
    step = max(1, max(source.shape) // 128)
    old: list[Array] = []
    new: list[Array] = []
    samples = (np.atleast_3d(pixels[::step, ::step]).astype(float) for pixels in (source, target))
    for given, wanted in zip(*(np.moveaxis(sample, 2, 0) for sample in samples), strict=True):
        bins = np.rint((given - given.min()) * _LEVELS / (np.ptp(given) or 1)).astype(int).ravel()
        counts = np.bincount(bins)
        counts = counts[counts > 0]
        middles = counts.cumsum() - 1 - counts // 2
        levels, typical = (
            v[np.lexsort((v, bins))[middles]] for v in (given.ravel(), wanted.ravel())
        )
        old.append(levels)
        # A rare level may lie wholly on something that moved.
        new.append(median(sliding_window_view(np.pad(typical, 2, "edge"), 5), axis=1))
    return _through(old, new)


def histogram_curve(source: Array, target: Array) -> Callable[[Array], Array]:
    """The curves that give `source` the histograms of `target`, whose focus may differ."""
    step, shares = max(1, max(source.shape) // 256), np.linspace(0, 1, 101)

    def levels(pixels: Array) -> list[Array]:
        channels = np.moveaxis(np.atleast_3d(pixels[::step, ::step]), 2, 0)
        return [quantiles(channel.astype(np.float32), shares) for channel in channels]

    return _through(levels(source), levels(target))


def _through(old: list[Array], new: list[Array]) -> Callable[[Array], Array]:
    def curve(pixels: Array) -> Array:
        channels = np.moveaxis(np.atleast_3d(pixels), 2, 0)
        mapped = [np.interp(c, x, y) for c, x, y in zip(channels, old, new, strict=True)]
        return np.stack(mapped, axis=2).reshape(pixels.shape)

    return curve
