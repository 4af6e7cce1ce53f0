"""The network that weights each source's bands."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fusekit.methods.fast_ir import FIRST_ARCHITECTURE
from fusekit.methods.fast_ir.tone import ToneCurve
from fusekit.runtime.module import FusionModule

_MOST_GAIN = 2.5
_FAINT = 1 / 255


class Contest(nn.Module):
    """How the two sources compare at one scale. With all weights at zero it adds nothing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.read = nn.Conv2d(5, width, 1)
        self.lean = nn.Parameter(torch.tensor(2.0))

    def forward(self, band: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Features; each source's share of the local energy; and its lead, to add to its logit."""
        infrared, visible = band.split(1, 1)
        moments = _mean(torch.cat([band * band, infrared * visible], 1), 3, 1)
        energies, agreement = moments.split([2, 1], 1)
        total = energies[:, :1] + energies[:, 1:] + _FAINT**2
        shares = energies / total
        strengths = 6 * (energies + 1e-6).sqrt().sqrt() - 1
        features = self.read(torch.cat([2 * shares - 1, strengths, 2 * agreement / total], 1))
        return features, shares, self.lean * (shares - 1)


class BandMixer(FusionModule):
    """A U-Net from quarter size down. Widths are multiples of 16, which fill the SIMD lanes.

    Whatever the weights, a source that alone has structure keeps `least_gain` of it.
    """

    half_precision = False

    def __init__(self, **architecture: float) -> None:
        super().__init__(**(FIRST_ARCHITECTURE | architecture))
        self.tone = ToneCurve(self.architecture["least_slope"], self.architecture["leeway"])
        self.down = nn.ModuleList([_conv(8, 16, 2), _conv(16, 32, 2), _conv(32, 32, 2)])
        self.read2, self.read3 = _conv(2, 16), _conv(2, 32)
        self.bottom, self.narrow = _conv(32, 32), _conv(32, 16)
        side = 2 * self.architecture["skip_reach"] + 1
        self.skip, self.top = nn.Conv2d(16, 16, side, padding=side // 2), _conv(16, 16)
        self.heads = nn.ModuleList([nn.Conv2d(16, count, 1) for count in (16, 2, 2)])
        with torch.no_grad():
            # The four gains that a pixel is shuffled into start alike, or they form a chequerboard.
            for values in self.heads[0].parameters():
                values.copy_(values[::4].repeat_interleave(4, 0))
        # Last, since a checkpoint stores the optimiser's state by each parameter's position.
        self.contests = nn.ModuleList([Contest(16), Contest(32)])

    def upgraded(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        added = self.contests.state_dict(prefix="contests.")
        return {name: torch.zeros_like(tensor) for name, tensor in added.items()} | tensors

    def forward(
        self, levels: Tensor, summary: Tensor, band1: Tensor, band2: Tensor, band3: Tensor
    ) -> tuple[Tensor, ...]:
        """The tone at half size, and the weights of the four bands, as `bands.join` takes them."""
        pair, strengths = summary.split([2, 3], 1)
        tone, slopes = self.tone(pair, levels)
        compared2, shares2, lead2 = self.contests[0](band2)
        compared3, shares3, lead3 = self.contests[1](band3)
        seen = [(strengths + 1e-3).sqrt().sqrt() - 2.5 / 8, _squash(band1), tone - 0.5, slopes - 1]
        quarter = _scaled(self.down[0], torch.cat(seen, 1), 8, 8, 8, 3, 3, 4, 2, 2) + compared2
        quarter = (quarter + _scaled(self.read2, _squash(band2), 3)).relu()
        eighth = (self.down[1](quarter) + compared3 + _scaled(self.read3, _squash(band3), 3)).relu()
        context = self.bottom(self.down[2](eighth).relu())
        eighth = self.narrow((eighth + _double(context)).relu())
        quarter = self.top((self.skip(quarter) + _double(eighth)).relu()).relu()
        fine = _shuffled(self.heads[0](quarter).float().sigmoid())
        gain0, gain1 = (_MOST_GAIN * fine).split(2, 1)
        least2, least3 = (self.architecture["least_gain"] * x * x for x in (shares2, shares3))
        gain1 = torch.maximum(gain1, F.interpolate(least2, scale_factor=2.0))
        gain2, gain3 = (
            least + (_MOST_GAIN - least) * (logit.float() + lead).sigmoid()
            for least, logit, lead in (
                (least2, self.heads[1](quarter), lead2),
                (least3, self.heads[2](eighth), lead3),
            )
        )
        # The tone already holds each coarser band, as strongly as its slope.
        slopes2 = _mean(slopes, 2, 2)
        return tone, gain0, gain1 - slopes, gain2 - slopes2, gain3 - _mean(slopes2, 2, 2)

    def example_inputs(self) -> tuple[Tensor, ...]:
        bands = (torch.rand(1, 2, 16 >> n, 24 >> n) for n in range(3))
        return torch.rand(1, 2, 1, 1), torch.rand(1, 5, 16, 24), *bands


def _conv(inputs: int, outputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 3, stride, padding=1)


def _scaled(layer: nn.Module, inputs: Tensor, *scales: float) -> Tensor:
    """A convolution of inputs with each channel scaled. Scaling the filters instead is free."""
    assert isinstance(layer, nn.Conv2d)
    filters = layer.weight * layer.weight.new_tensor(scales).view(-1, 1, 1)
    return F.conv2d(inputs, filters, layer.bias, layer.stride, layer.padding)


def _mean(maps: Tensor, side: int, stride: int) -> Tensor:
    """Average pooling as a convolution, which ONNX Runtime does several times as fast."""
    channels = int(maps.shape[1])
    kernel = maps.new_full((channels, 1, side, side), side**-2)
    with torch.autocast(maps.device.type, enabled=False):
        return F.conv2d(maps, kernel, None, stride, (side - 1) // 2, groups=channels)


def _double(features: Tensor) -> Tensor:
    doubled: Tensor = F.interpolate(features, scale_factor=2.0, mode="bilinear")
    return doubled


def _shuffled(fine: Tensor) -> Tensor:
    """`pixel_shuffle` of 16 channels. ONNX Runtime is quick to move one axis, and slow for more."""
    fine = fine.permute(0, 2, 3, 1)
    count, height, width, _ = fine.shape
    pairs = fine.reshape(count * height, width, 8, 2).transpose(1, 2)
    rows = pairs.reshape(count, height, 4, 4 * width).transpose(1, 2)
    return rows.reshape(count, 4, 2 * height, 2 * width)


def _squash(band: Tensor) -> Tensor:
    """Faint texture and hard edges differ a hundredfold; the network must read both."""
    return band / (band.abs() + 0.03)
