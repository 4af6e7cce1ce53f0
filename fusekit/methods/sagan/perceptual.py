"""The perceptual loss: the distance between two pictures' features in a fixed network."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from fusekit.errors import FusekitError, install_hint
from fusekit.runtime.fallback import first_line


class PerceptualLoss(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, features: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        """`features` takes RGB, standardised by `mean` and `std`, and gives a list of maps."""
        super().__init__()
        self.features = features.eval().requires_grad_(False)
        self.register_buffer("mean", torch.tensor(mean).view(1, -1, 1, 1))
        self.register_buffer("std", torch.tensor(std).view(1, -1, 1, 1))

    def train(self, mode: bool = True) -> Self:
        """The network's batch statistics stay fixed too."""
        return self

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        a, b = (self.features((grey - self.mean) / self.std)[-1] for grey in (first, second))
        return nn.functional.mse_loss(a.float(), b.float())


def load_perceptual_loss(name: str) -> PerceptualLoss:
    try:
        import timm
    except (ImportError, RuntimeError) as error:  # A torchvision built for another torch.
        raise FusekitError(
            f"the perceptual loss needs timm ({error}): "
            f"{install_hint('perceptual')}, or train without it by --set epsilon=0"
        ) from error
    try:
        # The last stage but one: in VGG19, the maps before the last pooling.
        features = timm.create_model(name, pretrained=True, features_only=True, out_indices=(-2,))
    except Exception as error:  # Unknown names and failed downloads share no narrower class.
        raise FusekitError(
            f"timm could not load '{name}' ({first_line(error)}); "
            "name another by --set perceptual=resnet18.a1_in1k, or go without by --set epsilon=0"
        ) from error
    return PerceptualLoss(features, features.pretrained_cfg["mean"], features.pretrained_cfg["std"])
