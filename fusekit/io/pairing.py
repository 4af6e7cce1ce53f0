"""Matches the pictures of several folders by name, and never by position."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from fusekit.errors import FusekitError
from fusekit.io.folders import list_pictures, natural_key, report_left_out
from fusekit.io.ledger import stray_maps

_MODALITIES = frozenset({"mri", "mr", "ct", "pet", "spect"})
_OUTCOMES = frozenset({"fused", "fusion", "result", "gt"})
# Words that tell a picture's role, not its scene.
MARKERS = frozenset(
    {"ir", "inf", "infrared", "nir", "swir", "mwir", "lwir", "tir", "thermal", "therm"}
    | {"vi", "vis", "visible", "visual", "rgb", "color", "colour", "depth"}
    | _MODALITIES
    | _OUTCOMES
)
# These can as well be part of a scene's name, so most of a folder's files must carry them.
WEAK_MARKERS = frozenset(
    {"a", "b", "c", "d", "f", "i", "r", "t", "v", "w", "near", "far", "under", "over", "ue", "oe"}
)


@dataclass(frozen=True)
class Pairing:
    groups: list[tuple[Path, ...]]
    """One picture from each folder, in the folders' order."""
    problems: list[str]
    """A line for each name that is unmatched or ambiguous."""


def pair_folders(
    folders: Sequence[Path], ignore: Callable[[Path], bool] = lambda _: False
) -> Pairing:
    """Match equal names first, whatever their extensions, and then names without their markers."""
    listings = [_listing(folder, ignore) for folder in folders]
    roles = list(map(_usual_words, folders, listings))
    namings = [
        list(map(_exact_name, folders)),
        list(map(_scene_name, folders)),
        list(map(_scene_name, folders, listings)),
    ]
    matched: list[list[list[Path]]] = []
    partial: list[list[list[Path]]] = []
    for namers in namings:
        gathered = _gather(listings, namers)
        matched += [slots for slots in gathered if all(slots)]
        partial = [slots for slots in gathered if not all(slots)]
        listings = [[p for slots in partial for p in slots[n]] for n in range(len(folders))]

    false = _false_matches(matched, roles)
    groups, problems = [], []
    for slots in matched + partial:
        names = ", ".join(str(path) for slot in slots for path in slot)
        if missing := [str(f) for f, slot in zip(folders, slots, strict=True) if not slot]:
            problems.append(f"{names}: unmatched, with no such name in {' or '.join(missing)}")
        elif any(len(slot) > 1 for slot in slots):
            problems.append(f"{names}: ambiguous, as one folder has this name twice; rename one")
        elif tuple(slot[0] for slot in slots) in false:
            problems.append(
                f"{names}: unmatched, as the words that differ seem to name scenes in these "
                "folders; give partners the same name"
            )
        else:
            groups.append(tuple(slot[0] for slot in slots))
    return Pairing(sorted(groups, key=lambda group: natural_key(group[0])), problems)


def _listing(folder: Path, ignore: Callable[[Path], bool]) -> list[Path]:
    paths = list_pictures(folder, recursive=True)
    left_out = {*filter(ignore, paths), *stray_maps(paths)}
    report_left_out("earlier results and maps", left_out)
    if len(left_out) == len(paths):
        raise FusekitError(f"{folder}: holds no pictures")
    return [path for path in paths if path not in left_out]


def _false_matches(matched: list[list[list[Path]]], roles: list[set[str]]) -> set[tuple[Path, ...]]:
    """Those such as ct-13 with pet-13, in folders that match ct-12 with ct-12.

    A word that two partners both carry names their scene, and so do its like in other names.
    """
    groups = [tuple(slot[0] for slot in slots) for slots in matched]
    markers = [[(MARKERS - _OUTCOMES).intersection(_words(p.stem)) for p in g] for g in groups]
    false = set()
    for first, second in combinations(range(len(roles)), 2):
        of_scenes = {word for words in markers for word in words[first] & words[second]}
        of_scenes |= _MODALITIES if of_scenes & _MODALITIES else set()
        for group, words in zip(groups, markers, strict=True):
            one, other = words[first] - words[second], words[second] - words[first]
            is_role = one & roles[first] or other & roles[second] or not one | other <= _MODALITIES
            if one and other and (of_scenes & (one | other) or not is_role):
                false.add(group)
    return false


def _usual_words(folder: Path, listing: Sequence[Path]) -> set[str]:
    """The folder's own name, and the words that most of its files carry."""
    return _common_words(listing).union(_words(folder.resolve().name))


def _common_words(listing: Sequence[Path]) -> set[str]:
    counts = Counter(word for path in listing for word in set(_words(path.stem)))
    return {word for word, count in counts.items() if 2 * count > len(listing)}


def _gather(
    listings: list[list[Path]], namers: list[Callable[[Path], Hashable]]
) -> list[list[list[Path]]]:
    """For each name, the files of each folder that bear it."""
    slots: dict[Hashable, list[list[Path]]] = defaultdict(lambda: [[] for _ in listings])
    for index, (listing, name_of) in enumerate(zip(listings, namers, strict=True)):
        for path in listing:
            slots[name_of(path)][index].append(path)
    return list(slots.values())


def _exact_name(folder: Path) -> Callable[[Path], Hashable]:
    return lambda path: unicodedata.normalize("NFC", str(path.relative_to(folder).with_suffix("")))


def _scene_name(folder: Path, listing: Sequence[Path] = ()) -> Callable[[Path], Hashable]:
    """Names without their markers; the weak ones too, where they are usual in `listing`."""
    own_name = {word for word in _words(folder.resolve().name) if not word.isdecimal()}
    usual = _common_words(listing) & (WEAK_MARKERS | own_name)

    def name(path: Path) -> Hashable:
        words = _words(path.stem)[::-1]
        # A name has one role: in IR_7a, the "a" belongs to the scene.
        roles = usual if MARKERS.isdisjoint(words) else usual & own_name
        for marker in roles.intersection(words):
            words.remove(marker)
        parts = [*map(_words, path.relative_to(folder).parent.parts), words]
        return tuple(tuple(word for word in part if word not in MARKERS) for part in parts)

    return name


def _words(name: str) -> list[str]:
    """Split at separators, digits and camelCase. Case and leading zeros don't count."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFC", name))
    words = re.findall(r"\d+|[^\d\s_.()\[\]-]+", spaced.casefold())
    return [str(int(word)) if word.isdecimal() else word for word in words]
