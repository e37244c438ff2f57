"""The one selection that every view shares."""

import numpy as np
from PySide6.QtCore import QObject, Signal

from sargent.arrays import Indexes, Mask


class RowSelection(QObject):
    selection_changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.mask: Mask = np.zeros(0, bool)
        """One entry per table row. Replaced and never edited, so a worker may hold on to it."""
        self.selected_count = 0
        self.current_row: int | None = None
        """The selected row whose detail is displayed."""

    def reset_mask(self, row_count: int) -> None:
        self._set_mask(np.zeros(row_count, bool), None)

    def clear_selection(self) -> None:
        if self.selected_count:
            self.reset_mask(len(self.mask))

    def select_row(self, row_index: int | None, mode: str = "replace") -> None:
        self.select_rows(np.array([] if row_index is None else [row_index], np.intp), mode, row_index)

    def select_rows(self, row_indices: Indexes, mode: str = "replace", current_row: int | None = None) -> None:
        mask = np.zeros(len(self.mask), bool)
        mask[row_indices] = True
        self.select_mask(mask, mode, current_row)

    def select_mask(self, mask: Mask, mode: str = "replace", current_row: int | None = None) -> None:
        """`mode` is "replace", "add" or "subtract"."""
        if mode != "replace":
            mask = self.mask | mask if mode == "add" else self.mask & ~mask
        self._set_mask(mask, self.current_row if current_row is None else current_row)

    def _set_mask(self, mask: Mask, current_row: int | None) -> None:
        self.mask, self.selected_count = mask, int(np.count_nonzero(mask))
        if current_row is None or not mask[current_row]:
            current_row = int(mask.argmax()) if self.selected_count else None
        self.current_row = current_row
        self.selection_changed.emit()
