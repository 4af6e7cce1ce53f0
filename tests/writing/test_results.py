"""What a result may replace."""

import json
import os
import shutil
import stat
from pathlib import Path

import pytest
import tifffile
from PIL import Image

import fusekit
from fusekit.io import formats
from fusekit.io.jobs import Job
from fusekit.io.records import Record
from fusekit.io.writing import results
from tests.depth_scenes import save_triples
from tests.picture_files import flat, level, levels, load, noise, save, shoot, snapshot

MEAN = "fuse", "-m", "mean"


@pytest.fixture(autouse=True)
def _stack(cli):
    shoot("k", 0)


def statuses(cli, *arguments):
    shoots = sorted(Path().glob("*/*/jpg"))
    report = cli(*MEAN, "--each", *shoots, "-o", "out/", "--resume", "--json", *arguments).stdout
    rows = json.loads(report)["results"]
    return {Path(r["sources"][0]).parent.name: (Path(r["fused"]).stem, r["status"]) for r in rows}


@pytest.mark.parametrize("mode", [0o644, 0o444])
def test_a_forgotten_output_name_costs_no_frame(cli, mode):
    Path("k/0.png").chmod(mode)
    before = snapshot()
    for extra in [], ["--dry-run"]:
        assert "--force" in cli(*MEAN, *extra, "-o", *sorted(before), status=1).stderr
    assert snapshot() == before


def test_nor_does_it_cost_one_of_the_slabs(cli):
    for n in range(3):
        cli(*MEAN, *shoot(f"s{n}", n), "-o", f"slabs/{n}.png")
    before = snapshot("slabs")
    assert "seems forgotten" in cli(*MEAN, "-o", *sorted(before), status=1).stderr
    assert snapshot("slabs") == before
    for _ in range(2):
        cli(*MEAN, "slabs", "-o", "slabs/all.png")


@pytest.mark.parametrize("suffix", sorted(formats.WRITABLE))
def test_an_untouched_result_is_replaced_wherever_it_has_moved(cli, suffix):
    cli(*MEAN, "k", "-o", f"a{suffix}")
    moved = Path(f"a{suffix}").rename(f"b{suffix}")
    cli(*MEAN, save("x.png", flat(10)), save("y.png", flat(30)), "-o", moved)
    assert (load(moved) == 20).all()


def test_a_retouch_that_keeps_our_tags_needs_force(cli):
    cli(*MEAN, "k", "-o", "a.png")
    with Image.open("a.png") as image:
        tags = image.getexif()
    save("a.png", flat(99), exif=tags)
    cli(*MEAN, "k", "-o", "a.png", status=1)
    assert level("a.png") == 99
    assert fusekit.fuse_batch("k", "mean", "a.png", force=True).ok
    assert load("a.png").shape == (64, 80)


def test_an_empty_file_is_free_and_stays_private(cli):
    Path("a.png").touch(0o600)
    cli(*MEAN, "k", "-o", "a.png")
    assert load("a.png").shape == (64, 80)
    assert stat.S_IMODE(Path("a.png").stat().st_mode) == 0o600


@pytest.mark.parametrize("output", ["k/1.png", "hard.png", "soft.png"])
def test_force_never_replaces_a_source(cli, output):
    os.link("k/1.png", "hard.png")
    Path("soft.png").symlink_to("k/1.png")
    before = snapshot()
    assert "one of the sources" in cli(*MEAN, "k", "-o", output, "--force", status=1).stderr
    assert snapshot() == before


def test_a_video_needs_force_too(cli):
    Path("a.mp4").write_text("holiday")
    cli(*MEAN, "k", "k", "-o", "a.mp4", status=1)
    cli(*MEAN, "k", "k", "-o", "a.mp4", "--force")
    assert Path("a.mp4").read_bytes()[4:8] == b"ftyp"


def test_a_file_that_appears_during_the_work_survives(cli, monkeypatch):
    def slow(sources, _context):
        save("a.png", flat(99))
        return sources[0]

    monkeypatch.setattr("fusekit.methods.mean.fuse", slow)
    cli(*MEAN, "k", "-o", "a.png", status=1)
    assert level("a.png") == 99


def test_a_read_only_result_is_kept(cli):
    cli(*MEAN, "k", "-o", "out/")
    Path("out/k.png").chmod(0o444)
    assert cli(*MEAN, "k", "-o", "out/", "--resume").stdout == "out/k.png\n"
    assert cli(*MEAN, "k", "-o", "out/").stdout == "out/k-2.png\n"
    assert "read-only" in cli(*MEAN, "k", "-o", "out/k.png", status=1).stderr


