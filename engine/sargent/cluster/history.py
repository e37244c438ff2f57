"""Removal of source rows from the steps that precede a final model.

A seed is a row, the mean of a small cluster is close to one, and two means that differ by one row give that
row. So a center with few rows moves to a prototype (a mean from `aggregate_rows`), and any other is rounded
until one row's contribution is lost. All steps share the prototypes, and the steps of a fit share nested
grids, so that comparing steps adds no precision.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.cluster.aggregation import aggregate_rows, find_distinct_rows
from sargent.cluster.base import Model, Step, has_free_shape
from sargent.cluster.kmeans.model import NearestCenterModel
from sargent.cluster.learning_speed.first_epoch import START_OBJECTIVE_NAME, SplitTree
from sargent.cluster.learning_speed.landmarks import FreeLayer
from sargent.cluster.learning_speed.layers import LinearLayer, QuadraticLayer
from sargent.cluster.learning_speed.model import LearningSpeedModel, Network
from sargent.cluster.learning_speed.redaction import make_isotropic, pool_scatters, redact_network
from sargent.cluster.learning_speed.sampling import draw_training_sample
from sargent.cluster.learning_speed.similarity import compute_positive_median
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.sampling import sample_indices
from sargent.compute.statistics import compute_cluster_means
from sargent.distances.euclidean import find_nearest_euclidean

_MAX_SAMPLE_SIZE = 2_000
_SAMPLE_ROWS_PER_CLUSTER = 20
# Aggregation takes rows² × columns operations.
_MAX_OPERATIONS = 100_000_000
_MIN_PROTOTYPE_COUNT = 2


def redact_stopped_model(model: Model, X: Floats) -> Model:
    """Return the model of an intermediate step, fitted on `X`, in a form that may be final."""
    if not isinstance(model, LearningSpeedModel):
        return model
    sample = draw_training_sample(X, len(model.centers), np.random.default_rng(0))
    return replace(model, network=redact_network(model.network, model.input_transform.transform_in_chunks(sample)))


def drop_start_steps(steps: Sequence[Step]) -> list[Step]:
    """Drop the first-epoch form's starts, whose many exact gradients could determine the rows of a small cluster."""
    return [step for step in steps if step.objective_name != START_OBJECTIVE_NAME]


