"""The rows of a comparison: methods, their labelled variants, and where their results go."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from fusekit import registry
from fusekit.errors import UsageError
from fusekit.jobs.planning import distinct

BASELINE = "mean"
Methods = str | Sequence[str] | Mapping[str, str]

_LONGEST_FOLDER = 50


def listed(methods: Methods) -> list[tuple[str, str]]:
    """Each label with its method, from "gtf,ours=fast-ir". A method alone is its own label."""
    if isinstance(methods, Mapping):
        return list(methods.items())
    parts = (methods if isinstance(methods, str) else ",".join(methods)).split(",")
    split = (part.rpartition("=") for part in parts if part.strip())
    return [((label if equals else name).strip(), name.strip()) for label, equals, name in split]


def methods_by_label(
    methods: Methods, outsiders: Collection[str], configured: Iterable[str]
) -> dict[str, str]:
    """With the baseline. `outsiders` name other tools' results; `configured` rows have settings."""
    chosen = listed(methods)
    if not chosen and not outsiders:
        raise UsageError("there is nothing to compare; give -m METHOD,... or --results NAME=FOLDER")
    rows: dict[str, str] = {}
    for label, method in [*chosen, (BASELINE, BASELINE)]:
        if not label.strip():
            raise UsageError(f"-m ={method}: the label is empty; write LABEL={method}")
        if label != method and label in registry.BUILT_IN:
            raise UsageError(f"-m {label}={method}: this label is another method's name; change it")
        if rows.setdefault(label, method) != method:
            raise UsageError(f"-m: '{label}' labels both {rows[label]} and {method}; rename one")
    if taken := rows.keys() & outsiders:
        raise UsageError(f"--results {min(taken)}: a method in the table has this name; rename it")
    if stray := set(configured) - rows.keys():
        raise UsageError(
            f"'{min(stray)}' has settings, but is not among the methods of -m ({', '.join(rows)})"
        )
    return rows


def result_folders(labels: Collection[str]) -> dict[str, Path]:
    """A label is free text, such as "w/o attention"; its folder has to suit every system."""
    # The baseline and the other built-in methods keep their own names.
    ordered = sorted(labels, key=lambda label: label not in registry.BUILT_IN)
    plain = (re.sub(r"[^\w+-]+", "_", label)[:_LONGEST_FOLDER] for label in ordered)
    return dict(zip(ordered, distinct(Path("results", name) for name in plain), strict=True))
