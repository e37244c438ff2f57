import gc
import threading

import pytest
from PySide6.QtCore import QEvent, QSettings
from PySide6.QtWidgets import QApplication

from helpers.window_driver import WindowDriver


@pytest.fixture
def app(qtbot, tmp_path, monkeypatch):
    """The real window, with its own preferences. Fails the test if a thread outlives it."""
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / "preferences"))
    # As in the app, garbage is collected on this thread only.
    gc.disable()
    driver = WindowDriver(qtbot, tmp_path, monkeypatch)
    yield driver
    driver.close_window()
    qtbot.waitUntil(lambda: not any(thread.name == "sargent-job" for thread in threading.enumerate()), timeout=60_000)
    driver.window.deleteLater()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.enable()
