"""Kovesi's phase congruency, and its largest and smallest moment.

The definition filters the whole picture by its Fourier transform. A large one is filtered in
overlapping pieces, which take little memory and have lengths that transform quickly.
"""

import math
from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import product

import cv2
import numpy as np

from fusekit.arrays import Array, strips
from fusekit.metrics.log_gabor import ORIENTATIONS, FilterBank
from fusekit.metrics.planes import Grid, Plane, shared_map
from fusekit.metrics.tiles import Tile, each, runs

TINY = 1e-4
_WHOLE_PIXELS = 2_000_000
# Not 768 or 1024, which take about twice as long a pixel.
_PIECE_SIDES = (800, 960, 1000)
_MARGIN = 120
# Pieces lack the filters' far tails. Those count only where the noise is below this many levels.
_QUIETEST = 0.01
_BINS, _LOG_RANGE = 8192, (-12, 6)

_remembered_bank = lru_cache(maxsize=1)(FilterBank)


@shared_map
def congruency(plane: Plane) -> Array:
    """The three maps."""
    shape = plane.samples.shape
    maps = np.zeros((3, *shape), np.float32)
    is_small = plane.samples.size <= _WHOLE_PIXELS
    if is_small or not _fill_in_pieces(maps, plane):
        bank = (_remembered_bank if is_small else FilterBank)(shape, shape)
        _fill(maps, bank, plane.values(dtype=np.float32))
    return maps


def _fill_in_pieces(maps: Array, plane: Plane) -> bool:
    """False for a picture that is too quiet, such as one that is mostly flat."""
    whole = plane.samples.shape
    (down, top, height), (across, left, width) = map(_cut, whole)
    pieces, bank = list(product(down, across)), _remembered_bank((height, width), whole)

    def padded(piece: Tile) -> Array:
        """The picture wraps around, as it does in its own transform."""
        rows = np.arange(height) + piece[0].start - top
        columns = np.arange(width) + piece[1].start - left
        samples = plane.samples.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
        return Grid(samples, plane.per_level).values(dtype=np.float32)

    def histograms(piece: Tile) -> list[Array]:
        own = _within(plane.samples[piece].shape, top, left)
        return [_histogram(smallest[own]) for (smallest,) in bank.responses(padded(piece), 1)]

    counts: Array = np.array(each(histograms, pieces), np.float64).sum(axis=0)
    noises = list(map(_median_of, counts))
    if min(noises) < _QUIETEST:
        return False
    each(lambda piece: _fill(maps[:, *piece], bank, padded(piece), noises, top, left), pieces)
    return True


def _cut(side: int) -> tuple[list[slice], int, int]:
    """The pieces' own runs along one side, their margin, and their length with it."""
    if side <= _PIECE_SIDES[-1]:
        return [slice(0, side)], 0, side
    own = runs(side, _PIECE_SIDES[-1] - 2 * _MARGIN)
    longest = math.ceil(side / len(own))
    length = min(length for length in _PIECE_SIDES if length >= longest + 2 * _MARGIN)
    return own, (length - longest) // 2, length


def _within(shape: Sequence[int], top: int, left: int) -> Tile:
    return slice(top, top + shape[0]), slice(left, left + shape[1])


def _histogram(response: Array) -> Array:
    logs = np.log(np.abs(response).clip(math.exp(_LOG_RANGE[0] + 1)))
    counts: Array = cv2.calcHist([logs], [0], None, [_BINS], _LOG_RANGE)
    return counts.ravel()


def _median_of(counts: Array) -> float:
    ends = np.linspace(*_LOG_RANGE, _BINS + 1)[1:]
    return math.exp(np.interp(counts.sum() / 2, counts.cumsum(), ends))


def _median(response: Array) -> float:
    """The root of the median power."""
    amplitudes = np.abs(response).ravel()
    middle = amplitudes.size // 2
    amplitudes.partition(middle)
    lower = amplitudes[middle] if amplitudes.size % 2 else amplitudes[:middle].max()
    return math.hypot(lower, amplitudes[middle]) / math.sqrt(2)


def _threshold(noise: float, gain: float) -> float:
    rayleigh = noise * math.sqrt(gain / math.log(2))
    return rayleigh * (math.sqrt(math.pi / 2) + 2 * math.sqrt(2 - math.pi / 2)) / 1.7


def _energy(responses: Array, threshold: float) -> tuple[Array, Array]:
    """One orientation's weighted energy above the noise, and its summed amplitude."""
    amplitudes, total = np.abs(responses), responses.sum(axis=0)
    amplitude, size = amplitudes.sum(axis=0), np.abs(total)
    deviation = np.abs((responses * total.conj()).imag).sum(axis=0)
    energy = np.maximum((size * size - deviation) / (size + TINY) - threshold, 0)
    width = amplitude / (amplitudes.max(axis=0) + TINY)
    return energy / (1 + np.exp(5 - width * (10 / len(responses)))), amplitude


def _fill(
    maps: Array,
    bank: FilterBank,
    values: Array,
    noises: Sequence[float] = (),
    top: int = 0,
    left: int = 0,
) -> None:
    """`maps` start at `top` and `left` of the `values`, whose own noise counts if none is given."""
    shape = maps.shape[1:]
    (energies, xx, yy), (amplitudes, xy) = maps, np.zeros((2, *shape), np.float32)

    def add(responses: Array, angle: float, threshold: float, rows: slice) -> None:
        energy, amplitude = _energy(responses[:, rows], threshold)
        energies[rows] += energy
        amplitudes[rows] += amplitude
        squared = (energy / (amplitude + 1e-20)) ** 2
        xx[rows] += squared * (math.cos(angle) ** 2 / 3)
        yy[rows] += squared * (math.sin(angle) ** 2 / 3)
        xy[rows] += squared * (math.cos(angle) * math.sin(angle) / 6)

    def finish(rows: slice) -> None:
        trace = xx[rows] + yy[rows]
        spread = np.sqrt(xy[rows] ** 2 + (xx[rows] - yy[rows]) ** 2) + TINY
        energies[rows] /= amplitudes[rows] + TINY
        xx[rows], yy[rows] = (trace + spread) / 2, (trace - spread) / 2

    for index, padded in enumerate(bank.responses(values)):
        responses = padded[:, *_within(shape, top, left)]
        noise = noises[index] if noises else _median(responses[0])
        threshold = _threshold(noise, bank.noise_gains[index])
        each(partial(add, responses, ORIENTATIONS[index], threshold), strips(shape))
    each(finish, strips(shape))
