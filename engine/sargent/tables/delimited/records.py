"""A record-by-record parser, for the start of a file and for any block that Arrow would misread.

Arrow and `csv` both lose text around a misplaced quote, and neither splits at runs of spaces.
"""

import re
from collections.abc import Iterator
from functools import cache

from sargent.errors import InputError
from sargent.tables.batches import Record
from sargent.tables.options import MULTI_SPACE_SEPARATOR, WHITESPACE_SEPARATOR
from sargent.tables.source import count_lines
from sargent.tables.type_inference.numbers import is_number

LINE_PATTERN = re.compile(r"([^\r\n]*+)(?:\r\n?|\n)")
_LEADING_WHITESPACE = re.compile(r"[ \t]*")
_UNTERMINATED_QUOTE = re.compile(r' *"(?:[^"]++|"")*+\Z')
WHITESPACE_PATTERNS = {WHITESPACE_SEPARATOR: re.compile(r"[ \t]+"), MULTI_SPACE_SEPARATOR: re.compile(r"[ \t]{2,}|\t")}


class UnclosedQuoteError(InputError):
    """An unclosed quote. If more text could close it, `record_start` is the offset of its record."""

    def __init__(self, line_number: int, record_start: int | None = None) -> None:
        super().__init__(f"A quote that opens on line {line_number:,} is not closed; close it or remove it.")
        self.record_start = record_start


@cache
def _compile_cell_pattern(separator: str) -> re.Pattern[str]:
    """Compile a pattern whose groups are a quoted cell, an unquoted cell and the line break that ends a record."""
    if pattern := WHITESPACE_PATTERNS.get(separator):
        unquoted = r"[^ \t\r\n]*+" if separator == WHITESPACE_SEPARATOR else r"(?:[^ \t\r\n]| (?![ \t\r\n]))*+"
        return re.compile(rf'(?:"((?:[^"]++|"")*+)"|({unquoted}))(?:[ \t]*+(\r\n?|\n)|{pattern.pattern})')
    delimiter = re.escape(separator)
    return re.compile(rf'(?: *+"((?:[^"]++|"")*+)" *+|([^{delimiter}\r\n]*+))(?:(\r\n?|\n)|{delimiter})')


def _split_unquoted_line(line: str, separator: str) -> list[str]:
    pattern = WHITESPACE_PATTERNS.get(separator)
    return pattern.split(line.strip(" \t")) if pattern else line.split(separator)


def parse_records(text: str, separator: str, line_number: int = 1) -> Iterator[Record]:
    """Yield the records of `text`, which starts on `line_number` and ends with a line break."""
    offset = 0
    while match := LINE_PATTERN.match(text, offset):
        if '"' not in match[1] or (match[1].startswith("# ") and match[1].count('"') % 2):
            cells, end = _split_unquoted_line(match[1], separator), match.end()
        else:
            cells, end = _parse_quoted_record(text, offset, separator, line_number)
        lines = [match[1]] if end == match.end() else LINE_PATTERN.findall(text, offset, end)
        if len(lines) > 1 and _are_complete_rows([_split_unquoted_line(line, separator) for line in lines]):
            raise UnclosedQuoteError(line_number)
        yield Record(line_number, cells)
        offset, line_number = end, line_number + len(lines)


def _parse_quoted_record(text: str, start: int, separator: str, line_number: int) -> tuple[list[str], int]:
    """Return the cells of the record at offset `start`, and its end offset."""
    indent = _LEADING_WHITESPACE.match(text, start) if separator in WHITESPACE_PATTERNS else None
    cells = []
    for match in _compile_cell_pattern(separator).finditer(text, indent.end() if indent else start):
        quoted, unquoted, line_break = match.groups()
        if unquoted and unquoted.lstrip(" ").startswith('"'):
            is_unterminated = _UNTERMINATED_QUOTE.match(text, match.start())
            if is_unterminated or unquoted.count('"') == 1:
                line_number += count_lines(text[start : match.start()].encode())
                raise UnclosedQuoteError(line_number, start if is_unterminated else None)
        cells.append(unquoted if quoted is None else quoted.replace('""', '"'))
        if line_break:
            break
    return cells, match.end()


def _are_complete_rows(split_lines: list[list[str]]) -> bool:
    """Return whether the lines of a quoted cell are whole rows between two stray quotes, such as ditto marks."""
    if len(split_lines[0]) < 2 or any(len(cells) != len(split_lines[0]) for cells in split_lines):
        return False
    return any(all(map(is_number, column)) for column in zip(*split_lines, strict=True))
