"""The command line. Each command parses, calls the API and prints.

A command imports the API inside its function, so that `--help` loads nothing heavy.
"""

import logging
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from fusekit.errors import OUT_OF_MEMORY, FusekitError, UsageError, is_out_of_memory

# Each is the module of that name in this package, and holds a `command`.
COMMANDS: tuple[str, ...] = (
    "fuse",
    "evaluate",
    "compare",
    "figure",
    "align",
    "depth",
    "train",
    "crop-patches",
    "blur-dataset",
    "info",
    "methods",
    "metrics",
)
ALIASES = {"eval": "evaluate"}


def _as_a_shell_would(arguments: Sequence[str]) -> Iterator[str]:
    """Windows' shells expand nothing. click would, but it takes `a[1].png` for `a1.png`."""
    for argument in arguments:
        if re.match(r"~($|[/\\])", argument):
            argument = os.path.expanduser(argument)  # noqa: PTH111 (Path drops a final slash.)
        words = [argument]
        if re.search("[*?]", argument):
            with suppress(FusekitError):  # The command knows whether it is meant as a file.
                from fusekit.io.folders import expand_wildcards

                words = list(map(str, expand_wildcards(words)))
        yield from words


class _Commands(click.Group):
    def main(self, args: Sequence[str] | None = None, *more: Any, **options: Any) -> Any:
        if args is None and os.name == "nt":
            args = list(_as_a_shell_would(sys.argv[1:]))
        return super().main(args, *more, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        name = ALIASES.get(cmd_name, cmd_name)
        if name not in COMMANDS:
            return None
        command: click.Command = import_module(f"{__name__}.{name.replace('-', '_')}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (BrokenPipeError, click.ClickException):
            raise
        except Exception as error:
            is_starved = is_out_of_memory(error)
            if not (is_starved or isinstance(error, FusekitError | OSError)):
                raise
            click.echo(f"Error: {OUT_OF_MEMORY if is_starved else error}", err=True)
            ctx.exit(2 if isinstance(error, UsageError) else 1)


class _ToStderr(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        line = self.format(record)
        if line not in self._said:
            click.echo(line, err=True)
        # A folder may be scanned, and a picture prepared, several times in one command.
        if record.name.startswith(("fusekit.io.folders", "fusekit.pipeline", "fusekit.evaluation")):
            self._said.add(line)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fusekit")
def main() -> None:
    """Fuse pictures: infrared with visible, focus stacks, exposure and medical pairs."""
    logger = logging.getLogger("fusekit")
    logger.handlers = [_ToStderr()]
    logger.setLevel(logging.INFO)
