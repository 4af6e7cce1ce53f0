"""Detection in results that are on the disk."""

from collections.abc import Sequence
from dataclasses import dataclass
from os.path import commonpath
from pathlib import Path

from fusekit.arrays import Array
from fusekit.errors import UsageError
from fusekit.evaluation.detection.tally import DetectionOptions, SceneFiles, Tally, start_tally
from fusekit.evaluation.scoring_plan import with_record
from fusekit.jobs.items import Item
from fusekit.pipeline.scene import Scene


@dataclass(frozen=True)
class SavedTally:
    tally: Tally
    homes: dict[str, Path]
    """The folder of each row's results, below which a path names a scene."""

    @classmethod
    def start(cls, options: DetectionOptions, items: Sequence[Item]) -> "SavedTally | None":
        found = [with_record(item, needs_sources=False) for item in items] if options.labels else []
        scenes = [item for item in found if item.sources]
        if found and not scenes:
            raise UsageError("--labels scores the sources too; give them before the results")
        homes = {
            row: Path(commonpath([item.output.parent for item in found if _row(item) == row]))
            for row in dict.fromkeys(map(_row, found))
        }
        tally = start_tally(options, list(homes), [_files(item, homes) for item in scenes])
        return cls(tally, homes) if tally else None

    def add(self, item: Item, scene: Scene, pixels: Array) -> None:
        self.tally.add(_files(item, self.homes), scene, {_row(item): pixels})


def _row(item: Item) -> str:
    return item.record.method if item.record else "fused"


def _files(item: Item, homes: dict[str, Path]) -> SceneFiles:
    return SceneFiles(item.output.relative_to(homes[_row(item)]), item.sources)
