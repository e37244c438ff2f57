"""Patterns and parsers for numbers and missing-value markers. The patterns are valid in both `re` and Arrow's RE2."""

import re
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Floats, Mask
from sargent.tables import arrow_arrays
from sargent.tables.arrow_arrays import get_string_buffers, match_regex, to_arrow, to_floats, to_numpy

_BASE_MISSING_MARKERS = (
    *("na", "n/a", "n.a.", "n.a", "nan", "-nan", "+nan", "null", "(null)", "none", "nil", "missing", "unknown"),
    *("<na>", "#n/a", "#na", "#nv", "\\n", "(blank)", "n/d", "k.a."),
    *("", "?", "-", "--", "---", "–", "—", ".", "..", "...", "…", ":", "*", "$-", "$ -"),
)
MISSING_MARKERS = frozenset(
    spelling for word in _BASE_MISSING_MARKERS for spelling in (word, word.upper(), word.title())
) | {"NaN", "-NaN", "NaT", "k.A."}
INFINITY_PATTERN = r"^[-+−]?(?:[iI][nN][fF](?:inity|INITY)?|∞|1\.#INF)$"

OTHER_SEPARATOR = {".": ",", ",": "."}
CURRENCY_SIGNS = "$€£¥₹₩₽₺₪₫₱฿¢￥"
_CURRENCY_CODES = (
    *("USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "SEK", "NOK", "DKK", "PLN", "CZK", "BRL"),
    *("US$", "R$", "A$", "C$", "kr", "zł", "Kč"),
)
_WHITESPACE = " \u00a0\u202f\u2009"
_MINUS_SIGNS = "-−–"
CURRENCY_PATTERN = f"(?:[{CURRENCY_SIGNS}]|{'|'.join(map(re.escape, _CURRENCY_CODES))})"
_AFFIX_CHARACTERS = "".join({*CURRENCY_SIGNS, *"".join(_CURRENCY_CODES), *_WHITESPACE, *_MINUS_SIGNS, *"+%()"})


def _build_number_pattern(decimal_separator: str, thousands_separator: str) -> str:
    grouped = f"[1-9][0-9]{{0,2}}(?:(?:[{thousands_separator}][0-9]{{3}})+|(?:[{_WHITESPACE}'’][0-9]{{3}})+)"
    lakhs = "|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3}" * (thousands_separator == ",")
    point = f"[{decimal_separator}]"
    digits = f"(?:(?:[0-9]+|{grouped}{lakhs})(?:{point}[0-9]*)?|{point}[0-9]+)(?:[eE][-+]?[0-9]+)?"
    space, sign = f"[{_WHITESPACE}]*", f"[{_MINUS_SIGNS}+]"
    prefix, suffix = f"(?:{CURRENCY_PATTERN}{space})?", f"(?:{space}(?:{CURRENCY_PATTERN}|%))?"
    signed = f"(?:{sign}{space}{prefix}|{prefix}{sign}?){digits}{suffix}"
    accounting = rf"{prefix}\({prefix}{digits}{suffix}\){suffix}|{prefix}{digits}-"
    return f"^(?:{signed}|{accounting})$"


NUMBER_PATTERNS = {".": _build_number_pattern(".", ","), ",": _build_number_pattern(",", ".")}
UNFORMATTED_NUMBER_PATTERN = r"^[-+]?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][-+]?[0-9]+)?$"
_UNFORMATTED_NUMBER = re.compile(UNFORMATTED_NUMBER_PATTERN)
# East Asian keyboards type digits at full width.
_FULLWIDTH_TO_ASCII = {ord(character) + 0xFEE0: character for character in "0123456789.,+-%"}
_WORD_PREFIX = re.compile(f"(?!(?i:inf)|{CURRENCY_PATTERN})[A-Za-z]")
_DIGIT = re.compile("[0-9]")


def is_unformatted_number(cell: str) -> bool:
    return _UNFORMATTED_NUMBER.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number with either decimal separator."""
    cell = cell.strip()
    if _UNFORMATTED_NUMBER.fullmatch(cell):
        return True
    if _WORD_PREFIX.match(cell):
        return False
    cell = cell.translate(_FULLWIDTH_TO_ASCII)
    if not _DIGIT.search(cell):
        return bool(re.match(INFINITY_PATTERN, cell))
    return len(cell) < 400 and any(re.match(pattern, cell) for pattern in NUMBER_PATTERNS.values())


def is_text(cell: str) -> bool:
    return cell.strip() not in MISSING_MARKERS and not is_number(cell)


@cache
def _get_missing_marker_array() -> pa.Array:
    return arrow_arrays.make_string_array(sorted(MISSING_MARKERS))


def normalize_cells(cells: pa.Array) -> pa.Array:
    """Trim whitespace and convert fullwidth digits and signs to ASCII."""
    raw = get_string_buffers(cells)[1].tobytes()
    for wide, narrow in _FULLWIDTH_TO_ASCII.items() if b"\xef" in raw else ():
        if chr(wide).encode() in raw:
            cells = pc.replace_substring(cells, chr(wide), narrow)
    return pc.utf8_trim_whitespace(cells)


def find_missing_cells(normalized_cells: pa.Array) -> Mask:
    return to_numpy(pc.is_in(normalized_cells, value_set=_get_missing_marker_array()))


def parse_unformatted_numbers(cells: pa.Array, decimal_separator: str, valid_mask: Mask | None) -> Floats | None:
    """Parse the cells in `valid_mask`, with NaN for the rest. Return None unless all are unformatted numbers."""
    offsets, data = get_string_buffers(cells)
    if decimal_separator == ",":
        data = np.where(data == ord(","), np.uint8(ord(".")), data)
    bitmap = None if valid_mask is None else pa.py_buffer(np.packbits(valid_mask, bitorder="little"))
    buffers = [bitmap, pa.py_buffer(offsets), pa.py_buffer(data)]
    try:
        return to_floats(pa.Array.from_buffers(pa.string(), len(cells), buffers))
    except pa.ArrowInvalid:
        return None


def parse_formatted_numbers(normalized_cells: pa.Array, decimal_separator: str) -> Floats:
    """Parse numbers in any supported format with `decimal_separator`, with NaN for other cells."""
    values = np.full(len(normalized_cells), np.nan)
    valid_mask = match_regex(normalized_cells, NUMBER_PATTERNS[decimal_separator])
    if valid_mask.any():
        cells = normalized_cells.filter(to_arrow(valid_mask))
        offsets, data = get_string_buffers(pc.utf8_trim(cells, _AFFIX_CHARACTERS))
        keep_mask = np.isin(np.arange(256), list(f"0123456789eE+-{decimal_separator}".encode()))[data]
        offsets = offsets - np.searchsorted(np.flatnonzero(~keep_mask), offsets).astype(np.int32)
        digits = arrow_arrays.wrap_string_buffers(offsets, data[keep_mask])
        magnitudes = parse_unformatted_numbers(digits, decimal_separator, None)
        values[valid_mask] = np.where(match_regex(cells, f"^[^0-9]*[{_MINUS_SIGNS}(]|-$"), -1, 1) * magnitudes
    return values
