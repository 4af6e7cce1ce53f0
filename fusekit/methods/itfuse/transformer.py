"""TRB: transformer units with shifted-window attention (Liu et al., arXiv:2103.14030)."""

from typing import Any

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

    def forward(self, pixels: Tensor, norm: nn.LayerNorm) -> Tensor:
        """Attend to `norm(pixels)`, which is (N, C), one window after another.

        QKᵀ is X(WqWkᵀ)Xᵀ, and the values fold into the output projection likewise. So all heads
        share two matrix products a window, and no tensor is transposed.
        """
        heads, channels, size = self.query.shape
        scaled, rest = _split(norm, pixels)
        # The norm's bias adds the same to all keys, which the softmax ignores.
        query_key = self.query @ (rest @ self.key).transpose(1, 2) * size**-0.5
        query_key = query_key.transpose(0, 1).flatten(1)
        value_out = self.value @ self.out.transpose(1, 2)
        bias = self.position_bias[:, self.offsets].transpose(0, 1).flatten(0, 1)
        windows = scaled.view(-1, WINDOW**2, channels)
        queries = _plus(scaled @ (rest @ query_key), norm.bias @ query_key)
        scores = queries.view(-1, WINDOW**2 * heads, channels) @ windows.transpose(1, 2)
        attended = (scores + bias.to(scores.dtype)).softmax(-1) @ windows
        attended = attended.view(-1, heads * channels) @ (rest @ value_out).flatten(0, 1)
        return _plus(attended, norm.bias @ value_out.sum(0)).view(-1, channels)


def _split(norm: nn.LayerNorm, pixels: Tensor) -> tuple[Tensor, Tensor]:
    """`norm(pixels)` is `scaled @ rest + norm.bias`, where `rest` folds into the next layer."""
    (channels,) = norm.normalized_shape
    rest = (torch.eye(channels, device=pixels.device) - 1 / channels) * norm.weight
    if not torch.onnx.is_in_onnx_export():
        return F.layer_norm(pixels, (channels,), eps=norm.eps), rest
    # On rows this short, ONNX Runtime's own LayerNormalization takes four times as long.
    mean = (pixels @ torch.full((channels, 1), 1 / channels)).view(-1)
    length = torch.linalg.vector_norm(pixels, dim=1)
    variance = (length * length / channels - mean * mean).relu()
    return pixels * (variance + norm.eps).rsqrt().view(-1, 1), rest


def _plus(pixels: Tensor, bias: Tensor) -> Tensor:
    """A window to each row: ONNX Runtime broadcasts slowly over short ones."""
    bias = torch.cat([bias] * WINDOW**2).to(pixels.dtype)
    return pixels.view(-1, len(bias)) + bias


def _perceive(pixels: Tensor, norm: nn.LayerNorm, first: nn.Linear, second: nn.Linear) -> Tensor:
    """The perceptron as 1×1 convolutions, which take in their bias and ReLU at no cost."""
    scaled, rest = _split(norm, pixels)
    planes = scaled.view(1, -1, WINDOW**2, first.in_features).permute(0, 3, 1, 2)
    planes = F.conv2d(planes, (first.weight @ rest.T)[..., None, None], first(norm.bias))
    planes = F.conv2d(planes.relu(), second.weight[..., None, None], second.bias)
    return planes.permute(0, 2, 3, 1).reshape(-1, second.out_features)


class TransformerUnit(nn.Module):
    """BU, on NHWC features whose sides are multiples of the window."""

    def __init__(self, channels: int, heads: int, shift: int) -> None:
        super().__init__()
        self.shift = shift
        # These hold the layers under their stored names. `forward` folds them together.
        self.attention: Any = nn.Sequential(
            nn.LayerNorm(channels), WindowAttention(channels, heads)
        )
        self.perceptron: Any = nn.Sequential(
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
        (norm, attention), (second_norm, first, _, second) = self.attention, self.perceptron
        pixels = torch.add(pixels, attention(pixels, norm))
        pixels = pixels + _perceive(pixels, second_norm, first, second)
        features = pixels.view(-1, columns, WINDOW, window_row).transpose(1, 2)
        features = features.reshape(-1, height, width, channels)
        return features[:, shift:-shift, shift:-shift] if shift else features


class TransformerBlock(nn.Module):
    def __init__(self, channels: int, heads: int, depth: int) -> None:
        super().__init__()
        shifts = (index % 2 * WINDOW // 2 for index in range(depth))
        self.units = nn.Sequential(*(TransformerUnit(channels, heads, shift) for shift in shifts))

    def forward(self, features: Tensor) -> Tensor:
        if torch.onnx.is_in_onnx_export():
            # ONNX Runtime transposes on all threads only behind a convolution.
            features = F.conv2d(features, torch.eye(int(features.shape[1]))[..., None, None])
        transformed: Tensor = self.units(features.permute(0, 2, 3, 1))
        return transformed.permute(0, 3, 1, 2)
