"""Parsing of a column's cells by a schema. The result for a cell does not depend on the other rows."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.parallel import DEFAULT_CHUNK_SIZE, map_chunks
from sargent.tables.arrow_arrays import cast_to_strings, make_string_array, match_regex, to_arrow, to_floats, to_numpy
from sargent.tables.schema import COLUMN_TYPES, ColumnSchema
from sargent.tables.storage.cells import DictionaryChunk
from sargent.tables.table import CellEvent, Column, normalize_labels
from sargent.tables.type_inference import numbers, scales
from sargent.tables.type_inference.dates import decode_numeric_dates, parse_epoch_days
from sargent.tables.type_inference.durations import parse_durations
from sargent.tables.type_inference.quantities import parse_quantities
from sargent.tables.type_inference.scanning import is_numeric_type

# What happened to a cell, by its index here.
_EVENTS = ("", "invalid", "code", "bound", "flag", "conversion")
_INVALID, _CODE, _BOUND, _FLAG, _CONVERSION = range(1, len(_EVENTS))
# A dash in place of the cents: CHF 12.- or 12,- €.
_WHOLE_PRICE_PATTERN = "^([^-−–(]*[0-9])[.,][-–]{1,2}([^0-9]*)$"

type _CellParser = Callable[[pa.Array], tuple[Floats, Indexes | int]]
"""Parses distinct trimmed cells to values, with NaN where it fails, and gives the event of each."""


def parse_column(base: Column, schema: ColumnSchema, is_decimal_fixed: bool = False) -> Column:
    """Return the untyped column `base`, typed by `schema`.

    `base` keeps its decimal separator and its order of day and month where its own cells prove them, and the
    former also if `is_decimal_fixed`.
    """
    kind = COLUMN_TYPES[schema.type]
    if schema.type == "number" and not schema.missing_codes and _is_fully_parsed(base, schema, is_decimal_fixed):
        return replace(base, fitted_schema=schema, untyped=base)
    column = replace(base, kind=kind, values=None, fitted_schema=schema, untyped=base)
    if kind == "text":
        return _parse_labels(column)
    if kind == "date":
        column = replace(column, day_first=_choose_day_order(base, schema))
        counts = base.format_counts
        is_clean = counts["word"] == counts["date"] and not any(counts[key] for key in ("whole", ".", ",", ".?", ",?"))
        if base.kind == "date" and is_clean and schema.date_encoding == "text" and not schema.missing_codes:
            return column  # Dates are parsed on first use.
    choose_decimal = partial(_choose_decimal_separator, base, schema, is_decimal_fixed)
    values, events = _parse_values(column, choose_decimal)
    if kind == "date" and schema.date_encoding != "text":
        days = decode_numeric_dates(values, schema.date_encoding)
        values, events = days, np.where(np.isnan(days) > np.isnan(values), _INVALID, 0 if events is None else events)
    if schema.type == "time":
        values = values % 1
    missing_count = base.missing_count if values is base.values else int(np.count_nonzero(np.isnan(values)))
    finish_column = partial(replace, column, missing_count=missing_count, events=_summarize_events(base, events))
    return finish_column(values=values) if kind == "number" else finish_column(parsed_days=values)


def _is_fully_parsed(base: Column, schema: ColumnSchema, is_decimal_fixed: bool) -> bool:
    """Return whether the values of `base` stand as they are, which saves time in a wide table."""
    if base.values is None or base.lossless_type is None or base.missing_count:
        return False
    separator = "." if base.format_counts.get(".?") else ","
    return _choose_decimal_separator(base, schema, is_decimal_fixed, separator) == base.decimal_separator


def _choose_day_order(base: Column, schema: ColumnSchema) -> bool:
    is_proven = base.format_counts["day first"] != base.format_counts["month first"] and not schema.has_mixed_formats
    return base.day_first if is_proven or schema.day_first is None else schema.day_first


def _choose_decimal_separator(base: Column, schema: ColumnSchema, is_fixed: bool, separator: str) -> str:
    """Return the decimal separator for a cell such as 1.234, whose only separator is `separator`."""
    counts = base.format_counts
    if counts["native"]:
        return "."
    if schema.has_mixed_formats and schema.decimal_separator and not is_fixed:
        return schema.decimal_separator
    if is_fixed or counts["."] != counts[","]:
        return base.decimal_separator
    if separator == schema.decimal_separator:
        return separator
    if schema.is_grouped or schema.decimal_separator is None:
        return numbers.OTHER_SEPARATOR[separator]
    return base.decimal_separator


def _parse_values(column: Column, choose_decimal: Callable[[str], str]) -> tuple[Floats, Indexes | None]:
    base, schema = column.base, column.schema
    arrow_type, counts = base.raw_cells.type, base.format_counts
    if pa.types.is_duration(arrow_type) and schema.type in ("duration", "number"):
        ticks_per_second = np.timedelta64(1, "s") / np.timedelta64(1, arrow_type.unit)
        return to_floats(base.raw_cells.select_rows().cast(pa.int64())) / ticks_per_second, None
    if schema.type == "ordinal":
        # An exact spelling takes precedence, in case two levels differ only in case.
        ranks = {fold(level): rank for fold in (_fold_level, str) for rank, level in enumerate(schema.levels, 1)}
        return _parse_cells(column, lambda cells: (_map_labels(cells, partial(_rank_label, schema, ranks)), 0))
    if schema.type == "duration" and not is_numeric_type(arrow_type):
        return _parse_cells(column, lambda cells: (parse_durations(cells, schema.is_hours_first), 0))
    if column.kind == "date" and schema.date_encoding == "text":
        return _parse_cells(column, lambda cells: (parse_epoch_days(cells, column.day_first), 0))

    decimal = choose_decimal("." if counts[".?"] else ",")
    other = numbers.OTHER_SEPARATOR[decimal]
    has_separators = any(counts[key] for key in (".", ",", ".?", ",?"))
    is_reusable = base.values is not None and (decimal == base.decimal_separator or not has_separators)
    values, events = base.values if is_reusable else None, None
    if values is not None and not base.is_unformatted and (values < 0).any():
        # An untyped column takes the dash of 12.- for a trailing minus sign.
        price_mask = np.concatenate(base.map_cells(partial(match_regex, pattern=_WHOLE_PRICE_PATTERN)))
        values = np.where(price_mask, np.abs(values), values) if price_mask.any() else values
    # A generated column has no counts, so only their missing cells tell whether there is anything to parse.
    is_complete = not base.missing_count or (counts and not (counts["word"] or counts["marker"] or counts[other]))
    if values is None or not (is_complete or is_numeric_type(arrow_type)):
        values, events = _parse_cells(column, partial(_parse_numbers, schema, decimal, choose_decimal), values)
    if schema.missing_codes:
        code_mask = np.isin(values, _parse_codes(schema))
        values = np.where(code_mask, np.nan, values)
        events = np.where(code_mask, np.int8(_CODE), np.int8(0) if events is None else events)
    return values, events


def _parse_numbers(
    schema: ColumnSchema, decimal: str, choose_decimal: Callable[[str], str], cells: pa.Array
) -> tuple[Floats, Indexes]:
    cells = pc.replace_substring_regex(cells, _WHOLE_PRICE_PATTERN, r"\1\2")
    values = numbers.parse_formatted_numbers(cells, decimal)
    events = np.zeros(len(cells), np.int8)
    # A bare number with the other decimal separator is invalid, as in an untyped column.
    word_mask = np.isnan(values) & np.isnan(numbers.parse_formatted_numbers(cells, numbers.OTHER_SEPARATOR[decimal]))
    if word_mask.any():
        words = cells.filter(to_arrow(word_mask))
        parsed = parse_quantities(words, schema, choose_decimal)
        values[word_mask] = parsed.values
        masks = [parsed.is_bound, parsed.is_converted, parsed.is_flagged]
        events[word_mask] = np.select(masks, [_BOUND, _CONVERSION, _FLAG], 0)
        if schema.period == 360:
            values[word_mask] = np.fmax(parsed.values, _map_labels(words, scales.get_compass_degrees))
    return values, events


def _parse_cells(column: Column, parse: _CellParser, known_values: Floats | None = None) -> tuple[Floats, Indexes]:
    """Parse the cells whose `known_values` are NaN, or all cells, each distinct cell of a chunk once."""
    row_count = len(column.raw_cells)
    values = np.full(row_count, np.nan) if known_values is None else known_values.copy()
    events = np.zeros(row_count, np.int8)

    def parse_chunk(start: int, stop: int) -> None:
        if not (mask := np.isnan(values[start:stop])).any():
            return
        cells = column.raw_cells.select_rows(slice(start, stop) if mask.all() else start + np.flatnonzero(mask))
        encoded = cast_to_strings(cells).dictionary_encode()
        distinct, indices = numbers.normalize_cells(normalize_labels(encoded.dictionary)), to_numpy(encoded.indices)
        parsed, parsed_events = parse(distinct)
        failed_mask, code_mask = ~np.isfinite(parsed), _find_codes(distinct, column.schema)
        failure_events = np.where(numbers.find_missing_cells(distinct) | np.isinf(parsed), 0, _INVALID)
        values[start:stop][mask] = np.where(failed_mask | code_mask, np.nan, parsed)[indices]
        events[start:stop][mask] = np.select([code_mask, failed_mask], [_CODE, failure_events], parsed_events)[indices]

    # Each chunk compiles the patterns again, which is most of the work if few cells are distinct.
    is_repetitive = any(isinstance(chunk, DictionaryChunk) for chunk in column.raw_cells.chunks[:1])
    map_chunks(parse_chunk, row_count, DEFAULT_CHUNK_SIZE * (8 if is_repetitive else 1))
    # Sharing the untyped values halves the memory of a column whose missing cells were all just missing.
    is_unchanged = known_values is not None and np.array_equal(np.isnan(values), np.isnan(known_values))
    return known_values if known_values is not None and is_unchanged else values, events


def _parse_codes(schema: ColumnSchema) -> Floats:
    """Return the values of the missing-value codes with either decimal separator. NaN stands for a word."""
    codes = make_string_array(schema.missing_codes)
    return np.concatenate([numbers.parse_formatted_numbers(codes, separator) for separator in ".,"])


def _find_codes(labels: pa.Array, schema: ColumnSchema) -> Mask:
    if not schema.missing_codes:
        return np.zeros(len(labels), bool)
    mask = to_numpy(pc.is_in(labels, value_set=make_string_array(schema.missing_codes)))
    if schema.type in ("number", "angle") or schema.date_encoding != "text":  # These are compared once parsed.
        return mask
    return mask | np.isin(numbers.parse_formatted_numbers(labels, "."), _parse_codes(schema))


def _map_labels(labels: pa.Array, parse_label: Callable[[str], float]) -> Floats:
    return np.array([parse_label(label) for label in labels.to_pylist()], float)


def _fold_level(label: str) -> str:
    return scales.fold_label(_strip_zero_fraction(label))


def _rank_label(schema: ColumnSchema, ranks: dict[str, int], label: str) -> float:
    """Return the 1-based rank of `label`. A level of `schema.scale` that was not fitted is interpolated."""
    if rank := ranks.get(label) or ranks.get(_fold_level(label)):
        return rank
    if not schema.scale or scales.is_opt_out(label) or math.isnan(score := scales.score_label(label, schema.scale)):
        return math.nan
    scores = np.array([scales.score_label(level, schema.scale) for level in schema.levels])
    return float(np.count_nonzero(scores < score) + np.count_nonzero(scores <= score) + 1) / 2


def _strip_zero_fraction(label: str) -> str:
    whole, separator, fraction = label.replace(",", ".").partition(".")
    return whole if separator and whole.lstrip("-").isdigit() and fraction in ("0", "00") else label


def _parse_labels(column: Column) -> Column:
    base, schema = column.base, column.schema
    if base.kind == "text" and not (schema.missing_codes or schema.has_numeric_labels or schema.type == "boolean"):
        return column  # Labels are encoded on first use.
    codes, labels = replace(base, kind="text", values=None).get_categories()
    code_mask = _find_codes(make_string_array(labels), schema)
    indices_by_label: dict[str, int] = {}
    new_codes = np.full(len(labels) + 1, -1, np.int32)  # The last is for the code -1.
    for index in np.flatnonzero(~code_mask).tolist():
        if label := _normalize_label(labels[index], schema):
            new_codes[index] = indices_by_label.setdefault(label, len(indices_by_label))
    events = np.append(np.where(code_mask, _CODE, 0), 0).astype(np.int8)[codes]
    row_codes: Labels = new_codes[codes]
    missing_count = int(np.count_nonzero(row_codes < 0))
    categories = row_codes, list(indices_by_label)
    return replace(
        column, parsed_categories=categories, missing_count=missing_count, events=_summarize_events(base, events)
    )


def _normalize_label(label: str, schema: ColumnSchema) -> str:
    """Return the category of `label`, or "" if it is missing."""
    if schema.type != "boolean" and not schema.has_numeric_labels:
        return label
    label = "" if label in numbers.MISSING_MARKERS else _strip_zero_fraction(label)
    value = scales.BOOLEAN_VALUES.get(label.casefold())
    return schema.levels[value] if schema.type == "boolean" and value is not None else label


def _summarize_events(base: Column, events: Indexes | None) -> dict[str, CellEvent]:
    summary: dict[str, CellEvent] = {}
    if events is None or not events.any():
        return summary
    for index, event in enumerate(_EVENTS[1:], 1):
        if count := int(np.count_nonzero(mask := events == index)):
            first_row = int(mask.argmax())
            summary[event] = CellEvent(count, first_row, base.get_texts(np.array([first_row]))[0].strip())
    return summary
