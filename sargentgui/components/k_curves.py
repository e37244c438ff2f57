"""The elbow, the silhouette and the stability for each number of clusters."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt

from sargent.analysis.settings import Settings
from sargent.analysis.validation import compute_k_curves
from sargent.arrays import Floats
from sargent.model_selection.stability import KCurves
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.plotting.base_plot import BasePlot
from sargentgui.widgets.controls import ElidedLabel, create_label
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox

_MAX_TICK_COUNT = 6
# The name and the tooltip of each plot, and whether it runs from 0 to 1.
_PLOTS = (
    ("Elbow", "The fraction of the variance that is left within the clusters. Look for a bend.", True),
    ("Silhouette", "How much nearer rows are to their own cluster than to the next. Higher is better.", False),
    ("Stability", "How well clusterings of random halves of the rows agree; 1 is the same.", True),
)


class _KScorePlot(BasePlot):
    def __init__(self, name: str, tooltip: str, panel: BasePanel) -> None:
        super().__init__(name, f"{tooltip} Click to take that k.", panel.worker)
        self._controller = panel.controller
        self._k_values: list[int] = []
        self.curve_item = self.plotItem.plot(symbolSize=5, symbolPen=None, connect="finite")
        self._current_k_line = pg.InfiniteLine()
        self.addItem(self._current_k_line)
        self.plotItem.getAxis("left").setWidth(28)
        self.scene().sigMouseClicked.connect(self._apply_clicked_k)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)

    def set_scores(self, k_values: list[int], scores: Floats, current_k: int) -> None:
        self._k_values, color, max_k = k_values, theme.get_accent_color(), max(current_k, *k_values, 2)
        if np.isfinite(scores).any():
            self.curve_item.setData(k_values, scores, pen=pg.mkPen(color, width=1.5), symbolBrush=color)
        else:
            self.curve_item.setData([], [])
        self.view_box.setXRange(0.5, max_k + 0.5, padding=0)
        self.plotItem.getAxis("bottom").setTickSpacing(levels=[(math.ceil(max_k / _MAX_TICK_COUNT), 0)])
        self._current_k_line.setValue(current_k)
        self._current_k_line.setPen(theme.get_text_color(), style=Qt.PenStyle.DashLine)

    def _apply_clicked_k(self, event: Any) -> None:
        if self._k_values and event.button() == Qt.MouseButton.LeftButton:
            clicked_k = self.view_box.mapSceneToView(event.scenePos()).x()
            self._controller.update_settings(k=min(self._k_values, key=lambda k: abs(k - clicked_k)))


class KCurvesPanel(BasePanel):
    def build_ui(self) -> None:
        self.summary_label, self.caption = create_label(wrap=True), ElidedLabel(muted=True)
        self.caption.setText("k-means for each k. The dashed line is the displayed k; click to take another.")
        self.plots: list[_KScorePlot] = []
        self._plot_layout = create_hbox()
        create_vbox(self.summary_label, Stretched(self._plot_layout), self.caption, parent=self, spacing=3)
        self.invalidate_on(self.state.result_changed)

    def reset_content(self) -> None:
        self._evaluated_settings: Settings | None = None
        self._curves: KCurves | None = None
        self._update_plots()

    def refresh_content(self) -> None:
        if len(self.plots) < len(_PLOTS):
            # One plot is built per refresh, because all at once would stall the event loop.
            self._add_plot(*_PLOTS[len(self.plots)])
            self.invalidate_content()
            return
        if (result := self.state.result) is None:
            return
        self.submit_job(lambda: result.structure.summary.message, self.summary_label.setText, "summary")
        # The curves do not depend on k, so a click on one does not recompute them.
        settings = replace(result.chosen_settings, k=None)
        if self._evaluated_settings != settings or self._curves is None or result.k not in self._curves.k_values:
            self.reset_content()
            self._evaluated_settings = settings
            self.submit_job(partial(compute_k_curves, result), self._store_curves, status_text="Measuring each k")
        self._update_plots()

    def _add_plot(self, name: str, tooltip: str, has_unit_range: bool) -> None:
        self.plots.append(plot := _KScorePlot(name, tooltip, self))
        if has_unit_range:
            plot.view_box.setYRange(0, 1)
        self._plot_layout.addLayout(create_vbox(create_label(name, bold=True), plot, spacing=1), 1)

    def _store_curves(self, curves: KCurves) -> None:
        self._curves = curves
        self._update_plots()

    def _update_plots(self) -> None:
        curves, k = self._curves, self.state.result.k if self.state.result else 1
        scores = (curves.inertia, curves.silhouette, curves.stability) if curves else np.empty((3, 0))
        for plot, values in zip(self.plots, scores, strict=False):
            plot.set_scores(curves.k_values.tolist() if curves else [], values, k)
