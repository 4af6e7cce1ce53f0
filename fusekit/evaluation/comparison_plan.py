"""What a comparison is made of: its methods, its scenes, and the folder that it may write."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fusekit import registry
from fusekit.errors import FusekitError, UsageError
from fusekit.evaluation.judge import Judge, Names
from fusekit.evaluation.scoring_plan import usual_groups
from fusekit.io.folders import expand_wildcards, require
from fusekit.io.jobs import Job
from fusekit.io.ledger import ledger_path
from fusekit.io.places import without_user
from fusekit.jobs.items import Item, Plan
from fusekit.jobs.planning import distinct, partners, plan
from fusekit.metrics.catalogue import Metric
from fusekit.pipeline.options import InputOptions
from fusekit.spec import FUSION_TASKS, Task

# A report may replace any earlier one, whatever its sources.
REPORT = Job("report")


def shared_tasks(methods: Sequence[str], named: str | None) -> list[Task]:
    """The tasks that all the methods serve. Where that is one, the baseline is given it too."""
    served = {method: registry.get(method).tasks for method in methods}
    tasks = [t for t in FUSION_TASKS if all(t in own for own in served.values())]
    if tasks := [task for task in tasks if named in (None, task)]:
        return tasks
    listed = [f"{m} ({', '.join(own)})" for m, own in served.items() if own != FUSION_TASKS]
    raise UsageError(f"these methods do not all serve {named or 'one task'}: {', '.join(listed)}")


def find_scenes(
    sources: Sequence[Path], rivals: Sequence[Path], reference: Path | None, each: bool
) -> Plan:
    """The scenes that every folder has. An item's output is its path in each method's folder."""
    sources = expand_wildcards(sources)
    require(sources)
    todo = plan(sources, "./", each=each)
    others = [*rivals, *filter(None, [reference])]
    found = [partners(todo, sources, other) for other in others]
    items, problems = [], list(todo.problems)
    for item in todo.items:
        files = [theirs.get(item) for theirs in found]
        if None in files:
            other = others[files.index(None)]
            problems.append(f"{other}: has no picture, or more than one, for {item.sources[-1]}")
        else:
            own = tuple(filter(None, files[: len(rivals)]))
            items.append(replace(item, rivals=own, reference=files[-1] if reference else None))
    if not items:
        raise FusekitError(f"no scene is in every folder\n{problems[-1]}")
    # The report names its files after the scenes, and is for sharing.
    masked = (Path(without_user(str(item.output))) for item in items)
    names = distinct(masked, key=lambda name: name.with_suffix(""))
    return Plan([replace(i, output=name) for i, name in zip(items, names, strict=True)], problems)


def choose_judge(
    metrics: Names,
    protocol: str | None,
    options: InputOptions,
    tasks: Sequence[Task],
    scenes: Sequence[Item],
) -> Judge:
    task = tasks[0] if len(tasks) == 1 else None
    usual = usual_groups((scene.sources, task) for scene in scenes) if metrics is None else ()
    judge = Judge.of(metrics, protocol, scenes[0].reference is not None, options, usual)
    if judge.of_depth:
        raise UsageError("compare is for fused pictures; score depth with `fusekit evaluate`")
    # Asked for under two names, as in "all,qabf", a metric would count twice in the mean rank.
    once: dict[str, Metric] = {}
    for metric in judge.metrics:
        once.setdefault(metric.code, metric)
    return replace(judge, metrics=list(once.values()), task=task)


def check_output(output: Path, inputs: Sequence[Path]) -> None:
    """A report replaces only an earlier report, and never what it is made from."""
    home = output.resolve()
    for path in inputs:
        if home.is_relative_to(path.resolve()) or path.resolve().is_relative_to(home):
            raise UsageError(f"{output}: overlaps the input {path}; give -o a folder apart from it")
    if not output.exists() or ledger_path(output, REPORT.kind).exists():
        return
    if not output.is_dir() or any(not path.name.startswith(".") for path in output.iterdir()):
        raise FusekitError(
            f"{output}: is neither empty nor an earlier report with its ledger; choose another"
        )
