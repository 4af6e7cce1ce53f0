"""The options that make up `InputOptions`."""

from dataclasses import fields
from functools import wraps
from typing import Any

import click

from fusekit.api.settings import ALIGN_MODES, ORDERS, InputOptions
from fusekit.cli.options import Command, stacked
from fusekit.spec import FUSION_TASKS

_options = stacked(
    click.option(
        "--task",
        type=click.Choice([task.value for task in FUSION_TASKS]),
        help="What the sources are, for a method that serves several tasks.",
    ),
    click.option(
        "--order",
        type=click.Choice(ORDERS),
        help="Which source is the infrared one, where a colour picture comes first.",
    ),
    click.option("--align", type=click.Choice(ALIGN_MODES), default="auto", show_default=True),
)


def input_options(command: Command) -> Command:
    """Add the options, and pass them to the command as one `inputs`."""

    @wraps(command)
    def gather(**arguments: Any) -> Any:
        given = {f.name: arguments.pop(f.name) for f in fields(InputOptions) if f.name in arguments}
        return command(inputs=InputOptions(**given), **arguments)

    return _options(gather)
