"""Relocation of the least useful centers to the clusters with the largest error.

Lloyd iterations cannot move a center across an empty region. This follows Fritzke's breathing k-means: add a few
centers, iterate, remove as many, iterate, and keep the result if its objective is lower.
"""

from collections.abc import Iterator

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.cluster.kmeans.initialization import apply_weights, sample_weighted_indices
from sargent.cluster.kmeans.lloyd import LloydState
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.parallel import map_chunks
from sargent.distances.pairwise import compute_pairwise_costs, compute_pairwise_distances

_MAX_BREATHING_DEPTH = 5
# Relative to one cluster's share of the objective, since a relocation improves one cluster.
_MIN_RELATIVE_IMPROVEMENT = 0.002
_CONVERGENCE_TOLERANCE = 0.005
_MAX_LLOYD_ITERATIONS = 30
_COSTS_PER_CHUNK = 2**18
_SWAP_CANDIDATE_COUNT = 4
_SWAP_ROWS_PER_CENTER = 200


def run_breathing_kmeans(state: LloydState, rng: np.random.Generator) -> Iterator[LloydState]:
    """Yield each state whose objective is lower than that of all states before it."""
    k, min_objective = len(state.centers), state.compute_objective()
    depth = min(_MAX_BREATHING_DEPTH, k, count_distinct_rows(state.X, k + _MAX_BREATHING_DEPTH) - k)
    while depth > 0 and k > 1 and min_objective > 0:
        state = _run_lloyd_iterations(state, np.vstack([state.centers, _sample_high_error_rows(state, depth, rng)]))
        state = _run_lloyd_iterations(state, np.delete(state.centers, _select_centers_to_remove(state, depth), axis=0))
        if (objective := state.compute_objective()) < min_objective * (1 - _MIN_RELATIVE_IMPROVEMENT / k):
            min_objective = objective
            yield state
        else:
            depth -= 1


def try_center_swap(state: LloydState, rng: np.random.Generator) -> LloydState | None:
    """Move the least useful center to a distant row; return the new state if its objective is lower.

    A uniform sample can miss a small, distant cluster. Rows that are drawn in proportion to their cost cannot.
    """
    if len(state.centers) == 1:
        return None
    costs = state.compute_row_costs()
    if not (objective := costs.sum()):
        return None
    indices = sample_weighted_indices(costs, _SWAP_ROWS_PER_CENTER * len(state.centers), rng)
    sample = state.X[indices]
    candidates = sample[:_SWAP_CANDIDATE_COUNT]
    candidate_costs = apply_weights(compute_pairwise_costs(candidates, sample, state.distance), state.weights, indices)
    gains = objective * (1 - np.minimum(candidate_costs, costs[indices]) / costs[indices]).mean(axis=1)
    # Removing a center costs about its cluster's weight times the cost to the nearest other center.
    center_costs = compute_pairwise_costs(state.centers, state.centers, state.distance)
    np.fill_diagonal(center_costs, np.inf)
    losses = state.cluster_sizes * center_costs.min(axis=1) / 2
    if gains.max() <= losses.min():
        return None
    centers = state.centers.copy()
    centers[losses.argmin()] = candidates[gains.argmax()]
    trial = _run_lloyd_iterations(state, centers)
    return trial if trial.compute_objective() < objective * (1 - _MIN_RELATIVE_IMPROVEMENT / len(centers)) else None


def _run_lloyd_iterations(template_state: LloydState, centers: Floats) -> LloydState:
    state = template_state.restart_from(centers)
    for _ in range(_MAX_LLOYD_ITERATIONS):
        previous_inertia = state.inertia
        shift = state.run_iteration()
        if shift < np.inf and previous_inertia - state.inertia <= _CONVERGENCE_TOLERANCE * previous_inertia / len(
            centers
        ):
            break
    return state


def _sample_high_error_rows(state: LloydState, center_count: int, rng: np.random.Generator) -> Floats:
    costs = state.compute_row_costs()
    errors = np.bincount(state.labels, costs, len(state.centers))
    labels_by_error = np.argsort(-errors, kind="stable")[: np.count_nonzero(errors)]
    row_indices = []
    for label in np.resize(labels_by_error, center_count):
        members = np.flatnonzero(state.labels == label)
        row_indices.append(members[sample_weighted_indices(costs[members], 1, rng)[0]])
    return state.X[row_indices]


def _select_centers_to_remove(state: LloydState, center_count: int) -> Indexes:
    """Select the centers whose rows would lose least by moving to their second nearest center."""
    k = len(state.centers)

    def compute_chunk_losses(start: int, stop: int) -> Floats:
        costs = compute_pairwise_costs(state.centers, state.X[start:stop], state.distance)
        assigned = state.labels[start:stop], np.arange(stop - start)
        assigned_costs, costs[assigned] = costs[assigned], np.inf
        row_losses = apply_weights(costs.min(axis=0) - assigned_costs, state.weights, slice(start, stop))
        return np.asarray(np.bincount(assigned[0], row_losses, k), float)

    losses = np.sum(map_chunks(compute_chunk_losses, len(state.X), max(256, _COSTS_PER_CHUNK // k)), axis=0)
    removed = []
    for _ in range(center_count):
        removed.append(int(losses.argmin()))
        # Two centers that share a cluster both look redundant, but one of them must remain.
        distances = compute_pairwise_distances(state.centers, state.centers[removed[-1:]], state.distance)[:, 0]
        distances[removed] = losses[removed] = np.inf
        losses[distances.argmin()] = np.finfo(float).max
    return np.array(removed)
