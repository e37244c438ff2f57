"""A message across the top of the window, which stays until it is outdated or closed."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from sargentgui import theme
from sargentgui.runtime.worker import Callback, do_nothing
from sargentgui.widgets.controls import create_button, create_label
from sargentgui.widgets.layout import Stretched, create_hbox


class MessageBanner(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.message_label = create_label(wrap=True)
        self.message_label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.message_label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        self._is_error = True
        self._action_callback: Callback = do_nothing
        tooltip = "Preview the file and say how to read it."
        self.action_button = create_button("Reading options…", tooltip, lambda: self._action_callback())
        close_button = create_button("Close", "Hide this message.", self.clear_message)
        create_hbox(Stretched(self.message_label), self.action_button, close_button, parent=self, margin=(14, 5, 8, 5))
        self.clear_message()

    def show_action_button(self, callback: Callback) -> None:
        self._action_callback = callback
        self.action_button.show()

    def clear_message(self) -> None:
        self.message_label.clear()
        self.action_button.hide()
        self.hide()

    def paintEvent(self, event: QPaintEvent) -> None:
        get_color = theme.get_error_color if self._is_error else theme.get_accent_color
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), get_color(0.14))
            painter.fillRect(0, 0, 4, self.height(), get_color())

    def show_message(self, text: str, is_error: bool = False) -> None:
        self._is_error = is_error
        self.action_button.hide()
        self.message_label.setText(text)
        self.show()
        self.update()
