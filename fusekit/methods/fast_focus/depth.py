"""The depth between frames: where each point's sharpness peaks."""

from collections import deque
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from fusekit.arrays import Array, Image

# In a dense stack several frames are as sharp as the best, so the flanks lie up to this far away.
_SPAN = 4
# A fall in score, as log-odds, that stands clear of the noise.
_CLEAR_FALL = 4.0
# Scores are reduced to about this many, which bounds the memory.
_MOST_SCORES = 1_500_000


class Peaks:
    """Keeps, for each point, the scores of its best frame and of those around it."""

    def __init__(self) -> None:
        self._recent: deque[Image] = deque(maxlen=_SPAN + 1)
        self._around: Image = np.empty(0)
        self._best: Array = np.empty(0)
        self._count = 0

    def add(self, scores: Image) -> None:
        if (scale := (_MOST_SCORES / scores.size) ** 0.5) < 1:
            scores = cv2.resize(scores, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        if not self._count:
            self._around = np.full((2 * _SPAN + 1, *scores.shape), -np.inf, np.float32)
            self._best = np.zeros(scores.shape, np.int32)
        self._recent.appendleft(scores)
        wins = scores > self._around[_SPAN]
        np.copyto(self._best, self._count, where=wins)
        for back, earlier in enumerate(self._recent):
            cv2.copyTo(earlier, wins.view(np.uint8), self._around[_SPAN - back])
            follows = self._best == self._count - back
            cv2.copyTo(scores, follows.view(np.uint8), self._around[_SPAN + back])
        self._count += 1

    def places(self, positions: Array) -> Image:
        """Where the peaks lie on the scale of the frames' `positions`. It takes three frames."""
        best, last = self._best, self._count - 1
        places, fall = self._vertex(positions, best.clip(1, last - 1), 1)
        for span in range(2, _SPAN + 1):
            room = np.minimum(best, last - best).clip(1, span)
            wider, wider_fall = self._vertex(positions, best.clip(1, last - 1), room)
            trust = np.clip(fall / _CLEAR_FALL, 0, 1) ** 2
            places += (1 - trust) * (wider - places)
            fall = np.maximum(fall, wider_fall)
        return places

    def _vertex(self, positions: Array, middle: Array, span: Array | int) -> tuple[Image, Image]:
        """The tip of the symmetric roof through three frames' scores, and the fall on its flank."""
        frames = [middle - span, middle, middle + span]
        left, centre, right = (positions.take(frame) for frame in frames)
        points = np.arange(self._best.size).reshape(self._best.shape)
        before, top, after = (
            self._around.take((frame - self._best + _SPAN) * np.intp(points.size) + points)
            for frame in frames
        )
        slope = np.maximum((top - before) / (centre - left), (top - after) / (right - centre))
        tip = (left + right + (after - before) / np.maximum(slope, 1e-6)) / 2
        return tip.clip(left, right), cv2.max(cv2.max(before, top), after) - cv2.min(
            cv2.min(before, top), after
        )


class Depth:
    """Follows the frames' weights, so that the depth agrees with what the picture shows."""

    def __init__(self, shape: tuple[int, ...], positions: Sequence[int]) -> None:
        self._positions = np.array(positions, np.float32)
        self._sum, self._total, self._most, self._chosen = np.zeros((4, *shape), np.float32)

    def follow(self, weights: Iterator[Image]) -> Iterator[Image]:
        for weight, position in zip(weights, self._positions, strict=True):
            self._sum += weight * position
            self._total += weight
            np.copyto(self._chosen, position, where=weight > self._most)
            np.maximum(self._most, weight, out=self._most)
            yield weight

    def in_frames(self, peaks: Peaks, smoothness: Image) -> Image:
        """The peak of the chosen frame, or the mean frame where there is no detail."""
        mean: Image = self._sum / self._total
        if len(self._positions) == 2:
            return mean
        size = mean.shape[::-1]
        places = cv2.medianBlur(peaks.places(self._positions), 3)
        places = cv2.resize(places, size, interpolation=cv2.INTER_NEAREST_EXACT)
        places = np.where(np.abs(places - self._chosen) < _SPAN, places, self._chosen)
        # Smooths the noise on a surface, and keeps the step from one surface to the next.
        places = cv2.bilateralFilter(places, 11, 1, 4)
        depth: Image = places + smoothness**6 * (mean - places)
        return depth
