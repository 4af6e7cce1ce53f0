"""An infrared pair for a method that paints heat."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import cv2
import numpy as np

from fusekit.align.geometry import size_of
from fusekit.align.layout import Layout
from fusekit.arrays import Array, Image, at_depth, to_unit
from fusekit.ops.colour import luma
from fusekit.ops.heat_scale import HeatScale, Legend, Shading
from fusekit.ops.scale import for_viewing
from fusekit.picture import Picture, Role, Unit
from fusekit.pipeline import heat
from fusekit.pipeline.holes import presence
from fusekit.pipeline.thermal_scene import ThermalScene
from fusekit.runtime.context import Fused


class ThermogramScene(ThermalScene):
    """The method's colours stay as they are, and the photo is grey, so that colour means heat."""

    @property
    def shading(self) -> Shading:
        return Shading(self._scale, self.options.palette or "iron", self._degrees)

    def frames(self) -> Sequence[Image]:
        """Places on the scale, outside 0 to 1 where heat is beyond it; and the photo, if any."""
        if self._degrees or self._is_fitted:
            levels = self._scale.levels(self._rising)
        else:
            levels = heat.heat_of(self.infrared, self.options, self.curve)
        # Resampling must not overshoot into temperatures that were never measured.
        placed = self.placed(levels)
        if placed is not levels:
            placed.clip(levels.min(), levels.max(), out=placed)
        if self._is_alone:
            return [placed]
        return [placed, self._grey[self.box] if self.any_type else to_unit(self._grey[self.box])]

    def restore(self, result: Image) -> Picture:
        sizes = size_of(self.infrared.pixels), self.whole_size
        # A soft edge would show colours that are on no scale.
        is_seen = np.ones(self.size[::-1], bool)
        if self.share is not None:
            is_seen = self.transform.coverage(*sizes, self.box, feather=1) > 0
        if self.infrared.alpha is not None:
            is_seen &= self.placed(presence(self.infrared.alpha)) > 0.01
        whole = cv2.cvtColor(self._grey, cv2.COLOR_GRAY2RGB)
        if self.visible.alpha is not None:
            whole[self.visible.alpha == 0] = 0
        cv2.copyTo(at_depth(result, whole.dtype), is_seen.view(np.uint8), whole[self.box])
        pixels = np.ascontiguousarray(whole[self.box]) if self.options.crop else whole
        metadata = replace(self._on_map(self.visible.metadata), icc=None)
        return Picture(pixels, "fused", metadata, Unit.LIGHT, pixel_size=self.visible.pixel_size)

    def facts(self) -> dict[str, Any]:
        """The blank that stands in for a photo is no source."""
        facts = super().facts()
        if self._is_alone:
            facts["layout"] |= Layout.unmoved(1).as_json()
        return facts

    @property
    def _is_alone(self) -> bool:
        return self.visible.role is Role.THERMAL

    def _legend(self, fused: Fused) -> Legend | None:
        return None if self.options.legend is False else fused.legend

    @cached_property
    def _grey(self) -> Array:
        return luma(for_viewing(self.visible, self.light).pixels)

    @cached_property
    def _is_fitted(self) -> bool:
        is_settled = self.options.thermal_range or self.curve
        return not is_settled and heat.needs_curve(self.infrared)

    @cached_property
    def _scale(self) -> HeatScale:
        if self._is_fitted:
            return HeatScale.fitting(self._rising[self._is_read], bool(self._degrees))
        return self._scale_of_heat() if self._degrees else HeatScale.even(0, 1)
