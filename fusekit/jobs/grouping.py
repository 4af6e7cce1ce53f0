"""Which of the paths that a user gives belong together."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from fusekit.errors import FusekitError, UsageError
from fusekit.io.folders import is_clutter, peek_at_pictures, report_unread, require, without_strays
from fusekit.io.formats import bare_name
from fusekit.io.ledger import maps_among
from fusekit.io.records import read_record, record_path
from fusekit.io.video import is_video


@dataclass(frozen=True)
class Grouping:
    groups: list[tuple[Path, ...]]
    names: list[Path]
    """Of each group's result, within the output's folder and with no extension."""
    problems: list[str] = field(default_factory=list)
    is_batch: bool = True


def group(paths: Sequence[Path], output: Path, each: bool) -> Grouping:
    """Files or one folder make one group, and several folders a batch that is paired by name.

    Under `each`, every path is a stack.
    """
    if not paths:
        raise UsageError("there is nothing to fuse: give pictures or folders")
    if each:
        stacks = _stacks(paths, output)
        return Grouping([(path,) for path in stacks], [_name(path) for path in stacks])
    if len(paths) > 1 and any(path.is_dir() for path in paths):
        return pair_up(paths, _is_made_from(paths), " (if each folder is a stack, add --each)")
    files = without_strays(list(paths))
    return Grouping([tuple(files)], [_name(files[-1])], is_batch=False)


def pair_up(
    folders: Sequence[Path], ignore: Callable[[Path], bool] = lambda _: False, hint: str = ""
) -> Grouping:
    from fusekit.io.pairing import pair_folders

    require(folders)
    if file := next((path for path in folders if not path.is_dir()), None):
        raise UsageError(f"{file}: is a file among folders; give only files, or only folders")
    pairing = pair_folders(folders, ignore=ignore)
    if not pairing.groups:
        raise FusekitError(
            f"no names match across {', '.join(map(str, folders))}; pictures are paired by name"
            f"{hint}\n{pairing.problems[0]}"
        )
    names = [files[-1].relative_to(folders[-1]).with_suffix("") for files in pairing.groups]
    return Grouping(pairing.groups, names, pairing.problems)


def _name(path: Path) -> Path:
    return Path(Path(os.path.abspath(path)).name if path.is_dir() else bare_name(path))  # noqa: PTH100


def _stacks(paths: Sequence[Path], output: Path) -> list[Path]:
    """A wildcard such as shoot/* also brings stray files, and the results' own folder."""
    results = output.resolve()

    def is_stray(path: Path) -> bool:
        if not path.is_dir():
            return path.exists() and is_clutter(path) and not is_video(path)
        if not results.is_relative_to(path.resolve()):
            return False
        pictures = peek_at_pictures(path)
        return all(record_path(p).exists() for p in set(pictures) - maps_among(pictures))

    stacks = [path for path in dict.fromkeys(paths) if not is_stray(path)]
    report_unread(set(paths).difference(stacks))
    if not stacks:
        raise UsageError("--each takes folders, multi-page TIFFs or videos, and none was given")
    return stacks


def _is_made_from(folders: Sequence[Path]) -> Callable[[Path], bool]:
    homes = [folder.resolve() for folder in folders]

    def is_own_result(path: Path) -> bool:
        with suppress(FusekitError):
            record = read_record(path)
            if record and len(record.job.sources) == len(homes):
                return all(map(Path.is_relative_to, record.job.sources, homes))
        return False

    return is_own_result
