"""A small, smooth map at a picture's size, without an array of that size."""

import cv2
import numpy as np

from fusekit.arrays import Image


class Enlarged:
    """`Enlarged(small, size)[rows, columns]` is `cv2.resize(small, size)[rows, columns]`."""

    def __init__(self, small: Image, size: tuple[int, ...]) -> None:
        wide = cv2.resize(small, (size[0], len(small)))
        self._levels, self._slopes = wide, np.diff(wide, axis=0, append=wide[-1:])
        places = ((np.arange(size[1]) + 0.5) * len(small) / size[1] - 0.5).clip(0)
        self._above = places.astype(int)
        self._past = (places % 1).astype(np.float32).reshape(-1, *[1] * (wide.ndim - 1))

    def __getitem__(self, box: tuple[slice, slice]) -> Image:
        rows, columns = box
        values: Image = self._slopes[self._above[rows], columns]
        values *= self._past[rows]
        values += self._levels[self._above[rows], columns]
        return values
