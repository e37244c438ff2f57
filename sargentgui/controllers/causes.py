"""Keeps the causes of the flagged rows up to date."""

from functools import partial

from PySide6.QtCore import QObject

from sargent.analysis.episodes import group_by_episode
from sargent.analysis.inspection.causes import group_by_cause
from sargentgui.controllers.runs import RunController

MAX_GROUPED_ROWS = 100_000
"""Grouping explains every flagged row, which would take minutes with a threshold near 0 on a large table."""


class CauseController(QObject):
    def __init__(self, controller: RunController) -> None:
        super().__init__(controller)
        self._state, self._worker = controller.state, controller.worker
        self._request_key: object = None
        self._state.review_changed.connect(self._request_causes)
        self._state.table_changed.connect(self._request_causes)

    def _request_causes(self) -> None:
        result, review = self._state.result, self._state.review
        if (result, review.threshold) == self._request_key:
            return
        self._request_key = result, review.threshold
        self._worker.cancel_job(self)
        self._state.set_causes(None)
        if result and self._state.outlier_count <= MAX_GROUPED_ROWS:
            group_rows = group_by_cause if result.series is None else group_by_episode
            self._worker.submit_job(
                self, partial(group_rows, result, review), self._state.set_causes, is_deferrable=True
            )
