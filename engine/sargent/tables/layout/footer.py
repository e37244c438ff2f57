"""Detection of footnotes under the last row of a table."""

import re
from itertools import islice

import numpy as np

from sargent.tables.batches import Batch, ParseDiagnostic, Record
from sargent.tables.layout.header import Layout
from sargent.tables.layout.summaries import TOTAL_LABEL_PATTERN
from sargent.tables.type_inference.dates import is_date
from sargent.tables.type_inference.numbers import is_number, is_text

MAX_FOOTER_RECORDS = 30
_FOOTNOTE_PREFIX = re.compile(r"(?i)(?:sources?|notes?|quelle|copyright|generated|exported)\b.*[: ]|[*©(]|# ")
# A heading, a numbered footnote, or four words or more with a full stop.
_SENTENCE = re.compile(r".*:|[0-9]{1,2}[./)]?(?: \S+){3,}|\S+(?: \S+){3,}[.]", re.DOTALL)


def remove_ragged_footnotes(records: list[Record], column_count: int) -> list[ParseDiagnostic]:
    """Remove from `records` the last lines of another width, if they are prose and not truncated rows."""
    start = len(records)
    while start > max(0, len(records) - MAX_FOOTER_RECORDS):
        if len(records[start - 1].cells) == column_count and records[start - 1].nonempty_cells:
            break
        start -= 1
    footnotes = [record for record in records[start:] if record.nonempty_cells]
    if not all(_is_ragged_footnote(record, is_separated=record is not records[start]) for record in footnotes):
        return []
    del records[start:]
    return [ParseDiagnostic("footer-lines", record.line_number, 1, record.excerpt) for record in footnotes]


def _is_ragged_footnote(record: Record, is_separated: bool) -> bool:
    cells = record.nonempty_cells
    if is_number(cells[0]) or is_date(cells[0]):
        return False
    if re.fullmatch(r"[-=+]{4,}", cells[0]) and len(cells) == 1:
        return True
    if _FOOTNOTE_PREFIX.match(cells[0]) and not any(map(is_number, cells[1:-1])):
        return True
    return is_separated and sum(map(is_number, cells)) <= 1


def drop_footnotes(batch: Batch, layout: Layout) -> Batch:
    """Return the last batch without the footnotes that are padded to the table's width."""
    row_count = len(batch.line_numbers)
    if row_count > 1 and batch.line_numbers[-1] == batch.line_numbers[-2] + 1:
        cells = (column[row_count - 1].as_py().strip() for column in batch.columns)
        if len(list(islice(filter(None, cells), 2))) > 1:  # The usual case, without reading a wide table's tail.
            return batch
    start = max(0, row_count - MAX_FOOTER_RECORDS)
    rows = zip(*(column[start:].to_pylist() for column in batch.columns), strict=True)
    tail = [Record(int(line), list(row)) for line, row in zip(batch.line_numbers[start:], rows, strict=True)]
    while len(tail) > 2 and (_is_padded_footnote(tail, layout) or _is_stray_cell(tail, layout)):
        tail.pop()
    return batch.drop_rows(np.arange(start + len(tail), row_count), "footer-lines")


def _is_stray_cell(records: list[Record], layout: Layout) -> bool:
    """Return whether the last record lies apart from the table, below it and in columns that it does not use."""
    *rows, last = records
    if layout.is_legacy or last.line_number == rows[-1].line_number + 1:
        return False
    indices = [index for index, cell in enumerate(last.cells) if cell.strip()]
    return not any(
        layout.headers[index].strip() or rows[0].cells[index].strip() or index in layout.numeric_columns
        for index in indices
    )


def _is_padded_footnote(records: list[Record], layout: Layout) -> bool:
    """Return whether the last record is one cell of prose, and not a named row whose values are missing."""
    last, rows = records[-1], [record for record in records if len(record.nonempty_cells) > 1]
    text = last.cells[0].strip()
    if not rows or len(last.nonempty_cells) > 1 or not is_text(text) or is_date(text):
        return False
    is_under_numbers = not any(is_text(row.cells[0]) and not is_date(row.cells[0]) for row in rows[:-1])
    is_separated = last.line_number - rows[-1].line_number > len(records) - 1 - records.index(rows[-1])
    is_total = [bool(re.search(TOTAL_LABEL_PATTERN, row.excerpt)) for row in rows]
    is_under_total = is_total[-1] and (sum(is_total) > 1 or not layout.is_legacy)
    is_prose = " " in text and (is_separated or is_under_total or (is_under_numbers and len(last.cells) > 2))
    is_sentence = not layout.is_legacy and len(last.cells) > 2 and bool(_SENTENCE.fullmatch(text))
    return is_prose or is_sentence or bool(_FOOTNOTE_PREFIX.match(text))
