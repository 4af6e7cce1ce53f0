"""TRB: transformer units with shifted-window attention (Liu et al., arXiv:2103.14030)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fusekit.methods.itfuse import WINDOW


class WindowAttention(nn.Module):
    """Multi-head self-attention inside each window, with a learned bias for relative position."""

    offsets: Tensor

    def __init__(self, channels: int, heads: int) -> None:
        super().__init__()
        self.query, self.key, self.value, self.out = (
            nn.Parameter(torch.randn(heads, channels, channels // heads) * channels**-0.5 / 2)
            for _ in range(4)
        )
        self.position_bias = nn.Parameter(torch.zeros(heads, (2 * WINDOW - 1) ** 2))
        places = (torch.arange(WINDOW)[:, None] * (2 * WINDOW - 1) + torch.arange(WINDOW)).flatten()
        self.register_buffer("offsets", places[:, None] - places + places[-1], persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        """`pixels` is (N, C), one window after another.

        QKᵀ is X(WqWkᵀ)Xᵀ, and the values fold into the output projection likewise. So all heads
        share two matrix products a window, and no tensor is transposed.
        """
        heads, channels, size = self.query.shape
        query_key = (self.query @ self.key.transpose(1, 2) * size**-0.5).transpose(0, 1).flatten(1)
        value_out = (self.value @ self.out.transpose(1, 2)).flatten(0, 1)
        bias = self.position_bias[:, self.offsets].transpose(0, 1).flatten(0, 1)
        windows = pixels.view(-1, WINDOW**2, channels)
        queries = (pixels @ query_key).view(-1, WINDOW**2 * heads, channels)
        attention = (queries @ windows.transpose(1, 2) + bias.to(queries.dtype)).softmax(-1)
        return torch.mm((attention @ windows).view(-1, heads * channels), value_out)


class TransformerUnit(nn.Module):
    """BU, on NHWC features whose sides are multiples of the window."""

    def __init__(self, channels: int, heads: int, shift: int) -> None:
        super().__init__()
        self.shift = shift
        self.attention = nn.Sequential(nn.LayerNorm(channels), WindowAttention(channels, heads))
        self.perceptron = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, channels),
            nn.ReLU(inplace=True),
            nn.Linear(channels, channels),
        )

    def forward(self, features: Tensor) -> Tensor:
        shift = self.shift
        if shift:
            features = F.pad(features, (0, 0, shift, shift, shift, shift))
        _, height, width, channels = features.shape
        columns, window_row = width // WINDOW, WINDOW * channels
        pixels = features.reshape(-1, WINDOW, columns, window_row).transpose(1, 2)
        pixels = pixels.reshape(-1, channels)
        pixels = torch.add(pixels, self.attention(pixels))
        pixels = torch.add(pixels, self.perceptron(pixels))
        features = pixels.view(-1, columns, WINDOW, window_row).transpose(1, 2)
        features = features.reshape(-1, height, width, channels)
        return features[:, shift:-shift, shift:-shift] if shift else features


class TransformerBlock(nn.Module):
    def __init__(self, channels: int, heads: int, depth: int) -> None:
        super().__init__()
        shifts = (index % 2 * WINDOW // 2 for index in range(depth))
        self.units = nn.Sequential(*(TransformerUnit(channels, heads, shift) for shift in shifts))

    def forward(self, features: Tensor) -> Tensor:
        transformed: Tensor = self.units(features.permute(0, 2, 3, 1))
        return transformed.permute(0, 3, 1, 2)
