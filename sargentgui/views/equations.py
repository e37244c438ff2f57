"""The model as text to copy."""

from functools import partial

from PySide6.QtGui import QFontDatabase
from PySide6.QtWidgets import QApplication

from sargent.analysis.inspection.equations import format_equations
from sargentgui.components.base_panel import BasePanel
from sargentgui.widgets.controls import create_button, create_label, create_text_view
from sargentgui.widgets.layout import STRETCH, create_hbox, create_vbox

_NO_EQUATIONS_MESSAGE = "The free form has no short equations, and a single cluster needs none."
# The editor lays out a long text slowly. The button still copies all of it.
_MAX_DISPLAYED_LENGTH = 20_000


class EquationsView(BasePanel):
    def build_ui(self) -> None:
        self.text_edit = create_text_view(
            "Equations", "The rule that assigns rows: discriminant equations, or a tree of splits."
        )
        self.text_edit.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
        set_clipboard_text = QApplication.clipboard().setText
        self.copy_button = create_button("Copy", "Copy the equations.", lambda: set_clipboard_text(self._full_text))
        header = create_hbox(create_label("Final equations", muted=True), STRETCH, self.copy_button)
        create_vbox(header, self.text_edit, parent=self)
        self.setFocusProxy(self.text_edit)
        self.invalidate_on(self.state.result_changed)

    def reset_content(self) -> None:
        self._show_equations("")

    def refresh_content(self) -> None:
        if result := self.state.result:
            self.submit_job(partial(format_equations, result), self._show_equations)

    def _show_equations(self, text: str) -> None:
        self._full_text: str = text
        self.copy_button.setEnabled(bool(text))
        displayed_text = text[:_MAX_DISPLAYED_LENGTH] + "…" * (len(text) > _MAX_DISPLAYED_LENGTH)
        self.text_edit.setPlainText(displayed_text or _NO_EQUATIONS_MESSAGE)
