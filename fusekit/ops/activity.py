"""Measures of how much detail there is around each pixel."""

import cv2
import numpy as np

from fusekit.arrays import Image

_SECOND_DIFFERENCE = np.array([[-1, 2, -1]], np.float32)


def modified_laplacian(image: Image) -> Image:
    """Nayar and Nakagawa's |∂²/∂x²| + |∂²/∂y²|, in which the two directions cannot cancel."""
    across = cv2.filter2D(image, -1, _SECOND_DIFFERENCE)
    down = cv2.filter2D(image, -1, _SECOND_DIFFERENCE.T)
    np.abs(across, out=across)
    across += np.abs(down, out=down)
    return across
