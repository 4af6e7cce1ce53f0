"""A paper's qualitative figure, from the pictures of a report."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from fusekit.arrays import Array
from fusekit.errors import FusekitError, UsageError
from fusekit.evaluation.report.gallery import MIDDLE_FRAME
from fusekit.evaluation.report.insets import Inset, telling_insets
from fusekit.evaluation.report.page import SCORES_FILE
from fusekit.evaluation.report.plate import PlateRow, encode_plate, plate_row
from fusekit.evaluation.report.tables import printable
from fusekit.io.images import as_picture
from fusekit.io.jobs import Job
from fusekit.io.writing.folder import claim
from fusekit.metrics.results import FORMAT_VERSION
from fusekit.threads import map_at_once

_SUFFIXES = (".pdf", ".png")
_USUAL_SCENES, _MOST_SCENES, _MOST_INSETS = 3, 12, 4
_MOST_COLUMNS = 10


def figure(
    report: str | Path = "report",
    output: str | Path = "figure",
    *,
    scenes: str | Sequence[str] = (),
    methods: str | Sequence[str] = (),
    insets: Mapping[str, Sequence[Inset]] | None = None,
    auto_insets: bool = True,
    sources: bool = True,
    columns: int | None = None,
    width: float = 180,
) -> list[Path]:
    """Do what `fusekit figure` does, and return the files.

    `insets` are a scene's boxes, each as x, y, width and height in pixels. `width` is millimetres.
    """
    if not 40 <= width <= 400 or (columns is not None and columns < 1):
        raise UsageError("a figure is 40 to 400 mm wide, and has at least one column")
    stored, insets, output = _Report.read(Path(report)), insets or {}, Path(output)
    given = [*([scenes] if isinstance(scenes, str) else scenes), *insets]
    names = _chosen("scene", given, stored.scenes) or _spread(stored.scenes)
    labels = _chosen("method", methods, stored.methods) or stored.methods
    if len(names) > _MOST_SCENES:
        raise UsageError(f"a figure holds up to {_MOST_SCENES} scenes, not {len(names)}; make two")
    if output.is_dir():
        output /= "figure"
    is_one = output.suffix.lower() in _SUFFIXES
    paths = [output] if is_one else [Path(f"{output}{suffix}") for suffix in _SUFFIXES]

    rows: list[PlateRow] = []
    with claim(output.parent, Job("figure")) as folder:
        folder.require(*(path.name for path in paths))
        for name in names:
            shown = [*(stored.sources(name) if sources else []), *stored.results(name, labels)]
            panels = map_at_once(_read, shown)
            results = panels[-len(labels) :]
            boxes = [_checked(name, box, results[0][1]) for box in insets.get(name, ())]
            if len(boxes) > _MOST_INSETS:
                raise UsageError(f"{name}: has {len(boxes)} insets; give up to {_MOST_INSETS}")
            if auto_insets and not boxes:
                boxes = telling_insets([pixels for _, pixels in results])
            rows.append(plate_row(panels, boxes))
        columns = columns or _balanced(max(len(row.tiles) for row in rows))
        for path in paths:
            folder.stage(path.name, encode_plate(rows, columns, width, path.suffix.lower()[1:]))
        folder.publish()
    return paths


@dataclass(frozen=True)
class _Report:
    folder: Path
    scenes: list[str]
    methods: list[str]
    roles: list[list[str]]

    @classmethod
    def read(cls, folder: Path) -> "_Report":
        path = folder / SCORES_FILE
        if not path.is_file():
            raise FusekitError(f"{folder}: is not a report; give the folder that `compare` wrote")
        try:
            content = json.loads(path.read_bytes())
            if content["format_version"] > FORMAT_VERSION:
                raise FusekitError(f"{path}: its format is newer than this fusekit; upgrade")
            scenes, methods = (list(map(printable, content[key])) for key in ("scenes", "methods"))
            # The first reports didn't store the roles.
            roles = content.get("sources_shown") or [
                [f"source {n + 1}" for n, _ in enumerate(folder.glob(f"pictures/{i + 1}/source-*"))]
                for i in range(len(scenes))
            ]
            if not (scenes and methods and len(roles) == len(scenes)):
                raise ValueError
        except (KeyError, TypeError, ValueError):
            raise FusekitError(f"{path}: is damaged; run `fusekit compare` again") from None
        return cls(folder, scenes, methods, roles)

    def sources(self, scene: str) -> list[tuple[str, Path]]:
        roles = enumerate(self.roles[self.scenes.index(scene)], start=1)
        ends = [(number, role) for number, role in roles if not role.startswith(MIDDLE_FRAME)]
        return [(role, self._file(scene, f"source-{number}")) for number, role in ends]

    def results(self, scene: str, methods: Sequence[str]) -> list[tuple[str, Path]]:
        return [(m, self._file(scene, f"result-{self.methods.index(m) + 1}")) for m in methods]

    def _file(self, scene: str, stem: str) -> Path:
        lossless = self.folder / f"pictures/{self.scenes.index(scene) + 1}/{stem}.png"
        large = lossless.with_suffix(".jpg")
        return large if large.exists() else lossless


def _read(panel: tuple[str, Path]) -> tuple[str, Array]:
    return panel[0], as_picture(panel[1]).pixels


def _chosen(kind: str, given: str | Sequence[str], known: Sequence[str]) -> list[str]:
    """Commas part the names, unless they are part of one."""
    texts = [given] if isinstance(given, str) else given
    names = [name for text in texts for name in ([text] if text in known else text.split(","))]
    for name in names:
        if name not in known:
            some = ", ".join(known[:12]) + ", ..." * (len(known) > 12)
            raise UsageError(f"the report has no {kind} '{printable(name)}'; choose from {some}")
    return list(dict.fromkeys(names))


def _spread(scenes: Sequence[str]) -> list[str]:
    """By their places alone, so that the choice favours no method."""
    places = (step * (len(scenes) - 1) // (_USUAL_SCENES - 1) for step in range(_USUAL_SCENES))
    return [scenes[place] for place in dict.fromkeys(places)]


def _checked(scene: str, inset: Inset, pixels: Array) -> Inset:
    (x, y, across, down), (height, width) = inset, pixels.shape[:2]
    if not (0 <= x < x + across <= width and 0 <= y < y + down <= height):
        raise UsageError(
            f"{scene}: the inset {x},{y},{across},{down} is not inside its {width}×{height} "
            "pixels; give X,Y,WIDTH,HEIGHT from the top left"
        )
    return inset


def _balanced(panels: int) -> int:
    lines = -(-panels // _MOST_COLUMNS)
    return -(-panels // lines)
