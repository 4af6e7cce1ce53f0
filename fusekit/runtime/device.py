"""Picks where a network runs, and opens it there."""

import re
import shutil
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from fusekit.errors import FusekitError, UsageError, needs_extra
from fusekit.process import is_ours
from fusekit.runtime.context import Network
from fusekit.runtime.fallback import FallingBackNetwork, say_cpu_goes_on
from fusekit.runtime.weights import Weights, check_graph


def check_device(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?|mps", name):
        raise UsageError(f"there is no device '{name}'; choose auto, cpu, cuda, cuda:N or mps")
    return name


def cuda_is_there() -> bool:
    # Looking for the driver first spares machines without one the import of torch.
    if not shutil.which("nvidia-smi"):
        return False
    with needs_extra("torch", "the GPU"):
        import torch

    return torch.cuda.is_available()


class PlacedNetwork:
    """A network on the chosen device. Under `auto` it moves to a GPU for a job that repays it."""

    def __init__(self, weights: Weights, device: str, threads: int) -> None:
        self._weights, self._threads = weights, threads
        self._may_move = check_device(device) == "auto" and weights.tensors is not None
        self._device, self._lock = "cpu" if device == "auto" else device, threading.Lock()
        self._moved: Network | None = None
        self._eight_bit: Network | None = None
        self._opening: Future[Network] = Future()
        # The program decodes meanwhile. Other weights must fail before any work is done, and a
        # caller's process might fork while the thread runs.
        if is_ours() and weights.is_shipped and self._device == "cpu":
            self._opening = ThreadPoolExecutor(1).submit(self._open, "cpu")
        else:
            self._opening.set_result(self._open(self._device))

    def network_for(self, job_pixels: int, is_8_bit: bool = False) -> Network:
        network = self._opening.result()
        with self._lock:
            if self._may_move and job_pixels >= self._weights.model.gpu_from_megapixels * 1e6:
                self._may_move = False
                try:
                    if cuda_is_there():
                        self._moved = FallingBackNetwork(self._open("cuda"), network)
                except (FusekitError, OSError, RuntimeError) as error:
                    say_cpu_goes_on(error)
            if is_8_bit and self._device == "cpu" and (path := self._weights.eight_bit_graph):
                network = self._eight_bit = self._eight_bit or self._open_graph(path)
        return self._moved or network

    def _open_graph(self, path: Path) -> Network:
        from fusekit.runtime.graph_network import GraphNetwork

        return GraphNetwork(path, self._weights.model, self._threads)

    def _open(self, device: str) -> Network:
        weights = self._weights
        if weights.graph and not weights.model.network:
            if device != "cpu":
                raise UsageError(f"{weights.model.name} runs on the CPU alone; drop --device")
            from fusekit.runtime.foreign_network import ForeignNetwork

            return ForeignNetwork(weights.graph, self._threads)
        if device == "cpu" and weights.graph:
            graph = self._open_graph(weights.graph)
            check_graph(weights)
            return graph
        if not weights.tensors:
            raise FusekitError(f"{weights.name}: '{device}' needs the .safetensors file")
        purpose = f"{weights.tensors}, without its graph," if device == "cpu" else "the GPU"
        with needs_extra("torch", purpose):
            from fusekit.runtime.torch_network import TorchNetwork

        network = TorchNetwork(weights.tensors, weights.model, device)
        from fusekit.runtime.batching import BatchingNetwork

        return network if device == "cpu" else BatchingNetwork(network)
