"""How a clip's samples are to be shown: its colour tags, its pixel aspect and its orientation."""

from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from fusekit.arrays import Array
from fusekit.picture import Picture

# The codes of ITU-T H.273.
RGB, BT709, UNSTATED, BT601 = 0, 1, 2, 6
_MATRICES = (BT709, 4, 5, BT601, 7, 9)
# To 8 bits, the default path rounds down and darkens a clip by a level or two. To 16 bits it is
# right, and the exact one spoils a corner.
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@dataclass(frozen=True)
class Look:
    matrix: int = UNSTATED
    primaries: int = UNSTATED
    transfer: int = UNSTATED
    aspect: Fraction = Fraction(1)
    """A pixel's width over its height, in the upright picture."""
    bits: int = 8
    orientation: tuple[bool, int, int] = False, 1, 1
    """Whether to swap the stored rows and columns, and then the direction of each."""

    @classmethod
    def of(cls, frame: av.VideoFrame, aspect: Fraction) -> Self:
        orientation = _orientation(frame)
        return cls(
            frame.colorspace if frame.colorspace in _MATRICES else UNSTATED,
            frame.color_primaries or UNSTATED,
            frame.color_trc or UNSTATED,
            1 / aspect if orientation[0] else aspect,
            frame.format.components[0].bits,
            orientation,
        ).completed(frame.width, frame.height)

    def completed(self, width: int, height: int) -> Self:
        """With what players assume in place of missing tags: BT.709 for HD, or else BT.601."""
        if self.matrix != UNSTATED:
            return self
        if max(width, height) < 1280 and min(width, height) <= 576:
            return replace(self, matrix=BT601)
        primaries, transfer = (
            BT709 if t == UNSTATED else t for t in (self.primaries, self.transfer)
        )
        return replace(self, matrix=BT709, primaries=primaries, transfer=transfer)


def upright_pixels(frame: av.VideoFrame, look: Look, reformatter: VideoReformatter) -> Array:
    """RGB that fills 8 or 16 bits, or grey in its own counts."""
    name = frame.format.name
    pixels: Array
    if name.startswith("gray"):
        frame = reformatter.reformat(frame, format=name.replace("be", "le"))
        pixels = frame.to_ndarray()
    else:
        if not (frame.format.is_rgb or frame.format.has_palette):
            frame.colorspace = look.matrix
        if look.bits > 8:
            pixels = reformatter.reformat(frame, format="rgb48le").to_ndarray()
        else:
            # FFmpeg's exact path is over twice as fast into planes as into packed pixels.
            planar = reformatter.reformat(frame, format="gbrp", interpolation=_EXACT)
            green, blue, red = map(_samples, planar.planes)
            pixels = cv2.merge([red, green, blue])
    is_turned, down, across = look.orientation
    return np.ascontiguousarray((pixels.swapaxes(0, 1) if is_turned else pixels)[::down, ::across])


def stretched(picture: Picture, wider: float) -> Picture:
    """This many times as wide for its height. No side shrinks."""
    across, down = max(wider, 1), max(1 / wider, 1)
    pixels = cv2.resize(picture.pixels, None, fx=across, fy=down, interpolation=cv2.INTER_CUBIC)
    return replace(picture, pixels=pixels)


def _samples(plane: av.video.plane.VideoPlane) -> Array:
    shape, strides = (plane.height, plane.width), (plane.line_size, 1)
    return np.ndarray(shape, np.uint8, memoryview(plane), strides=strides)


def _orientation(frame: av.VideoFrame) -> tuple[bool, int, int]:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False, 1, 1
    # It shows the point (x, y) at (ax + cy, bx + dy).
    a, b, _, c, d = map(int, np.frombuffer(bytes(matrix), np.int32)[:5])
    is_turned = abs(b) > abs(a)
    down, across = (b, c) if is_turned else (d, a)
    return is_turned, -1 if down < 0 else 1, -1 if across < 0 else 1
