"""Numbers with a unit, a footnote flag or a bound: 84 g, 59.8 e, <0.05, and accounting's $ -."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Floats, Mask
from sargent.tables.arrow_arrays import cast_to_strings, make_string_array, match_regex, to_numpy
from sargent.tables.schema import ColumnSchema
from sargent.tables.type_inference.numbers import CURRENCY_PATTERN, is_number, parse_formatted_numbers

_SPACE = "[ \u00a0\u202f\u2009]*"
ACCOUNTING_ZERO_PATTERN = f"^(?:{CURRENCY_PATTERN}{_SPACE}[-–—]{{1,2}}|[-–—]{{1,2}}{_SPACE}{CURRENCY_PATTERN})$"
_NUMBER = rf"[-+−–]?(?:{CURRENCY_PATTERN}{_SPACE})?[.,]?[0-9](?:[0-9.,'’ {'\u00a0\u202f'}]*[0-9])?(?:[eE][-+]?[0-9]+)?"
_LETTERS = "A-Za-zµ°ºÀ-ÖØ-öø-ɏΑ-ωА-яΩ℃℉‰ぁ-ヿ一-鿿"
_UNIT = f"[{_LETTERS}/][{_LETTERS}0-9²³^/·.]{{0,13}}(?: [A-Za-z]{{1,2}}| per [a-z]{{1,10}})?"
_FOOTNOTE = r"[*#†‡^]{1,3}|\([A-Za-z]{1,3}\)|\[[A-Za-z0-9]{1,3}\]|±[ 0-9.,]+"
# Valid in both `re` and RE2.
_QUANTITY_PATTERN = (
    rf"^(?P<bound>[<>]=?|[≤≥~≈])?{_SPACE}(?P<number>{_NUMBER}(?:{_SPACE}(?:%|{CURRENCY_PATTERN}))??)(?P<plus>\+)?"
    rf"(?P<suffix>{_SPACE}{_UNIT})?{_SPACE}(?P<footnote>{_FOOTNOTE})?$"
)
# Eurostat's observation flags after a space, and estimated, provisional or revised with or without one.
_FLAG = re.compile(r"\s+(?:[cfinsz]|b?d?e?p?r?u?)|\s*[eprEPR]")
_NON_DETECT_PATTERN = "(?i)^(?:< ?(?:lod|loq|dl|mdl|rl)|bdl|blq|trace)$"
_MULTIPLIERS = {"k": 1e3, "K": 1e3, "M": 1e6, "mn": 1e6, "million": 1e6, "B": 1e9, "bn": 1e9, "billion": 1e9}
# Each family gives the size of its units in a common one.
_UNIT_FAMILIES: tuple[Mapping[str, float], ...] = (
    {"µg": 1e-6, "μg": 1e-6, "ug": 1e-6, "mg": 1e-3, "g": 1, "gram": 1, "kg": 1e3, "t": 1e6}
    | {"oz": 28.349523125, "lb": 453.59237},
    {"nm": 1e-9, "µm": 1e-6, "μm": 1e-6, "mm": 1e-3, "cm": 1e-2, "m": 1, "km": 1e3}
    | {"in": 0.0254, "ft": 0.3048, "yd": 0.9144, "mi": 1609.344, "mile": 1609.344},
    {"µl": 1e-6, "ml": 1e-3, "cl": 1e-2, "dl": 0.1, "l": 1},
    {"ms": 1e-3, "s": 1, "sec": 1, "second": 1, "min": 60, "minute": 60, "h": 3_600, "hr": 3_600, "hour": 3_600}
    | {"day": 86_400, "week": 604_800, "month": 2_629_800, "year": 31_557_600, "yr": 31_557_600},
    {"B": 1, "byte": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 2**10, "mib": 2**20, "gib": 2**30},
    {"hz": 1, "khz": 1e3, "mhz": 1e6, "ghz": 1e9},
    {"W": 1, "kW": 1e3, "MW": 1e6, "GW": 1e9},
    {"Wh": 1, "kWh": 1e3, "MWh": 1e6, "GWh": 1e9},
    {"mV": 1e-3, "V": 1, "kV": 1e3},
)
# By the unit of a signed coordinate, the sign of each hemisphere.
_HEMISPHERE_SIGNS = {"°N": {"N": 1.0, "S": -1.0}, "°E": {"E": 1.0, "W": -1.0}}
# Degrees, minutes and optional seconds: 38°49'12"N.
_SEXAGESIMAL_PATTERN = (
    "^(?P<degrees>[0-9]{1,3})[°º] ?(?P<minutes>[0-5]?[0-9](?:[.][0-9]+)?)['′’] ?"
    """(?:(?P<seconds>[0-5]?[0-9](?:[.][0-9]+)?)(?:["″”]|''))? ?(?P<hemisphere>[NSEW])$"""
)
_STREET_NAME = re.compile(r".+ (?:St|Rd|Dr|Ln|Av|Ct|Pl)")
_MIN_QUANTITY_FRACTION = 0.8


class ParsedQuantities(NamedTuple):
    values: Floats
    is_bound: Mask
    is_flagged: Mask
    is_converted: Mask


def _singularize_unit(unit: str) -> str:
    unit = unit.removesuffix(".")
    return unit[:-1] if len(unit) > 2 and unit.endswith("s") else unit


def _get_unit_size(family: Mapping[str, float], unit: str) -> float:
    # A single capital is too often a label (12M, 3T) to be matched without regard to case.
    return family.get(unit) or family.get(unit.lower() if len(unit) > 1 or unit == "L" else unit, np.nan)


def _compute_suffix_factor(suffix: str, schema: ColumnSchema) -> float:
    """Return the factor from a number with `suffix` to `schema.unit`, or NaN if the suffix does not fit."""
    unit, target = _singularize_unit(suffix.strip()), _singularize_unit(schema.unit)
    if unit in ("", target):
        return 1.0
    if target in _HEMISPHERE_SIGNS:
        return _HEMISPHERE_SIGNS[target].get(unit.lstrip("°º "), np.nan)
    if schema.has_multipliers and unit in _MULTIPLIERS:
        return _MULTIPLIERS[unit]
    if "/" in unit and unit.partition("/")[2].casefold() == target.partition("/")[2].casefold():
        unit, target = unit.partition("/")[0], target.partition("/")[0]
    for family in _UNIT_FAMILIES:
        if (factor := _get_unit_size(family, unit) / _get_unit_size(family, target)) > 0:
            return factor
    return 1.0 if unit.casefold() == target.casefold() or _is_flag(suffix, schema) else np.nan


def _is_flag(suffix: str, schema: ColumnSchema) -> bool:
    """Return whether `suffix` annotates a number. Without a unit, any one letter after a space does."""
    if schema.unit in _HEMISPHERE_SIGNS:
        return False
    is_letter = not schema.unit and re.fullmatch(r"\s+[A-Za-z]", suffix) and suffix.strip() not in _MULTIPLIERS
    return suffix.strip() != schema.unit and bool(is_letter or _FLAG.fullmatch(suffix))


def _convert_sexagesimal(cell: str) -> str:
    """Rewrite a coordinate in degrees and minutes as decimal degrees. Any other cell is returned unchanged."""
    if not (match := re.match(_SEXAGESIMAL_PATTERN, cell)):
        return cell
    degrees = int(match["degrees"]) + float(match["minutes"]) / 60 + float(match["seconds"] or 0) / 3_600
    return f"{degrees:.10f}°{match['hemisphere']}"


def _infer_coordinate_unit(suffixes: Collection[str]) -> str | None:
    """Return "°N" or "°E" if `suffixes` are hemispheres. One letter alone needs a degree sign, since 5 W is watts."""
    letters = {suffix.strip("°º ") for suffix in suffixes} - {""}
    is_coordinate = len(letters) == 2 or (letters and any("°" in suffix for suffix in suffixes))
    return next((unit for unit, signs in _HEMISPHERE_SIGNS.items() if is_coordinate and letters <= signs.keys()), None)


def infer_quantity_schema(cells: Sequence[str]) -> tuple[ColumnSchema, list[str]] | None:
    """Infer the unit of some non-missing cells.

    Returns
    -------
    schema : ColumnSchema
        A number schema with `unit` and `has_multipliers`.
    numbers : list of str
        The numeric part of each cell that fits `schema`. An accounting zero is "0".

    None is returned if no cell is an exact quantity, or too few cells are quantities.
    """
    pattern = re.compile(_QUANTITY_PATTERN)
    cells = list(map(_convert_sexagesimal, cells))
    is_zero = (re.match(ACCOUNTING_ZERO_PATTERN, cell) or re.match(_NON_DETECT_PATTERN, cell) for cell in cells)
    matches = [pattern.match("0" if zero else cell) for cell, zero in zip(cells, is_zero, strict=True)]
    quantities = [match for match in matches if match and is_number(match["number"])]
    quantities = [match for match in quantities if not _STREET_NAME.fullmatch(match["suffix"] or "")]
    suffixes = Counter(match["suffix"] or "" for match in quantities)
    units = {suffix.strip() for suffix in suffixes if suffix and (len(suffixes) == 1 or not _FLAG.fullmatch(suffix))}
    has_currency = any(re.search(CURRENCY_PATTERN, match["number"]) for match in quantities[:50])
    schema = ColumnSchema("number")
    if coordinate_unit := _infer_coordinate_unit(suffixes):
        schema = ColumnSchema("number", unit=coordinate_unit)
    elif units and units <= _MULTIPLIERS.keys() and (has_currency or (units - {"M", "B"} and len(suffixes) > 1)):
        schema = ColumnSchema("number", has_multipliers=True)
    elif common := [(count, suffix) for suffix, count in suffixes.items() if suffix.strip() in {*units, "s"}]:
        count, suffix = max(common)
        # Among bare numbers, a letter is a flag or a label, as in the house number 12A.
        if 2 * (len(quantities) - suffixes[""]) > len(quantities) or not re.fullmatch("[A-Za-z]", suffix.strip()):
            schema = ColumnSchema("number", unit=suffix.strip() if 5 * count >= len(quantities) else "")
    valid_suffixes = {suffix for suffix in suffixes if not np.isnan(_compute_suffix_factor(suffix, schema))}
    quantities = [match for match in quantities if (match["suffix"] or "") in valid_suffixes]
    if len(quantities) < _MIN_QUANTITY_FRACTION * len(cells) or all(match["bound"] for match in quantities):
        return None
    return schema, [match["number"] for match in quantities]


def parse_quantities(cells: pa.Array, schema: ColumnSchema, choose_decimal: Callable[[str], str]) -> ParsedQuantities:
    """Parse trimmed cells to `schema.unit`, with NaN for a cell that is not such a quantity.

    A cell below a positive limit, such as <0.05, gets half the limit; any other bound gets the limit.
    A cell below an unstated limit, such as <LOD, is 0.

    Parameters
    ----------
    cells : pyarrow.StringArray
    schema : ColumnSchema
    choose_decimal : callable
        Given the only separator of an ambiguous number such as 1,234, returns the decimal separator.
    """
    if schema.unit in _HEMISPHERE_SIGNS:
        cells = make_string_array(list(map(_convert_sexagesimal, cells.to_pylist())))
    matches = pc.extract_regex(cells, _QUANTITY_PATTERN)
    bounds, numbers, pluses, suffixes, footnotes = map(cast_to_strings, matches.flatten())
    parsed = {separator: parse_formatted_numbers(numbers, separator) for separator in ".,"}
    has_comma = to_numpy(pc.match_substring(numbers, ","))
    values = np.where(has_comma, parsed[choose_decimal(",")], parsed[choose_decimal(".")])
    values = np.where(np.isnan(values), np.fmax(*parsed.values()), values)
    encoded = suffixes.dictionary_encode()
    distinct_suffixes, suffix_codes = encoded.dictionary.to_pylist(), to_numpy(encoded.indices)
    factors = np.array([_compute_suffix_factor(suffix, schema) for suffix in distinct_suffixes])[suffix_codes]
    is_flag = [_is_flag(suffix, schema) for suffix in distinct_suffixes]
    with np.errstate(over="ignore"):
        values = values * factors * np.where(match_regex(bounds, "[<≤]") & (values > 0), 0.5, 1)
    is_non_detect = match_regex(cells, _NON_DETECT_PATTERN)
    values[is_non_detect | match_regex(cells, ACCOUNTING_ZERO_PATTERN)] = 0
    is_flagged = (np.array(is_flag, bool)[suffix_codes] & (factors == 1)) | match_regex(footnotes, ".")
    is_bound = match_regex(bounds, "[<≤>≥]") | match_regex(pluses, ".") | is_non_detect
    return ParsedQuantities(values, is_bound, is_flagged, (np.abs(factors) != 1) & bool(schema.unit))
