"""The torch path against the exported graph: on CUDA under `make test-gpu`, else on the CPU."""

import os
import shutil

import pytest

import fusekit
from fusekit import registry
from fusekit.runtime import weights
from fusekit.spec import Task
from tests.pictures import largest_difference, texture

pytestmark = pytest.mark.gpu

DEVICE = os.environ.get("FUSEKIT_TEST_DEVICE", "cpu")
LEVELS = 1 if DEVICE == "cpu" else 2
LEARNED = [spec for spec in registry.specs() if spec.model and Task.DEPTH not in spec.tasks]


@pytest.mark.parametrize("spec", LEARNED, ids=lambda spec: spec.name)
def test_torch_and_the_graph_agree(spec, tmp_path):
    sources = texture(0, 75, 101), texture(1, 75, 101)
    for name in spec.model.shipped_weights:
        shutil.copy(weights.shipped_folder() / name / weights.TENSORS_FILE, tmp_path)
        by_torch = fusekit.fuse(sources, spec.name, weights=tmp_path, device=DEVICE)
        by_graph = fusekit.fuse(sources, spec.name, weights=name, device="cpu")
        assert largest_difference(by_torch, by_graph) <= LEVELS
