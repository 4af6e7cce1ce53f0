"""The parts of PF-CNN: coupled filters, residual dense blocks and the rules that fuse features."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_DENSE_LAYERS = 3


class CoupledConv(nn.Module):
    """One layer of every stream. `rate` of its filters are one tensor, which they all use."""

    def __init__(
        self, streams: int, inputs: int, outputs: int, size: int, stride: int, rate: float
    ) -> None:
        super().__init__()
        coupled = round(rate * outputs)

        def filters(count: int) -> list[nn.Conv2d]:
            return [nn.Conv2d(inputs, count, size)] if count else []

        self.coupled = nn.ModuleList(filters(coupled))
        self.own = nn.ModuleList(nn.ModuleList(filters(outputs - coupled)) for _ in range(streams))
        self._stride, self._padding = stride, size // 2

    def forward(self, streams: list[Tensor]) -> list[Tensor]:
        outputs = []
        for features, own in zip(streams, self.own, strict=True):
            parts = [*self.coupled, *own.children()]
            weight, bias = (
                torch.cat([part.get_parameter(name) for part in parts])
                for name in ("weight", "bias")
            )
            outputs.append(F.conv2d(features, weight, bias, self._stride, self._padding).relu())
        return outputs


class ResidualDenseBlock(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(channels * (n + 1), channels, 3, padding=1) for n in range(_DENSE_LAYERS)
        )
        self.merge = nn.Conv2d(channels * (_DENSE_LAYERS + 1), channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        seen = features
        for layer in self.layers:
            seen = torch.cat([seen, layer(seen).relu()], 1)
        residual: Tensor = self.merge(seen)
        return features + residual


class Fusion(nn.Module):
    """Joins two sets of features. Rules that weigh them also give the first one's weight, G."""

    def __init__(self, channels: int, rule: str) -> None:
        super().__init__()
        self.rule = rule
        if rule in ("adaptive", "concat"):
            self.mix = nn.Conv2d(2 * channels, channels, 1)

    def forward(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor | None]:
        if self.rule == "sum":
            return first + second, None
        if self.rule == "fixed":
            return (first + second) / 2, None
        if self.rule == "concat":
            return self.mix(torch.cat([first, second], 1)), None
        if self.rule == "l1":
            activity, other = (f.abs().sum(1, keepdim=True) + 1e-4 for f in (first, second))
            gate = activity / (activity + other)
        else:
            gate = self.mix(torch.cat([first, second], 1)).sigmoid()
        return gate * first + (1 - gate) * second, gate


class AMFNet(nn.Module):
    """Refines one layer's features in each stream, and fuses the streams."""

    def __init__(self, streams: int, inputs: int, channels: int, rule: str) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(inputs, channels, 1),
                ResidualDenseBlock(channels),
                ResidualDenseBlock(channels),
                nn.Conv2d(channels, channels, 3, padding=1),
            )
            for _ in range(streams)
        )
        self.fusion = Fusion(channels, rule) if streams == 2 else None

    def forward(self, streams: list[Tensor]) -> tuple[Tensor, Tensor | None]:
        refined = [branch(f) for branch, f in zip(self.branches, streams, strict=True)]
        return self.fusion(*refined) if self.fusion else (refined[0], None)
