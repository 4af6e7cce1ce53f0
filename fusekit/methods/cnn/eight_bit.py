"""The Siamese branch in 8-bit integers, for the graph: its two wide layers run 4 times as fast."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Without VNNI, x86 adds two products in 16 bits and saturates. 2 × 255 × 64 just fits.
_WEIGHT_LEVELS = 64


class EightBitBranch(nn.Module):
    """Its output times `steps`, one for each channel, is the branch's."""

    def __init__(self, branch: nn.Sequential) -> None:
        super().__init__()
        first, second, third = (layer for layer in branch if isinstance(layer, nn.Conv2d))
        pictures = _test_card()
        steps = [_steps(branch[:end](pictures)) for end in (2, 4, 7)]
        self._first = _rescaled(first, torch.ones(1), steps[0])
        self._second = _rounded(*_rescaled(second, steps[0], steps[1]))
        self._third = _rounded(*_rescaled(third, steps[1], steps[2]))
        self.steps = steps[2]

    def forward(self, grey: Tensor) -> Tensor:
        # The picture may be deeper than 8 bits, so the first layer stays in floats.
        levels = _to_levels(F.conv2d(grey, *self._first, padding=1))
        levels = F.max_pool2d(_convolve(levels, *self._second), 2)
        return _convolve(levels, *self._third).float()


def _test_card() -> Tensor:
    """Black and white shapes of every size. Ranges set by these depend on no one's pictures."""
    generator = torch.Generator().manual_seed(0)
    noises = (torch.rand(1, 1, side, side, generator=generator) for side in (4, 8, 16, 32))
    fields = torch.cat([F.interpolate(noise, (96, 96), mode="bicubic") for noise in noises])
    return ((fields - 0.5) * 8 + 0.5).clamp(0, 1)


def _steps(features: Tensor) -> Tensor:
    """What one level stands for in each channel. One that the card hardly excites keeps room."""
    peaks = features.amax((0, 2, 3))
    return peaks.clamp(min=max(float(peaks.max()) / 16, 1e-6)) / 255


def _rescaled(layer: nn.Conv2d, before: Tensor, after: Tensor) -> tuple[Tensor, Tensor]:
    """The weight and bias that take levels of one step to levels of another."""
    assert layer.bias is not None
    return layer.weight * before[:, None, None] / after[:, None, None, None], layer.bias / after


def _rounded(weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    # The floor keeps the bias of a filter that has decayed to nothing within 32 bits.
    scale = (weight.abs().amax((1, 2, 3)) / _WEIGHT_LEVELS).maximum((bias.abs() + 1) / 2**24)
    whole = (weight / scale[:, None, None, None]).round()
    return whole.to(torch.int8), scale, (bias / scale).round().int()


def _constants(graph: Any) -> list[Any]:
    """A scale of 1, and a zero point of 0 for the levels and for the weights."""
    values = torch.tensor(1.0), *(torch.tensor(0, dtype=t) for t in (torch.uint8, torch.int8))
    return [graph.op("Constant", value_t=value) for value in values]


class _ToLevels(torch.autograd.Function):
    """Saturating at 0 is the ReLU."""

    @staticmethod
    def forward(_: Any, values: Tensor) -> Tensor:
        return values.round().clamp(0, 255).byte()

    @staticmethod
    def symbolic(graph: Any, values: Any) -> Any:
        return graph.op("QuantizeLinear", values, *_constants(graph)[:2])


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, levels: Tensor, weight: Tensor, scale: Tensor, bias: Tensor) -> Tensor:
        sums = F.conv2d(levels.float(), weight.float(), bias.float(), padding=1)
        return _ToLevels.forward(None, sums * scale[:, None, None])

    @staticmethod
    def symbolic(graph: Any, levels: Any, weight: Any, scale: Any, bias: Any) -> Any:
        one, zero, signed_zero = _constants(graph)
        inputs = levels, one, zero, weight, scale, signed_zero, one, zero, bias
        return graph.op("QLinearConv", *inputs, pads_i=[1] * 4)


_to_levels: Callable[..., Tensor] = _ToLevels.apply
_convolve: Callable[..., Tensor] = _Convolve.apply
