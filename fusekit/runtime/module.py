"""The base of every network, and how one is read from its weights."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from fusekit.errors import is_out_of_memory
from fusekit.runtime import weights
from fusekit.spec import Model


class FusionModule(nn.Module):
    """A network that `train` can save and export. `forward` gives a tensor or a tuple of them."""

    half_precision = True
    """Whether float16 on a GPU stays within two grey levels of float32."""

    def __init__(self, **architecture: Any) -> None:
        """Pass on the subclass's own arguments: the weights record them, to build it again."""
        super().__init__()
        self.architecture = architecture

    def example_inputs(self) -> tuple[Tensor, ...]:
        """NCHW inputs to trace the export with. Every axis but the channels stays dynamic."""
        raise NotImplementedError

    def in_eight_bits(self) -> nn.Module | None:
        """A form with integer arithmetic, which becomes a second graph, for 8-bit sources."""
        return None

    def upgraded(self, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
        """From the tensors in weights or a checkpoint of format 1, those that act alike today.

        Tensors that are up to date already must come back as they are.
        """
        return tensors


def load_module(path: Path, model: Model) -> FusionModule:
    try:
        with safe_open(path, "pt") as file:
            architecture = weights.read_label(file.metadata(), model, path)
            module: FusionModule = resolve_name(model.network)(**architecture)
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
            if weights.is_first_format(file.metadata()):
                tensors = module.upgraded(tensors)
            module.load_state_dict(tensors)
    except (SafetensorError, RuntimeError, TypeError) as error:
        if is_out_of_memory(error):
            raise
        raise weights.damaged(path) from error
    weights.check_values((t.detach().float().numpy() for t in module.state_dict().values()), path)
    return module.eval().requires_grad_(False)


def as_tuple(outputs: Tensor | tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return (outputs,) if isinstance(outputs, torch.Tensor) else outputs
