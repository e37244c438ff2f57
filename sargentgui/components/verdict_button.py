"""A button that gives the selected rows a verdict."""

from collections.abc import Callable

import numpy as np
from PySide6.QtWidgets import QPushButton

from sargentgui.models.state import AppState
from sargentgui.widgets.controls import set_accessibility

_TEXTS = {
    "confirmed": ("Confirm", "The selected rows are really wrong."),
    "dismissed": ("Dismiss", "The selected rows are fine, and were flagged in error."),
}


class VerdictButton(QPushButton):
    """Shows how many rows a click would change. `callback` gets the verdict."""

    def __init__(self, verdict: str, state: AppState, callback: Callable[[str], object]) -> None:
        super().__init__()
        set_accessibility(self, *_TEXTS[verdict])
        self._state, self._verdict = state, verdict
        self._callback = callback
        self.clicked.connect(self._apply_verdict)
        state.selection.selection_changed.connect(self._update_count)
        state.review_changed.connect(self._update_count)
        self._update_count()

    def _apply_verdict(self) -> None:
        # Disabling a focused button passes the focus on, and the next Space would give the opposite verdict.
        had_focus = self.hasFocus()
        self.clearFocus()
        self._callback(self._verdict)
        if had_focus and self.isEnabled():
            self.setFocus()

    def _update_count(self) -> None:
        selection, rows = self._state.selection, self._state.get_verdict_rows()[self._verdict]
        count = selection.selected_count - int(np.count_nonzero(selection.mask[rows]))
        self.setEnabled(count > 0)
        self.setText(self.accessibleName() + f" {count:,}" * (count > 1))


def create_verdict_buttons(state: AppState, callback: Callable[[str], object]) -> list[VerdictButton]:
    """Create Confirm and Dismiss."""
    return [VerdictButton(verdict, state, callback) for verdict in _TEXTS]
