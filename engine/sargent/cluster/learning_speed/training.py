"""The linear and quadratic forms: one neuron per cluster, trained with momentum to raise the mean output."""

from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from sargent.arrays import Floats, Labels
from sargent.cluster.base import Step, get_last_step
from sargent.cluster.kmeans.run import fit_kmeans
from sargent.cluster.learning_speed.first_epoch import generate_first_epoch_steps, make_divergence_error
from sargent.cluster.learning_speed.landmarks import build_landmark_graph
from sargent.cluster.learning_speed.layers import (
    LinearLayer,
    QuadraticLayer,
    compute_quantization_variance,
    initialize_linear_layer,
    initialize_quadratic_layer,
)
from sargent.cluster.learning_speed.linkage import build_density_tree
from sargent.cluster.learning_speed.options import TrainingOptions
from sargent.compute.hashing import count_distinct_rows

DEFAULT_LEARNING_RATE = 1.0
DEFAULT_MOMENTUM = 0.3
DEFAULT_MAX_EPOCHS = 200
DEFAULT_QUADRATIC_START_COUNT = 4
OBJECTIVE_NAME = "misfit (lower is better)"
_CONVERGENCE_TOLERANCE = 1e-4
_TRIAL_SAMPLE_SIZE = 2_000
_TRIAL_ROWS_PER_CLUSTER = 100
_TRIAL_EPOCHS = 25
_DENSITY_INIT_LANDMARK_COUNT = 500
_KMEANS_INIT_BONUS_NATS = 1.5
"""Per mixing weight and per center coordinate."""


def train_layer(
    layer: LinearLayer | QuadraticLayer, X: Floats, training: TrainingOptions, initial_event: str
) -> Iterator[Step]:
    """Yield a step per epoch of Eq. 6. Gradients are divided by their curvature, so one rate suits all data."""
    rate = DEFAULT_LEARNING_RATE if training.rate is None else training.rate
    momentum = DEFAULT_MOMENTUM if training.momentum is None else training.momentum
    statistics = layer.run_e_step(X)
    loss = initial_loss = -statistics.mean_log_likelihood
    center_shift = np.zeros_like(layer.centers)
    stable_epoch_count = 0
    yield Step(layer, loss, OBJECTIVE_NAME, initial_event, labels=statistics.labels)
    for epoch in range(1, (training.epochs or DEFAULT_MAX_EPOCHS) + 1):
        center_shift = rate * statistics.residual_sums / statistics.positive_weights[:, None] + momentum * center_shift
        layer = layer.run_m_step(statistics, center_shift, min(rate, 1.0))
        statistics = layer.run_e_step(X)
        previous_loss, loss = loss, -statistics.mean_log_likelihood
        # Below a rate of 2 the iteration is stable, and only covariance shrinkage can increase the loss.
        if rate >= 2 and not loss <= initial_loss + 1:
            raise make_divergence_error(rate, DEFAULT_LEARNING_RATE)
        is_stable = abs(loss - previous_loss) < _CONVERGENCE_TOLERANCE * min(rate, 1.0)
        stable_epoch_count = stable_epoch_count + 1 if is_stable else 0
        converged = stable_epoch_count == 2
        yield Step(layer, loss, OBJECTIVE_NAME, f"Epoch {epoch}", labels=statistics.labels, converged=converged)
        if converged:
            return
    if rate >= 2 and loss > initial_loss:
        raise make_divergence_error(rate, DEFAULT_LEARNING_RATE)


def has_no_empty_clusters(step: Step) -> bool:
    return bool(np.bincount(cast(Labels, step.labels), minlength=len(step.model.centers)).all())


def _draw_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))


def _initialize_from_kmeans(X: Floats, k: int, rng: np.random.Generator) -> LinearLayer:
    step = fit_kmeans(X, k, seed=_draw_seed(rng))
    return initialize_linear_layer(X, step.model.centers, cast(Labels, step.labels))


