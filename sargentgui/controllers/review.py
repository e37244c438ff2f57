"""The user's edits: verdicts, cluster names, the threshold and exclusions."""

import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QObject
from PySide6.QtGui import QUndoCommand, QUndoStack

from sargent.analysis.inspection.duplicates import find_duplicate_rows
from sargent.analysis.result import Result
from sargent.analysis.review import transfer_review
from sargent.arrays import Indexes, Mask
from sargent.formatting import format_count
from sargentgui.controllers.runs import RunController

# Verdicts and exclusions are kept row by row, in saved files and on the command line too.
MAX_MARKED_ROWS = 1_000_000


class _SetValueCommand(QUndoCommand):
    def __init__(self, text: str, setter: Callable[[Any], None], old_value: object, new_value: object) -> None:
        super().__init__(text)
        self._setter, self._old_value, self._new_value = setter, old_value, new_value

    def redo(self) -> None:
        self._setter(self._new_value)

    def undo(self) -> None:
        self._setter(self._old_value)


class ReviewController(QObject):
    def __init__(self, controller: RunController) -> None:
        super().__init__(controller)
        self._controller, self._state = controller, controller.state
        self.undo_stack = QUndoStack(self)
        self.undo_stack.setUndoLimit(200)
        self._state.table_changed.connect(self.undo_stack.clear)

    def set_threshold(self, threshold: float) -> None:
        self._controller.playback.finish_playback()
        self._state.set_review(replace(self._state.review, threshold=threshold))

    def select_flagged(self) -> None:
        if self._state.outlier_mask is not None:
            self._state.selection.select_mask(self._state.outlier_mask)

    def select_duplicates(self) -> None:
        def select_rows(row_indices: Indexes) -> None:
            if result is self._state.result:
                self._state.selection.select_rows(row_indices)

        if result := self._state.result:
            self._controller.worker.submit_job(self, partial(find_duplicate_rows, result.features), select_rows)

    def rename_cluster(self, cluster: int, name: str) -> None:
        self.rename_clusters({cluster: name})

    def rename_clusters(self, names: Mapping[int, str]) -> None:
        """Set names by cluster index, as one undoable edit. An empty name restores the default."""
        review, names = self._state.review, {cluster: " ".join(name.split()) for cluster, name in names.items()}
        changes = {cluster: name for cluster, name in names.items() if name != review.cluster_name(cluster)}
        if self._state.result and (new_names := _merge_nonempty(review.names, changes)) != review.names:
            # A weak reference, so that the undo history does not keep earlier results in memory.
            set_names = partial(self._set_names, weakref.ref(self._state.result))
            self.undo_stack.push(_SetValueCommand("renaming", set_names, review.names, new_names))

    def set_selection_verdict(self, verdict: str | None) -> None:
        """Set the verdict of the selected rows. None clears it."""
        if row_indices := self._get_row_indices(self._state.selection.mask):
            old_value, text = self._state.review.verdicts, f"verdict on {format_count(len(row_indices), 'row')}"
            new_value = _merge_nonempty(old_value, dict.fromkeys(row_indices, verdict))
            self.undo_stack.push(_SetValueCommand(text, self._set_verdicts, old_value, new_value))

    def exclude_rows(self, mask: Mask) -> None:
        old_value = self._state.settings.preprocessing.excluded_rows
        if (new_value := old_value.union(self._get_row_indices(mask))) != old_value:
            text = f"excluding {format_count(len(new_value) - len(old_value), 'row')}"
            self.undo_stack.push(_SetValueCommand(text, self._set_excluded, old_value, new_value))
            self._state.selection.select_mask(mask, "subtract")

    def exclude_flagged(self, row_indices: Indexes | None = None) -> None:
        """Exclude the flagged or confirmed rows that are not dismissed, optionally only those in `row_indices`."""
        if self._state.outlier_mask is not None:
            mask, verdicts = self._state.outlier_mask.copy(), self._state.review.verdicts
            mask[list(verdicts)] = [verdict == "confirmed" for verdict in verdicts.values()]
            if row_indices is not None:
                mask, group_values = np.zeros_like(mask), mask[row_indices]
                mask[row_indices] = group_values
            self.exclude_rows(mask)

    def include_all_rows(self) -> None:
        if old_value := self._state.settings.preprocessing.excluded_rows:
            self.undo_stack.push(_SetValueCommand("including all rows", self._set_excluded, old_value, frozenset()))

    def _get_row_indices(self, mask: Mask) -> list[int]:
        if np.count_nonzero(mask) > MAX_MARKED_ROWS:
            self._controller.error_occurred.emit(f"At most {MAX_MARKED_ROWS:,} rows can be marked at once.")
            return []
        return np.flatnonzero(mask).tolist()

    def _set_verdicts(self, verdicts: Mapping[int, str]) -> None:
        self._state.set_review(replace(self._state.review, verdicts=verdicts))

    def _set_names(self, get_named_result: Callable[[], Result | None], names: Mapping[int, str]) -> None:
        named_result, result = get_named_result(), self._state.result
        if named_result and result:
            review = replace(self._state.review, names=names)
            self._state.set_review(review if named_result is result else transfer_review(review, named_result, result))

    def _set_excluded(self, row_indices: frozenset[int]) -> None:
        self._controller.update_preprocessing(replay=False, excluded_rows=row_indices)


def _merge_nonempty(values: Mapping[int, str], updates: Mapping[int, str | None]) -> dict[int, str]:
    return {key: value for key, value in {**values, **updates}.items() if value}
