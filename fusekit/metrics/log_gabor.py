"""Kovesi's log-Gabor filters, with the settings of Liu et al.'s survey."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from fusekit.arrays import Array, strips
from fusekit.metrics.tiles import each

ORIENTATIONS = [step * math.pi / 6 for step in range(6)]
_WAVELENGTHS = [3 * 2.1**scale for scale in range(4)]
_ANGULAR_SIGMA = math.pi / 6 / 1.2
_KEPT_PIXELS = 4_000_000


class FilterBank:
    """For pieces of the `shape`, from a picture of the shape `whole`, whose odd sides shift them.

    Each filter is the product of a radial part and an angular one.
    """

    def __init__(self, shape: Sequence[int], whole: Sequence[int]) -> None:
        axes = [(np.fft.fftfreq(n), side, side % 2) for n, side in zip(shape, whole, strict=True)]
        down, across = ((f * (side / (side - odd))).astype(np.float32) for f, side, odd in axes)
        log_radius = np.log(np.maximum(_radius(down, across), 1e-9))
        self._angles = np.arctan2(-down[:, None], across)
        # The survey centres the low-pass filter one term off on an odd side.
        shifted = ((f + odd / side + 0.5) % 1 - 0.5 for f, side, odd in axes)
        low_pass = 1 / (1 + np.maximum(_radius(*shifted) / 0.45, 0.1) ** 30)
        low_pass[0, 0] = 0
        self._radial = np.empty((len(_WAVELENGTHS), *shape), np.float32)
        for radial, wavelength in zip(self._radial, _WAVELENGTHS, strict=True):
            radial[:] = low_pass * _bell(log_radius + math.log(wavelength), math.log(0.55))
        del low_pass, log_radius
        is_kept = self._angles.size <= _KEPT_PIXELS
        self._kept = list(map(self._angular, ORIENTATIONS)) if is_kept else []
        self.noise_gains = list(map(self._noise_gain, self._angular_parts()))

    def _angular(self, orientation: float) -> Array:
        turn = np.abs(self._angles - orientation)
        return _bell(np.minimum(turn, 2 * math.pi - turn), _ANGULAR_SIGMA)

    def _angular_parts(self) -> Iterable[Array]:
        return self._kept or map(self._angular, ORIENTATIONS)

    def _noise_gain(self, angular: Array) -> float:
        """The noise power in the sum of the even filters, for unit power in the smallest filter."""
        total = self._radial.sum(axis=0) * angular
        even = (total + np.roll(total[::-1, ::-1], 1, axis=(0, 1))) / 2
        return cv2.norm(even, cv2.NORM_L2SQR) / cv2.norm(self._radial[0] * angular, cv2.NORM_L2SQR)

    def responses(self, values: Array, scales: int = len(_WAVELENGTHS)) -> Iterator[Array]:
        """For each orientation, its smallest `scales`. Each array overwrites the one before."""
        # The filters ignore the mean; taking it off keeps its rounding noise out of float32.
        spectrum = np.empty(values.shape, np.complex64)
        np.divide(values - np.float32(cv2.mean(values)[0]), values.size, out=spectrum)
        _invert(spectrum)
        np.conjugate(spectrum, out=spectrum)  # Of real values, that makes the forward transform.
        responses = np.empty((scales, *values.shape), np.complex64)

        def respond(angular: Array, scale: int) -> None:
            for rows in strips(values.shape):
                gains = angular[rows] * self._radial[scale, rows]
                np.multiply(spectrum[rows], gains, out=responses[scale, rows])
            _invert(responses[scale])

        for angular in self._angular_parts():
            each(partial(respond, angular), range(scales))
            yield responses


def _radius(down: Array, across: Array) -> Array:
    radius: Array = np.sqrt(np.add.outer(down * down, across * across, dtype=np.float32))
    return radius


def _bell(distance: Array, sigma: float) -> Array:
    bell: Array = np.exp(distance * distance * (-0.5 / sigma**2))
    return bell


def _invert(spectrum: Array) -> None:
    """The inverse transform, unscaled and in place."""
    # With IPP, OpenCV's is up to three times as fast. Without, it is quadratic in a prime side.
    if cv2.ipp.useIPP():
        pairs = spectrum.view(np.float32).reshape(*spectrum.shape, 2)
        cv2.idft(pairs, pairs)
    else:
        np.fft.ifftn(spectrum, norm="forward", out=spectrum)
