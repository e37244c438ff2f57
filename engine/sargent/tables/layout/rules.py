"""The rules that find the header and classify the records under it. In each table, the first rule to match wins."""

import re

from sargent.tables.batches import Record
from sargent.tables.layout.sample import MAX_INSPECTED_COLUMNS, LayoutSample, is_comment, is_mostly_numeric, is_year
from sargent.tables.type_inference.dates import is_date
from sargent.tables.type_inference.numbers import is_number, is_text

_UNIT_PATTERN = re.compile(
    r"[(\[].*[)\]]|.*[%°µμ²³$€£/].*|[kmcnMG]?(?:m|g|s|[lL]|V|A|W|Wh|N|J|Hz|Pa|mol|bar)[23]?|-|[uU]nits?:?|"
    r"sec|min|h|hours?|days?|years?|K|C|F|t|in|ft|lbs?|oz|mph|rpm|ppm|ppb|psi|hPa|deg ?[CF]?|dB|USD|EUR|count"
)
_FUNCTION_WORDS = frozenset(["the", "of", "is", "are", "was", "were", "for", "with", "by", "and"])
_TYPE_NAME_PATTERN = re.compile(
    r"(?i)(?:u?int|float|str|datetime)[0-9]*|integer|real|double|numeric|number|decimal|string|text|char|object|"
    r"bool(?:ean)?|date|time|factor|category|categorical|nominal|ordinal|continuous|discrete|<\w+>"
)


def _find_header_below_long_metadata(sample: LayoutSample) -> int | None:
    """The first rows of data follow a record of text that is fuller than, or set apart from, the dense ones above."""
    records, first = sample.records, sample.first_dense_index
    start = next((index for index in range(first, len(records) - 2) if _are_rows(sample, records[index:][:3])), 0)
    while start > first + 1 and _is_subheader_of(sample, *records[start - 2 : start]):
        start -= 1
    if sample.is_legacy or start <= first + 1 or not sample.is_dense(header := records[start - 1]):
        return None
    names, above = set(header.nonempty_cells), records[first : start - 1]
    is_fullest = all(len(set(record.nonempty_cells)) < len(names) for record in above if sample.is_dense(record))
    is_set_apart = len(above[-1].cells) != sample.column_count or header.line_number > above[-1].line_number + 1
    is_header = sample.is_mostly_text(header) and not sample.find_numbers(header) and header.cells != above[0].cells
    is_complete = len(names) >= sample.nonempty_column_count
    is_under_numbers = len(names) > 2 and not any(
        sample.is_mostly_text(each) or sample.is_numeric_header(each) for each in above
    )
    is_distinct = (is_fullest and len(above) > 1) or (is_complete and (is_set_apart or is_under_numbers))
    return start - 1 if is_header and is_distinct else None


def _is_subheader_of(sample: LayoutSample, upper: Record, record: Record) -> bool:
    is_sparser = len(record.nonempty_cells) < len(upper.nonempty_cells) and sample.is_dense(upper)
    rules = (_is_horizontal_rule, _is_types_row, _is_units_row, _is_short_units_row)
    return any(rule(sample, record) for rule in rules) or (is_sparser and _is_unknown_units_row(sample, record))


def _are_rows(sample: LayoutSample, records: list[Record]) -> bool:
    min_numbers = min(2, len(sample.numeric_columns)) or 1
    return all(sample.is_dense(record) and len(sample.find_numbers(record)) >= min_numbers for record in records)


