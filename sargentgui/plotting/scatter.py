"""A scatter plot of any number of rows."""

from collections.abc import Callable, Hashable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QEvent, QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QHelpEvent, QImage, QKeyEvent, QPainter, QPolygonF, QTransform
from PySide6.QtWidgets import QMenu, QToolTip

from sargent.analysis.visualization.coloring import ColorKey
from sargent.analysis.visualization.plot_data import Axis
from sargent.arrays import Mask
from sargentgui.plotting import markers, raster
from sargentgui.plotting.axis_item import VariableAxisItem
from sargentgui.plotting.base_plot import PNG_SCALE, BasePlot
from sargentgui.plotting.color_key import draw_color_key, measure_key_height
from sargentgui.plotting.raster import Viewport
from sargentgui.plotting.scene import MAX_RING_COUNT, Scene, get_plot_colors, render_scene
from sargentgui.plotting.view_box import SelectionViewBox, get_selection_mode
from sargentgui.runtime.worker import Worker
from sargentgui.widgets.controls import format_tooltip

type Overlay = Callable[[QPainter, QTransform], None]
"""Paints in scene coordinates, given the transform from data coordinates."""

HELP_TEXT = (
    "Click a row to select it; Shift adds and Ctrl subtracts. The wheel or + and − zoom, the arrow keys pan, "
    "Enter selects what is in view, and a double click or Home shows everything."
)
_PICK_RADIUS_PX = 8
_PAN_DIRECTIONS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}
_ZOOM_FACTORS = {Qt.Key.Key_Plus: 0.8, Qt.Key.Key_Equal: 0.8, Qt.Key.Key_Minus: 1.25}


class _RasterItem(pg.GraphicsObject):
    """The latest image at its own data coordinates, so that it follows a drag until the next arrives."""

    def __init__(self) -> None:
        super().__init__()
        self.image: QImage | None = None
        self.target_rect = QRectF()
        self.overlay: Overlay | None = None

    def boundingRect(self) -> QRectF:
        return self.viewRect() or QRectF()

    def viewRangeChanged(self) -> None:
        self.prepareGeometryChange()

    def paint(self, painter: QPainter, *_: Any) -> None:
        data_to_scene = self.sceneTransform()
        painter.setTransform(pg.invertQTransform(data_to_scene), True)
        if self.image is not None:
            painter.drawImage(data_to_scene.mapRect(self.target_rect), self.image)
        if self.overlay:
            self.overlay(painter, data_to_scene)


