"""The groups of flagged rows, under a first line that stands for all of them."""

from collections import Counter

import qtawesome as qta
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QFocusEvent

from sargent.analysis.inspection.causes import Cause
from sargentgui import theme
from sargentgui.components.cells import abbreviate_column_names
from sargentgui.controllers.causes import MAX_GROUPED_ROWS
from sargentgui.models.state import AppState
from sargentgui.widgets.table import Cell, CellTable

_VERDICT_ICON_NAMES = {"confirmed": "mdi6.check-bold", "dismissed": "mdi6.close-thick"}


class CauseTable(CellTable):
    cause_chosen = Signal()
    """Emitted when the user chooses a line, even the current one."""

    def __init__(self, state: AppState) -> None:
        super().__init__("Causes", "Choose a cause to select its rows. C confirms them all, and D dismisses them.")
        self._state = state
        self._causes: list[Cause] = []
        self._is_updating = False
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.selectionModel().currentRowChanged.connect(self._emit_user_choice)
        self.clicked.connect(self.cause_chosen)
        state.causes_changed.connect(self._update_causes)
        state.review_changed.connect(self.invalidate_cells)
        self._update_causes()

    @property
    def current_cause(self) -> Cause | None:
        view_row = self.currentIndex().row()
        return self._causes[view_row - 1] if view_row > 0 else None

    def choose_next_cause(self) -> None:
        if self.currentIndex().row() < len(self._causes):
            self.setCurrentIndex(self.cell_model.index(self.currentIndex().row() + 1, 0))

    def focusInEvent(self, event: QFocusEvent) -> None:
        self._is_updating = True
        super().focusInEvent(event)
        self._is_updating = False

    def _emit_user_choice(self) -> None:
        if not self._is_updating:
            self.cause_chosen.emit()

    def _update_causes(self) -> None:
        self._is_updating, self._causes = True, self._state.causes or []
        self.set_contents((self._state.cause_noun.capitalize(), "Rows"), len(self._causes) + 1, self._make_cell)
        self.setCurrentIndex(self.cell_model.index(0, 0))
        self.stretch_column(0)
        self.setColumnWidth(1, self.fontMetrics().horizontalAdvance(f"{max(self._state.outlier_count, 1000):,}") + 18)
        self._is_updating = False

    def _make_cell(self, view_row: int, view_column: int) -> Cell:
        if view_row == 0:
            count = self._state.outlier_count
            text = (
                "Too many to group"
                if count > MAX_GROUPED_ROWS
                else f"All {self._state.cause_noun}s"
                if count
                else "Nothing is flagged"
            )
            return Cell(f"{count:,}", is_numeric=True) if view_column else Cell(text)
        cause = self._causes[view_row - 1]
        if view_column:
            return Cell(f"{len(cause.row_indices):,}", is_numeric=True)
        verdicts = Counter(filter(None, map(self._state.review.verdicts.get, cause.row_indices.tolist())))
        tooltip = ", ".join([cause.summary, *(f"{count:,} {verdict}" for verdict, count in verdicts.items())])
        text = abbreviate_column_names(cause.description, self._state.table)
        for verdict, count in verdicts.items():
            if count == len(cause.row_indices):
                icon = qta.icon(_VERDICT_ICON_NAMES[verdict], color=theme.get_muted_color())
                return Cell(
                    cause.description, short_text=text, icon=icon, foreground=theme.get_muted_color(), tooltip=tooltip
                )
        return Cell(cause.description, short_text=text, tooltip=tooltip)
