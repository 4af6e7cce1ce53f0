"""The generator and the discriminator."""

import torch
from torch import Tensor, nn

from fusekit.methods.sagan import REACH
from fusekit.runtime.module import FusionModule

_SLOPE = 0.2
_PARTS = 4


def _layer(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(_SLOPE, inplace=True),
    )


class Encoder(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.first = _layer(1, width, 3)
        self.dense = nn.ModuleList(_layer(n * width, width, 3) for n in (1, 2, 3))
        self.last = _layer(width, width, 3)

    def forward(self, bordered: Tensor) -> Tensor:
        outputs = [self.first(2 * bordered - 1)]
        for layer in self.dense:
            outputs.append(layer(torch.cat(outputs, 1)))
        features: Tensor = self.last(outputs[-1])
        return features[..., REACH:-REACH, REACH:-REACH]


class SelfAttention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = nn.Conv2d(width, max(width // 8, 1), 1)
        self.key = nn.Conv2d(width, max(width // 8, 1), 1)
        self.value = nn.Conv2d(width, width, 1)
        self.delta = nn.Parameter(torch.zeros(()))

    def forward(self, features: Tensor, pooled: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Each pixel attends to the cells of `pooled`. Also gives the queries and the keys."""
        queries, keys = self.query(features), self.key(pooled)
        values = (self.delta * self.value(pooled)).flatten(2).transpose(1, 2)
        # In parts, since a weight for every pixel and cell would be most of the memory.
        asking, pixels = queries.flatten(2).transpose(1, 2), queries.shape[2] * queries.shape[3]
        parts = (
            asking[:, pixels * n // _PARTS : pixels * (n + 1) // _PARTS] for n in range(_PARTS)
        )
        answers = torch.cat([(part @ keys.flatten(2)).softmax(2) @ values for part in parts], 1)
        gathered = answers.transpose(1, 2).reshape(features.shape)
        return features + gathered, queries, keys


class Generator(FusionModule):
    def __init__(self, width: int = 16) -> None:
        super().__init__(width=width)
        self.encoders = nn.ModuleList(Encoder(width) for _ in range(2))
        self.attentions = nn.ModuleList(SelfAttention(width) for _ in range(2))
        self.decoder = nn.Sequential(
            _layer(width, width, 1), _layer(width, width, 1), nn.Conv2d(width, 1, 1), nn.Tanh()
        )

    def forward(
        self, pair: Tensor, rows: Tensor, columns: Tensor, elsewhere: Tensor
    ) -> tuple[Tensor, ...]:
        """Fuse a window, given as two channels with a border of REACH pixels.

        `rows` and `columns` hold the window's share of each cell of the picture's grid, and
        `elsewhere` what the rest of the picture adds to the cells, so that tiles attend to all
        of it. Gives the result, the pooled features, the queries and the keys. These and
        `elsewhere` have the infrared stream's channels, then the visible one's.
        """
        outside = elsewhere.split(self.architecture["width"], 1)
        streams = []
        for index, (encode, attend) in enumerate(zip(self.encoders, self.attentions, strict=True)):
            features = encode(pair[:, index : index + 1])
            pooled = rows @ features @ columns.transpose(2, 3) + outside[index]
            streams.append((pooled, *attend(features, pooled)))
        pooled, attended, queries, keys = zip(*streams, strict=True)
        fused = self.decoder((attended[0] + attended[1]) / 2).float()
        return (fused + 1) / 2, torch.cat(pooled, 1), torch.cat(queries, 1), torch.cat(keys, 1)

    def example_inputs(self) -> tuple[Tensor, ...]:
        pair = torch.rand(1, 2, 24 + 2 * REACH, 32 + 2 * REACH)
        rows, columns = torch.rand(1, 1, 3, 24) / 12, torch.rand(1, 1, 4, 32) / 16
        return pair, rows, columns, torch.zeros(1, 2 * self.architecture["width"], 1, 1)


class Discriminator(nn.Sequential):
    """The logit that a patch is a real sharp picture."""

    def __init__(self, patch: int, width: int) -> None:
        cells = -(-patch // 16)
        super().__init__(
            nn.Conv2d(1, width, 3, 2, 1),
            nn.LeakyReLU(_SLOPE, inplace=True),
            *(_layer(n * width, 2 * n * width, 3, stride=2) for n in (1, 2, 4)),
            nn.Flatten(),
            nn.Linear(8 * width * cells**2, 1),
        )