class ScatterPlot(BasePlot):
    row_picked = Signal(object, str)
    """A table row index or None, and the selection mode."""
    rows_enclosed = Signal(object, str)
    frame_rendered = Signal()
    help_text = HELP_TEXT

    def __init__(self, name: str, worker: Worker) -> None:
        axis_items = {side: VariableAxisItem(side) for side in ("bottom", "left")}
        super().__init__(name, self.help_text, worker, SelectionViewBox(), axis_items)
        self.displayed_scene: Scene | None = None
        self.format_row_tooltip: Callable[[int], str] = str
        self._requested_scene: Scene | None = None
        self._default_axes = (Axis("", 0, 1), Axis("", 0, 1))
        self._raster_item = _RasterItem()
        self.view_box.addItem(self._raster_item, ignoreBounds=True)
        self.view_padding = 0.07
        self._color_key: ColorKey | None = None
        for signal in (self.view_box.sigRangeChanged, self.view_box.sigResized, self.theme_changed):
            signal.connect(self._request_redraw)
        self.view_box.point_clicked.connect(self._pick_row)
        self.view_box.polygon_drawn.connect(self._select_polygon)
        self.view_box.reset_requested.connect(self.reset_view)

    def set_scene_data(
        self, scene: Scene | None, axes: tuple[Axis, Axis] | None = None, overlay: Overlay | None = None
    ) -> None:
        """Display `scene`. The zoom is reset only if `axes` change."""
        self._requested_scene, self._raster_item.overlay = scene, overlay
        if scene is None or (axes and axes != self._default_axes):
            for queue_key in (self, (self, "pick"), (self, "hover"), (self, "save")):
                self.worker.cancel_job(queue_key)
            self.displayed_scene = self._raster_item.image = None
            self._raster_item.update()
        if axes and axes != self._default_axes:
            self._default_axes = axes
            for axis_item, axis in zip(self._axes, axes, strict=True):
                axis_item.set_axis(axis)
            self.set_axis_labels(axes[0].name, axes[1].name)
            self.reset_view()
        if (color_key := scene.color_key if scene else None) != self._color_key:
            self._color_key = color_key
            self._reserve_key_space()
            self.viewport().update()
        self._request_redraw()

    def reset_view(self) -> None:
        x, y = self._default_axes
        self.view_box.setRange(xRange=(x.low, x.high), yRange=(y.low, y.high), padding=self.view_padding)

    def drawForeground(self, painter: QPainter, rect: QRectF) -> None:
        """The key is part of the scene, so that a saved image has it."""
        if self.__dict__.get("_color_key") and self._color_key:
            painter.setFont(self.font())
            draw_color_key(self._color_key, painter, 8, self.width() - 16)

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        if self.__dict__.get("_color_key"):
            self._reserve_key_space()

    def _reserve_key_space(self) -> None:
        height = measure_key_height(self._color_key, self.fontMetrics(), self.width() - 16) if self._color_key else 6
        self.plotItem.layout.setContentsMargins(2, height, 8, 2)

    def save_image(self, path: Path) -> None:
        """Render the points again at the file's resolution, then write the file."""
        write_image = super().save_image

        def save_rendered_image(scene: Scene, target_rect: QRectF, image: QImage) -> None:
            self._show_image(scene, target_rect, image)
            write_image(path)
            self._request_redraw()

        if not self._submit_render((self, "save"), max(PNG_SCALE, self.devicePixelRatioF()), save_rendered_image):
            write_image(path)

    def create_context_menu(self) -> QMenu:
        menu = super().create_context_menu()
        menu.addAction("Show everything", self.reset_view)
        return menu

    def showEvent(self, event: QEvent) -> None:
        super().showEvent(event)
        self._request_redraw()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Qt.Key(event.key())
        if key in _PAN_DIRECTIONS:
            rect, (x, y) = self.view_box.viewRect(), _PAN_DIRECTIONS[key]
            self.view_box.translateBy(x=x * rect.width() / 8, y=y * rect.height() / 8 * self.view_box.mouseEnabled()[1])
        elif key in _ZOOM_FACTORS:
            self.view_box.scaleBy([_ZOOM_FACTORS[key] if is_free else 1 for is_free in self.view_box.mouseEnabled()])
        elif key in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self._select_polygon(QPolygonF(self.view_box.viewRect()), get_selection_mode(event.modifiers()))
        elif key == Qt.Key.Key_Home:
            self.reset_view()
        else:
            event.ignore()

    def viewportEvent(self, event: QEvent) -> bool:
        if not (isinstance(event, QHelpEvent) and event.type() == QEvent.Type.ToolTip):
            return bool(super().viewportEvent(event))
        global_position = event.globalPos()

        def show_tooltip(row_index: int | None) -> None:
            text = self.help_text if row_index is None else self.format_row_tooltip(row_index)
            if row_index is None and self.displayed_scene and len(self.displayed_scene.outlier_points.x):
                text += f" Red rings mark outliers: up to {MAX_RING_COUNT}, those in view with the highest scores."
            QToolTip.showText(global_position, format_tooltip(text, wrap=row_index is None), self)

        self._find_row(self.view_box.mapSceneToView(self.mapToScene(event.pos())), "hover", show_tooltip)
        return True

    def _get_raster_viewport(self, pixel_ratio: float | None = None) -> Viewport | None:
        pixel_ratio = pixel_ratio or self.devicePixelRatioF()
        (left, right), (bottom, top) = self.view_box.viewRange()
        width, height = (round(side * pixel_ratio) for side in (self.view_box.width(), self.view_box.height()))
        if min(width, height) < 2 or not (right > left and top > bottom):
            return None
        return Viewport(float(left), float(bottom), width / (right - left), height / (top - bottom), width, height)

    def _request_redraw(self, *_: object) -> None:
        self._submit_render(self, self.devicePixelRatioF(), self._show_image)

    def _submit_render(
        self, queue_key: Hashable, pixel_ratio: float, on_rendered: Callable[[Scene, QRectF, QImage], None]
    ) -> bool:
        """Start rendering the requested scene. Return False if there is nothing to render."""
        scene, viewport = self._requested_scene, self._get_raster_viewport(pixel_ratio)
        if scene is None or viewport is None or not self.isVisible():
            return False
        task = partial(render_scene, scene, viewport, get_plot_colors(scene), pixel_ratio)
        self.worker.submit_job(queue_key, task, partial(on_rendered, scene, self.view_box.viewRect()), interrupt=False)
        return True

    def _show_image(self, scene: Scene, target_rect: QRectF, image: QImage) -> None:
        self.displayed_scene, self._raster_item.image, self._raster_item.target_rect = scene, image, target_rect
        self._raster_item.update()
        self.frame_rendered.emit()

    def _find_row(self, position: QPointF, queue_name: str, callback: Callable[[int | None], None]) -> None:
        scene, viewport = self.displayed_scene, self._get_raster_viewport()
        radius = _PICK_RADIUS_PX * self.devicePixelRatioF()
        if scene is None or viewport is None:
            return

        def find_nearest_row() -> int | None:
            # Outliers take priority: in a dense region the user aims at the ring.
            for points, max_distance in ((scene.outlier_points, 0.6 * radius), (scene.points, radius)):
                index = raster.find_nearest_point(
                    points.x, points.y, viewport, position.x(), position.y(), max_distance
                )
                if index >= 0:
                    return int(points.row_indices[index])
            return None

        self.worker.submit_job((self, queue_name), find_nearest_row, callback)

    def _pick_row(self, point: QPointF, mode: str) -> None:
        self._find_row(point, "pick", lambda row: self.row_picked.emit(row, mode))

    def _select_polygon(self, polygon: QPolygonF, mode: str) -> None:
        scene, viewport = self.displayed_scene, self._get_raster_viewport()
        if scene is None or viewport is None:
            return
        stencil = markers.create_stencil(viewport.width, viewport.height)
        with QPainter(stencil) as painter:
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(Qt.GlobalColor.black)
            offsets = polygon.translated(-viewport.left, -viewport.bottom).toList()
            vertices = [QPointF(offset.x() * viewport.x_scale, offset.y() * viewport.y_scale) for offset in offsets]
            painter.drawPolygon(vertices, Qt.FillRule.WindingFill)

        def compute_row_mask() -> Mask:
            row_mask, points = np.zeros(scene.table_row_count, bool), scene.points
            pixels = markers.read_stencil_pixels(stencil)
            raster.mark_rows_in_stencil(points.x, points.y, points.row_indices, viewport, pixels, row_mask)
            return row_mask

        self.worker.submit_job((self, "pick"), compute_row_mask, lambda mask: self.rows_enclosed.emit(mask, mode))
