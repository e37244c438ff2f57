"""The rows of another file that the analysis was applied to. They replace the table's own while they are shown."""

from functools import partial

import numpy as np
from PySide6.QtWidgets import QApplication

from sargent.analysis.visualization.applied_rows import AppliedRows
from sargent.formatting import format_count
from sargent.tables.query import format_cells_as_tsv
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.cells import make_cluster_cell, make_score_cell
from sargentgui.components.linked_table import LinkedTable
from sargentgui.widgets.controls import ElidedLabel, create_button, create_check_box
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox
from sargentgui.widgets.table import Cell

_RESULT_HEADERS = ("Row", "Cluster", "Outlier score")
_MAX_COPIED_CELLS = 5_000


class _AppliedTable(LinkedTable):
    def copy_to_clipboard(self) -> None:
        """Copy the first selected rows. The labelled file holds them all."""
        model = self.cell_model
        columns = range(len(model.headers))
        view_rows = np.flatnonzero(self._selection.mask[self.row_indices])[: _MAX_COPIED_CELLS // len(columns) + 1]
        lines = [[model.cell_provider(row, column).text for column in columns] for row in view_rows.tolist()]
        QApplication.clipboard().setText(format_cells_as_tsv([list(model.headers), *lines]))


class AppliedRowsView(BasePanel):
    def build_ui(self) -> None:
        state = self.state
        self.caption = ElidedLabel()
        tooltip = "List only the rows that were selected in the plots."
        self.selected_only_check_box = create_check_box("Selected only", tooltip, self.invalidate_content)
        self.selected_only_check_box.setChecked(True)
        tooltip = "Go back to the table's own rows."
        self.hide_button = create_button("Hide the applied rows", tooltip, partial(state.set_applied_rows, None))
        self.table = _AppliedTable(
            "Applied rows", "Click selects, and Shift and Ctrl extend.", self, state.applied_selection
        )
        controls = create_hbox(Stretched(self.caption), self.selected_only_check_box, self.hide_button)
        create_vbox(controls, self.table, parent=self)
        self.setFocusProxy(self.table)
        self.invalidate_on(state.review_changed)
        state.applied_rows_changed.connect(self.reset_content)
        state.applied_selection.selection_changed.connect(self._sync_selection)

    def reset_content(self) -> None:
        self.table.clear_contents()
        self.set_shown(self.state.applied_rows is not None)
        self.invalidate_content()

    def refresh_content(self) -> None:
        applied_rows, selection = self.state.applied_rows, self.state.applied_selection
        if applied_rows is None:
            return
        scores, is_filtered = (
            applied_rows.outlier_scores,
            self.selected_only_check_box.isChecked() and selection.selected_count > 1,
        )
        row_indices = np.flatnonzero(selection.mask if is_filtered else ~np.isnan(scores))
        row_indices = row_indices[np.argsort(-scores[row_indices])]
        flagged_count = np.count_nonzero(scores[row_indices] > self.state.review.threshold)
        rows = format_count(len(row_indices), "selected row" if is_filtered else "row")
        self.caption.setText(f"{applied_rows.file_name}: {rows}, {flagged_count:,} flagged, highest score first")
        headers = *_RESULT_HEADERS, *(column.name for column in applied_rows.batches[0].table.columns)
        self.table.set_rows(
            headers, row_indices, lambda row, column: self._make_cell(applied_rows, int(row_indices[row]), column)
        )

    def _make_cell(self, applied_rows: AppliedRows, file_row: int, view_column: int) -> Cell:
        batch, row_index = applied_rows.locate_row(file_row)
        if view_column == 0:
            return Cell(f"{file_row + 1}", is_numeric=True, foreground=theme.get_muted_color())
        if view_column == 1:
            return make_cluster_cell(int(batch.labels[row_index]), self.state.review)
        if view_column == 2:
            return make_score_cell(batch, self.state.review, row_index)
        column = batch.table.columns[view_column - len(_RESULT_HEADERS)]
        return Cell(column.get_texts(np.array([row_index]))[0], is_numeric=column.kind == "number")

    def _sync_selection(self) -> None:
        # Moving through the listed rows selects them one by one, and must not change the list.
        if not self.table.hasFocus():
            self.invalidate_content()
