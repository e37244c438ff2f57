"""The outcome of the search, in the terms in which it is shown and saved."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from sargent.arrays import Floats, Indexes
from sargent.diagnostics import Diagnostic
from sargent.model_selection.messages import report_structure
from sargent.model_selection.search import Candidate

EVIDENCE_CRITERION = "Evidence over one cluster (nats per row)"
_CRITERIA = {
    "shapes": "Eigengap and density peaks",
    "consensus": "Agreement, silhouette and eigengap",
    "tails": "Agreement, silhouette and eigengap",
    "likelihood": "Agreement, silhouette and eigengap",
}


@dataclass(frozen=True)
class Configuration:
    """The settings that the search may choose."""

    method: str
    parameters: Mapping[str, Any]
    k: int
    scale: str
    log: bool
    weights: str | None
    component_count: int | None
    title: str = ""

    @classmethod
    def from_candidate(cls, candidate: Candidate, title: str = "") -> Self:
        method, options = candidate.method, candidate.encoding.options
        defaults = {parameter.name: parameter.default for parameter in method.parameters}
        values = frozendict({name: value for name, value in method.values.items() if value != defaults[name]})
        scale = "standard" if options.scale == "auto" else options.scale
        return cls(
            method.name, values, candidate.k, scale, options.log, options.weights, options.component_count, title
        )


@dataclass(frozen=True, eq=False)
class KSelection:
    k: int
    best_split: int
    """The best k above 1, for a user who needs segments anyway. 1 only if all rows are the same."""
    k_values: Indexes
    evidence: Floats
    """The score of the test that decided, for each of `k_values`; higher is better."""
    criterion: str
    structure_summary: Diagnostic
    is_sampled: bool

    @classmethod
    def from_candidate(cls, winner: Candidate, structure_summary: Diagnostic, is_sampled: bool) -> Self:
        split, criterion = max(winner.k, winner.best_split), _CRITERIA.get(winner.basis, EVIDENCE_CRITERION)
        return cls(winner.k, split, winner.k_values, winner.scores, criterion, structure_summary, is_sampled)

    @property
    def caption(self) -> str:
        """How to read a plot of the evidence."""
        if self.criterion != EVIDENCE_CRITERION:
            return "Higher is better."
        text = "Above 0, k components describe the rows better than one cluster does."
        if (peak := int(self.k_values[self.evidence.argmax()])) > self.k:
            text += f" The peak, {peak}, is not chosen, since not all its components have gaps between them."
        return text


def explain_single_cluster(winner: Candidate) -> Diagnostic:
    """Return the diagnostic that says why the search gave k = 1."""
    if winner.basis == "cloud":
        return report_structure("cloud", winner.best_split)
    return report_structure("too-few-rows" if len(winner.encoding.X) < 4 else "constant", 1)
