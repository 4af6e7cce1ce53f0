import unicodedata
from pathlib import Path

import pytest

from fusekit.errors import FusekitError
from fusekit.io.folders import expand_wildcards, list_pictures
from fusekit.io.pairing import pair_folders


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(*names):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


def pair(left, right):
    touch(*(f"left/{name}" for name in left), *(f"right/{name}" for name in right))
    pairing = pair_folders([Path("left"), Path("right")])
    groups = [tuple("/".join(path.parts[1:]) for path in group) for group in pairing.groups]
    return groups, pairing.problems


@pytest.mark.parametrize(
    "names",
    [
        ("{}.bmp", "{}.PNG"),
        ("IR_00{}.bmp", "VIS_00{}.png"),
        ("IR{}.png", "VIS0{}.png"),
        ("x{}-A.jpg", "x{}-B.jpg"),
        ("lytro-0{}-A.jpg", "lytro-0{}.png"),
        ("man{}IR.png", "man{}Vis.png"),
        ("DJI_{}_T.JPG", "DJI_{}_W.JPG"),
        ("left_{}.png", "right_{}.png"),
        ("IR_{}a.png", "VIS_{}a.png"),
        ("IR_{}a.png", "{}a.png"),
        ("day/{}_ir.png", "day/{}_rgb.jpg"),
        ("scene{}/thermal.tif", "scene{}/visible.jpg"),
        ("场景{}.png", "场景{}.jpg"),
        (unicodedata.normalize("NFD", "café {}.png"), "café {}.png"),
    ],
    ids=lambda names: names[0],
)
def test_names_pair_in_natural_order(names):
    left, right = ([name.format(n) for n in (1, 2, 10)] for name in names)
    assert pair(left, right) == (list(zip(left, right, strict=True)), [])


def test_position_never_pairs():
    groups, problems = pair(["1.png", "2.png", "3.png"], ["1.png", "3.png", "4.png"])
    assert groups == [("1.png", "1.png"), ("3.png", "3.png")]
    assert problems == [
        "left/2.png: unmatched, with no such name in right",
        "right/4.png: unmatched, with no such name in left",
    ]


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("day_1.png", "night_1.png"),
        ("day/1.png", "night/1.png"),
        ("IR_7a.png", "VIS_7b.png"),
        ("scene_a.png", "scene_b.png"),
        ("1_11.png", "11_1.png"),
    ],
)
def test_different_scenes_stay_apart(left, right):
    groups, problems = pair(["x.png", "y.png", left], ["x.png", "y.png", right])
    assert (len(groups), len(problems)) == (2, 2)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("ct-12 pet-12", "ct-12 pet-12"),
        ("ct-11 ct-12", "ct-11 ct-12"),
        ("spect-12", "spect-12"),
        ("1 2", "1 2"),
        ("ct-11 ct-12", "CT_011 CT_012"),
    ],
)
def test_a_modality_that_names_the_scene_is_no_role(left, right):
    left, right = ([f"{stem}.png" for stem in stems.split()] for stems in (left, right))
    groups, (problem,) = pair([*left, "ct-13.png"], [*right, "pet-13.png"])
    assert groups == list(zip(left, right, strict=True))
    assert problem.startswith("left/ct-13.png, right/pet-13.png: unmatched")


@pytest.mark.parametrize(
    ("left", "right"),
    [("ct-1 ct-2", "pet-1 pet-2"), ("mri-1 mri-2 mri-3", "ct-1 pet-2 spect-3"), ("ct-1", "pet-1")],
)
def test_a_modality_that_names_the_folders_role_pairs(left, right):
    left, right = ([f"{stem}.png" for stem in stems.split()] for stems in (left, right))
    assert pair(left, right) == (list(zip(left, right, strict=True)), [])


def test_ambiguous_names_are_listed():
    groups, (problem,) = pair(["1.png", "1.bmp", "2.png"], ["1.png", "2.png"])
    assert groups == [("2.png", "2.png")]
    assert problem.startswith("left/1.bmp, left/1.png, right/1.png: ambiguous")


def test_three_folders():
    touch("ir/IR_1.bmp", "ir/IR_2.bmp", "vis/VIS_1.png", "vis/VIS_2.png", "out/VIS_1.png")
    pairing = pair_folders([Path("ir"), Path("vis"), Path("out")])
    assert pairing.groups == [(Path("ir/IR_1.bmp"), Path("vis/VIS_1.png"), Path("out/VIS_1.png"))]
    assert pairing.problems == ["ir/IR_2.bmp, vis/VIS_2.png: unmatched, with no such name in out"]


def test_clutter_is_not_listed():
    touch("s/10.JPG", "s/2.jpg", "s/.DS_Store", "s/._2.jpg", "s/Thumbs.db", "s/notes.txt")
    touch("s/__MACOSX/2.jpg", "s/.cache/2.jpg", "s/deep/1.png")
    Path("s/deep/loop").symlink_to("..")
    assert list_pictures(Path("s")) == [Path("s/2.jpg"), Path("s/10.JPG")]
    assert list_pictures(Path("s"), recursive=True)[2:] == [Path("s/deep/1.png")]
    with pytest.raises(FusekitError, match="gone: no such folder"):
        list_pictures(Path("gone"))


def test_wildcards():
    touch("a [1]/10.png", "a [1]/2.png", "a [1]/Thumbs.db", "x[1].png", "x1.png", "x2.png")
    assert expand_wildcards(["a [1]/*"]) == [Path("a [1]/2.png"), Path("a [1]/10.png")]
    assert expand_wildcards(["x[1].png"]) == [Path("x[1].png")]
    assert expand_wildcards(["x[12].png"]) == [Path("x1.png"), Path("x2.png")]
    with pytest.raises(FusekitError, match=r"\*\.tif: no such file"):
        expand_wildcards(["*.tif"])
