"""Writes a network's two weight files."""

import io
import warnings
from pathlib import Path

import onnx
import torch
from safetensors.torch import save

from fusekit.io.atomic import atomic_path
from fusekit.runtime import weights
from fusekit.runtime.module import FusionModule, as_tuple, load_module
from fusekit.spec import Model


def save_tensors(network: FusionModule, model: Model, folder: Path) -> None:
    """Write the safetensors file, and drop the graph that it outdates."""
    tensors = {key: value.cpu().contiguous() for key, value in network.state_dict().items()}
    with atomic_path(folder / weights.TENSORS_FILE) as temporary:
        temporary.write_bytes(save(tensors, weights.label(model, network.architecture)))
        (folder / weights.GRAPH_FILE).unlink(missing_ok=True)


def export_graph(model: Model, folder: Path) -> None:
    """Export the folder's safetensors file as a graph for pictures of any size."""
    tensors = folder / weights.TENSORS_FILE
    network = load_module(tensors, model)
    examples = network.example_inputs()
    inputs = weights.input_names(len(examples))
    outputs = [f"output{index}" for index in range(len(as_tuple(network(*examples))))]
    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a tenth of the newer one's time, and records no source paths.
        torch.onnx.export(
            network,
            examples,
            traced,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: [0, 2, 3] for name in inputs + outputs},
            opset_version=20,
            dynamo=False,
        )
    graph = onnx.load_from_string(traced.getvalue())
    label = weights.label(model, network.architecture)
    onnx.helper.set_model_props(graph, {**label, "tensors": weights.fingerprint(tensors)})
    with atomic_path(folder / weights.GRAPH_FILE) as temporary:
        temporary.write_bytes(graph.SerializeToString())
