"""Which of a row's values put it outside the Gaussian components."""

from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.outliers.gaussian_components import GaussianComponents
from sargent.outliers.model import OUTLIER_THRESHOLD, OutlierModel, undo_logarithms

_MAX_INLIER_DISTANCE = 0.85
"""The normalized distance, without its worst cell, at which a row belongs to a component after all."""
_MAX_ALTERNATIVE_COST_DIFFERENCE = 6.0
"""An explanation that is a twentieth as likely as the best is still reported."""
_MIN_PREDICTOR_FRACTION = 0.2
_MIN_RESIDUAL_RATIO = 1.5
"""In a sketched row, a residual this many times the next one is alone at fault."""


@dataclass(frozen=True, eq=False)
class FeatureAttribution:
    """The first axis of each array is the row."""

    normalized_distances: Floats
    component_indices: Indexes
    """The component that the row would belong to but for one value, if any; else the nearest."""
    single_cell_mask: Mask
    """Whether one value is all that keeps the row out of that component."""
    marginal_z_scores: Floats
    """Per column, standard deviations from the component's mean."""
    conditional_z_scores: Floats
    """Per column, standard deviations above what the row's other values predict."""
    predictor_columns: Indexes
    """The column that contributes most to the largest conditional z-score, or -1 if none contributes much."""
    alternative_components: Indexes
    alternative_columns: Indexes
    """Another value that would explain the row about as well, in `alternative_components`, or -1."""


def compute_attribution(model: OutlierModel, X: Floats) -> FeatureAttribution:
    distances, chosen = model.find_nearest_components(X)
    X = undo_logarithms(X, model.log_scaling)
    if model.sketch is not None:
        residuals, no_columns = model.sketch.compute_residuals(X), np.full(len(X), -1)
        magnitudes = np.abs(residuals)
        second_largest, largest = np.partition(magnitudes, -2)[:, -2:].T
        is_alone = (distances > OUTLIER_THRESHOLD) & (largest > _MIN_RESIDUAL_RATIO * second_largest)
        return FeatureAttribution(distances, chosen, is_alone, magnitudes, residuals, no_columns, chosen, no_columns)
    X, components = model.column_transform.transform(X), model.components
    flagged = np.flatnonzero(distances > OUTLIER_THRESHOLD)
    is_single_cell, alternatives, alternative_columns = np.zeros(len(X), bool), chosen.copy(), np.full(len(X), -1)
    if X.shape[1] > 1 and len(flagged):
        rows = np.arange(len(flagged))
        trials = [_compute_single_cell_costs(components, X[flagged], index) for index in range(len(components.means))]
        costs, columns = map(np.array, zip(*trials, strict=True))
        best = costs.argmin(axis=0)
        is_single_cell[flagged] = np.isfinite(costs[best, rows])
        chosen[flagged] = np.where(is_single_cell[flagged], best, chosen[flagged])
        other_costs = np.where(columns == columns[best, rows], np.inf, costs)
        alternatives[flagged] = second = other_costs.argmin(axis=0)
        is_close = other_costs[second, rows] < costs[best, rows] + _MAX_ALTERNATIVE_COST_DIFFERENCE
        alternative_columns[flagged] = np.where(is_close, columns[second, rows], -1)
    conditional, predictors = np.empty(X.shape), np.empty(len(X), np.intp)
    for component in np.unique(chosen).tolist():
        mask = chosen == component
        conditional[mask] = components.compute_test_statistics(X[mask], component)[1]
        predictors[mask] = _find_predictor_columns(components, X[mask], component, np.abs(conditional[mask]).argmax(1))
    marginal = np.abs(X - components.means[chosen]) / components.marginal_stds[chosen]
    return FeatureAttribution(
        distances, chosen, is_single_cell, marginal, conditional, predictors, alternatives, alternative_columns
    )


def _find_predictor_columns(components: GaussianComponents, X: Floats, component: int, columns: Indexes) -> Indexes:
    """A conditional z-score is a sum with one term per column: a row of the precision matrix times the residuals."""
    rows, axes = np.arange(len(X)), components.axes[component]
    precisions = (axes.T[columns] * components.precision_eigenvalue_offsets[component]) @ axes
    precisions[rows, columns] += 1
    terms = precisions * (X - components.means[component]) / components.scales[component]
    totals = terms.sum(axis=1)
    terms *= np.sign(totals)[:, None]
    terms[rows, columns] = 0
    return np.where(terms.max(axis=1) > _MIN_PREDICTOR_FRACTION * np.abs(totals), terms.argmax(axis=1), -1)


def _compute_single_cell_costs(components: GaussianComponents, X: Floats, component: int) -> tuple[Floats, Indexes]:
    """Return the cost of explaining each row as one of `component` with its worst cell wrong, and that column.

    The cost is twice a negative log-likelihood, and infinite where the other values do not fit either.
    """
    rows, mean, scales = np.arange(len(X)), components.means[component], components.scales[component]
    columns = np.abs(components.compute_test_statistics(X, component)[1]).argmax(axis=1)
    # Replacing the cell first keeps a value such as 1e30 from absorbing the others in rounding.
    repaired = X.copy()
    repaired[rows, columns] = mean[columns]
    statistics, z_scores = components.compute_test_statistics(repaired, component)
    squared_distances = np.maximum(0, statistics[:, 0] ** 2 - z_scores[rows, columns] ** 2)
    log_determinant = 2 * np.log(scales).sum() - np.log1p(components.precision_eigenvalue_offsets[component]).sum()
    log_variances = 2 * np.log(scales[columns]) - np.log(components.precision_diagonals[component, columns])
    # Small errors are more frequent than large ones.
    error_costs = 2 * np.log(np.abs(X[rows, columns] - mean[columns]) + scales[columns])
    is_inlier = squared_distances <= (_MAX_INLIER_DISTANCE * components.thresholds[component, 0]) ** 2
    return np.where(is_inlier, squared_distances + log_determinant - log_variances + error_costs, np.inf), columns