def generate_linear_steps(X: Floats, k: int, training: TrainingOptions, rng: np.random.Generator) -> Iterator[Step]:
    """Train from the first-epoch partition of `X`, and again from k-means centers if their loss is lower."""
    for step in generate_first_epoch_steps(X, k, TrainingOptions(starts=training.starts), rng, trace_starts=False):
        yield replace(step, converged=False, diagnostics=())
    start = initialize_linear_layer(X, step.model.centers, cast(Labels, step.labels))
    for step in train_layer(start, X, training, "One neuron per cluster"):
        yield step
    # Splits through the mean cut unequal clusters, and gradient steps cannot leave that local optimum.
    kmeans_layer = _initialize_from_kmeans(X, k, rng)
    is_complete = len(start.centers) == k and has_no_empty_clusters(step)
    if not is_complete or -kmeans_layer.run_e_step(X).mean_log_likelihood < step.objective - _CONVERGENCE_TOLERANCE:
        for step in train_layer(kmeans_layer, X, training, "Restarted from k-means centers"):
            yield replace(step, is_restart=step.model is kmeans_layer)
    if not has_no_empty_clusters(step):
        yield replace(next(train_layer(kmeans_layer, X, training, "Reset to k-means centers")), converged=True)


def generate_quadratic_steps(
    X: Floats, k: int, training: TrainingOptions, rng: np.random.Generator, initial_labels: Labels | None = None
) -> Iterator[Step]:
    """Train several starts briefly on a subsample, then the best on all of `X`. `initial_labels` adds a start."""
    X_trial = X[: max(_TRIAL_SAMPLE_SIZE, _TRIAL_ROWS_PER_CLUSTER * k)]
    if count_distinct_rows(X_trial, k) < k:
        X_trial = X
    variance_floor = compute_quantization_variance(X_trial)
    if training.ridge:
        variance_floor += training.ridge * X_trial.var(axis=0).mean()
    kmeans_layer = _initialize_from_kmeans(X, k, rng)
    starts = [initialize_quadratic_layer(X, kmeans_layer.predict_labels(X), k, variance_floor)]
    if initial_labels is not None:
        starts.append(initialize_quadratic_layer(X, initial_labels, k, variance_floor))
    for index in range(1, (training.starts or DEFAULT_QUADRATIC_START_COUNT) if k > 1 else 1):
        labels = _compute_restart_labels(X_trial, k, variance_floor, index, rng)
        starts.append(initialize_quadratic_layer(X_trial, labels, k, variance_floor))
    trials = [get_last_step(train_layer(start, X_trial, TrainingOptions(epochs=_TRIAL_EPOCHS), "")) for start in starts]
    # On few rows the best of several starts overfits, so the k-means start is kept unless it is clearly worse.
    losses = np.array([trial.objective for trial in trials])
    losses[0] -= _KMEANS_INIT_BONUS_NATS * k * (X.shape[1] + 1) / len(X_trial)
    best = min(range(len(starts)), key=lambda index: (not has_no_empty_clusters(trials[index]), losses[index]))
    complete_step = None
    for step in train_layer(starts[best], X, training, "One ellipsoid per cluster"):
        yield step
        complete_step = step if has_no_empty_clusters(step) else complete_step
    if complete_step is not step:
        complete_step = complete_step or _build_spherical_step(X, kmeans_layer)
        yield replace(complete_step, event="Reverted to a step with no empty cluster", converged=True)


def _compute_restart_labels(
    X: Floats, k: int, variance_floor: Floats, start_index: int, rng: np.random.Generator
) -> Labels:
    """Partition by density peaks or by k-means after whitening, which separate parallel elongated clusters."""
    if start_index == 1:
        graph = build_landmark_graph(X, max(_DENSITY_INIT_LANDMARK_COUNT, 10 * k))
        return graph.propagate_labels(build_density_tree(graph.landmarks).compute_partition(k, 0.5))
    if start_index % 2 == 0:
        whitener = initialize_quadratic_layer(X, np.zeros(len(X), np.int32), 1, variance_floor).whitening_matrices[0]
        X = X @ whitener.T
    return cast(Labels, fit_kmeans(X, k, seed=_draw_seed(rng), use_relocation=False, max_iter=10).labels)


def _build_spherical_step(X: Floats, linear_layer: LinearLayer) -> Step:
    """Build a mixture of equal spherical components, which labels rows as `linear_layer` does."""
    k, column_count = linear_layer.centers.shape
    scatter, variances = np.zeros((k, column_count, column_count)), np.full(column_count, linear_layer.variance)
    layer = QuadraticLayer(linear_layer.centers, np.full(k, len(X) / k), scatter, variances)
    loss = -layer.run_e_step(X).mean_log_likelihood
    return Step(layer, loss, OBJECTIVE_NAME, "", labels=linear_layer.predict_labels(X))
