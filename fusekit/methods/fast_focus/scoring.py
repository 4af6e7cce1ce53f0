"""One pass over the frames: which is the sharpest at each point, and how clearly."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from fusekit.arrays import Array, Image, to_unit
from fusekit.methods.fast_focus.depth import Peaks
from fusekit.methods.fast_focus.lights import Lights
from fusekit.methods.fast_focus.tone import thumbnail
from fusekit.ops.colour import top_channel, unit_luma
from fusekit.ops.regions import UNDECIDED
from fusekit.runtime.context import Network
from fusekit.runtime.tiling import Tiling

_TILING = Tiling(1088, reach=64, multiple=16, stride=2, trim=1, margin=1)
# Larger pictures are decided cell by cell: at that size no lens draws an edge finer than a cell.
_FINE_PIXELS = 1_000_000
_TIE = 1e-3
# A lead that no cleaning or softening overrules.
_CERTAIN = 100
_PROMINENT, _THIN_WEIGHT, _MOST_BONUS = 2.5, 4, 10
# The mean of the finest detail, from which a texture can hide a bristle.
_BUSY = 0.035
_MOST_GAIN = 16
_SAMPLES = 20_000
_EDGE_WEIGHT = 8
_NOISE_GRADIENT = 0.05


@dataclass(frozen=True)
class Ranking:
    labels: Array
    lead: Image
    """The winner's score above the mean of the others: the log-odds that it is sharper."""
    clearest: float
    """The lead that only a thousandth of the picture exceeds."""
    guide: Image
    thumbnails: list[Image]
    """Of a stack's frames; a pair has none."""
    size: tuple[int, int]
    """The frames' width and height."""

    @property
    def cell(self) -> int:
        """The side, in pixels, of what one label stands for."""
        return 1 if self.labels.shape[::-1] == self.size else 2


class _Leader:
    """The best score so far at each point, with its frame and that frame's luma."""

    def offer(self, index: int, scores: Image, grey: Image) -> Array:
        """Returns where this frame wins."""
        if not index:
            self.best, self.guide = scores.copy(), grey.copy()
            self.labels = np.zeros(scores.shape, np.uint16)
        wins: Array = scores > self.best
        # Both are several times faster than NumPy's masked copy.
        np.maximum(self.labels, wins * np.uint16(index), out=self.labels)
        cv2.copyTo(grey, wins.view(np.uint8), self.guide)
        np.maximum(self.best, scores, out=self.best)
        return wins

    def yield_to(self, other: "_Leader", where: Array) -> None:
        where &= self.labels != other.labels
        # A bristle is long, and chance wins only a few points together.
        where &= cv2.boxFilter(where.view(np.uint8), -1, (11, 11), normalize=False) >= 10
        self.labels[where], self.guide[where] = other.labels[where], other.guide[where]


def cell_scores(network: Network, grey: Image) -> Image:
    """The sharpness of each 2×2 cell: the logit of a pair is the difference of its scores."""
    return _TILING.run(lambda tile: network(tile.planes[0][None, None])[0][0, 0], grey)


