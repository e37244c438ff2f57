"""Parsing of durations, and their distinction from times of day."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Floats
from sargent.tables.arrow_arrays import cast_to_strings, match_regex
from sargent.tables.schema import ColumnSchema
from sargent.tables.type_inference.dates import TIME_PATTERN
from sargent.tables.type_inference.numbers import parse_formatted_numbers
from sargent.tables.type_inference.scales import make_word_set

_DECIMAL = "[0-9]{1,12}(?:[.,][0-9]{1,12})?"
_SIXTIETHS = "[0-5][0-9](?:[.,][0-9]{1,12})?"
_SIGN = "(?P<sign>[-+−])?"
# All are matched against lower case, and are valid in both `re` and RE2.
_CLOCK_PATTERN = (
    rf"^(?:(?P<days>-?[0-9]{{1,6}})(?: ?days?,? |d ?|[.:]))??{_SIGN}"
    f"(?P<hours>[0-9]{{1,7}}):(?P<minutes>[0-5][0-9]):(?P<seconds>{_SIXTIETHS})$"
)
_MINUTES_PATTERN = f"^{_SIGN}(?P<minutes>[0-9]{{1,7}}):(?P<seconds>{_SIXTIETHS})$"
_HOURS_PATTERN = f"^{_SIGN}(?P<hours>[0-9]{{1,7}}):(?P<minutes>{_SIXTIETHS})$"
_COMPOUND_PATTERN = (
    f"^{_SIGN}p?(?:(?P<days>{_DECIMAL}) ?d(?:ays?)?,? ?)?t?(?:(?P<hours>{_DECIMAL}) ?h(?:ours?|rs?)?,? ?)?"
    f"(?:(?P<minutes>{_DECIMAL}) ?m(?:inutes?|ins?)?,? ?)?(?:(?P<seconds>{_DECIMAL}) ?s(?:econds?|ecs?)?)?$"
)
_SECONDS_PATTERN = f"^{_SIGN}(?P<seconds>{_DECIMAL})$"
_FIELD_SECONDS = {"days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}

_DURATION_WORDS = make_word_set(
    "duration dur elapsed lap split pace length wait waiting runtime chip gun net total overall spent taken hours "
    "minutes seconds delay sleep talk hold handle moving idle dauer durée duree duración duracion k km mile marathon "
    "swim bike len"
)
_CLOCK_WORDS = make_word_set(
    "clock start started end ended begin arrival arrive arr departure depart dep sunrise sunset hour at tod open "
    "opening close closing timestamp utc local bedtime wake pickup dropoff scheduled uhrzeit heure hora"
)
_HOUR_WORDS = make_word_set("h hh hr hrs hour hours sleep flight shift worked")
_MIN_MATCH_FRACTION = 0.8


def parse_durations(cells: pa.Array, is_hours_first: bool) -> Floats:
    """Parse trimmed cells to seconds, with NaN for a cell that is not a duration. A bare number is in seconds."""
    cells = pc.utf8_lower(cells)
    seconds = np.full(len(cells), np.nan)
    two_field_pattern = _HOURS_PATTERN if is_hours_first else _MINUTES_PATTERN
    for pattern in (_CLOCK_PATTERN, two_field_pattern, _COMPOUND_PATTERN, _SECONDS_PATTERN):
        if not (match_mask := match_regex(cells, pattern)).any():
            continue
        matches = pc.extract_regex(cells, pattern).drop_null()
        fields = dict(zip(matches.type.names, map(cast_to_strings, matches.flatten()), strict=True))
        signs = np.where(match_regex(fields.pop("sign"), "[-−]"), -1, 1)
        terms = np.array(
            [
                _FIELD_SECONDS[name] * parse_formatted_numbers(pc.replace_substring(field, ",", "."), ".")
                for name, field in fields.items()
            ]
        )
        seconds[match_mask] = np.where(np.isnan(terms).all(axis=0), np.nan, signs * np.nansum(terms, axis=0))
    return seconds


def infer_clock_schema(cells: Sequence[str], name_words: frozenset[str]) -> ColumnSchema | None:
    """Return the schema of a column of durations or times of day, from its non-missing `cells`; else None."""
    cells = [cell.lower() for cell in cells]
    min_count = _MIN_MATCH_FRACTION * len(cells)
    times = [match for cell in cells if (match := re.fullmatch(TIME_PATTERN, cell))]
    clocks = [cell for cell in cells if re.match(_CLOCK_PATTERN, cell) or re.match(_MINUTES_PATTERN, cell)]
    if len(times) >= min_count and (len(clocks) < min_count or _is_time_of_day(times, len(clocks), name_words)):
        return ColumnSchema("time")
    compounds = [cell for cell in cells if re.match(_COMPOUND_PATTERN, cell) and re.search("[0-9]", cell)]
    # A single unit, as in 5 m, is a number with a unit.
    has_compound = any(re.search("^p|[0-9] ?[a-z]+,? ?[0-9]", cell) for cell in compounds)
    count = len(clocks) + has_compound * len(compounds)
    if any(":" in cell and "." in cell for cell in clocks):  # Race times under a minute have no colon.
        count += sum(bool(re.match(_SECONDS_PATTERN, cell)) for cell in cells)
    if count < min_count:
        return None
    has_seconds = any(cell.count(":") > 1 or "." in cell for cell in clocks)
    return ColumnSchema("duration", is_hours_first=not has_seconds and bool(name_words & _HOUR_WORDS))


def _is_time_of_day(times: Sequence[re.Match[str]], clock_count: int, name_words: frozenset[str]) -> bool:
    hours = [int(time["hour"]) for time in times]
    # 24:00 ends a day; a few larger hours are typing errors or the timetables' notation for the next day.
    is_clock_name = bool(name_words & _CLOCK_WORDS)
    overflow_count = clock_count - len(times) + sum(hour > 24 for hour in hours)
    if name_words & _DURATION_WORDS or overflow_count > (0.1 if is_clock_name else 0.01) * len(times):
        return False
    if is_clock_name or np.quantile(hours, 0.1) >= 6:
        return True
    is_padded = all(len(time["hour"]) == 2 for time in times)
    return max(hours) >= (8 if is_padded else 18)
