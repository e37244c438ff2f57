"""A scatter plot that is linked to the state."""

from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt

from sargent.analysis.review import Review
from sargent.analysis.scoring import Scores
from sargent.analysis.visualization.plot_data import Axis
from sargent.tables.table import Table
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.cells import format_score
from sargentgui.models.selection import RowSelection
from sargentgui.models.state import AppState
from sargentgui.plotting.scatter import Overlay, ScatterPlot
from sargentgui.plotting.scene import Scene

_MAX_TOOLTIP_VALUES = 14


class LinkedScatterPlot(ScatterPlot):
    """Highlights the outliers and the shared selection, and changes the selection."""

    def __init__(self, name: str, panel: BasePanel) -> None:
        super().__init__(name, panel.worker)
        self._state = state = panel.state
        self._base_scene: Scene | None = None
        self._overlay: Overlay | None = None
        self.format_row_tooltip = self._format_tooltip
        self.row_picked.connect(lambda row, mode: self._get_selection(self.displayed_scene).select_row(row, mode))
        self.rows_enclosed.connect(lambda mask, mode: self._get_selection(self.displayed_scene).select_mask(mask, mode))
        state.applied_rows_changed.connect(self.clear_scene)
        state.table_changed.connect(self.clear_scene)
        state.tool_changed.connect(self._apply_active_tool)
        for signal in (
            state.selection.selection_changed,
            state.applied_selection.selection_changed,
            state.review_changed,
        ):
            signal.connect(self._update_highlights)
        self._apply_active_tool()

    def set_base_scene(self, scene: Scene, axes: tuple[Axis, Axis], overlay: Overlay | None = None) -> None:
        if scene.faded_points and not self._matches_selection(scene):
            return
        self._base_scene, self._overlay = scene, overlay
        self.set_scene_data(self._apply_highlights(scene), axes, overlay)

    def clear_scene(self) -> None:
        self._base_scene = None
        self.set_scene_data(None)

    def _get_selection(self, scene: Scene | None) -> RowSelection:
        return self._state.applied_selection if scene and scene.faded_points else self._state.selection

    def _apply_highlights(self, scene: Scene) -> Scene:
        state, selection = self._state, self._get_selection(scene)
        scene = replace(scene, selection_mask=selection.mask if selection.selected_count else None)
        if scene.faded_points and state.applied_rows:
            scores = state.applied_rows.outlier_scores
            return replace(scene, outlier_mask=scores > state.review.threshold, outlier_scores=scores)
        # While a new run is drawn, the flags are still those of the previous result.
        if state.timeline and (result := state.timeline.result):
            return replace(scene, outlier_mask=state.outlier_mask, outlier_scores=result.outlier_score)
        return scene

    def _matches_selection(self, scene: Scene) -> bool:
        """Whether `scene` is of the current table or applied file, and not a late frame of an earlier one."""
        return len(self._get_selection(scene).mask) == scene.table_row_count

    def _update_highlights(self) -> None:
        if self._base_scene and self._matches_selection(self._base_scene):
            self.set_scene_data(self._apply_highlights(self._base_scene), overlay=self._overlay)

    def _format_tooltip(self, row_index: int) -> str:
        state, scene = self._state, self.displayed_scene
        if not (scene and scene.faded_points and state.applied_rows):
            return format_row_tooltip(state, row_index)
        batch, batch_row = state.applied_rows.locate_row(row_index)
        return _describe_row(batch.table, batch, state.review, batch_row, f"new row {row_index + 1}")

    def _apply_active_tool(self) -> None:
        tool = self.view_box.tool = self._state.tool
        self.viewport().setCursor(Qt.CursorShape.ArrowCursor if tool == "pan" else Qt.CursorShape.CrossCursor)


def format_row_tooltip(state: AppState, row_index: int) -> str:
    name = state.result.get_row_names(np.array([row_index]))[0] if state.result else f"row {row_index + 1}"
    return _describe_row(state.table, state.result, state.review, row_index, name) if state.table else ""


def _describe_row(table: Table, scores: Scores | None, review: Review, row_index: int, row_name: str) -> str:
    lines, columns, indices = [row_name], list(table.columns), np.array([row_index])
    if scores and scores.labels[row_index] >= 0:
        cluster_name = review.cluster_name(int(scores.labels[row_index]))
        lines = [f"{row_name} · {cluster_name} · outlier score {format_score(scores.outlier_score[row_index])}"]
        columns.sort(key=lambda column: scores.features.roles.get(column.name) != "feature")
    lines += [f"{column.name[:60]}: {column.get_texts(indices)[0][:60]}" for column in columns[:_MAX_TOOLTIP_VALUES]]
    return "\n".join(lines + ["…"] * (len(columns) > _MAX_TOOLTIP_VALUES))
