"""No command replaces someone else's files, and no code can write without the rule."""

import ast
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

import fusekit
from fusekit.cli import COMMANDS, main
from tests.depth_scenes import save_triples
from tests.picture_files import noise, save, shoot, snapshot
from tests.pictures import save_pairs

TRAINING = "--set variant=slight --set steps=1 --set batch_size=2"
WRITERS = [
    "fuse ir/0.png vis/0.png -m mean -o out/a.png",
    "fuse ir/0.png vis/0.png -m mean -o out/",
    "fuse ir vis -m mean -o out/ --resume",
    "fuse --each stack -m gff -o out/ --maps out/",
    "fuse stack -m gff -o elsewhere.png --maps out",
    "fuse ir vis -m mean -o out/a.mp4",
    "fuse clip.mp4 clip.mp4 -m mean -o out/",
    "depth rig/ir/0.png rig/vis/0.png --weights mm5 -o out/a.png",
    "depth rig/ir rig/vis --weights mm5 -o out/ --maps out/maps",
    "align stack -o out",
    "compare ir vis -m max --metrics en -o out",
    "figure report --scene 0 -m mean --width 40 -o out/a",
    "crop-patches ir vis --size 32 -o out",
    "crop-patches ir vis --size 32 -o out --resume",
    "blur-dataset vis -o out",
    "blur-dataset vis -o out --kind pairs --pictures --resume",
    f"train cnn --data vis -o out {TRAINING} --resume",
]
READERS = ["evaluate ir vis vis --metrics en", "info ir", "methods", "metrics"]


@pytest.fixture(autouse=True)
def _sources(cli, monkeypatch, request):
    monkeypatch.setattr("fusekit.methods.cnn.recipe._VALIDATION_PAIRS", 128)
    save_pairs(Path(), count=2)
    save_triples(Path("rig"), count=2)
    shoot("stack", 0)
    fusekit.fuse_video(["ir", "vis"], "mean", "clip.mp4")
    if "[figure" in request.node.name:
        fusekit.compare(["ir", "vis"], "mean", metrics="en")


def plant(name):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".png":
        save(path, noise())
    else:
        path.write_text(f"my own {path.name}")


def assert_harmless(line):
    before = snapshot()
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    after = snapshot()
    theirs = [name for name in before if name != "elsewhere.png"]
    assert [name for name in theirs if after.get(name) != before[name]] == []
    assert result.exit_code == 0 or (result.exit_code == 1 and "out" in result.stderr)
    assert not list(Path().rglob(".partial*"))


def test_every_command_is_listed_here():
    assert {line.split()[0] for line in WRITERS + READERS} == set(COMMANDS)


@pytest.mark.parametrize("line", READERS)
def test_the_other_commands_write_nothing(cli, line):
    before = set(Path().rglob("*")), snapshot()
    cli(*line.split())
    assert (set(Path().rglob("*")), snapshot()) == before


@pytest.mark.parametrize("line", WRITERS)
def test_someone_elses_files_survive(cli, line):
    cli(*line.split())
    wanted = list(snapshot("out"))
    assert wanted
    Path("out").rename(".first")
    # One name at a time too, or a refusal at the first would hide what becomes of the others.
    one_of_each = {re.sub(r"[0-9a-f]{20}|\d+", "", name): name for name in wanted}.values()
    for names in wanted, *([name] for name in one_of_each):
        for name in [*names, "out/notes.txt"]:
            plant(name)
        assert_harmless(line)
        shutil.rmtree("out")

    # Its own files, which someone has changed since.
    Path(".first").rename("out")
    for name in wanted:
        with Path(name).open("ab") as file:
            file.write(b" ")
    assert_harmless(line)


@pytest.mark.parametrize("line", WRITERS)
def test_the_same_job_can_run_again(cli, line):
    cli(*line.split())
    first = set(snapshot("out"))
    cli(*line.split())
    # A video in a folder has no record, so it takes a free name.
    assert set(snapshot("out")) - first == ({"out/clip-2.mp4"} if "clip" in line else set())


CHANGING = {"write_bytes", "write_text", "unlink", "rename", "rmdir", "mkdir", "touch", "chmod"}
CHANGING |= {"symlink_to", "hardlink_to", "truncate", "tofile", "save_file", "VideoWriter"}
ENCODING = {"save", "savez", "savez_compressed", "savefig", "savetxt", "imwrite", "export", "dump"}
ENCODING |= {"TiffWriter", "open_memmap", "memmap", "write_video"}
ALLOWED = {
    # These encode into the scratch file that `io.writing` hands them.
    ("io/video/encoding.py", "av.open"),
    ("jobs/video.py", "encoding.write_video"),
    ("io/series.py", "path.open"),
    # Safetensors' `save` returns bytes.
    ("training/checkpoint.py", "save"),
    ("training/export.py", "save"),
    # ONNX Runtime gives a folded graph only as a file.
    ("training/export.py", "tempfile.TemporaryDirectory"),
    # These only look alike.
    ("cli/methods.py", "page.write_text"),
    ("runtime/device.py", "shutil.which"),
}


def changes_the_disk(call):
    name = ast.unparse(call.func)
    last = name.rpartition(".")[2]
    arguments = [*call.args, *(keyword.value for keyword in call.keywords)]
    if name.startswith(("shutil.", "tempfile.", "subprocess.")) or last in CHANGING:
        return True
    if name in ("os.remove", "os.replace", "os.makedirs", "os.open", "os.link", "os.system"):
        return True
    if last == "replace":  # A string's takes two arguments, and a dataclass's is no method.
        return name != last and len(arguments) == 1
    if last == "open":
        modes = (str(a.value) for a in arguments if isinstance(a, ast.Constant))
        return any(re.fullmatch(r"[rbt]*[wax+][bt+]*", mode) for mode in modes)
    return last in ENCODING and "buffer" not in map(ast.unparse, arguments)


def test_only_the_writing_package_touches_the_disk():
    """Elsewhere, encode into a `buffer` and hand its bytes to `fusekit.io.writing`."""
    package = Path(fusekit.__file__).parent
    found = {
        (path.relative_to(package).as_posix(), ast.unparse(node.func))
        for path in package.rglob("*.py")
        if not path.is_relative_to(package / "io/writing")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Call) and changes_the_disk(node)
    }
    assert found == ALLOWED
