"""Message boxes, in plain text."""

from collections.abc import Mapping

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox, QWidget

StandardButton = QMessageBox.StandardButton


def show_message_box(
    parent: QWidget | None,
    text: str,
    buttons: StandardButton = StandardButton.Ok,
    labels: Mapping[StandardButton, str] | None = None,
) -> StandardButton:
    """`labels` replaces the text of standard buttons. Its first button is the default."""
    icon = QMessageBox.Icon.Information if buttons == StandardButton.Ok else QMessageBox.Icon.Question
    message_box = QMessageBox(icon, "Sargent", text, buttons, parent, textFormat=Qt.TextFormat.PlainText)
    if labels:
        for button, label in labels.items():
            message_box.button(button).setText(label)
        message_box.setDefaultButton(next(iter(labels)))
    answer = StandardButton(message_box.exec())
    message_box.deleteLater()
    return answer


def ask_yes_no(parent: QWidget, question: str) -> bool:
    return show_message_box(parent, question, StandardButton.Yes | StandardButton.No) == StandardButton.Yes
