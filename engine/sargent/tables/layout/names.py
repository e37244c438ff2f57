"""Headers of several rows, in which an upper label spans a group of columns, and their joined names."""

import re
from collections.abc import Mapping
from itertools import pairwise

from sargent.tables.batches import Record
from sargent.tables.layout.sample import LayoutSample, is_comment, is_year
from sargent.tables.type_inference.dates import is_date
from sargent.tables.type_inference.numbers import is_number, is_text

type MergedSpans = Mapping[tuple[int, int], int]
"""The width of each merged cell of a workbook, by its row number and column index."""

_MAX_HEADER_ROWS = 4


def find_header_rows(sample: LayoutSample, header_index: int, merged_spans: MergedSpans) -> range:
    """Return the indices in `sample.records` of the header rows around the one at `header_index`."""
    records, start, stop = sample.records, header_index, header_index + 1

    def is_group_row(index: int) -> bool:
        upper, lower = records[index : index + 2]
        is_adjacent = lower.line_number <= upper.line_number + 1 + "".join(upper.cells).count("\n")
        return is_adjacent and _has_group_labels(sample, upper, lower, merged_spans)

    while start and stop - start < _MAX_HEADER_ROWS and is_group_row(start - 1):
        start -= 1
    while stop - start < _MAX_HEADER_ROWS and stop < len(records) - 1:
        # Under column levels, pandas writes the name of the index on a row of its own.
        is_index_name = stop - start > 1 and not records[stop - 1].cells[0] and len(records[stop].nonempty_cells) == 1
        if not (is_group_row(stop - 1) or (is_index_name and is_text(records[stop].cells[0]))):
            break
        stop += 1
    return range(start, stop)


def _pad_cells(record: Record, column_count: int) -> list[str]:
    return [cell.strip() for cell in record.cells] + [""] * (column_count - len(record.cells))


def _has_group_labels(sample: LayoutSample, upper: Record, lower: Record, merged_spans: MergedSpans) -> bool:
    """Return whether the cells of `upper` label groups of the names in `lower`, unlike a title or metadata."""
    if len(upper.cells) > sample.column_count or len(lower.cells) != sample.column_count or is_comment(upper):
        return False
    if any(cell.endswith(":") or (is_number(cell) and not is_year(cell)) for cell in upper.nonempty_cells):
        return False
    columns = zip(*(_pad_cells(row, sample.column_count) for row in (upper, lower, *sample.rows[-1:])), strict=True)
    labels, names, *_ = zip(*filter(any, columns), strict=True)
    starts = [index for index, label in enumerate(labels) if label]
    groups = [names[start:stop] for start, stop in pairwise([*starts, len(labels)])]
    if not _has_names(sample, lower, groups):
        return False
    has_span = any(len(group) > 1 for group in groups)
    has_repeated_names = len(set(lower.nonempty_cells)) < len(lower.nonempty_cells)
    is_sparse = "" in names[1:]
    is_merged = any(width > 1 and row == upper.line_number for (row, _), width in merged_spans.items())
    if len(set(upper.nonempty_cells)) == 1 and labels[0]:  # A title.
        return False
    if len(starts) > 1 and not labels[0] and all(re.fullmatch(r"\(.+\)|\[.+\]", names[index]) for index in starts):
        return True  # Names above their bracketed units, where only the lower row names the first column.
    if len({(labels[index], names[index]) for index in starts}) > len(set(upper.nonempty_cells)):
        return True  # A repeated label, as pandas writes.
    if len(starts) == 1:
        return has_span and (has_repeated_names or is_merged or (is_sparse and not names[0]))
    is_regular = all(len(group) > 1 for group in groups) and not any(map(is_date, labels))
    has_evidence = has_repeated_names or is_merged or is_regular or "" in names or not labels[0]
    return (has_span and has_evidence) or (has_repeated_names and not labels[0])


def _has_names(sample: LayoutSample, record: Record, groups: list[tuple[str, ...]]) -> bool:
    """Return whether `record`, whose cells are split into `groups` by the labels above, is not a row of data."""
    if len(record.nonempty_cells) < 2 or any(is_date(record.cells[index]) for index in sample.date_columns):
        return False
    wide_groups = [group for group in groups if len(group) > 1]
    has_blank_name = ("",) in groups
    if indices := sample.find_numbers(record):
        if all(is_year(record.cells[index]) for index in indices):
            return not any(is_year(row.cells[indices[-1]]) for row in sample.rows[-3:] if row is not record)
        # Numbered repetitions, such as trials 1, 2 and 3 of each measure.
        is_repeated = len(wide_groups) > 1 and len(set(wide_groups)) == 1
        return has_blank_name and is_repeated and len(set(wide_groups[0])) == len(wide_groups[0])
    return bool(sample.count_texts(record)) or (has_blank_name and sum(len(group) - 1 for group in wide_groups) > 1)


def join_header_rows(records: list[Record], column_count: int, merged_spans: MergedSpans) -> list[str]:
    """Return a name for each column: its labels from the top row down, joined by spaces."""
    rows = [_pad_cells(record, column_count) for record in records]
    parts: list[list[str]] = [[] for _ in range(column_count)]
    boundaries: set[int] = set()
    has_merges = any(row == record.line_number for row, _ in merged_spans for record in records)
    for level, (record, cells) in enumerate(zip(records, rows, strict=True)):
        names = ["".join(row[index] for row in rows[level + 1 :]) for index in range(column_count)]
        boundaries |= {index for index, cell in enumerate(cells) if cell or not names[index]}
        previous_group: list[str] = []
        for start, stop in pairwise([*sorted(boundaries), column_count]):
            if has_merges:
                stop = min(stop, start + merged_spans.get((record.line_number, start), 1))
            elif len(previous_group) > 1 and names[start:stop][: len(previous_group)] == previous_group:
                stop = start + len(previous_group)  # The columns after a repeated group are not part of it.
            previous_group = names[start:stop]
            for index in range(start, stop if cells[start] else start):
                parts[index].append(cells[start])
    return [" ".join(dict.fromkeys(labels)) for labels in parts]
