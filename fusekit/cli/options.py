"""Options that several commands share."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
PATH = click.Path(path_type=Path)


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator, listed in the help in this order."""

    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _parse_pairs(_context: object, _param: object, pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise click.BadParameter(f"'{pair}' is not KEY=VALUE")
    return dict(pair.split("=", 1) for pair in pairs)


def _silence(_context: object, _param: object, quiet: bool) -> None:
    if quiet:
        logging.getLogger("fusekit").setLevel(logging.WARNING)


set_option = click.option(
    "--set",
    "params",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_parse_pairs,
    help="Set a parameter; `fusekit methods NAME` lists them.",
)
device_option = click.option(
    "--device", default="auto", metavar="auto|cpu|cuda[:N]|mps", help="Where the network runs."
)
weights_option = click.option(
    "--weights", metavar="NAME|PATH", help="Shipped weights, or the output of `fusekit train`."
)
quiet_option = click.option(
    "-q",
    "--quiet",
    is_flag=True,
    expose_value=False,
    callback=_silence,
    help="Show no progress; warnings and errors remain.",
)
seed_option = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
destination_options = stacked(
    click.option("-o", "--output", type=PATH, required=True, help="The set's folder."),
    seed_option,
    click.option(
        "--validation",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.1,
        show_default=True,
        help="The share of the source pictures that is held out.",
    ),
    click.option("--resume", is_flag=True, help="Keep what an earlier run has finished."),
    quiet_option,
)
