"""Local means, variances and covariances."""

from dataclasses import dataclass

import cv2
import numpy as np

from fusekit.arrays import Array

# Above the rounding noise of float64 moments, and below the variance of any real detail.
NO_VARIANCE = 1e-9


@dataclass(frozen=True)
class Window:
    side: int
    sigma: float | None = None
    """None for a uniform window."""

    def padded(self, image: Array) -> Array:
        """The mean around every pixel, with zeros beyond the border."""
        if self.sigma is None:
            return cv2.blur(image, (self.side, self.side), borderType=cv2.BORDER_CONSTANT)
        taps = cv2.getGaussianKernel(self.side, self.sigma)
        return cv2.sepFilter2D(image, -1, taps, taps, borderType=cv2.BORDER_CONSTANT)

    def mean(self, image: Array) -> Array:
        """The mean at every position where the window fits."""
        before, after = self.side // 2, (self.side - 1) // 2
        return self.padded(image)[before:-after, before:-after]


class Moments:
    """An image's local mean and variance, at every position where the window fits."""

    def __init__(self, image: Array, window: Window) -> None:
        self._image, self._window = image, window
        self.mean = np.ascontiguousarray(window.mean(image))
        self.mean_squared = self.mean * self.mean
        self.variance = window.mean(image * image) - self.mean_squared

    def covariance(self, other: "Moments") -> Array:
        covariance: Array = self._window.mean(self._image * other._image) - self.mean * other.mean
        return covariance
