"""Typing of a whole table: by inference, with the user's overrides, or by a schema that was fitted earlier."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from sargent.compute.progress import raise_if_cancelled
from sargent.diagnostics import Diagnostic
from sargent.errors import InputError
from sargent.formatting import quote_excerpt
from sargent.tables.schema import NO_OVERRIDES, ColumnSchema, SchemaOverrides, parse_type_spec
from sargent.tables.table import Column, Table
from sargent.tables.type_inference import messages
from sargent.tables.type_inference.missing_codes import detect_missing_codes, detect_null_labels
from sargent.tables.type_inference.numbers import CURRENCY_SIGNS, OTHER_SEPARATOR
from sargent.tables.type_inference.parsing import parse_column
from sargent.tables.type_inference.rules import (
    ColumnSample,
    build_declared_schema,
    infer_angle_period,
    infer_column_schema,
)
from sargent.tables.type_inference.scales import fold_label

type FittedSchemas = Mapping[str, ColumnSchema | None]
"""By column name. None leaves a column untyped, as all were in format 1."""

_MAX_COLUMN_DIAGNOSTICS = 4
_NUMBER_DIAGNOSTIC_CODES = ("invalid-numbers", "infinite-values", "mixed-units")
_MIN_COLUMNS_SHARING_CODE = 2


def infer_types(table: Table) -> Table:
    """Type every column of a table that was just read."""
    return _replace_columns(table, _infer_columns(table, NO_OVERRIDES), NO_OVERRIDES)


def override_schema(table: Table, overrides: SchemaOverrides) -> Table:
    """Return `table` typed with `overrides` in place of its own. Columns that they do not affect are shared.

    Raises
    ------
    InputError
        If `overrides` names an unknown column, or a type that none of a column's cells has.
    """
    if overrides == table.overrides:
        return table
    if overrides not in table.retyped_tables:
        for name in (*overrides.types, *overrides.missing_codes):
            if name not in table.overrides.types and name not in table.overrides.missing_codes:
                table.get_column(name)
        columns = [
            old if _get_column_overrides(old, overrides) == _get_column_overrides(old, table.overrides) else new
            for old, new in zip(table.columns, _infer_columns(table, overrides), strict=True)
        ]
        table.retyped_tables.clear()
        table.retyped_tables[overrides] = retyped = _replace_columns(table, columns, overrides)
        return retyped
    return table.retyped_tables[overrides]


def get_fitted_schemas(table: Table) -> FittedSchemas:
    """Return the schema of each column, by name."""
    return {column.name: column.fitted_schema for column in table.columns}


def restore_types(table: Table, schemas: FittedSchemas, overrides: SchemaOverrides) -> Table:
    """Type a saved analysis's table by its saved `schemas`.

    A column that was added since keeps its inferred type. Without any `schemas`, all columns are untyped.
    """
    columns = [
        column if schemas and column.name not in schemas else _conform_column(column.base, schemas, False)
        for column in table.columns
    ]
    return _replace_columns(table, columns, overrides)


def conform_table(table: Table, schemas: FittedSchemas, is_decimal_fixed: bool = False) -> Table:
    """Type new rows by fitted `schemas`. Each column's `events` replace the diagnostics about its cells.

    With `is_decimal_fixed`, the decimal separator that `table` was read with takes precedence over the fitted ones.
    """
    columns = {column.name: _conform_column(column.base, schemas, is_decimal_fixed) for column in table.columns}

    def is_current(diagnostic: Diagnostic) -> bool:
        column = columns.get(diagnostic.parameters.get("column", ""))
        if column is None or column.fitted_schema is None:
            return True
        if diagnostic.code == "ambiguous-decimal-separator":
            fitted_separator = column.schema.decimal_separator
            return not column.schema.is_grouped and fitted_separator not in (None, diagnostic.parameters["separator"])
        return diagnostic.code in ("infinite-values", "mixed-units") and column.kind == "number"

    diagnostics = _limit_column_diagnostics(list(filter(is_current, table.base.diagnostics)))
    return replace(table, columns=tuple(columns.values()), diagnostics=diagnostics, untyped=table.base)


def _conform_column(base: Column, schemas: FittedSchemas, is_decimal_fixed: bool) -> Column:
    raise_if_cancelled()
    if (schema := schemas.get(base.name)) is None:
        return base
    column = parse_column(base, schema, is_decimal_fixed)
    is_plain = schema.type in ("number", "date") and not (schema.has_invalid_cells or schema.unit)
    is_mostly_invalid = _count_invalid_cells(column) > len(base.raw_cells) - column.missing_count
    # Such a column holds something else now; left untyped, it is refused if it is a feature.
    return base if is_plain and base.kind != column.kind and is_mostly_invalid else column


def _count_invalid_cells(column: Column) -> int:
    return column.events["invalid"].cell_count if "invalid" in column.events else 0


def _get_column_overrides(column: Column, overrides: SchemaOverrides) -> tuple[str | None, tuple[str, ...], bool]:
    """Return the type that the user set, the given missing-value codes, and whether to detect more."""
    type_spec = overrides.types.get(column.name)
    if column.name in overrides.missing_codes:
        return type_spec, overrides.missing_codes[column.name], False
    declared_codes = column.declaration.missing_codes if column.declaration else ()
    codes = tuple(dict.fromkeys((*declared_codes, *overrides.common_missing_codes)))
    return type_spec, codes, overrides.detect_missing_codes and not declared_codes


def _infer_columns(table: Table, overrides: SchemaOverrides) -> list[Column]:
    samples, columns, detection_indices, null_labels = [], [], [], {}
    # A program that writes NA among numbers writes it among labels too.
    writes_nulls = any(column.base.kind == "number" and column.format_counts.get("marker") for column in table.columns)
    for index, column in enumerate(table.columns):
        raise_if_cancelled()
        type_spec, codes, detects_codes = _get_column_overrides(column, overrides)
        samples.append(ColumnSample(column.base, codes))
        columns.append(_type_column(samples[-1], type_spec))
        if detects_codes and columns[-1].type in ("number", "angle"):
            detection_indices.append(index)
        elif detects_codes and writes_nulls and columns[-1].type == "category" and column.format_counts["marker"]:
            null_labels[index] = detect_null_labels(columns[-1].get_categories()[1])
    detected_codes = _detect_table_codes({index: columns[index] for index in detection_indices}) | null_labels
    ordinal_schemas = dict.fromkeys(column.schema for column in columns if column.schema.scale)
    for index, column in enumerate(columns):
        schema = column.schema
        if codes := detected_codes.get(index, ()):
            schema = replace(schema, missing_codes=(*schema.missing_codes, *codes), detected_codes=codes)
        elif schema.scale:
            schema = _extend_levels(schema, list(ordinal_schemas))
        if schema is not column.schema:
            column = parse_column(column.base, schema)
        values = column.values if schema.type == "number" and not schema.is_declared else None
        if values is not None and (period := infer_angle_period(samples[index], values, schema.unit)):
            column = parse_column(column.base, replace(schema, type="angle", period=period))
        columns[index] = column
    return columns


def _type_column(sample: ColumnSample, type_spec: str | None) -> Column:
    base, declaration = sample.column, sample.column.declaration
    if type_spec:
        schema = replace(build_declared_schema(sample, *parse_type_spec(type_spec)), is_declared=True)
    elif declaration and declaration.type and (declaration.type != "ordinal" or len(declaration.levels) > 1):
        schema = replace(build_declared_schema(sample, declaration.type, declaration.levels), is_declared=True)
    else:
        schema = infer_column_schema(sample)
    column = parse_column(base, replace(schema, missing_codes=sample.missing_codes) if sample.missing_codes else schema)
    if not _count_invalid_cells(column):
        return column
    if type_spec and column.missing_count == len(base.raw_cells):
        example = quote_excerpt(column.events["invalid"].first_cell)
        raise InputError(f"{base.name} cannot have the type {type_spec}: no cell fits it, such as {example}.")
    return replace(column, fitted_schema=replace(column.schema, has_invalid_cells=True))


def _detect_table_codes(columns: Mapping[int, Column]) -> dict[int, tuple[str, ...]]:
    def detect_codes(column: Column, known_codes: Sequence[float]) -> list[float]:
        raise_if_cancelled()
        is_amount = any(map(column.format_counts.get, "%" + CURRENCY_SIGNS)) or not column.is_unformatted
        is_amount |= column.type == "angle" or "bound" in column.events
        return [] if column.values is None else detect_missing_codes(column.values, column.name, is_amount, known_codes)

    codes = {index: detect_codes(column, ()) for index, column in columns.items()}
    column_counts = Counter(code for column_codes in codes.values() for code in column_codes if code)
    if shared_codes := [code for code, count in column_counts.items() if count >= _MIN_COLUMNS_SHARING_CODE]:
        codes = {index: sorted({*codes[index], *detect_codes(columns[index], shared_codes)}) for index in columns}
    return {index: tuple(repr(code).removesuffix(".0") for code in codes[index]) for index in codes}


def _extend_levels(schema: ColumnSchema, table_schemas: Sequence[ColumnSchema]) -> ColumnSchema:
    """Take the levels of a column that has all of this one's and more, so that one answer has one rank."""
    levels = set(map(fold_label, schema.levels))
    supersets = [other for other in table_schemas if levels < set(map(fold_label, other.levels))]
    supersets = [other for other in supersets if other.scale == schema.scale]
    return replace(schema, levels=max((other.levels for other in supersets), key=len)) if supersets else schema


