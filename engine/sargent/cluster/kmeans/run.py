"""k-means as a generator of steps."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sargent.arrays import Floats
from sargent.cluster.base import Step
from sargent.cluster.kmeans.initialization import initialize_kmeans_plusplus, sample_weighted_indices
from sargent.cluster.kmeans.lloyd import LloydState
from sargent.cluster.kmeans.messages import report_cycle, report_iteration_limit
from sargent.cluster.kmeans.model import NearestCenterModel
from sargent.cluster.kmeans.relocation import run_breathing_kmeans, try_center_swap
from sargent.cluster.validation import require_distinct_rows
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.sampling import sample_rows
from sargent.diagnostics import Diagnostic
from sargent.distances.distance import Distance
from sargent.distances.euclidean import make_euclidean_distance
from sargent.distances.pairwise import as_float_matrix
from sargent.errors import InputError

_MIN_SAMPLE_SIZE, _SAMPLE_ROWS_PER_CENTER = 10_000, 200
# Similarity is 0.5 at this multiple of the typical distance, which gives a typical row 0.8.
_KERNEL_SCALE_FACTOR = 2.0
# Smaller differences underflow when squared.
_MIN_VALUE_RANGE = 1e-140


def generate_kmeans_steps(
    X: Floats,
    k: int,
    distance: Distance,
    *,
    init: str | Floats = "k-means++",
    sample_weight: Floats | None = None,
    seed: int = 0,
    max_iter: int = 300,
    tol: float = 1e-4,
    use_relocation: bool = True,
    trace: bool = True,
) -> Iterator[Step]:
    """Run k-means and yield its steps.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    k : int
    distance : Distance
    init : {"k-means++", "random", "first"} or ndarray of shape (k, n_features)
        All but k-means++ are followed by plain Lloyd iterations.
    sample_weight : ndarray of shape (n_samples,), optional
        Positive, with mean 1.
    seed, max_iter : int
    tol : float
        Threshold on the sum of squared center shifts, relative to the mean column variance.
    use_relocation : bool
        Whether k-means++ is followed by center relocation.
    trace : bool
        If false, only the final step is yielded, and no other objective is computed.
    """
    X = as_float_matrix(X)
    k = require_distinct_rows(X, k)
    run = _KMeansRun(X, sample_weight, distance, max_iter, tol, trace)
    if isinstance(init, str) and init == "k-means++":
        state = yield from run.initialize_and_optimize(k, np.random.default_rng(seed), use_relocation)
    else:
        state = LloydState(X, run.resolve_initial_centers(k, init, seed), distance, run.weights)
        yield from run.emit_trace_step(state, "initial centers")
        state = yield from run.iterate_until_converged(state)
    if state.inertia < _MIN_VALUE_RANGE**2 and 0 < np.ptp(X, axis=0).max() < _MIN_VALUE_RANGE:
        raise InputError("The values differ by too little to square. Scale them first.")
    yield run.build_final_step(state)


def fit_kmeans(X: Floats, k: int, distance: Distance | None = None, **options: Any) -> Step:
    """Return the final step of `generate_kmeans_steps`. The default `distance` is Euclidean."""
    return next(generate_kmeans_steps(X, k, distance or make_euclidean_distance(X), trace=False, **options))


@dataclass
class _KMeansRun:
    X: Floats
    weights: Floats | None
    distance: Distance
    max_iter: int
    tol: float
    trace: bool
    iteration_count: int = 0
    diagnostics: tuple[Diagnostic, ...] = ()
    """Why the latest iterations did not converge; empty if they did."""

    def resolve_initial_centers(self, k: int, init: str | Floats, seed: int) -> Floats:
        if not isinstance(init, str):
            centers, shape = np.asarray(init, np.float64), (k, self.X.shape[1])
            if centers.shape != shape or not np.isfinite(centers).all():
                raise InputError(f"The initial centers in init must be finite, of shape {shape}.")
            return centers
        if init == "random":
            probabilities = None if self.weights is None else self.weights / len(self.X)
            return self.X[np.random.default_rng(seed).choice(len(self.X), k, replace=False, p=probabilities)]
        if init != "first":
            raise InputError(f"init must be k-means++, random, first or an array of centers, not {init!r}.")
        return self.X[:k]

    def initialize_and_optimize(
        self, k: int, rng: np.random.Generator, use_relocation: bool
    ) -> Generator[Step, None, LloydState]:
        sample_size = max(_MIN_SAMPLE_SIZE, _SAMPLE_ROWS_PER_CENTER * k)
        if self.weights is None or len(self.X) <= sample_size:
            sample = sample_rows(self.X, sample_size, rng)
        else:  # Drawn in proportion to the weights, so the sample itself is unweighted.
            sample = self.X[sample_weighted_indices(self.weights, sample_size, rng)]
        if count_distinct_rows(sample, k) < k:
            sample = self.X
        weights = self.weights if sample is self.X else None
        with np.errstate(invalid="ignore", over="ignore"):  # `LloydState` raises InputError for such rows.
            centers = initialize_kmeans_plusplus(sample, k, self.distance, rng, weights)
        state = LloydState(sample, centers, self.distance, weights)
        yield from self.emit_trace_step(state, "centers initialized by k-means++")
        state = converged_state = yield from self.iterate_until_converged(state)
        if use_relocation:
            for state in run_breathing_kmeans(converged_state, rng):
                yield from self.emit_trace_step(state, "the least useful centers moved to the largest errors", True)
        if sample is not self.X:
            state = LloydState(self.X, state.centers, self.distance, self.weights)
            while use_relocation and (improved_state := try_center_swap(state, rng)):
                state = improved_state
                yield from self.emit_trace_step(state, "a center moved to rows that the sample missed", True)
        if state is not converged_state:
            state = yield from self.iterate_until_converged(state)
        return state

    def iterate_until_converged(self, state: LloydState) -> Generator[Step, None, LloydState]:
        tolerance = self.tol * state.compute_mean_variance() if self.tol else 0.0
        visited: dict[int, int] = {}
        center_history = []
        small_shift_count = 0
        for iteration in range(self.max_iter):
            shift = state.run_iteration()
            self.iteration_count += 1
            if self.trace:
                yield self._build_step(state, "centers moved to their means", state.moved_row_count)
            small_shift_count = small_shift_count + 1 if shift <= tolerance else 0
            # The mean minimizes only squared distances. With the others, one small shift may be a plateau.
            if not shift or small_shift_count >= (1 if self.distance.power == 2 else 2):
                self.diagnostics = ()
                return state
            if self.distance.power == 2:  # The objective decreases monotonically, so there is no cycle.
                continue
            center_history.append(state.centers.copy())
            if state.moved_row_count and (cycle_start := visited.setdefault(state.label_hash, iteration)) < iteration:
                self.diagnostics = (report_cycle(),)
                return min(map(state.restart_from, center_history[cycle_start:]), key=LloydState.compute_objective)
        self.diagnostics = (report_iteration_limit(self.max_iter),)
        return state

    def emit_trace_step(self, state: LloydState, event: str, is_restart: bool = False) -> Iterator[Step]:
        if self.trace:
            yield replace(self._build_step(state, event), is_restart=is_restart)

    def _build_step(self, state: LloydState, event: str, moved_row_count: int | None = None) -> Step:
        power, objective = self.distance.power, state.compute_objective()
        kernel_scale = _KERNEL_SCALE_FACTOR * (objective / len(state.X)) ** (1 / power)
        if not kernel_scale:  # Every row equals its center.
            kernel_scale = float(np.ptp(state.centers, axis=0).max()) / 4 or 1.0
        if state.X is not self.X:
            objective *= len(self.X) / len(state.X)
            event, moved_row_count = f"{event}, on a sample", None
        model = NearestCenterModel(state.centers.copy(), self.distance, kernel_scale)
        objective_name = "sum of squared distances" if power == 2 else "sum of distances"
        return Step(model, objective, objective_name, event, moved_row_count)

    def build_final_step(self, state: LloydState) -> Step:
        return replace(
            self._build_step(state, "not converged" if self.diagnostics else "converged"),
            labels=state.labels,
            converged=not self.diagnostics,
            iteration_count=self.iteration_count,
            diagnostics=self.diagnostics,
        )
