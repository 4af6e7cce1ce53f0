import os
import re
import shutil
import subprocess
import sys
from unittest.mock import Mock

import onnx
import pytest
from safetensors.numpy import load_file

import fusekit
from fusekit import registry
from fusekit.runtime import device, weights
from tests.pictures import largest_difference, save_pairs, texture

SHIPPED = weights.shipped_folder()
PAIR = texture(0, 32, 32), texture(1, 32, 32)


def test_every_shipped_model_is_named_by_a_spec_and_has_its_card():
    named = {name for spec in registry.specs() if spec.model for name in spec.model.shipped_weights}
    assert named == {folder.name for folder in SHIPPED.glob("*/")}
    for name in named:
        assert "fusekit train" in (SHIPPED / name / "card.md").read_text()
        # A run takes these three checks on trust.
        tensors = SHIPPED / name / weights.TENSORS_FILE
        weights.check_values(load_file(tensors).values(), tensors)
        for graph in {SHIPPED / name / weights.GRAPH_FILE, *(SHIPPED / name).glob("*.onnx")}:
            assert weights.fingerprint(tensors).encode() in graph.read_bytes()
            assert weights.external_data(graph) == []
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*.*")) < 25e6


@pytest.mark.parametrize("name", [weights.TENSORS_FILE, weights.GRAPH_FILE])
def test_either_file_loads_alone_and_bad_ones_are_named(tmp_path, name):
    content = (SHIPPED / "itfuse" / name).read_bytes()
    path = tmp_path / name
    path.write_bytes(content)
    expected = fusekit.fuse(PAIR, "itfuse")
    assert largest_difference(fusekit.fuse(PAIR, "itfuse", weights=path), expected) <= 1
    with pytest.raises(fusekit.FusekitError, match=f"{name}: these weights are for itfuse, not"):
        fusekit.load("cnn", weights=path)
    path.write_bytes(re.sub(rb'(format\\?": )\d', rb"\g<1>9", content))
    with pytest.raises(fusekit.FusekitError, match="format 9 is newer"):
        fusekit.load("itfuse", weights=path)
    path.write_bytes(content[: len(content) // 2])
    with pytest.raises(fusekit.FusekitError, match=f"{name}: the weights are damaged"):
        fusekit.load("itfuse", weights=path)


def test_a_graph_from_other_tensors_is_never_run_in_their_place(tmp_path):
    shutil.copy(SHIPPED / "itfuse" / weights.TENSORS_FILE, tmp_path)
    shutil.copy(SHIPPED / "cnn" / weights.GRAPH_FILE, tmp_path)
    for given in (tmp_path, tmp_path / weights.TENSORS_FILE):
        assert weights.find(registry.get("itfuse").model, given).graph is None


def test_an_eight_bit_graph_runs_only_beside_the_tensors_that_it_came_from(tmp_path):
    model = registry.get("cnn").model
    shutil.copytree(SHIPPED / "cnn", tmp_path, dirs_exist_ok=True)
    assert weights.find(model, tmp_path).eight_bit_graph == tmp_path / weights.EIGHT_BIT_FILE
    shutil.copy(SHIPPED / "itfuse" / weights.GRAPH_FILE, tmp_path / weights.EIGHT_BIT_FILE)
    found = weights.find(model, tmp_path)
    assert (found.graph, found.eight_bit_graph) == (tmp_path / weights.GRAPH_FILE, None)


def test_onnx_runtime_keeps_no_device_id_and_the_callers_environment_stays(tmp_path):
    code = "import os, fusekit; fusekit.load('sagan'); os.system('env')"
    env = {k: v for k, v in os.environ.items() if not k.startswith(("ORT_", "XDG_", "CI"))}
    env["HOME"] = str(tmp_path)
    assert b"ORT_DISABLE" not in subprocess.check_output([sys.executable, "-c", code], env=env)
    assert not list(tmp_path.iterdir())


def test_pickles_and_unknown_names_are_refused(tmp_path):
    (tmp_path / "model.pth").write_bytes(b"\x80")
    with pytest.raises(fusekit.FusekitError, match=r"only from \.safetensors and \.onnx"):
        fusekit.load("itfuse", weights=tmp_path / "model.pth")
    with pytest.raises(fusekit.FusekitError, match=r"nothing: no such weights.*itfuse"):
        fusekit.load("itfuse", weights="nothing")


def test_auto_takes_a_gpu_only_for_a_job_that_repays_it(monkeypatch):
    monkeypatch.setattr(device, "cuda_is_there", lambda: True)
    monkeypatch.setattr(device.PlacedNetwork, "_open", lambda _, name: Mock(return_value=name))
    placement = device.PlacedNetwork(weights.find(registry.get("itfuse").model, None), "auto", 1)
    assert placement.network_for(640 * 480)() == "cpu"
    assert placement.network_for(640 * 480 * 100)() == "cuda"


def test_a_graph_may_keep_its_tensors_in_another_file(tmp_path):
    path, beside = tmp_path / "net.onnx", tmp_path / "tensors.bin"
    graph = onnx.load(SHIPPED / "itfuse" / weights.GRAPH_FILE)
    onnx.save(graph, path, save_as_external_data=True, location=beside.name)
    found = fusekit.fuse(PAIR, "itfuse", weights=path)
    assert largest_difference(found, fusekit.fuse(PAIR, "itfuse")) == 0
    stored = weights.find(registry.get("itfuse").model, path)
    before = stored.digest()
    beside.write_bytes(beside.read_bytes()[::-1])
    assert stored.digest() != before
    beside.write_bytes(b"cut")
    with pytest.raises(fusekit.FusekitError, match="damaged or incomplete"):
        fusekit.load("itfuse", weights=path)
    beside.unlink()
    for method in "itfuse", "onnx":
        with pytest.raises(fusekit.FusekitError, match=r"tensors\.bin, which is missing"):
            fusekit.load(method, weights=path)


@pytest.mark.parametrize(
    ("command", "absent"),
    [
        ("--help", "numpy"),
        ("fuse ir/0.png vis/0.png -m itfuse --device cpu", "torch"),
        ("fuse ir/0.png ir/1.png -m cnn --device cpu", "torch"),
        ("evaluate ir/0.png ir/1.png ir/2.png --metrics all", "torch"),
        ("methods", "torch"),
    ],
)
def test_start_up_imports_nothing_heavy(tmp_path, command, absent):
    words = [sys.executable, "-X", "importtime", "-m", "fusekit", *command.split()]
    done = subprocess.run(words, cwd=save_pairs(tmp_path), capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "click" in imported
    assert absent not in imported
