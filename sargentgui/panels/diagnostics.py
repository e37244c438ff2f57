"""The diagnostics of the displayed result, most important first, each with the button of its action."""

from functools import partial

import qtawesome as qta
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QLayout, QPushButton, QSizePolicy

from sargent.diagnostics import Diagnostic, sort_diagnostics
from sargent.formatting import format_count
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.widgets.controls import ElidedLabel, create_button, create_label
from sargentgui.widgets.form import create_disclosure_button
from sargentgui.widgets.layout import STRETCH, Stretched, create_hbox, create_scroll_area, create_vbox, wrap_layout

_COLLAPSED_COUNT, _MAX_EXPANDED_LINES = 2, 7
_ICON_NAMES = {"error": "mdi6.alert-octagon", "warning": "mdi6.alert", "info": "mdi6.information-outline"}


class DiagnosticsPanel(BasePanel):
    action_requested = Signal(str, object)
    """An action's code, and its diagnostic's parameters."""

    def build_ui(self) -> None:
        self.expand_button = create_disclosure_button("Notes", "Show all the notes on this result.")
        self.expand_button.toggled.connect(self.invalidate_content)
        self._scroll_area = create_scroll_area()
        self.displayed_diagnostics: list[Diagnostic] = []
        self.action_buttons: dict[str, QPushButton] = {}
        """By action code."""
        toggle = create_vbox(self.expand_button, STRETCH)
        create_hbox(Stretched(self._scroll_area), toggle, parent=self, margin=(6, 3, 6, 2))
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.invalidate_on(self.state.result_changed)

    def refresh_content(self) -> None:
        source, is_expanded = self.state.result or self.state.table, self.expand_button.isChecked()
        diagnostics = sort_diagnostics(source.diagnostics if source else ())
        self.expand_button.setText(format_count(len(diagnostics), "note") if diagnostics else "No notes")
        # A second line is worth its height only if the user may have to act on it.
        urgent_count = sum(bool(item.severity != "info" or item.action) for item in diagnostics[1:_COLLAPSED_COUNT])
        self.displayed_diagnostics = diagnostics if is_expanded else diagnostics[: 1 + urgent_count]
        self.action_buttons = {}
        lines = [self._create_line(diagnostic, is_expanded) for diagnostic in self.displayed_diagnostics]
        content = wrap_layout(create_vbox(*lines, STRETCH, spacing=2))
        self._scroll_area.setWidget(content)
        height = max(
            content.heightForWidth(self._scroll_area.width()) if is_expanded else content.sizeHint().height(), 1
        )
        self._scroll_area.setFixedHeight(min(height, _MAX_EXPANDED_LINES * (self.fontMetrics().height() + 6)))

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(0, 0, self.width(), 1, self.palette().mid())

    def _create_line(self, diagnostic: Diagnostic, wrap: bool) -> QLayout:
        icon = create_label()
        color = theme.get_muted_color() if diagnostic.severity == "info" else theme.get_error_color()
        icon.setPixmap(qta.icon(_ICON_NAMES[diagnostic.severity], color=color).pixmap(16))
        icon.setAccessibleName(diagnostic.severity)
        label = create_label(wrap=True) if wrap else ElidedLabel()
        label.setText(diagnostic.message)
        if wrap:
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        if (action := diagnostic.action) is None:
            return create_hbox(icon, Stretched(label))
        request_action = partial(self.action_requested.emit, action.code, diagnostic.parameters)
        button = create_button(action.label, diagnostic.message, request_action)
        button.setFixedHeight(self.fontMetrics().height() + 6)
        self.action_buttons.setdefault(action.code, button)
        return create_hbox(icon, Stretched(label), button) if wrap else create_hbox(icon, label, button, STRETCH)
