"""The outlier score and some columns along time, with the episodes and the reference period."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from PySide6.QtGui import QPolygonF

from sargent.analysis.result import Result
from sargent.analysis.review import Review
from sargent.analysis.visualization.applied_rows import AppliedRows
from sargent.analysis.visualization.plot_data import Axis, Points
from sargent.analysis.visualization.time_plot import (
    MAX_LANE_COUNT,
    EpisodeSpan,
    TimePlot,
    build_time_plot,
    find_largest_episodes,
)
from sargent.analysis.visualization.timeline import Timeline
from sargent.formatting import format_count
from sargent.preprocessing.options import MIN_REFERENCE_ROWS
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.linked_scatter import LinkedScatterPlot
from sargentgui.components.plot_switch import PlotSwitch
from sargentgui.plotting.scene import Scene
from sargentgui.plotting.time_overlay import draw_time_overlay
from sargentgui.widgets.check_list_button import CheckListButton
from sargentgui.widgets.controls import ElidedLabel, ValueComboBox, create_button
from sargentgui.widgets.layout import STRETCH, Stretched, create_hbox, create_vbox

_REFERENCE_HINT = "Drag across a healthy period, then use it as the reference to see when the rest departs from it."


class _Request(NamedTuple):
    timeline: Timeline
    step_index: int
    column_names: tuple[str, ...] | None
    """None selects the default."""
    review: Review
    applied_rows: AppliedRows | None


@dataclass(frozen=True, eq=False)
class _Frame:
    request: _Request
    plot: TimePlot
    episodes: list[EpisodeSpan]
    scene: Scene
    x_axis: Axis


class _LanePlot(LinkedScatterPlot):
    """A drag selects every row of a period, drawn or not."""

    help_text = (
        "Drag to select a period; Shift adds and Ctrl subtracts. The wheel or + and − zoom, the arrow keys pan, "
        "Enter selects the period in view, and a double click or Home shows everything."
    )

    def __init__(self, panel: BasePanel) -> None:
        super().__init__("Time view", panel)
        self.time_plot: TimePlot | None = None
        self.view_box.setMouseEnabled(True, False)
        self.view_padding = 0.01

    def _select_polygon(self, polygon: QPolygonF, mode: str) -> None:
        if self.displayed_scene and self.displayed_scene.faded_points:
            super()._select_polygon(polygon, mode)
        elif self.displayed_scene and self.time_plot:
            task = partial(self.time_plot.select_period, polygon.boundingRect().left(), polygon.boundingRect().right())
            self.worker.submit_job((self, "pick"), task, lambda mask: self.rows_enclosed.emit(mask, mode))


class TimeView(BasePanel):
    def build_ui(self) -> None:
        tooltip = f"Choose up to {MAX_LANE_COUNT} columns to show."
        self.columns_button = CheckListButton("Columns…", tooltip, self._set_column_shown)
        tooltip = "The runs of flagged rows, longest first. Choose one to select its rows."
        self.episode_combo = ValueComboBox("Episode", tooltip, self._select_episode)
        self.caption = ElidedLabel()
        tooltip = f"Fit on the selected rows alone, at least {MIN_REFERENCE_ROWS}, and score every row against them."
        self.reference_button = create_button("Use as reference", tooltip, self._use_selection_as_reference)
        self.clear_button = create_button(
            "Clear reference", "Fit on all rows again.", lambda: self._set_reference(frozenset())
        )
        self.plot = _LanePlot(self)
        controls = create_hbox(
            PlotSwitch(self.state),
            self.columns_button,
            Stretched(self.episode_combo),
            STRETCH,
            self.reference_button,
            self.clear_button,
        )
        create_vbox(controls, Stretched(self.plot), self.caption, parent=self, spacing=2)
        self.setFocusProxy(self.plot)
        state = self.state
        self.invalidate_on(state.timeline_changed, state.step_index_changed, state.review_changed)
        self.invalidate_on(state.selection.selection_changed, state.settings_changed, state.applied_rows_changed)

    def reset_content(self) -> None:
        self._requested_columns: tuple[str, ...] | None = None
        self._request: _Request | None = None
        self._frame: _Frame | None = None
        self.plot.time_plot = None
        self.episode_combo.hide()
        self.caption.setText("")

    def refresh_content(self) -> None:
        state, timeline = self.state, self.state.timeline
        self.reference_button.setEnabled(state.selection.selected_count >= MIN_REFERENCE_ROWS)
        self.clear_button.setVisible(bool(state.settings.preprocessing.reference_rows))
        if timeline and timeline.result:
            request = _Request(timeline, state.step_index, self._requested_columns, state.review, state.applied_rows)
            if request != self._request:
                self._request = request
                self.submit_job(
                    partial(_build_frame, timeline.result, request, self._frame), self._show_frame, interrupt=False
                )

    def _show_frame(self, frame: _Frame) -> None:
        self._frame, plot, episodes = frame, frame.plot, frame.episodes
        if frame.request.column_names == self._requested_columns:
            self.columns_button.set_items([column.name for column in plot.result.table.columns], plot.column_names)
        labels = {episode.row_range: episode.label for episode in episodes}
        self.episode_combo.set_items(labels, {episode.row_range: episode.summary for episode in episodes})
        self.episode_combo.setVisible(bool(episodes))
        self._update_caption(frame)
        self.plot.time_plot = plot
        overlay = partial(draw_time_overlay, plot, episodes, frame.request.review.threshold)
        self.plot.set_base_scene(frame.scene, (frame.x_axis, plot.y_axis), overlay)

    def _update_caption(self, frame: _Frame) -> None:
        caption = _REFERENCE_HINT
        if frame.request.applied_rows:
            caption = frame.request.applied_rows.caption
        elif frame.episodes:
            caption = frame.episodes[self.episode_combo.currentIndex()].summary
        elif reference_rows := frame.plot.result.features.options.reference_rows:
            caption = f"No row departs from the {format_count(len(reference_rows), 'reference row')}."
        self.caption.setText(caption + "\nNot every row is drawn, but each spike is." * frame.plot.is_thinned)

    def _set_column_shown(self, name: str, is_shown: bool) -> None:
        """Beyond the limit, the column that was chosen first is dropped."""
        shown_names = self._frame.plot.column_names if self._frame else ()
        names = [each for each in self._requested_columns or shown_names if each != name] + [name] * is_shown
        self._requested_columns = tuple(names[-MAX_LANE_COUNT:])
        self.invalidate_content()

    def _select_episode(self, row_range: range) -> None:
        self.state.selection.select_rows(np.arange(row_range.start, row_range.stop))
        if self._frame:
            self._update_caption(self._frame)

    def _use_selection_as_reference(self) -> None:
        mask = self.state.selection.mask
        self.submit_job(lambda: frozenset(np.flatnonzero(mask).tolist()), self._set_reference, "reference")

    def _set_reference(self, rows: frozenset[int]) -> None:
        self.state.selection.clear_selection()
        self.controller.update_preprocessing(replay=False, reference_rows=rows)


def _build_frame(result: Result, request: _Request, previous: _Frame | None) -> _Frame:
    previous = previous if previous and previous.plot.result is result else None
    if previous and previous.request[2:] == request[2:]:
        plot, episodes = previous.plot, previous.episodes
    else:
        # The default columns stay while the user reviews the flags.
        names = previous.plot.column_names if previous and request.column_names is None else request.column_names
        largest_episodes = find_largest_episodes(result, request.review)
        plot = build_time_plot(
            result, names, largest_episodes, request.applied_rows.batches if request.applied_rows else ()
        )
        episodes = [plot.locate_episode(episode) for episode in largest_episodes]
    timeline, step_index = request.timeline, request.step_index
    cluster_count = max(int(timeline.get_label_mapping(step_index).max()) + 1, result.k)
    # The shading of an episode says more than hundreds of rings.
    points = plot.get_points(timeline.compute_labels(step_index))
    ringed_points = points.take_points(np.arange(0 if episodes else len(plot.lanes[0].matrix_indices)))
    scene, x_axis = Scene(points, cluster_count, result.table.row_count, ringed_points=ringed_points), plot.x_axis
    if applied := request.applied_rows:

        def project_rows(lane_count: int | None) -> Points:
            return applied.build_points(
                lambda batch: plot.project_new_rows(batch, applied.get_first_row(batch), lane_count)
            )

        points, ringed_points = project_rows(None), project_rows(1)
        scene, x_axis = (
            scene.overlay_points(points, applied.file_row_count, ringed_points),
            x_axis.extend_range(points.x, np.inf),
        )
    return _Frame(request, plot, episodes, scene, x_axis)
