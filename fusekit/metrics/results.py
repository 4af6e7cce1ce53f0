"""Scores as plain data, and their means."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from fusekit.metrics.catalogue import Metric
from fusekit.metrics.detection import DetectionScores
from fusekit.metrics.protocols import Protocol

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Scores:
    values: dict[str, float | None]
    reasons: dict[str, str]
    """Why each value that is None is undefined."""

    @classmethod
    def mean(cls, parts: Sequence["Scores"]) -> "Scores":
        """Of the parts that have a value."""
        means = {
            name: fmean(values) if values else None for name, values in _defined(parts).items()
        }
        return cls(
            means, {name: why for name, why in parts[0].reasons.items() if means[name] is None}
        )


def _defined(parts: Sequence[Scores]) -> dict[str, list[float]]:
    return {
        name: [value for part in parts if (value := part.values[name]) is not None]
        for name in parts[0].values
    }


@dataclass(frozen=True)
class Result:
    fused: Path
    sources: list[Path]
    scores: Scores
    method: str | None = None
    reference: Path | None = None

    def as_json(self) -> dict[str, Any]:
        return {
            "fused": str(self.fused),
            "sources": [str(source) for source in self.sources],
            "reference": self.reference and str(self.reference),
            "method": self.method,
            "metrics": self.scores.values,
            "undefined": self.scores.reasons,
        }


@dataclass(frozen=True)
class Means:
    count: int
    mean: dict[str, float | None]
    left_out: dict[str, int]
    """For each metric, how many of the results have no value."""

    @classmethod
    def of(cls, results: Sequence[Result]) -> "Means":
        parts = [result.scores for result in results]
        left_out = {name: len(parts) - len(values) for name, values in _defined(parts).items()}
        return cls(len(parts), Scores.mean(parts).values, left_out)


@dataclass(frozen=True)
class Evaluation:
    protocol: Protocol
    metrics: list[Metric]
    results: list[Result]
    problems: list[str]
    """A line for each picture that could not be paired or scored."""
    by_method: bool = False
    """Whether the results were found through their records."""
    detection: DetectionScores | None = None

    @property
    def means(self) -> Means:
        return Means.of(self.results)

    def method_means(self) -> dict[str, Means]:
        methods: dict[str, list[Result]] = {}
        for result in self.results:
            if result.method:
                methods.setdefault(result.method, []).append(result)
        return {method: Means.of(results) for method, results in methods.items()}

    def as_json(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "protocol": self.protocol.name,
            "results": [result.as_json() for result in self.results],
            **vars(self.means),
            "methods": {method: vars(means) for method, means in self.method_means().items()},
            "problems": self.problems,
            **({"detection": self.detection.as_json()} if self.detection else {}),
        }
