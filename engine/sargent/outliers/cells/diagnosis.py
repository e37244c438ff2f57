"""Which cell of a row is wrong, and what slip would explain it.

A wrong value also makes the cells that it predicts look wrong. So each suspect is replaced by its expected value in
turn, and the one whose repair leaves the least evidence in the row is blamed. Where no such repair is enough,
several cells are repaired together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.outliers.cells.model import CellModel, CellPredictions
from sargent.outliers.cells.parameters import MISSING_VALUE_CODES
from sargent.outliers.cells.repairs import Repairs, find_repairs

_CANDIDATE_COUNT, _JOINT_CANDIDATE_COUNT = 4, 6
_MIN_SUSPECT_EVIDENCE = 1.0
_MAX_REPAIRED_EVIDENCE = 2.0
_OWN_EVIDENCE_WEIGHT = 0.5
_MAX_ALTERNATIVE_COST_DIFFERENCE = 3.0
_MAX_TRIED_LEVELS = 12
_FACTORS = (10.0, 0.1, 100.0, 0.01, 1000.0, 0.001)
_MAX_SLIP_RANGE_RATIO = 2.5
"""A wider expected range would fit some power of ten by chance."""
_MAX_SLIP_MARGIN = 0.1
"""How far outside its range a corrected value may lie, as a fraction of the range's nearer end."""
_BOUND_MARGIN = 0.04


@dataclass(frozen=True, eq=False)
class CellDiagnosis:
    """The first axis of each array is the row, except in `predictions` and `wrong_cells`."""

    predictions: CellPredictions
    wrong_cells: Mask
    """Of shape (n_numbers, n_rows): the cells that are repaired. The prediction for each reads none of the others."""
    columns: Indexes
    """The column that is most likely wrong."""
    alternative_columns: Indexes
    """Another column whose repair explains the row about as well, or -1."""
    remaining_columns: Indexes
    remaining_evidence: Floats
    """The most suspect cell after the repair, and its evidence."""
    swapped_columns: Indexes
    """The column whose exchange with `columns` leaves no suspect cell, or -1."""
    category_columns: Indexes
    category_levels: Indexes
    """A category column and the level of it that would explain several wrong cells at once, or -1."""


def diagnose_rows(model: CellModel, values: Floats, threshold: float, level_counts: Sequence[int]) -> CellDiagnosis:
    """Diagnose `values`, of shape (n_columns, n_rows).

    Evidence above `threshold` marks a wrong cell. `level_counts` has the number of levels of each category column.
    """
    predictions, rows = model.predict_cells(values), np.arange(values.shape[1])
    evidence = predictions.evidence
    candidates = np.argsort(-evidence, axis=0, kind="stable")[:_CANDIDATE_COUNT]
    costs, remaining = np.full(candidates.shape, np.inf), np.full(candidates.shape, np.inf)
    remaining_columns = np.zeros_like(candidates)
    for rank, columns in enumerate(candidates):
        suspects = rows[(evidence[columns, rows] > _MIN_SUSPECT_EVIDENCE) | (rank == 0)]
        cells = columns[suspects], np.arange(len(suspects))
        repaired = values[:, suspects]
        repaired[cells] = predictions.expected[columns[suspects], suspects]
        after = model.predict_cells(repaired).evidence
        after[cells] = -np.inf
        own = evidence[columns[suspects], suspects]
        costs[rank, suspects] = np.logaddexp(after, 0).sum(axis=0) - _OWN_EVIDENCE_WEIGHT * own
        remaining[rank, suspects], remaining_columns[rank, suspects] = after.max(axis=0), after.argmax(axis=0)
    order = np.argsort(costs, axis=0, kind="stable")
    best, second = (order[0], rows), (order[min(1, len(order) - 1)], rows)
    is_close = (costs[second] < costs[best] + _MAX_ALTERNATIVE_COST_DIFFERENCE) & (remaining[second] < threshold)
    alternatives = np.where(is_close & (len(order) > 1), candidates[second], -1)
    swapped = _find_swaps(model, values, evidence, candidates[best], candidates, threshold)
    is_unexplained = (remaining[best] > _MAX_REPAIRED_EVIDENCE) & (swapped < 0)
    categories = _find_wrong_categories(model, values, candidates[best], is_unexplained, level_counts)
    wrong_cells = np.arange(len(evidence))[:, None] == candidates[best]
    remainder = remaining_columns[best], remaining[best]
    diagnosis = CellDiagnosis(
        predictions, wrong_cells, candidates[best], alternatives, *remainder, swapped, *categories
    )
    # Wider tables have few strong relations per column, and each trial would cost too much.
    unexplained = rows[(remaining[best] > threshold) & (swapped < 0) & (categories[0] < 0)]
    if len(unexplained) and len(model.blocks) == 1:
        suspects = _rank_suspects(model, evidence[:, unexplained])[:_JOINT_CANDIDATE_COUNT]
        repairs = find_repairs(model, values[:, unexplained], evidence[:, unexplained], suspects, threshold)
        _adopt_repairs(diagnosis, model, values, unexplained, repairs)
    return diagnosis


def _rank_suspects(model: CellModel, evidence: Floats) -> Indexes:
    """Rank cells by their evidence, or that of a cell that they predict: two wrong cells may agree with each other."""
    suspicion = evidence.copy()
    for column in np.flatnonzero(evidence.max(axis=1) > _MIN_SUSPECT_EVIDENCE).tolist():
        predictors = [index for index in model.get_predictors(column) if index < model.number_count]
        inherited = np.where(evidence[column] > _MIN_SUSPECT_EVIDENCE, evidence[column] / 2, -np.inf)
        suspicion[predictors] = np.maximum(suspicion[predictors], inherited)
    return np.argsort(-suspicion, axis=0, kind="stable")


