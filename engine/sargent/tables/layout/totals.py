"""Detection of totals and summary statistics above, between and below the rows of a table.

A row is dropped only if its numbers agree with the rest of the table, which can take every batch. So each batch is
first screened by `may_have_totals`, and `find_total_rows` makes a second pass only if one of them is suspect.
"""

import re
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.progress import raise_if_cancelled
from sargent.tables.arrow_arrays import get_string_buffers, match_regex, wrap_string_buffers
from sargent.tables.batches import Batch, Record
from sargent.tables.layout.footer import MAX_FOOTER_RECORDS
from sargent.tables.layout.summaries import (
    TOTAL_LABEL_PATTERN,
    ColumnSummary,
    classify_label,
    count_legacy_totals,
    is_summary_block,
)
from sargent.tables.options import ReadOptions
from sargent.tables.type_inference.numbers import is_number
from sargent.tables.type_inference.scanning import scan_column

_MAX_LABEL_COLUMNS, _MAX_INSPECTED_COLUMNS, _MAX_LEADING_SUMMARIES, _NEIGHBOR_COUNT = 4, 24, 10, 10
# With more values than this in labelled rows, "Total" is a category.
_MAX_SUBTOTAL_VALUES = 20_000_000
_MAX_NESTING_DEPTH = 4


def may_have_totals(batch: Batch, is_first: bool, is_last: bool) -> bool:
    """Return whether a row of `batch` has the label or, at an end of the table, the magnitude of a total."""
    row_count = len(batch.line_numbers)
    for index, is_end in ((0, is_first), (row_count - 1, is_last)):
        if is_end and row_count:
            record = batch.get_record(index)
            is_unnamed = index and not record.cells[0].strip() and (is_first or batch.get_record(0).cells[0].strip())
            if classify_label(record) or is_unnamed:
                return True
            if not is_number(record.cells[0]) and _is_dominant_row(batch, index):
                return True
    return bool(_match_total_labels(batch).any())


def _is_dominant_row(batch: Batch, index: int) -> bool:
    """Return whether two numbers of the first or last row are at least the sums of their neighbors."""
    rows = slice(max(0, index - _NEIGHBOR_COUNT), index + _NEIGHBOR_COUNT + 1)
    dominant_count = 0
    for column in batch.columns[:_MAX_INSPECTED_COLUMNS]:
        cells = column[rows].to_pylist()
        for decimal in ".,":
            magnitudes = [_estimate_magnitude(cell, decimal) for cell in cells]
            if magnitudes[-1 if index else 0] > 0.499 * sum(magnitudes):
                dominant_count += 1
                break
    return dominant_count > 1


def _estimate_magnitude(cell: str, decimal_separator: str) -> float:
    """Return about the absolute value of a number, or 0. For a few cells it is much faster than a column scan."""
    integer, _, fraction = cell.partition(decimal_separator)
    return (
        float(re.sub(r"[^0-9.]", "", f"0{integer.replace('.', '')}.{fraction.replace('.', '')}"))
        if is_number(cell)
        else 0
    )


def _match_total_labels(batch: Batch) -> Mask:
    mask = np.zeros(len(batch.line_numbers), bool)
    for column in batch.columns[:_MAX_LABEL_COLUMNS]:
        data = get_string_buffers(column)[1]
        if data.max(initial=0) >= ord("A"):
            # One search of the whole buffer is much faster than one for each cell.
            text = wrap_string_buffers(np.array([0, len(data)], np.int32), data)
            if match_regex(text, TOTAL_LABEL_PATTERN.replace(r"\b", ""))[0]:
                mask |= match_regex(column, TOTAL_LABEL_PATTERN)
    return mask


def _parse_values(batch: Batch, column_indices: Iterable[int]) -> Floats:
    """Return the numbers with a decimal point and with a decimal comma, in shape (2, n_columns, n_rows)."""

    def parse_column(cells: pa.Array) -> list[Floats]:
        scan = scan_column(cells, batch.line_numbers)
        decimal = scan.decimal_separator
        decimals = decimal * 2 if decimal and scan.statistics.counts[decimal] else ".,"  # Unless a cell proves one.
        return [scan.resolve_values(decimal, cells) for decimal in decimals]

    return np.stack([parse_column(batch.columns[index]) for index in column_indices], axis=1)


