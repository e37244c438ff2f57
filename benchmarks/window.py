"""The real window, from launch to export. Needs a display."""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from timing import measure_seconds, print_comparison

_SHOW_AND_QUIT = """
from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QApplication
import os
class Quit(QObject):
    def eventFilter(self, watched, event):
        return event.type() == QEvent.Type.Paint and os._exit(0)
run, watcher = QApplication.exec, Quit()
QApplication.exec = lambda app: (app.installEventFilter(watcher), run())
"""
_BARE = _SHOW_AND_QUIT + "import pyqtgraph as pg; app = pg.mkQApp(); plot = pg.plot([1, 2]); app.exec()"
_SARGENT = _SHOW_AND_QUIT + "from sargentgui.app import main; main([])"


class Session:
    """The window in this process, with a timer that measures how long the event loop goes unserved."""

    def __init__(self) -> None:
        from PySide6.QtCore import QSettings, Qt, QTimer
        from PySide6.QtWidgets import QApplication

        from sargentgui.runtime.garbage_collection import GarbageCollectionTimer
        from sargentgui.shell.main_window import MainWindow
        from sargentgui.theme import ApplicationStyle

        self._preferences = tempfile.TemporaryDirectory()
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, self._preferences.name)
        self.application = QApplication([])
        self.application.setStyle(ApplicationStyle())
        GarbageCollectionTimer(self.application)
        self.window = MainWindow(Path(self._preferences.name, "recovery"))
        self.window.resize(1440, 900)
        self.window.show()
        self.stall, self._last_tick, self._is_finished = 0.0, time.perf_counter(), lambda: False
        self._ticks = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
        self._ticks.timeout.connect(self._handle_tick)
        self._ticks.start()
        self.time_action(lambda: None, lambda: self.window.workspace is not None and self.is_idle())
        self.workspace = self.window.workspace
        self.state, self.controller = self.workspace.state, self.workspace.controller

    def is_idle(self) -> bool:
        from sargentgui.components.base_panel import BasePanel

        if self.window.worker.running_jobs:
            return False
        self.window.workspace.controller.playback.finish_playback()
        return not any(panel.is_stale and panel.isVisible() for panel in self.window.findChildren(BasePanel))

    def time_action(self, action: Callable[[], object], is_finished: Callable[[], bool] | None = None) -> float:
        """Return the seconds from `action` until all of its effects are painted."""
        from PySide6.QtCore import QEventLoop

        self._loop, self._is_finished = QEventLoop(), is_finished or self.is_idle
        start = self._last_tick = time.perf_counter()
        action()
        self._loop.exec()
        self.application.processEvents()
        return time.perf_counter() - start

    def _handle_tick(self) -> None:
        now = time.perf_counter()
        self.stall, self._last_tick = max(self.stall, now - self._last_tick), now
        if self._is_finished():
            self._loop.quit()


