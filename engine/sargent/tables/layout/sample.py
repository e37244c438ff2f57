"""The column types that the leading records show, and how each record compares with them."""

import re
from collections import Counter
from itertools import pairwise

from sargent.tables.batches import Record
from sargent.tables.type_inference.dates import is_date
from sargent.tables.type_inference.numbers import is_number, is_text, is_unformatted_number

MAX_INSPECTED_COLUMNS = 300
_FRACTION = re.compile(r"^-?[0-9]+[.,][0-9]+$", re.MULTILINE)


def is_comment(record: Record) -> bool:
    first_cell = record.cells[0].lstrip()
    return first_cell.startswith(("#", "//")) and not first_cell.startswith("#N/A")


def is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(?:1[89]|20)[0-9]{2}|2100", cell.strip()))


def is_mostly_numeric(record: Record) -> bool:
    return 2 * sum(map(is_number, record.nonempty_cells)) > len(record.nonempty_cells)


def starts_table(records: list[Record], min_numbers: int = 2) -> bool:
    """Return whether `records` are a header, then rows of one width with numbers in `min_numbers` common columns."""
    header, *rows = records
    if len(rows) < 2 or any(is_number(cell) and not is_year(cell) for cell in header.cells):
        return False
    widths = {len(row.cells) for row in rows}
    if len(header.nonempty_cells) < 2 or len(widths) > 1 or 2 * len(header.cells) < max(widths):
        return False
    columns = zip(*(row.cells[:MAX_INSPECTED_COLUMNS] for row in rows), strict=True)
    return sum(all(map(is_number, cells)) and not is_year(cells[0]) for cells in columns) >= min_numbers


def _find_first_table_rows(records: list[Record]) -> list[Record]:
    """Return the rows under the first header that is not part of a small block of metadata, or none."""
    # A header has no decimal fraction, which one search tells faster than a test of each cell.
    candidates = [index for index, record in enumerate(records[:-3]) if not _FRACTION.search("\n".join(record.cells))]
    starts = [index for index in candidates if starts_table(records[index : index + 4])]
    for start, stop in pairwise([*starts, len(records)]):
        width = len(records[start + 1].cells)
        rows = [record for record in records[start + 1 : stop] if len(record.cells) == width]
        if 4 * len(rows) >= max(Counter(len(record.cells) for record in records[start:]).values()):
            return rows if 10 * len(rows) >= len(records) else []
    return []


def infer_column_count(records: list[Record]) -> int:
    """Return the width of the first table, although the lines of metadata around it may outnumber its rows."""
    return _select_common_width(_find_first_table_rows(records) or records)


