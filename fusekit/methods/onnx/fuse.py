import math
from collections.abc import Sequence

import cv2
import numpy as np

from fusekit.arrays import Image
from fusekit.errors import FusekitError
from fusekit.methods.onnx.signature import Signature
from fusekit.ops.colour import luma, top_channel, with_luma
from fusekit.runtime.context import Context
from fusekit.runtime.tiling import Tile, Tiling, Window

# The network's value is (ours − centre) / spread.
_LEVELS = {
    "unit": (0, 1),
    "signed": (0.5, 0.5),
    "byte": (0, 1 / 255),
    "imagenet": ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
}
_OVERSHOOT = 0.25
_VISIBLE_SEAM = 2 / 255


def fuse(
    sources: Sequence[Image],
    context: Context,
    *,
    levels: str,
    swap: bool,
    stretch: bool,
    multiple: int,
    trim: int,
    tile: int,
    overlap: int,
) -> Image:
    first, second = sources
    signature = Signature.of(**context.network.architecture)
    centre, spread = (np.array(values, np.float32) for values in _LEVELS[levels])
    if centre.ndim and set(signature.channels) != {3}:
        raise FusekitError(f"{signature.name}: takes grey pictures, so levels={levels} can't fit")

    seams = _Seams()

    def run(part: Tile) -> Image:
        inputs = signature.packed([(x - centre) / spread for x in signature.shown(part.planes)])
        height, width = (length - 2 * trim for length in part.planes[0].shape[:2])
        result: Image = signature.unpacked(context.network(*inputs)[0], height, width)
        result = result * spread + centre
        seams.add(part.window, result)
        return result

    tiling = _tiling(signature.size, multiple, trim, tile, overlap)
    fused = tiling.run(run, *((second, first) if swap else (first, second)))
    fused = np.ascontiguousarray(fused[..., 0] if fused.shape[2] == 1 else fused)
    span = float(np.ptp(fused)) if stretch else 1
    if not stretch and np.mean(np.abs(fused[::4, ::4] - 0.5) > 0.5 + _OVERSHOOT) > 0.5:
        raise FusekitError(
            f"{signature.name}: most of its result is beyond black or white for levels={levels}; "
            "see --set levels and --set stretch"
        )
    # A network of one fixed size has no whole result to be true to.
    if seams.worst > _VISIBLE_SEAM * span and not signature.size:
        whole = math.ceil(math.sqrt(math.prod(side + multiple for side in first.shape[:2])))
        raise FusekitError(
            f"{signature.name}: sees further than its tiles overlap, so they would show seams; "
            f"run it whole with --set tile={whole}, or raise --set overlap"
        )
    if stretch and span:
        fused = (fused - fused.min()) / span
    if first.ndim == 2:
        return luma(fused)
    return fused if fused.ndim == 3 else with_luma(_more_vivid(first, second), fused)


class _Seams:
    """The most that one tile and the next differ, on average, along the line where they meet."""

    def __init__(self) -> None:
        self.worst = 0.0
        self._last: tuple[Window, Image] | None = None

    def add(self, window: Window, result: Image) -> None:
        before, earlier = self._last or (window, result)
        for axis, (left, right) in enumerate(zip(before, window, strict=True)):
            if before[1 - axis] == window[1 - axis] and left.start < right.start < left.stop:
                line = (right.start + left.stop) // 2
                ours = result.take(line - right.start, axis)
                theirs = earlier.take(line - left.start, axis)
                self.worst = max(self.worst, float(np.abs(ours - theirs).mean()))
        self._last = window, result


def _tiling(
    size: tuple[int, int] | None, multiple: int, trim: int, side: int, reach: int
) -> Tiling:
    if size:
        room = min(size) - 2 * trim
        if room < 1:
            raise FusekitError(f"trim={trim}: leaves nothing of the network's {size[1]}×{size[0]}")
        reach = min(reach, room // 4)
        return Tiling(room - 2 * reach, reach, trim=trim, margin=trim, size=size)
    reach += -reach % multiple
    return Tiling(side, reach, multiple, trim=trim, margin=trim)


def _more_vivid(first: Image, second: Image) -> Image:
    """The colour for a grey result: each source counts by its chroma, as in most such papers."""
    shares = [top_channel(x) + top_channel(-x) + 1e-3 for x in (first, second)]
    return cv2.blendLinear(first, second, shares[0], shares[1])
