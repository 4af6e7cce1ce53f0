import json
import os
from typing import Any

import click

from fusekit import registry
from fusekit.cli.batch_options import batch_options, jobs_option, run_and_print
from fusekit.cli.input_options import input_options
from fusekit.cli.options import device_option, set_option, weights_option
from fusekit.errors import UsageError
from fusekit.pipeline.options import InputOptions, Settings
from fusekit.spec import FUSION_TASKS, Task

# Paths stay text here: a trailing slash says that the output is a folder.
_PATH = click.Path(readable=False)


def _complete_method(_context: object, _param: object, start: str) -> list[str]:
    return [name for name in registry.names() if name.startswith(start)]


@click.command("fuse")
@click.argument("sources", nargs=-1, required=True, type=_PATH)
@click.option(
    "-m",
    "--method",
    metavar="NAME",
    shell_complete=_complete_method,
    help="Required; `fusekit methods` lists them.",
)
@click.option("-o", "--output", type=_PATH, help="A file, or a folder.  [default: fused/<method>/]")
@click.option("--each", is_flag=True, help="Take each folder, multi-page TIFF or video as a stack.")
@click.option("--split", is_flag=True, help="Part a card's pictures into stacks, and fuse each.")
@click.option(
    "--format",
    "file_format",
    type=click.Choice(["png", "tif", "jpg", "webp"]),
    help="The type of the results in a folder.  [default: png; tif where that would lose data]",
)
@click.option("--fps", type=float, help="A video's frame rate.  [default: the sources', or 30]")
@click.option(
    "--offset",
    metavar="SECONDS|auto",
    help="How much later the infrared clip started; auto finds it from motion.",
)
@set_option
@weights_option
@device_option
@jobs_option
@input_options
@batch_options
def command(
    sources: tuple[str, ...],
    method: str | None,
    output: str | None,
    params: dict[str, str],
    weights: str | None,
    device: str,
    jobs: int | None,
    inputs: InputOptions,
    fps: float | None,
    offset: str | None,
    **options: Any,
) -> None:
    """Fuse pictures, a stack, or folders of them.

    \b
    fusekit fuse ir.png vis.png -m itfuse           infrared first, visible second
    fusekit fuse stack/ -m fast-focus -o sharp.tif  one folder is one stack
    fusekit fuse sweep.mp4 -m fast-focus            so is one video
    fusekit fuse --each shoot/*/ -m fast-focus      many stacks
    fusekit fuse ir/ vis/ -m fast-ir -o out/        a batch, paired by name
    fusekit fuse ir.mp4 vis.mp4 -m fast-ir          a video
    """
    from fusekit.pipeline.fuser import require_fusion

    if method is None:
        raise UsageError(_advice())
    require_fusion(registry.get(method))
    settings = Settings(method, params, weights, device, jobs, inputs)
    if _makes_video(sources, output, method, options["each"]):
        _fuse_video(sources, settings, output, fps, offset, **options)
    elif fps is not None or offset is not None:
        option = "--offset" if fps is None else "--fps"
        raise UsageError(f"{option} is for video; name a video as the output, as in -o fused.mp4")
    else:
        run_and_print(sources, settings, output, **options)


def _makes_video(sources: tuple[str, ...], output: str | None, method: str, each: bool) -> bool:
    """A clip by itself is a stack, and makes a picture."""
    from fusekit.io.video import is_video

    if is_video(output or ""):
        return True
    if each or not any(map(is_video, sources)):
        return False
    tasks = registry.get(method).tasks
    if len(sources) > 1 and Task.IR_VISIBLE not in tasks:
        raise UsageError(f"{method} takes one video as a stack; for several, add --each")
    return len(sources) > 1 or tasks == (Task.IR_VISIBLE,)


def _fuse_video(
    sources: tuple[str, ...],
    settings: Settings,
    output: str | None,
    fps: float | None,
    offset: str | None,
    as_json: bool,
    force: bool,
    **options: Any,
) -> None:
    from fusekit.jobs.video import run_video

    if given := next((name for name, value in options.items() if value), None):
        option = given.removeprefix("file_").replace("_", "-")
        raise UsageError(f"--{option} is for pictures; leave it out for a video")
    fused, facts = run_video(sources, settings, output, fps, offset, force)
    row = {"fused": str(fused), "sources": sources, "status": "done", "error": None, **facts}
    click.echo(json.dumps({"results": [row], "problems": []}) if as_json else os.fsencode(fused))


def _advice() -> str:
    specs = registry.specs()
    best = [f"{s.name} for {task}" for task in FUSION_TASKS for s in specs if task in s.best_for]
    return (
        "choose a method with -m; `fusekit methods` lists them all.\n"
        f"The best for each job: {', '.join(best)}."
    )
