"""A thermal camera's folder as a batch: each thermal frame, by itself or with its photo."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from fusekit.errors import FusekitError
from fusekit.io import formats
from fusekit.io.folders import is_clutter, list_pictures, peek_at_pictures, report_left_out
from fusekit.io.images import is_radiometric, read_picture
from fusekit.io.shot_tags import Shot, ShotName, partners, read_shot
from fusekit.jobs.grouping import Grouping
from fusekit.pipeline.options import InputOptions
from fusekit.spec import MethodSpec

_COVERS = 0.95
_TRIES = 3
# Where EXIF gives no focal length: DJI's wide lens, a camera's only one, and the zoom.
_WIDEST_FIRST = "W", "V", "", "Z"


def flight(paths: Sequence[Path], method: MethodSpec, options: InputOptions) -> Grouping | None:
    """None where the paths are a pair or a stack. Two files come here only if radiometric."""
    if not _may_be_flight(paths, is_sure := bool(options.task) or len(method.tasks) == 1):
        return None
    root = paths[0] if len(paths) == 1 else None
    files = list_pictures(root, recursive=True) if root else [p for p in paths if not is_clutter(p)]
    shots, problems, unused = _survey(files, options)
    frames, photos = list[Shot](), list[Shot]()
    for shot in shots:
        is_thermal = shot.is_thermal or (shot.is_deep_grey and method.paints_heat)
        (frames if is_thermal else photos).append(shot)
    found = partners([frame for frame in frames if not frame.has_photo], photos)
    is_plain_pair = len(frames) == len(photos) == 1 and not frames[0].is_radiometric
    if not frames or is_plain_pair or not (is_sure or found or any(f.has_photo for f in frames)):
        return None

    chosen, groups = _covering(found), list[tuple[Path, ...]]()
    from fusekit.pipeline.lone_thermal import without_photo

    for frame in frames:
        if frame in chosen:
            groups.append((frame.path, chosen[frame].path))
        elif frame.has_photo or method.paints_heat:
            groups.append((frame.path,))
        else:
            problems.append(without_photo(frame.path))
    if not groups:
        raise FusekitError(f"no thermal frame has a photo of its number and time\n{problems[-1]}")
    spare = {photo.path for group in found.values() for photo in group}
    lone = {photo.path for photo in photos} - spare
    report_left_out("photos with no thermal frame", lone, logging.WARNING)
    spare -= {photo.path for photo in chosen.values()}
    report_left_out("other views and earlier results", spare.union(unused))
    names = [group[-1].relative_to(root or group[-1].parent).with_suffix("") for group in groups]
    return Grouping(groups, names, problems)


def _may_be_flight(paths: Sequence[Path], is_sure: bool) -> bool:
    """A quick look, since a method that also fuses stacks comes here with each of them."""
    if len(paths) > 1 and all(path.is_file() for path in paths):
        if len(paths) == 2:
            return is_sure and paths[0] != paths[1]
        files = list(paths)
    elif len(paths) == 1 and paths[0].is_dir():
        files = [] if is_sure else peek_at_pictures(paths[0])
    else:
        return False
    is_named = any(ShotName.of(file).says_thermal for file in files)
    return is_sure or is_named or any(map(is_radiometric, files[:3]))


def _survey(
    files: Sequence[Path], options: InputOptions
) -> tuple[list[Shot], list[str], list[Path]]:
    """The shots, a line for each file that cannot be read, and the files that aren't needed."""
    # One shot may be there twice: as RAW too, or as the temperatures that were exported from it.
    favoured = formats.TIFF if options.thermal_unit else formats.JPEG
    stems = {file.with_suffix("") for file in files if file.suffix.lower() in favoured}
    shots, problems, unused = [], [], []
    for file in files:
        is_twin = file.suffix.lower() not in favoured and file.with_suffix("") in stems
        try:
            if not is_twin and (shot := read_shot(file)):
                shots.append(shot)
            else:
                unused.append(file)
        except FusekitError as error:
            problems.append(str(error))
    return shots, problems, unused


def _covering(found: dict[Shot, list[Shot]]) -> dict[Shot, Shot]:
    """For each frame, the photo that shows its whole view, or else most of it.

    The widest lens is tried first, since a zoom changes from shot to shot.
    """
    shares: dict[object, list[float]] = {}

    def share(frame: Shot, photo: Shot) -> float:
        tried = shares.setdefault((frame.camera, photo.camera), [])
        if not any(tried) and len(tried) < _TRIES:
            tried.append(_view_covered(frame, photo))
        return max(tried)

    def best(frame: Shot, photos: list[Shot]) -> Shot:
        has_lengths = all(photo.focal_length for photo in photos)
        photos = sorted(
            photos, key=lambda p: (has_lengths * p.focal_length, _WIDEST_FIRST.index(p.name.lens))
        )
        if len(photos) == 1 or share(frame, photos[0]) >= _COVERS:
            return photos[0]
        most = max(photos, key=lambda photo: share(frame, photo))
        # A wide view that matches nothing may be dark, and is still likelier than a zoom's part.
        return most if share(frame, photos[0]) or share(frame, most) >= _COVERS else photos[0]

    return {frame: best(frame, photos) for frame, photos in found.items()}


def _view_covered(frame: Shot, photo: Shot) -> float:
    from fusekit.pipeline.rig import covered

    with suppress(FusekitError):  # The item's own run will report it.
        return covered(read_picture(frame.path), read_picture(photo.path))
    return 0