def _replace_columns(table: Table, columns: Sequence[Column], overrides: SchemaOverrides) -> Table:
    columns_by_name = {column.name: column for column in columns}
    diagnostics, reported_names = [], set()
    for diagnostic in table.base.diagnostics:
        column = columns_by_name.get(diagnostic.parameters.get("column", ""))
        if column is None or _is_diagnostic_current(diagnostic, column):
            diagnostics.append(diagnostic)
            if column is not None and diagnostic.code == "invalid-numbers":
                reported_names.add(column.name)
    for column in columns:
        if "invalid" in column.events and column.name not in reported_names:
            diagnostics.append(messages.report_invalid_cells(column.name, column.type, *column.events["invalid"]))
    all_diagnostics = (*_limit_column_diagnostics(diagnostics), *_iter_schema_diagnostics(columns))
    return replace(table, columns=tuple(columns), diagnostics=all_diagnostics, untyped=table.base, overrides=overrides)


def _is_diagnostic_current(diagnostic: Diagnostic, column: Column) -> bool:
    """Return whether a diagnostic about an untyped column still holds for the typed `column`."""
    if column.fitted_schema is None:
        return True
    if diagnostic.code == "numbers-read-as-text":
        return column.kind == "text" and not column.is_type_declared
    if diagnostic.code == "invalid-numbers":
        return column.type in ("number", "angle") and _count_invalid_cells(column) == diagnostic.parameters["count"]
    return column.kind == "number" or diagnostic.code not in _NUMBER_DIAGNOSTIC_CODES


