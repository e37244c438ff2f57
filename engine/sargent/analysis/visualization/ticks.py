"""Tick positions and labels for numbers, dates, durations and categories."""

import math
from itertools import product

import numpy as np

from sargent.analysis.visualization.plot_data import Axis
from sargent.formatting import format_cell_number

type Ticks = list[tuple[float, str]]

_SECONDS_PER_DAY = 86_400
_CLOCK_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 10_800, 21_600, 43_200)
"""In seconds."""
_CALENDAR_STEPS = (*product("D", (1, 2, 7, 14)), *product("M", (1, 2, 3, 6)), *product("Y", (1, 2, 5, 10, 20, 50)))
_DAYS_PER_UNIT = {"D": 1.0, "M": 30.44, "Y": 365.25}
_EPOCH_DAY_RANGE = -719_162, 2_932_896
"""The years 1 to 9999."""


def compute_ticks(axis: Axis, low: float, high: float, max_count: int) -> Ticks:
    """Return at most about `max_count` ticks of `axis` between `low` and `high`, as (position, label)."""
    if axis.style == "hidden" or not 0 < high - low < math.inf:
        return []
    min_step = (high - low) / max(max_count, 1)
    if axis.categories:
        indices = range(max(math.ceil(low), 0), min(math.floor(high) + 1, len(axis.categories)), math.ceil(min_step))
        return [(index, axis.categories[index]) for index in indices]
    if axis.style == "date":
        return _compute_date_ticks(max(low, _EPOCH_DAY_RANGE[0]), min(high, _EPOCH_DAY_RANGE[1]), min_step)
    if axis.style in ("time", "duration"):
        unit = _SECONDS_PER_DAY if axis.style == "time" else 1
        step: float = next((step for step in _CLOCK_STEPS if step >= min_step * unit), 0)
        step = step or 3_600 * _round_step(min_step * unit / 3_600)
        has_seconds = axis.style == "duration" or step < 60
        return [
            (value / unit, _format_clock(value, has_seconds))
            for value in _list_multiples(low * unit, high * unit, step)
        ]
    step = max(_round_step(min_step), axis.style == "integer")
    if len(_list_multiples(low, high, step)) < 2:  # One tick gives no scale.
        step = max(_round_step(step / 2.5), axis.style == "integer")
    magnitude = max(abs(low), abs(high))
    digits = min(max(math.ceil(math.log10(magnitude / step)) + 2, 1), 15)
    return [(value, format_cell_number(value, digits)) for value in _list_multiples(low, high, step)]


def format_axis_value(axis: Axis, value: float) -> str:
    """Format one `value` in the style of the ticks of `axis`."""
    if axis.categories:
        return axis.categories[min(max(round(value), 0), len(axis.categories) - 1)]
    if axis.style == "date":
        is_long = axis.high - axis.low > 10
        return _format_timestamp(value * _SECONDS_PER_DAY)[: 10 if is_long else None]
    if axis.style in ("time", "duration"):
        return _format_clock(value * (_SECONDS_PER_DAY if axis.style == "time" else 1), True)
    value = round(value) if axis.style == "integer" else value * axis.unit
    return format_cell_number(value, 3)


def _round_step(min_step: float) -> float:
    """Return the least of 1, 2 and 5 times a power of ten that is at least `min_step`."""
    power = 10.0 ** math.floor(math.log10(min_step))
    return next((factor * power for factor in (1, 2, 5) if factor * power >= min_step), 10 * power)


def _list_multiples(low: float, high: float, step: float) -> list[float]:
    return [index * step for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def _format_clock(seconds: float, has_seconds: bool) -> str:
    minutes, remainder = divmod(round(abs(seconds)), 60)
    return f"{'-' if seconds < 0 else ''}{minutes // 60}:{minutes % 60:02}" + f":{remainder:02}" * has_seconds


def _format_timestamp(epoch_seconds: float) -> str:
    return str(np.datetime64(round(epoch_seconds), "s")).replace("T", " ")


def _compute_date_ticks(low: float, high: float, min_step: float) -> Ticks:
    """All arguments are in days since 1970."""
    if step := next((step for step in _CLOCK_STEPS if step >= min_step * _SECONDS_PER_DAY), 0):
        seconds = _list_multiples(low * _SECONDS_PER_DAY, high * _SECONDS_PER_DAY, step)
        has_midnight = any(value % _SECONDS_PER_DAY == 0 for value in seconds)
        ticks = []
        for index, value in enumerate(seconds):
            date, clock = _format_timestamp(value)[: 16 if step >= 60 else None].split()
            label = f"{date} {clock}" if index == len(seconds) // 2 and not has_midnight else clock
            ticks.append((value / _SECONDS_PER_DAY, label if value % _SECONDS_PER_DAY else date))
        return ticks
    steps = ((unit, count) for unit, count in _CALENDAR_STEPS if _DAYS_PER_UNIT[unit] * count >= min_step)
    unit, count = next(steps, None) or ("Y", round(_round_step(min_step / _DAYS_PER_UNIT["Y"])))
    # Years are multiples counted from year 0, not from 1970.
    offset = 1970 * (unit == "Y")
    first, last = np.array([low, high]).astype(np.int64).astype("M8[D]").astype(f"M8[{unit}]").astype(np.int64) + offset
    dates = (np.array(_list_multiples(first, last, count), np.int64) - offset).astype(f"M8[{unit}]")
    days = dates.astype("M8[D]").astype(np.int64).tolist()
    return [(day, str(date)) for day, date in zip(days, dates, strict=True) if low <= day <= high]
