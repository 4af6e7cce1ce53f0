"""Finds weights by name or path, and checks what they say about themselves."""

import hashlib
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fusekit.arrays import Array
from fusekit.errors import FusekitError, UsageError
from fusekit.spec import Model

FORMAT = 2
TENSORS_FILE = "model.safetensors"
GRAPH_FILE = "model.onnx"
EIGHT_BIT_FILE = "model.8bit.onnx"
GRAPH_FILES = GRAPH_FILE, EIGHT_BIT_FILE
_LABEL_KEY = "fusekit"


@dataclass(frozen=True)
class Weights:
    """One trained network, as tensors for torch, as an exported graph, or both."""

    name: str
    model: Model
    tensors: Path | None
    graph: Path | None
    eight_bit_graph: Path | None = None
    """A faster graph, whose rounding would hide the finest detail of sources deeper than 8 bits."""

    @property
    def is_shipped(self) -> bool:
        """The tests vouch for these, so a run needn't."""
        return self.graph is not None and self.graph.parents[1:2] == (shipped_folder(),)

    def digest(self) -> str:
        beside = external_data(self.graph) if self.graph and not self.is_shipped else []
        digest = hashlib.sha256()
        for path in filter(None, [self.tensors, self.graph, *beside, self.eight_bit_graph]):
            digest.update(path.read_bytes())
        return digest.hexdigest()[:16]


def shipped_folder() -> Path:
    """A wheel holds `models/` inside the package; a checkout holds it beside the package."""
    package = Path(__file__).parents[1]
    return package / "models" if (package / "models").is_dir() else package.parent / "models"


def find(model: Model, name_or_path: str | Path | None) -> Weights:
    """Take a shipped name, a training run's folder, or one of its weight files."""
    name = str(name_or_path or model.default_weights or "")
    if not model.network:
        return _foreign(model, name)
    if not name:
        raise UsageError(
            f"{model.name} has no default weights: give --weights with one of the shipped "
            f"({', '.join(model.shipped_weights)}), or a run made by `fusekit train {model.name}`"
        )
    shipped = {folder.name: folder for folder in shipped_folder().glob("*/")}
    path = Path(name)
    # A folder of results may well be named after a method, so only weights can hide a shipped name.
    if name in shipped and not (path / TENSORS_FILE).is_file():
        path = shipped[name]
    elif not path.exists():
        names = ", ".join(model.shipped_weights) or "none"
        raise FusekitError(f"{name}: no such weights; give a path, or a shipped name ({names})")
    if path.is_dir():
        path /= TENSORS_FILE
    elif path.suffix not in (".safetensors", ".onnx"):
        raise FusekitError(f"{name}: weights load only from .safetensors and .onnx files")
    tensors, graph, eight_bit = (
        file if file.is_file() else None
        for file in map(path.with_suffix, (".safetensors", ".onnx", ".8bit.onnx"))
    )
    if not (tensors or graph):
        raise FusekitError(f"{name}: holds neither {TENSORS_FILE} nor {GRAPH_FILE}")
    found = Weights(name, model, tensors, graph, eight_bit)
    return found if found.is_shipped else _without_stale_files(found, path)


def _without_stale_files(found: Weights, named: Path) -> Weights:
    """After one file has been replaced, the others are stale, and devices would disagree."""
    source = found.tensors and fingerprint(found.tensors).encode()

    def is_exported(graph: Path | None) -> bool:
        return bool(source and graph and source in graph.read_bytes())

    if is_exported(found.graph):
        return found if is_exported(found.eight_bit_graph) else replace(found, eight_bit_graph=None)
    if named == found.graph or not found.tensors:
        return Weights(found.name, found.model, None, found.graph)
    return Weights(found.name, found.model, found.tensors, None)


def _foreign(model: Model, name: str) -> Weights:
    if Path(name).suffix.lower() != ".onnx":
        raise UsageError(f"{model.name} needs an exported network: give --weights model.onnx")
    if not Path(name).is_file():
        raise FusekitError(f"{name}: no such file")
    external_data(Path(name))  # It names a missing file, which ONNX Runtime would call invalid.
    return Weights(name, model, None, Path(name))


def fingerprint(tensors: Path) -> str:
    """What a graph records of the tensors that it was exported from."""
    return hashlib.sha256(tensors.read_bytes()).hexdigest()


def external_data(graph: Path) -> list[Path]:
    """The files beside a graph in which it keeps its tensors."""
    content = graph.read_bytes()
    # The key that names such a file, as protobuf stores it. Most graphs are spared onnx's import.
    if b"\x08location\x12" not in content:
        return []
    import onnx
    from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

    try:
        tensors = onnx.load_from_string(content).graph.initializer
    except DecodeError as error:
        raise damaged(graph) from error
    entries = (entry for tensor in tensors for entry in tensor.external_data)
    paths = sorted({graph.parent / entry.value for entry in entries if entry.key == "location"})
    if lost := next((path for path in paths if not path.is_file()), None):
        raise FusekitError(f"{graph}: its tensors are in {lost}, which is missing; copy it too")
    return paths


def input_names(count: int) -> list[str]:
    return [f"input{index}" for index in range(count)]


def label(model: Model, architecture: Mapping[str, Any]) -> dict[str, str]:
    """The metadata that every weight file carries."""
    facts = {"format": FORMAT, "model": model.name, "architecture": architecture}
    return {_LABEL_KEY: json.dumps(facts)}


def read_label(metadata: Mapping[str, str] | None, model: Model, path: Path) -> dict[str, Any]:
    """Check that a file holds this model in a format that we know, and return its architecture."""
    try:
        facts = json.loads((metadata or {})[_LABEL_KEY])
        version, name, architecture = facts["format"], facts["model"], facts["architecture"]
    except (KeyError, ValueError):
        raise FusekitError(f"{path}: these are not weights written by `fusekit train`") from None
    if version > FORMAT:
        raise FusekitError(f"{path}: weights format {version} is newer than this fusekit; upgrade")
    if name != model.name:
        raise FusekitError(f"{path}: these weights are for {name}, not for {model.name}")
    return dict(architecture)


def is_first_format(metadata: Mapping[str, str]) -> bool:
    """For metadata that `read_label` has passed."""
    return bool(json.loads(metadata[_LABEL_KEY])["format"] == 1)


def check_values(arrays: Iterable[Array], path: Path) -> None:
    """For parameters, in which a mask may hold minus infinity."""
    if any(array.dtype.kind == "f" and not (array < np.inf).all() for array in arrays):
        raise FusekitError(f"{path}: the weights hold NaN or infinite values; train them again")


def check_graph(weights: Weights) -> None:
    """A ReLU or a clip can turn a parameter's NaN into a plausible output."""
    if weights.is_shipped:
        return
    if weights.tensors:  # The graph's own source, which is far quicker to parse.
        from safetensors.numpy import load_file

        check_values(load_file(weights.tensors).values(), weights.tensors)
    elif weights.graph:
        import onnx

        tensors = onnx.load(weights.graph).graph.initializer
        check_values(map(onnx.numpy_helper.to_array, tensors), weights.graph)


def checked_outputs(outputs: list[Array], path: Path) -> list[Array]:
    if not all(np.isfinite(output).all() for output in outputs):
        raise FusekitError(
            f"{path}: the network gave NaN or infinite values; train the weights again, "
            "or on a GPU try --device cpu"
        )
    return outputs


def damaged(path: Path) -> FusekitError:
    return FusekitError(f"{path}: the weights are damaged or incomplete; copy or train them again")