def _find_header_below_metadata(sample: LayoutSample) -> int | None:
    """Metadata can fill the table's width. The header is then a later record of text."""
    records, first = sample.records, sample.first_dense_index
    best = first
    for index, record in enumerate(records[first + 1 :][: min(40, (len(records) - first) // 2)], first + 1):
        numbers, current = sample.find_numbers(record), records[best]
        if numbers and numbers == sample.numeric_columns and sample.is_dense(record):
            break
        is_candidate = not numbers and sample.is_dense(record) and sample.is_mostly_text(record)
        if not is_candidate or record.cells == current.cells or _is_units_row(sample, record):
            continue
        is_separated = record.line_number > records[index - 1].line_number + 1 and index < 20
        is_fuller = len(set(record.nonempty_cells)) > len(set(current.nonempty_cells))
        follows_title = len(sample.numeric_columns) == sample.column_count <= 2 and " " in current.nonempty_cells[0]
        follows_key = current.cells[0].rstrip().endswith(":")
        follows_prose = not sample.is_legacy and _is_prose(current) and not _is_prose(record)
        follows_values = sample.layout_version > 2 and _is_header_below_values(sample, current, record)
        is_next = index == best + 1 and (is_fuller or follows_title or follows_values)
        if is_separated or follows_key or follows_prose or is_next:
            best = index
    return best if best != first else None


def _is_header_below_values(sample: LayoutSample, upper: Record, record: Record) -> bool:
    """Return whether `upper` has numbers that are no names, as a serial number is, and `record` names every column."""
    numbers = list(filter(is_number, upper.cells))
    is_sequence = len(numbers) > 2 and sample.is_numeric_header(upper)
    has_values = bool(numbers) and not is_sequence and not any(map(is_year, numbers))
    return has_values and len(set(record.nonempty_cells)) == sample.column_count


def _is_prose(record: Record) -> bool:
    """Return whether `record` is a sentence, which spaces can split into as many cells as the table has."""
    cells = record.nonempty_cells
    has_full_stop = cells[-1].endswith(".") and sum(cell.endswith(".") for cell in cells) == 1
    return len(cells) > 2 and " " not in "".join(cells) and (has_full_stop or not _FUNCTION_WORDS.isdisjoint(cells[1:]))


def _find_text_header(sample: LayoutSample) -> int | None:
    """The first dense record has text over the numeric columns, or no column is numeric."""
    record = sample.records[sample.first_dense_index]
    if sample.is_mostly_text(record) or not (sample.numeric_columns or sample.is_data(record)):
        return _find_header_below_metadata(sample) or sample.first_dense_index
    return None


def _find_numeric_header(sample: LayoutSample) -> int | None:
    """The first dense record is a sequence such as years, with no header above it."""
    index = sample.first_dense_index
    return index if sample.is_numeric_header(sample.records[index]) and not _has_header_above(sample, index) else None


def _find_header_above_data(sample: LayoutSample) -> int | None:
    """The record above the first row is a header that is sparse, commented out or of another width."""
    index = sample.first_data_index
    if not _has_header_above(sample, index):
        return None
    is_units_row = not sample.is_legacy and _is_units_row(sample, sample.records[index - 1])
    return index - 2 if is_units_row and _has_header_above(sample, index - 1) else index - 1


def _has_header_above(sample: LayoutSample, index: int) -> bool:
    if not index:
        return False
    record, rows = sample.records[index - 1], sample.records[index:]
    cells, nonempty_cells = record.cells, record.nonempty_cells
    if is_comment(record):
        headers = sample.align_header(record, rows)
        is_prose = headers is None or any(map(is_number, headers)) or ":" in cells[0]
        return not is_prose and (sample.column_count > 1 or len(cells[0].split()) <= 2)
    if len(nonempty_cells) == 1 and (cells[0].strip() or len(cells) != sample.column_count):
        is_one_short = sample.column_count == 2 and len(cells) == 1 and " " not in nonempty_cells[0]
        return is_one_short and 0 not in sample.numeric_columns and sample.has_row_names(rows)
    is_metadata = any((is_number(cell) and not is_year(cell)) or cell[-1] in ":=" for cell in nonempty_cells)
    if is_metadata and not sample.is_legacy and sample.align_header(record, rows) is None:
        return False
    has_names = not is_mostly_numeric(record) or all(map(is_year, filter(is_number, nonempty_cells)))
    return has_names and 2 * len(cells) > sample.column_count


HEADER_RULES = (
    _find_header_below_long_metadata,
    _find_text_header,
    _find_numeric_header,
    _find_header_above_data,
    _find_header_below_metadata,
)


def _is_row_of_categories(sample: LayoutSample) -> bool:
    """Return whether the first record of a table of text has values that recur in their own columns."""
    record = sample.records[sample.first_dense_index]
    if sample.is_legacy or sample.numeric_columns or len(record.cells) != sample.column_count:
        return False
    rows = [row.cells for row in sample.records if len(row.cells) == len(record.cells) and row.cells != record.cells]
    recurring_count = sum(bool(cell) and cell in column for cell, *column in zip(record.cells, *rows, strict=True))
    return recurring_count >= max(2, 2 / 3 * sample.column_count)


def find_header_index(sample: LayoutSample) -> int | None:
    """Return the index of the header in `sample.records`, or None if there is no header."""
    if _is_row_of_categories(sample):
        return None
    return next((index for rule in HEADER_RULES if (index := rule(sample)) is not None), None)


def _is_horizontal_rule(sample: LayoutSample, record: Record) -> bool:
    return bool(re.fullmatch(r"[-=+:| ]{3,}", "".join(record.cells))) and min(map(len, record.nonempty_cells)) > 1


def _get_subheader_cells(sample: LayoutSample, record: Record) -> list[str]:
    """Return the non-empty cells of the numeric columns, or none if `record` can be a row of data."""
    if len(record.cells) != sample.column_count or not sample.is_mostly_text(record) or sample.find_numbers(record):
        return []
    return [text for index in sample.numeric_columns if (text := record.cells[index].strip())]


def _get_unit_cells(sample: LayoutSample, record: Record) -> list[str]:
    """Return the cells of `_get_subheader_cells`, or none if another column has a name and not a unit."""
    typed_columns = {*sample.numeric_columns, *sample.date_columns}
    others = [cell for index, cell in enumerate(record.cells[:MAX_INSPECTED_COLUMNS]) if index not in typed_columns]
    has_name = any(is_text(cell) and not _UNIT_PATTERN.fullmatch(cell.strip()) for cell in others)
    return [] if has_name else _get_subheader_cells(sample, record)


def _is_units_row(sample: LayoutSample, record: Record) -> bool:
    if not sample.is_legacy and len(set(filter(_UNIT_PATTERN.fullmatch, record.nonempty_cells)) - {"-"}) > 1:
        record = record._replace(cells=["-" if cell == "1" else cell for cell in record.cells])  # No dimension.
    cells = _get_unit_cells(sample, record)
    texts = list(filter(is_text, cells))  # A dash is the unit of a ratio.
    return (
        2 * sum(bool(_UNIT_PATTERN.fullmatch(text)) for text in texts) >= len(cells if sample.is_legacy else texts) > 0
    )


def _is_unknown_units_row(sample: LayoutSample, record: Record) -> bool:
    """Different words over the numbers, none of which a row has."""
    texts = set(filter(is_text, _get_unit_cells(sample, record)))
    return len(texts) > 1 and not texts & {
        cell.strip() for row in sample.rows if row is not record for cell in row.cells
    }


def _is_short_units_row(sample: LayoutSample, record: Record) -> bool:
    """In aligned text, a column without a unit has no cell."""
    cells = record.nonempty_cells
    unit_count = sum(bool(_UNIT_PATTERN.fullmatch(cell)) for cell in cells)
    return len(record.cells) != sample.column_count and not any(map(is_number, cells)) and 2 * unit_count >= len(cells)


def _is_types_row(sample: LayoutSample, record: Record) -> bool:
    return bool(_get_subheader_cells(sample, record)) and all(map(_TYPE_NAME_PATTERN.fullmatch, record.nonempty_cells))


def _is_second_header(sample: LayoutSample, record: Record) -> bool:
    cells = _get_subheader_cells(sample, record)
    return len(set(filter(is_text, cells))) >= max(3, 0.75 * len(cells))


def _is_header_of_categories(sample: LayoutSample, record: Record) -> bool:
    """Under the header of a survey, the questions are none of the answers that recur in their columns."""
    if (
        not len(record.cells)
        == sample.column_count
        == sum(is_text(cell) and not is_date(cell) for cell in record.cells)
    ):
        return False
    rows = [row.cells for row in sample.records if row.line_number > record.line_number]
    columns = zip(record.cells, *(cells for cells in rows if len(cells) == sample.column_count), strict=True)
    is_new = [cell not in cells for cell, *cells in columns if 4 * len(set(cells)) <= len(cells)]
    return all(is_new) and len(is_new) >= (2 if sample.numeric_columns or sample.date_columns else 3)


def _is_row_without_values(sample: LayoutSample, record: Record) -> bool:
    """Words that no row has, and no number or date: how a logger says `Avg` or `Smp` for each column."""
    typed_columns = [*sample.numeric_columns, *sample.date_columns]
    if len(record.cells) != sample.column_count or sample.find_numbers(record) or any(map(is_date, record.cells)):
        return False
    words = [cell for index in typed_columns if is_text(cell := record.cells[index])]
    # Without dates, a name in another column may be that of a row whose measurements all failed.
    is_unnamed = bool(sample.date_columns) or len(words) == sum(map(is_text, record.cells[:MAX_INSPECTED_COLUMNS]))
    has_digit = any(re.search("[0-9]", record.cells[index]) for index in typed_columns)
    row_cells = {row.cells[index] for row in sample.rows if row is not record for index in typed_columns}
    return len(words) > 1 and is_unnamed and not has_digit and row_cells.isdisjoint(words)


# The description of the record, the rule, and the first layout version that has it.
SUBHEADER_RULES = (
    ("a rule", _is_horizontal_rule, 1),
    ("a row of types", _is_types_row, 2),
    ("a row of units", _is_units_row, 1),
    ("a row of units", _is_short_units_row, 2),
    ("a second header", _is_second_header, 1),
    ("a row of units", _is_unknown_units_row, 2),
    ("a second header", _is_header_of_categories, 2),
    ("a second header", _is_row_without_values, 3),
)


def classify_subheader(sample: LayoutSample, record: Record) -> str | None:
    """Return the description of the first of `SUBHEADER_RULES` that `record` matches, or None for a row of data."""
    rules = ((kind, rule) for kind, rule, version in SUBHEADER_RULES if version <= sample.layout_version)
    return next((kind for kind, rule in rules if rule(sample, record)), None)
