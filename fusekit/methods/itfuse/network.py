"""ITFuse: three feature interaction modules, then the feature reconstruction module."""

import torch
from torch import Tensor, nn

from fusekit.methods.itfuse import POOLED_CHANNELS
from fusekit.methods.itfuse.attention import (
    CrossModalAttention,
    InteractiveAttention,
    Pool,
    ResidualAttention,
    ResidualBlock,
    conv_block,
    conv_layer,
)
from fusekit.methods.itfuse.transformer import TransformerBlock
from fusekit.runtime.module import FusionModule

# The paper's N, C, R and L.
_MODULES, _CHANNELS, _REDUCTION, _UNITS = 3, 16, 4, 3
_HEADS = 2


class _ConvInsteadOfAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.block = conv_block(_CHANNELS, _CHANNELS)

    def forward(self, features: Tensor, pool: Pool) -> Tensor:
        convolved: Tensor = self.block(features)
        return convolved


def _residual_attention(ablation: str) -> nn.Module:
    if ablation == "no-rab":
        return _ConvInsteadOfAttention()
    return ResidualAttention(_CHANNELS, _REDUCTION)


class FeatureInteraction(nn.Module):
    """FIM."""

    def __init__(self, ablation: str, is_first: bool) -> None:
        super().__init__()
        self.has_common = ablation != "separate-input"
        self.has_unique = ablation != "uniform-input"
        if self.has_common:
            self.block = conv_block(2 if is_first else _CHANNELS, _CHANNELS)
            self.attention = _residual_attention(ablation)
        if self.has_unique:
            inputs = 1 if is_first else _CHANNELS
            self.residuals = nn.ModuleList(ResidualBlock(inputs, _CHANNELS) for _ in range(2))
        if self.has_common and self.has_unique:
            self.interactions = nn.ModuleList(InteractiveAttention(_CHANNELS) for _ in range(2))

    def forward(
        self, infrared: Tensor, visible: Tensor, common: Tensor, pool: Pool
    ) -> tuple[Tensor, Tensor, Tensor]:
        if self.has_common:
            common = self.attention(self.block(common), pool)
        if self.has_unique:
            infrared, visible = self.residuals[0](infrared), self.residuals[1](visible)
        if self.has_common and self.has_unique:
            infrared, visible = (
                self.interactions[0](infrared, visible, common),
                self.interactions[1](visible, infrared, common),
            )
        return infrared, visible, common


class ITFuse(FusionModule):
    def __init__(self, ablation: str = "none") -> None:
        super().__init__(ablation=ablation)
        self.ablation = ablation
        self.interactions = nn.ModuleList(
            FeatureInteraction(ablation, is_first=index == 0) for index in range(_MODULES)
        )
        # CMA needs all three branches.
        has_cma = ablation not in ("no-cma", "uniform-input", "separate-input")
        self.merge = CrossModalAttention(_CHANNELS) if has_cma else conv_block(_CHANNELS, _CHANNELS)
        self.attention = _residual_attention(ablation)
        self.transformer = (
            conv_block(_CHANNELS, _CHANNELS)
            if ablation == "no-trb"
            else TransformerBlock(_CHANNELS, _HEADS, _UNITS)
        )
        self.head = nn.Sequential(conv_layer(_CHANNELS, _CHANNELS), nn.Conv2d(_CHANNELS, 1, 1))

    def replicating(self) -> "ITFuse":
        """Repeat the border in every layer, as the paper does. Otherwise give pictures a margin.

        A margin is faster: ONNX Runtime changes a tensor's layout twice for each such padding.
        """
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                layer.padding_mode = "replicate"
        return self

    def fuse(self, pair: Tensor, pool: Pool | None = None) -> Tensor:
        """Fuse (N, 2, H, W), infrared first, into (N, 1, H, W)."""
        pool = pool or own_means
        infrared, visible, common = pair[:, :1], pair[:, 1:], pair
        for module in self.interactions:
            infrared, visible, common = module(infrared, visible, common, pool)
        if self.ablation == "uniform-input":
            merged = self.merge(common)
        elif self.ablation == "separate-input":
            merged = self.merge(infrared + visible)
        elif self.ablation == "no-cma":
            merged = self.merge(infrared + visible + common)
        else:
            merged = self.merge(infrared, visible, common)
        logits: Tensor = self.head(self.transformer(self.attention(merged, pool)))
        return logits.float().sigmoid()

    def forward(
        self, pair: Tensor, rows: Tensor, columns: Tensor, given: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Fuse, and also return the row and column means that the coordinate attentions saw.

        Where `given` is 1, `rows` and `columns` stand in for the pair's own means. That is how a
        tile attends to the whole picture.
        """
        seen_rows: list[Tensor] = []
        seen_columns: list[Tensor] = []

        def pool(features: Tensor) -> tuple[Tensor, Tensor]:
            layer = slice(len(seen_rows) * _CHANNELS, (len(seen_rows) + 1) * _CHANNELS)
            own_rows, own_columns = own_means(features)
            seen_rows.append(own_rows * (1 - given) + rows[:, layer] * given)
            seen_columns.append(own_columns * (1 - given) + columns[:, layer] * given)
            return seen_rows[-1], seen_columns[-1]

        fused = self.fuse(pair, pool)
        return fused, torch.cat(seen_rows or [rows], 1), torch.cat(seen_columns or [columns], 1)

    def example_inputs(self) -> tuple[Tensor, ...]:
        shapes = (2, 16, 24), (POOLED_CHANNELS, 16, 1), (POOLED_CHANNELS, 1, 24), (1, 1, 1)
        return tuple(torch.rand(1, *shape) for shape in shapes)


def own_means(features: Tensor) -> tuple[Tensor, Tensor]:
    return features.mean(3, keepdim=True), features.mean(2, keepdim=True)
