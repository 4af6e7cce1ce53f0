"""What a run leaves for people: the CSV log, the loss plot and the card."""

import csv
import shlex
from pathlib import Path

from fusekit.io.atomic import atomic_path
from fusekit.training.checkpoint import RunState


def write_log(state: RunState, folder: Path) -> None:
    with atomic_path(folder / "log.csv") as temporary, temporary.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(state.log[-1]))
        writer.writeheader()
        writer.writerows(state.log)


def write_plot(state: RunState, folder: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    steps = [row["step"] for row in state.log]
    for column, label in (("loss", "training"), ("validation_loss", "validation")):
        axes.plot(steps, [row[column] for row in state.log], marker=".", label=label)
    axes.set(xlabel="step", ylabel="loss", title=state.identity["model"])
    axes.legend()
    with atomic_path(folder / "loss.png") as temporary:
        figure.savefig(temporary)


def write_card(state: RunState, command: list[str], hardware: str, folder: Path) -> None:
    best = state.best()
    scores = ", ".join(
        f"{name.removeprefix('validation_')} {value:.4f}"
        for name, value in best.items()
        if name.startswith("validation_")
    )
    # An indented block keeps any name in the command as text.
    typed = shlex.join(command).replace("\n", "\n    ")
    card = (
        f"# Weights for {state.identity['model']}\n\n    {typed}\n\n"
        f"- Seed: {state.identity['seed']}\n"
        f"- Time: {state.step} steps in {state.seconds / 60:.1f} minutes on {hardware}\n"
        f"- Validation, at the kept step {best['step']:.0f}: {scores}\n"
    )
    with atomic_path(folder / "card.md") as temporary:
        temporary.write_text(card, encoding="utf-8")
