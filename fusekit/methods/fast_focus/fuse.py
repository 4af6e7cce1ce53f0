import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from fusekit.arrays import Image, from_unit
from fusekit.methods.fast_focus.depth import Depth, Peaks
from fusekit.methods.fast_focus.scoring import Ranking, rank
from fusekit.methods.fast_focus.tone import Drift
from fusekit.ops.decision import Evidence, decision_maps, weighted_average
from fusekit.ops.ranks import median
from fusekit.runtime.context import Context, Fused, Maps

# Leads, as log-odds. Under the first an area is smooth in every frame; over the second it has
# detail that one frame shows best.
_SMOOTH, _DETAILED = 1.0, 2.5
# Where no lead reaches these, every frame is soft, as under a strong objective. On a lit ground,
# what then looks like detail is refraction on either side of focus, so a lead counts for less.
_LIT_GROUND = 0.35
_SOFT_OPTICS, _SOFT_DISCOUNT = (6.0, 7.5), 3
# In a pair a small island is seldom real, so it must be far clearer than a slice of a stack.
_SURE_IN_A_PAIR = 16.0
_PAIR_STEEPNESS = 1.4
# In cells. Under it, seams in soft pictures turn into speckle.
_LEAST_RADIUS = 2
# As a share of the picture's diagonal.
_FEATHER = 0.01


def fuse(
    sources: Sequence[Image], context: Context, *, min_region: float, radius: int, epsilon: float
) -> Fused:
    maps, peaks = (Maps(), Peaks()) if context.wants_maps else (None, None)
    ranking = rank(sources, context.network, peaks)
    evidence = _evidence(ranking, len(sources))
    weights = decision_maps(
        sources,
        ranking.labels,
        maps,
        evidence,
        min_region=min_region / (len(sources) - 1),
        radius=max(math.ceil(radius / ranking.cell), min(radius, _LEAST_RADIUS)),
        epsilon=epsilon,
        positions=context.positions,
    )
    if maps is None or peaks is None:
        return Fused(_blend(sources, weights, ranking, evidence))
    depth = Depth(ranking.labels.shape, context.positions)
    fused = _blend(sources, depth.follow(weights), ranking, evidence)
    smoothness = _smoothness(ranking.lead)
    share = cv2.resize(depth.in_frames(peaks, smoothness) / (context.count - 1), ranking.size)
    maps["depth"] = from_unit(share, np.uint16)
    maps["confidence"] = cv2.resize(1 - smoothness, ranking.size)
    return Fused(fused, maps)


def _blend(
    sources: Sequence[Image], weights: Iterator[Image], ranking: Ranking, evidence: Evidence
) -> Image:
    if evidence.softness is None:
        return weighted_average(sources, weights)
    drift = Drift(ranking.thumbnails, evidence.softness)
    fused = weighted_average(sources, drift.follow(weights))
    drift.remove(fused)
    return fused


def _evidence(ranking: Ranking, count: int) -> Evidence:
    lead = ranking.lead
    if count == 2:
        return Evidence(ranking.guide, lead > _SURE_IN_A_PAIR, steepness=_PAIR_STEEPNESS)
    feather = round(_FEATHER * math.hypot(*lead.shape))
    if median(ranking.guide[::8, ::8]) > _LIT_GROUND:
        lead = lead / np.float32(np.interp(ranking.clearest, _SOFT_OPTICS, (_SOFT_DISCOUNT, 1)))
    return Evidence(ranking.guide, lead > _DETAILED, softness=_smoothness(lead), feather=feather)


def _smoothness(lead: Image) -> Image:
    return np.clip((_DETAILED - lead) / (_DETAILED - _SMOOTH), 0, 1)