def _limit_column_diagnostics(diagnostics: Sequence[Diagnostic]) -> tuple[Diagnostic, ...]:
    codes = (*_NUMBER_DIAGNOSTIC_CODES, "numbers-read-as-text", "invalid-cells")
    omitted = set([index for index, item in enumerate(diagnostics) if item.code in codes][_MAX_COLUMN_DIAGNOSTICS:])
    if len(omitted) < 2:
        return tuple(diagnostics)
    retained = (diagnostic for index, diagnostic in enumerate(diagnostics) if index not in omitted)
    return (*retained, messages.report_omitted_diagnostics(len(omitted)))


def _check_assumed_grouping(column: Column) -> Diagnostic | None:
    """Report 1.234 kg read as 1234 kg without evidence. The reader reports the same for numbers without a unit."""
    schema, base = column.schema, column.base
    is_assumed = schema.is_grouped and schema.decimal_separator is None and base.format_counts["assumed separator"]
    if not is_assumed or base.kind == "number":
        return None
    separator = OTHER_SEPARATOR[base.decimal_separator]
    cells = (cell for cell in base.get_texts(np.arange(min(len(base.raw_cells), 1_000))) if separator in cell)
    example = next(cells, f"1{separator}234")
    return messages.report_ambiguous_separator(column.name, 1, example, separator, base.decimal_separator)


def _iter_schema_diagnostics(columns: Sequence[Column]) -> Iterator[Diagnostic]:
    """Yield one diagnostic for each kind of interpretation, with all the columns that it applies to."""
    yield from islice(filter(None, map(_check_assumed_grouping, columns)), 1)
    coded = [column for column in columns if column.schema.detected_codes and "code" in column.events]
    for codes in dict.fromkeys(column.schema.detected_codes for column in coded):
        group = [column for column in coded if column.schema.detected_codes == codes]
        cell_count = sum(column.events["code"].cell_count for column in group)
        yield messages.report_missing_codes([column.name for column in group], list(codes), cell_count)
    for event, report in (
        ("bound", messages.report_bounds),
        ("flag", messages.report_flags),
        ("conversion", messages.report_unit_conversions),
    ):
        if group := [column for column in columns if event in column.events]:
            cell_count = sum(column.events[event].cell_count for column in group)
            yield report([column.name for column in group], cell_count, group[0].events[event].first_cell)
