"""What every method yields."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

from sargent.arrays import Floats, Labels
from sargent.diagnostics import Diagnostic


class Model(Protocol):
    """A rule that labels any rows.

    A model is a frozen dataclass of arrays, numbers, strings, tuples and other such dataclasses, so that it
    saves without pickle. A row's label and similarities never depend on the rows that come with it.
    """

    @property
    def centers(self) -> Floats:
        """One point per cluster, of shape (k, columns)."""

    def predict_labels(self, X: Floats) -> Labels:
        """Each row's cluster, from 0."""

    def similarity(self, X: Floats) -> Floats:
        """Shape (rows, k), in [0, 1], greatest for the row's cluster and low in all for a far row."""


@dataclass(frozen=True, eq=False)
class Step:
    """One moment of a run. Only the last step carries labels; the others recompute them from `model`."""

    model: Model
    objective: float
    """NaN where it was not measured."""
    objective_name: str
    """Objectives are comparable only between steps that share this name."""
    event: str
    """What happened, in a few words."""
    moved_row_count: int | None = None
    """The rows that changed cluster, where that was counted."""
    labels: Labels | None = None
    converged: bool = False
    iteration_count: int = 0
    """On the last step of k-means, how often the centers moved to their means."""
    diagnostics: tuple[Diagnostic, ...] = ()
    """What the user should know about the outcome."""
    is_restart: bool = False
    """Whether the model was initialized again or its centers were relocated, so that its labels may be permuted."""


def get_last_step(steps: Iterable[Step]) -> Step:
    return deque(steps, maxlen=1)[0]


def has_free_shape(model: Model) -> bool:
    """Whether an ellipse would misdescribe the model's clusters."""
    return getattr(model, "form", "") == "free"
