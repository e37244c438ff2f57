"""Integration with the desktop: the offer of a launcher, and files that macOS passes as events."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QPushButton

from sargent.cli.launchers import get_launcher_path, install_launcher
from sargentgui.runtime.worker import Worker
from sargentgui.widgets.controls import create_button


def create_launcher_button(worker: Worker) -> QPushButton:
    """Return a button that adds the launcher. It is hidden if there is one already."""

    def confirm_installation(_: None) -> None:
        button.setText("Added to your applications")
        button.setEnabled(False)

    tooltip = "Start Sargent by a click from now on, and open .sargent files by a double-click."
    button = create_button(
        "Add Sargent to your applications",
        tooltip,
        lambda: worker.submit_job("launcher", install_launcher, confirm_installation),
    )
    if get_launcher_path().exists():
        button.hide()
    return button


class FileOpenFilter(QObject):
    """An application event filter. macOS sends a double-clicked file as an event, not as an argument."""

    def __init__(self, parent: QObject, open_path: Callable[[Path], None]) -> None:
        super().__init__(parent)
        self._open_path = open_path

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent) and event.file():
            self._open_path(Path(event.file()))
            return True
        return False