def rank(sources: Sequence[Array], network: Network, peaks: Peaks | None = None) -> Ranking:
    """A running arg-max, so that memory doesn't grow with the number of frames."""
    count, gain = len(sources), _gain(sources)
    plain, thin, lights, thumbnails = _Leader(), _Leader(), Lights(), []
    total: Image = np.zeros((), np.float32)
    whole = None
    for index, frame in enumerate(sources):
        # One array serves all frames, since fresh memory takes longer than the sum itself.
        whole = unit_luma(frame, gain, out=whole)
        cells = cell_scores(network, _unless_blank(whole))
        if peaks:
            peaks.add(cells)
        scores, grey = _on_grid(cells, whole, count == 2)
        lights.add(index, grey, plain.offer(index, scores, grey))
        total = np.add(total, scores, out=total if index else None)
        if count > 2:
            thin.offer(index, scores + _prominence(cells, scores.shape), grey)
            thumbnails.append(thumbnail(frame))
    if count > 2:
        plain.yield_to(thin, _is_busy(plain.guide))
    assert whole is not None
    labels, guide = plain.labels, plain.guide
    lead = (count * plain.best - total) / (count - 1)
    # Giving ties to the first source would make the order matter.
    labels[lead < _TIE] = UNDECIDED
    sample = np.sort(lead[::4, ::4], axis=None)
    clearest = float(sample[-1 - len(sample) // 1000])
    if lost := lights.lost(guide, labels, white=gain):
        where, frames = lost
        labels[where], lead[where] = frames[where], _CERTAIN
    return Ranking(labels, lead, clearest, guide, thumbnails, whole.shape[::-1])


def _unless_blank(grey: Image) -> Image:
    """Darkness counts for a frame, but a frame that shows nothing must not win by it."""
    return grey if np.ptp(grey[::8, ::8]) else grey + 0.5


def _prominence(cells: Image, shape: tuple[int, ...]) -> Image:
    """A bonus for what is far sharper than its surroundings in the same frame, like a bristle.

    Strong texture behind it shows through its blur, and would win without this.
    """
    above = cells - cv2.blur(cells, (13, 13))
    bonus: Image = np.clip(_THIN_WEIGHT * (above - _PROMINENT), 0, _MOST_BONUS)
    if bonus.shape == shape:
        return bonus
    return cv2.resize(bonus, None, fx=2, fy=2)[: shape[0], : shape[1]]


def _is_busy(guide: Image) -> Array:
    detail = cv2.absdiff(guide, cv2.blur(guide, (3, 3)))
    return cv2.blur(detail, (15, 15)) > _BUSY


def _gain(sources: Sequence[Array]) -> float:
    """Brightens a dim scene, such as linear or fluorescence data, to what the network knows.

    All frames share it: one of their own would favour the blurred, whose peaks are lower.
    """
    middle = {(len(sources) - 1) // 2, len(sources) // 2}
    level = max(_bright_level(sources[index]) for index in middle)
    return min(0.5 / level, _MOST_GAIN) if 0 < level < 0.5 else 1


def _bright_level(frame: Array) -> float:
    """The top of the bulk of what is lit. Neither a glint nor an empty ground moves it."""
    step = max(round(math.sqrt(frame.shape[0] * frame.shape[1] / _SAMPLES)), 1)
    samples = np.sort(top_channel(to_unit(frame[::step, ::step])), axis=None)
    lit = int(np.count_nonzero(samples > samples.mean()))
    return float(samples[-1 - max(lit // 50, len(samples) // 1000)])


def _on_grid(scores: Image, grey: Image, is_pair: bool) -> tuple[Image, Image]:
    """A frame's scores and its luma, on the grid on which the choice is made."""
    height, width = grey.shape
    if is_pair:
        # Two frames part a scene into a few large areas, so the neighbours' opinion counts too.
        scores = cv2.addWeighted(scores, 0.4, cv2.GaussianBlur(scores, (0, 0), 3), 0.6, 0)
    if grey.size > _FINE_PIXELS:
        return scores, cv2.resize(grey, scores.shape[::-1])
    scores = cv2.resize(scores, None, fx=2, fy=2)[:height, :width]
    if is_pair:
        scores += _EDGE_WEIGHT * _edge_strength(grey)
    return scores, grey


def _edge_strength(grey: Image) -> Image:
    """The logarithm of the local gradient, which places a seam more finely than cells can."""
    gradient = cv2.magnitude(cv2.Sobel(grey, -1, 1, 0), cv2.Sobel(grey, -1, 0, 1))
    strength: Image = np.log(cv2.GaussianBlur(gradient, (9, 9), 1.5) + _NOISE_GRADIENT)
    return strength
