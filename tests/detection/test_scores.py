"""Detection scores from a user's own detections, against values worked out by hand."""

import json
from pathlib import Path

import pytest

import fusekit
from fusekit.errors import FusekitError
from fusekit.evaluation.detection.files import read_marks
from fusekit.evaluation.detection.marks import SHARES, Sheet
from fusekit.evaluation.judge import Judge
from fusekit.metrics.detection import Mark
from tests.detection.scenes import (
    FLAWED,
    FLAWED_PEOPLE,
    LABELS,
    PERFECT,
    coco_entries,
    coco_labels,
    save_json,
    save_yolo,
)
from tests.pictures import save_pairs

pytestmark = pytest.mark.usefixtures("scenes")
EXPECTED = {"person": pytest.approx([FLAWED_PEOPLE] * 2), "car": pytest.approx([1, 0.5])}


def scores(labels="labels", found="flawed", **options):
    options |= {"labels": labels, "detections": {"fused": found}}
    return fusekit.evaluate_batch(["ir", "vis", "vis"], "en", **options).detection


def row(*arguments, **options):
    by_class = scores(*arguments, **options).methods["fused"]
    return {name: [precision.ap50, precision.ap] for name, precision in by_class.items()}


def test_compare_scores_each_method_and_each_source(cli):
    given = ["mean=flawed", "<b>=perfect", "infrared=perfect", "visible=flawed"]
    printed = cli(
        *("compare", "ir", "vis", "-m", "mean,max", "--results", "<b>=vis", "--metrics", "en"),
        *("--labels", "labels", *(f"--detections={pair}" for pair in given)),
    ).stdout
    found = json.loads(Path("report/comparison.json").read_text())["detection"]
    assert found["objects"] == {"person": 2, "car": 1}
    assert found["methods"]["mean"]["ap"] == pytest.approx((FLAWED_PEOPLE + 0.5) / 2)
    assert found["methods"]["mean"]["classes"]["car"] == pytest.approx({"ap50": 1, "ap": 0.5})
    assert found["sources"] == {
        "infrared": found["methods"]["<b>"],
        "visible": found["methods"]["mean"],
    }
    page = Path("report/index.html").read_text()
    for text in printed, page, Path("report/detection.tex").read_text():
        assert "0.835" in text
        assert "visible alone" in text
        assert "No detections were given for max." in text
    assert '<th scope="row"><b>' not in page


def test_evaluate_has_a_row_for_each_recorded_method(cli):
    for method in "mean", "max":
        cli("fuse", "ir", "vis", "-m", method, "-o", f"out/{method}/")
    given = ["--detections=mean=flawed", "--detections=max=perfect", "--labels=labels"]
    printed = cli("evaluate", "out", "--metrics=en", "--format=json", *given).stdout
    rows = json.loads(printed)["detection"]["methods"]
    assert rows["max"]["ap"] == pytest.approx(1)
    assert rows["mean"]["ap50"] == pytest.approx((FLAWED_PEOPLE + 1) / 2)


def test_every_mix_of_formats_gives_the_same_scores():
    assert row() == EXPECTED
    coco = save_json(Path("coco/val.json"), coco_labels())
    results = save_json(Path("results.json"), coco_entries(FLAWED))
    assert row(coco.parent, results) == EXPECTED
    named = save_yolo(Path("named"), FLAWED, ["person", "car"])
    assert row(coco, named) == EXPECTED
    assert row(save_json(Path("larger.json"), coco_labels(scale=3)), named) == EXPECTED
    whole = coco_labels() | {"annotations": coco_entries(FLAWED)}
    assert row("labels", save_json(Path("whole.json"), whole)) == EXPECTED
    by_name = [
        entry | {"image_id": entry["image_id"] - 7, "category_id": entry["category_id"] - 1}
        for entry in coco_entries(FLAWED)
    ]
    assert row("labels", save_json(results, by_name)) == EXPECTED


def test_unnamed_yolo_classes_count_from_0_whatever_coco_labels_do():
    assert row(save_json(Path("coco.json"), coco_labels()), "flawed") == EXPECTED


def test_a_detection_in_a_crowd_is_no_miss():
    document = coco_labels()
    crowd = {"image_id": 7, "category_id": 1, "bbox": [40, 30, 24, 18], "iscrowd": 1}
    document["annotations"].append(crowd)
    found = scores(save_json(Path("crowd.json"), document))
    assert found.methods["fused"]["person"].ap == pytest.approx(1)
    assert found.objects["person"] == 2


def test_a_missing_file_is_an_unlabelled_scene_or_a_picture_with_no_detection():
    Path("perfect/1.txt").unlink()
    assert row(found="perfect")["person"] == pytest.approx([51 / 101] * 2)
    Path("labels/1.txt").unlink()
    found = scores(found="perfect")
    assert (found.scenes, found.methods["fused"]["person"].ap) == (1, pytest.approx(1))
    assert found.notes == ["Scenes left out, with no labels or no result: 1."]


def test_an_empty_label_file_makes_every_detection_there_a_miss():
    Path("labels/0.txt").write_text("")
    assert row() == {"person": pytest.approx([1 / 3] * 2)}


