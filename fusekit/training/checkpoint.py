"""The whole state of a run in one safetensors file, so that no pickle is ever loaded."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from fusekit.errors import FusekitError
from fusekit.io.atomic import atomic_path

FORMAT = 1
CHECKPOINT_FILE = "checkpoint.safetensors"
# A resumed run may be longer, or checked more often, and still be the same run.
_MAY_CHANGE = {"steps", "validate_every"}


@dataclass
class RunState:
    identity: dict[str, Any]
    """The model, seed, data and settings: what makes two runs the same."""
    step: int = 0
    seconds: float = 0.0
    log: list[dict[str, float]] = field(default_factory=list)

    def best(self) -> dict[str, float]:
        return min(self.log, key=lambda row: row["validation_loss"])


def save_checkpoint(
    path: Path, state: RunState, recipe: nn.Module, optimisers: Sequence[torch.optim.Optimizer]
) -> None:
    tensors = {f"recipe/{key}": value for key, value in recipe.state_dict().items()}
    for number, optimiser in enumerate(optimisers):
        for parameter, moments in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{parameter}/{key}": value for key, value in moments.items()}
    tensors = {key: value.cpu().contiguous() for key, value in tensors.items()}
    with atomic_path(path) as temporary:
        temporary.write_bytes(
            save(tensors, {"format": str(FORMAT), "run": json.dumps(asdict(state))})
        )


def load_checkpoint(
    path: Path,
    identity: dict[str, Any],
    recipe: nn.Module,
    optimisers: Sequence[torch.optim.Optimizer],
) -> RunState:
    try:
        with safe_open(path, "pt") as file:
            if int(file.metadata()["format"]) > FORMAT:
                raise FusekitError(f"{path}: its format is newer than this fusekit; upgrade")
            state = RunState(**json.loads(file.metadata()["run"]))
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise FusekitError(f"{path}: the checkpoint is damaged; train into a new folder") from error
    changed = [
        f"{key} was {value}"
        for key, value in state.identity.items()
        if key not in _MAY_CHANGE and identity.get(key) != value
    ]
    if changed:
        raise FusekitError(
            f"{path.parent}: this run differs from the one to resume ({', '.join(changed)}); "
            "repeat its options, or train into a new folder"
        )
    recipe.load_state_dict(_under("recipe/", tensors))
    for number, optimiser in enumerate(optimisers):
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in _under(f"{number}/", tensors).items():
            parameter, name = key.split("/")
            moments.setdefault(int(parameter), {})[name] = value
        optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
    # Fused optimisers need each moment laid out in memory like its parameter.
    for optimiser in optimisers:
        for weight, its in optimiser.state.items():
            its |= {k: torch.empty_like(weight).copy_(v) for k, v in its.items() if v.dim() == 4}
    state.identity = identity
    return state


def _under(prefix: str, tensors: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
    return {key.removeprefix(prefix): v for key, v in tensors.items() if key.startswith(prefix)}
