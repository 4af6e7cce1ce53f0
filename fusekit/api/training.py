"""Training, from a method's name to a folder that `fuse --weights` loads."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np
import torch

from fusekit import registry
from fusekit.errors import FusekitError, UsageError
from fusekit.runtime.device import check_device
from fusekit.runtime.weights import GRAPH_FILE, TENSORS_FILE
from fusekit.spec import Model, resolve
from fusekit.training.checkpoint import CHECKPOINT_FILE, RunState
from fusekit.training.export import export_graph
from fusekit.training.logbook import write_card, write_plot
from fusekit.training.recipe import Recipe, Setup
from fusekit.training.team import Team, join_team
from fusekit.training.trainer import Trainer, has_fast_half

PRECISIONS = ("auto", "mixed", "full")


def train(
    method: str,
    data: str | Path | Sequence[str | Path],
    output: str | Path,
    *,
    minutes: float | None = None,
    resume: bool = False,
    seed: int = 0,
    device: str = "auto",
    precision: str = "auto",
    **settings: object,
) -> Path:
    """Train a method's network on a prepared set or on folders of pictures.

    `output` gets the best weights, the checkpoint, `log.csv`, `loss.png` and `card.md`.
    """
    model = registry.get(method).model
    if not (model and model.recipe):
        learned = ", ".join(s.name for s in registry.specs() if s.model and s.model.recipe)
        raise UsageError(f"{method} has nothing to train; these do: {learned}")
    if precision not in PRECISIONS:
        raise UsageError(f"there is no precision '{precision}'; choose {', '.join(PRECISIONS)}")
    folders = [Path(data)] if isinstance(data, str | os.PathLike) else [Path(d) for d in data]
    setup = Setup(folders, resolve(model.settings, settings, method), seed, Path(output), device)
    _protect_earlier_run(setup.folder, resume)
    with join_team(check_device(device)) as team:
        torch.manual_seed(seed)
        with team.leader_first():
            recipe: Recipe[Any] = resolve_name(model.recipe)(setup)
        identity = {"model": model.name, "seed": seed, "data": _data_digest(recipe)}
        mixed = precision == "mixed" or (precision == "auto" and has_fast_half(team.device))
        state = RunState(identity | setup.settings)
        trainer = Trainer(recipe, model, state, setup.folder, team, mixed)
        trainer.run(minutes)
    if team.leads:
        export_graph(model, setup.folder)
        write_plot(trainer.state, setup.folder)
        write_card(trainer.state, _command(model, setup), _hardware(team), setup.folder)
    return setup.folder


def _protect_earlier_run(folder: Path, resume: bool) -> None:
    if (folder / CHECKPOINT_FILE).exists():
        if not resume:
            raise FusekitError(f"{folder}: holds an earlier run; add --resume, or use a new folder")
    # A run killed before its first checkpoint can leave tensors, but never a graph.
    elif (folder / GRAPH_FILE).exists() or (not resume and (folder / TENSORS_FILE).exists()):
        raise FusekitError(f"{folder}: holds weights but no checkpoint; use a new folder")


def _data_digest(recipe: Recipe[Any]) -> str:
    """Tells other data, wherever it lies, by a batch drawn from it."""
    batch = recipe.training_batch(np.random.default_rng(0))
    # Coarse values, since another machine may round a filter's last bit differently.
    means = [f"{np.mean(array, dtype=np.float64):.4g}" for array in batch]
    return hashlib.sha256(" ".join(means).encode()).hexdigest()[:12]


def _command(model: Model, setup: Setup) -> list[str]:
    """The command that repeats the run. A card is shared, so it names no folder's path."""
    words = ["fusekit", "train", model.name, "--data", *(d.resolve().name for d in setup.data)]
    words += ["-o", setup.folder.resolve().name, "--seed", str(setup.seed)]
    for param in model.settings:
        if setup.settings[param.name] != param.default:
            words += ["--set", f"{param.name}={setup.settings[param.name]}"]
    return words


def _hardware(team: Team) -> str:
    if team.device.type == "cpu":
        return f"{team.size * torch.get_num_threads()} CPU thread(s)"
    name = torch.cuda.get_device_name(team.device) if team.device.type == "cuda" else "Apple GPU"
    return f"{team.size} × {name}"