@dataclass
class _LabelledRows:
    """The rows whose label has a word such as "total". Arrays of values have shape (2, n_columns, n_rows)."""

    line_numbers: Indexes
    values: Floats
    cumulative_sums: Floats
    """The sums of the unlabelled rows above."""
    positions: Indexes
    """The count of the unlabelled rows above."""


def find_total_rows(batches: Iterable[Batch], options: ReadOptions) -> dict[str, Indexes]:
    """Return the line numbers of the totals in the batches of a table, by diagnostic code. No value is empty."""
    finder = _TotalsFinder(is_legacy=options.layout_version == 1)
    with np.errstate(all="ignore"):
        for batch in batches:
            raise_if_cancelled()
            finder.add_batch(batch)
        return {code: lines for code, lines in finder.find_total_rows().items() if len(lines)}


class _TotalsFinder:
    """Keeps the labelled rows, the first rows and the last two batches. The others are only summarized."""

    def __init__(self, is_legacy: bool) -> None:
        self.is_legacy, self.batch_count, self.position = is_legacy, 0, 0
        self.column_indices: list[int] = []
        self.labelled: list[_LabelledRows] = []
        self.recent: deque[tuple[Batch, Floats, Mask]] = deque()
        self.head: list[tuple[Record, Floats]] = []

    def add_batch(self, batch: Batch) -> None:
        self.batch_count += 1
        if not len(batch.line_numbers):
            return
        if not self.recent:
            indices = np.linspace(0, len(batch.line_numbers) - 1, _NEIGHBOR_COUNT, dtype=int)
            rows = [batch.get_record(index).cells for index in indices]
            numeric = [index for index in range(len(batch.columns)) if any(is_number(cells[index]) for cells in rows)]
            self.column_indices = numeric[:_MAX_INSPECTED_COLUMNS] or [0]
            self.earlier = ColumnSummary.from_values(np.empty((2, len(self.column_indices), 0)))
            self.sums = np.zeros((2, len(self.column_indices), 1))
        values, mask = _parse_values(batch, self.column_indices), _match_total_labels(batch)
        if not self.recent and not self.is_legacy:
            self._store_head(batch, values)
        is_head = np.isin(batch.line_numbers, [record.line_number for record, _ in self.head[:-1]])
        cumulative_sums = self.sums + np.cumsum(np.where(mask | np.isnan(values), 0, values), axis=-1)
        positions = self.position + np.cumsum(~mask)
        if sum(rows.values.size for rows in self.labelled) < 2 * _MAX_SUBTOTAL_VALUES:
            rows_of_batch = batch.line_numbers[mask], values[..., mask], cumulative_sums[..., mask], positions[mask]
            self.labelled.append(_LabelledRows(*rows_of_batch))
        self.sums, self.position = cumulative_sums[..., -1:].copy(), positions[-1]
        self.recent.append((batch, values, mask | is_head))
        if len(self.recent) > 2:
            _, old_values, old_mask = self.recent.popleft()
            self.earlier += ColumnSummary.from_values(old_values[..., ~old_mask])

    def _store_head(self, batch: Batch, values: Floats) -> None:
        """Store the leading rows that have a summary label, and the row after them."""
        for index in range(min(_MAX_LEADING_SUMMARIES, len(batch.line_numbers))):
            self.head.append((batch.get_record(index), values[..., index].copy()))
            if not classify_label(self.head[-1][0]):
                break

    def find_total_rows(self) -> dict[str, Indexes]:
        if not self.recent:
            return {}
        fields = zip(*(vars(rows).values() for rows in self.labelled), strict=True)
        labelled = _LabelledRows(*(np.concatenate(arrays, axis=-1) for arrays in fields))
        subtotals = labelled.line_numbers[self._verify_subtotals(labelled)]
        if len(subtotals) < max(2, len(labelled.line_numbers) / 2) or (self.is_legacy and self.batch_count > 1):
            subtotals = subtotals[:0]
        line_numbers = np.concatenate([batch.line_numbers for batch, _, _ in self.recent])
        keep_mask = ~np.isin(line_numbers, subtotals)
        values = np.concatenate([values for _, values, _ in self.recent], axis=-1)[..., keep_mask]
        line_numbers = line_numbers[keep_mask]
        tail = list(map(self._get_record, line_numbers[-MAX_FOOTER_RECORDS:]))
        if self.is_legacy:
            count = count_legacy_totals(tail, values, is_only_batch=self.batch_count == 1)
            return {"subtotal-rows": subtotals, "total-rows": line_numbers[len(line_numbers) - count :]}
        # Without a label, only the first row is a candidate.
        head = [row for row in self.head if classify_label(row[0])] or self.head
        head = [row for row in head if row[0].line_number not in subtotals]
        is_data = ~np.isin(line_numbers, [record.line_number for record, _ in head if classify_label(record)])
        is_label_unique = len(labelled.line_numbers) - len(subtotals) <= 1 and self.batch_count > 1
        end = len(line_numbers) - self._count_trailing_summaries(tail, values, is_data, is_label_unique)
        top_lines = [record.line_number for record, _ in head]
        data = values[..., :end][..., ~np.isin(line_numbers[:end], top_lines)]
        earlier = self.earlier
        if head and not classify_label(head[0][0]) and top_lines[0] < line_numbers[0]:
            earlier = earlier.exclude_row(head[0][1])
        is_top = head and is_summary_block(head, earlier + ColumnSummary.from_values(data), data)
        return {
            "leading-total-rows": np.array(top_lines if is_top else [], np.int64),
            "subtotal-rows": subtotals,
            "total-rows": line_numbers[end:],
        }

    def _get_record(self, line_number: int) -> Record:
        batch = next(batch for batch, _, _ in self.recent if batch.line_numbers[-1] >= line_number)
        return batch.get_record(int(np.searchsorted(batch.line_numbers, line_number)))

    def _count_trailing_summaries(
        self, tail: list[Record], values: Floats, is_data: Mask, is_label_unique: bool
    ) -> int:
        """Return the length of the longest verified block at the end of `tail`, whose rows end `values`."""
        max_count = 0
        while max_count < len(tail) - 2 and classify_label(tail[-1 - max_count]):
            max_count += 1
        while not classify_label(tail[-1]) and max_count < len(tail) - 5 and not tail[-1 - max_count].cells[0].strip():
            max_count += 1
        for count in range(max(max_count, len(tail) > 5), 0, -1):
            block = [(tail[index], values[..., index]) for index in range(-count, 0)]
            data = values[..., :-count][..., is_data[:-count]]
            if is_summary_block(block, self.earlier + ColumnSummary.from_values(data), data):
                return count
        # The only "Total" of a large table, in its last row, may be weighted or of filtered rows.
        return int(is_label_unique and bool(re.match(r"(?i)(?:grand )?totals? ?:?(?:,|$)", tail[-1].excerpt)))

    def _verify_subtotals(self, rows: _LabelledRows) -> Mask:
        """Mask the rows in which at least half of the numbers sum a group of rows above them, or one below."""
        sums, is_match = rows.cumulative_sums, np.zeros(rows.values.shape, bool)
        # Mirroring the table turns a total above its group into one below it.
        directions = [(slice(None), sums, rows.positions)]
        if not self.is_legacy:
            directions.append((slice(None, None, -1), self.sums - sums, rows.positions))
        for order, group_sums, positions in directions:
            indices = np.arange(len(positions))[order]
            is_match |= np.isclose(group_sums, rows.values, rtol=1e-3, atol=0)
            for depth in range(1 if self.is_legacy else _MAX_NESTING_DEPTH):
                # A total of a higher level directly follows one of the level below.
                level = indices[depth:][
                    positions[indices[depth:]] == positions[indices[: max(0, len(indices) - depth)]]
                ]
                expected = np.diff(group_sums[..., level], prepend=0)
                is_match[..., level] |= np.isclose(expected, rows.values[..., level], rtol=1e-3, atol=0)
        has_number = (np.isfinite(rows.values) & (rows.values != 0)).any(axis=0)
        match_counts = (has_number & is_match.any(axis=0)).sum(axis=0)
        return (match_counts > 0) & (2 * match_counts >= has_number.sum(axis=0))
