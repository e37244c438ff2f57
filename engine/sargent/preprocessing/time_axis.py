"""The time axis of a table: a date column, or date parts such as year, month, day and hour."""

import re
from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats
from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing.column_names import has_rate_word, tokenize_column_name
from sargent.tables.table import Column, Table

_PARTS = (
    ("weekday", "weekday|wday|dow|day ?of ?(the )?week|week day|wochentag", 0, 7),
    ("yearday", "doy|yday|day ?of ?(the )?year|julian day", 0, 366),
    ("week", "week( ?of ?year)?|wk|woche|semaine|semana", 0, 53),
    ("quarter", "quarter|qtr|quartal|trimestre", 1, 4),
    ("day", "day( ?of ?(the )?month)?|dd|dy|da|tag|jour|d[ií]a|giorno|dag", 1, 31),
    ("month", "month|mo|mon|mnth|mm|monat|mois|m[eê]s|mese|maand", 1, 12),
    ("year", "year|yr|yy|yyyy|jahr|ann[eé]e|a[nñ]o|anno|jaar", 0, 2200),
    ("hour", "hour( ?of ?(the )?day)?|hr|hh|stunde|heure|hora|ora|uur", 0, 24),
    ("minute", "minute|minuto|min|mn|mm", 0, 59),
    ("second", "second|sec|ss", 0, 60),
)
"""The name, the pattern of the column name, and the range of each date part."""
_PART_PATTERNS = [
    (part, re.compile(rf"(?:(.*?) )??(?:{pattern})(?: number| no| utc)?(?P<suffix> \w+)?"), low, high)
    for part, pattern, low, high in _PARTS
]
_CALENDAR_PARTS = frozenset({"year", "month", "day", "yearday"})
_MINOR_PARTS = frozenset({"weekday", "minute", "second"})
_MONTH_NUMBERS = {
    name: j
    for j, name in enumerate(["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"], 1)
}
_MAX_PART_LEVELS = 366
_DEFAULT_YEAR = 2000
"""For date parts without a year. It is a leap year, so that every day of the month is valid."""


@dataclass(frozen=True, eq=False)
class TimeAxis:
    name: str
    column_names: tuple[str, ...]
    epoch_days: Floats
    """Days since 1970, of shape (n_rows,), with NaN for a missing value."""


def find_time_axis(table: Table) -> TimeAxis | None:
    """Return the first date column with any time of day beside it, or else the first group of date parts."""
    groups = find_date_parts(table)
    dates, times = ([c for c in table.columns if c.type == name] for name in ("date", "time"))
    if dates:
        columns, days = [dates[0]], dates[0].get_epoch_days()
        if not np.nanmax(days % 1, initial=0):
            clock_parts = {part: c for part, c in groups.get("", {}).items() if part in ("hour", "minute", "second")}
            columns += times[:1] or clock_parts.values()
            days = days + (times[0].get_epoch_days() if times else _sum_days(clock_parts))
    elif parts := next((parts for parts in groups.values() if not _CALENDAR_PARTS.isdisjoint(parts)), None):
        columns, days = list(parts.values()), _join_date_parts(parts)
    else:
        return None
    names = tuple(column.name for column in columns)
    return TimeAxis(", ".join(names), names, days)


def find_date_parts(table: Table) -> dict[str, dict[str, Column]]:
    """Return the columns that together give a date, by the common stem of their names and then by part."""
    groups: dict[str, dict[str, Column]] = {}
    for column in table.columns:
        for stem, part in match_date_parts(column):
            if groups.setdefault(stem, {}).setdefault(part, column) is column:
                break
    has_date = any(column.type == "date" for column in table.columns)

    def is_date(stem: str, parts: dict[str, Column]) -> bool:
        if len(parts.keys() - _MINOR_PARTS) > 1 and not _CALENDAR_PARTS.isdisjoint(parts):
            # `day temperature` and `month temperature` are measurements, but `year sold` and `month sold` are not.
            return "*" not in stem or "year" in parts
        # Beside a date column one part suffices, unless it is an abbreviation such as `mm` or `hr`.
        return has_date and not stem and any(len(column.name) > 3 or part == "day" for part, column in parts.items())

    return {stem: parts for stem, parts in groups.items() if is_date(stem, parts)}


