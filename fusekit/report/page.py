"""Writes the files of a comparison's report, which opens offline."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from fusekit.report.gallery import Gallery
from fusekit.report.plots import write_plot
from fusekit.report.ranking import Comparison
from fusekit.report.standings import marked_table, render
from fusekit.report.tables import printable

DATA_FILE = "comparison.json"
PAGE_FILE = "index.html"
_TABLES = {"json": DATA_FILE, "csv": "table.csv", "markdown": "table.md", "latex": "table.tex"}


def write_report(comparison: Comparison, galleries: Sequence[Gallery], folder: Path) -> None:
    for output_format, name in _TABLES.items():
        (folder / name).write_text(render(comparison, output_format) + "\n", encoding="utf-8")
    (folder / "plots").mkdir()
    for metric in comparison.metrics:
        write_plot(comparison, metric, folder / "plots" / f"{metric.name}.svg")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fusekit.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = templates.get_template(PAGE_FILE).render(
        comparison=comparison, table=marked_table(comparison), galleries=galleries
    )
    (folder / PAGE_FILE).write_text(page, encoding="utf-8")