def redact_history(
    fits: Sequence[Sequence[Step]], final_model: Model, X: Floats, fitted_indices: Indexes
) -> list[Step]:
    """Return the steps with models from which no row can be recovered, apart from the final centers.

    Parameters
    ----------
    fits : sequence of sequences of Step
        The steps of each fit, without the final step.
    final_model : Model
    X : ndarray of shape (n_samples, n_features)
    fitted_indices : ndarray of int
        The indices in `X` on which `final_model` was fitted.
    """
    final_centers = final_model.centers
    size = min(_MAX_SAMPLE_SIZE, math.isqrt(_MAX_OPERATIONS // X.shape[1]))
    size = max(size, _SAMPLE_ROWS_PER_CLUSTER * len(final_centers))
    indices = fitted_indices[sample_indices(len(fitted_indices), size, np.random.default_rng(0))]
    sample = find_distinct_rows(X[indices].astype(np.float64))[0]
    labels = final_model.predict_labels(sample)
    if has_free_shape(final_model):
        prototypes = cast(LearningSpeedModel, final_model).neurons
    else:
        prototypes = aggregate_rows(sample, np.arange(len(sample), dtype=np.int32), labels, final_centers)[0]
    redacted_steps: list[Step] = []
    for steps in filter(None, fits):
        arrays = prototypes, final_centers, sample
        if isinstance(first_model := steps[0].model, LearningSpeedModel):
            points, centers, fit_sample = map(first_model.input_transform.transform_in_chunks, arrays)
        else:
            points, centers, fit_sample = arrays
        redactor = _Redactor(points, centers, _measure_cell_widths(fit_sample, centers[labels]))
        redacted_steps += redactor.redact_steps(steps)
    return redacted_steps


def _measure_cell_widths(sample: Floats, assigned_centers: Floats) -> Floats:
    """Return each column's mean deviation within clusters, or overall where clusters are constant in it."""
    within = np.abs(sample - assigned_centers).mean(axis=0)
    overall = np.abs(sample - sample.mean(axis=0)).mean(axis=0)
    return np.where(within > 1e-9 * overall, within, overall)


def _round_up_to_power_of_two(values: Floats | Indexes) -> Floats:
    return np.ldexp(1.0, np.frexp(values)[1])


@dataclass(frozen=True, eq=False)
class _Redactor:
    """Redacts the steps of one fit. Its arrays are in the space of that fit's centers."""

    prototypes: Floats
    final_centers: Floats
    cell_widths: Floats

    def redact_steps(self, steps: Sequence[Step]) -> Iterator[Step]:
        previous: Model | None = None
        previous_counts = None
        for step in steps:
            raise_if_cancelled()
            model = step.model.network if isinstance(step.model, LearningSpeedModel) else step.model
            counts = np.bincount(model.predict_labels(self.prototypes), minlength=len(model.centers))
            # A center is the mean of the previous step's cluster, and a k-means seed is a single row.
            if previous_counts is None:
                support = np.zeros_like(counts) if isinstance(model, NearestCenterModel) else counts
            elif type(previous) is type(model) and len(previous_counts) == len(counts):
                support = np.minimum(counts, previous_counts)
            else:
                support = counts
            previous, previous_counts = self._redact_model(model, support, previous), counts
            if isinstance(step.model, LearningSpeedModel):
                yield replace(step, model=replace(step.model, network=cast(Network, previous)))
            else:
                yield replace(step, model=previous)

    def _redact_model(self, model: Model, support: Indexes, previous: Model | None) -> Model:
        """`support` counts the prototypes behind each center, and `previous` is already redacted."""
        if isinstance(model, FreeLayer):
            return self._relabel_prototypes(model)
        centers = self._redact_centers(model.centers, support)
        match model:
            case NearestCenterModel():
                return replace(model, centers=centers)
            case LinearLayer():
                return replace(pool_scatters(model), centers=centers)
            case QuadraticLayer():
                return replace(model, centers=centers, mean_scatter=_round_scatters(model.mean_scatter, support))
            case SplitTree(splits=()):
                return replace(model, centers=centers)
            case SplitTree(splits=(*_, split)) if isinstance(previous, SplitTree):
                split = replace(split, mean=previous.centers[split.parent_label])
                return replace(model, centers=centers, splits=(*previous.splits, split))
        raise TypeError(f"No redaction is defined for a model of type {type(model).__name__}.")

    def _redact_centers(self, centers: Floats, support: Indexes) -> Floats:
        origin = self.prototypes.mean(axis=0)
        widths = self.cell_widths / _round_up_to_power_of_two(support)[:, None]
        cells = np.divide(centers - origin, widths, out=np.zeros(centers.shape), where=widths > 0)
        redacted = origin + (np.floor(cells) + 0.5) * widths
        if (is_small := support < _MIN_PROTOTYPE_COUNT).any():
            redacted[is_small] = self.prototypes[find_nearest_euclidean(centers[is_small], self.prototypes)]
        nearest_final = self.final_centers[find_nearest_euclidean(centers, self.final_centers)]
        is_final = (np.abs(centers - nearest_final) <= 1e-9 * self.cell_widths).all(axis=1)
        return np.where(is_final[:, None], nearest_final, redacted)

    def _relabel_prototypes(self, layer: FreeLayer) -> FreeLayer:
        used_labels, inverse = np.unique(layer.predict_labels(self.prototypes), return_inverse=True)
        labels = inverse.astype(np.int32)
        centers = compute_cluster_means(self.prototypes, labels, len(used_labels))
        knn_distances = np.full(len(labels), compute_positive_median(layer.knn_distances))
        return FreeLayer(self.prototypes, labels, knn_distances, centers, layer.reference_squared_distance)


def _round_scatters(scatters: Floats, support: Indexes) -> Floats:
    """Round each scatter's square root, which keeps the matrix positive semidefinite."""
    scales = _round_up_to_power_of_two(np.sqrt(np.abs(np.einsum("jaa->ja", scatters))))[:, :, None]
    values, vectors = np.linalg.eigh(scatters / scales / scales.mT)
    roots = vectors * np.sqrt(np.maximum(values, 0))[:, None] @ vectors.mT
    cell_counts = _round_up_to_power_of_two(support)[:, None, None]
    roots = scales * np.round(roots * cell_counts) / cell_counts
    is_small = (support < _MIN_PROTOTYPE_COUNT)[:, None, None]
    return np.where(is_small, make_isotropic(scatters), roots @ roots.mT)
