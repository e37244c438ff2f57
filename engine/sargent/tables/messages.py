"""Diagnostics of the file readers and writers."""

from sargent.diagnostics import Action, Diagnostic, define_diagnostic
from sargent.formatting import format_count, quote_excerpt
from sargent.tables.batches import ParseDiagnostic, format_column_label

CHANGE_READ_OPTIONS = Action("change-read-options", "Reading options…")
_PARSE_TEMPLATES = {
    "empty-rows": "Skipped {rows} without any cell filled, {location}.",
    "comment-lines": "Skipped {lines} of comments, {location}.",
    "repeated-tabs": "Repeated tabs are read as one on {lines}, {location}.",
    "total-rows": "Skipped {rows} of totals under the table, {location}: {excerpt}.",
    "subtotal-rows": "Skipped {rows} of totals that add up other rows, {location}: {excerpt}.",
    "leading-total-rows": "Skipped {rows} of totals above the data, {location}: {excerpt}.",
    "separator-lines": "Skipped {lines} of only separators, {location}.",
    "repeated-headers": "Skipped {lines} of repeated headers, {location}.",
    "title-lines": "Skipped {lines} of titles between the rows, {location}: {excerpt}.",
    "trailing-remarks": "Ignored a remark after the last column on {lines}, {location}: {excerpt}.",
    "second-table": "Skipped a second table from {line}: {excerpt}. Set the header row to read it.",
    "footer-lines": "Skipped {lines} under the table, {location}: {excerpt}.",
}


def describe_parse_diagnostic(diagnostic: ParseDiagnostic, line_noun: str) -> Diagnostic:
    """Convert what the parser did to some lines into a diagnostic with the same code."""
    line = f"{line_noun} {diagnostic.first_line_number:,}"
    message = _PARSE_TEMPLATES[diagnostic.code].format(
        rows=format_count(diagnostic.line_count, "row"),
        lines=format_count(diagnostic.line_count, line_noun),
        line=line,
        location=f"{'on' if diagnostic.line_count == 1 else 'from'} {line}",
        excerpt=quote_excerpt(diagnostic.excerpt),
    )
    parameters = {"first_line_number": diagnostic.first_line_number, "line_count": diagnostic.line_count}
    action = CHANGE_READ_OPTIONS if diagnostic.code == "second-table" else None
    return Diagnostic(diagnostic.code, "info", message, parameters, action)


@define_diagnostic("encoding-assumed", action=Action("choose-encoding", "Choose the encoding…"))
def report_assumed_encoding() -> str:
    return "The text is read as Western (Windows-1252); set the encoding if letters look wrong."


@define_diagnostic("separator-ambiguous", "warning", action=CHANGE_READ_OPTIONS)
def report_ambiguous_separator() -> str:
    return "Each line could be one number, but was split into columns; set the separator to change that."


@define_diagnostic("sheet-selected", action=CHANGE_READ_OPTIONS)
def report_selected_sheet(sheet: str, sheet_count: int) -> str:
    return f"Read sheet {quote_excerpt(sheet)}, one of {sheet_count}; set the sheet to read another."


@define_diagnostic("preamble-skipped")
def report_preamble(line_noun: str, first: int, last: int, excerpt: str) -> str:
    lines = f"{line_noun} {first:,}" if first == last else f"{line_noun}s {first:,} to {last:,}"
    return f"Skipped {lines} above the table: {quote_excerpt(excerpt)}."


@define_diagnostic("no-header", action=CHANGE_READ_OPTIONS)
def report_no_header(line_noun: str, line_number: int) -> str:
    return f"There is no header: {line_noun} {line_number:,} is read as a row of data."


@define_diagnostic("numeric-header", action=CHANGE_READ_OPTIONS)
def report_numeric_header(line_noun: str, line_number: int) -> str:
    return f"The numbers on {line_noun} {line_number:,} are taken as column names; set the header row if not."


@define_diagnostic("subheader-skipped")
def report_subheader(line_noun: str, line_number: int, kind: str, excerpt: str) -> str:
    return f"Skipped {line_noun} {line_number:,}, {kind}: {quote_excerpt(excerpt)}."


@define_diagnostic("header-rows-joined", action=CHANGE_READ_OPTIONS)
def report_joined_header(line_noun: str, first: int, last: int) -> str:
    return f"The column names are joined from {line_noun}s {first:,} to {last:,}."


@define_diagnostic("formulas-uncalculated", "warning")
def report_uncalculated_formulas(cell_count: int, row_number: int) -> str:
    return (
        f"The sheet has {format_count(cell_count, 'formula')} with no stored result, from row {row_number:,}, read as "
        "missing; open the workbook in a spreadsheet program, recalculate it and save it."
    )


@define_diagnostic("row-names")
def report_row_names(column_count: int) -> str:
    return f"The header has one name too few, so the first of the {column_count:,} columns is unnamed."


@define_diagnostic("column-renamed")
def report_renamed_column(name: str, new_name: str) -> str:
    return f"The table already has a column {name}, so the added one is {new_name}."


@define_diagnostic("unsafe-cells", "warning")
def report_unsafe_cells(is_formula: bool, column: str, example: str) -> str:
    cells = f"cells such as {quote_excerpt(example)} in {format_column_label(column)}"
    effect = f"run {cells} as formulas" if is_formula else f"alter {cells}"
    return f"A spreadsheet would {effect}; export to xlsx to keep them as they are."
