"""Makes sources ready for a method. Fusing, aligning, depth, video and scoring all come here.

Each kind of scene is imported when it is needed, since start-up is most of a small job's time.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from operator import call
from typing import TYPE_CHECKING

from fusekit.align.layout import Layout, Placement
from fusekit.align.transform import IDENTITY, Transform
from fusekit.errors import UsageError
from fusekit.pipeline.options import InputOptions
from fusekit.pipeline.roles import comes_registered, infrared_index, task_of
from fusekit.pipeline.scene import Scene
from fusekit.pipeline.sources import Reader
from fusekit.spec import FUSION_TASKS, MethodSpec, Task
from fusekit.threads import map_at_once

if TYPE_CHECKING:
    from fusekit.pipeline.pair import PairScene


def prepare(
    readers: Sequence[Reader],
    options: InputOptions,
    tasks: Sequence[Task] = FUSION_TASKS,
    *,
    method: MethodSpec | None = None,
    layout: Layout | None = None,
    must_align: bool = False,
) -> Scene:
    """The task is the one that the options name, or the only one of `tasks`, or what a pair shows.

    A `layout` that is known, as from a record, is taken as it is, and no task is guessed.
    `must_align` aligns any sources, and makes failing at it an error.
    """
    task = Task(options.task) if options.task else tasks[0] if len(tasks) == 1 else None
    if options.needs_rig and task is None and Task.IR_VISIBLE in tasks and len(readers) == 2:
        task = Task.IR_VISIBLE
    if len(readers) == 2:
        readers = [replace(reader, read=cache(reader.read)) for reader in readers]
        if task is None and layout is None:
            usual = method.best_for if method else ()
            task = task_of(readers[0](), readers[1](), options, tasks, usual)
    if task is Task.IR_VISIBLE or task is Task.DEPTH:
        paints_heat = bool(method and method.paints_heat)
        pair = _pair(readers, task, options, layout, must_align, paints_heat)
        if not method:
            return pair
        any_type = method.any_type and method.tasks == (Task.IR_VISIBLE,)
        return replace(pair, hides_seam=method.hides_seam, any_type=any_type)
    if options.needs_rig:
        raise UsageError("--points, --align lens and --align dense are for infrared/visible pairs")
    if option := options.speaks_of_infrared:
        raise UsageError(f"{option} is for infrared/visible pairs")
    number = len(readers) // 2 + 1 if options.reference_frame is None else options.reference_frame
    if not 1 <= number <= len(readers):
        raise UsageError(f"--reference-frame {number}: choose from 1 to {len(readers)}")
    is_sweep = readers[0].is_filmed and (task is Task.MULTI_FOCUS or (must_align and not task))
    if is_sweep and not (layout or options.transform):
        from fusekit.pipeline.sweep import sweep_layout

        layout = sweep_layout(readers, task, options, must_align)
    from fusekit.pipeline.shots import Shots

    shots = Shots(readers, number - 1, task, options.bits)
    from fusekit.pipeline.stack_layout import find_layout

    layout = layout or find_layout(shots, task, options, must_align)
    from fusekit.pipeline.stack import StackScene

    return StackScene.of(shots, layout, task, crop=options.crop, method=method)


def rig_layout(transform: Transform, infrared: int = 0) -> Layout:
    """Of a pair whose source number `infrared`, counted from 0, is moved by `transform`."""
    placements = {0: Placement(), 1: Placement()} | {infrared: Placement(transform)}
    return Layout(1 - infrared, placements)


def _pair(
    readers: Sequence[Reader],
    task: Task,
    options: InputOptions,
    layout: Layout | None,
    must_align: bool,
    paints_heat: bool,
) -> "PairScene":
    if len(readers) == 1 and paints_heat:
        from fusekit.pipeline.lone_thermal import on_blank

        alone, layout = on_blank(readers[0](), options)
        return _kind_of_scene(task, paints_heat).of(alone, layout, task, options)
    if len(readers) != 2:
        raise UsageError(f"the {task} task takes 2 pictures, not {len(readers)}")
    pair = map_at_once(call, readers)
    index = 1 - layout.reference if layout else infrared_index(pair[0], pair[1], options.order)
    from fusekit.pipeline.thermal_source import ThermalSource

    source = ThermalSource.of(pair[index], options, keeps_colours=must_align)
    pair[index] = source.read(pair[index])
    both = pair[index], pair[1 - index]
    if layout is None and not must_align and comes_registered(*both, options):
        layout = rig_layout(IDENTITY, index)
    if layout is None:
        from fusekit.pipeline.rig import find_rig

        layout = rig_layout(find_rig([both], options, must_align), index)
    scene = _kind_of_scene(task, paints_heat).of(pair, layout, task, options)
    return replace(scene, palette=source.palette)


def _kind_of_scene(task: Task, paints_heat: bool) -> type["PairScene"]:
    if task is Task.DEPTH:
        from fusekit.pipeline.pair import DepthScene

        return DepthScene
    if paints_heat:
        from fusekit.pipeline.thermogram_scene import ThermogramScene

        return ThermogramScene
    from fusekit.pipeline.thermal_scene import ThermalScene

    return ThermalScene
