import datetime
import threading
import time

import pytest
import xlsxwriter

from sargent.datasets.spec import DatasetSpec
from sargentgui.runtime.worker import do_nothing


@pytest.mark.parametrize("error_type", [BaseException, SystemExit, KeyboardInterrupt, GeneratorExit])
def test_a_job_ends_whatever_it_raises(app, qtbot, error_type):
    def load_table():
        raise error_type

    with qtbot.captureExceptions() as reported:
        app.controller.open_table(load_table)
        app.wait_until_idle()
    assert [type(error.__cause__) for _, error, _ in reported] == [error_type]
    app.open_file(app.write_file("blobs.csv", DatasetSpec("blobs", rows=100)))
    assert app.state.result is not None


def test_a_job_ends_when_its_thread_cannot_start(app, qtbot, monkeypatch):
    def fail_to_start(_):
        raise RuntimeError("can't start new thread")

    app.wait_until_idle()
    with qtbot.captureExceptions() as reported, monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", fail_to_start)
        app.window.worker.submit_job("queue", list, print)
        app.wait_until_idle()
    assert [error_type for error_type, _, _ in reported] == [RuntimeError]


def test_a_panic_in_the_workbook_reader_is_a_message(app):
    with xlsxwriter.Workbook(path := app.directory / "dates.xlsx") as output:
        cells = ["when", datetime.date(2020, 1, 1), -1e20]
        output.add_worksheet().write_column(0, 0, cells, output.add_format({"num_format": "yyyy-mm-dd"}))
    app.open_file(path)
    assert "Row 3" in app.banner_text


def test_deferrable_jobs_take_turns(app):
    events = []

    def run_job():
        events.append("start")
        time.sleep(0.02)
        events.append("end")

    app.wait_until_idle()
    for queue_key in range(3):
        app.window.worker.submit_job(queue_key, run_job, do_nothing, is_deferrable=True)
    app.wait_until_idle()
    assert events == ["start", "end"] * 3
