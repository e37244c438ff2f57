"""Mouse interaction of a scatter plot."""

from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QPolygonF
from PySide6.QtWidgets import QGraphicsPolygonItem

from sargentgui import theme

_Modifier = Qt.KeyboardModifier


def get_selection_mode(modifiers: Qt.KeyboardModifier) -> str:
    """Return the `mode` of `RowSelection.select_mask` for the keyboard modifiers."""
    if modifiers & _Modifier.ShiftModifier:
        return "add"
    return "subtract" if modifiers & (_Modifier.ControlModifier | _Modifier.AltModifier) else "replace"


class SelectionViewBox(pg.ViewBox):
    """Drags pan, box or lasso by `tool`. The middle button always pans; Shift or Ctrl always selects.

    If the mouse cannot move the vertical axis, every drag selects a band of the full height.
    """

    point_clicked = Signal(QPointF, str)
    polygon_drawn = Signal(QPolygonF, str)
    reset_requested = Signal()

    def __init__(self) -> None:
        super().__init__(enableMenu=False)
        self.disableAutoRange()
        self.tool = "pan"
        self._drag_points: list[QPointF] = []
        self._outline_item = QGraphicsPolygonItem(self)
        self._outline_item.setZValue(1e6)

    def mouseClickEvent(self, event: Any) -> None:
        if event.button() != Qt.MouseButton.LeftButton:
            return
        event.accept()
        if event.double():
            self.reset_requested.emit()
        else:
            self.point_clicked.emit(self.mapToView(event.pos()), get_selection_mode(event.modifiers()))

    def mouseDragEvent(self, event: Any, axis: int | None = None) -> None:
        mode = get_selection_mode(event.modifiers())
        is_band = not self.mouseEnabled()[1]
        is_panning = self.tool == "pan" and mode == "replace" and not self._drag_points and not is_band
        if event.button() != Qt.MouseButton.LeftButton or axis is not None or is_panning:
            super().mouseDragEvent(event, axis)
            return
        event.accept()
        if not self._drag_points:
            self._drag_points = [QPointF(event.buttonDownPos())]
            self._outline_item.setPen(pg.mkPen(theme.get_accent_color(), width=1.5))
            self._outline_item.setBrush(theme.get_accent_color(0.12))
        self._drag_points.append(QPointF(event.pos()))
        rect = QRectF(self._drag_points[0], self._drag_points[-1]).normalized()
        if is_band:
            rect = QRectF(rect.left(), 0, rect.width(), self.height())
        polygon = QPolygonF(self._drag_points) if self.tool == "lasso" and not is_band else QPolygonF(rect)
        if event.isFinish():
            self.polygon_drawn.emit(self.mapToView(polygon), mode)
            self._drag_points, polygon = [], QPolygonF()
        self._outline_item.setPolygon(polygon)
