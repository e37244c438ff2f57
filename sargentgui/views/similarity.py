"""The rows, plotted by their similarity to the clusters at the displayed step."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sargent.analysis.result import Result
from sargent.analysis.review import Review
from sargent.analysis.scoring import Scores
from sargent.analysis.visualization.applied_rows import AppliedRows
from sargent.analysis.visualization.neurons import build_speed_plot, find_neuron_pair
from sargent.analysis.visualization.plot_data import Axis, Points
from sargent.analysis.visualization.similarity import (
    build_score_plot,
    build_similarity_plot,
    build_step_similarity_plot,
    compute_similarity_profile,
)
from sargent.analysis.visualization.timeline import Timeline
from sargent.analysis.visualization.variables import Variable
from sargent.arrays import Mask
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.linked_scatter import LinkedScatterPlot
from sargentgui.plotting.overlays import draw_similarity_guides, draw_speed_guide, draw_threshold
from sargentgui.plotting.scatter import Overlay
from sargentgui.plotting.scene import Scene
from sargentgui.widgets.controls import ElidedLabel, ValueComboBox
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox

PAIR_MODE, BEST_MODE, SCORE_MODE, COLUMN_MODE, SPEED_MODE = "pair", "best", "score", "along", "speed"
# Leaves room for the region labels below and above the points.
_AXIS_MIN, _AXIS_MAX = -0.05, 1.05
_MODE_LABELS = {
    BEST_MODE: "Best against runner-up",
    PAIR_MODE: "Two clusters",
    SCORE_MODE: "Against the outlier score",
    COLUMN_MODE: "Along a column",
    SPEED_MODE: "The neurons' speeds",
}


@dataclass(frozen=True, eq=False)
class _Frame:
    points: Points
    axes: tuple[Axis, Axis]
    overlay: Overlay | None
    caption: str
    project_batch: Callable[[Scores], Points] | None = None
    """Places applied rows, if this plot can show them."""


class SimilarityView(BasePanel):
    def build_ui(self) -> None:
        self.mode_combo = ValueComboBox("Similarity plot", "Which similarities are plotted.", self._set_requested_mode)
        self.x_cluster_combo = ValueComboBox("First cluster", "The horizontal axis.", self.invalidate_content)
        self.y_cluster_combo = ValueComboBox("Second cluster", "The vertical axis.", self.invalidate_content)
        self.column_combo = ValueComboBox("Column", "The horizontal axis.", self.invalidate_content)
        self.plot = LinkedScatterPlot("Similarity", self)
        self.caption = ElidedLabel(muted=True)
        controls = create_hbox(self.mode_combo, self.x_cluster_combo, self.y_cluster_combo, self.column_combo)
        create_vbox(controls, Stretched(self.plot), self.caption, parent=self, spacing=2)
        state = self.state
        self.invalidate_on(
            state.timeline_changed, state.step_index_changed, state.review_changed, state.applied_rows_changed
        )

    def reset_content(self) -> None:
        self._requested_mode: str | None = None
        self._request_key: object = None
        for combo in (self.x_cluster_combo, self.y_cluster_combo, self.column_combo):
            combo.set_items({})
            combo.hide()

    def refresh_content(self) -> None:
        state, timeline, step_index = self.state, self.state.timeline, self.state.step_index
        if timeline is None:
            self._request_key = None
            self.worker.cancel_job((self, ""))
            self.plot.clear_scene()
            return
        review, applied_rows = (state.review, state.applied_rows) if timeline.result else (Review(), None)
        mode, column = self._update_combos(timeline, review), self.column_combo.get_value()
        clusters = (self.x_cluster_combo.get_value(), self.y_cluster_combo.get_value()) if mode == PAIR_MODE else None
        threshold = review.threshold if mode == SCORE_MODE else None
        request_key = timeline, step_index, mode, clusters, column, review.names, threshold, applied_rows
        if request_key == self._request_key:
            return
        self._request_key = request_key
        if mode == COLUMN_MODE:
            task = partial(_build_column_frame, timeline, step_index, column, state.outlier_mask)
        elif mode == SPEED_MODE:
            task = partial(_build_speed_frame, timeline, step_index)
        elif mode == SCORE_MODE and timeline.result:
            task = partial(_build_score_frame, timeline, timeline.result, step_index, review.threshold)
        else:
            task = partial(_build_similarity_frame, timeline, step_index, review, clusters)
        applied_rows = applied_rows if timeline.is_final_step(step_index) else None
        self.submit_job(partial(_build_scene, task, timeline, applied_rows), self._show_scene, interrupt=False)

    def _set_requested_mode(self, mode: str) -> None:
        self._requested_mode = mode
        self.invalidate_content()

    def _update_combos(self, timeline: Timeline, review: Review) -> str:
        k = len(timeline.steps[-1].model.centers)
        is_available = {
            BEST_MODE: k > 2,
            PAIR_MODE: k > 1,
            SCORE_MODE: timeline.result is not None,
            COLUMN_MODE: True,
            SPEED_MODE: find_neuron_pair(timeline, -1) is not None,
        }
        modes = [mode for mode in _MODE_LABELS if is_available[mode]]
        mode = self._requested_mode if self._requested_mode in modes else modes[0]
        self.mode_combo.set_items({name: _MODE_LABELS[name] for name in modes})
        self.mode_combo.set_value(mode)
        needs_defaults = self.y_cluster_combo.count() < 2 or self.y_cluster_combo.currentIndex() >= k
        for combo in (self.x_cluster_combo, self.y_cluster_combo):
            combo.set_items({cluster: review.cluster_name(cluster) for cluster in range(k)})
            combo.setVisible(mode == PAIR_MODE)
        if needs_defaults:
            self.x_cluster_combo.set_value(0)
            self.y_cluster_combo.set_value(1)
        self.column_combo.set_items(
            {Variable("column", name): name for name in timeline.features.preprocessor.column_names}
        )
        self.column_combo.setVisible(mode == COLUMN_MODE)
        return str(mode)

    def _show_scene(self, content: tuple[Scene, _Frame]) -> None:
        scene, frame = content
        self.plot.set_base_scene(scene, frame.axes, frame.overlay)
        self.caption.setText(frame.caption)


def _build_scene(
    build_frame: Callable[[], _Frame], timeline: Timeline, applied_rows: AppliedRows | None
) -> tuple[Scene, _Frame]:
    frame = build_frame()
    cluster_count = max(int(frame.points.labels.max(initial=0)) + 1, len(timeline.steps[-1].model.centers))
    scene = Scene(frame.points, cluster_count, timeline.features.table.row_count)
    if applied_rows and frame.project_batch:
        points = applied_rows.build_points(frame.project_batch)
        scene = scene.overlay_points(points, applied_rows.file_row_count)
        frame = replace(frame, axes=(frame.axes[0], frame.axes[1].extend_range(points.y)), caption=applied_rows.caption)
    return scene, frame


def _build_similarity_frame(
    timeline: Timeline, step_index: int, review: Review, clusters: tuple[int, int] | None
) -> _Frame:
    plot = build_step_similarity_plot(timeline, step_index, review.cluster_name, clusters)
    axes = Axis(plot.x_label, 0, 1), Axis(plot.y_label, _AXIS_MIN, _AXIS_MAX if clusters else 1)
    x_text, y_text = (f"in {review.cluster_name(j)}" for j in clusters) if clusters else ("clearly in one", "")

    def project_batch(scores: Scores) -> Points:
        return build_similarity_plot(scores, review.cluster_name, clusters).points

    return _Frame(plot.points, axes, partial(draw_similarity_guides, x_text, y_text), plot.caption, project_batch)


def _build_score_frame(timeline: Timeline, result: Result, step_index: int, threshold: float) -> _Frame:
    plot = build_score_plot(result)
    axes = Axis(plot.x_label, 0, 1), Axis(plot.y_label, 0, float(np.fmax.reduce(plot.points.y, initial=1.2)))
    if not timeline.is_final_step(step_index):
        # Only the final model has outlier scores.
        points = build_step_similarity_plot(timeline, step_index, str, None).points
        plot = replace(
            plot, points=replace(points, y=plot.points.y[result.features.find_matrix_indices(points.row_indices)])
        )
    return _Frame(
        plot.points, axes, partial(draw_threshold, threshold), plot.caption, lambda rows: build_score_plot(rows).points
    )


def _build_column_frame(timeline: Timeline, step_index: int, column: Variable, outlier_mask: Mask | None) -> _Frame:
    points, axis = compute_similarity_profile(timeline, step_index, column, outlier_mask)
    is_sampled = len(points.x) < len(timeline.get_label_mapping(step_index)) * len(timeline.features.row_indices)
    caption = f"Each {'sampled ' * is_sampled}row has a dot for each cluster. An outlier is low in all."
    return _Frame(points, (axis, Axis("similarity", 0, 1)), None, caption)


def _build_speed_frame(timeline: Timeline, step_index: int) -> _Frame:
    plot, final_points = (
        build_speed_plot(timeline, step_index),
        build_speed_plot(timeline, len(timeline.steps) - 1).points,
    )
    # The axes are those of the final step, so that slow starts look slow.
    limit = float(np.abs([final_points.x, final_points.y]).max(initial=0)) or 1.0
    axes = Axis(plot.x_label, -limit, limit), Axis(plot.y_label, -limit, limit)
    return _Frame(plot.points, axes, partial(draw_speed_guide, limit), plot.caption)
