"""Which columns the cell model reads, and how a table's cells become its input."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from sargent.analysis.inspection.misspellings import find_correct_spelling
from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.hashing import mix_bits
from sargent.outliers.cells.model import CellData
from sargent.preprocessing.features import Features
from sargent.preprocessing.roles import suggest_roles
from sargent.tables.table import Column, Table

_UNCHECKED_RULES = (
    "empty",
    "exported",
    "identifier",
    "row-counter",
    "row-names",
    "survey-metadata",
    "date",
    "date-part",
    "class-label",
    "unnamed-class",
)
MAX_PREDICTOR_CATEGORIES = 24
_MAX_LEVELS = 256
_MIN_LEVEL_ROWS = 5
"""A level's effect is a mean over its rows, so fewer would disclose them."""
_MIN_FREQUENT_ROWS = 10
_MIN_FREQUENCY_RATIO = 10
"""A name is a misspelling only of one that is this many times as frequent."""
_MAX_MISSPELT_FRACTION = 0.02
_MAX_RARE_FRACTION = 0.1
"""Where rare names fill more of a column, one that resembles a frequent name is probably just another name."""


@dataclass(frozen=True, eq=False)
class CategoryLevels:
    column_name: str
    names: tuple[str, ...]
    """The categories of several rows each, most frequent first, without misspellings."""
    frequent_count: int
    """How many of the first `names` an unknown name can be a misspelling of."""

    def find_correction(self, name: str) -> str | None:
        """Return the category that `name` is a misspelling of, if any."""
        return None if name in self.indices else find_correct_spelling(name, self.names[: self.frequent_count])

    @cached_property
    def indices(self) -> dict[str, int]:
        return {name: index for index, name in enumerate(self.names)}


@dataclass(frozen=True, eq=False)
class CheckedColumns:
    number_names: tuple[str, ...]
    """An empty name marks a column that is no longer read."""
    categories: tuple[CategoryLevels, ...]
    """All are checked for misspellings, and the first few also predict numbers."""

    @property
    def names(self) -> tuple[str, ...]:
        return self.number_names + tuple(levels.column_name for levels in self.categories)

    def read_data(self, table: Table) -> CellData:
        """Return the input of the cell model. A column that is absent or of another kind counts as missing."""
        columns = {column.name: column for column in table.columns}
        missing = np.broadcast_to(np.nan, table.row_count)
        numbers = [getattr(columns.get(name), "values", None) for name in self.number_names]
        codes: list[Labels] = []
        code_levels: list[Floats] = []
        for levels in self.categories[:MAX_PREDICTOR_CATEGORIES]:
            column_codes, names = _get_categories(columns.get(levels.column_name), table.row_count)
            codes.append(column_codes)
            corrected_names = [levels.find_correction(name) or name for name in names]
            code_levels.append(np.array([*(levels.indices.get(name, np.nan) for name in corrected_names), np.nan]))
        return CellData([missing if values is None else values for values in numbers], codes, code_levels)

    def find_absent_columns(self, table: Table) -> list[str]:
        """Return the checked columns that `table` lacks, or that hold text there in place of numbers."""
        columns = {column.name: column for column in table.columns}
        return [
            name
            for name in filter(None, self.names)
            if name not in columns
            or (
                name in self.number_names
                and columns[name].values is None
                and columns[name].missing_count < table.row_count
            )
        ]

    def compute_fingerprints(self, table: Table, skipped_names: Container[str]) -> dict[str, str]:
        """Hash each checked column as the cell model reads it, regardless of the order of the rows."""
        data, fingerprints = self.read_data(table), {}
        levels = (levels[codes] for codes, levels in zip(data.codes, data.code_levels, strict=True))
        for name, values in zip(self.names, chain(data.numbers, levels), strict=False):
            if name not in skipped_names:
                fingerprints[name] = (
                    f"{mix_bits(np.where(np.isnan(values), np.inf, values + 0.0).view(np.uint64)).sum():016x}"
                )
        return fingerprints

    def find_misspelt_cells(self, table: Table) -> dict[int, tuple[str, str, str]]:
        """Return the column, the text and its correction for each table row that has a misspelt category."""
        columns, cells = {column.name: column for column in table.columns}, {}
        for levels in reversed(self.categories):
            codes, names = _get_categories(columns.get(levels.column_name), table.row_count)
            corrections = [levels.find_correction(name) for name in names]
            if any(corrections):
                for row in np.flatnonzero(np.array([*map(bool, corrections), False])[codes]).tolist():
                    cells[row] = levels.column_name, names[codes[row]], corrections[codes[row]] or ""
        return cells


def select_checked_columns(features: Features, row_indices: Indexes) -> CheckedColumns:
    """Select the features and every other measurement or category, and learn the levels from `row_indices`.

    The truth column, the row names and the columns that the user ignored are never read. An explicit list of features
    ignores all other columns.
    """
    suggestions, numbers, categories = suggest_roles(features.table), [], []
    for column in features.table.columns:
        role, suggestion = features.roles[column.name], suggestions[column.name]
        rule = "" if role == "feature" else suggestion.rule
        is_unused = role == "ignored" and column.name not in features.options.roles and suggestion.role != "truth"
        if not (role == "feature" or (is_unused and not features.options.feature_order)) or rule in _UNCHECKED_RULES:
            continue
        # Angles and times wrap around, and free text has no levels, so the cell model reads none of these.
        if column.type in ("number", "ordinal", "duration") and not (suggestion.is_category and role != "feature"):
            numbers.append(column.name)
        elif column.type in ("number", "category", "boolean") and (levels := _fit_levels(column, row_indices)):
            categories.append(levels)
    return CheckedColumns(tuple(numbers), tuple(categories))


def _get_categories(column: Column | None, row_count: int) -> tuple[Labels, list[str]]:
    return (np.broadcast_to(np.int32(-1), row_count), []) if column is None else column.get_categories()


def _fit_levels(column: Column, row_indices: Indexes) -> CategoryLevels | None:
    """Return the levels of `column`, or None if too few of its cells repeat."""
    codes, all_names = column.get_categories()
    sample = codes[row_indices]
    present_codes, counts = np.unique(sample[sample >= 0], return_counts=True)
    ranked = sorted(zip((-counts).tolist(), (all_names[code] for code in present_codes.tolist()), strict=True))
    level_counts: dict[str, int] = {}
    for negative_count, name in ranked[:_MAX_LEVELS]:
        count = -negative_count
        frequent_names = [other for other, size in level_counts.items() if size >= _MIN_FREQUENCY_RATIO * count]
        is_misspelt = count <= _MAX_MISSPELT_FRACTION * len(sample) and find_correct_spelling(name, frequent_names)
        if count >= _MIN_LEVEL_ROWS and not is_misspelt:
            level_counts[name] = count
    rare_fraction = 1 - sum(level_counts.values()) / max(int(counts.sum()), 1)
    if rare_fraction > 0.5:
        return None
    frequent_count = sum(count >= _MIN_FREQUENT_ROWS for count in level_counts.values())
    return CategoryLevels(column.name, tuple(level_counts), frequent_count * (rare_fraction <= _MAX_RARE_FRACTION))