def benchmark_window(path: Path, pandas: float) -> None:
    import numpy as np
    from PySide6.QtCore import QPointF
    from PySide6.QtGui import QPolygonF

    from sargent.analysis.settings import Settings
    from sargent.analysis.visualization.variables import NEIGHBOR_AXES, OUTLIER_SCORE
    from sargent.tables.reading import read_table
    from sargentgui.dialogs import files
    from sargentgui.shell.tabs import TABS
    from sargentgui.views.cluster_map import ClusterMapView
    from sargentgui.views.rows import RowsView
    from sargentgui.views.time_view import TimeView

    session = Session()
    state, controller, window = session.state, session.controller, session.window
    cluster_map = window.findChild(ClusterMapView)

    def report_action(case: str, action: Callable[[], object], repeats: int = 1, **until: Callable[[], bool]) -> None:
        session.stall = 0
        elapsed = median(session.time_action(action, **until) for _ in range(repeats))
        print_comparison(
            f"{path.stem}: {case}", elapsed, "pandas.read_csv", pandas, f"stall {session.stall * 1000:.0f} ms"
        )

    def has_final_map() -> bool:
        is_drawing = cluster_map.is_stale or any(
            key in window.worker.running_jobs for key in ((cluster_map, ""), cluster_map.plot)
        )
        controller.playback.finish_playback()
        return state.result is not None and not is_drawing

    def has_picture() -> bool:
        page = window.page_stack.currentWidget()
        plot = getattr(page, "plot", None) or cluster_map.plot
        return plot.displayed_scene is not None

    # Each of these four times starts where the one before ends.
    report_action("file to first picture", partial(window.open_path, path), is_finished=has_picture)
    report_action("then the result", lambda: None, is_finished=lambda: state.result is not None)
    report_action("then its final map", lambda: None, is_finished=has_final_map)
    report_action("then the cards, causes and ratings", lambda: None)
    files.prompt_save_path = lambda *_: path.with_name("exported.csv")
    report_action("export", partial(window.execute_command, "export"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(f"{path.stem}: peak memory from file to export {peak:.2f} GB")
    report_action("file to picture, k given", partial(controller.open_table, lambda: (read_table(path), Settings(k=8))))
    plot = cluster_map.plot
    view = plot.view_box.viewRect()
    lasso = QPolygonF([view.topLeft(), view.topRight(), QPointF(view.center().x(), view.bottom())])
    report_action("pan", lambda: plot.view_box.translateBy(x=view.width() / 100), 7)
    report_action("zoom", lambda: plot.view_box.scaleBy((0.98, 0.98)), 7)
    report_action(
        "scrub and recolor", lambda: state.set_step_index((state.step_index + 1) % len(state.result.steps)), 7
    )
    report_action("lasso", lambda: plot.view_box.polygon_drawn.emit(lasso, "replace"), 7)
    session.time_action(state.selection.clear_selection)
    report_action(
        "move the threshold",
        lambda: session.workspace.review_controller.set_threshold(state.review.threshold - 0.02),
        7,
    )
    for case, combo, value in (
        ("color by score", cluster_map.color_combo, OUTLIER_SCORE),
        ("neighbor map", cluster_map.x_axis_combo, NEIGHBOR_AXES[0]),
    ):
        combo.set_value(value)
        report_action(case, partial(combo.activated.emit, combo.currentIndex()))
    report_action("time view", partial(state.set_time_view_shown, True))
    time_view = window.findChild(TimeView)
    session.time_action(partial(state.selection.select_rows, np.arange(state.table.row_count // 2)))
    report_action("half of the rows as the reference", time_view.reference_button.click)
    session.time_action(time_view.clear_button.click)
    session.time_action(partial(state.set_time_view_shown, False))
    for index, tab in enumerate(TABS[1:], 1):
        report_action(f"{tab.title} tab", partial(session.workspace.tabs.setCurrentIndex, index))
    rows = window.findChild(RowsView)
    session.time_action(partial(session.workspace.tabs.show_view, RowsView))
    report_action("sort the rows", partial(rows.table.horizontalHeader().sectionClicked.emit, 4))
    session.time_action(partial(session.workspace.tabs.setCurrentIndex, 0))
    report_action("another k", partial(controller.update_settings, k=12))
    report_action("learning speed", partial(controller.update_settings, method="learning-speed", k=8))
    session.time_action(
        partial(controller.update_settings, method="kmeans", distance="m-phi", k=60, init="first"),
        lambda: state.timeline.result is None or session.is_idle(),
    )
    if job := window.worker.running_jobs.get("run"):  # A small table is done before it can be stopped.
        report_action("Stop ends the iterations", controller.stop_run, is_finished=lambda: not job.thread.is_alive())
    session.time_action(lambda: None)
    state.mark_saved(state.edits, None)  # Otherwise closing waits for an answer about the moved threshold.
    window.close()


def main() -> None:
    import pandas

    def run_python(*arguments: object) -> None:
        subprocess.run([sys.executable, *map(str, arguments)], check=True)

    print_comparison(
        "launch",
        measure_seconds(partial(run_python, "-c", _SARGENT), 2),
        "bare pyqtgraph",
        measure_seconds(partial(run_python, "-c", _BARE), 2),
    )
    with tempfile.TemporaryDirectory() as directory:
        for name, rows in (("1k × 10", 1_000), ("1M × 10", 1_000_000), ("10M × 10", 10_000_000)):
            path = Path(directory, f"{name}.csv")
            arguments = f"blobs --rows {rows} --columns 10 --clusters 8 --noise 2 --outliers {rows // 1000}"
            run_python("-c", "from sargent.cli import main; main()", "generate", *arguments.split(), "-o", path)
            # Each size gets a new process, so that its peak memory is its own.
            run_python(__file__, path, measure_seconds(partial(pandas.read_csv, path)))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        benchmark_window(Path(sys.argv[1]), float(sys.argv[2]))
    else:
        main()
