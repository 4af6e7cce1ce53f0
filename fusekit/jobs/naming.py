"""Gives items that want one name the numbers that their results already have.

Numbers by position would all shift when one stack is added, and every result would be made anew.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from fusekit.errors import FusekitError
from fusekit.io.folders import job_reading, peek_at_pictures
from fusekit.io.formats import bare_name, whole_suffix
from fusekit.io.jobs import Job, file_digest
from fusekit.io.places import real_path
from fusekit.io.records import Record, read_record, recorded_in
from fusekit.io.writing.results import may_take, numbered
from fusekit.jobs.items import Item


def with_earlier_names(items: Sequence[Item], kind: str) -> list[Item]:
    namesakes: dict[Path, list[Item]] = defaultdict(list)
    for item in items:
        if item.plain_name:
            namesakes[item.plain_name].append(item)
    earlier = _numbered_results({name.parent for name in namesakes})
    contested = [name for name, rivals in namesakes.items() if len(rivals) > 1 or name in earlier]
    names: dict[Item, Path] = {}
    for name in contested:
        names |= _recognised(namesakes[name], _records([name, *earlier.get(name, [])]), kind)

    new = {item for name in contested for item in namesakes[name] if item not in names}
    taken = {_folded(names.get(item, item.output)) for item in items if item not in new}
    for name in contested:
        free = (p for p in numbered(name) if _folded(p) not in taken and not os.path.lexists(p))
        for item in filter(new.__contains__, namesakes[name]):
            names[item] = next(free)
            taken.add(_folded(names[item]))
    return [replace(item, output=names.get(item, item.output)) for item in items]


def _folded(path: Path) -> str:
    return str(path).casefold()


def _numbered_results(folders: Iterable[Path]) -> dict[Path, list[Path]]:
    """Under vis.png: vis-2.png, vis-3.png and so on."""
    found = defaultdict(list)
    for path in (path for folder in folders for path in recorded_in(folder, "*-*")):
        if match := re.fullmatch(r"(.+)-\d+", bare_name(path)):
            found[path.with_name(match[1] + whole_suffix(path))].append(path)
    return found


def _records(paths: Iterable[Path]) -> Iterator[Record]:
    for path in paths:
        with suppress(FusekitError):
            yield from filter(None, [read_record(path)])


def _recognised(items: list[Item], records: Iterable[Record], kind: str) -> dict[Item, Path]:
    """Most items are known by their first file. Only the rest are read whole."""
    unclaimed = {record.fused: record.job for record in records if record.job.kind == kind}
    by_first: dict[Path, list[Path]] = defaultdict(list)
    by_content: dict[str, list[Path]] = defaultdict(list)
    for path, job in unclaimed.items():
        by_first[job.sources[0]].append(path)
        for digest in job.digests:
            by_content[digest].append(path)

    names = {}
    for item in items if unclaimed else []:
        with suppress(FusekitError, IndexError):  # The item's own run will report it.
            source = item.sources[0]
            first = real_path(peek_at_pictures(source)[0] if source.is_dir() else source)
            there = [path for path in by_first[first] if path in unclaimed]
            if len(there) == 1 and _is_at(item, unclaimed[there[0]], first):
                names[item] = there[0]
                del unclaimed[there[0]]
    for item in items:
        if unclaimed and item not in names:
            with suppress(FusekitError):
                job, _ = job_reading(kind, item.sources)
                alike = dict.fromkeys(path for d in job.digests for path in by_content[d])
                own = [p for p in alike if p in unclaimed and job.repeats(unclaimed[p])]
                if own:
                    names[item] = next((path for path in own if may_take(path, job)), own[0])
                    del unclaimed[names[item]]
    return names


def _is_at(item: Item, earlier: Job, first: Path) -> bool:
    same_files = earlier.from_folders or earlier.sources == tuple(map(real_path, item.sources))
    return same_files and file_digest(first) == earlier.digests[0]
