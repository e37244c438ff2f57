"""The application state. Panels and views read it; only controllers change it."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PySide6.QtCore import QObject, Signal

from sargent.analysis.inspection.causes import Cause
from sargent.analysis.result import Result
from sargent.analysis.review import Review, get_outlier_mask
from sargent.analysis.settings import Settings
from sargent.analysis.visualization.applied_rows import AppliedRows
from sargent.analysis.visualization.timeline import StepSummary, Timeline
from sargent.arrays import Indexes, Mask
from sargent.tables.table import Table
from sargentgui.models.edits import Edits
from sargentgui.models.selection import RowSelection

# Earlier runs hold their rows' features and scores, so fewer of them are kept for a large table.
_MAX_RUN_HISTORY, _MAX_HISTORY_VALUES = 30, 100_000_000


@dataclass(eq=False)
class RunRecord:
    number: int
    result: Result
    review: Review


class AppState(QObject):
    table_changed = Signal()
    settings_changed = Signal()
    result_changed = Signal()
    review_changed = Signal()
    causes_changed = Signal()
    inspection_changed = Signal()
    timeline_changed = Signal()
    step_index_changed = Signal()
    step_summary_changed = Signal()
    tool_changed = Signal()
    plot_mode_changed = Signal()
    applied_rows_changed = Signal()
    saved = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.table: Table | None = None
        self.settings = Settings()
        """The values of the controls. `result.settings` holds those of the displayed result."""
        self.result: Result | None = None
        self.review = Review()
        self.saved_edits: Edits | None = None
        """As the table was opened or last saved. None for recovered work, which no saved file holds."""
        self.saved_path: Path | None = None
        self.outlier_mask: Mask | None = None
        self._verdict_cache: tuple[object, dict[str, Indexes]] = None, {}
        self.causes: list[Cause] | None = None
        """The groups of the flagged rows. None while they are computed, or if there are too many such rows."""
        self.is_inspecting = False
        """Whether the current row's faulty cell is to be plotted."""
        self.run_history: list[RunRecord] = []
        self.timeline: Timeline | None = None
        self.step_index = 0
        self.step_summary: StepSummary | None = None
        """Of the displayed step, or of a recent one while that is computed. None at the final step."""
        self.tool = "pan"
        self.shows_time_view = False
        self.applied_rows: AppliedRows | None = None
        """Rows of another file that `result` has labelled."""
        self.selection = RowSelection(self)
        self.applied_selection = RowSelection(self)
        """Over the file rows of `applied_rows`."""

    @property
    def edits(self) -> Edits:
        """The current edits, which may be newer than `result`."""
        options = self.settings.preprocessing
        resolved_roles = {**self.result.features.roles, **options.roles} if self.result else None
        return Edits.from_options(self.review, options, resolved_roles)

    @property
    def has_unsaved_changes(self) -> bool:
        return bool(self.list_unsaved_changes())

    @property
    def typed_table(self) -> Table | None:
        """`table` with the column types of the displayed result."""
        return self.result.table if self.result else self.table

    @property
    def cause_noun(self) -> str:
        """What `causes` holds: with a reference period, flags are grouped by time."""
        return "episode" if self.result and self.result.series is not None else "cause"

    def list_unsaved_changes(self) -> list[str]:
        """Empty until there is a result, without which nothing can be saved."""
        if self.result is None:
            return []
        if self.saved_edits is None:
            return ["restored analysis"]
        changes = self.edits.list_changes(self.saved_edits)
        saved_names = self.saved_edits.review.names
        if not self.review.names and any(run.review.names not in ({}, saved_names) for run in self.run_history[:-1]):
            # A rerun matched none of the named clusters, so only an earlier run holds the names.
            changes.append("cluster names of an earlier run")
        return changes

    def mark_saved(self, edits: Edits | None, path: Path | None) -> None:
        self.saved_edits, self.saved_path = edits, path
        self.saved.emit()

    @property
    def current_run(self) -> RunRecord:
        """The record of `result`, which must not be None."""
        return next(run for run in self.run_history if run.result is self.result)

    @property
    def search_run(self) -> RunRecord | None:
        """The run whose alternatives are offered: the displayed one, or the one that it is an alternative of."""
        if self.result is None:
            return None
        settings = self.result.settings
        parents = (
            run for run in self.run_history if any(item.settings == settings for item in run.result.alternatives)
        )
        return next(parents, self.current_run)

    @property
    def outlier_count(self) -> int:
        return 0 if self.outlier_mask is None else int(np.count_nonzero(self.outlier_mask))

    def get_verdict_rows(self) -> dict[str, Indexes]:
        """Return the table rows that have each verdict."""
        if (verdicts := self.review.verdicts) is not self._verdict_cache[0]:
            rows = np.fromiter(verdicts, np.intp, len(verdicts))
            is_confirmed = np.fromiter(verdicts.values(), object, len(verdicts)) == "confirmed"
            self._verdict_cache = verdicts, {"confirmed": rows[is_confirmed], "dismissed": rows[~is_confirmed]}
        return self._verdict_cache[1]

    def set_table(self, table: Table, settings: Settings) -> None:
        self.table, self.settings = table, settings
        self.result = self.outlier_mask = self.timeline = self.saved_path = None
        self.review = Review()
        self.saved_edits = self.edits
        self.run_history = []
        self.selection.reset_mask(table.row_count)
        self.set_applied_rows(None)
        self.set_time_view_shown(bool(settings.preprocessing.reference_rows))
        for signal in (self.table_changed, self.settings_changed, self.result_changed, self.timeline_changed):
            signal.emit()

    def set_settings(self, settings: Settings) -> None:
        self.settings = settings
        self.settings_changed.emit()

    def set_result(self, result: Result, review: Review) -> None:
        if not any(run.result is result for run in self.run_history):
            number = self.run_history[-1].number + 1 if self.run_history else 1
            capacity = _MAX_HISTORY_VALUES // (result.features.matrix.size + 5 * result.table.row_count)
            other_runs = [run for run in self.run_history if run.result.settings != result.settings]
            capacity = min(max(capacity, 2), _MAX_RUN_HISTORY)
            self.run_history = [*other_runs, RunRecord(number, result, review)][-capacity:]
        if self.result is None and self.saved_edits and self.saved_edits.roles == result.settings.preprocessing.roles:
            self.saved_edits = replace(self.saved_edits, resolved_roles=result.features.roles)
        self.result = result
        self.set_applied_rows(None)
        self.set_review(review)
        self.set_timeline(Timeline.from_result(result))
        self.result_changed.emit()

    def set_review(self, review: Review) -> None:
        self.review = review
        self.outlier_mask = get_outlier_mask(self.result, review) if self.result else None
        for run in self.run_history:
            if run.result is self.result:
                run.review = review
        self.review_changed.emit()

    def set_causes(self, causes: list[Cause] | None) -> None:
        self.causes = causes
        self.causes_changed.emit()

    def set_inspecting(self, is_inspecting: bool) -> None:
        if is_inspecting != self.is_inspecting:
            self.is_inspecting = is_inspecting
            self.inspection_changed.emit()

    def set_timeline(self, timeline: Timeline | None) -> None:
        """Display `timeline` at its last step."""
        self.timeline = timeline
        self.step_index = len(timeline.steps) - 1 if timeline else 0
        self.timeline_changed.emit()

    def set_step_index(self, step_index: int) -> None:
        if self.timeline and step_index != self.step_index and 0 <= step_index < len(self.timeline.steps):
            self.step_index = step_index
            self.step_index_changed.emit()

    def set_step_summary(self, summary: StepSummary | None) -> None:
        if summary is not self.step_summary:
            self.step_summary = summary
            self.step_summary_changed.emit()

    def set_tool(self, tool: str) -> None:
        self.tool = tool
        self.tool_changed.emit()

    def set_time_view_shown(self, is_shown: bool) -> None:
        self.shows_time_view = is_shown
        self.plot_mode_changed.emit()

    def set_applied_rows(self, applied_rows: AppliedRows | None) -> None:
        if applied_rows is not self.applied_rows:
            self.applied_rows = applied_rows
            self.applied_selection.reset_mask(applied_rows.file_row_count if applied_rows else 0)
            self.applied_rows_changed.emit()
