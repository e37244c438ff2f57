"""Detection of the separator: the one that gives rows of one width and plausible cells.

A regular width alone is ambiguous: `4138,18;10,6` splits as evenly at its commas as at its semicolon.
"""

import re
from contextlib import suppress
from itertools import dropwhile

from sargent.diagnostics import Diagnostic
from sargent.tables import messages
from sargent.tables.batches import Record
from sargent.tables.delimited.records import LINE_PATTERN, WHITESPACE_PATTERNS, UnclosedQuoteError, parse_records
from sargent.tables.layout.sample import infer_column_count
from sargent.tables.options import WHITESPACE_SEPARATOR
from sargent.tables.type_inference.dates import is_date
from sargent.tables.type_inference.numbers import is_number, is_text

_FOREIGN_DELIMITER = re.compile(r'[;\t|]|^"|[",]$|,[^ ]')
_COMMENT_LINES = re.compile(r"(?<![^\r\n])(?:#|//)[^\r\n]*+(?:\r\n?|\n)")
_SPACED_NUMBERS = re.compile(r"[0-9] {2,}[-+.]?[0-9]|[.][0-9]+ [-+.]?[0-9]|[0-9] [-+]?[0-9]+ (?![0-9]{3})[-+.]?[0-9]")
_SAMPLE_CELLS = 600


def parse_leading_records(head: str, separator: str, first_line_number: int = 1) -> list[Record]:
    """Return the non-empty records before any unclosed quote, which is reported when the rows are read."""
    records: list[Record] = []
    with suppress(UnclosedQuoteError):
        parsed = parse_records(head, separator, first_line_number)
        records.extend(record for record in parsed if any(map(str.strip, record.cells)))
    return records


def detect_separator(head: str, decimal_separator: str | None) -> tuple[str, list[Diagnostic]]:
    """Detect the separator of the lines in `head`. For a single column it is one that does not occur."""
    if "#" in head or "//" in head:
        head = _COMMENT_LINES.sub("", head) or head
    candidates = [separator for separator in ("\t", ";", "|", ",", *WHITESPACE_PATTERNS) if separator in head]
    records = {separator: parse_leading_records(head, separator) for separator in candidates}
    scores = {separator: _score_separator(records[separator], separator) for separator in candidates}
    if _has_spaces_and_tabs(records):
        scores["\t"] = 0
    if scores.get("\t", 0) > 0.4:
        scores |= dict.fromkeys(WHITESPACE_PATTERNS, 0)
    best = max(scores, key=scores.__getitem__, default=",")
    if not scores.get(best):
        has_unquoted_commas = any(len(record.cells) > 1 for record in records.get(",", []))
        return (";" if has_unquoted_commas and ";" not in head else ","), []
    if best not in (",", WHITESPACE_SEPARATOR):
        return best, []
    return _disambiguate_single_number_column(head, best, records[best], decimal_separator)


def _has_spaces_and_tabs(records: dict[str, list[Record]]) -> bool:
    """Return whether tabs leave several numbers in a cell, and all whitespace together gives a regular table."""
    rows = [record for record in records.get("\t", []) if len(record.cells) > 1]
    if 2 * sum(any(map(_SPACED_NUMBERS.search, row.cells)) for row in rows) <= len(rows):
        return False
    line_numbers = range(rows[0].line_number, rows[-1].line_number + 1)  # A footer may have any width.
    return any(
        len({len(record.cells) for record in records[separator] if record.line_number in line_numbers}) == 1
        for separator in records.keys() & WHITESPACE_PATTERNS
    )


def detect_padding(records: list[Record], separator: str) -> str:
    """Return the foreign separator with which a spreadsheet has padded the ends of the lines, or ""."""
    last_cells = [record.cells[-1].strip() for record in records if len(record.cells) > 1]
    for padding in {",", ";"} - {separator}:
        stripped = [cell.rstrip(padding) for cell in last_cells[1:] if cell.endswith(padding)]
        is_common = 10 * len(stripped) > len(last_cells) or (last_cells and last_cells[0].endswith(padding))
        if is_common and not any(is_text(cell) and not is_date(cell) for cell in stripped):
            return padding
    return ""


def _disambiguate_single_number_column(
    head: str, separator: str, records: list[Record], decimal_separator: str | None
) -> tuple[str, list[Diagnostic]]:
    """Return `separator`, unless each line is one number, such as 4138,18 or 1 234, under an unsplit header."""
    lines = [line for line in LINE_PATTERN.findall(head) if line.strip()][:100]
    body = list(dropwhile(is_text, lines))
    if not body or sum(map(is_text, body)) > len(body) // 10:
        return separator, []
    column_count = infer_column_count(records)
    preamble = records[: len(lines) - len(body)]
    is_regular = all(len(record.cells) == column_count for record in records[len(preamble) :])
    if any(len(record.cells) == column_count for record in preamble) and (is_regular or separator == ","):
        return separator, []
    is_zero_padded = any(re.fullmatch("0[0-9]+", record.cells[-1]) for record in records)
    if preamble or is_zero_padded or decimal_separator == separator or not is_regular:
        return ";", []
    return separator, [messages.report_ambiguous_separator()]


def _score_separator(records: list[Record], separator: str) -> float:
    """Score from 0 to 1 the regularity of `records` and the plausibility of their cells."""
    column_count = infer_column_count(records)
    if column_count < 2:
        return 0.0
    rows = [record for record in records if len(record.cells) == column_count]
    step = max(1, len(rows) * min(column_count, 300) // _SAMPLE_CELLS)
    cells = [cell.strip() for row in rows[::step] for cell in row.cells[:300] if cell.strip()]
    if not cells:
        return 0.1
    regularity = len(rows) / sum(record.line_number >= rows[0].line_number for record in records)
    score = regularity * sum(map(_score_cell, cells)) / len(cells) * (len(rows) / len(records)) ** 0.5
    cells_above = [cell for record in records if record.line_number == rows[0].line_number - 1 for cell in record.cells]
    if any(map(is_number, rows[0].cells)) and any(map(_FOREIGN_DELIMITER.search, cells_above)):
        score *= 0.4  # The line above the numbers looks like a header with another separator.
    if separator in WHITESPACE_PATTERNS:
        # Prose has spaces too, so a table needs numbers.
        return 0.9 * score if any(map(is_number, cells)) else 0.0
    return score


def _score_cell(cell: str) -> float:
    if not is_text(cell) or is_date(cell):
        return 1.0
    return 0.1 if _FOREIGN_DELIMITER.search(cell) else 0.6
