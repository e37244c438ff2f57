"""The base of every panel and view."""

import time
from collections.abc import Callable
from typing import Any

from PySide6.QtCore import QEvent, QTimer, SignalInstance
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from sargentgui.controllers.review import ReviewController
from sargentgui.controllers.runs import RunController

_MAX_PASS_SECONDS = 0.015


class _RefreshBudget:
    """Limits the time that panels take in one pass of the event loop, since a new result makes all of them stale."""

    def __init__(self) -> None:
        self._pass_start: float | None = None

    def try_acquire(self) -> bool:
        if self._pass_start is None:
            self._pass_start = time.perf_counter()
            QTimer.singleShot(0, self._end_pass)
        return time.perf_counter() - self._pass_start < _MAX_PASS_SECONDS

    def _end_pass(self) -> None:
        self._pass_start = None


_REFRESH_BUDGET = _RefreshBudget()


class BasePanel(QWidget):
    """Displays part of the state. Changes mark it stale, and it refreshes once, when it is visible."""

    def __init__(self, controller: RunController, review_controller: ReviewController) -> None:
        super().__init__()
        self.controller, self.review_controller = controller, review_controller
        self.state, self.worker = controller.state, controller.worker
        self.is_stale = True
        self._queue_names: set[str] = set()
        self._refresh_timer = QTimer(self, singleShot=True, interval=0)
        self._refresh_timer.timeout.connect(self._refresh_if_visible)
        self.state.table_changed.connect(self._reset_for_new_table)
        self.build_ui()
        self.reset_content()

    def build_ui(self) -> None:
        """Create the widgets, and pass the relevant signals to `invalidate_on`. `reset_content` runs next."""
        raise NotImplementedError

    def refresh_content(self) -> None:
        raise NotImplementedError

    def reset_content(self) -> None:
        """Initialize everything that belongs to one table, releasing that of the previous table."""

    def invalidate_on(self, *signals: SignalInstance) -> None:
        for signal in signals:
            signal.connect(self.invalidate_content)

    def invalidate_content(self, *_: object) -> None:
        self.is_stale = True
        self._refresh_timer.start()

    def submit_job[T](
        self, task: Callable[[], T], on_success: Callable[[T], None], queue_name: str = "", **options: Any
    ) -> None:
        """Call `Worker.submit_job` on one of this panel's queues. A new table cancels the job."""
        self._queue_names.add(queue_name)
        self.worker.submit_job((self, queue_name), task, on_success, **options)

    def set_shown(self, is_shown: bool) -> None:
        """Like `setVisible`, which would open a panel that has no parent yet as a window."""
        if self.parent() or not is_shown:
            self.setVisible(is_shown)

    def showEvent(self, event: QShowEvent) -> None:
        self._refresh_timer.start()

    def changeEvent(self, event: QEvent) -> None:
        if event.type() == QEvent.Type.PaletteChange:
            self.invalidate_content()

    def _refresh_if_visible(self) -> None:
        if not (self.is_stale and self.isVisible()):
            return
        if _REFRESH_BUDGET.try_acquire():
            self.is_stale = False
            self.refresh_content()
        else:
            self._refresh_timer.start()

    def _reset_for_new_table(self) -> None:
        for queue_name in self._queue_names:
            self.worker.cancel_job((self, queue_name))
        self.reset_content()
        self.invalidate_content()
