"""The free and auto forms: consensus among several partitions of the landmarks."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from itertools import combinations
from typing import cast

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.cluster.base import Step, get_last_step
from sargent.cluster.learning_speed.goodness_of_fit import compute_aic_gain, compute_entropy_deficit, has_point_mass
from sargent.cluster.learning_speed.landmarks import DEFAULT_LANDMARK_COUNT, LandmarkGraph, build_landmark_graph
from sargent.cluster.learning_speed.layers import QuadraticLayer
from sargent.cluster.learning_speed.linkage import DensityTree, build_density_tree, generate_genie_partitions
from sargent.cluster.learning_speed.messages import report_selected_form
from sargent.cluster.learning_speed.options import TrainingOptions
from sargent.cluster.learning_speed.spectrum import compute_laplacian_spectrum
from sargent.cluster.learning_speed.training import generate_quadratic_steps
from sargent.compute.parallel import map_items
from sargent.diagnostics import Diagnostic
from sargent.metrics.agreement import compute_adjusted_rand_index

OBJECTIVE_NAME = "minimum cluster separation (higher is better)"
NEIGHBOR_COUNTS = (5, 8, 12, 20)
GINI_THRESHOLDS = (0.1, 0.3, 0.5)
SIZE_EXPONENT_EVENTS = {0.5: "Largest density peaks", 0.25: "Sharpest density peaks"}
_MAX_ENTROPY_DEFICIT = 0.3
_MAX_AIC_GAIN = 0.02
# Any separation earns a small bonus. Only one beyond the random spacing along a curve can outweigh a majority.
_SEPARATION_KNOTS, _SEPARATION_BONUSES = (0.0, 0.5, 1.5, 2.5), (0.0, 0.1, 0.1, 0.6)
_DECISIVE_SEPARATION = 1.0
_EQUIVALENT_PARTITION_ARI = 0.98
# Only heavily overlapping components need more epochs, and they then converge slowly without fitting better.
_MIXTURE_TRAINING = TrainingOptions(epochs=50)


def _generate_partitions(
    graph: LandmarkGraph, tree: DensityTree, k: int, rng: np.random.Generator
) -> Iterator[tuple[Labels, str]]:
    """Yield the landmark labels and the description of each candidate partition."""
    for size_exponent, event in SIZE_EXPONENT_EVENTS.items():
        yield tree.compute_partition(k, size_exponent), event
    if k == 1:
        return
    rngs = dict(zip(NEIGHBOR_COUNTS, rng.spawn(len(NEIGHBOR_COUNTS)), strict=True))

    def compute_spectral_partition(neighbor_count: int) -> tuple[Labels | None, str]:
        spectrum = compute_laplacian_spectrum(graph, neighbor_count, k, rngs[neighbor_count])
        return spectrum.compute_partition(k, rngs[neighbor_count]), f"Spectral clustering, {neighbor_count} neighbors"

    for labels, event in map_items(compute_spectral_partition, NEIGHBOR_COUNTS):
        if labels is not None:
            yield labels, event
    partitions = generate_genie_partitions(graph.landmarks, graph.landmark_weights, k, GINI_THRESHOLDS)
    for threshold, labels in zip(GINI_THRESHOLDS, partitions, strict=True):
        yield labels, f"Genie linkage, Gini threshold {threshold}"


def _generate_candidate_steps(
    graph: LandmarkGraph, tree: DensityTree, k: int, rng: np.random.Generator
) -> Generator[Step, None, list[Step]]:
    single_cluster_layer = graph.build_layer(np.zeros(len(graph.landmarks), np.int32))
    yield Step(single_cluster_layer, np.nan, OBJECTIVE_NAME, f"{len(graph.landmarks):,} neurons initialized")
    candidates = []
    for labels, event in _generate_partitions(graph, tree, k, rng):
        layer, separation = graph.build_layer(labels), tree.compute_min_separation(labels)
        candidates.append(Step(layer, separation, OBJECTIVE_NAME, event, labels=graph.propagate_labels(labels)))
        yield candidates[-1]
    return candidates


def _compute_step_ari(first_step: Step, second_step: Step) -> float:
    return compute_adjusted_rand_index(cast(Labels, first_step.labels), cast(Labels, second_step.labels))


def _select_consensus_partition(candidates: list[Step]) -> Step:
    """Select the candidate with the highest mean ARI plus separation bonus. Ties go to the first."""
    agreement = np.eye(len(candidates))
    for a, b in combinations(range(len(candidates)), 2):
        agreement[a, b] = agreement[b, a] = _compute_step_ari(candidates[a], candidates[b])
    bonus = np.interp([step.objective for step in candidates], _SEPARATION_KNOTS, _SEPARATION_BONUSES)
    return candidates[int(np.round(agreement.mean(axis=1) + bonus, 9).argmax())]


def _build_final_step(selected_step: Step, *diagnostics: Diagnostic) -> Step:
    return replace(selected_step, event=f"Kept: {selected_step.event}", converged=True, diagnostics=diagnostics)


def _build_graph_and_tree(X: Floats, k: int, training: TrainingOptions) -> tuple[LandmarkGraph, DensityTree]:
    graph = build_landmark_graph(X, max(training.width or DEFAULT_LANDMARK_COUNT, 4 * k))
    return graph, build_density_tree(graph.landmarks)


def generate_free_steps(X: Floats, k: int, training: TrainingOptions, rng: np.random.Generator) -> Iterator[Step]:
    """Yield each candidate partition of `X`, of shape (n_samples, n_features), and then their consensus."""
    candidates = yield from _generate_candidate_steps(*_build_graph_and_tree(X, k, training), k, rng)
    yield _build_final_step(_select_consensus_partition(candidates))


def _is_mixture_preferred(mixture_step: Step, consensus_step: Step, X: Floats, rng: np.random.Generator) -> bool:
    layer = cast(QuadraticLayer, mixture_step.model)
    if compute_entropy_deficit(layer, X, rng) > _MAX_ENTROPY_DEFICIT:
        return False
    if _compute_step_ari(consensus_step, mixture_step) > _EQUIVALENT_PARTITION_ARI:
        return True
    if consensus_step.objective >= _DECISIVE_SEPARATION or has_point_mass(X):
        return False
    return compute_aic_gain(layer, X, rng) < _MAX_AIC_GAIN


def generate_auto_steps(X: Floats, k: int, training: TrainingOptions, rng: np.random.Generator) -> Iterator[Step]:
    """Add a Gaussian mixture to the vote. It wins if it fits `X`, unless the consensus is decisively separated."""
    graph, tree = _build_graph_and_tree(X, k, training)
    candidates = yield from _generate_candidate_steps(graph, tree, k, rng)
    initial_labels = _select_consensus_partition(candidates).labels
    mixture = get_last_step(generate_quadratic_steps(X, k, _MIXTURE_TRAINING, rng, initial_labels))
    separation = tree.compute_min_separation(mixture.model.predict_labels(graph.landmarks))
    mixture = Step(mixture.model, separation, OBJECTIVE_NAME, "Gaussian mixture", labels=mixture.labels)
    yield mixture
    consensus = _select_consensus_partition([*candidates, mixture])
    selected = mixture if _is_mixture_preferred(mixture, consensus, X, rng) else consensus
    yield _build_final_step(selected, report_selected_form("quadratic" if selected is mixture else "free"))
