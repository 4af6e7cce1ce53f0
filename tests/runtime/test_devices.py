"""The torch path against the exported graph: on CUDA under `make test-gpu`, else on the CPU."""

import os
import shutil

import numpy as np
import pytest

import fusekit
from fusekit import registry
from fusekit.runtime import weights
from fusekit.runtime.module import load_module
from fusekit.runtime.torch_network import TorchNetwork
from fusekit.spec import Task
from tests.pictures import largest_difference, texture

pytestmark = pytest.mark.gpu

DEVICE = os.environ.get("FUSEKIT_TEST_DEVICE", "cpu")
LEVELS = 1 if DEVICE == "cpu" else 2
SHIPPED = [spec for spec in registry.specs() if spec.model and spec.model.shipped_weights]
LEARNED = [spec for spec in SHIPPED if Task.DEPTH not in spec.tasks]


@pytest.mark.parametrize("spec", LEARNED, ids=lambda spec: spec.name)
def test_torch_and_the_graph_agree(spec, tmp_path):
    sources = texture(0, 75, 101), texture(1, 75, 101)
    for name in spec.model.shipped_weights:
        shutil.copy(weights.shipped_folder() / name / weights.TENSORS_FILE, tmp_path)
        by_torch = fusekit.fuse(sources, spec.name, weights=tmp_path, device=DEVICE)
        # Alone, since an 8-bit graph may break near ties otherwise. That has its own tests.
        graph = shutil.copy(
            weights.shipped_folder() / name / weights.GRAPH_FILE, tmp_path / "a.onnx"
        )
        by_graph = fusekit.fuse(sources, spec.name, weights=graph, device="cpu")
        assert largest_difference(by_torch, by_graph) <= LEVELS


def test_torch_and_the_graph_agree_on_depth(tmp_path):
    sources = texture(0, 75, 101), texture(1, 75, 101, colour=True)
    shutil.copy(weights.shipped_folder() / "mm5" / weights.TENSORS_FILE, tmp_path)
    by_torch = fusekit.depth(sources, tmp_path, device=DEVICE)
    by_graph = fusekit.depth(sources, "mm5", device="cpu")
    np.testing.assert_allclose(by_torch, by_graph, rtol=LEVELS / 255)


MODELS = {spec.model.name: spec.model for spec in SHIPPED}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_a_batch_gives_what_its_members_give_alone(model):
    path = weights.find(model, model.shipped_weights[0]).tensors
    examples = [load_module(path, model).example_inputs() for _ in range(2)]
    calls = [[tensor.numpy() for tensor in example] for example in examples]
    network = TorchNetwork(path, model, DEVICE)
    together = network(*map(np.concatenate, zip(*calls, strict=True)))
    alone = zip(*(network(*call) for call in calls), strict=True)
    for found, expected in zip(together, map(np.concatenate, alone), strict=True):
        np.testing.assert_allclose(found, expected, atol=LEVELS / 255 * np.abs(expected).max())
