"""Diagnostics of table assembly and type inference."""

from sargent.diagnostics import Action, define_diagnostic
from sargent.formatting import format_count, format_list, quote_excerpt
from sargent.tables.batches import format_column_label
from sargent.tables.messages import CHANGE_READ_OPTIONS

_SEPARATOR_NAMES = {".": "point", ",": "comma"}


@define_diagnostic("ambiguous-decimal-separator", "warning", CHANGE_READ_OPTIONS)
def report_ambiguous_separator(column: str, column_count: int, cell: str, separator: str, decimal: str) -> str:
    others = f" and {column_count - 1:,} more" if column_count > 1 else ""
    return (
        f"In {format_column_label(column)}{others}, the {_SEPARATOR_NAMES[separator]} of {quote_excerpt(cell)} is "
        f"read as a {'decimal' if separator == decimal else 'thousands'} mark; if that is wrong, set the decimal "
        f"mark to a {'comma' if decimal == '.' else 'point'}."
    )


@define_diagnostic("numbers-read-as-text", "warning")
def report_text_column(column: str, count: int, line_noun: str, line_number: int, cell: str) -> str:
    return (
        f"Read {format_column_label(column)} as text: it has {format_count(count, 'cell')} with no number, such as "
        f"{quote_excerpt(cell)} on {line_noun} {line_number:,}."
    )


@define_diagnostic("invalid-numbers", "warning")
def report_invalid_numbers(column: str, count: int, line_noun: str, line_number: int, cell: str) -> str:
    subject = format_count(count, "cell that is not a number counts", "cells that are not numbers count")
    return _format_missing_cells(column, subject, count, f"{quote_excerpt(cell)} on {line_noun} {line_number:,}")


@define_diagnostic("infinite-values", "warning")
def report_infinite_values(column: str, count: int, line_noun: str, line_number: int, cell: str) -> str:
    subject = format_count(count, "infinite value counts", "infinite values count")
    return _format_missing_cells(column, subject, count, f"{quote_excerpt(cell)} on {line_noun} {line_number:,}")


def _format_missing_cells(column: str, subject: str, count: int, example: str) -> str:
    return f"In {format_column_label(column)}, {subject} as missing{', first' if count > 1 else ':'} {example}."


@define_diagnostic("mixed-units", "warning")
def report_mixed_units(column: str, signs: list[str]) -> str:
    units = " and ".join(signs) if len(signs) > 1 else "percentages and bare numbers"
    return f"The numbers in {format_column_label(column)} mix {units}; they are taken as written."


@define_diagnostic("column-diagnostics-omitted")
def report_omitted_diagnostics(count: int) -> str:
    return f"{count:,} more notes of this kind are not shown."


@define_diagnostic("invalid-cells", "warning")
def report_invalid_cells(column: str, column_type: str, count: int, row_index: int, cell: str) -> str:
    predicate = "not on its scale" if column_type == "ordinal" else f"not a valid {column_type}"
    subject = format_count(count, f"cell that is {predicate} counts", f"cells that are {predicate} count")
    return _format_missing_cells(column, subject, count, f"{quote_excerpt(cell)} in data row {row_index + 1:,}")


@define_diagnostic("missing-code", "warning", Action("keep-missing-codes", "Keep as values"))
def report_missing_codes(columns: list[str], codes: list[str], count: int) -> str:
    subject = "is repeated far from the other values, so it counts"
    if len(codes) > 1:
        subject = "are repeated far from the other values, so they count"
    if not any(map(str.isdigit, "".join(codes))):
        subject = "counts" if len(codes) == 1 else "count"
    return f"In {format_list(columns)}, {format_list(codes)} {subject} as missing ({format_count(count, 'cell')})."


@define_diagnostic("missing-code-applied")
def report_applied_codes(columns: list[str], count: int) -> str:
    return f"In {format_list(columns)}, {format_count(count, 'cell holds', 'cells hold')} a missing-value code."


@define_diagnostic("bounded-values")
def report_bounds(columns: list[str], count: int, cell: str) -> str:
    return (
        f"In {format_list(columns)}, {format_count(count, 'cell gives', 'cells give')} a limit, such as "
        f"{quote_excerpt(cell)}: a value below a limit counts as half of it (0 if it is not stated), and "
        "one above as the limit."
    )


@define_diagnostic("flagged-values")
def report_flags(columns: list[str], count: int, cell: str) -> str:
    return (
        f"In {format_list(columns)}, {format_count(count, 'number has', 'numbers have')} a footnote or flag, such as "
        f"{quote_excerpt(cell)}; the number is used."
    )


@define_diagnostic("units-converted")
def report_unit_conversions(columns: list[str], count: int, cell: str) -> str:
    return (
        f"In {format_list(columns)}, {format_count(count, 'cell is', 'cells are')} converted to the column's "
        f"commonest unit, such as {quote_excerpt(cell)}."
    )
