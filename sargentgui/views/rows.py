"""The whole table, sorted and searched."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLineEdit

from sargent.analysis.result import Result
from sargent.arrays import Indexes, Mask
from sargent.errors import InputError
from sargent.formatting import format_count
from sargent.tables.filtering import filter_rows
from sargent.tables.query import argsort_column
from sargent.tables.table import Column, build_table_from_arrays
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.cells import make_row_cluster_cell, make_score_cell
from sargentgui.components.findings import FindingCache
from sargentgui.components.linked_table import LinkedTable
from sargentgui.components.verdict_button import create_verdict_buttons
from sargentgui.widgets.controls import ValueComboBox, create_check_box, create_label, set_accessibility
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox
from sargentgui.widgets.table import Cell

_RESULT_HEADERS = ("Row", "Cluster", "Outlier score")
_PAGE_SIZE = 32
_FILTER_HELP = (
    "List and select the rows that hold this text, or that meet conditions joined by “and” and “or”.\n"
    "A condition is a column (or Row, Cluster or Outlier score), then = != < <= > or >=, then a value or “missing”."
)


class RowsView(BasePanel):
    def build_ui(self) -> None:
        self.search_edit = QLineEdit(
            placeholderText="Search, or filter: price > 5000 and z = 0", clearButtonEnabled=True
        )
        set_accessibility(self.search_edit, "Search", _FILTER_HELP)
        self.search_edit.textChanged.connect(self._apply_filter_text)
        self.sort_combo = ValueComboBox("Sort by", "A click on a heading does the same.", self.invalidate_content)
        self.descending_check_box = create_check_box("Descending", "Largest first.", self.invalidate_content)
        tooltip = "List only the selected rows."
        self.selected_only_check_box = create_check_box("Selected only", tooltip, self._set_selection_filter)
        self.count_label = create_label(muted=True)
        self.table = LinkedTable("Rows", "Click selects, Shift and Ctrl extend, and Ctrl+C copies.", self)
        self.table.horizontalHeader().setSortIndicatorShown(True)
        self.table.horizontalHeader().sectionClicked.connect(self._sort_by_column)
        sort_controls = create_label("Sort by"), self.sort_combo, self.descending_check_box
        self.confirm_button, self.dismiss_button = buttons = create_verdict_buttons(
            self.state, self.review_controller.set_selection_verdict
        )
        self.search_edit.setMinimumWidth(90)
        self.sort_combo.setMaximumWidth(130)
        controls = create_hbox(
            Stretched(self.search_edit), self.count_label, *buttons, *sort_controls, self.selected_only_check_box
        )
        create_vbox(controls, self.table, parent=self)
        self.setFocusProxy(self.table)
        self.invalidate_on(self.state.result_changed)
        self.state.review_changed.connect(self.table.invalidate_cells)
        self._findings = FindingCache(self)
        self._findings.findings_changed.connect(self.table.invalidate_cells)
        self.state.applied_rows_changed.connect(self._update_visibility)
        self._update_visibility()
        self.state.selection.selection_changed.connect(self._sync_selection)

    def reset_content(self) -> None:
        self._filter_selection: tuple[Mask, Mask] | None = None
        """The selection masks before and after the filter."""
        self.table.clear_contents()
        self.search_edit.clear()
        self.sort_combo.set_items({})
        self.descending_check_box.setChecked(False)
        self.selected_only_check_box.setChecked(False)
        self._filter_mask: Mask | None = None
        self._is_filter_new = False
        self._cached_sort = lru_cache(1)(_sort_row_indices)

    def refresh_content(self) -> None:
        result = self.state.result
        if result is None:
            return
        headers = (*_RESULT_HEADERS, *(column.name for column in result.table.columns))
        self.sort_combo.set_items(dict(enumerate(headers)))
        column, descending = self.sort_combo.get_value(), self.descending_check_box.isChecked()
        text, filter_mask, sort_rows = self.search_edit.text(), self._filter_mask, self._cached_sort
        self.table.horizontalHeader().setSortIndicator(column, Qt.SortOrder(int(descending)))

        def list_rows() -> Indexes | range:
            if not (column or descending or text.strip()) and filter_mask is None:
                return range(result.table.row_count)
            match_mask = filter_rows(result.table, text, _build_result_columns(result, text))
            row_indices = sort_rows(result, column, descending)
            return row_indices[(match_mask if filter_mask is None else match_mask & filter_mask)[row_indices]]

        def show_rows(row_indices: Indexes | range) -> None:
            self._populate_table(result, headers, row_indices)
            if self._is_filter_new and text.strip() and text == self.search_edit.text():
                self._is_filter_new = False
                previous_mask = self._get_mask_before_filter()
                self.state.selection.select_rows(np.asarray(row_indices))
                self._filter_selection = previous_mask, self.state.selection.mask

        def show_error(error: InputError) -> None:
            self.table.clear_contents(str(error))
            self.count_label.clear()

        self.submit_job(list_rows, show_rows, on_error=show_error, status_text="Sorting the rows")

    def _update_visibility(self) -> None:
        self.set_shown(self.state.applied_rows is None)

    def _apply_filter_text(self) -> None:
        self._is_filter_new = True
        if (
            not self.search_edit.text().strip()
            and (mask := self._get_mask_before_filter()) is not self.state.selection.mask
        ):
            self.state.selection.select_mask(mask)
        self.invalidate_content()

    def _get_mask_before_filter(self) -> Mask:
        """Return the selection that the filter replaced, or the current one if the user has changed it since."""
        mask = self.state.selection.mask
        return self._filter_selection[0] if self._filter_selection and self._filter_selection[1] is mask else mask

    def _populate_table(self, result: Result, headers: tuple[str, ...], row_indices: Indexes | range) -> None:
        @lru_cache(512)
        def get_page_texts(page_index: int, column_index: int) -> list[str]:
            page_rows = np.asarray(row_indices[page_index * _PAGE_SIZE :][:_PAGE_SIZE])
            return result.table.columns[column_index].get_texts(page_rows)

        def get_cell(view_row: int, view_column: int) -> Cell:
            row_index, column_index = int(row_indices[view_row]), view_column - len(_RESULT_HEADERS)
            if column_index >= 0:
                text = get_page_texts(view_row // _PAGE_SIZE, column_index)[view_row % _PAGE_SIZE]
                column = result.table.columns[column_index]
                cell = Cell(text, is_numeric=column.kind == "number")
                is_flagged = result.outlier_score[row_index] > self.state.review.threshold
                finding = self._findings.request_finding(result, row_index) if is_flagged else None
                if finding is None or finding.column != column.name:
                    return cell
                color, background = theme.get_error_color(), theme.get_error_color(0.15)
                return replace(cell, foreground=color, background=background, tooltip=finding.reason)
            if view_column == 0:
                return Cell(f"{row_index + 1}", is_numeric=True, foreground=theme.get_muted_color())
            make_cell = make_row_cluster_cell if view_column == 1 else make_score_cell
            cell, verdict = make_cell(result, self.state.review, row_index), self.state.review.verdicts.get(row_index)
            return replace(cell, text=f"{verdict}  {cell.text}") if verdict and view_column == 2 else cell

        self.table.placeholder = "No row matches."
        self.table.set_rows(headers, row_indices, get_cell)
        self.table.setColumnWidth(0, self.fontMetrics().horizontalAdvance(f"{result.table.row_count:04}") + 26)
        self.table.setColumnWidth(2, self.fontMetrics().horizontalAdvance("confirmed  ○ 00.00") + 20)
        self.count_label.setText(format_count(len(row_indices), "row"))

    def _sort_by_column(self, view_column: int) -> None:
        is_ascending = view_column == self.sort_combo.get_value() and not self.descending_check_box.isChecked()
        self.descending_check_box.setChecked(is_ascending)
        self.sort_combo.set_value(view_column)
        self.invalidate_content()

    def _set_selection_filter(self, enabled: bool) -> None:
        self._filter_mask = self.state.selection.mask if enabled else None
        self.invalidate_content()

    def _sync_selection(self) -> None:
        # Moving through the listed rows selects them one by one, and must not shorten the list.
        if self.selected_only_check_box.isChecked() and not (self.table.hasFocus() or self.search_edit.hasFocus()):
            self._set_selection_filter(True)


def _sort_row_indices(result: Result, view_column: int, descending: bool) -> Indexes:
    if view_column == 0:
        return np.arange(result.table.row_count)[:: -1 if descending else 1]
    if view_column >= len(_RESULT_HEADERS):
        return argsort_column(result.table.columns[view_column - len(_RESULT_HEADERS)], descending)
    return argsort_column(_build_result_columns(result, _RESULT_HEADERS[view_column])[0], descending)


def _build_result_columns(result: Result, text: str) -> tuple[Column, ...]:
    """Return those of the leading columns that `text` mentions."""
    builders = (
        lambda: np.arange(1, result.table.row_count + 1),
        lambda: np.where(result.labels >= 0, result.labels + 1, np.nan),
        lambda: result.outlier_score,
    )
    arrays = {
        name: build() for name, build in zip(_RESULT_HEADERS, builders, strict=True) if name.lower() in text.lower()
    }
    return build_table_from_arrays("", arrays).columns if arrays else ()
