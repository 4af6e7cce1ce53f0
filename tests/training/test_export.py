"""The shipped weights cover only the whole networks. Their ablations must run on a CPU too."""

import numpy as np
import pytest
import torch

from fusekit import registry
from fusekit.io.writing.folder import claim
from fusekit.methods.itfuse import ABLATIONS
from fusekit.methods.itfuse.network import ITFuse
from fusekit.methods.pfcnn.network import PFCNN
from fusekit.runtime.graph_network import GraphNetwork
from fusekit.runtime.weights import GRAPH_FILE
from fusekit.training.export import export_graph, save_tensors
from fusekit.training.run_folder import RUN

NETWORKS = {
    "itfuse": ITFuse,
    "pfcnn": lambda **change: PFCNN((32, 48), 1, 100, width=0.1, growth=4, **change),
}
CHANGES = [
    *(("itfuse", {"ablation": name}) for name in ABLATIONS[1:]),
    *(("pfcnn", {"inputs": source}) for source in ("infrared", "visible")),
    *(("pfcnn", {"fusion": rule}) for rule in ("l1", "sum", "fixed", "concat")),
    ("pfcnn", {"levels": "last"}),
]


@pytest.mark.parametrize(("method", "change"), CHANGES, ids=str)
def test_an_ablations_graph_gives_what_torch_gives(method, change, tmp_path):
    torch.manual_seed(0)
    model, network = registry.get(method).model, NETWORKS[method](**change)
    with claim(tmp_path, RUN) as files:
        save_tensors(network.eval().requires_grad_(False), model, files)
        export_graph(model, files)
    inputs = network.example_inputs()
    found = GraphNetwork(tmp_path / GRAPH_FILE, model, 1)(*(x.numpy() for x in inputs))
    np.testing.assert_allclose(found[0], network(*inputs)[0], rtol=1e-3)
