"""Finds the pictures in folders and behind wildcards."""

import glob
import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from fusekit.errors import FusekitError
from fusekit.io import formats
from fusekit.io.images import read_metadata
from fusekit.io.limits import check_frames

# Where archivers and file servers keep their own copies and thumbnails.
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def natural_key(path: Path | str) -> tuple[list[str | int], str]:
    """Sorts 2.png before 10.png."""
    pieces = re.split(r"(\d+)", str(path).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(path)


def list_pictures(folder: Path, recursive: bool = False) -> list[Path]:
    """The picture files in natural order, without hidden files and other clutter."""
    try:
        return sorted(_walk(folder, recursive, frozenset()), key=natural_key)
    except FileNotFoundError as error:
        raise FusekitError(f"{error.filename}: no such folder") from error
    except OSError as error:
        raise FusekitError(f"{error.filename}: cannot be listed: {error.strerror}") from error


def list_stack(folder: Path) -> list[Path]:
    """The frames of the stack in `folder`, without the results of earlier runs on it.

    A folder that holds only results is a stack of them, as when a deep stack is fused in slabs.
    """
    paths = list_pictures(folder)
    if not paths:
        raise FusekitError(
            f"{folder}: holds no pictures; for stacks in its subfolders, use --each {folder / '*'}"
        )
    check_frames(folder, len(paths))
    frames = _without_results(paths)
    raws = {frame.stem for frame in frames if frame.suffix.lower() in formats.RAW}
    for frame in frames:
        if frame.stem in raws and frame.suffix.lower() not in formats.RAW:
            raise FusekitError(
                f"{folder}: holds {frame.stem} both as RAW and as {frame.suffix}; "
                f"choose one kind, as in {folder / '*'}{frame.suffix}"
            )
    return frames


def without_strays(files: list[Path]) -> list[Path]:
    """Treat what stack/* or stack/*.jpg expanded to as the folder is treated.

    Files that were picked by hand stay as they are, since results can be fused further.
    """
    folder, suffixes = files[0].parent, {file.suffix for file in files}
    if len(files) < 3 or not all(file.parent == folder and file.is_file() for file in files):
        return files
    check_frames(folder, len(files))
    pictures = [file for file in files if not is_clutter(file)]
    whole = {path for path in list_pictures(folder) if path.suffix in suffixes}
    if len(pictures) < 2 or set(pictures) != whole:
        return files
    _report_left_out("other files", [file for file in files if file not in whole])
    return _without_results(pictures)


def expand_wildcards(arguments: Iterable[str | Path]) -> list[Path]:
    """Expand what the shell left unexpanded. A name that exists is never taken as a pattern."""
    paths = []
    for argument in map(str, arguments):
        if os.path.lexists(argument) or not re.search(r"[*?[]", argument):
            paths.append(Path(argument))
            continue
        # Brackets are more often part of a name than a set of characters.
        for pattern in argument.replace("[", "[[]"), argument:
            matches = [Path(match) for match in glob.glob(pattern)]  # noqa: PTH207
            if matches := [match for match in matches if not is_clutter(match)]:
                paths += sorted(matches, key=natural_key)
                break
        else:
            raise FusekitError(f"{argument}: no such file, and no picture matches it as a pattern")
    return paths


def is_clutter(path: Path) -> bool:
    if path.name.startswith(".") or path.name in _SYSTEM_FOLDERS:
        return True
    return path.suffix.lower() not in formats.READABLE and not path.is_dir()


def _without_results(paths: list[Path]) -> list[Path]:
    passes = {path: read_metadata(path).passes for path in paths}
    fewest = min(passes.values())
    _report_left_out("earlier results", [path for path in paths if passes[path] > fewest])
    return [path for path in paths if passes[path] == fewest]


def _report_left_out(kind: str, paths: list[Path]) -> None:
    if paths:
        names = ", ".join(path.name for path in paths)
        logging.getLogger(__name__).info("%s: leaving out %s: %s", paths[0].parent, kind, names)


def _walk(folder: Path, recursive: bool, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # a link back to a parent
        return
    for path in folder.iterdir():
        if is_clutter(path):
            continue
        if not path.is_dir():
            yield path
        elif recursive:
            yield from _walk(path, recursive, above | {real})