def _select_common_width(records: list[Record]) -> int:
    counts = Counter(len(record.cells) for record in records)
    if common_widths := [width for width, count in counts.items() if count >= max(3, len(records) // 5)]:
        return max(common_widths, key=lambda width: width * counts[width])
    return max(counts, key=lambda width: (counts[width] * min(width, 2.5), width > 1), default=0)


def _compute_monotonic_differences(record: Record, column_indices: list[int]) -> list[float] | None:
    """Return the differences along the numbers of `record`, or None unless they are strictly monotonic."""
    cells = [record.cells[index].strip() for index in column_indices]
    if not all(map(is_unformatted_number, cells)):
        return None
    steps = [b - a for a, b in pairwise(float(cell.replace(",", ".")) for cell in cells)]
    return steps if all(step > 0 for step in steps) or all(step < 0 for step in steps) else None


class LayoutSample:
    """The leading non-empty records of a file. The later ones, `rows`, are assumed to be data."""

    def __init__(self, records: list[Record], layout_version: int) -> None:
        self.records, self.layout_version, self.is_legacy = records, layout_version, layout_version == 1
        uncommented = [record for record in records if not is_comment(record)] or records
        body = uncommented if self.is_legacy else _find_first_table_rows(uncommented) or uncommented
        self.column_count = _select_common_width(body)
        rows = [record for record in body if len(record.cells) == self.column_count]
        self.rows = rows[len(rows) // 2 :][:40]
        self.numeric_columns: list[int] = []
        self.date_columns: list[int] = []
        self.nonempty_column_count = 0
        for index in range(min(self.column_count, MAX_INSPECTED_COLUMNS)):
            cells = [row.cells[index] for row in self.rows if row.cells[index].strip()]
            texts = list(filter(is_text, cells))
            self.nonempty_column_count += bool(cells)
            if sum(map(is_number, cells)) > len(texts):
                self.numeric_columns.append(index)
            elif 2 * sum(map(is_date, texts)) > len(cells):
                self.date_columns.append(index)
        self.first_dense_index = next((index for index, record in enumerate(records) if self.is_dense(record)), 0)
        # Sparse rows of data can precede the first dense record.
        self.first_data_index = self.first_dense_index
        while self.first_data_index and self.is_data(records[self.first_data_index - 1]):
            self.first_data_index -= 1

    def find_numbers(self, record: Record) -> list[int]:
        """Return the indices of the numeric columns in which `record` has a number."""
        cells = {index: record.cells[index] for index in self.numeric_columns if index < len(record.cells)}
        return [index for index, cell in cells.items() if is_number(cell) and not cell.isalpha()]

    def count_texts(self, record: Record) -> int:
        """Count the numeric columns in which `record` has text."""
        return sum(is_text(record.cells[index]) for index in self.numeric_columns if index < len(record.cells))

    def is_dense(self, record: Record) -> bool:
        if len(record.cells) != self.column_count or (is_comment(record) and not self.is_data(record)):
            return False
        nonempty_count = sum(bool(cell.strip()) for cell in record.cells[:MAX_INSPECTED_COLUMNS])
        return nonempty_count >= max(0.6 * self.nonempty_column_count, min(2, self.nonempty_column_count))

    def is_data(self, record: Record) -> bool:
        if len(record.cells) != self.column_count or record.cells[0].startswith("# "):
            return False
        has_date = any(is_date(record.cells[index]) for index in self.date_columns)
        return has_date or len(self.find_numbers(record)) >= max(1, self.count_texts(record))

    def is_truncated_row(self, index: int) -> bool:
        """Return whether the record at `index`, above a table without a header, is a row of the wrong width."""
        record = self.records[index]
        if is_comment(record) or len(record.cells) == self.column_count or not is_mostly_numeric(record):
            return False
        shape = (str(self.column_count), str(len(self.records) - self.first_data_index))
        is_size_line = len(record.cells) <= 2 and any(cell in shape for cell in record.nonempty_cells)
        is_like_row = index == self.first_data_index - 1 and abs(len(record.cells) - self.column_count) == 1
        return not self.count_texts(record) and not is_size_line and (is_like_row or index == 0)

    def is_mostly_text(self, record: Record) -> bool:
        date_cells = [record.cells[index] for index in self.date_columns if index < len(record.cells)]
        text_count = self.count_texts(record) + sum(map(is_text, date_cells))
        return not any(map(is_date, date_cells)) and text_count > len(self.find_numbers(record))

    def is_numeric_header(self, record: Record) -> bool:
        """Return whether the numbers of `record` are names, such as years or wavelengths, unlike the rows."""
        indices = self.find_numbers(record)
        steps = _compute_monotonic_differences(record, indices)
        rows = [row for row in self.rows if row is not record]
        if not indices or not rows or steps is None:
            return False
        names = [record.cells[index].strip() for index in indices]
        cells = [row.cells[index].strip() for row in rows for index in indices if is_number(row.cells[index])]
        monotonic_count = sum(_compute_monotonic_differences(row, indices) is not None for row in self.rows)
        are_rows_unordered = 4 * monotonic_count < len(self.rows)
        if all(map(is_year, names)):
            return 4 * sum(map(is_year, cells)) < len(cells) or (len(names) > 2 and are_rows_unordered)
        if len(names) >= 8 and are_rows_unordered:
            return True
        if self.count_texts(record):
            return len(names) > 2 or (len(names) == 2 and is_text(record.cells[self.numeric_columns[0]]))
        if any(_compute_monotonic_differences(row, indices) == steps for row in rows):
            return False
        are_rows_fractional = 5 * sum(not cell.lstrip("-").isdigit() for cell in cells) >= 4 * len(cells)
        is_index = all(map(str.isdigit, names)) and (len(names) > 2 or (names[0] == "0" and steps == [1]))
        is_evenly_spaced = len({round(step, 6) for step in steps}) == 1
        return (is_evenly_spaced and len(names) >= 5) or (is_index and are_rows_fractional)

    def has_row_names(self, rows: list[Record]) -> bool:
        """Return whether the first cells of `rows` are distinct names or integers."""
        names = [row.cells[0].strip() for row in rows if len(row.cells) == self.column_count]
        return all(name.isdigit() or not is_number(name) for name in names) and len(set(names)) == len(names) > 1

    def align_header(self, record: Record, rows: list[Record]) -> list[str] | None:
        """Return one header for each column, or None if `record` does not fit `rows`."""
        cells = record.cells
        if cells[0] == "#" and len(cells) == self.column_count + 1:
            cells = cells[1:]
        elif cells[0].startswith("# ") and not cells[0].startswith("# of"):
            cells = [cells[0][2:], *cells[1:]]
        if len(cells) >= self.column_count:
            return None if "".join(cells[self.column_count :]).strip() else cells[: self.column_count]
        if rows and len(rows[0].cells) == len(cells):
            return None
        if not any("".join(row.cells[len(cells) :]).strip() for row in rows):  # Trailing separators.
            return cells + [""] * (self.column_count - len(cells))
        # R omits the name of the column of row names.
        is_one_short = len(cells) == self.column_count - 1 and not is_comment(record)
        return ["", *cells] if is_one_short and self.has_row_names(rows) else None
