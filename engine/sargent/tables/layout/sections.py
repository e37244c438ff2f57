"""Detection of a second table below the first."""

import numpy as np

from sargent.tables.arrow_arrays import match_regex, to_arrow
from sargent.tables.batches import Batch, Record
from sargent.tables.layout.header import Layout
from sargent.tables.layout.sample import is_year
from sargent.tables.type_inference.numbers import is_number, is_text

MAX_TITLE_LINES = 3
_MAX_INSPECTED_ROWS, _MAX_SECTION_BREAKS = 5, 200


def find_second_table(batch: Batch, layout: Layout, is_first: bool) -> int | None:
    """Return the index of the first row after an empty line that starts another table, or None."""
    line_numbers = batch.line_numbers
    has_empty_rows = any(diagnostic.code in ("empty-rows", "separator-lines") for diagnostic in batch.diagnostics)
    starts = np.flatnonzero(np.diff(line_numbers) > 1) + 1 if has_empty_rows else np.empty(0, np.intp)
    if is_first and len(starts):  # The layout's sample may have reached into the second table.
        rows = [batch.get_record(index).cells for index in range(min(_MAX_INSPECTED_ROWS, starts[0]))]
        columns = [index for index in range(len(batch.columns)) if all(is_number(cells[index]) for cells in rows)]
    else:
        columns = layout.numeric_columns
    if not is_first and len(line_numbers):  # The empty line may have ended the previous batch.
        starts = np.insert(starts, 0, 0)
    if not len(starts) or not columns:
        return None
    # A number here, other than a year, starts a row of data.
    cells = batch.columns[columns[-1]].take(to_arrow(starts))
    starts = starts[match_regex(cells, "(?i)^[^0-9]*$|[a-df-z]|^e|^(?:19|20)[0-9]{2}$")]
    for start in starts[:_MAX_SECTION_BREAKS]:
        records = [batch.get_record(row) for row in range(start, min(start + MAX_TITLE_LINES + 3, len(line_numbers)))]
        if _is_table_start(records, columns, layout):
            return int(start)
    return None


def _is_table_start(records: list[Record], numeric_columns: list[int], layout: Layout) -> bool:
    """Return whether `records` are any titles, then other names over `numeric_columns`, then rows."""
    title_count = next((index for index, record in enumerate(records) if len(record.nonempty_cells) > 1), len(records))
    if title_count > (0 if layout.is_legacy else MAX_TITLE_LINES) or title_count > len(records) - 2:
        return False
    header, *rows = records[title_count:]
    if not any(map(is_number, rows[0].cells)):
        return False
    cells = [header.cells[index].strip().casefold() for index in numeric_columns]
    if numbers := list(filter(is_number, header.cells)):
        is_new = not layout.is_legacy and title_count > 0 and len(set(numbers)) == len(numbers) > 1
        return is_new and all(map(is_year, numbers)) and not any(map(is_year, rows[0].cells))
    names = set(filter(is_text, cells))
    if names <= {name.strip().casefold() for name in layout.headers}:
        return False
    if len(names) == len(cells) > 1:
        return True
    # One word in a numeric column could be a stray cell, so a narrower table needs a title or rows of its own width.
    width = max(index for index, cell in enumerate(header.cells) if cell.strip()) + 1
    is_narrower = width <= numeric_columns[-1] and len(rows) > 1 and not any("".join(row.cells[width:]) for row in rows)
    is_complete = len(names) == len(list(filter(None, cells)))
    return not layout.is_legacy and is_complete and (is_narrower or title_count > 0)
