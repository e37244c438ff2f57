"""The sentences that explain an outlier."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from sargent.analysis.inspection.finding import Finding
from sargent.analysis.inspection.value_text import format_value, get_cell_digits
from sargent.arrays import Floats
from sargent.formatting import format_count
from sargent.preprocessing.features import Features

_MAX_NAMES = 3


class ReasonFormatter:
    """Formats the findings of an `Explainer`.

    In every method, `row` holds one row in the source units, `column` is a matrix column, `cluster` is the row's
    cluster, and `reference` is the cluster that it is compared with. The last reference is the whole table.
    """

    NO_UNUSUAL_VALUE = "No single value is unusual"

    def __init__(self, features: Features, ranges: Floats) -> None:
        preprocessor = features.preprocessor
        self._formatters = [
            partial(format_value, features.table.get_column(name).schema) for name in preprocessor.source_names
        ]
        self._ranges, self._table_index = ranges, ranges.shape[1] - 1
        self._names, self._sources = preprocessor.feature_names, preprocessor.source_names
        self._is_indicator = (~preprocessor.numeric_mask).tolist()
        pairs = zip(preprocessor.encoders, preprocessor.column_slices, strict=True)
        self._cyclic_columns = {encoder.source_name: (encoder, columns) for encoder, columns in pairs if encoder.period}
        self._range_cache: dict[tuple[int, int], tuple[str, int]] = {}

    def format_out_of_range(self, row: Floats, columns: list[int], count: int, reference: int, cluster: int) -> str:
        """Describe the first two `columns` of the `count` that are out of range."""
        text = self.format_comparison(row, columns[0], reference, cluster)
        if count > 1 and self._sources[columns[1]] != self._sources[columns[0]]:
            text += f". {self._format_short_comparison(row, columns[1], reference)}"
        return (
            f"{text}. {format_count(count - 2, 'more value is', 'more values are')} out of range" if count > 2 else text
        )

    def append_alternative(self, reason: str, row: Floats, column: int, reference: int) -> str:
        """Add another value that would explain the row equally well."""
        return f"{reason}. Or {self._format_short_comparison(row, column, reference)}"

    def format_comparison(self, row: Floats, column: int, reference: int, cluster: int) -> str:
        """Describe one value and its usual range."""
        subject = {cluster: "its cluster", self._table_index: "the table"}.get(reference, "rows otherwise like it")
        text, usual = self._format_value(row, column, reference), self.format_range(reference, column)[0]
        if self._is_indicator[column] and len(self._list_categories(self._ranges[2, reference], column)) > _MAX_NAMES:
            return f"{text}, which is rare in {subject}"
        return f"{text}; {subject} {'is' if reference in (cluster, self._table_index) else 'are'} usually {usual}"

    def format_combination(self, row: Floats, columns: list[int], predictor: int, is_high: bool) -> str:
        """Describe a value that is unusual only given `predictor`, or given the next of `columns` if that is −1."""
        text = self._format_value(row, columns[0], self._table_index)
        if predictor >= 0 and not self._is_indicator[columns[0]]:
            side = "high" if is_high else "low"
            return f"{text}, {side} for a row whose {self._format_value(row, predictor, self._table_index)}"
        second = next((j for j in columns if self._sources[j] != self._sources[columns[0]]), None)
        if second is None:
            return f"{text}; few rows are near that"
        return f"{text} while {self._format_value(row, second, self._table_index)}; that combination is unusual"

    def build_finding(self, reason: str, column: int, reference: int, is_single_cell: bool) -> Finding:
        """Blame `column` for being outside its usual range in the cluster `reference`."""
        name, (range_text, digits) = self._sources[column], self.format_range(reference, column)
        finding = Finding(reason, f"{name} is unusual for its cluster", name, is_single_cell=is_single_cell)
        if self._is_indicator[column]:
            return replace(finding, expected_text=range_text, range_text=range_text)
        low, median, high = self._ranges[:, reference, column].tolist()
        expected_text = self._formatters[column](median, digits)
        return replace(finding, expected=median, low=low, high=high, expected_text=expected_text, range_text=range_text)

    def _format_short_comparison(self, row: Floats, column: int, reference: int) -> str:
        return f"{self._format_value(row, column, reference)}, usually {self.format_range(reference, column)[0]}"

    def _format_value(self, row: Floats, column: int, reference: int) -> str:
        if self._is_indicator[column]:
            return f"{self._sources[column]} is {self._format_categories(row, column)}"
        digits = max(get_cell_digits(row[column]), self.format_range(reference, column)[1] + 1)
        return f"{self._sources[column]} is {self._formatters[column](float(row[column]), digits)}"

    def _format_categories(self, row: Floats, column: int) -> str:
        source = self._sources[column]
        if source in self._cyclic_columns:
            encoder, columns = self._cyclic_columns[source]
            return encoder.format_cyclic_value(float(encoder.decode_block(row[columns])))
        names = self._list_categories(row, column)
        return f"one of {len(names)} categories" if len(names) > _MAX_NAMES else " or ".join(names) or "something else"

    def _list_categories(self, row: Floats, column: int) -> list[str]:
        source, indices = self._sources[column], np.flatnonzero(row == 1)
        return [self._names[j].removeprefix(f"{source} = ") for j in indices if self._sources[j] == source]

    def format_range(self, reference: int, column: int) -> tuple[str, int]:
        """Return the usual range as text, and the number of digits that distinguishes its ends."""
        if (reference, column) not in self._range_cache:
            low, _, high = self._ranges[:, reference, column].tolist()
            magnitude, width = max(abs(low), abs(high)), high - low
            digits = min(15, 3 + int(math.log10(magnitude / width))) if 0 < width < magnitude else 3 if width else 9
            if self._sources[column] in self._cyclic_columns:
                text = f"near {self._format_categories(self._ranges[1, reference], column)}"
            elif self._is_indicator[column]:
                text = self._format_categories(self._ranges[2, reference], column)
            else:
                text = " to ".join(dict.fromkeys(self._formatters[column](end, digits) for end in (low, high)))
            self._range_cache[reference, column] = text, digits
        return self._range_cache[reference, column]