@pytest.mark.parametrize(("channels", "photometric"), [(3, "cielab"), (7, "rgb")])
def test_a_retouch_that_we_cannot_read_is_kept(cli, channels, photometric):
    command = *MEAN, "k", "-o", "out/", "--format", "tif"
    cli(*command)
    pixels = noise(shape=(8, 8, channels))
    tifffile.imwrite("out/k.tif", pixels, photometric=photometric, planarconfig="contig")
    for extra in ["--resume"], []:
        assert cli(*command, *extra).stdout == "out/k-2.tif\n"
    assert (tifffile.imread("out/k.tif") == pixels).all()


@pytest.mark.parametrize("left_over", [0, 1])
def test_the_next_shoot_on_a_card_gets_its_own_result(cli, left_over):
    first = Path(cli(*MEAN, "k").stdout.strip())
    before, frame = first.read_bytes(), Path("k/0.png").read_bytes()
    shoot("k", 1)
    if left_over:
        Path("k/0.png").write_bytes(frame)
    for _ in range(2):
        assert cli(*MEAN, "k").stdout == "fused/mean/k-2.png\n"
    assert first.read_bytes() == before


def test_a_stack_that_gains_or_loses_a_frame_is_the_same_job(cli):
    cli(*MEAN, "k", "-o", "out/")
    shoot("k", 0, count=5)
    cli(*MEAN, "k", "-o", "out/", "--resume")
    Path("k/0.png").unlink()
    cli(*MEAN, "k", "-o", "out/", "--resume")
    assert list(snapshot("out")) == ["out/k.png"]
    assert (load("out/k.png") == fusekit.fuse("k", "mean")).all()


def test_depth_does_not_replace_a_fusion_of_the_same_pair(cli):
    pair = [save_triples(Path(), 1) / role / "0.png" for role in ("ir", "vis")]
    cli(*MEAN, *pair, "-o", "out/")
    assert cli("depth", *pair, "--weights", "mm5", "-o", "out/").stdout == "out/0-2.png\n"


def test_namesakes_keep_their_results_as_the_shoot_grows_shrinks_and_moves(cli):
    for name in "bcd":
        shoot(f"shoot/{name}/jpg", ord(name))
    assert statuses(cli) == {"b": ("jpg", "done"), "c": ("jpg-2", "done"), "d": ("jpg-3", "done")}
    kept = {name: (stem, "kept") for name, (stem, _) in statuses(cli).items()}
    shoot("shoot/a/jpg", 1)
    shutil.copytree("shoot/b", "shoot/twin")
    new = {"a": "jpg-4", "twin": "jpg-5"}
    assert statuses(cli, "--dry-run") == kept | {n: (stem, "planned") for n, stem in new.items()}
    assert statuses(cli) == kept | {name: (stem, "done") for name, stem in new.items()}
    kept |= {name: (stem, "kept") for name, stem in new.items()}

    Path("shoot").rename("archive")
    assert statuses(cli) == kept
    assert (
        json.loads(cli("eval", "out", "--metrics", "mi", "--format", "json").stdout)["count"] == 5
    )
    shutil.rmtree("archive/c")
    Path("out/jpg-2.png").unlink()
    del kept["c"]
    assert statuses(cli) == kept


def test_namesakes_keep_their_maps_and_shards_agree(cli):
    for name in "bcd":
        shoot(f"shoot/{name}/jpg", ord(name))
    options = "-m", "gff", "--maps", "maps"
    for shard in "2/2", "1/2":
        statuses(cli, *options, "--shard", shard)
    before = snapshot("maps") | snapshot("out")
    shoot("shoot/a/jpg", 1)
    assert [status for _, status in statuses(cli, *options).values()] == ["done"] + 3 * ["kept"]
    assert before.items() <= snapshot().items()
    assert {path.name for path in Path("maps").iterdir()} == {"jpg", "jpg-2", "jpg-3", "jpg-4"}


def test_moved_pairs_are_not_fused_again(cli):
    save("ir/1.png", flat(10))
    save("vis/1.png", flat(30))
    cli(*MEAN, "ir", "vis", "-o", "out/")
    folders = [Path(name).rename(f"{name}-old") for name in ("ir", "vis")]
    assert cli(*MEAN, *folders, "-o", "out/", "--resume").stderr == "1 already up to date\n"
    assert levels("out") == {"1": 20}


def test_a_batch_leaves_no_scratch_folder_after_a_failure_or_a_late_item(tmp_path):
    def store(name, content=b"II*"):
        record = Record(tmp_path / name, Job("fusion"), "mean", {})
        return results.store(record, [record.fused], content, lender)

    def fail(path):
        path.write_bytes(b"half")
        raise ValueError

    with results.many() as lender:
        stored = [store(name) for name in ("a/1.tif", "a/2.tif", "b/1.tif")]
        assert len(list(tmp_path.rglob(".partial*"))) == 1
        with pytest.raises(ValueError):
            store("b/2.tif", fail)
        assert not list(tmp_path.rglob(".partial*"))
        stored.append(store("b/3.tif"))
    stored.append(store("b/4.tif"))
    assert sorted(tmp_path.rglob("*.tif")) == stored and not list(tmp_path.rglob(".partial*"))