def test_classes_are_matched_by_name_or_as_given():
    other = {n: [(2 - kind, *rest) for kind, *rest in boxes] for n, boxes in FLAWED.items()}
    assert row(found=save_yolo(Path("a"), other, ["dog", "Car", "Pedestrian"])) == EXPECTED
    folder = save_yolo(Path("b"), other, ["bus", "truck", "person"])
    assert "no class for car" in scores(found=folder).notes[0]
    assert row(found=folder, classes={"car": "bus,truck"}) == EXPECTED
    numbered = save_yolo(Path("c"), other)
    assert row(found=numbered, classes={"person": "2", "1": "1"}) == EXPECTED
    with pytest.raises(FusekitError, match="has class 2, which the labels lack"):
        row(found=numbered)


@pytest.mark.parametrize("names", ["[person, no]", "\n  0: person\n  1: no"])
def test_class_names_in_a_data_set_file(names):
    Path("set").mkdir()
    Path("set/data.yaml").write_text(f"nc: 2\nnames: {names}\n")
    assert list(row(save_yolo(Path("set/labels/val"), LABELS))) == ["person", "no"]


def test_scenes_in_folders_find_their_own_labels():
    for part in "day", "night":
        save_pairs(Path("made"), 1)
        for side in "ir", "vis":
            Path("set", side).mkdir(parents=True, exist_ok=True)
            Path("made", side).rename(Path("set", side, part))
    for part, name in ("day", "0"), ("night", "1"):
        save_yolo(Path("set/labels", part), {"0": LABELS[name]})
        save_yolo(Path("set/found", part), {"0": PERFECT[name]})
    paths, options = ["set/ir", "set/vis", "set/vis"], {"detections": {"fused": "set/found"}}
    found = fusekit.evaluate_batch(paths, "en", labels="set/labels", **options).detection
    assert (found.objects, found.methods["fused"]["0"].ap) == ({"0": 2, "1": 1}, pytest.approx(1))
    with pytest.raises(FusekitError, match="fits both"):
        fusekit.evaluate_batch(paths, "en", labels="set/labels/day", **options)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff1\t0.5  0.5 0.25 0.5 \r\n\r\n",
        "1,0.5,0.5,0.25,0.5",
        "1, 0.5, 0.5, 0.25, 0.5",
        "1;0,5;0,5;0,25;0,5",
        "# a car\n1.0 .5 5e-1 0.25 0.5 # parked",
    ],
)
def test_yolo_text_as_people_save_it(text):
    Path("labels/1.txt").write_bytes(text.encode())
    assert read_marks(Path("labels")).sheets["1",].marks == [Mark(1, 0.375, 0.25, 0.25, 0.5)]


def test_labels_follow_a_crop():
    marks = [Mark(0, 0.1, 0.2, 0.3, 0.2), Mark(0, 0, 0, 0.3, 0.9)]
    part = slice(10, 100), slice(40, 200)
    assert Sheet(marks, SHARES).within((200, 100), part) == [Mark(0, 0, 10, 40, 20)]


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("labels/1.txt", "0 32 24 10 10", "1.txt: line 1 has a box outside 0 to 1"),
        ("labels/1.txt", "\nperson .5 .5 .1 .1", "1.txt: line 2 is not all numbers"),
        ("labels/1.txt", "0 .5 .5 nan .1", "not all numbers"),
        ("labels/1.txt", "5 .5 .5 .1 .1", "has boxes of class 5"),
        ("flawed/1.txt", "0 .5 .5 .1 .1", "has 5 numbers, not 6.*confidence"),
        ("labels/classes.txt", "car\ncar", "two classes have one name"),
    ],
)
def test_wrong_text(file, text, message):
    Path(file).write_text(text)
    with pytest.raises(FusekitError, match=message):
        scores()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"annotations": [{"image_id": 7}]}, "an entry has no 'bbox'"),
        ({"annotations": [{"image_id": 1}]}, "the image 1, which is not listed"),
        ({"annotations": []}, "holds no boxes"),
        ({"images": 3}, "give COCO JSON"),
        ({"images": [{"id": n, "file_name": f"x{n}"} for n in (7, 8)]}, "has no labels for"),
    ],
)
def test_wrong_coco(change, message):
    with pytest.raises(FusekitError, match=message):
        scores(save_json(Path("coco.json"), coco_labels() | change))


def test_labels_of_a_picture_of_another_shape_are_refused(caplog):
    document = coco_labels()
    document["images"][1]["width"] = 100
    assert scores(save_json(Path("coco.json"), document)).scenes == 1
    assert "another shape" in caplog.text


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--detector x", "add --labels"),
        ("--labels labels --detections other=flawed", "there is no row 'other'"),
        ("--labels labels --detections mean=flawed --detector x", "not both"),
        ("--labels labels --detections mean=flawed --class bus=car", "has no class 'bus'"),
        ("--labels labels --detector-size 0", "is from 32"),
        ("--labels labels -o labels", "overlaps the input"),
    ],
)
def test_wrong_options_are_refused_before_any_work(cli, arguments, message):
    assert message in cli("compare", "ir", "vis", "-m", "mean", *arguments.split(), status=2).output
    assert not Path("report").exists()


def test_a_scene_is_prepared_once_for_both_tables(monkeypatch):
    prepared, prepare = [], Judge.scene_of
    monkeypatch.setattr(Judge, "scene_of", lambda *given: prepared.append(1) or prepare(*given))
    assert row() == EXPECTED
    assert len(prepared) == 2
