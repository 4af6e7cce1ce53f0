from pathlib import Path
from typing import Any

import click

from fusekit.cli.options import PATH, destination_options


@click.command("blur-dataset")
@click.argument("folders", nargs=-1, required=True, type=PATH)
@click.option("--kind", type=click.Choice(["patches"]), default="patches", show_default=True)
@click.option(
    "--count",
    type=click.IntRange(1),
    help="For each photograph: patches at each blur level (20).",
)
@destination_options
def command(folders: tuple[Path, ...], output: Path, **options: Any) -> None:
    """Make training data with known focus from sharp photographs."""
    from fusekit.api.datasets import blur_dataset

    blur_dataset(folders, output, **{k: v for k, v in options.items() if v is not None})
    click.echo(output)
