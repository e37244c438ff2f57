"""Removal of the lines of a batch that are not rows of the table. Each batch is cleaned on its own, in parallel."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Indexes, Mask
from sargent.tables.arrow_arrays import get_string_buffers, make_string_scalar, match_regex, to_arrow, to_numpy
from sargent.tables.batches import Batch, Record
from sargent.tables.layout.footer import drop_footnotes
from sargent.tables.layout.header import Layout
from sargent.tables.layout.sample import is_year
from sargent.tables.layout.sections import find_second_table
from sargent.tables.layout.totals import may_have_totals
from sargent.tables.type_inference.numbers import is_number, is_text

FILLER_CHARACTERS = "-=_*~`+,;| \t"
# Shorter runs, such as "---", are missing-value markers.
SEPARATOR_LINE_PATTERN = r"[-_*~]{4}|==|```|[,;|]"
_HEADER_PADDING = " \t\ufeff"
_FILLER_PATTERN = f"^[{FILLER_CHARACTERS}]*$"
_SPACE_PATTERN = r"^[\s\pZ\v\x1c-\x1f\x85]*$"
# The bytes that can end a match of either pattern.
_IS_FILLER_BYTE = np.isin(np.arange(256), [*range(33), *range(128, 256), *FILLER_CHARACTERS.encode()])


def clean_batch(
    batch: Batch, layout: Layout, is_first: bool, is_last: bool, has_blank_lines: Callable[[], bool] = lambda: True
) -> Batch:
    """Drop empty rows, separator lines, repeated headers, a second table and footnotes from a batch of strings.

    `has_blank_lines` returns whether an empty row may come from a blank line, and not from a line of separators.
    """
    if len(candidates := _filter_rows(batch, None, [_may_be_filler] * len(batch.columns))):
        batch = _drop_filler_rows(batch, candidates, layout, is_last, has_blank_lines)
    if not layout.is_legacy:
        batch = _drop_repeated_headers(batch, layout, is_last)
    if (is_first and is_last) or not layout.is_legacy:
        start = find_second_table(batch, layout, is_first)
        if start is not None:
            batch = batch.drop_rows(np.arange(start, len(batch.line_numbers)), "second-table")
            batch.ends_table = True
    if is_last or batch.ends_table:
        batch = drop_footnotes(batch, layout)
    batch.may_have_totals = may_have_totals(batch, is_first, is_last or batch.ends_table)
    return batch


def is_repeated_header(record: Record, layout: Layout) -> bool:
    """Return whether `record` has the names of one of the header rows."""
    return any(_get_names(record) == _get_names(header) for header in layout.header_records)


def _get_names(record: Record) -> list[str]:
    return [name for cell in record.cells if (name := cell.strip(_HEADER_PADDING).lower())]


def _filter_rows(batch: Batch, indices: Indexes | None, predicates: list[Callable[[pa.Array], Mask]]) -> Indexes:
    """Return the `indices`, or the indices of all rows, at which each column satisfies its predicate."""
    for column, predicate in zip(batch.columns, predicates, strict=True):
        if indices is None:
            indices = np.flatnonzero(predicate(column))
        elif len(indices):
            indices = indices[predicate(column.take(to_arrow(indices)))]
    assert indices is not None
    return indices


def _may_be_filler(cells: pa.Array) -> Mask:
    """Mask the cells that are empty or end with a space or a separator: a test that is cheaper than any pattern."""
    offsets, data = get_string_buffers(cells)
    is_empty = offsets[1:] == offsets[:-1]
    return is_empty | _IS_FILLER_BYTE.take(data.take(offsets[1:] - 1, mode="clip")) if len(data) else is_empty


def _drop_filler_rows(
    batch: Batch, candidates: Indexes, layout: Layout, is_last: bool, has_blank_lines: Callable[[], bool]
) -> Batch:
    """Drop the `candidates` that are empty rows or lines of only separators."""
    empty_indices, filler_indices = (
        _filter_rows(batch, candidates, [partial(match_regex, pattern=pattern)] * len(batch.columns))
        for pattern in (_SPACE_PATTERN, _FILLER_PATTERN)
    )
    masks = [match_regex(column.take(to_arrow(filler_indices)), SEPARATOR_LINE_PATTERN) for column in batch.columns]
    separator_lines = batch.line_numbers[filler_indices[np.any(masks, axis=0)]]
    if len(empty_indices) and not layout.is_legacy and not has_blank_lines():
        empty_indices = np.setdiff1d(empty_indices, _find_unanswered_rows(batch, empty_indices, layout))
    batch = _drop_empty_rows(batch, empty_indices, is_last)
    indices = np.searchsorted(batch.line_numbers, separator_lines)
    return batch if layout.is_legacy else batch.drop_rows(indices, "separator-lines")


def _find_unanswered_rows(batch: Batch, empty_indices: Indexes, layout: Layout) -> list[int]:
    """Return the empty rows that are records: rare ones between rows of a table with missing values throughout."""
    row_count = len(batch.line_numbers)
    if len(empty_indices) > row_count // 50:
        return []
    is_missing = np.array([np.diff(get_string_buffers(column)[0]) == 0 for column in batch.columns])
    is_missing = np.delete(is_missing[~is_missing.all(axis=1)], empty_indices, axis=1)
    is_missing = is_missing[:, ~is_missing[1:].all(axis=0)]  # Not titles or footnotes.
    if not is_missing.size or is_missing.any(axis=1).mean() < 0.8 or is_missing.mean(axis=0).max() < 0.5:
        return []

    def is_row(index: int) -> bool:
        cells = batch.get_record(index).nonempty_cells if 0 <= index < row_count else []
        return len(cells) > 1 and (not layout.numeric_columns or any(map(is_number, cells)))

    return [index for index in empty_indices if is_row(index - 1) and is_row(index + 1)]


def _drop_empty_rows(batch: Batch, indices: Indexes, is_last: bool) -> Batch:
    row_count = len(batch.line_numbers)
    if is_last and len(indices):  # Those at the end of the file are not reported.
        row_count -= int(np.count_nonzero(indices == np.arange(row_count - len(indices), row_count)))
        batch = batch.take_first_rows(row_count)
    return batch.drop_rows(indices[indices < row_count], "empty-rows")


def _match_name(name: str, cells: pa.Array) -> Mask:
    names = pc.utf8_lower(pc.utf8_trim(cells, _HEADER_PADDING))
    return to_numpy(pc.equal(names, make_string_scalar(name.strip(_HEADER_PADDING).lower())))


def _find_copies(batch: Batch, header: Record, layout: Layout) -> Indexes:
    """Return the rows that equal `header`, unless a row of data could."""
    cells = header.cells
    probe = next(
        (index for index in reversed(range(len(cells))) if is_text(cells[index]) or is_year(cells[index])), None
    )
    is_distinctive = len(header.nonempty_cells) > 1 or layout.numeric_columns
    if probe is None or not is_distinctive or len(cells) != len(batch.columns):
        return np.empty(0, np.intp)
    name = cells[probe].encode()
    offsets, data = get_string_buffers(batch.columns[probe])
    candidates = np.flatnonzero(np.diff(offsets) == len(name))
    candidates = candidates[data[offsets[candidates]] | 0x20 == name[0] | 0x20]  # Either ASCII case.
    return _filter_rows(batch, candidates, [partial(_match_name, cell) for cell in header.cells])


def _drop_repeated_headers(batch: Batch, layout: Layout, is_last: bool) -> Batch:
    copies = [_find_copies(batch, header, layout) for header in layout.header_records]
    if not any(map(len, copies)):
        return batch
    # A page title stands alone between an empty line and the header.
    # Either of those can be in the neighboring batch.
    above = np.array([*copies[0][copies[0] > 0], *([] if is_last else [len(batch.line_numbers)])], np.intp) - 1
    above = above[batch.line_numbers[above] != batch.line_numbers[above - 1] + 1]
    titles = [index for index in above if len(batch.columns) > 2 and len(batch.get_record(index).nonempty_cells) == 1]
    return batch.drop_rows(np.unique(np.concatenate([*copies, titles])).astype(np.intp), "repeated-headers")
