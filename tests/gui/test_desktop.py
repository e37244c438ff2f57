import sys

import pytest
from PySide6.QtGui import QFileOpenEvent
from PySide6.QtWidgets import QApplication, QPushButton

from sargentgui.shell.desktop import FileOpenFilter


def list_launcher_buttons(window):
    return [each for each in window.findChildren(QPushButton) if "applications" in each.text() and each.isVisible()]


@pytest.mark.skipif(sys.platform != "linux", reason="Other platforms would change the user's real launcher.")
def test_the_launcher_is_offered_until_it_is_added(tmp_path, monkeypatch, request):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    app = request.getfixturevalue("app")
    [button] = list_launcher_buttons(app.window)
    app.click_widget(button)
    app.wait_until(lambda: not button.isEnabled())
    assert (tmp_path / "data/applications/sargent.desktop").is_file()
    app.close_window()
    app.open_window()
    assert not list_launcher_buttons(app.window)


def test_a_file_open_event_opens_the_file(app):
    path = app.write_file("sent.csv", "x\n1.5\n2.5\n7.5\n")
    event_filter = FileOpenFilter(app.window, app.window.open_path)
    assert event_filter.eventFilter(QApplication.instance(), QFileOpenEvent(str(path)))
    app.wait_until(lambda: app.state.result is not None)
    assert app.state.table.path == path
