"""Parts the pictures of a card into its stacks, by what they show and when they were taken."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from statistics import median_low

from PIL.ExifTags import IFD, Base

from fusekit.align.geometry import Size, size_of
from fusekit.align.glances import Glance, glance, stacks_among
from fusekit.align.motion import sketch
from fusekit.errors import FusekitError, UsageError
from fusekit.io import formats
from fusekit.io.folders import list_stack, report_left_out, require, without_strays
from fusekit.io.metadata import parsed_exif
from fusekit.io.progress import progress
from fusekit.io.series import open_series
from fusekit.io.shot_tags import seconds
from fusekit.jobs.grouping import Grouping
from fusekit.ops.scale import for_viewing
from fusekit.threads import map_ahead, threads_for

log = logging.getLogger(__name__)

# A pause is this many usual intervals, and this many seconds more.
_PAUSE_INTERVALS, _PAUSE_SECONDS = 4, 5


@dataclass(frozen=True)
class _Exposure:
    path: Path
    size: Size
    glance: Glance
    taken: float | None
    """In seconds, by the camera's clock."""


def split(paths: Sequence[Path]) -> Grouping:
    """Each folder is a card, and so are the loose files together. A part has its first name."""
    require(paths)
    files = [path for path in paths if not path.is_dir()]
    cards = [list_stack(path) for path in dict.fromkeys(paths) if path.is_dir()]
    parts: list[list[_Exposure]] = []
    problems: list[str] = []
    threads = threads_for(frame_bytes=1)  # Each frame is reduced at once.
    for card in [*cards, without_strays(files)] if files else cards:
        looks = list(progress(map_ahead(_look_at, card, threads), "parting", len(card)))
        problems += [look for look in looks if isinstance(look, str)]
        parts += _parts([look for look in looks if isinstance(look, _Exposure)])
    stacks = [tuple(exposure.path for exposure in part) for part in parts if len(part) > 1]
    lone = (part[0].path for part in parts if len(part) == 1)
    report_left_out("pictures that belong to no stack", lone, logging.WARNING)
    if not stacks:
        reason = problems[0] if problems else "no two pictures in a row show one subject"
        raise UsageError(f"--split found no stack: {reason}")
    for stack in stacks:
        log.info("%s to %s: a stack of %d frames", stack[0], stack[-1].name, len(stack))
    names = [Path(formats.bare_name(first)) for first, *_ in stacks]
    return Grouping(stacks, names, problems)


def _look_at(path: Path) -> _Exposure | str:
    """Or why it cannot be a frame, which need not hold up the card's other stacks."""
    try:
        if len(series := open_series(path)) > 1:
            return f"{path}: is a stack by itself; fuse it without --split"
        picture = for_viewing(series.read(0, 0, 0))
    except FusekitError as error:
        return str(error)
    stamp = parsed_exif(picture.metadata.exif).get_ifd(IFD.Exif).get(Base.DateTimeOriginal)
    seen = glance(sketch(picture.pixels).thumbnail)
    return _Exposure(path, size_of(picture.pixels), seen, seconds(str(stamp)))


def _parts(card: list[_Exposure]) -> Iterator[list[_Exposure]]:
    if all(exposure.taken for exposure in card):  # The camera's counter starts again after 9999.
        card = sorted(card, key=lambda exposure: exposure.taken or 0)
    for _, of_one_size in groupby(card, lambda exposure: exposure.size):
        run = list(of_one_size)
        for indices in stacks_among([exposure.glance for exposure in run]):
            yield from _between_pauses([run[index] for index in indices])


def _between_pauses(run: list[_Exposure]) -> list[list[_Exposure]]:
    times = [exposure.taken for exposure in run if exposure.taken]
    if len(times) < len(run):
        times = [exposure.path.stat().st_mtime for exposure in run]
    gaps = [later - earlier for earlier, later in pairwise(times)]
    if not gaps or min(gaps) < 0:
        return [run]
    pause = _PAUSE_INTERVALS * median_low(gaps) + _PAUSE_SECONDS
    starts = [0]
    for place, gap in enumerate(gaps, start=1):
        # A first or last frame that came late is no stack by itself.
        if gap > pause and starts[-1] + 1 < place < len(run) - 1:
            starts.append(place)
    return [run[start:stop] for start, stop in pairwise([*starts, len(run)])]