def _adopt_repairs(diagnosis: CellDiagnosis, model: CellModel, values: Floats, rows: Indexes, repairs: Repairs) -> None:
    """Update `rows` of `diagnosis` in place, and blame the cell that its repair moves farthest."""
    ranges, numbers = model.compute_ranges(repairs.locations, repairs.scales), values[: model.number_count, rows]
    is_wrong = repairs.is_repaired & ((numbers < ranges[1]) | (numbers > ranges[2]))
    shifts = np.abs(model.scale_values(numbers) - repairs.locations) / repairs.scales
    # A row whose cells all lie in their joint ranges keeps the blame that its other cells give.
    is_adopted = is_wrong.any(axis=0)
    rows, is_wrong, remaining = rows[is_adopted], is_wrong[:, is_adopted], repairs.remaining_evidence[:, is_adopted]
    for array, repaired in zip(diagnosis.predictions[1:], ranges[:, :, is_adopted], strict=True):
        array[:, rows] = np.where(is_wrong, repaired, array[:, rows])
    diagnosis.wrong_cells[:, rows], diagnosis.alternative_columns[rows] = is_wrong, -1
    diagnosis.columns[rows] = np.where(is_wrong, shifts[:, is_adopted], -1).argmax(axis=0)
    diagnosis.remaining_columns[rows], diagnosis.remaining_evidence[rows] = remaining.argmax(0), remaining.max(0)


def _find_wrong_categories(
    model: CellModel, values: Floats, columns: Indexes, row_mask: Mask, level_counts: Sequence[int]
) -> Indexes:
    """Try other levels of the categories that predict `columns`. Return the best column and level of each row."""
    best, least_evidence = np.full((2, len(columns)), -1), np.full(len(columns), _MAX_REPAIRED_EVIDENCE)
    for column in np.unique(columns[row_mask]).tolist():
        for category in (index for index in model.get_predictors(column) if index >= model.number_count):
            rows = np.flatnonzero(row_mask & (columns == column) & ~np.isnan(values[category]))
            levels = range(min(level_counts[category - model.number_count], _MAX_TRIED_LEVELS))
            trials = np.tile(values[:, rows], len(levels))
            trials[category] = np.repeat(levels, len(rows))
            evidence = model.predict_cells(trials).evidence.max(axis=0).reshape(len(levels), len(rows))
            for level, level_evidence in zip(levels, evidence, strict=True):
                is_better = level_evidence < least_evidence[rows]
                best[:, rows[is_better]], least_evidence[rows[is_better]] = (
                    [[category], [level]],
                    level_evidence[is_better],
                )
    return best


def _find_swaps(
    model: CellModel, values: Floats, evidence: Floats, columns: Indexes, candidates: Indexes, threshold: float
) -> Indexes:
    """Exchange each row's cell in `columns` with each other suspect, and return the one that then fits, or -1."""
    rows, swapped = np.arange(len(columns)), np.full(len(columns), -1)
    for partners in candidates:
        is_tried = (evidence[partners, rows] > _MIN_SUSPECT_EVIDENCE) & (
            values[partners, rows] != values[columns, rows]
        )
        tried = rows[is_tried & (swapped < 0)]
        first, second = ((indices[tried], np.arange(len(tried))) for indices in (columns, partners))
        exchanged = values[:, tried]
        exchanged[first], exchanged[second] = exchanged[second], exchanged[first]
        after = model.predict_cells(exchanged).evidence
        is_resolved = (np.maximum(after[first], after[second]) < _MAX_REPAIRED_EVIDENCE) & (
            after.max(axis=0) < threshold
        )
        for cells in (first, second):
            low, high = model.bounds[cells[0]].T
            is_resolved &= np.abs(exchanged[cells] - (low / 2 + high / 2)) <= (1 + _BOUND_MARGIN) * (high / 2 - low / 2)
        swapped[tried[is_resolved]] = partners[tried[is_resolved]]
    return swapped


def is_missing_value_code(model: CellModel, column: int, value: float) -> bool:
    """Return whether `value` commonly stands for a missing value, and is no ordinary value of `column`."""
    if value == 0:
        return bool(model.profiles.is_zero_rare[column])
    return value in MISSING_VALUE_CODES and (
        bool(value < 0 <= model.bounds[column, 0]) or is_far_outside(model, column, value)
    )


def is_far_outside(model: CellModel, column: int, value: float) -> bool:
    """Return whether `value` is beyond the bounds of `column` by a quarter of their range."""
    low, high = model.bounds[column].tolist()
    return not low - (high - low) / 4 <= value <= high + (high - low) / 4


def find_slip_factor(value: float, low: float, high: float) -> float | None:
    """Return -1 or a power of ten if dividing `value` by it lands near the expected range `low` to `high`."""
    if not low * high > 0:
        return None
    is_narrow = max(low / high, high / low) < _MAX_SLIP_RANGE_RATIO
    margin = min((high - low) / 4, _MAX_SLIP_MARGIN * min(abs(low), abs(high)))
    low, high = low - margin, high + margin
    return next((factor for factor in (-1.0, *_FACTORS * is_narrow) if low <= value / factor <= high), None)
