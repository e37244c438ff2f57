"""`sargent inspect`: how a file is read, and which columns would be clustered."""

from argparse import ArgumentParser, Namespace
from typing import Any

from sargent.cli import console
from sargent.cli.arguments.files import add_source_arguments, build_read_options
from sargent.cli.arguments.schema import add_schema_arguments, build_schema_overrides
from sargent.diagnostics import get_messages
from sargent.formatting import format_count, format_number
from sargent.preprocessing.options import PreprocessingOptions
lazy from sargent.preprocessing.column_summary import compute_min_mean_max
lazy from sargent.preprocessing.roles import RoleSuggestion, collect_role_diagnostics, suggest_roles
lazy from sargent.tables.reading import read_table
lazy from sargent.tables.retyping import override_schema
lazy from sargent.tables.table import Column

SUMMARY = "show how a file is read, and which columns would be clustered"


def add_arguments(parser: ArgumentParser) -> None:
    add_source_arguments(parser)
    add_schema_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print JSON")


def run_command(arguments: Namespace) -> None:
    table = read_table(arguments.file, build_read_options(arguments))
    table = override_schema(table, build_schema_overrides(arguments, table))
    suggestions = suggest_roles(table)
    columns = [_describe_column(column, suggestions[column.name]) for column in table.columns]
    diagnostics = [*table.diagnostics, *collect_role_diagnostics(table, PreprocessingOptions())]
    console.print_diagnostics(diagnostics)
    if arguments.json:
        console.print_json({"rows": table.row_count, "notes": get_messages(diagnostics), "columns": columns})
        return
    console.print_line(f"{table.name}: {format_count(table.row_count, 'row')}, {format_count(len(columns), 'column')}")
    console.print_line()
    cell_rows = [["column", "type", "role", "missing", "min", "mean", "max"]]
    for column, typed_column in zip(columns, table.columns, strict=True):
        statistics = [column.get(key) for key in cell_rows[0][4:]]
        texts = ["" if value is None else typed_column.schema.format_value(value) for value in statistics]
        cell_rows.append([column["name"], column["type"], column["role"], format_number(column["missing"]), *texts])
    console.print_table(cell_rows, "<<<>>>>")


def _describe_column(column: Column, suggestion: RoleSuggestion) -> dict[str, Any]:
    description: dict[str, Any] = {
        "name": column.name,
        "kind": column.kind,
        "type": column.type,
        "feature": suggestion.role == "feature",
        "role": suggestion.role,
        "reason": suggestion.reason,
        "missing": int(column.missing_count),
    }
    details = {"unit": column.schema.unit, "levels": column.schema.levels, "missing_codes": column.schema.missing_codes}
    description |= {key: value for key, value in details.items() if value}
    if column.values is not None:
        summary = compute_min_mean_max(column.values, column.schema.period)
        description["min"], description["mean"], description["max"] = summary or (None,) * 3
    return description
