"""The options that make up `InputOptions`."""

from functools import wraps
from typing import Any

import click

from fusekit.api.settings import ALIGN_MODES, ORDERS, PALETTES, InputOptions, pop_fields
from fusekit.cli.options import PATH, Command, stacked
from fusekit.spec import FUSION_TASKS

_alignment = stacked(
    click.option(
        "--task",
        type=click.Choice([task.value for task in FUSION_TASKS]),
        help="What the sources are, where the method doesn't settle it.",
    ),
    click.option(
        "--order",
        type=click.Choice(ORDERS),
        help="Which source is the infrared one, where a colour picture comes first.",
    ),
    click.option(
        "--align",
        type=click.Choice(ALIGN_MODES),
        default="auto",
        show_default=True,
        help="The motion to undo. auto moves focus and exposure frames that clearly moved, "
        "and registers an infrared/visible pair of two sizes.",
    ),
    click.option("--transform", type=PATH, help="Reuse a transforms.json from `fusekit align`."),
    click.option("--crop", is_flag=True, help="Keep only the area that every source covers."),
    click.option(
        "--reference-frame",
        type=click.IntRange(1),
        metavar="N",
        help="Align a stack to its Nth frame.  [default: the middle one]",
    ),
)
_thermal = stacked(
    click.option(
        "--thermal-range",
        type=(float, float),
        metavar="LOW HIGH",
        help="The infrared values, in the file's own units, that become black and white.",
    ),
    click.option("--black-hot", is_flag=True, help="The infrared source shows heat as dark."),
    click.option("--palette", type=click.Choice(PALETTES), help="Tint the heat in the result."),
)


def input_options(command: Command) -> Command:
    """Add the options, and pass them to the command as one `inputs`."""
    return _alignment(_thermal(_gathering(command)))


def alignment_options(command: Command) -> Command:
    """The same, for a command that fuses nothing."""
    return _alignment(_gathering(command))


def _gathering(command: Command) -> Command:
    @wraps(command)
    def gather(**arguments: Any) -> Any:
        given = pop_fields(InputOptions, arguments)
        return command(inputs=InputOptions(**given), **arguments)

    return gather
