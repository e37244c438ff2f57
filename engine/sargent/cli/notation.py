"""Parsing and formatting of the command line's lists of column names and row ranges."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from sargent.errors import InputError


def format_name_list(names: Sequence[str]) -> list[str]:
    """Return the values of a repeatable flag: one list, or one name each if a list would need quotes."""
    return list(names) if not names or any("," in name or '"' in name for name in names) else [",".join(names)]


def parse_name_list(text: str, known: Collection[str]) -> list[str]:
    """Parse comma-separated names, quoted as in CSV. One known name needs no quotes, even if it has a comma."""
    if text in known:
        return [text]
    line = " ".join(text.split())
    return [name.strip() for name in next(csv.reader([line], skipinitialspace=True), []) if name.strip()]


def format_row_ranges(row_indices: Iterable[int]) -> str:
    """Format zero-based `row_indices` as one-based ranges, such as "3,7-9"."""
    spans = []
    for _, pairs in groupby(enumerate(sorted(row_indices)), lambda pair: pair[1] - pair[0]):
        numbers = [row + 1 for _, row in pairs]
        spans.append(f"{numbers[0]}-{numbers[-1]}" if len(numbers) > 1 else str(numbers[0]))
    return ",".join(spans)


def parse_row_ranges(text: str, row_count: int) -> frozenset[int]:
    """Parse one-based ranges, such as "3,7-9", into zero-based row indices."""
    row_indices: set[int] = set()
    for span in filter(None, text.replace(" ", "").split(",")):
        if not (match := re.fullmatch(r"([0-9]{1,18})(?:-([0-9]{1,18}))?", span)):
            raise InputError(f"Rows are written as in 3,7-9, not as {span}.")
        first, last = int(match[1]), int(match[2] or match[1])
        if not 1 <= first <= last <= row_count:
            raise InputError(f"There is no row {span}: rows run from 1 to {row_count}.")
        row_indices.update(range(first - 1, last))
    return frozenset(row_indices)
