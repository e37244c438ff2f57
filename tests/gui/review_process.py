"""Runs the real application, reviews the table in `argv[1]`, then sends itself the signal in `argv[2]`."""

import os
import signal
import sys
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from sargentgui import app
from sargentgui.shell.main_window import MainWindow


def review_table(window, signal_number):
    """A generator that yields whenever the event loop has to run."""
    while not (window.workspace and window.workspace.state.result):
        yield
    workspace = window.workspace
    state, review_controller = workspace.state, workspace.review_controller
    state.selection.select_mask(np.arange(state.table.row_count) == 3)
    review_controller.set_selection_verdict("confirmed")
    review_controller.set_threshold(0.75)
    review_controller.exclude_rows(np.arange(state.table.row_count) == 7)
    while workspace.controller.is_running:
        yield
    review_controller.rename_cluster(0, "Big")
    autosave_timer = workspace.autosave.findChild(QTimer)
    if signal_number == signal.SIGKILL:
        while autosave_timer.isActive() or "autosave" in window.worker.running_jobs:
            yield
    else:
        autosave_timer.stop()  # Only the signal's handler can save the last change.
    os.kill(os.getpid(), signal_number)


def show_and_review(window, show=MainWindow.show):
    show(window)
    steps = review_table(window, signal.Signals[sys.argv[2]])
    timer = QTimer(QApplication.instance(), interval=10)
    timer.timeout.connect(lambda: next(steps, None))
    timer.start()


if __name__ == "__main__":
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests may run under nohup.
    MainWindow.show = show_and_review
    app.main([str(Path(sys.argv[1]))])
