"""The sentences that explain a wrong cell."""

import math
from dataclasses import replace
from functools import cache

import numpy as np

from sargent.analysis.inspection.checked_columns import CheckedColumns
from sargent.analysis.inspection.finding import Finding
from sargent.analysis.inspection.value_text import format_value, get_cell_digits, round_expectation
from sargent.arrays import Floats
from sargent.formatting import format_list, format_number
from sargent.outliers.cells.diagnosis import CellDiagnosis, find_slip_factor, is_far_outside, is_missing_value_code
from sargent.outliers.cells.model import CellModel
from sargent.tables.table import Table

_ROUNDED_DIGITS = 12
"""Enough to print a value that is already rounded."""
_MAX_CONTEXT_COLUMNS = 3


class CellReasonFormatter:
    """Formats the rows of a `CellDiagnosis`. A column is an index into `values`, as in `CellData.read_values`."""

    def __init__(self, table: Table, columns: CheckedColumns, model: CellModel, threshold: float) -> None:
        self._columns, self._names, self._threshold = columns, columns.names, threshold
        self._table_columns = {column.name: column for column in table.columns}
        self._model, self._get_predictors = model, cache(model.get_predictors)
        self._count_cells = cache(self._count_equal_cells)

    def build_finding(self, diagnosis: CellDiagnosis, values: Floats, row: int) -> Finding:
        """Describe `row` of `diagnosis`, whose input was `values`."""
        cells = values[:, row]
        if diagnosis.category_columns[row] >= 0:
            return self._describe_wrong_category(diagnosis, cells, row)
        column, *others = wrong_columns = self._sort_wrong_columns(diagnosis, cells, row)
        name, value = self._names[column], float(cells[column])
        expected, low, high = (float(array[column, row]) for array in diagnosis.predictions[1:])
        expected_text, range_text = self._format_expectation(diagnosis, column, row)
        expectation = expected_text if range_text == expected_text else f"{expected_text} ({range_text})"
        reason = f"{self._format_cell(cells, column)}; about {expectation} is expected"
        if context := self._find_context(cells, wrong_columns):
            reason += f" when {format_list([self._format_cell(cells, index) for index in context])}"
        cause = f"{name} is too {'high' if value > expected else 'low'}"
        if (predictors := self._get_predictors(column)) and not is_far_outside(self._model, column, value):
            cause = f"{name} does not match {format_list([self._names[index] for index in sorted(predictors)])}"
        partner, alternative = int(diagnosis.swapped_columns[row]), int(diagnosis.alternative_columns[row])
        is_explained = bool(diagnosis.remaining_evidence[row] <= self._threshold)
        if partner >= 0:
            cause = f"{format_list([self._names[index] for index in sorted([column, partner])])} are swapped"
            reason += f". It may be swapped with {self._names[partner]}"
        else:
            if slip := self._describe_slip(column, value, low, high):
                reason, cause = f"{reason}. {slip[0]}", slip[1]
            if others:
                reason += f". {self._describe_other_cells(diagnosis, cells, row, value, others)}"
            elif alternative >= 0:
                reason += f". Or {self._format_briefly(diagnosis, cells, alternative, row)}"
            if not is_explained:
                reason += f". Other cells may be wrong too, such as {self._names[diagnosis.remaining_columns[row]]}"
        return Finding(
            reason,
            cause,
            name,
            expected,
            low,
            high,
            expected_text,
            range_text,
            tuple(self._names[index] for index in context),
            is_conditional=True,
            is_single_cell=is_explained and not others and partner < 0,
            is_swap=partner >= 0,
            is_ambiguous=partner < 0 <= alternative,
        )

    def _sort_wrong_columns(self, diagnosis: CellDiagnosis, cells: Floats, row: int) -> list[int]:
        """Put the blamed column first, or else the one with the most such missing-value codes: the likeliest cause."""
        columns = np.flatnonzero(diagnosis.wrong_cells[:, row]).tolist()

        def get_priority(column: int) -> tuple[int, bool]:
            is_code = len(columns) > 1 and is_missing_value_code(self._model, column, float(cells[column]))
            return self._count_cells(column, float(cells[column])) if is_code else 0, column == diagnosis.columns[row]

        return sorted(columns, key=get_priority, reverse=True)

    def _count_equal_cells(self, column: int, value: float) -> int:
        return int(np.count_nonzero(self._table_columns[self._names[column]].values == value))

    def _find_context(self, cells: Floats, wrong_columns: list[int]) -> list[int]:
        """Return the predictors of the first of `wrong_columns`. A wrong predictor is replaced by its own."""
        predictors = self._get_predictors(wrong_columns[0])
        indirect = [index for other in predictors if other in wrong_columns for index in self._get_predictors(other)]
        candidates = (index for index in dict.fromkeys(predictors + indirect) if index not in wrong_columns)
        return [index for index in candidates if not math.isnan(cells[index])][:_MAX_CONTEXT_COLUMNS]

    def _describe_other_cells(
        self, diagnosis: CellDiagnosis, cells: Floats, row: int, value: float, columns: list[int]
    ) -> str:
        if (cells[columns] == value).all():
            return f"The same value is in {format_list([self._names[index] for index in sorted(columns)])}"
        return f"Also {', and '.join(self._format_briefly(diagnosis, cells, index, row) for index in columns)}"

    def _describe_wrong_category(self, diagnosis: CellDiagnosis, cells: Floats, row: int) -> Finding:
        column, evidence = int(diagnosis.category_columns[row]), diagnosis.predictions.evidence[:, row]
        levels = self._columns.categories[column - len(self._columns.number_names)]
        name, expected_text = levels.column_name, levels.names[diagnosis.category_levels[row]]
        context = sorted((-evidence).argsort(kind="stable")[:2].tolist())
        conditions = format_list([self._format_cell(cells, index) for index in context])
        reason = f"{self._format_cell(cells, column)}; “{expected_text}” is expected when {conditions}"
        finding = Finding(
            reason, f"{name} does not match the other columns", name, is_conditional=True, is_single_cell=True
        )
        predictors = tuple(self._names[index] for index in context)
        return replace(finding, expected_text=expected_text, range_text=expected_text, predictors=predictors)

    def _format_expectation(self, diagnosis: CellDiagnosis, column: int, row: int) -> tuple[str, str]:
        """Return the expected value and its range."""
        expected, low, high = (float(array[column, row]) for array in diagnosis.predictions[1:])
        rounded = round_expectation(expected, low, high, self._model.profiles.grid_factors[column])
        texts = [self._format_value(column, value, _ROUNDED_DIGITS) for value in rounded]
        return texts[0], " to ".join(dict.fromkeys(texts[1:]))

    def _describe_slip(self, column: int, value: float, low: float, high: float) -> tuple[str, str] | None:
        """Return a sentence and a cause, if a common slip explains the cell."""
        name = self._names[column]
        if is_missing_value_code(self._model, column, value) and not low <= value <= high:
            return "It may stand for a missing value", f"{name} is {value:.0f}"
        if low <= value <= high or (factor := find_slip_factor(value, low, high)) is None:
            has_decimals = self._model.has_extra_decimals(column, value)
            return ("Few values there have this many decimals", f"{name} has extra decimals") if has_decimals else None
        if factor < 0:
            return "Its sign may be wrong", f"{name} has the wrong sign"
        error = f"{format_number(max(factor, 1 / factor))} times too {'large' if factor > 1 else 'small'}"
        return f"It may be {error}", f"{name} is {error}"

    def _format_briefly(self, diagnosis: CellDiagnosis, cells: Floats, column: int, row: int) -> str:
        expected_text = self._format_expectation(diagnosis, column, row)[0]
        return f"{self._format_cell(cells, column)}, where about {expected_text} is expected"

    def _format_cell(self, cells: Floats, column: int) -> str:
        category_index = column - len(self._columns.number_names)
        if category_index >= 0:
            return f"{self._names[column]} is {self._columns.categories[category_index].names[int(cells[column])]}"
        value = float(cells[column])
        return f"{self._names[column]} is {self._format_value(column, value, get_cell_digits(value))}"

    def _format_value(self, column: int, value: float, digits: int) -> str:
        return format_value(self._table_columns[self._names[column]].schema, value, digits)


def describe_misspelling(column_name: str, text: str, correction: str) -> Finding:
    reason = f"{column_name} is “{text}”, which is rare. It may be a misspelling of “{correction}”"
    finding = Finding(reason, f"{column_name} is misspelt", column_name, is_conditional=True, is_single_cell=True)
    return replace(finding, expected_text=correction, range_text=correction)
