"""`sargent-gui [FILE]`."""

import argparse
import os
import signal
import sys
from pathlib import Path

lazy from PySide6.QtCore import QTimer
lazy from PySide6.QtGui import QIcon
lazy from PySide6.QtWidgets import QApplication

from sargent import __version__
from sargent.termination import list_termination_signals
from sargentgui import assets
from sargentgui.runtime import preflight
lazy from sargentgui.runtime.crash_reporter import CrashReporter
lazy from sargentgui.runtime.garbage_collection import GarbageCollectionTimer
lazy from sargentgui.shell.desktop import FileOpenFilter
lazy from sargentgui.shell.main_window import MainWindow
lazy from sargentgui.theme import ApplicationStyle


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="sargent-gui", description="Open the Sargent window.")
    parser.add_argument("file", nargs="?", type=Path, help="a table, or a saved analysis")
    parser.add_argument("--version", action="version", version=f"Sargent {__version__}")
    path = parser.parse_args(argv).file
    # Qt would abort the process before Python could report the cause.
    if startup_error := preflight.find_startup_error():
        print(startup_error, file=sys.stderr)
        return 2
    return _run_application(path)


def _run_application(path: Path | None) -> int:
    application = QApplication(sys.argv[:1])
    application.setApplicationName("Sargent")
    application.setDesktopFileName("sargent")
    application.setWindowIcon(QIcon(str(assets.get_icon_path())))
    application.setStyle(ApplicationStyle())
    GarbageCollectionTimer(application)
    window = MainWindow()
    sys.excepthook = CrashReporter(window).report_exception
    signal.signal(signal.SIGINT, lambda *_: window.close())

    def terminate_process(signal_number: int) -> None:
        try:
            window.prepare_for_termination()
        finally:
            signal.signal(signal_number, signal.SIG_DFL)
            signal.raise_signal(signal_number)

    for signal_number in list_termination_signals():
        # Deferred to the event loop, because a handler may interrupt a change to the state.
        signal.signal(signal_number, lambda received, _: QTimer.singleShot(0, lambda: terminate_process(received)))
    if sys.platform == "darwin":  # A filter sees every event, so it is not installed where it has no use.
        application.installEventFilter(FileOpenFilter(application, window.open_path))
    window.show()
    if path:
        window.open_path(path)
    exit_code = application.exec()
    if window.worker.running_jobs:
        # A kernel may still be compiling, and the interpreter cannot be torn down under it.
        os._exit(exit_code)
    return exit_code
