"""Numbers as a reason prints them."""

import math

from sargent.formatting import format_cell_number, format_number
from sargent.tables.schema import ColumnSchema

_EXACT_DIGITS, _SHORT_DIGITS = 10, 6


def get_cell_digits(value: float) -> int:
    """Return the significant digits that print an observed value as typed, or fewer for a computed one."""
    return _EXACT_DIGITS if float(f"{value:.{_EXACT_DIGITS}g}") == value else _SHORT_DIGITS


def format_value(schema: ColumnSchema, value: float, digits: int) -> str:
    """Format a value of a column with its unit, and with no thousands separator in a number such as a year."""
    return schema.format_value(value, digits).replace(
        format_number(value, digits), format_cell_number(value, digits), 1
    )


def round_expectation(expected: float, low: float, high: float, grid_factor: float) -> tuple[float, float, float]:
    """Round to the second digit of the range's width, but to no more decimals than the column has.

    `grid_factor` is the power of ten that makes the column's values integers, or 0.
    """
    if not 0 < high - low < math.inf:
        return expected, low, high
    max_decimals = round(math.log10(grid_factor)) if grid_factor else 300
    decimals = 1 - math.floor(math.log10(high - low))

    def round_value(value: float) -> float:
        # The low end of a skewed range keeps two digits of its own.
        own_decimals = 1 - math.floor(math.log10(abs(value))) if low > 0 or high < 0 else decimals
        return round(value, min(max(decimals, own_decimals), max_decimals))

    return round_value(expected), round_value(low), round_value(high)
