"""ITFuse's convolution and attention blocks."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

Pool = Callable[[Tensor], tuple[Tensor, Tensor]]
"""Gives the mean of each row and of each column of a feature map."""


def conv_layer(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, padding=1, bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def conv_block(inputs: int, channels: int) -> nn.Sequential:
    """CB."""
    return nn.Sequential(conv_layer(inputs, channels), conv_layer(channels, channels))


class ResidualBlock(nn.Module):
    """RB."""

    def __init__(self, inputs: int, channels: int) -> None:
        super().__init__()
        self.entry = conv_layer(inputs, channels)
        self.body = conv_block(channels, channels)

    def forward(self, features: Tensor) -> Tensor:
        entered = self.entry(features)
        return torch.add(entered, self.body(entered))


class CoordinateAttention(nn.Module):
    """CA (Hou et al., arXiv:2103.02907): a gate for each row and one for each column."""

    def __init__(self, channels: int, reduction: int) -> None:
        super().__init__()
        hidden = max(channels // reduction, 1)
        self.squeeze = nn.Sequential(
            nn.Conv2d(channels, hidden, 1, bias=False), nn.BatchNorm2d(hidden), nn.SiLU()
        )
        self.row_gate = nn.Conv2d(hidden, channels, 1)
        self.column_gate = nn.Conv2d(hidden, channels, 1)

    def forward(self, features: Tensor, pool: Pool) -> Tensor:
        rows, columns = pool(features)
        if self.training:  # The norm measures rows and columns together.
            squeezed = self.squeeze(torch.cat([rows, columns.transpose(2, 3)], 2))
            rows, columns = squeezed.split([rows.shape[2], columns.shape[3]], 2)
            columns = columns.transpose(2, 3)
        else:
            rows, columns = self.squeeze(rows), self.squeeze(columns)
        row_gate, column_gate = self.row_gate(rows).sigmoid(), self.column_gate(columns).sigmoid()
        gated: Tensor = features * row_gate * column_gate
        return gated


class ResidualAttention(nn.Module):
    """RAB: two coordinate attentions under one skip connection."""

    def __init__(self, channels: int, reduction: int) -> None:
        super().__init__()
        self.first = CoordinateAttention(channels, reduction)
        self.second = CoordinateAttention(channels, reduction)

    def forward(self, features: Tensor, pool: Pool) -> Tensor:
        attended: Tensor = self.second(self.first(features, pool), pool)
        return features + attended


class DynamicAttention(nn.Module):
    """F_D × F_V, the core of both ITA and CMA."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.weights = nn.Sequential(
            nn.Conv2d(channels, channels, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(channels, channels, 1),
        )
        self.values = nn.Conv2d(channels, channels, 1)

    def forward(self, context: Tensor, common: Tensor) -> Tensor:
        attended: Tensor = self.weights(context) * self.values(common)
        return attended


class InteractiveAttention(nn.Module):
    """ITA: one source's static context, plus the common features that both sources call for."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.key = conv_layer(channels, channels)
        self.dynamic = DynamicAttention(channels)

    def forward(self, own: Tensor, other: Tensor, common: Tensor) -> Tensor:
        key = self.key(own)
        return torch.add(key, self.dynamic(key + other, common))


class CrossModalAttention(nn.Module):
    """CMA: the two sources' unique features weight the common ones."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.infrared = conv_layer(channels, channels)
        self.visible = conv_layer(channels, channels)
        self.dynamic = DynamicAttention(channels)

    def forward(self, infrared: Tensor, visible: Tensor, common: Tensor) -> Tensor:
        attended: Tensor = self.dynamic(self.infrared(infrared) + self.visible(visible), common)
        return attended
