"""The current row's faulty cell against its best predictor, with the band of the usual values."""

from functools import partial

import numpy as np
from PySide6.QtCore import QPointF, Qt, Signal
from PySide6.QtGui import QPainter, QPen, QTransform

from sargent.analysis.result import Result
from sargent.analysis.visualization.cell_frame import CellFrame, build_cell_frame
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.cells import abbreviate_column_names
from sargentgui.components.linked_scatter import LinkedScatterPlot
from sargentgui.plotting.scene import Scene
from sargentgui.widgets.controls import ElidedLabel, create_button
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox

_CATEGORY_HALF_WIDTH, _MAX_TICK_WIDTH_PX = 0.35, 80


class CellPlotView(BasePanel):
    availability_changed = Signal(int)
    """1 if there is a plot, which then replaces the similarity plot, and 0 if there is none."""

    def build_ui(self) -> None:
        self.title_label, self.caption = ElidedLabel(bold=True), ElidedLabel(muted=True)
        self.caption.setText("Gray band: where 95% of rows lie. Bar: expected for this row.")
        close_plot = partial(self.state.set_inspecting, False)
        self.close_button = create_button("Close", "Go back to the similarity plot.", close_plot)
        self.plot = LinkedScatterPlot("Cell plot", self)
        self.plot.plotItem.getAxis("left").setWidth(70)
        header = create_hbox(Stretched(self.title_label), self.close_button)
        create_vbox(header, self.plot, self.caption, parent=self, spacing=2)
        # The plot decides whether this view is visible, so it cannot wait for that as `refresh_content` does.
        for signal in (
            self.state.inspection_changed,
            self.state.selection.selection_changed,
            self.state.result_changed,
        ):
            signal.connect(self._request_frame)

    def refresh_content(self) -> None:
        """See `_request_frame`."""

    def _request_frame(self) -> None:
        state, result, row_index = self.state, self.state.result, self.state.selection.current_row
        if (
            state.is_inspecting
            and result
            and row_index is not None
            and result.outlier_score[row_index] > state.review.threshold
        ):
            task = partial(build_cell_frame, result, row_index, state.selection.mask)
            self.submit_job(task, partial(self._show_frame, result))
        else:
            self.worker.cancel_job((self, ""))
            self._hide_frame()

    def _hide_frame(self) -> None:
        self.plot.clear_scene()
        self.availability_changed.emit(0)

    def _show_frame(self, result: Result, frame: CellFrame | None) -> None:
        if frame is None:
            self._hide_frame()
            return
        row_name = result.get_row_names(frame.points.row_indices[-1:])[0]
        title = f"{row_name}: {frame.axes[1].name} against {frame.axes[0].name}"
        self.title_label.setText(abbreviate_column_names(title, result.table))
        ticks = [
            (x, self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, _MAX_TICK_WIDTH_PX))
            for x, name in enumerate(frame.x_categories)
        ]
        self.plot.plotItem.getAxis("bottom").setTicks([ticks] if ticks else None)
        scene = Scene(frame.points, result.k, result.table.row_count)
        self.availability_changed.emit(1)
        self.plot.set_base_scene(scene, frame.axes, partial(_draw_band, frame))


def _draw_band(frame: CellFrame, painter: QPainter, data_to_scene: QTransform) -> None:
    def map_point(x: float, y: float) -> QPointF:
        return data_to_scene.map(QPointF(x, y))

    bins = frame.band.tolist()
    pieces = [bins]
    if frame.x_categories or len(bins) == 1:
        pieces = [[[x + side * _CATEGORY_HALF_WIDTH, *values] for side in (-1, 1)] for x, *values in bins]
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    for piece in pieces:
        lows, medians, highs = ([map_point(values[0], values[edge]) for values in piece] for edge in (1, 2, 3))
        painter.setPen(QPen(theme.apply_opacity(theme.get_text_color(), 0.35), 1))
        painter.setBrush(theme.apply_opacity(theme.get_muted_color(), 0.16))
        painter.drawPolygon([*lows, *reversed(highs)])
        painter.drawPolyline(medians)
    if np.isfinite(frame.expected).all():
        low, expected, high = (map_point(frame.cell[0], y) for y in frame.expected.tolist())
        painter.setPen(QPen(theme.get_error_color(), 1.2, Qt.PenStyle.DashLine))
        painter.drawLine(map_point(*frame.cell), expected)
        painter.setPen(QPen(theme.get_text_color(), 2))
        painter.drawLine(low, high)
        for point, half_width in ((low, 4), (expected, 7), (high, 4)):
            painter.drawLine(point - QPointF(half_width, 0), point + QPointF(half_width, 0))
