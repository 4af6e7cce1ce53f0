"""The Siamese classifier, and its fully convolutional form."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from fusekit.methods.cnn.eight_bit import EightBitBranch
from fusekit.runtime.module import FusionModule

_FEATURES, _CELLS = 256, 8


class Siamese(FusionModule):
    # A rounding error can flip a near tie, and with it a whole region.
    half_precision = False

    def __init__(self, variant: str = "full") -> None:
        super().__init__(variant=variant)
        self.branch = nn.Sequential(
            nn.Conv2d(1, 64, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(64, 128, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.MaxPool2d(2),
            nn.Conv2d(128, _FEATURES, 3, padding=1),
            nn.ReLU(inplace=True),
        )
        joined = 2 * _FEATURES * _CELLS**2
        # As in the authors' model, no activation stands between fc1 and fc2.
        self.fc1 = nn.Linear(joined, 256) if variant == "full" else nn.Identity()
        self.fc2 = nn.Linear(256 if variant == "full" else joined, 2)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
                nn.init.xavier_uniform_(layer.weight)
                nn.init.zeros_(layer.bias)

    def classify(self, first: Tensor, second: Tensor) -> Tensor:
        """Two logits for the branch features of 16×16 patches. Class 1 is "the first is sharp"."""
        logits: Tensor = self.fc2(self.fc1(torch.cat([first, second], 1).flatten(1)))
        return logits

    def slight(self) -> "Siamese":
        """The same function with fc1 folded into fc2, in a twentieth of the size."""
        if not isinstance(self.fc1, nn.Linear):
            return self
        folded = Siamese("slight").to(self.fc2.weight.device)
        folded.branch.load_state_dict(self.branch.state_dict())
        weight, bias = self.fc2.weight @ self.fc1.weight, self.fc2(self.fc1.bias)
        folded.fc2.load_state_dict({"weight": weight, "bias": bias})
        return folded

    @torch.no_grad()
    def in_eight_bits(self) -> "Siamese":
        network, branch = copy.deepcopy(self.slight()), EightBitBranch(self.branch)
        network.fc2.weight.view(-1, _FEATURES, _CELLS**2).mul_(branch.steps[:, None])
        network.branch = nn.Sequential(branch)
        return network

    def forward(self, grey: Tensor) -> Tensor:
        """Score every patch of one picture, so that s(A) − s(B) is the pair's mean logit.

        The mean is over both orders of the pair, which makes the method exactly commutative.
        """
        logits = self.slight().fc2.weight
        as_first, as_second = (logits[1] - logits[0]).view(2, _FEATURES, _CELLS, _CELLS)
        kernel = (as_first - as_second) / 2
        # One 8×8 convolution, a kernel row at a time: a single output would waste the SIMD lanes.
        rows = F.conv2d(self.branch(grey), kernel.transpose(0, 1).unsqueeze(2))
        return F.conv2d(rows, torch.eye(_CELLS, device=grey.device)[None, :, :, None])

    def example_inputs(self) -> tuple[Tensor, ...]:
        return (torch.rand(1, 1, 32, 48),)
