"""The centers at the displayed step or at every step, in the file's units, and the weights of the neurons."""

from functools import partial

from sargent.analysis.review import Review
from sargent.analysis.visualization.center_table import StepCenters, export_center_history, list_step_centers
from sargent.analysis.visualization.neurons import WEIGHT_LABELS, find_neuron_pair, format_weights
from sargent.analysis.visualization.timeline import Timeline
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.cells import make_cluster_cell
from sargentgui.dialogs import files
from sargentgui.widgets.controls import ElidedLabel, ValueComboBox, create_button
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox
from sargentgui.widgets.table import Cell, CellTable

STEP_MODE, HISTORY_MODE, WEIGHTS_MODE = "step", "history", "weights"
_MODE_LABELS = {
    STEP_MODE: "Centers at this step",
    HISTORY_MODE: "Centers at every step",
    WEIGHTS_MODE: "Neuron weights",
}


class CentersView(BasePanel):
    def build_ui(self) -> None:
        self.mode_combo = ValueComboBox("Table", "What the table shows.", self.invalidate_content, _MODE_LABELS)
        self.mode_combo.setFixedWidth(self.fontMetrics().horizontalAdvance(_MODE_LABELS[HISTORY_MODE]) + 36)
        self.caption = ElidedLabel(muted=True)
        self.export_button = create_button(
            "Export…", "Write the centers of every step to a file.", self._export_history
        )
        self.table = CellTable("Centers", "Each cluster's center in the file's units. Ctrl+C copies the table.")
        self.table.activated.connect(lambda index: self._seek_row_step(index.row()))
        create_vbox(create_hbox(self.mode_combo, Stretched(self.caption), self.export_button), self.table, parent=self)
        self.setFocusProxy(self.table)
        self.invalidate_on(self.state.timeline_changed, self.state.step_index_changed, self.state.review_changed)

    def reset_content(self) -> None:
        self._history: tuple[Timeline, StepCenters] | None = None
        self._displayed_centers: StepCenters | None = None
        self.table.clear_contents()

    def refresh_content(self) -> None:
        timeline, step_index = self.state.timeline, self.state.step_index
        self.export_button.setEnabled(bool(timeline and timeline.result))
        if timeline is None:
            return
        has_neurons = find_neuron_pair(timeline, -1) is not None
        self.mode_combo.set_items(
            {mode: label for mode, label in _MODE_LABELS.items() if has_neurons or mode != WEIGHTS_MODE}
        )
        mode = self.mode_combo.get_value()
        if mode == WEIGHTS_MODE:
            self.worker.cancel_job((self, ""))
            self._show_weights(timeline, step_index)
        elif mode == HISTORY_MODE and self._history and self._history[0] is timeline:
            self.worker.cancel_job((self, ""))
            self._show_centers(timeline, True, self._history[1])
        else:
            is_history = mode == HISTORY_MODE and timeline.result is not None
            task = partial(list_step_centers, timeline, range(len(timeline.steps)) if is_history else [step_index])
            self.submit_job(task, partial(self._show_centers, timeline, is_history), interrupt=False)

    def _show_centers(self, timeline: Timeline, is_history: bool, centers: StepCenters) -> None:
        review = self.state.review if timeline.result else Review()
        self._displayed_centers, self._history = centers, (timeline, centers) if is_history else self._history
        displayed_step_index = self.state.step_index

        def get_cell(view_row: int, view_column: int) -> Cell:
            column, step_index = view_column - is_history, centers.step_indices[view_row]
            if column < 0:
                marker = "▸ " * (step_index == displayed_step_index)
                return Cell(f"{marker}{step_index + 1}", is_numeric=True, tooltip=timeline.steps[step_index].event)
            if column == 0:
                return make_cluster_cell(centers.clusters[view_row], review)
            text = f"{centers.sizes[view_row]:,}" if column == 1 else centers.format_center(view_row)[column - 2]
            return Cell(text, is_numeric=True)

        step_caption = f"Step {centers.step_indices[0] + 1}. Move along the timeline to see the others."
        self.caption.setText("Double-click a row to show its step." if is_history else step_caption)
        headers = *["Step"] * is_history, "Cluster", "Rows", *timeline.features.preprocessor.column_names
        self.table.set_contents(headers, len(centers.clusters), get_cell)

    def _show_weights(self, timeline: Timeline, step_index: int) -> None:
        self._displayed_centers = None
        self.caption.setText(f"Step {step_index + 1}, per scaled unit of each column.")
        if (pair := find_neuron_pair(timeline, step_index)) is None:
            self.table.clear_contents("No neurons have learned at this step.")
            return
        lines = format_weights(pair, timeline.features)
        self.table.set_contents(
            ("Column", *WEIGHT_LABELS), len(lines), lambda row, column: Cell(lines[row][column], is_numeric=column > 0)
        )

    def _seek_row_step(self, view_row: int) -> None:
        if self._displayed_centers:
            self.controller.playback.seek_step(self._displayed_centers.step_indices[view_row])

    def _export_history(self) -> None:
        timeline, review = self.state.timeline, self.state.review
        if timeline and (path := files.prompt_save_path(self, "Export the centers", "centers", files.TABLE_FILTERS)):
            task = partial(export_center_history, timeline, review, path)
            self.worker.submit_job(
                path,
                task,
                lambda _: self.caption.setText(f"Wrote {path.name}."),
                status_text=f"Writing {path.name}",
                cancellable=True,
            )
