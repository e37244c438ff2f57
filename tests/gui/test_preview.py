import threading

import pytest

from sargent.analysis.visualization import file_preview
from sargent.datasets.spec import DatasetSpec
from sargent.tables.reading import read_table
from sargentgui.shell import open_commands
from sargentgui.shell.preview_page import PreviewPage


@pytest.fixture
def read_event(monkeypatch):
    """Every file counts as large, and its full read waits for this event."""
    event = threading.Event()
    monkeypatch.setattr(file_preview, "MIN_FILE_BYTES", 0)
    monkeypatch.setattr(open_commands, "read_table", lambda *arguments: event.wait(240) and read_table(*arguments))
    yield event
    event.set()


def open_until_previewed(app, path):
    app.window.open_path(path)
    app.wait_until(lambda: isinstance(app.window.page_stack.currentWidget(), PreviewPage))
    page = app.window.page_stack.currentWidget()
    app.wait_until(lambda: page.plot.displayed_scene is not None)
    return page


def test_leading_rows_are_shown_in_color_until_the_whole_table_replaces_them(app, read_event):
    page = open_until_previewed(app, app.write_file("large.csv", DatasetSpec("blobs", rows=21_000)))
    assert "first 20,000 rows" in page.caption.text() and page.plot.displayed_scene.cluster_count > 1
    assert app.state.table is None and not app.window.action_registry.by_name["export"].isEnabled()
    read_event.set()
    app.wait_until_idle()
    assert app.window.page_stack.currentWidget() is app.workspace and len(app.state.result.labels) == 21_000


def test_stop_during_the_preview_returns_to_the_open_table(app, read_event):
    app.workspace.open_commands.open_generated(DatasetSpec("blobs", rows=200))
    app.wait_until_idle()
    result = app.state.result
    open_until_previewed(app, app.write_file("large.csv", DatasetSpec("blobs", rows=500)))
    app.controller.stop_run()
    read_event.set()
    app.wait_until_idle()
    assert app.window.page_stack.currentWidget() is app.workspace and app.state.result is result


def test_error_comes_from_the_full_read(app, read_event):
    read_event.set()
    app.window.open_path(app.write_file("empty.csv", ""))
    app.wait_until_idle()
    assert app.window.page_stack.currentIndex() == 0 and app.window.banner.isVisible()
