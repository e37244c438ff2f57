"""The flags `--type` and `--missing-code`, and their conversion to and from `SchemaOverrides`."""

from argparse import ArgumentParser, Namespace

from sargent.errors import InputError
from sargent.tables.schema import COLUMN_TYPES, SchemaOverrides, join_values, split_values
lazy from sargent.tables.table import Table

_NO_CODES = "none"


def add_schema_arguments(parser: ArgumentParser) -> None:
    """Add the flags that override the inferred schema."""
    add = parser.add_argument_group("column types").add_argument
    add("--type", action="append", metavar="COLUMN=TYPE", help=f"{', '.join(COLUMN_TYPES)} or ordinal:LOW,...,HIGH")
    help_text = f"values that mean missing; {_NO_CODES} turns the detection off"
    add("--missing-code", action="append", metavar="[COLUMN=]V1,V2", help=help_text)


def build_schema_overrides(arguments: Namespace, table: Table) -> SchemaOverrides:
    """Convert the parsed flags to overrides, resolving column names against `table`."""
    types = {}
    for text in arguments.type or ():
        name, type_spec = _split_assignment(text, table)
        if name is None:
            raise InputError(f"--type needs COLUMN=TYPE, as in zip=category, not {text}.")
        types[name] = type_spec
    codes: dict[str | None, tuple[str, ...]] = {}
    for text in arguments.missing_code or ():
        name, code_list = _split_assignment(text, table)
        if not (values := split_values(code_list)):
            raise InputError(f"--missing-code needs values or {_NO_CODES}, as in weight=0 or 98,99, not {text}.")
        codes[name] = codes.get(name, ()) + (() if code_list == _NO_CODES else values)
    column_codes = {name: values for name, values in codes.items() if name is not None}
    return SchemaOverrides(types, column_codes, codes.get(None, ()), _NO_CODES not in (arguments.missing_code or ()))


def _split_assignment(text: str, table: Table) -> tuple[str | None, str]:
    """Split COLUMN=VALUE. Either side may contain an equals sign, so the longest column name that fits is taken."""
    if "=" not in text or text.startswith('"'):
        return None, text
    names = [column.name for column in table.columns if text.startswith(column.name + "=")]
    name = max(names, key=len) if names else table.get_column(text.partition("=")[0]).name
    return name, text[len(name) + 1 :]


def format_schema_flags(overrides: SchemaOverrides) -> list[str]:
    """Return the arguments that `build_schema_overrides` converts to `overrides`."""
    flags = [("--type", f"{name}={type_spec}") for name, type_spec in overrides.types.items()]
    flags += [("--missing-code", _NO_CODES)] * (not overrides.detect_missing_codes)
    if overrides.common_missing_codes:
        flags.append(("--missing-code", _format_codes(overrides.common_missing_codes)))
    flags += [("--missing-code", f"{name}={_format_codes(codes)}") for name, codes in overrides.missing_codes.items()]
    return [part for flag, text in flags for part in ([f"{flag}={text}"] if text.startswith("-") else [flag, text])]


def _format_codes(codes: tuple[str, ...]) -> str:
    text = join_values(codes)
    # A leading quote tells a literal "none", or a code with an equals sign, from the syntax.
    return f'"",{text}' if text == _NO_CODES or "=" in text else text or _NO_CODES
