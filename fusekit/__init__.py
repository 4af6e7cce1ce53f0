"""Fuse pictures, score the results and train the models.

Names load on first use, so that the command line starts without NumPy or OpenCV.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fusekit.errors import FusekitError as FusekitError
    from fusekit.evaluation.comparison import compare as compare
    from fusekit.evaluation.evaluate import evaluate as evaluate
    from fusekit.evaluation.evaluate import evaluate_batch as evaluate_batch
    from fusekit.evaluation.figure import figure as figure
    from fusekit.jobs.batch import fuse_batch as fuse_batch
    from fusekit.jobs.training import train as train
    from fusekit.jobs.training_sets import blur_dataset as blur_dataset
    from fusekit.jobs.training_sets import crop_patches as crop_patches
    from fusekit.jobs.video import fuse_video as fuse_video
    from fusekit.pipeline.fuser import Fuser as Fuser
    from fusekit.pipeline.fuser import depth as depth
    from fusekit.pipeline.fuser import fuse as fuse
    from fusekit.pipeline.fuser import load as load
    from fusekit.pipeline.registration import register as register

_HOMES = {
    "blur_dataset": "jobs.training_sets",
    "crop_patches": "jobs.training_sets",
    "depth": "pipeline.fuser",
    "train": "jobs.training",
    "Fuser": "pipeline.fuser",
    "load": "pipeline.fuser",
    "fuse": "pipeline.fuser",
    "fuse_batch": "jobs.batch",
    "evaluate": "evaluation.evaluate",
    "evaluate_batch": "evaluation.evaluate",
    "compare": "evaluation.comparison",
    "figure": "evaluation.figure",
    "register": "pipeline.registration",
    "fuse_video": "jobs.video",
    "FusekitError": "errors",
}
# `train` needs torch, which is an extra.
__all__ = [name for name in _HOMES if name != "train"]


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fusekit' has no attribute '{name}'")
    return getattr(import_module(f"fusekit.{_HOMES[name]}"), name)
