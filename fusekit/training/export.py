"""Writes a network's weight files."""

import copy
import io
import tempfile
import warnings

import onnx
import torch
from safetensors.torch import save

from fusekit.errors import FusekitError
from fusekit.io.writing.folder import Folder
from fusekit.runtime import weights
from fusekit.runtime.fallback import first_line
from fusekit.runtime.graph_network import onnxruntime, session_options
from fusekit.runtime.module import FusionModule, as_tuple, load_module
from fusekit.spec import Model
from fusekit.training.graph_shapes import name_equal_shapes


def check_examples(network: FusionModule) -> None:
    """The export comes after the last step, which is too late to learn that it cannot be traced."""
    try:
        with torch.no_grad(), torch.random.fork_rng([]):
            copy.deepcopy(network).eval()(*network.example_inputs())
    except (RuntimeError, TypeError, ValueError) as error:
        cause = first_line(error) or "it is not defined"
        raise FusekitError(
            f"{type(network).__name__}.example_inputs() must give a tuple of inputs that the "
            f"network takes, to export it with: {cause}"
        ) from error


def save_tensors(network: FusionModule, model: Model, files: Folder) -> None:
    """Write the safetensors file, and drop the graphs that it outdates."""
    tensors = {key: value.cpu().contiguous() for key, value in network.state_dict().items()}
    files.stage(weights.TENSORS_FILE, save(tensors, weights.label(model, network.architecture)))
    for name in weights.GRAPH_FILES:
        files.remove(name)
    files.publish()


def export_graph(model: Model, files: Folder) -> None:
    """Export the folder's safetensors file as a graph for pictures of any size."""
    tensors = files.path / weights.TENSORS_FILE
    network = load_module(tensors, model)
    facts = {**weights.label(model, network.architecture), "tensors": weights.fingerprint(tensors)}
    forms = {weights.EIGHT_BIT_FILE: network.in_eight_bits(), weights.GRAPH_FILE: network}
    for name, form in forms.items():
        if form is not None:
            graph = _traced(form, network.example_inputs())
            onnx.helper.set_model_props(graph, facts)
            files.write(name, graph.SerializeToString())


def _traced(network: torch.nn.Module, examples: tuple[torch.Tensor, ...]) -> onnx.ModelProto:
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
    graph = _folded(buffer.getvalue())
    name_equal_shapes(graph, dict(zip(inputs, (x.shape for x in examples), strict=True)))
    return graph


def _folded(graph: bytes) -> onnx.ModelProto:
    """With its constants computed, which spares each session a third of its start."""
    options = session_options(threads=1)
    # The higher levels make a graph for one kind of processor.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = f"{folder}/folded.onnx"
        onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        folded = onnx.load(options.optimized_model_filepath)
    # It lists every operator set that this release knows, and an older one might refuse those.
    standard = [opset for opset in folded.opset_import if not opset.domain]
    del folded.opset_import[:], folded.graph.value_info[:]
    folded.opset_import.extend(standard)
    return folded
