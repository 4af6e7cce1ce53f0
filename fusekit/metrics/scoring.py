"""From pixels to scores: makes the planes that a protocol asks for, and runs the metrics."""

from collections.abc import Callable, Sequence
from pkgutil import resolve_name
from statistics import fmean

import numpy as np

from fusekit.arrays import Array, from_unit, strips
from fusekit.metrics import edges
from fusekit.metrics.catalogue import Metric, Needs
from fusekit.metrics.planes import Plane, Planes, Undefined
from fusekit.metrics.protocols import Protocol
from fusekit.metrics.results import Scores

# Up to this many pixels in all, pictures keep their feature maps for later metrics.
_KEPT_PIXELS = 16_000_000


class Subject:
    """A picture as a protocol sees it. Make a source's once to share its work between results.

    `among` is the number of pictures that are held together, which limits what each may keep.
    """

    def __init__(self, pixels: Array, protocol: Protocol, among: int = 3) -> None:
        samples = from_unit(pixels, np.uint16) if pixels.dtype.kind == "f" else pixels
        self.shape: tuple[int, ...] = samples.shape[:2]
        by_channel = protocol.by_channel and samples.ndim == 3
        keeps = samples.shape[0] * samples.shape[1] * among * (1 + 2 * by_channel) <= _KEPT_PIXELS
        self.grey = Plane(_luma(samples, protocol), keeps)
        self.channels = [Plane(samples[..., i], keeps) for i in range(3)] if by_channel else []


def _luma(samples: Array, protocol: Protocol) -> Array:
    if samples.ndim == 2:
        return samples
    grey = np.empty(samples.shape[:2], samples.dtype)
    red, green, blue = protocol.luma_weights
    for rows in strips(grey.shape):
        strip = samples[rows]
        grey[rows] = np.rint(red * strip[..., 0] + green * strip[..., 1] + blue * strip[..., 2])
    return grey


def _scenes(sources: Sequence[Subject], fused: Subject, protocol: Protocol) -> list[Planes]:
    if not fused.channels:
        return [Planes([source.grey for source in sources], fused.grey, protocol)]
    return [
        Planes([s.channels[i] if s.channels else s.grey for s in sources], channel, protocol)
        for i, channel in enumerate(fused.channels)
    ]


def _function(metric: Metric) -> Callable[..., float]:
    function: Callable[..., float] = resolve_name(f"fusekit.metrics.{metric.code}")
    return function


def score(
    metrics: Sequence[Metric],
    protocol: Protocol,
    sources: Sequence[Subject],
    fused: Subject,
    reference: Subject | None = None,
) -> Scores:
    """Score pictures of one size. A reference stands in for the sources where a metric allows."""
    with_sources = _scenes(sources, fused, protocol)
    with_targets = _scenes([reference], fused, protocol) if reference else with_sources

    def compute(metric: Metric) -> float:
        scenes = with_targets if metric.needs is Needs.TARGETS else with_sources
        if metric.needs is Needs.PAIR and len(sources) != 2:
            raise Undefined(f"it is defined for two sources, not {len(sources)}")
        if protocol.sf_side_by_side and _function(metric) is edges.sf:
            return edges.sf_side_by_side(scenes)
        return fmean(map(_function(metric), scenes))

    return _collect(metrics, compute)


def score_depth(metrics: Sequence[Metric], predicted: Array, truth: Array) -> tuple[Scores, int]:
    """Score depths in metres where both maps have one; also count the prediction's holes."""
    measured = _has_depth(truth)
    valid = measured & _has_depth(predicted)
    depths = predicted[valid].astype(np.float64), truth[valid].astype(np.float64)

    def compute(metric: Metric) -> float:
        if not valid.any():
            raise Undefined("no pixel has both a predicted and a true depth")
        return _function(metric)(*depths)

    return _collect(metrics, compute), int(measured.sum() - valid.sum())


def _has_depth(depths: Array) -> Array:
    present: Array = np.isfinite(depths) & (depths > 0)
    return present


def _collect(metrics: Sequence[Metric], compute: Callable[[Metric], float]) -> Scores:
    scores = Scores({}, {})
    for metric in metrics:
        try:
            scores.values[metric.name] = compute(metric)
        except Undefined as reason:
            scores.values[metric.name] = None
            scores.reasons[metric.name] = str(reason)
    return scores
