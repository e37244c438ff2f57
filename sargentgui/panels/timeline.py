"""Playing and scrubbing through the steps, under the curve of their objective."""

from functools import partial

import numpy as np
import pyqtgraph as pg
import qtawesome as qta
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider, QToolButton

from sargent.analysis.visualization.timeline import Timeline
from sargent.formatting import format_count, format_number
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.controllers.playback import PLAYBACK_SPEEDS
from sargentgui.plotting.base_plot import BasePlot
from sargentgui.widgets.controls import ElidedLabel, ValueComboBox, set_accessibility
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox

_ICON_NAMES = {
    "First step": "mdi6.skip-backward",
    "Step back": "mdi6.skip-previous",
    "Play": "mdi6.play",
    "Step forward": "mdi6.skip-next",
    "Last step": "mdi6.skip-forward",
}


class TimelinePanel(BasePanel):
    def build_ui(self) -> None:
        state, playback = self.state, self.controller.playback
        self.buttons = {}
        for name, callback in {
            "First step": lambda: playback.seek_step(0),
            "Step back": lambda: playback.move_step(-1),
            "Play": playback.toggle_playback,
            "Step forward": lambda: playback.move_step(1),
            "Last step": lambda: playback.seek_step(playback.last_step_index),
        }.items():
            self.buttons[name] = set_accessibility(QToolButton(autoRaise=True), name, name)
            self.buttons[name].clicked.connect(callback)
        self.slider = set_accessibility(QSlider(Qt.Orientation.Horizontal), "Step", "Drag through the steps.")
        self.slider.setPageStep(1)
        self.slider.valueChanged.connect(playback.seek_step)
        speeds = {speed: f"{speed:g}×" for speed in PLAYBACK_SPEEDS}
        self.speed_combo = ValueComboBox("Playback speed", "The playback speed.", playback.set_speed, speeds)
        self.speed_combo.set_value(playback.speed)
        self.speed_combo.setFixedWidth(self.fontMetrics().horizontalAdvance("0.125×") + 34)
        self.caption, self._objective_label = ElidedLabel(), ElidedLabel(muted=True)
        self.objective_plot = BasePlot(
            "Objective curve", "The method's objective at each step. Vertical lines mark restarts.", self.worker
        )
        self.objective_plot.plotItem.showAxes(False)
        self.objective_plot.plotItem.layout.setContentsMargins(0, 0, 0, 0)
        self.objective_plot.setFixedSize(210, 44)
        self._curve_item, self._step_marker = pg.PlotCurveItem(antialias=True), pg.ScatterPlotItem(size=7, pen=None)
        self.restart_item = pg.PlotCurveItem()
        self.objective_plot.addItem(self.restart_item)
        self.objective_plot.addItem(self._curve_item)
        self.objective_plot.addItem(self._step_marker)
        captions = create_hbox(Stretched(self.caption), self._objective_label)
        controls = create_vbox(create_hbox(*self.buttons.values(), self.speed_combo, self.slider), captions)
        create_hbox(controls, self.objective_plot, parent=self)
        self._icon_cache_key: object = None
        self.invalidate_on(state.timeline_changed, state.step_index_changed, playback.playback_changed)

    def refresh_content(self) -> None:
        timeline, step_index = self.state.timeline, self.state.step_index
        self._update_icons()
        self.setEnabled(timeline is not None)
        if timeline is None:
            self.caption.setText("")
            self._objective_label.setText("")
            self._curve_item.setData([], [])
            self.restart_item.setData([], [])
            self._step_marker.clear()
            return
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(len(timeline.steps) - 1)
            self.slider.setValue(step_index)
        step, curve = timeline.steps[step_index], timeline.compute_objective_curve()
        objective = f"{step.objective_name}: {format_number(step.objective, 5)}"
        self._objective_label.setText("" if np.isnan(step.objective) else objective)
        pen = pg.mkPen(theme.get_accent_color(), width=1.5)
        self._curve_item.setData(np.arange(len(curve)), curve, pen=pen, connect=timeline.compute_continuity_mask())
        x, pen = np.repeat(timeline.restart_indices, 2), pg.mkPen(theme.apply_opacity(theme.get_muted_color(), 0.5))
        self.restart_item.setData(x, np.resize([-0.15, 1.15], len(x)), pen=pen, connect="pairs")
        self._step_marker.setData([step_index], [np.nan_to_num(curve[step_index])], brush=theme.get_text_color())
        self.objective_plot.view_box.setRange(xRange=(0, max(len(curve) - 1, 1)), yRange=(-0.15, 1.15), padding=0.03)
        self._update_caption(timeline, step_index, step.moved_row_count)
        if step.moved_row_count is None:
            task = partial(timeline.count_reassigned_rows, step_index)
            self.submit_job(task, partial(self._update_caption, timeline, step_index), interrupt=False)

    def _update_caption(self, timeline: Timeline, step_index: int, moved_count: int | None) -> None:
        if timeline is self.state.timeline and step_index == self.state.step_index:
            total_text = f" of {len(timeline.steps)}" if timeline.result else ""
            moved_text = "" if moved_count is None else f" · {format_count(moved_count, 'row')} moved"
            moved_text = " · restart" if step_index in timeline.restart_indices else moved_text
            self.caption.setText(f"Step {step_index + 1}{total_text}{moved_text} · {timeline.steps[step_index].event}")

    def _update_icons(self) -> None:
        is_playing, color = self.controller.playback.is_playing, theme.get_text_color()
        if self._icon_cache_key != (is_playing, color):
            self._icon_cache_key = is_playing, color
            for name, button in self.buttons.items():
                button.setIcon(
                    qta.icon("mdi6.pause" if is_playing and name == "Play" else _ICON_NAMES[name], color=color)
                )
