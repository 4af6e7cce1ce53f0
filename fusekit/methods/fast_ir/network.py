"""The tone curve, and the network that weights each source's bands."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fusekit.runtime.module import FusionModule

_MOST_GAIN = 2.5
_KNEE = 0.1


class ToneCurve(nn.Module):
    """A grey for each pair of greys, between their sum and their maximum.

    It rises with both sources and sees no neighbours, so it can make no halo. The two background
    levels choose its five coefficients.
    """

    def __init__(self) -> None:
        super().__init__()
        self.hidden, self.coefficients = nn.Conv2d(2, 16, 1), nn.Conv2d(16, 5, 1)

    def forward(self, pair: Tensor, levels: Tensor) -> tuple[Tensor, Tensor]:
        """The tone, and its slope along each source."""
        with torch.autocast(pair.device.type, enabled=False):
            chosen = self.coefficients(self.hidden(4 * levels - 2).tanh()).sigmoid()
        ir_gain, visible_gain, bend, crossing, lift = chosen.split(1, 1)
        ir_gain, visible_gain = 0.5 + ir_gain, 0.5 + visible_gain
        bend, crossing = bend * torch.minimum(ir_gain, visible_gain), crossing - 0.5
        middle = levels.mean(1, keepdim=True)
        background = middle + middle * (1 - middle) * (3 * lift - 1)
        infrared, visible = (pair - levels).split(1, 1)
        lead = infrared - visible - crossing
        gap = (lead * lead + _KNEE**2).sqrt()
        offset = background - bend * (crossing * crossing + _KNEE**2).sqrt()
        tilt = bend * lead / gap
        tone = ir_gain * infrared + visible_gain * visible + bend * gap + offset
        return tone, torch.cat([ir_gain + tilt, visible_gain - tilt], 1)


class BandMixer(FusionModule):
    """A U-Net from quarter size down. Widths are multiples of 16, which fill the SIMD lanes."""

    half_precision = False

    def __init__(self) -> None:
        super().__init__()
        self.tone = ToneCurve()
        self.down = nn.ModuleList([_conv(8, 16, 2), _conv(16, 32, 2), _conv(32, 32, 2)])
        self.read2, self.read3 = _conv(2, 16), _conv(2, 32)
        self.bottom, self.narrow = _conv(32, 32), _conv(32, 16)
        self.skip, self.top = _conv(16, 16), _conv(16, 16)
        self.heads = nn.ModuleList([nn.Conv2d(16, count, 1) for count in (16, 2, 2)])

    def forward(
        self, levels: Tensor, summary: Tensor, band1: Tensor, band2: Tensor, band3: Tensor
    ) -> tuple[Tensor, ...]:
        """The tone at half size, and the weights of the four bands, as `bands.join` takes them."""
        pair, strengths = summary.split([2, 3], 1)
        tone, slopes = self.tone(pair, levels)
        seen = [8 * (strengths + 1e-3).sqrt().sqrt() - 2.5, _squash(band1), 4 * tone - 2]
        quarter = self.down[0](torch.cat([*seen, 2 * slopes - 2], 1)) + self.read2(_squash(band2))
        quarter = quarter.relu()
        eighth = (self.down[1](quarter) + self.read3(_squash(band3))).relu()
        context = self.bottom(self.down[2](eighth).relu())
        eighth = self.narrow((eighth + _double(context)).relu())
        quarter = self.top((self.skip(quarter) + _double(eighth)).relu()).relu()
        fine, gain2, gain3 = (
            _MOST_GAIN * head(features).float().sigmoid()
            for head, features in zip(self.heads, (quarter, quarter, eighth), strict=True)
        )
        gain0, gain1 = F.pixel_shuffle(fine, 2).split(2, 1)
        # The tone already holds each coarser band, as strongly as its slope.
        slopes2 = F.avg_pool2d(slopes, 2)
        return tone, gain0, gain1 - slopes, gain2 - slopes2, gain3 - F.avg_pool2d(slopes2, 2)

    def example_inputs(self) -> tuple[Tensor, ...]:
        bands = (torch.rand(1, 2, 16 >> n, 24 >> n) for n in range(3))
        return torch.rand(1, 2, 1, 1), torch.rand(1, 5, 16, 24), *bands


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1)


def _double(features: Tensor) -> Tensor:
    doubled: Tensor = F.interpolate(features, scale_factor=2.0, mode="bilinear")
    return doubled


def _squash(band: Tensor) -> Tensor:
    """Faint texture and hard edges differ a hundredfold; the network must read both."""
    return 3 * band / (band.abs() + 0.03)
