"""Inference of each column's kind and format from the statistics of all its cells."""

from collections.abc import Iterator

import pyarrow as pa

from sargent.diagnostics import Diagnostic
from sargent.tables.batches import BatchStream, ColumnDeclaration
from sargent.tables.schema import ColumnKind
from sargent.tables.storage.cells import SourceCells
from sargent.tables.table import Column
from sargent.tables.type_inference import messages
from sargent.tables.type_inference.numbers import CURRENCY_SIGNS, OTHER_SEPARATOR
from sargent.tables.type_inference.scanning import MAX_DISTINCT_TEXTS, CellStatistics

_NO_CELLS = SourceCells([])


def infer_columns(
    stream: BatchStream, names: dict[int, str], statistics: list[CellStatistics]
) -> tuple[dict[int, Column], str, list[Diagnostic]]:
    """Infer the format of some columns of a stream that has been read.

    Parameters
    ----------
    stream : BatchStream
    names : dict
        The name of each column to infer, by its index in `stream`.
    statistics : list of CellStatistics
        One for each column of `stream`.

    Returns
    -------
    columns : dict
        A `Column` without rows for each key of `names`.
    decimal_separator : str
        The file's decimal separator, used for the columns whose cells leave theirs open.
    diagnostics : list of Diagnostic
    """
    options = stream.get_resolved_options()
    proven = {i: "." if i in stream.decimal_point_columns else infer_decimal_separator(statistics[i]) for i in names}
    votes = [vote for i, vote in proven.items() if vote and _infer_column_kind(statistics[i], vote) == "number"]
    decimal = options.decimal or max(",." if options.separator == ";" else ".,", key=votes.count)
    is_certain = options.decimal or (set(votes) == {decimal} and decimal != options.separator)
    columns, ambiguous_indices = {}, []
    diagnostics: list[Diagnostic] = []
    for index, name in names.items():
        header, counts = name if options.header_row == 0 else stream.headers[index], statistics[index].counts
        counts["assumed separator"] = int(not (proven[index] or is_certain))
        counts["native"] += index in stream.decimal_point_columns
        declaration = stream.declarations.get(index)
        column = columns[index] = _infer_column(name, header, statistics[index], proven[index] or decimal, declaration)
        diagnostics += _iter_column_diagnostics(column, statistics[index], stream.line_noun)
        is_point_usual = decimal == "." and (options.separator == "," or not counts["whole"])
        is_ambiguous = counts[",?"] or (counts[".?"] and not is_point_usual)
        if column.kind == "number" and is_ambiguous and counts["assumed separator"]:
            ambiguous_indices.append(index)
    for index in ambiguous_indices[:1]:
        separator = "," if statistics[index].counts[",?"] else "."
        _, cell = statistics[index].first_occurrences[separator + "?"]
        diagnostic = messages.report_ambiguous_separator(names[index], len(ambiguous_indices), cell, separator, decimal)
        diagnostics.insert(0, diagnostic)
    return columns, decimal, diagnostics


def infer_decimal_separator(statistics: CellStatistics) -> str | None:
    """Return the decimal separator that a column's own cells show, or None."""
    counts = statistics.counts
    if counts["."] != counts[","]:
        return "." if counts["."] > counts[","] else ","
    # A column that writes 1045 without a thousands separator does not have one in 1.234.
    if counts["ungrouped"] and not counts["decorated"] and bool(counts[".?"]) != bool(counts[",?"]):
        return "." if counts[".?"] else ","
    return None


def _count_numbers(statistics: CellStatistics, decimal_separator: str) -> int:
    return statistics.sum_counts("whole", ".?", ",?", decimal_separator)


def _is_digit_identifier(statistics: CellStatistics) -> bool:
    """Return whether the cells are zero-padded, or have more digits than a float64 holds."""
    counts = statistics.counts
    is_padded = counts["padded"] and (len(statistics.integer_lengths) == 1 or 2 * counts["padded"] >= counts["whole"])
    has_fractions = statistics.sum_counts(".", ",", ".?", ",?", "exponent")
    return not has_fractions and bool(is_padded or 2 * counts["long"] > counts["whole"])


def _infer_column_kind(statistics: CellStatistics, decimal_separator: str) -> ColumnKind:
    number_count, word_count = _count_numbers(statistics, decimal_separator), statistics.counts["word"]
    filled_count = number_count + word_count
    has_few_words = word_count <= max(2, filled_count // 5) or len(statistics.distinct_texts) <= MAX_DISTINCT_TEXTS
    if number_count > word_count and has_few_words and not _is_digit_identifier(statistics):
        return "number"
    return "date" if statistics.counts["date"] > 0.8 * filled_count else "text"


def _infer_column(
    name: str, header: str, statistics: CellStatistics, decimal: str, declaration: ColumnDeclaration | None
) -> Column:
    kind, other = _infer_column_kind(statistics, decimal), OTHER_SEPARATOR[decimal]
    day_first_lead = statistics.counts["day first"] - statistics.counts["month first"]
    day_first = day_first_lead > 0 if day_first_lead else decimal == ","
    is_unformatted = not statistics.sum_counts("decorated", other + "?")
    lossless_type = None
    if kind == "number" and is_unformatted and not statistics.sum_counts("marker", "infinite", "word", "padded", other):
        if statistics.sum_counts(decimal, decimal + "?", "exponent"):
            lossless_type = pa.float64()
        elif not statistics.counts["long"]:
            lossless_type = pa.int64()
    return Column(
        name,
        header,
        kind,
        _NO_CELLS,
        None,
        0,
        decimal,
        lossless_type,
        is_unformatted,
        day_first,
        statistics.counts,
        declaration,
    )


def _iter_column_diagnostics(column: Column, statistics: CellStatistics, line_noun: str) -> Iterator[Diagnostic]:
    if column.lossless_type is not None:
        return
    counts, number_count = statistics.counts, _count_numbers(statistics, column.decimal_separator)

    def locate_cells(*keys: str) -> tuple[str, int, str, int, str]:
        first = min(statistics.first_occurrences[key] for key in keys if counts[key])
        return column.name, statistics.sum_counts(*keys), line_noun, *first

    if column.kind == "text" and number_count >= counts["word"] > 0 and not _is_digit_identifier(statistics):
        yield messages.report_text_column(*locate_cells("word"))
    if column.kind != "number":
        return
    if statistics.sum_counts("word", other := OTHER_SEPARATOR[column.decimal_separator]):
        yield messages.report_invalid_numbers(*locate_cells("word", other))
    if counts["infinite"]:
        yield messages.report_infinite_values(*locate_cells("infinite"))
    signs = [sign for sign in "%" + CURRENCY_SIGNS if counts.get(sign)]
    if len(signs) > 1 or 0 < counts["%"] < number_count:
        yield messages.report_mixed_units(column.name, signs)