def match_date_parts(column: Column) -> list[tuple[str, str]]:
    """Return each (stem, date part) that fits `column`. The stem is the rest of the name, with * before a suffix."""
    tokens, matches = tokenize_column_name(column.name), []
    if column.kind == "date" or column.is_type_declared or has_rate_word(tokens) or re.search(r"\d", column.name):
        return []
    for part, pattern, low, high in _PART_PATTERNS:
        if (match := pattern.fullmatch(" ".join(tokens))) is None:
            continue
        stem = (match[1] or "") + (f" *{match['suffix']}" if match["suffix"] else "")
        sample = _get_part_values(column)[sample_stratified_indices(len(column.raw_cells), 2_000)]
        sample = sample[~np.isnan(sample)]
        if column.type == "category" and not len(sample) and part in ("day", "weekday"):
            return [(stem, "weekday")]
        is_valid = (sample == np.rint(sample)) & (sample >= low) & (sample <= high)
        if part == "year":
            is_valid &= (sample < 100) | (sample >= 1000)
        if len(sample) and is_valid.mean() >= 0.98:
            matches.append((stem, part))
    return matches


def get_calendar_period(column: Column) -> int:
    """Return 24 for a column of hours of the day, 12 for one of months, and 0 for any other."""
    periods = {"hour": 24, "month": 12}
    # A short name such as `hr` or `mm` is too ambiguous without other date parts.
    parts = [part for stem, part in match_date_parts(column) if "*" not in stem and len(column.name) > 3]
    return max((periods.get(part, 0) for part in parts), default=0)


def _get_part_values(column: Column) -> Floats:
    if column.values is not None:
        return column.values
    codes, names = column.get_categories()
    if len(names) > _MAX_PART_LEVELS:
        return np.full(len(codes), np.nan)
    # Zero-padded numbers are read as text.
    numbers = (float(name) if name.isdecimal() else _MONTH_NUMBERS.get(name[:3].casefold(), np.nan) for name in names)
    return np.array([*numbers, np.nan])[codes]


def _sum_days(parts: dict[str, Column]) -> Floats | int:
    """Convert the parts that have a fixed length to days from the start of the month or year."""
    days_per_unit = {"hour": 1 / 24, "minute": 1 / 1_440, "second": 1 / 86_400}
    days = sum(_get_part_values(parts[part]) * length for part, length in days_per_unit.items() if part in parts)
    for part, length in ({"day": 1} if "month" in parts else {"yearday": 1, "week": 7, "day": 1}).items():
        if part in parts:
            return days + (_get_part_values(parts[part]) - 1) * length
    return days


def _join_date_parts(parts: dict[str, Column]) -> Floats:
    row_count = len(next(iter(parts.values())).raw_cells)
    years = _get_part_values(parts["year"]) if "year" in parts else np.full(row_count, float(_DEFAULT_YEAR))
    # Two-digit years follow POSIX: 69 to 99 are in the twentieth century.
    months = 12 * (np.where(years < 100, (years - 69) % 100 + 1969, years) - 1970)
    if "month" in parts:
        months += _get_part_values(parts["month"]) - 1
    elif "quarter" in parts and parts.keys().isdisjoint({"yearday", "week"}):
        months += 3 * (_get_part_values(parts["quarter"]) - 1)
    is_valid = np.abs(months) < 1e6
    month_starts = np.where(is_valid, months, 0).astype(np.int64).astype("datetime64[M]").astype("datetime64[D]")
    return np.where(is_valid, month_starts.astype(np.int64), np.nan) + _sum_days(parts)
