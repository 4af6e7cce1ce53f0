"""What an infrared and a visible frame share: where edges run, whichever side is brighter."""

from collections.abc import Callable

import cv2
import numpy as np

from fusekit.align.geometry import Size
from fusekit.arrays import Array, Image

Field = Callable[[Image], Image]


def edge_field(grey: Image) -> Image:
    """Two channels: cosine and sine of twice each edge's angle, so that its sign drops out.

    All clear edges count nearly alike. The local mean is removed, or any two scenes full of
    upright lines would agree.
    """
    x, y = (cv2.Scharr(grey, -1, dx, 1 - dx, borderType=cv2.BORDER_REPLICATE) for dx in (1, 0))
    xx, yy = x * x, y * y
    energy = xx + yy
    energy += 0.5 * cv2.blur(energy, (9, 9)) + (float(np.sqrt(energy).mean()) ** 2 + 1e-8)
    field = cv2.GaussianBlur(cv2.merge([(xx - yy) / energy, 2 * x * y / energy]), (3, 3), 0.6)
    return cv2.subtract(field, cv2.blur(field, (15, 15)))


def bend_field(grey: Image) -> Image:
    """Where brightness bends, as at lines and spots. It has one channel, and an empty one."""
    bend = np.abs(cv2.Laplacian(cv2.GaussianBlur(grey, (0, 0), 0.8), -1))
    bend /= bend + (2 * bend.mean() + 1e-6)
    return cv2.merge([bend - cv2.blur(bend, (9, 9)), np.zeros_like(bend)])


def field_through(field: Field, grey: Image, matrix: Array, size: Size) -> Image:
    """A field of `grey` in a frame that `matrix` takes to it, and none where `grey` ends."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    seen = cv2.warpPerspective(grey, matrix, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    inside = cv2.warpPerspective(np.ones_like(grey), matrix, size, flags=flags)
    return field(seen) * cv2.merge([inside, inside])


def turned(field: Image, degrees: float) -> tuple[Image, Array]:
    """The field turned about its centre, and the matrix of that turn."""
    height, width = field.shape[:2]
    turn = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    # The edges' directions turn too, and their doubled angles twice as far.
    directions = cv2.transform(field, cv2.getRotationMatrix2D((0, 0), 2 * degrees, 1))
    return cv2.warpAffine(directions, turn, (width, height)), np.vstack([turn, [0, 0, 1]])


def agreements(spectrum: Image, template: Image) -> Image:
    """How well `template` agrees, at each cyclic shift, with the field whose DFT is given."""
    padded = np.zeros_like(spectrum)
    padded[: template.shape[0], : template.shape[1]] = template
    product = cv2.mulSpectrums(spectrum, cv2.dft(padded, nonzeroRows=len(template)), 0, conjB=True)
    return cv2.idft(product, flags=cv2.DFT_SCALE)[..., 0]


def confidence(first: Image, second: Image) -> float:
    """The agreement of two fields, in standard deviations of that at all other shifts."""
    scores = agreements(cv2.dft(first), second)
    return float(scores[0, 0] / (np.std(scores[3:-2, :]) / 2 + np.std(scores[:, 3:-2]) / 2 + 1e-9))
