"""Runs an exported graph on the CPU, through ONNX Runtime."""

import os
from functools import cached_property
from pathlib import Path

import numpy as np

from fusekit.arrays import Array
from fusekit.errors import is_out_of_memory
from fusekit.runtime import weights
from fusekit.spec import Model

# Its wheels report each session to Microsoft, unless this is set as they load. Import it from here.
_OPT_OUT = "ORT_DISABLE_TELEMETRY"
os.putenv(_OPT_OUT, os.environ.get(_OPT_OUT, "1"))
try:
    import onnxruntime as onnxruntime
finally:
    if _OPT_OUT not in os.environ:
        os.unsetenv(_OPT_OUT)


def session_options(threads: int) -> onnxruntime.SessionOptions:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    # Spinning threads would take the cores from the decoding and filtering that go on beside a run.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A plan for each size of picture would make memory grow over a mixed batch.
    options.enable_mem_pattern = False
    # The order that the network was written in holds fewer tensors at once than depth first.
    options.execution_order = onnxruntime.ExecutionOrder.PRIORITY_BASED
    return options


def open_session(graph: bytes | Path, threads: int) -> onnxruntime.InferenceSession:
    return onnxruntime.InferenceSession(graph, session_options(threads), ["CPUExecutionProvider"])


class GraphNetwork:
    def __init__(self, path: Path, model: Model, threads: int) -> None:
        # Only by its path does a graph find its tensors' files, but a path has to be valid UTF-8.
        graph = path if weights.external_data(path) else path.read_bytes()
        try:
            self._session = open_session(graph, threads)
        except Exception as error:  # ONNX Runtime's errors share no narrower base class.
            if is_out_of_memory(error):
                raise
            raise weights.damaged(path) from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        self.architecture = weights.read_label(metadata, model, path)
        self._path, self._model, self._threads = path, model, threads
        self._names = [node.name for node in self._session.get_inputs()]

    @cached_property
    def on_one_thread(self) -> "GraphNetwork":
        return self if self._threads == 1 else GraphNetwork(self._path, self._model, 1)

    def __call__(self, *inputs: Array) -> list[Array]:
        # The export drops an input that the network ignores, as an ablation may.
        given = dict(zip(weights.input_names(len(inputs)), inputs, strict=True))
        used = {name: np.ascontiguousarray(given[name], np.float32) for name in self._names}
        try:
            outputs = list(self._session.run(None, used))
        except Exception as error:
            if is_out_of_memory(error):
                raise MemoryError(str(error)) from error
            raise
        return weights.checked_outputs(outputs, self._path)
