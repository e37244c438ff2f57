"""The likeliest values of several wrong cells in one row.

Their own regressions cannot give them, because each reads the other wrong cells. So they are solved for together, by
Gauss-Newton steps on the standardized residuals of all the row's cells.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.outliers.cells.model import CellModel
from sargent.outliers.cells.profiles import inverse_transform_cells

_MAX_WRONG_CELLS = 3
_STEP_COUNT, _UNWEIGHTED_STEP_COUNT = 5, 2
_DIFFERENCE_STEP = 0.01
"""The step of the finite differences, in marginal widths."""
_CELL_COST = 10.0
"""The negative log of the prior odds that one more cell is wrong, and has just its value."""
_OWN_EVIDENCE_WEIGHT = 0.1
_SCALE_INFLATION = 2.0
"""The residuals of related cells repeat the same information, so least squares understates the error."""


class Repairs(NamedTuple):
    """Arrays of shape (n_numbers, n_rows), on the scales of `CellModel.scale_values`."""

    is_repaired: Mask
    locations: Floats
    scales: Floats
    """The distribution of each repaired cell."""
    remaining_evidence: Floats
    """The evidence of each other cell after the repair."""


def find_repairs(model: CellModel, values: Floats, evidence: Floats, candidates: Indexes, threshold: float) -> Repairs:
    """Repair in each row the subset of its `candidates` that has the least cost.

    `values` has shape (n_columns, n_rows), `evidence` (n_numbers, n_rows) and `candidates` (n_candidates, n_rows).
    Three cells are tried only where two leave evidence above `threshold`.
    """
    best = Repairs(np.zeros(evidence.shape, bool), np.zeros(evidence.shape), np.ones(evidence.shape), evidence.copy())
    least_costs, rows = np.full(values.shape[1], np.inf), np.arange(values.shape[1])
    for size in range(1, min(_MAX_WRONG_CELLS, len(candidates)) + 1):
        if not len(rows):
            break
        subsets = list(combinations(range(len(candidates)), size))
        trial_rows, columns = np.tile(rows, len(subsets)), np.hstack([candidates[np.ix_(s, rows)] for s in subsets])
        trials, rarity = _solve_cells(model, values[:, trial_rows], columns)
        costs = np.logaddexp(trials.remaining_evidence, 0).sum(axis=0) + rarity + _CELL_COST * size
        # A cell that stays far out widens the ranges of the others, which hides their evidence.
        costs += np.log(trials.scales).sum(axis=0)
        costs -= _OWN_EVIDENCE_WEIGHT * evidence[columns, trial_rows].sum(axis=0)
        costs[(np.isnan(values[columns, trial_rows]) | ~model.conditionals.is_modelled[columns]).any(axis=0)] = np.inf
        winners = costs.reshape(len(subsets), -1).argmin(axis=0) * len(rows) + np.arange(len(rows))
        winners = winners[costs[winners] < least_costs[rows]]
        least_costs[trial_rows[winners]] = costs[winners]
        for array, trial_array in zip(best, trials, strict=True):
            array[:, trial_rows[winners]] = trial_array[:, winners]
        rows = rows[(best.remaining_evidence[:, rows].max(axis=0) > threshold) | (size == 1)]
    return best


def _solve_cells(model: CellModel, values: Floats, columns: Indexes) -> tuple[Repairs, Floats]:
    """Repair the cells `columns`, of shape (n_cells, n_rows). Also return the cost of the new values' rarity."""
    rows, scaled = np.arange(values.shape[1]), model.scale_values(values)
    medians, widths = model.conditionals.marginal_medians[columns], model.conditionals.marginal_widths[columns]
    is_repaired = np.zeros(scaled.shape, bool)
    is_repaired[columns, rows], scaled[columns, rows] = True, medians
    is_scored = is_repaired | (values[: len(scaled)] != model.profiles.point_masses[:, None])

    repaired = values.copy()
    profiles, uses_log = model.profiles, model.conditionals.uses_log

    def predict_cells(detail_count: int) -> Floats:
        """Like `CellModel.predict_scaled_cells` for `scaled`, with residuals in place of the locations."""
        repaired[columns, rows] = inverse_transform_cells(scaled[columns, rows], profiles, uses_log, columns)
        details = model.predict_scaled_cells(repaired, detail_count)
        details[0] = np.where(is_scored & ~np.isnan(residuals := scaled - details[0]), residuals, 0)
        details[1:2][np.isnan(details[1:2])] = 1
        return details

    for step in range(_STEP_COUNT):
        residuals, scales = predict_cells(2)
        jacobians = np.empty((len(columns), *scaled.shape))
        for index, column in enumerate(columns):
            current = scaled[column, rows]
            scaled[column, rows] = current + _DIFFERENCE_STEP * widths[index]
            jacobians[index] = (predict_cells(1)[0] - residuals) / (_DIFFERENCE_STEP * scales)
            scaled[column, rows] = current
        # Once the row is near a solution, a cell that still does not fit loses its weight.
        z = residuals / scales
        weighted = jacobians if step < _UNWEIGHTED_STEP_COUNT else jacobians / (1 + z**2 / 9)
        precisions = np.einsum("acr,bcr->rab", weighted, jacobians)
        # The second term keeps the matrix invertible where the prior is lost in rounding.
        ridges = 1 + 1e-12 * np.einsum("raa->r", precisions)
        covariances = np.linalg.inv(precisions + ridges[:, None, None] * np.eye(len(columns)))
        steps = np.einsum("rab,br->ar", covariances, np.einsum("bcr,cr->br", weighted, z))
        scaled[columns, rows] -= np.clip(steps, -1, 1) * widths
    _, scales, evidence = predict_cells(3)
    joint_scales = _SCALE_INFLATION * np.sqrt(np.abs(np.einsum("raa->ar", covariances))) * widths
    scales[columns, rows], evidence[columns, rows] = np.maximum(scales[columns, rows], joint_scales), -np.inf
    rarity = 2 * np.log1p((3 * (scaled[columns, rows] - medians) / widths) ** 2).sum(axis=0)
    return Repairs(is_repaired, scaled, scales, evidence), rarity
