"""Turns the paths that a user gives into items: which sources make which result, and where."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

from fusekit.errors import UsageError
from fusekit.io import formats
from fusekit.io.folders import expand_wildcards, list_pictures, require
from fusekit.io.writing.results import numbered
from fusekit.jobs.encoding import lossless_format
from fusekit.jobs.grouping import Grouping, group, pair_up
from fusekit.jobs.items import Item, Plan


def plan(sources: Sequence[str | Path], output: str | Path, *, each: bool = False) -> Plan:
    """`output` is a folder unless it has an extension."""
    return place(group(expand_wildcards(sources), Path(output), each), output, None, None)


def place(
    grouping: Grouping, output: str | Path, file_format: str | None, maps: str | Path | None
) -> Plan:
    """Give each group the path of its result."""
    groups, is_batch, maps = grouping.groups, grouping.is_batch, Path(maps) if maps else None
    if names_a_file(output, is_batch):
        _check_file(Path(output), is_batch, file_format)
        return Plan([Item(groups[0], Path(output), maps=maps)])
    plain = [
        Path(f"{name}.{file_format or lossless_format(files)}")
        for name, files in zip(grouping.names, groups, strict=True)
    ]
    items = [
        Item(files, output / result, output / name, maps and maps / name.parent, is_batch)
        for files, name, result in zip(groups, plain, distinct(plain), strict=True)
    ]
    formats.check_writable(items[0].output)
    return Plan(items, grouping.problems, is_batch)


def partners(todo: Plan, sources: Sequence[Path], other: Path) -> dict[Item, Path]:
    """Each item's picture in another folder, if it has just one. A lone item's may be a file."""
    require([other])
    if not other.is_dir():
        if todo.is_batch:
            raise UsageError(f"{other}: is a file, where a folder is needed for these scenes")
        return {todo.items[0]: other}
    if todo.is_batch and len(todo.items[0].sources) > 1:
        paired = {files[:-1]: files[-1] for files in pair_up([*sources, other]).groups}
        return {item: paired[item.sources] for item in todo.items if item.sources in paired}
    by_stem: dict[str, list[Path]] = {}
    for path in list_pictures(other):
        by_stem.setdefault(path.stem, []).append(path)
    found = {item: by_stem.get(item.output.stem, []) for item in todo.items}
    return {item: paths[0] for item, paths in found.items() if len(paths) == 1}


def names_a_file(output: str | Path, is_batch: bool) -> bool:
    path = Path(output)
    if os.fspath(output).endswith(("/", os.sep)) or path.is_dir():
        return False
    return path.suffix.lower() in formats.READABLE if is_batch else bool(path.suffix)


def _check_file(output: Path, is_batch: bool, file_format: str | None) -> None:
    if is_batch:
        raise UsageError(f"{output}: a batch needs a folder, as in -o {output.with_suffix('')}/")
    if file_format:
        raise UsageError(f"{output}: its extension sets the format; leave out --format")
    formats.check_writable(output)


def distinct(names: Iterable[Path], key: Callable[[Path], object] = str) -> Iterator[Path]:
    """Number equal names here, so that which item gets which doesn't depend on timing."""
    taken: set[str] = set()
    choices: dict[Path, Iterator[Path]] = {}
    for name in names:
        options = choices.setdefault(name, numbered(name))
        free = next(option for option in options if str(key(option)).casefold() not in taken)
        taken.add(str(key(free)).casefold())
        yield free
