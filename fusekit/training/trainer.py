"""The one training loop, for every recipe."""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fusekit.arrays import Array
from fusekit.errors import FusekitError
from fusekit.io.progress import progress
from fusekit.io.writing.folder import Folder
from fusekit.runtime.weights import GRAPH_FILES, TENSORS_FILE
from fusekit.spec import Model
from fusekit.training.checkpoint import CHECKPOINT_FILE, RunState, load_checkpoint, save_checkpoint
from fusekit.training.export import save_tensors
from fusekit.training.logbook import LOG_FILE, log_table
from fusekit.training.recipe import Losses, Recipe
from fusekit.training.run_folder import inherit
from fusekit.training.team import Team

_CHECKPOINT_SECONDS = 60
_WARM_UP_SHARE = 0.03
_log = logging.getLogger(__name__)


class Trainer:
    def __init__(
        self,
        recipe: Recipe[Any],
        model: Model,
        state: RunState,
        folder: Path,
        files: Folder | None,
        team: Team,
        mixed: bool,
    ) -> None:
        """`files` is the claim on `folder`, which only the team's leader has."""
        self.state = state
        self._model, self._files, self._team, self._mixed = model, files, team, mixed
        self._recipe = recipe.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._optimisers = recipe.optimisers()
        self._half = _half_type(team.device)
        self._scaler = torch.amp.GradScaler(
            team.device.type, enabled=mixed and self._half == torch.float16
        )
        if (folder / CHECKPOINT_FILE).exists():
            self.state = load_checkpoint(
                folder / CHECKPOINT_FILE, state.identity, recipe, self._optimisers
            )
            if self.state.scaler:
                self._scaler.load_state_dict(self.state.scaler)
            if files:
                inherit(files, self.state)
            _log.info("Resuming from step %d", self.state.step)
        if files:
            files.require(CHECKPOINT_FILE, TENSORS_FILE, *GRAPH_FILES)

    def run(self, minutes: float | None) -> None:
        """Train up to the last step, or for `minutes` more."""
        state, settings = self.state, self._recipe.settings
        started, earlier_seconds = time.monotonic(), state.seconds
        deadline = started + 60 * minutes if minutes else math.inf
        saved, recent = started, []
        for step in progress(range(state.step, settings["steps"]), "training"):
            recent.append(self._step(step))
            now = time.monotonic()
            state.step, state.seconds = step + 1, earlier_seconds + now - started
            is_last = state.step == settings["steps"] or self._team.any(now >= deadline)
            is_due = is_last or state.step % settings["validate_every"] == 0
            if is_due:
                self._review(_means(recent))
                recent = []
            if self._files and (is_due or now - saved > _CHECKPOINT_SECONDS):
                state.scaler = self._scaler.state_dict()
                save_checkpoint(self._files, state, self._recipe, self._optimisers)
                saved = now
            if is_last:
                break

    def _step(self, step: int) -> Losses:
        rng = np.random.default_rng([self.state.identity["seed"], self._team.rank, step + 1])
        torch.manual_seed(rng.integers(2**62))
        self._recipe.freeze_norms_when_due()
        turns = self._recipe.turns(*self._upload(self._recipe.training_batch(rng)))
        logged: Losses = {}
        for optimiser in self._optimisers:
            with torch.autocast(self._team.device.type, self._half, self._mixed):
                losses = next(turns)
            optimiser.zero_grad()
            self._scaler.scale(losses["loss"]).backward()
            for group in optimiser.param_groups:
                group["lr"] = self._learning_rate(step)
                self._team.average([p.grad for p in group["params"] if p.grad is not None])
            self._scaler.step(optimiser)
            logged |= {name: value.detach() for name, value in losses.items()}
        self._scaler.update()
        return logged

    def _learning_rate(self, step: int) -> float:
        settings = self._recipe.settings
        factor = self._recipe.rate_factor(step)
        if settings["schedule"] == "cosine":
            warm_up = min((step + 1) / (_WARM_UP_SHARE * settings["steps"]), 1)
            factor = warm_up * (1 + math.cos(math.pi * step / settings["steps"])) / 2
        return float(settings["learning_rate"] * factor)

    def _review(self, training: dict[str, float]) -> None:
        """Validate in float32, as the weights will run, and keep them if they are the best yet."""
        state, recipe = self.state, self._recipe
        batches = recipe.validation_batches(np.random.default_rng(state.identity["seed"]))
        recipe.eval()
        with torch.no_grad():
            validation = _means(recipe.validation_scores(*self._upload(b)) for b in batches)
        recipe.train()
        if not math.isfinite(training["loss"] + validation["loss"]):
            raise FusekitError(f"the loss diverged by step {state.step}; lower the learning_rate")
        row = {"step": state.step, "seconds": round(state.seconds, 1), **training}
        row |= {f"validation_{name}": value for name, value in validation.items()}
        state.log.append(row)
        if self._files:
            if state.best() is row:
                save_tensors(recipe.finished_network(), self._model, self._files)
            self._files.write_beside(LOG_FILE, log_table(state))
            scores = ", ".join(f"{name} {value:.4f}" for name, value in validation.items())
            _log.info("step %d: loss %.4f; validation %s", state.step, training["loss"], scores)

    def _upload(self, batch: Sequence[Array]) -> list[Tensor]:
        return [torch.from_numpy(np.ascontiguousarray(a)).to(self._team.device) for a in batch]


def has_fast_half(device: torch.device) -> bool:
    """Whether mixed precision pays. On a CPU without bfloat16 arithmetic it is far slower."""
    if device.type == "cpu":
        return bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())
    return device.type == "cuda"


def _half_type(device: torch.device) -> torch.dtype:
    has_bfloat16 = device.type != "cuda" or torch.cuda.get_device_capability(device)[0] >= 8
    return torch.bfloat16 if has_bfloat16 else torch.float16


def _means(rows: Iterable[Losses]) -> dict[str, float]:
    columns = defaultdict(list)
    for row in rows:
        for name, value in row.items():
            columns[name].append(value.float())
    return {name: torch.stack(values).mean().item() for name, values in columns.items()}
