"""A table of source rows, linked to the shared selection."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QKeyEvent, QKeySequence, QMouseEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication

from sargent.analysis.export import build_result_columns
from sargent.arrays import Indexes
from sargent.errors import InputError
from sargent.tables.query import format_rows_as_tsv
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.models.selection import RowSelection
from sargentgui.widgets.table import Cell, CellTable

_MAX_COPIED_CELLS = 5_000_000
_Modifier = Qt.KeyboardModifier


class LinkedTable(CellTable):
    """Qt's own selection is off: it visits every selected row, and there may be millions."""

    row_chosen = Signal()
    """Emitted after the user changed the selection in this table."""

    def __init__(self, name: str, tooltip: str, panel: BasePanel, selection: RowSelection | None = None) -> None:
        super().__init__(name, tooltip)
        self._panel, self._selection = panel, selection or panel.state.selection
        self.row_indices: Indexes | range = range(0)
        self._anchor_index = 0
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self._selection.selection_changed.connect(self._sync_selection)

    def set_rows(
        self, headers: Sequence[str], row_indices: Indexes | range, cell_provider: Callable[[int, int], Cell]
    ) -> None:
        """List the table rows in `row_indices`. `cell_provider` takes an index into them and a column index."""

        def get_cell(view_row: int, column: int) -> Cell:
            cell, mask, row_index = cell_provider(view_row, column), self._selection.mask, row_indices[view_row]
            if row_index >= len(mask) or not mask[row_index] or cell.background:
                return cell
            opacity = 0.35 if row_index == self._selection.current_row else 0.18
            return replace(cell, background=theme.get_accent_color(opacity))

        self.row_indices = row_indices
        self.set_contents(headers, len(row_indices), get_cell)
        self._sync_selection()

    def clear_contents(self, placeholder: str = "") -> None:
        self.row_indices = range(0)
        super().clear_contents(placeholder)

    def move_current_row(self, offset: int) -> None:
        if len(self.row_indices):
            view_row = self._find_view_row(self._selection.current_row)
            view_row = 0 if view_row is None else min(max(view_row + offset, 0), len(self.row_indices) - 1)
            self._select_view_row(view_row, _Modifier.NoModifier)

    def copy_to_clipboard(self) -> None:
        result, review = self._panel.state.result, self._panel.state.review
        listed_rows, mask = self.row_indices, self._selection.mask
        if result is None:
            return

        def format_selected_rows() -> str:
            indices = np.flatnonzero(mask) if isinstance(listed_rows, range) else listed_rows[mask[listed_rows]]
            if len(indices) * len(result.table.columns) > _MAX_COPIED_CELLS:
                raise InputError(f"{len(indices):,} rows are too many for the clipboard. Export them instead.")
            return format_rows_as_tsv(result.table, indices, build_result_columns(result, review, row_indices=indices))

        set_text = QApplication.clipboard().setText
        self._panel.submit_job(format_selected_rows, set_text, "copy", status_text="Copying", cancellable=True)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        super().mousePressEvent(event)
        index = self.indexAt(event.position().toPoint())
        if index.isValid() and event.button() == Qt.MouseButton.LeftButton:
            self._select_view_row(index.row(), event.modifiers())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.SelectAll):
            self._selection.select_rows(self._slice_row_indices(0, len(self.row_indices)))
            return
        previous_view_row = self.currentIndex().row()
        if event.key() in (Qt.Key.Key_Down, Qt.Key.Key_Up) and self._find_view_row(self._selection.current_row) is None:
            self.move_current_row(0)
            return
        super().keyPressEvent(event)
        if self.currentIndex().row() != previous_view_row:
            self._select_view_row(self.currentIndex().row(), event.modifiers() & _Modifier.ShiftModifier)

    def _slice_row_indices(self, start: int, stop: int) -> Indexes:
        return np.arange(start, stop) if isinstance(self.row_indices, range) else self.row_indices[start:stop]

    def _select_view_row(self, view_row: int, modifiers: Qt.KeyboardModifier) -> None:
        row_index = int(self.row_indices[view_row])
        if modifiers & _Modifier.ShiftModifier:
            first, last = sorted((min(self._anchor_index, len(self.row_indices) - 1), view_row))
            self._selection.select_rows(self._slice_row_indices(first, last + 1), current_row=row_index)
        else:
            self._anchor_index = view_row
            toggle_mode = "subtract" if self._selection.mask[row_index] else "add"
            self._selection.select_row(row_index, toggle_mode if modifiers & _Modifier.ControlModifier else "replace")
        self.row_chosen.emit()

    def _find_view_row(self, row_index: int | None) -> int | None:
        if row_index is None or not len(self.row_indices):
            return None
        if isinstance(self.row_indices, range):
            return row_index if row_index in self.row_indices else None
        view_row = self.currentIndex().row()
        if view_row < 0 or self.row_indices[view_row] != row_index:
            view_row = int(np.argmax(self.row_indices == row_index))
        return view_row if self.row_indices[view_row] == row_index else None

    def _sync_selection(self) -> None:
        self.invalidate_cells()
        view_row = self._find_view_row(self._selection.current_row)
        if view_row is not None and view_row != self.currentIndex().row():
            self.setCurrentIndex(self.cell_model.index(view_row, max(self.currentIndex().column(), 0)))
            self.scrollTo(self.currentIndex())
