"""Formatting of numbers, counts, lists and quotations in user-facing text."""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta


def format_list(items: Sequence[str], conjunction: str = "and", max_items: int = 4) -> str:
    """Join `items` as "a, b and c", or as "a, b, c and 9 more"."""
    if len(items) > max_items:
        items = [*items[: max_items - 1], f"{len(items) - max_items + 1:,} more"]
    return f"{', '.join(items[:-1])} {conjunction} {items[-1]}" if len(items) > 1 else items[0]


def quote_excerpt(text: str) -> str:
    """Quote user text for a message: on one line, printable, and truncated to 40 characters."""
    text = " ".join(text[:200].split())
    text = "".join(char if char.isprintable() else "?" for char in text)
    return f"“{text[:39]}…”" if len(text) > 40 else f"“{text}”"


def format_count(count: int, noun: str, plural_noun: str | None = None) -> str:
    """Format a count with its noun: "1 row", "2,500 rows". Pass `plural_noun` where adding an s is wrong."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural_noun or noun + ('es' if noun.endswith('s') else 's')}"


def format_number(value: float, digits: int = 4) -> str:
    """Format with `digits` significant digits, or all of the integer part: "6,300", "0.0123", "1.5e-07"."""
    value = float(value)
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if value == 0:
        return "0"
    if not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    text = f"{value:,.{decimals}f}"
    return text.rstrip("0").rstrip(".") if decimals else text


def format_cell_number(value: float, digits: int = 4) -> str:
    """Like `format_number`, but without a separator below 10,000, which would turn the year 1893 into 1,893."""
    text = format_number(value, digits)
    return text.replace(",", "") if abs(value) < 10_000 else text


def format_epoch_day(day: float) -> str:
    """Format days since 1970 as "2020-02-08", with the time unless it is midnight. Clipped to the years 1 to 9999."""
    seconds = round(min(max(day, -719_162), 2_932_896) * 86_400)
    return (datetime(1970, 1, 1) + timedelta(seconds=seconds)).isoformat(" ").removesuffix(" 00:00:00")


def format_percentage(fraction: float) -> str:
    """Format a percentage that reads "0%" or "100%" only when it is exactly that."""
    if math.isnan(fraction):
        return "–"
    if 0 < fraction < 0.001:
        return "<0.1%"
    if 0.999 < fraction < 1:
        return ">99.9%"
    return f"{100 * fraction:.1f}".removesuffix(".0") + "%"
