"""Stand-ins for what Windows does differently."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import pytest

from fusekit.cli import main
from fusekit.io.jobs import Job
from fusekit.io.writing import locks
from fusekit.io.writing.folder import claim
from fusekit.io.writing.results import clear_leftovers
from tests.pictures import save, save_pairs, texture

REDIRECTED = """
import sys
from fusekit.__main__ import run
sys.stdout.reconfigure(encoding="{}", errors="strict")
run()
"""


def printed(encoding, *words, **options):
    command = [sys.executable, "-c", REDIRECTED.format(encoding), *words]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout


@pytest.mark.parametrize(
    "command", ["metrics", "methods gtf", "compare ir vis -m max --metrics psnr -o 报告"]
)
def test_redirected_output_is_utf8(tmp_path, command):
    text = printed("cp1252", *command.split(), cwd=save_pairs(tmp_path, count=2)).decode()
    with pytest.raises(UnicodeEncodeError):
        text.encode("cp1252")


def test_an_encoding_that_was_asked_for_escapes_what_it_lacks():
    variables = {**os.environ, "PYTHONIOENCODING": "cp1252"}
    expected = printed("utf-8", "metrics").decode().encode("cp1252", "backslashreplace")
    assert printed("cp1252", "metrics", env=variables) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="other systems' names are Unicode")
def test_a_name_that_is_not_text_is_printed_as_it_is(tmp_path):
    name = b"caf\xe9.png"
    (save_pairs(tmp_path, count=1) / "vis/0.png").rename(tmp_path / os.fsdecode(name))
    assert name in printed("utf-8", "info", name, cwd=tmp_path)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("a[1].png", ["a[1].png"]),
        ("a[1]*", ["a[1].png"]),
        ("b?*.png", ["b2.png", "b10.png"]),
        ("$HOME.png", ["$HOME.png"]),
        ("~root", ["~root"]),
        ("~/out/", ["home/out/"]),
        ("why?", ["why?"]),
    ],
)
def test_arguments_are_expanded_as_their_user_means(tmp_path, monkeypatch, typed, meant):
    monkeypatch.chdir(tmp_path)
    for name in "a[1].png", "a1.png", "b2.png", "b10.png":
        save(Path(name), texture(0, 8, 8))
    monkeypatch.setenv("HOME", "home")
    monkeypatch.setattr(sys, "argv", ["fusekit", typed])
    for module in "click.core", "fusekit.cli":
        windows = SimpleNamespace(**vars(os) | {"name": "nt"})
        monkeypatch.setattr(f"{module}.os", windows, raising=False)
    with mock.patch.object(main, "make_context") as parse, mock.patch.object(main, "invoke"):
        main(standalone_mode=False)
    assert parse.call_args.args[1] == meant


def test_the_lock_outwaits_any_number_of_collisions(tmp_path, monkeypatch):
    """The C runtime's own blocking mode gives up after ten."""
    busy = OSError(errno.EACCES, "Permission denied")
    msvcrt = mock.Mock(**{"locking.side_effect": [*[busy] * 1000, None, busy]})
    monkeypatch.setitem(sys.modules, "msvcrt", msvcrt)
    monkeypatch.setattr(locks, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(locks, "time", mock.Mock())
    with locks.locked(tmp_path / "lock"):
        assert msvcrt.locking.call_args_list == [mock.call(mock.ANY, msvcrt.LK_NBLCK, 1)] * 1001
        with pytest.raises(BlockingIOError), locks.locked(tmp_path / "lock", wait=False):
            pass


@pytest.fixture
def open_files_stay(monkeypatch):
    """Windows' locks, and its refusal to remove a file that is open."""
    monkeypatch.setitem(sys.modules, "msvcrt", mock.Mock())
    monkeypatch.setattr(locks, "sys", SimpleNamespace(platform="win32"))
    files, open_file, unlink = [], Path.open, os.unlink

    def opening(path, *arguments, **options):
        files.append(file := open_file(path, *arguments, **options))
        return file

    def unlinking(path, *, dir_fd=None):
        status = os.stat(path, dir_fd=dir_fd)
        if any(os.path.samestat(os.fstat(f.fileno()), status) for f in files if not f.closed):
            raise PermissionError(errno.EACCES, "used by another process")
        unlink(path, dir_fd=dir_fd)

    monkeypatch.setattr(Path, "open", opening)
    monkeypatch.setattr(os, "unlink", unlinking)


def test_a_killed_runs_scratch_folder_goes_with_its_lock(tmp_path, open_files_stay):
    (left := tmp_path / f".partial-fusekit-{'0' * 16}").mkdir()
    for name in "lock", "result.png":
        (left / name).touch()
    clear_leftovers([tmp_path / "a.png"])
    assert list(tmp_path.iterdir()) == []


def test_a_job_that_writes_nothing_leaves_no_lock(tmp_path, open_files_stay):
    with claim(tmp_path / "maps", Job("maps")):
        assert list(tmp_path.rglob("*.lock"))
    assert list(tmp_path.iterdir()) == []
