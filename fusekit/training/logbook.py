"""What a run leaves for people: the CSV log, the loss plot and the card."""

import csv
import io
import shlex

from fusekit.training.checkpoint import RunState

LOG_FILE, PLOT_FILE, CARD_FILE = "log.csv", "loss.png", "card.md"


def log_table(state: RunState) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(state.log[-1]))
    writer.writeheader()
    writer.writerows(state.log)
    return text.getvalue().encode()


def loss_plot(state: RunState) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    steps = [row["step"] for row in state.log]
    for column, label in (("loss", "training"), ("validation_loss", "validation")):
        axes.plot(steps, [row[column] for row in state.log], marker=".", label=label)
    axes.set(xlabel="step", ylabel="loss", title=state.identity["model"])
    axes.legend()
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()


def model_card(state: RunState, command: list[str], hardware: str) -> bytes:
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
    return card.encode(errors="backslashreplace")
