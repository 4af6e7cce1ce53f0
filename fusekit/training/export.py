"""Writes a network's two weight files."""

import copy
import io
import warnings

import onnx
import torch
from safetensors.torch import save

from fusekit.errors import FusekitError
from fusekit.io.writing.folder import Folder
from fusekit.runtime import weights
from fusekit.runtime.module import FusionModule, as_tuple, load_module
from fusekit.spec import Model
from fusekit.training.graph_shapes import name_summed_shapes


def check_examples(network: FusionModule) -> None:
    """The export comes after the last step, which is too late to learn that it cannot be traced."""
    try:
        with torch.no_grad(), torch.random.fork_rng([]):
            copy.deepcopy(network).eval()(*network.example_inputs())
    except (RuntimeError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0] or "it is not defined"
        raise FusekitError(
            f"{type(network).__name__}.example_inputs() must give a tuple of inputs that the "
            f"network takes, to export it with: {cause}"
        ) from error


def save_tensors(network: FusionModule, model: Model, files: Folder) -> None:
    """Write the safetensors file, and drop the graph that it outdates."""
    tensors = {key: value.cpu().contiguous() for key, value in network.state_dict().items()}
    files.stage(weights.TENSORS_FILE, save(tensors, weights.label(model, network.architecture)))
    files.remove(weights.GRAPH_FILE)
    files.publish()


def export_graph(model: Model, files: Folder) -> None:
    """Export the folder's safetensors file as a graph for pictures of any size."""
    tensors = files.path / weights.TENSORS_FILE
    network = load_module(tensors, model)
    examples = network.example_inputs()
    inputs = weights.input_names(len(examples))
    outputs = [f"output{index}" for index in range(len(as_tuple(network(*examples))))]
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter takes a tenth of the newer one's time, and records no source paths.
        torch.onnx.export(
            network,
            examples,
            buffer,  # type: ignore[arg-type]
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: [0, 2, 3] for name in inputs + outputs},
            opset_version=20,
            dynamo=False,
        )
    graph = onnx.load_from_string(buffer.getvalue())
    name_summed_shapes(graph, dict(zip(inputs, (x.shape for x in examples), strict=True)))
    label = weights.label(model, network.architecture)
    onnx.helper.set_model_props(graph, {**label, "tensors": weights.fingerprint(tensors)})
    files.write(weights.GRAPH_FILE, graph.SerializeToString())
