"""Fuse pictures, score the results and train the models.

Names load on first use, so that the command line starts without NumPy or OpenCV.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fusekit.api.batch import fuse_batch as fuse_batch
    from fusekit.api.comparison import compare as compare
    from fusekit.api.datasets import blur_dataset as blur_dataset
    from fusekit.api.datasets import crop_patches as crop_patches
    from fusekit.api.depth import depth as depth
    from fusekit.api.evaluation import evaluate as evaluate
    from fusekit.api.evaluation import evaluate_batch as evaluate_batch
    from fusekit.api.fuser import Fuser as Fuser
    from fusekit.api.fuser import fuse as fuse
    from fusekit.api.fuser import load as load
    from fusekit.api.registration import register as register
    from fusekit.api.training import train as train
    from fusekit.api.video import fuse_video as fuse_video
    from fusekit.errors import FusekitError as FusekitError

_HOMES = {
    "blur_dataset": "api.datasets",
    "crop_patches": "api.datasets",
    "depth": "api.depth",
    "train": "api.training",
    "Fuser": "api.fuser",
    "load": "api.fuser",
    "fuse": "api.fuser",
    "fuse_batch": "api.batch",
    "evaluate": "api.evaluation",
    "evaluate_batch": "api.evaluation",
    "compare": "api.comparison",
    "register": "api.registration",
    "fuse_video": "api.video",
    "FusekitError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fusekit' has no attribute '{name}'")
    return getattr(import_module(f"fusekit.{_HOMES[name]}"), name)
