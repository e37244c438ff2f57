"""Column types, the fitted schema of a column, and the user's overrides. Imports no heavy library."""

import csv
import io
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self, cast

from sargent.errors import InputError
from sargent.formatting import format_number

type ColumnKind = Literal["number", "text", "date"]
type ColumnType = Literal["number", "ordinal", "duration", "angle", "date", "time", "category", "boolean", "text"]
type DateEncoding = Literal["text", "year", "yyyymmdd", "serial", "unix-seconds", "unix-milliseconds"]

COLUMN_TYPES: Mapping[ColumnType, ColumnKind] = frozendict(
    {
        "number": "number",
        "category": "text",
        "boolean": "text",
        "ordinal": "number",
        "date": "date",
        "time": "date",
        "duration": "number",
        "angle": "number",
        "text": "text",
    }
)
"""Each type, and the kind of data that a column of that type holds."""


@dataclass(frozen=True)
class ColumnSchema:
    """Everything needed to parse a cell of a column as the fitted cells were parsed."""

    type: ColumnType
    is_declared: bool = False
    """Whether the user or the file set `type`."""
    missing_codes: tuple[str, ...] = ()
    """Cells that count as missing. A code that is a number matches every spelling of that number."""
    detected_codes: tuple[str, ...] = ()
    """The subset of `missing_codes` that was inferred."""
    unit: str = ""
    has_multipliers: bool = False
    """Whether the suffixes k, M and B multiply a number."""
    levels: tuple[str, ...] = ()
    """Of an ordinal, in ascending order; level i has the value i + 1. Of a boolean, false and true."""
    scale: str = ""
    """The built-in scale that ordered `levels`, if any."""
    period: float = 0.0
    """Of an angle: 360 or 2π."""
    decimal_separator: str | None = None
    """None if no fitted cell had a fractional part."""
    is_grouped: bool = False
    """Whether a fitted cell had a point or a comma as a thousands separator."""
    day_first: bool | None = None
    """The order in 1/2/2020. None if no fitted cell had that form."""
    date_encoding: DateEncoding = "text"
    is_hours_first: bool = False
    """Whether the duration 1:30 is in hours and minutes, rather than minutes and seconds."""
    has_numeric_labels: bool = False
    """Whether the categories are numbers, so that 1.0 is 1 and NA is missing."""
    has_mixed_formats: bool = False
    """Whether the fitted cells showed both decimal separators or both day orders. New cells then prove neither."""
    has_invalid_cells: bool = False

    def format_value(self, value: float, digits: int = 4) -> str:
        """Format a value of the column, or a mean of values: "84 g", "1:02:30", "Agree" or "359°"."""
        if not math.isfinite(value):
            return format_number(value)
        if self.type == "ordinal":
            return self.levels[min(max(round(value), 1), len(self.levels)) - 1]
        if self.type == "duration":
            return _format_duration(value)
        if self.type == "time":
            return _format_duration(round(value * 86_400) % 86_400).zfill(8).removesuffix(":00")
        unit = "°" if self.period == 360 else self.unit
        return f"{format_number(value, digits)}{unit if unit in ('', '°') else ' ' + unit}"


def _format_duration(seconds: float) -> str:
    hundredths = round(abs(seconds) * 100) if abs(seconds) < 600 else round(abs(seconds)) * 100
    minutes, hundredths = divmod(hundredths, 6_000)
    return f"{'-' if seconds < 0 else ''}{minutes // 60}:{minutes % 60:02}:{hundredths / 100:05.2f}".removesuffix(".00")


@dataclass(frozen=True)
class SchemaOverrides:
    """The user's changes to the inferred schema.

    Parameters
    ----------
    types : mapping
        By column name, a key of `COLUMN_TYPES` or ``"ordinal:LOW,...,HIGH"``.
    missing_codes : mapping
        By column name, the codes that replace all others of that column. An empty sequence keeps every value.
    common_missing_codes : sequence
        Codes of every column that is not in `missing_codes`.
    detect_missing_codes : bool
    """

    types: Mapping[str, str] = frozendict()
    missing_codes: Mapping[str, tuple[str, ...]] = frozendict()
    common_missing_codes: tuple[str, ...] = ()
    detect_missing_codes: bool = True

    def __post_init__(self) -> None:
        for type_spec in self.types.values():
            parse_type_spec(type_spec)
        vars(self).update(
            types=frozendict(self.types),
            missing_codes=frozendict({name: _normalize_codes(codes) for name, codes in self.missing_codes.items()}),
            common_missing_codes=_normalize_codes(self.common_missing_codes),
        )

    def with_type(self, name: str, type_spec: str | None) -> Self:
        """Return a copy that sets the type of column `name`. None restores the inferred type."""
        return replace(self, types=_replace_item(self.types, name, type_spec))

    def with_missing_codes(self, name: str, codes: Iterable[str] | None) -> Self:
        """Return a copy that sets the missing-value codes of column `name`. None restores the detected codes."""
        normalized_codes = None if codes is None else _normalize_codes(codes)
        return replace(self, missing_codes=_replace_item(self.missing_codes, name, normalized_codes))


def _replace_item[T](items: Mapping[str, T], key: str, value: T | None) -> dict[str, T]:
    return {name: item for name, item in {**items, key: value}.items() if item is not None}


def _normalize_codes(codes: Iterable[str | float] | str | float) -> tuple[str, ...]:
    sequence = [codes] if isinstance(codes, str) or not isinstance(codes, Iterable) else codes
    return tuple(dict.fromkeys(text for code in sequence if (text := str(code).strip())))


def split_values(text: str) -> tuple[str, ...]:
    """Split a comma-separated list, in which a value that contains a comma is in double quotes."""
    values = next(csv.reader([" ".join(text.split())], skipinitialspace=True), [])
    return tuple(value.strip() for value in values if value.strip())


def join_values(values: Iterable[str]) -> str:
    """Invert `split_values`."""
    csv.writer(buffer := io.StringIO(), lineterminator="").writerow(values)
    return buffer.getvalue()


def format_ordinal_type(levels: Iterable[str]) -> str:
    """Return the entry of `SchemaOverrides.types` for an ordinal with `levels` in ascending order."""
    return f"ordinal:{join_values(levels)}"


def parse_type_spec(type_spec: str) -> tuple[ColumnType, tuple[str, ...]]:
    """Split an entry of `SchemaOverrides.types` into the type and its levels."""
    name, colon, level_list = str(type_spec).partition(":")
    if name not in COLUMN_TYPES or (colon and name != "ordinal"):
        raise InputError(f"The type must be one of {', '.join(COLUMN_TYPES)} or ordinal:LOW,…,HIGH, not {type_spec}.")
    levels = split_values(level_list)
    if colon and not 2 <= len(levels) == len(set(levels)):
        raise InputError(f"An ordinal needs at least two levels, each listed once, not {type_spec}.")
    return cast(ColumnType, name), levels


NO_OVERRIDES = SchemaOverrides()
