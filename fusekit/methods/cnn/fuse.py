from collections.abc import Sequence
from typing import Any

from fusekit.arrays import Image
from fusekit.ops.decision import decision_maps, weighted_average
from fusekit.runtime.context import Context
from fusekit.runtime.siamese import sharpest_source


def fuse(sources: Sequence[Image], context: Context, **params: Any) -> Image:
    labels = sharpest_source(sources, context)
    return weighted_average(sources, decision_maps(sources, labels, context.save_map, **params))
