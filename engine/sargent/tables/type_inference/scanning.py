"""Classification and counting of the cell formats in a column, one batch at a time."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Floats, Indexes, Mask
from sargent.tables.arrow_arrays import cast_to_strings, get_string_buffers, match_regex, to_arrow, to_floats, to_numpy
from sargent.tables.type_inference import dates, numbers

MIN_LONG_INTEGER_DIGITS = 16
MAX_DISTINCT_TEXTS = 3
_PROBE_CELLS = 16
_VALUE_PREFIX_PATTERN = f"(?i)^(?:[^a-z]|inf|{numbers.CURRENCY_PATTERN}|{'|'.join(dates.MONTH_ABBREVIATIONS)})"


@dataclass
class CellStatistics:
    """Cell counts by format.

    Each cell is one of: `empty`, `marker` (a missing-value marker), `infinite`, `word`, `whole` (a number with
    neither separator), `.` or `,` (a number only if that is the decimal separator), `.?` or `,?` (a number either way,
    as 1.234 is). Other keys count a trait of some of those; `native` means that the source stores numbers.
    """

    counts: Counter[str] = field(default_factory=Counter)
    first_occurrences: dict[str, tuple[int, str]] = field(default_factory=dict)
    """The line and text of the first cell with each key."""
    distinct_texts: set[str] = field(default_factory=set)
    """Distinct words, collected only until there are more than `MAX_DISTINCT_TEXTS`."""
    integer_lengths: set[int] = field(default_factory=set)
    """The lengths of the shortest and the longest integer."""

    def merge_statistics(self, other: CellStatistics) -> None:
        for key, count in other.counts.items():  # Counter.update is several times slower.
            self.counts[key] = self.counts.get(key, 0) + count
        for key, occurrence in other.first_occurrences.items():
            self.first_occurrences[key] = min(occurrence, self.first_occurrences.get(key, occurrence))
        self.integer_lengths |= other.integer_lengths
        if len(self.distinct_texts) <= MAX_DISTINCT_TEXTS:
            self.distinct_texts |= other.distinct_texts

    def sum_counts(self, *keys: str) -> int:
        return sum(filter(None, map(self.counts.get, keys)))


@dataclass(frozen=True)
class ColumnScan:
    statistics: CellStatistics
    values: Floats | None
    """None if no cell is a number."""
    decimal_separator: str | None = None
    """The separator with which `values` were parsed. None if it makes no difference."""

    def resolve_values(self, decimal_separator: str, cells: pa.Array) -> Floats:
        if self.values is None:
            return np.full(len(cells), np.nan)
        values = self.values
        if self.decimal_separator not in (None, decimal_separator):
            values = numbers.parse_formatted_numbers(numbers.normalize_cells(cast_to_strings(cells)), decimal_separator)
        elif not self.statistics.counts.get("infinite"):
            return values
        return np.where(np.isinf(values), np.nan, values)


def scan_column(cells: pa.Array, line_numbers: Indexes) -> ColumnScan:
    """Count the formats of `cells`, and parse them with the decimal separator that they suggest."""
    if is_numeric_type(cells.type):
        return _ColumnScanner(cells, line_numbers).scan_numeric_array()
    if pa.types.is_temporal(cells.type):
        filled = len(cells) - cells.null_count
        return ColumnScan(CellStatistics(Counter(empty=cells.null_count, word=filled, date=filled)), None)
    text = cast_to_strings(cells)
    return scan_unformatted_numbers(text, line_numbers) or scan_encoded_cells(text.dictionary_encode(), line_numbers)


def scan_unformatted_numbers(cells: pa.Array, line_numbers: Indexes) -> ColumnScan | None:
    """Scan strings that are all unformatted numbers or missing; return None for any others."""
    return _ColumnScanner(cells, line_numbers).scan_unformatted_numbers()


def scan_encoded_cells(cells: pa.DictionaryArray, line_numbers: Indexes) -> ColumnScan:
    """Scan any strings. Text mostly repeats itself and patterns are slow, so each distinct cell is matched once."""
    codes = to_numpy(cells.indices)
    # The dictionary is in order of appearance, so a code first occurs where the running maximum reaches it.
    new_codes = np.arange(len(cells.dictionary), dtype=codes.dtype)
    is_unique = len(new_codes) == len(codes)
    first_indices = new_codes if is_unique else np.searchsorted(np.maximum.accumulate(codes), new_codes)
    scanner = _ColumnScanner(numbers.normalize_cells(cells.dictionary), line_numbers[first_indices], np.bincount(codes))
    scan = scanner.scan_formatted_cells()
    return scan if scan.values is None else replace(scan, values=scan.values[codes])


def is_numeric_type(data_type: pa.DataType) -> bool:
    return bool(pa.types.is_integer(data_type) or pa.types.is_floating(data_type) or pa.types.is_decimal(data_type))


def _find_ambiguous_grouping(offsets: Indexes, data: Indexes, separator: str) -> Mask:
    """Return the mask of the numbers, such as 1.234, that could also be integers with a thousands separator."""
    get_bytes = partial(data.take, mode="clip")
    starts, ends = offsets[:-1].astype(np.intp), offsets[1:].astype(np.intp)
    first = get_bytes(starts)
    starts += (first == ord("-")) | (first == ord("+"))
    mask = (ends - starts >= 5) & (ends - starts <= 7) & (get_bytes(ends - 4) == ord(separator))
    return mask & (get_bytes(starts) > ord("0")) & (get_bytes(ends - 3) <= ord("9")) & (get_bytes(ends - 2) <= ord("9"))


class _ColumnScanner:
    def __init__(self, cells: pa.Array, line_numbers: Indexes, weights: Indexes | None = None) -> None:
        self.cells, self.line_numbers, self.weights, self.statistics = cells, line_numbers, weights, CellStatistics()

    def count_cells(self, key: str, mask: Mask) -> None:
        if count := int(np.count_nonzero(mask) if self.weights is None else self.weights[mask].sum()):
            first = int(mask.argmax())
            self.statistics.counts[key] += count
            self.statistics.first_occurrences[key] = (int(self.line_numbers[first]), str(self.cells[first].as_py()))

    def scan_numeric_array(self) -> ColumnScan:
        values = to_floats(self.cells)
        self.statistics.counts["native"] = len(values)
        self.count_cells("empty", np.isnan(values))
        self.count_cells("infinite", np.isinf(values))
        self.count_cells("whole" if pa.types.is_integer(self.cells.type) else ".", np.isfinite(values))
        self.count_cells("long", np.abs(values) >= 10.0 ** (MIN_LONG_INTEGER_DIGITS - 1))
        return ColumnScan(self.statistics, values)

    def scan_unformatted_numbers(self) -> ColumnScan | None:
        """Fast path. Return None unless every cell is an unformatted number or missing."""
        probe = [cell.strip() for cell in self.cells[:_PROBE_CELLS].to_pylist()]
        filled = [cell for cell in probe if cell not in numbers.MISSING_MARKERS]
        if not all(map(numbers.is_unformatted_number, filled)):
            return None
        offsets, data = get_string_buffers(self.cells)
        raw = data.tobytes()
        if b" " in raw:
            self.cells = pc.ascii_trim_whitespace(self.cells)
            offsets, data = get_string_buffers(self.cells)
        separator = "," if b"," in raw else "."
        if separator == "," and b"." in raw:
            return None
        lengths = np.diff(offsets)
        values = None
        if all(cell not in numbers.MISSING_MARKERS for cell in probe if cell):
            values = numbers.parse_unformatted_numbers(self.cells, separator, None if lengths.all() else lengths > 0)
        if values is None:
            values = numbers.parse_unformatted_numbers(self.cells, separator, ~numbers.find_missing_cells(self.cells))
        if values is None:
            return None
        finite_mask = np.isfinite(values)
        if not finite_mask.all():
            self.count_cells("empty", lengths == 0)
            self.count_cells("marker", np.isnan(values) & (lengths > 0))
            self.count_cells("infinite", np.isinf(values))
        if separator.encode() not in raw:
            self.count_integers(finite_mask, values, raw)
            return ColumnScan(self.statistics, values)
        proof_count = sum(separator in cell and len(cell.partition(separator)[2]) != 3 for cell in filled)
        if 4 * proof_count >= _PROBE_CELLS:  # The separator is proven, so the other cells need no classification.
            self.count_cells(separator, finite_mask)
        else:
            separator_mask = finite_mask
            if not finite_mask.all() or np.count_nonzero(data == ord(separator)) < len(finite_mask):
                separator_mask = finite_mask & to_numpy(pc.match_substring(self.cells, separator))
            ambiguous_mask = finite_mask & _find_ambiguous_grouping(offsets, data, separator)
            self.count_cells(separator, separator_mask & ~ambiguous_mask)
            self.count_cells(separator + "?", ambiguous_mask)
            self.count_integers(finite_mask & ~separator_mask, values, raw)
        return ColumnScan(self.statistics, values, separator)

    def count_integers(self, mask: Mask, values: Floats, raw_bytes: bytes) -> None:
        if not mask.any():
            return
        offsets, data = get_string_buffers(self.cells)
        lengths = np.diff(offsets)
        self.count_cells("whole", mask)
        if b"e" in raw_bytes or b"E" in raw_bytes:
            self.count_cells("exponent", mask & match_regex(self.cells, "[0-9][eE]"))
        self.count_cells("padded", mask & (lengths > 1) & (data.take(offsets[:-1], mode="clip") == ord("0")))
        self.count_cells("long", mask & (lengths >= MIN_LONG_INTEGER_DIGITS))
        self.count_cells("ungrouped", mask & (np.abs(values) >= 1000))
        integer_lengths = lengths if mask.all() else lengths[mask]
        self.statistics.integer_lengths = {int(integer_lengths.min()), int(integer_lengths.max())}

    def scan_formatted_cells(self) -> ColumnScan:
        """General path, for any cells."""
        cells = self.cells
        offsets, data = get_string_buffers(cells)
        # Compiling the long patterns takes longer than ruling out the labels and IDs that start with a word.
        may_have_values = match_regex(cells, _VALUE_PREFIX_PATTERN).any()
        match_cells = partial(match_regex, cells) if may_have_values else lambda _: np.zeros(len(cells), bool)
        empty, missing = np.diff(offsets) == 0, numbers.find_missing_cells(cells)
        point, comma, infinite = map(match_cells, (*numbers.NUMBER_PATTERNS.values(), numbers.INFINITY_PATTERN))
        word_mask = ~(missing | point | comma | infinite)
        self.count_cells("empty", empty)
        self.count_cells("marker", missing & ~empty)
        self.count_cells("infinite", infinite)
        self.count_cells("word", word_mask)
        if word_mask.any():
            self.count_cells("date", word_mask & match_cells(dates.DATE_PATTERN))
            if self.statistics.counts["date"]:
                self.count_cells("numeric date", match_cells(dates.NUMERIC_DATE_PATTERN))
                self.count_cells("day first", match_cells(dates.DAY_FIRST_PATTERN))
                self.count_cells("month first", match_cells(dates.MONTH_FIRST_PATTERN))
            words = cells.take(to_arrow(np.flatnonzero(word_mask)[:_PROBE_CELLS])).unique()
            self.statistics.distinct_texts = set(words[: MAX_DISTINCT_TEXTS + 1].to_pylist())
        if not (point.any() or comma.any()):
            return ColumnScan(self.statistics, None)
        contains = {separator: to_numpy(pc.match_substring(cells, separator)) for separator in ".,"}
        self.count_cells(".", point & ~comma)
        self.count_cells(",", comma & ~point)
        for separator in ".,":
            self.count_cells(separator + "?", point & comma & contains[separator])
        decimal = "," if self.statistics.counts[","] > self.statistics.counts["."] else "."
        values = numbers.parse_formatted_numbers(cells, decimal)
        raw = data.tobytes()
        self.count_cells("infinite", np.isinf(values))
        self.count_integers(point & comma & ~contains["."] & ~contains[","], values, raw)
        self.count_cells("decorated", (point | comma) & ~match_cells(numbers.UNFORMATTED_NUMBER_PATTERN))
        for sign in "%" + numbers.CURRENCY_SIGNS:
            if sign.encode() in raw:
                self.count_cells(sign, (point | comma) & to_numpy(pc.match_substring(cells, sign)))
        return ColumnScan(self.statistics, values, decimal)
