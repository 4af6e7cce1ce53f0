"""Fuse pictures, score the results and train the models.

Names load on first use, so that the command line starts without NumPy or OpenCV.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fusekit.errors import FusekitError as FusekitError

_HOMES = {
    "FusekitError": "errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'fusekit' has no attribute '{name}'")
    return getattr(import_module(f"fusekit.{_HOMES[name]}"), name)
