"""The non-subsampled shearlet transform of Easley, Labate and Lim (doi:10.1016/j.acha.2007.09.003).

Each band is the picture filtered by a smooth window in the frequency plane: a square ring for
its scale, times a sheared wedge for its direction. The windows' squares sum to one (a tight
frame), so the inverse filters each band again and adds them up. That second filtering also removes
the noise that a fusion rule's switching adds. Pictures are periodic; `fuse_in_tiles` pads them.
"""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain, pairwise, product
from typing import Final

import cv2
import numpy as np

from fusekit.arrays import Array, Image

DIRECTIONS = (6, 10, 10, 18)

# A band of one tile, with a rule's temporaries, stays in the processor's cache.
_TILE = 688
# Past this distance the filters of four levels have all but died away.
_MARGIN = 40
# Without a scale, NumPy transforms float32 in doubles, eight times more slowly.
_NORM: Final = "ortho"


@dataclass(frozen=True)
class Band:
    level: int
    """0 is the coarsest."""
    index: int
    count: int
    """The number of directions on this level: half in each of the two cones."""

    @property
    def position(self) -> float:
        """The wedge's centre, on the scale of `_shear_positions`."""
        return (self.index + 0.5) * 4 / self.count

    @property
    def angle(self) -> float:
        """The direction in which the band oscillates, in radians from +x towards +y (down)."""
        if self.position < 2:
            return math.atan(self.position - 1) % math.pi
        return math.pi / 2 + math.atan(self.position - 3)


class Nsst:
    """The transform for grey pictures of one size. Bands are computed one at a time, on demand."""

    def __init__(self, shape: tuple[int, ...], directions: Sequence[int] = DIRECTIONS) -> None:
        """`directions` gives each level's even number of bands, from coarse to fine."""
        self._width = shape[1]
        self.bands = [
            Band(level, index, count)
            for level, count in enumerate(directions)
            for index in range(count)
        ]
        down = np.fft.fftfreq(shape[0]).astype(np.float32)[:, None]
        across = np.fft.rfftfreq(shape[1]).astype(np.float32)
        self._positions = _shear_positions(down, across)
        squares = [
            _low_pass(down * 2**octave) * _low_pass(across * 2**octave)
            for octave in reversed(range(len(directions)))
        ]
        squares.append(np.ones_like(self._positions))
        rings = [np.maximum(outer - inner, 0) for inner, outer in pairwise(squares)]
        self._low, *self._rings = (_without_empty_columns(np.sqrt(w)) for w in (squares[0], *rings))

    def spectrum(self, image: Image) -> Array:
        spectrum: Array = np.fft.rfft2(image, norm=_NORM)
        return spectrum

    def low(self, spectrum: Array) -> Image:
        return self._analyse(spectrum, self._low)

    def high(self, spectrum: Array, band: Band) -> Image:
        return self._analyse(spectrum, self._window(band))

    def merge(self, low: Image, spectra: Sequence[Array], rule: Callable[..., Image]) -> Image:
        """The inverse transform of `low` and of each `rule(band, *that band of each spectrum)`."""

        def merged(band: Band) -> Array:
            window = self._window(band)
            fused = rule(band, *(self._analyse(spectrum, window) for spectrum in spectra))
            return self._synthesise(fused, window)

        total = np.zeros(self._positions.shape, np.complex64)
        with ThreadPoolExecutor(cv2.getNumThreads()) as pool:
            # Summed in a fixed order, so the number of threads doesn't change the rounding.
            for part in chain([self._synthesise(low, self._low)], pool.map(merged, self.bands)):
                total[:, : part.shape[1]] += part
        image: Image = np.fft.irfft2(total, low.shape, norm=_NORM)
        return image

    def _window(self, band: Band) -> Image:
        ring = self._rings[band.level]
        distance = np.abs(self._positions[:, : ring.shape[1]] - band.position)
        distance = np.minimum(distance, 4 - distance)
        window: Image = ring * np.sqrt(_smooth_step(1 - distance * (band.count / 4)))
        if self._width % 2 == 0 and window.shape[1] > self._width // 2:
            # The last column is its own mirror image, so a real band needs it symmetric.
            last = window[:, -1]
            last[:] = np.sqrt((last**2 + np.roll(last[::-1], 1) ** 2) / 2)
        return window

    def _analyse(self, spectrum: Array, window: Image) -> Image:
        kept = spectrum[:, : window.shape[1]] * window
        return np.fft.irfft(
            np.fft.ifft(kept, axis=0, norm=_NORM, out=kept), self._width, norm=_NORM
        )

    def _synthesise(self, coefficients: Image, window: Image) -> Array:
        rows = np.fft.rfft(coefficients, norm=_NORM)[:, : window.shape[1]]
        part: Array = np.fft.fft(rows, axis=0, norm=_NORM, out=rows)
        part *= window
        return part


def fuse_in_tiles(fuse: Callable[..., Image], *planes: Image) -> Image:
    """Run `fuse(transform, *tiles)` over grey pictures, in linear time and bounded memory.

    Tiles overlap, have sizes that the FFT likes, and are mirrored at the picture's edges.
    """
    shape = planes[0].shape
    steps = [math.ceil(side / math.ceil(side / _TILE)) for side in shape]
    padded = tuple(cv2.getOptimalDFTSize(step + 2 * _MARGIN) for step in steps)
    transform = Nsst(padded)
    fused = np.empty_like(planes[0])
    for top, left in product(range(0, shape[0], steps[0]), range(0, shape[1], steps[1])):
        rows, columns = map(_mirrored_indices, (top, left), padded, shape)
        result = fuse(transform, *(plane[rows].take(columns, axis=1) for plane in planes))
        target = fused[top : top + steps[0], left : left + steps[1]]
        target[:] = result[_MARGIN:, _MARGIN:][: target.shape[0], : target.shape[1]]
    return fused


def _mirrored_indices(start: int, count: int, side: int) -> Array:
    indices = (np.arange(count) + start - _MARGIN) % (2 * side)
    return np.minimum(indices, 2 * side - 1 - indices)


def _shear_positions(down: Array, across: Array) -> Array:
    """Each frequency's direction, linear in its slope so that wedges are shears of each other.

    0 to 2 spans the cone around the x axis and 2 to 4 the cone around the y axis; 4 meets 0.
    """
    flat = np.abs(down) <= across
    run = np.where(flat, across, down)
    run[0, 0] = 1
    return np.where(flat, 1 + down / run, 3 - across / run)


def _low_pass(frequency: Array) -> Array:
    """A half-band filter: 1 up to 1/8 cycle a pixel, and 0 from 3/8."""
    return _smooth_step(1.5 - 4 * np.abs(frequency))


def _smooth_step(x: Array) -> Array:
    """Rises from 0 to 1 with step(x) + step(1 − x) = 1, so that neighbours sum to one."""
    x = np.clip(x, 0, 1)
    step: Array = x * x * (3 - 2 * x)
    return step


def _without_empty_columns(window: Image) -> Image:
    """A coarse level fills few columns of the spectrum, and the rest needn't be transformed."""
    return window[:, : np.flatnonzero(window.any(axis=0)).max(initial=0) + 1].copy()
