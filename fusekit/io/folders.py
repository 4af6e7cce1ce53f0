"""Finds the pictures in folders and behind wildcards."""

import glob
import logging
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from PIL import Image

from fusekit.errors import FusekitError
from fusekit.io import formats
from fusekit.io.images import read_metadata
from fusekit.io.jobs import Job
from fusekit.io.ledger import stray_maps
from fusekit.io.limits import check_frames
from fusekit.io.records import read_record
from fusekit.io.writing.seal import has_seal

# Where archivers and file servers keep their own copies and thumbnails.
_SYSTEM_FOLDERS = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")

log = logging.getLogger(__name__)


def natural_key(path: Path | str) -> tuple[list[str | int], str]:
    """Sorts 2.png before 10.png."""
    pieces = re.split(r"(\d+)", str(path).casefold())
    return [int(piece) if index % 2 else piece for index, piece in enumerate(pieces)], str(path)


def require(paths: Iterable[Path]) -> None:
    for path in paths:
        if not path.exists():
            raise FusekitError(f"{path}: no such file or folder")


def list_pictures(folder: Path, recursive: bool = False) -> list[Path]:
    """The picture files in natural order. Whatever else might be a picture is named."""
    pictures, others = _scan(folder, recursive)
    report_unread(others)
    return pictures


def peek_at_pictures(folder: Path) -> list[Path]:
    """The same without a word, for a look that decides no result's content."""
    return _scan(folder, recursive=False)[0]


def list_stack(folder: Path) -> list[Path]:
    """The frames of the stack in `folder`, without the results of earlier runs on it.

    A folder that holds only results is a stack of them, as when a deep stack is fused in slabs.
    """
    paths, others = _scan(folder, recursive=False)
    report_unread(others)
    if not paths:
        raise FusekitError(
            f"{folder}: holds no pictures; for stacks in its subfolders, use --each {folder / '*'}"
        )
    check_frames(folder, len(paths))
    below = [path for path in others if not is_clutter(path) and _holds_pictures(path)]
    report_left_out("subfolders", below)
    frames = _without_results(paths)
    raws = {frame.stem for frame in frames if frame.suffix.lower() in formats.RAW}
    for frame in frames:
        if frame.stem in raws and frame.suffix.lower() not in formats.RAW:
            raise FusekitError(
                f"{folder}: holds {frame.stem} both as RAW and as {frame.suffix}; "
                f"choose one kind, as in {folder / '*'}{frame.suffix}"
            )
    return frames


def files_of(sources: Sequence[Path]) -> list[Path]:
    """A lone folder stands for its stack."""
    return list_stack(sources[0]) if len(sources) == 1 and sources[0].is_dir() else list(sources)


def job_reading(kind: str, sources: Sequence[Path]) -> tuple[Job, list[Path]]:
    """The job, and its files as the user named them."""
    files = files_of(sources)
    return Job.of(kind, files, from_folders=files != list(sources)), files


def without_strays(files: list[Path]) -> list[Path]:
    """Treat what stack/* or stack/*.jpg expanded to as the folder is treated.

    Files that were picked by hand stay as they are, since results can be fused further.
    """
    folder, suffixes = files[0].parent, {file.suffix for file in files}
    if len(files) < 3 or not all(file.parent == folder and file.is_file() for file in files):
        return files
    check_frames(folder, len(files))
    pictures = [file for file in files if not is_clutter(file)]
    whole = {path for path in peek_at_pictures(folder) if path.suffix in suffixes}
    if len(pictures) < 2 or set(pictures) != whole:
        return files
    report_unread(file for file in files if file not in whole)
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
            report_unread(filter(is_clutter, matches))
            if matches := [match for match in matches if not is_clutter(match)]:
                paths += sorted(matches, key=natural_key)
                break
        else:
            raise FusekitError(f"{argument}: no such file, and no picture matches it as a pattern")
    return paths


def is_clutter(path: Path) -> bool:
    if path.name.startswith(".") or path.name in _SYSTEM_FOLDERS:
        return True
    if path.suffix.lower() == ".gif" and path.is_file():
        return _is_animation(path)
    return path.suffix.lower() not in formats.READABLE and not path.is_dir()


def fusion_passes(path: Path) -> int:
    """0 for a photograph, 1 for a result, and so on; also for a result that has no tags."""
    if passes := read_metadata(path).passes:
        return passes
    with suppress(FusekitError):
        if (record := read_record(path)) and record.job.folders == {path.parent.resolve()}:
            return 1
    return int(has_seal(path))


def report_unread(paths: Iterable[Path]) -> None:
    """Name the files that were passed over, but for those that are surely no pictures."""
    hidden, unknown = [], []
    for path in paths:
        if path.is_dir() or path.name.startswith("._"):
            continue
        if path.name.startswith("."):
            hidden += [path] if path.suffix.lower() in formats.READABLE else []
        elif path.suffix.lower() not in formats.NOT_PICTURES:
            unknown.append(path)
    report_left_out("hidden pictures", hidden, logging.WARNING)
    report_left_out("files of a type that is not read", unknown, logging.WARNING)


def report_left_out(kind: str, paths: Iterable[Path], level: int = logging.INFO) -> None:
    names: dict[Path, list[str]] = {}
    for path in sorted(paths, key=natural_key):
        names.setdefault(path.parent, []).append(path.name)
    for folder, listed in names.items():
        log.log(level, "%s: leaving out %s: %s", folder, kind, ", ".join(listed))


def _without_results(paths: list[Path]) -> list[Path]:
    maps = stray_maps(paths)
    report_left_out("maps", maps)
    paths = [path for path in paths if path not in maps]
    passes = {path: fusion_passes(path) for path in paths}
    fewest = min(passes.values())
    report_left_out("earlier results", [path for path in paths if passes[path] > fewest])
    return [path for path in paths if passes[path] == fewest]


def _holds_pictures(path: Path) -> bool:
    with suppress(FusekitError):
        return bool(peek_at_pictures(path))
    return False


def _is_animation(path: Path) -> bool:
    with suppress(Exception), Image.open(path) as image:  # Reading it will say what is wrong.
        return bool(getattr(image, "is_animated", False))
    return False


def _scan(folder: Path, recursive: bool) -> tuple[list[Path], list[Path]]:
    """The pictures, and all else."""
    pictures: list[Path] = []
    others: list[Path] = []
    try:
        for path, is_picture in _walk(folder, recursive, frozenset()):
            (pictures if is_picture else others).append(path)
    except FileNotFoundError as error:
        raise FusekitError(f"{error.filename}: no such folder") from error
    except OSError as error:
        raise FusekitError(f"{error.filename}: cannot be listed: {error.strerror}") from error
    return sorted(pictures, key=natural_key), others


def _walk(folder: Path, recursive: bool, above: frozenset[Path]) -> Iterator[tuple[Path, bool]]:
    real = folder.resolve()
    if real in above:  # a link back to a parent
        return
    for path in folder.iterdir():
        if is_clutter(path):
            yield path, False
        elif not path.is_dir():
            yield path, True
        elif recursive:
            yield from _walk(path, recursive, above | {real})
        else:
            yield path, False
