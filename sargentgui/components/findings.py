"""What is wrong with the rows that a table displays, computed on the worker."""

from functools import partial

import numpy as np
from PySide6.QtCore import QObject, QTimer, Signal

from sargent.analysis.inspection.finding import Finding
from sargent.analysis.result import Result
from sargentgui.components.base_panel import BasePanel

_MAX_BATCH_ROWS, _MAX_CACHED_ROWS = 200, 10_000


class FindingCache(QObject):
    findings_changed = Signal()

    def __init__(self, panel: BasePanel) -> None:
        super().__init__(panel)
        self._panel = panel
        self._findings: dict[int, Finding | None] = {}
        self._pending_rows: dict[int, None] = {}
        """In the order of their requests."""
        self._batch_timer = QTimer(self, singleShot=True, interval=0)
        self._batch_timer.timeout.connect(self._submit_pending_rows)
        panel.state.result_changed.connect(self._clear_findings)

    def request_finding(self, result: Result, row_index: int) -> Finding | None:
        """Return the finding of a table row. It is None until `findings_changed`, and for an outdated `result`."""
        if result is not self._panel.state.result:
            return None
        if row_index not in self._findings and row_index not in self._pending_rows:
            self._pending_rows[row_index] = None
            self._batch_timer.start()
        return self._findings.get(row_index)

    def _clear_findings(self) -> None:
        self._panel.worker.cancel_job((self._panel, "findings"))
        self._findings, self._pending_rows = {}, {}

    def _submit_pending_rows(self) -> None:
        # The earlier requests of a fast scroll are no longer in view.
        rows = list(self._pending_rows)[-_MAX_BATCH_ROWS:]
        if rows and (result := self._panel.state.result):
            task = partial(result.inspect_rows, np.array(rows))
            self._panel.submit_job(task, partial(self._store_findings, rows), "findings", interrupt=False)

    def _store_findings(self, rows: list[int], findings: list[Finding | None]) -> None:
        if len(self._findings) > _MAX_CACHED_ROWS:
            self._findings.clear()
        self._findings.update(zip(rows, findings, strict=True))
        self._pending_rows.clear()
        self.findings_changed.emit()
