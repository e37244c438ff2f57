"""The base of every plot: themed, plain-text axes, and a menu that saves it."""

import html
from pathlib import Path
from typing import Any

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QEvent, QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QContextMenuEvent, QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QMenu

from sargent.tables.output.atomic import write_atomically
from sargentgui import theme
from sargentgui.dialogs.files import IMAGE_FILTERS, prompt_save_path
from sargentgui.runtime.worker import Worker, do_nothing
from sargentgui.widgets.controls import elide_clauses, set_accessibility

PNG_SCALE = 2


class BasePlot(pg.PlotWidget):
    theme_changed = Signal()

    def __init__(self, name: str, tooltip: str, worker: Worker, view_box: Any = None, axis_items: Any = None) -> None:
        # The stock menu exports through a writer that fails on every plot.
        super().__init__(viewBox=view_box, axisItems=axis_items, enableMenu=False)
        set_accessibility(self, name, tooltip)
        self.worker = worker
        self.view_box = self.plotItem.getViewBox()
        self.view_box.setMouseEnabled(view_box is not None, view_box is not None)
        self.plotItem.hideButtons()
        self.plotItem.layout.setContentsMargins(2, 6, 8, 2)
        self.setMinimumSize(60, 30)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setAcceptDrops(False)
        self.setAntialiasing(True)
        self._axes = [self.plotItem.getAxis(side) for side in ("bottom", "left")]
        for axis in self._axes:
            axis.enableAutoSIPrefix(False)
            axis.setStyle(maxTickLevel=1, tickLength=3, maxTextLevel=0)
        self._axis_names = "", ""
        self._apply_theme()

    def resizeEvent(self, event: Any) -> None:
        super().resizeEvent(event)
        if "_axis_names" in self.__dict__:
            self.set_axis_labels(*self._axis_names)

    def set_axis_labels(self, x_label: str, y_label: str) -> None:
        self._axis_names, width = (x_label, y_label), self.width() - int(self._axes[1].fixedWidth or 60) - 20
        for axis, name, length in zip(self._axes, self._axis_names, (width, self.height() - 44), strict=True):
            lines = [
                elide_clauses(line, self.fontMetrics(), length, Qt.TextElideMode.ElideMiddle)
                for line in name.splitlines()
            ]
            # Loadings come largest first, so a shorter list of them needs no ellipsis.
            label_html = "<br>".join(html.escape(line.removesuffix(", …")) for line in lines)
            if axis.labelText != label_html:
                axis.setLabel(label_html)
                axis.showLabel(bool(name))
                axis.resizeEvent()  # Only this centers the label again.

    def prompt_save_image(self) -> None:
        if path := prompt_save_path(self, "Save the plot", self.accessibleName().lower(), IMAGE_FILTERS):
            self.save_image(path)

    def save_image(self, path: Path) -> None:
        """Write SVG or PNG, by the suffix of `path`."""
        buffer = QBuffer()
        if path.suffix.lower() == ".svg":
            generator = QSvgGenerator()
            generator.setOutputDevice(buffer)
            generator.setSize(self.size())
            generator.setViewBox(QRect(QPoint(), self.size()))
            generator.setResolution(self.logicalDpiX())
            self._render_to_device(generator, 1)
        else:
            image = QImage(self.size() * PNG_SCALE, QImage.Format.Format_RGB32)
            self._render_to_device(image, PNG_SCALE)
            image.save(buffer, "PNG")  # type: ignore[call-overload]
        content = bytes(buffer.data().data())

        def write_file() -> None:
            with write_atomically(path) as file:
                file.write(content)

        self.worker.submit_job(path, write_file, do_nothing, status_text=f"Writing {path.name}")

    def create_context_menu(self) -> QMenu:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction("Save as PNG or SVG…", self.prompt_save_image)
        return menu

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        self.create_context_menu().popup(event.globalPos())

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.PaletteChange and "_axes" in self.__dict__:
            self._apply_theme()
            self.theme_changed.emit()

    def _render_to_device(self, device: Any, scale: int) -> None:
        with QPainter(device) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(QRect(QPoint(), self.size() * scale), theme.get_background_color())
            self.render(painter, QRectF(0, 0, self.width() * scale, self.height() * scale), self.rect())

    def _apply_theme(self) -> None:
        self.setBackground(theme.get_background_color())
        for axis in self._axes:
            axis.setPen(theme.apply_opacity(theme.get_muted_color(), 0.6))
            axis.setTextPen(theme.get_muted_color())
