"""Unexpected errors: a dialog, a log that holds none of the user's data, and the work kept."""

import platform
import traceback
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_log_path
from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QMessageBox, QWidget

from sargent import __version__


def format_redacted_traceback(error: BaseException) -> str:
    """Format the exception's type and stack frames. Its message is omitted, because it may quote cells."""
    lines = [f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC, Sargent {__version__}, {platform.platform()}"]
    for frame in traceback.extract_tb(error.__traceback__):
        # Only the end of each path, because its start names the user.
        lines.append(f"  {'/'.join(Path(frame.filename).parts[-2:])}:{frame.lineno} in {frame.name}")
    return "\n".join([*lines, type(error).__name__, "", ""])


class CrashReporter(QObject):
    """Set `report_exception` as `sys.excepthook`."""

    _exception_caught = Signal(str)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.log_path = user_log_path("sargent", appauthor=False) / "errors.log"
        self.message_box = QMessageBox(QMessageBox.Icon.Warning, "Sargent", "", parent=window)
        self.message_box.setTextFormat(Qt.TextFormat.PlainText)
        # Queued, because the error may have come in the middle of painting.
        self._exception_caught.connect(self._log_and_show_error, Qt.ConnectionType.QueuedConnection)

    def report_exception(self, _type: type[BaseException], error: BaseException, _traceback: object) -> None:
        self._exception_caught.emit(format_redacted_traceback(error))

    def _log_and_show_error(self, traceback_text: str) -> None:
        if self.message_box.isVisible():
            return
        try:
            self.log_path.parent.mkdir(parents=True, exist_ok=True)
            with self.log_path.open("a", encoding="utf-8") as file:
                file.write(traceback_text)
            log_message = f"The details, without your data, are in {self.log_path}."
        except OSError:
            log_message = "The details could not be written to a log."
        message = f"Sargent met an unexpected error. Your work is still here, and can be saved.\n\n{log_message}"
        self.message_box.setText(message)
        self.message_box.setDetailedText(traceback_text)
        self.message_box.open()
