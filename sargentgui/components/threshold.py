"""The outlier threshold: as a number, as a line in the histogram of scores, and as a count of flagged rows."""

from functools import partial

import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy

from sargent.analysis.result import Result
from sargent.analysis.review import compute_top_threshold
from sargent.analysis.visualization.plot_data import compute_score_histogram
from sargent.arrays import Floats
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.plotting.base_plot import BasePlot
from sargentgui.widgets.controls import create_label, create_spin_box, set_value_silently
from sargentgui.widgets.layout import Stretched, create_hbox


class ThresholdPanel(BasePanel):
    def build_ui(self) -> None:
        set_threshold = self.review_controller.set_threshold
        tooltip = "How many rows have each score, on a log scale. Drag the red threshold."
        self.histogram = BasePlot("Outlier scores", tooltip, self.worker)
        self.histogram.plotItem.showAxes(False)
        self.histogram.plotItem.layout.setContentsMargins(0, 0, 0, 0)
        self.histogram.setFixedHeight(28)
        self.histogram.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._histogram_item = pg.PlotCurveItem([0, 1], [0], stepMode="center", fillLevel=0, pen=None)
        self.threshold_line = pg.InfiniteLine(movable=True, bounds=(0, None))
        self.threshold_line.setCursor(Qt.CursorShape.SizeHorCursor)
        self.threshold_line.sigDragged.connect(lambda line: set_threshold(round(line.value(), 2)))
        self.histogram.addItem(self._histogram_item)
        self.histogram.addItem(self.threshold_line)
        tooltip = "Rows that score higher are flagged. 1 is the default."
        self.threshold_spin_box = create_spin_box("Threshold", tooltip, set_threshold, 0, 999, decimals=2, step=0.05)
        tooltip = "Flag this many of the highest scores. Rows with equal scores are flagged together or not at all."
        self.top_count_spin_box = create_spin_box("Flag top", tooltip, self._flag_top_rows, 0, 2**31 - 1)
        self.threshold_spin_box.setFixedWidth(58)
        self.top_count_spin_box.setFixedWidth(68)
        threshold_controls = create_label("Threshold"), self.threshold_spin_box, Stretched(self.histogram)
        create_hbox(
            *threshold_controls, create_label("Top"), self.top_count_spin_box, parent=self, margin=(10, 0, 0, 0)
        )
        self.invalidate_on(self.state.review_changed)

    def reset_content(self) -> None:
        self._histogram_result: Result | None = None

    def refresh_content(self) -> None:
        result, threshold = self.state.result, self.state.review.threshold
        set_value_silently(self.threshold_spin_box, threshold)
        set_value_silently(self.top_count_spin_box, self.state.outlier_count)
        if not self.threshold_line.moving:
            self.threshold_line.setValue(threshold)
        self.threshold_line.setPen(theme.get_error_color(), width=2)
        self.threshold_line.setHoverPen(theme.get_error_color(), width=4)
        self._histogram_item.setBrush(theme.apply_opacity(theme.get_muted_color(), 0.6))
        if result and result is not self._histogram_result:
            self._histogram_result = result
            self.submit_job(partial(compute_score_histogram, result), self._draw_histogram)

    def _draw_histogram(self, histogram: tuple[Floats, Floats]) -> None:
        edges, heights = histogram
        self._histogram_item.setData(edges, heights)
        self.histogram.view_box.setRange(xRange=(0, edges[-1]), yRange=(0, heights.max()), padding=0.02)

    def _flag_top_rows(self, row_count: int) -> None:
        def apply_threshold(threshold: float) -> None:
            if result is self.state.result:
                self.review_controller.set_threshold(threshold)

        if result := self.state.result:
            self.submit_job(partial(compute_top_threshold, result, row_count), apply_threshold, "top")
