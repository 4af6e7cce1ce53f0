"""Which files in a run's folder are the run's own."""

from collections.abc import Callable
from pathlib import Path

from fusekit.errors import FusekitError
from fusekit.io.jobs import Job
from fusekit.io.writing.folder import Folder
from fusekit.runtime.weights import GRAPH_FILE, GRAPH_FILES, TENSORS_FILE
from fusekit.training.checkpoint import CHECKPOINT_FILE, RunState
from fusekit.training.logbook import LOG_FILE, log_table

# Its checkpoint tells one run from another.
RUN = Job("training run")


def holds_run(folder: Path, resume: bool) -> bool:
    """Whether there is a checkpoint to go on from. An earlier run is never started anew."""
    if (folder / CHECKPOINT_FILE).exists():
        if not resume:
            raise FusekitError(f"{folder}: holds an earlier run; add --resume, or use a new folder")
        return True
    # A run killed before its first checkpoint can leave tensors, but never a graph.
    if (folder / GRAPH_FILE).exists() or (not resume and (folder / TENSORS_FILE).exists()):
        raise FusekitError(f"{folder}: holds weights but no checkpoint; use a new folder")
    return False


def inherit(files: Folder, state: RunState) -> None:
    """Take on the run whose checkpoint has just loaded, even if it came without its ledger."""
    if CHECKPOINT_FILE not in files.names:
        for name in TENSORS_FILE, *GRAPH_FILES:
            files.take_over(name)
        if state.log:
            adopt_if_unchanged(files, LOG_FILE, lambda: log_table(state))
    files.adopt(CHECKPOINT_FILE)


def adopt_if_unchanged(files: Folder, name: str, make: Callable[[], bytes]) -> None:
    path = files.path / name
    if name not in files.names and path.is_file() and path.read_bytes() == make():
        files.adopt(name)
