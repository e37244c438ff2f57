"""The geometry of a plot, which `templates/chart.html` draws as SVG."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from sargent.arrays import Floats
from sargent.formatting import format_number

_MARGIN = 0.04


@dataclass(frozen=True)
class Axis:
    name: str
    low: float
    high: float
    is_integer: bool = False
    """Whether only integers get ticks. An axis without a name has none."""

    @classmethod
    def from_values(cls, name: str, values: Floats, is_integer: bool = False) -> Self:
        low, high = float(values.min()), float(values.max())
        if low == high:
            low, high = low - (abs(low) / 100 or 1), high + (abs(high) / 100 or 1)
        return cls(name, low, high, is_integer)

    def normalize_values(self, values: Floats) -> Floats:
        """Map `values` to [0, 1] along the axis, clipping those beyond it."""
        with np.errstate(over="ignore"):
            fractions = (values / 2 - self.low / 2) / (self.high / 2 - self.low / 2)
        return (_MARGIN + (1 - 2 * _MARGIN) * fractions).clip(0, 1)

    def compute_ticks(self) -> list[tuple[float, str]]:
        """Return the normalized position and the label of each tick."""
        if not self.name:
            return []
        min_step = max(self.high / 7 - self.low / 7, 1e-305)
        power = 10.0 ** math.floor(math.log10(min_step))
        step = max(next(power * factor for factor in (1, 2, 5, 10) if power * factor >= min_step), self.is_integer)
        values = [step * count for count in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)]
        digits = 2 + math.floor(math.log10(max(-self.low, self.high, step) / step))
        labels = [format_number(value, digits) for value in values]
        ticks = list(zip(self.normalize_values(np.array(values, float)).tolist(), labels, strict=True))
        return ticks[::2] if any(len(label) > 8 for label in labels) else ticks


@dataclass(frozen=True)
class Mark:
    shape: str
    """One of "dots", "line", "span", "rings" and "badges"."""
    points: list[tuple[float, float]]
    """In pixels."""
    attributes: dict[str, Any]
    """What the template needs for this shape."""


@dataclass(frozen=True)
class Chart:
    left: ClassVar[int] = 76
    top: ClassVar[int] = 10

    title: str
    caption: str
    x: Axis
    y: Axis
    bottom: int = 374
    width: int = 540
    marks: list[Mark] = field(default_factory=list)

    @property
    def right(self) -> int:
        return self.width - 14

    def to_pixel_x(self, fraction: float) -> float:
        return round(self.left + fraction * (self.right - self.left), 1)

    def to_pixel_y(self, fraction: float) -> float:
        return round(self.bottom - fraction * (self.bottom - self.top), 1)

    def add_mark(self, shape: str, x: Floats, y: Floats, **attributes: Any) -> None:
        """Add a mark at the data coordinates `x` and `y`."""
        pixel_x = map(self.to_pixel_x, self.x.normalize_values(x).tolist())
        pixel_y = map(self.to_pixel_y, self.y.normalize_values(y).tolist())
        self.marks.append(Mark(shape, list(zip(pixel_x, pixel_y, strict=True)), attributes))
