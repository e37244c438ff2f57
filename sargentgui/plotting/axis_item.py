"""An axis whose ticks read as the values do in the file."""

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtGui import QFontMetrics
from PySide6.QtWidgets import QApplication

from sargent.analysis.visualization.plot_data import Axis
from sargent.analysis.visualization.ticks import compute_ticks

_MIN_TICK_SPACING_PX = {"number": 62, "integer": 62, "date": 100, "time": 70, "duration": 70}
_MIN_VERTICAL_TICK_SPACING_PX, _MIN_CATEGORY_WIDTH_PX = 30, 24
_MIN_LEFT_WIDTH_PX, _MAX_LEFT_TEXT_WIDTH_PX, _LABEL_WIDTH_PX = 58, 150, 20


class VariableAxisItem(pg.AxisItem):
    def __init__(self, orientation: str) -> None:
        super().__init__(orientation)
        self._metrics = QFontMetrics(QApplication.font())
        self._labels: dict[float, str] = {}
        self.set_axis(Axis("", 0, 1))

    def set_axis(self, axis: Axis) -> None:
        self.axis = axis
        # The limits of the stock axis drop all labels once they fill 80% of it.
        self.setStyle(textFillLimits=[(0, 2.0)])
        (self.hide if axis.style == "hidden" else self.show)()
        if self.orientation == "left":
            labels = axis.categories or [label for _, label in compute_ticks(axis, axis.low, axis.high, 8)]
            widths = [self._metrics.horizontalAdvance(line) for label in labels for line in label.splitlines()]
            width = min(max(widths, default=0), _MAX_LEFT_TEXT_WIDTH_PX) + 12 + _LABEL_WIDTH_PX * bool(axis.name)
            width += self._metrics.height() * axis.name.count("\n")
            self.setWidth(0 if axis.style == "hidden" else max(width, _MIN_LEFT_WIDTH_PX))
        self.picture = None
        self.update()

    def tickValues(self, low: float, high: float, size_px: float) -> list[tuple[float, list[float]]]:
        is_vertical, categories = self.orientation == "left", self.axis.categories
        if categories:
            spacing = self._metrics.height() - 4 if is_vertical else _MIN_CATEGORY_WIDTH_PX
        else:
            spacing = _MIN_VERTICAL_TICK_SPACING_PX if is_vertical else _MIN_TICK_SPACING_PX.get(self.axis.style, 1)
        ticks = compute_ticks(self.axis, min(low, high), max(low, high), int(size_px // spacing))
        step = ticks[1][0] - ticks[0][0] if len(ticks) > 1 else abs(high - low)
        step_px = step / (abs(high - low) or 1) * size_px
        if categories:
            max_width = _MAX_LEFT_TEXT_WIDTH_PX if is_vertical else int(step_px) - 4
            line_count = max(int(step_px // self._metrics.height()), 1)
            ticks = [(value, self._elide_label(label, max_width, line_count)) for value, label in ticks]
        self._labels = dict(ticks)
        return [(step, list(self._labels))]

    def tickStrings(self, values: list[float], scale: float, spacing: float) -> list[str]:
        return [self._labels.get(value, "") for value in values]

    def _elide_label(self, label: str, max_width: int, line_count: int) -> str:
        lines = label.splitlines()[:line_count]
        return "\n".join(self._metrics.elidedText(line, Qt.TextElideMode.ElideMiddle, max_width) for line in lines)
