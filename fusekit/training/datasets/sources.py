"""Finds and reads the pictures that a set is made from."""

from collections.abc import Sequence
from pathlib import Path

from fusekit.arrays import Array, from_unit, to_unit
from fusekit.errors import FusekitError
from fusekit.io.folders import list_pictures
from fusekit.io.images import read_picture
from fusekit.io.pairing import pair_folders
from fusekit.ops.colour import luma
from fusekit.ops.scale import for_viewing


def find_photos(folders: Sequence[Path]) -> list[tuple[Path, ...]]:
    """Every picture in the folders, each as a group of one."""
    photos: list[tuple[Path, ...]] = []
    for folder in folders:
        found = list_pictures(_existing(folder), recursive=True)
        if not found:
            raise FusekitError(f"{folder}: holds no pictures")
        photos += [(path,) for path in found]
    return photos


def find_groups(folders: Sequence[Path], roles: Sequence[str]) -> list[tuple[Path, ...]]:
    """Match pictures by name across one folder for each role, such as ("ir", "vis").

    `folders` are those folders themselves, or hold folders with the roles' names at any depth.
    """
    rigs = [
        [first.with_name(role) for role in roles]
        for folder in folders
        for first in sorted(_existing(folder).rglob(f"{roles[0]}/"))
    ]
    if not rigs and len(folders) == len(roles):
        rigs = [list(folders)]
    if not rigs:
        wanted = ", ".join(f"{role}/" for role in roles)
        raise FusekitError(
            f"{folders[0]}: expected the folders {wanted}, or a folder that has them"
        )
    pairings = [pair_folders([_existing(folder) for folder in rig]) for rig in rigs]
    problems = [problem for pairing in pairings for problem in pairing.problems]
    if problems:
        raise FusekitError("\n".join(problems))
    groups = [group for pairing in pairings for group in pairing.groups]
    if not groups:
        raise FusekitError(f"{folders[0]}: holds no pictures")
    return groups


def read_photo(path: Path) -> Array:
    """A picture's pixels as they would be shown, over their type's full range."""
    return for_viewing(read_picture(path)).pixels


def read_grey(path: Path) -> Array:
    """A picture's luma, in its own type."""
    pixels = read_photo(path)
    return from_unit(luma(to_unit(pixels)), pixels.dtype)


def _existing(folder: Path) -> Path:
    if not folder.is_dir():
        raise FusekitError(f"{folder}: no such folder")
    return folder
