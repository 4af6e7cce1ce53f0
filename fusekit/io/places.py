"""Paths in files that people share: with no user name or home folder, yet found again."""

import getpass
import glob
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

USER = "{user}"
_VARIABLES = ("HOME", "USERPROFILE", "LOGNAME", "USER", "USERNAME", "SUDO_USER")
# Anyone's home, where the systems keep them: sudo and colleagues bring in other people's.
_HOMES = re.compile(r"(?<![\w.~/\\])(?:/home|/Users|[A-Z]:[/\\]Users)[/\\]([^/\\\n,:]+)")


def real_path(path: Path) -> Path:
    """An absolute path through real folders. A linked file keeps its own name."""
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def without_user(text: str) -> str:
    """The home folder becomes ~, and the user's name {user}."""
    for home in _own_homes():
        text = re.sub(rf"(?<![\w.~/\\]){re.escape(home)}(?![\w.-])", "~", text)
    return _without_names(text, _HOMES.findall(text))


def shareable(value: object) -> object:
    """A setting's value, which may be a path."""
    is_path = isinstance(value, str) and re.search(r"[/\\]", value)
    return without_user(str(value)) if is_path else value


def as_place(absolute: Path, folder: Path) -> dict[str, str]:
    """The relative path outlives moving the project; the absolute one, moving `folder` alone."""
    whole = relative = without_user(absolute.as_posix())
    with suppress(ValueError):  # Windows has no relative path to another drive.
        way = Path(os.path.relpath(absolute, folder)).as_posix()
        relative = _without_names(way, _HOMES.findall(absolute.as_posix()))
    return {"path": relative, "absolute": whole}


def places_of(stored: str, folder: Path) -> list[Path]:
    """What a stored path means for this user; then, if that is not there, for anyone."""
    start = folder
    if stored.startswith("~/") and (homes := _own_homes()):
        start, stored = Path(homes[0]), stored.removeprefix("~/")

    def within(path: str) -> Path:
        return Path(os.path.normpath(start / path))

    if USER not in stored:
        return [within(stored)]
    own = [within(stored.replace(USER, name)) for name in _own_names()] or [within(stored)]
    if found := next((path for path in own if path.exists()), None):
        return [found]
    pattern = glob.escape(str(within(stored))).replace(USER, "*")
    return [own[0], *map(Path, sorted(glob.glob(pattern)))]  # noqa: PTH207


def _without_names(text: str, others: Iterable[str]) -> str:
    for name in sorted({*_own_names(), *others}, key=len, reverse=True):
        # Whole words only, or a user named "al" would spoil "thermal".
        word = rf"(?<![^\W\d_])(?<!{{){re.escape(name)}(?![^\W\d_])"
        text = re.sub(word, USER, text, flags=re.IGNORECASE)
    return text


def _own_homes() -> list[str]:
    return _identity(*map(os.environ.get, _VARIABLES))[0]


def _own_names() -> list[str]:
    return _identity(*map(os.environ.get, _VARIABLES))[1]


@cache
def _identity(*_variables: str | None) -> tuple[list[str], list[str]]:
    """The spellings of the home folder, real path first; and the user's names."""
    homes, names = [], [os.environ.get(variable, "") for variable in ("SUDO_USER", "USER")]
    with suppress(RuntimeError):
        if (home := Path.home()).name:
            homes = [home.resolve().as_posix(), home.as_posix(), str(home)]
    with suppress(KeyError, OSError):
        names.append(getpass.getuser())
    names += [Path(home).name for home in homes]
    return list(dict.fromkeys(homes)), list(filter(None, dict.fromkeys(names)))
