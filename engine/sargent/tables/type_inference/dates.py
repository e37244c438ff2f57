"""Date patterns, and parsing of dates to days since 1970."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Floats
from sargent.compute.sampling import sample_stratified_indices
from sargent.tables.arrow_arrays import cast_to_strings, make_string_array, to_arrow, to_floats, to_numpy
from sargent.tables.schema import DateEncoding

_SERIAL_OF_1970 = 25_569  # In the date system of spreadsheets.
MONTH_ABBREVIATIONS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<name>{'|'.join(MONTH_ABBREVIATIONS)})(?:[a-z]{{0,4}}ber|r?uary|ch|il|e|y|ust|t)?[.]?"
_YEAR, _RECENT_YEAR = "(?P<year>[0-9]{4})", "(?P<year>(?:19|20)[0-9]{2})"
_SHORT_YEAR, _DAY = "(?P<year>[0-9]{4}|[0-9]{2})", "(?P<day>[0-9]{1,2})"
TIME_PATTERN = (
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::(?P<second>[0-9]{2}(?:[.][0-9]+)?))?(?: ?(?P<half>[ap])m)?"
    r"(?: ?(?:z|utc|gmt|(?P<zone>[-+][0-9]{2}):?(?P<zone_minute>[0-9]{2})?))?"
)
_CALENDAR_DATE_PATTERNS = (
    f"{_YEAR}[-/.](?P<month>[0-9]{{1,2}})[-/.]{_DAY}",
    f"(?P<first>[0-9]{{1,2}})[-/.](?P<next>[0-9]{{1,2}})[-/.]{_SHORT_YEAR}",
    f"{_RECENT_YEAR}[-/](?P<month>0[1-9]|1[0-2])",
    f"{_RECENT_YEAR}[- ]?q(?P<quarter>[1-4])",
    f"(?:{_DAY}[.]?[- ]?)?{_MONTH}[- ]?{_SHORT_YEAR}",
    f"{_MONTH} {_DAY},? {_YEAR}",
)
_DATETIME_PATTERNS = (*(f"{day}(?:(?:t|,? +){TIME_PATTERN})?" for day in _CALENDAR_DATE_PATTERNS), TIME_PATTERN)
DATE_PATTERN = "(?i)^(?:" + re.sub(r"\?P<\w+>", "?:", "|".join(_DATETIME_PATTERNS)) + ")$"
_OVER_TWELVE = "(?:1[3-9]|[23][0-9])"
NUMERIC_DATE_PATTERN = "^[0-9]{1,2}[-/.][0-9]{1,2}[-/.]"
DAY_FIRST_PATTERN = f"^(?:{_OVER_TWELVE}[-/]|[0-9]{{1,2}}[.])[0-9]"
MONTH_FIRST_PATTERN = f"^[0-9]{{1,2}}[-/.]{_OVER_TWELVE}[-/.]"


def is_date(cell: str) -> bool:
    """Return whether `cell` matches a date or time pattern."""
    return any(map(str.isdigit, cell[:12])) and re.match(DATE_PATTERN, cell.strip()) is not None


def parse_epoch_days(cells: pa.Array, day_first: bool) -> Floats:
    """Parse cells to days since 1970, with NaN for a cell that is not a date. A time alone is a fraction of a day."""
    if pa.types.is_duration(cells.type):
        return to_floats(cells.cast(pa.int64())) / (np.timedelta64(1, "D") / np.timedelta64(1, cells.type.unit))
    cells = pc.utf8_lower(pc.utf8_trim_whitespace(cast_to_strings(cells)))
    days, remaining_indices = np.full(len(cells), np.nan), np.arange(len(cells))
    for pattern in _DATETIME_PATTERNS:
        fields = pc.extract_regex(cells.take(to_arrow(remaining_indices)), f"^{pattern}$")
        match_mask = to_numpy(fields.is_valid())
        if match_mask.any():
            days[remaining_indices[match_mask]] = _compute_epoch_days(fields.drop_null(), day_first)
            remaining_indices = remaining_indices[~match_mask]
    return days


def _compute_epoch_days(date_fields: pa.StructArray, day_first: bool) -> Floats:
    fields = dict(zip(date_fields.type.names, date_fields.flatten(), strict=True))

    def parse_number(field_name: str, default: Floats | float) -> Floats:
        if field_name not in fields:
            return np.broadcast_to(default, len(date_fields))
        present_mask = to_numpy(pc.binary_length(fields[field_name])) > 0
        values = np.full(len(date_fields), default, float)
        values[present_mask] = to_floats(fields[field_name].filter(to_arrow(present_mask)))
        return values

    def parse_choice(field_name: str, choices: tuple[str, ...]) -> Floats:
        return to_floats(pc.index_in(fields[field_name], value_set=make_string_array(choices)))

    year = parse_number("year", 1970)
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    month = parse_number("month", 3 * parse_number("quarter", 1) - 2)
    if "name" in fields:
        month = parse_choice("name", MONTH_ABBREVIATIONS) + 1
    day = parse_number("first" if day_first else "next", parse_number("day", 1))
    month = parse_number("next" if day_first else "first", month)
    hour, half, zone = parse_number("hour", 0), parse_choice("half", ("a", "p")), parse_number("zone", 0)
    hour = np.where(np.isnan(half), hour, hour % 12 + 12 * half)
    minutes = 60 * (hour - zone) + parse_number("minute", 0) - np.copysign(parse_number("zone_minute", 0), zone)
    return _count_days(year, month, day) + (60 * minutes + parse_number("second", 0)) / 86_400


def infer_date_encoding(values: Floats) -> DateEncoding:
    """Infer from their median how the numbers `values` encode dates."""
    median = abs(np.nanmedian(values[sample_stratified_indices(len(values), 10_000)]))
    if median < 3_000:
        return "year"
    if median < 200_000:
        return "serial"
    return "yyyymmdd" if 1e7 <= median < 3e7 else "unix-seconds" if median < 1e11 else "unix-milliseconds"


def decode_numeric_dates(values: Floats, encoding: DateEncoding) -> Floats:
    """Convert numbers to days since 1970, with NaN for one that is not a date in `encoding`."""
    if encoding == "serial":
        return values - _SERIAL_OF_1970
    if encoding in ("unix-seconds", "unix-milliseconds"):
        return values / (86_400 if encoding == "unix-seconds" else 86_400_000)
    is_valid = (values >= 1) & (values < (1e4 if encoding == "year" else 1e8))
    digits = np.where(is_valid, values, 0)
    if encoding == "year":
        days = _count_days(digits // 1, np.ones(len(values)), np.ones(len(values))) + 365 * (digits % 1)
    else:
        days = _count_days(digits // 10_000, digits // 100 % 100, digits % 100)
    return np.where(is_valid, days, np.nan)


def _count_days(year: Floats, month: Floats, day: Floats) -> Floats:
    months = (12 * (year - 1970) + month - 1).astype(np.int64).view("M8[M]")
    start, end = ((months + np.timedelta64(step, "M")).astype("M8[D]").view(np.int64) for step in (0, 1))
    return np.where((month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start), start + day - 1, np.nan)
