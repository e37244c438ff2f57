"""The rows to check: likely errors, grouped by cause, or the rarest rows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QHideEvent, QKeySequence, QResizeEvent, QShortcut

from sargent.analysis.inspection.causes import Cause
from sargent.analysis.result import Result
from sargent.analysis.review import Review, rank_outliers
from sargent.arrays import Indexes
from sargent.options import RANKINGS
from sargent.preprocessing.roles import find_column_with_role
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.cause_table import CauseTable
from sargentgui.components.cells import abbreviate_column_names, make_row_cluster_cell, make_score_cell
from sargentgui.components.linked_table import LinkedTable
from sargentgui.components.threshold import ThresholdPanel
from sargentgui.components.verdict_button import create_verdict_buttons
from sargentgui.widgets.controls import ElidedLabel, ValueComboBox, create_button
from sargentgui.widgets.layout import STRETCH, Stretched, create_hbox, create_splitter, create_vbox
from sargentgui.widgets.table import Cell

_PAGE_SIZE, _MAX_NAME_WIDTH_PX, _MIN_WIDTH_FOR_CLUSTER_PX, _RARE_ROW_COUNT = 25, 110, 800, 200
_RANKING_LABELS = {"outlier": "Likely errors", "rarity": "Rarest rows"}
_ROW_COLUMN, _CLUSTER_COLUMN, _SCORE_COLUMN, _VERDICT_COLUMN, _REASON_COLUMN = range(5)


@dataclass(frozen=True)
class _Ranking:
    result: Result
    rank_by: str
    row_indices: Indexes
    get_reasons: Callable[[int], list[str]]
    """Returns the reasons of one page of `row_indices`."""


class OutliersView(BasePanel):
    def build_ui(self) -> None:
        self.ranking_combo = ValueComboBox("Ranking", "Which score orders the rows.", self._apply_ranking)
        self.ranking_combo.set_items(_RANKING_LABELS, RANKINGS)
        self.ranking_label = ElidedLabel(muted=True)
        self.cluster_combo = ValueComboBox("Cluster filter", "List only one cluster's rows.", self.invalidate_content)
        for combo in (self.ranking_combo, self.cluster_combo):
            combo.setFixedWidth(116)
        self.cause_table = CauseTable(self.state)
        self.cause_table.cause_chosen.connect(self._select_cause)
        tooltip = "↓ and ↑ move, C confirms, D dismisses and U clears a verdict. Rows under the threshold are gray."
        self.table = LinkedTable("Outliers", tooltip, self)
        self.table.row_chosen.connect(partial(self.state.set_inspecting, True))
        confirm, dismiss = (partial(self._set_verdict_and_advance, verdict) for verdict in ("confirmed", "dismissed"))
        self.confirm_button, self.dismiss_button = create_verdict_buttons(self.state, self._set_verdict_and_advance)
        tooltip = "Cluster again without these rows, except those that you dismissed. Ctrl+Z undoes it."
        self.exclude_button = create_button("Exclude flagged", tooltip, self._exclude_rows)
        for key, callback in {
            "C": confirm,
            "D": dismiss,
            "U": partial(self.review_controller.set_selection_verdict, None),
            "J": partial(self.table.move_current_row, 1),
            "K": partial(self.table.move_current_row, -1),
        }.items():
            QShortcut(QKeySequence(key), self, callback, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self.threshold_panel = ThresholdPanel(self.controller, self.review_controller)
        header = create_hbox(self.ranking_combo, Stretched(self.ranking_label), self.cluster_combo)
        tables = create_splitter(Qt.Orientation.Horizontal, {self.cause_table: 280, self.table: 660})
        tables.setStretchFactor(1, 1)
        buttons = self.confirm_button, self.dismiss_button, self.exclude_button
        create_vbox(
            header,
            Stretched(tables),
            create_hbox(*buttons, STRETCH, Stretched(self.threshold_panel)),
            parent=self,
            spacing=3,
        )
        self.setFocusProxy(self.table)
        self.invalidate_on(self.state.result_changed, self.state.review_changed, self.state.causes_changed)

    def reset_content(self) -> None:
        self.table.clear_contents()
        self.cluster_combo.set_items({})
        self.ranking_combo.set_value("outlier")
        self._request_key: object = None

    def refresh_content(self) -> None:
        result, review, rank_by = self.state.result, self.state.review, self.ranking_combo.get_value()
        self.ranking_label.setText(RANKINGS[rank_by])
        for widget in (self.cause_table, self.threshold_panel, self.exclude_button):
            widget.setVisible(rank_by == "outlier")
        self._update_buttons()
        if result is None:
            return
        names = {cluster: review.cluster_name(cluster) for cluster in range(result.k)}
        self.cluster_combo.set_items({None: "All clusters"} | names)
        self.table.invalidate_cells()
        self._update_column_visibility()
        cause, cluster = self.current_cause, self.cluster_combo.get_value()
        self.cluster_combo.setVisible(cause is None)
        if (request_key := (result, review.threshold, rank_by, cluster, cause)) != self._request_key:
            self._request_key = request_key
            task = partial(_rank_rows, result, review, rank_by, cluster, cause)
            self.submit_job(task, self._populate_table, interrupt=False)

    def hideEvent(self, event: QHideEvent) -> None:
        self.state.set_inspecting(False)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._update_column_visibility()

    @property
    def current_cause(self) -> Cause | None:
        return self.cause_table.current_cause if self.ranking_combo.get_value() == "outlier" else None

    def _populate_table(self, ranking: _Ranking) -> None:
        result, row_indices, is_rarity = ranking.result, ranking.row_indices, ranking.rank_by == "rarity"

        def get_cell(view_row: int, view_column: int) -> Cell:
            row_index, review = int(row_indices[view_row]), self.state.review
            is_muted = not is_rarity and result.outlier_score[row_index] <= review.threshold
            color = theme.get_muted_color() if is_muted else None
            if view_column == _ROW_COLUMN:
                return Cell(result.get_row_names(np.array([row_index]))[0], foreground=color)
            if view_column == _CLUSTER_COLUMN:
                return make_row_cluster_cell(result, review, row_index)
            if view_column == _SCORE_COLUMN:
                rarity_cell = Cell(f"{result.rarity_score[row_index]:.3f}", is_numeric=True)
                return rarity_cell if is_rarity else make_score_cell(result, review, row_index)
            if view_column == _VERDICT_COLUMN:
                return Cell(review.verdicts.get(row_index, ""))
            reason = ranking.get_reasons(view_row // _PAGE_SIZE)[view_row % _PAGE_SIZE]
            return Cell(reason, foreground=color, short_text=abbreviate_column_names(reason, result.table))

        name_column = find_column_with_role(result.table, result.features.roles, "name")
        headers = name_column.name if name_column else "Row", "Cluster", "Rarity" if is_rarity else "Score"
        self.table.set_rows((*headers, "Verdict", "Reason"), row_indices, get_cell)
        for column in (_ROW_COLUMN, _CLUSTER_COLUMN):
            self.table.setColumnWidth(column, min(self.table.columnWidth(column), _MAX_NAME_WIDTH_PX))
        self.table.stretch_column(_REASON_COLUMN)
        self.table.setColumnWidth(_VERDICT_COLUMN, self.fontMetrics().horizontalAdvance("confirmed") + 14)
        self._update_column_visibility()

    def _update_column_visibility(self) -> None:
        """Leave the width to the reason. The view is narrow beside the row detail, which names the cluster."""
        self.table.setColumnHidden(_CLUSTER_COLUMN, self.width() < _MIN_WIDTH_FOR_CLUSTER_PX)
        self.table.setColumnHidden(_VERDICT_COLUMN, not self.state.review.verdicts)

    def _select_cause(self) -> None:
        if cause := self.current_cause:
            self.state.selection.select_rows(cause.row_indices, current_row=int(cause.row_indices[0]))
        else:
            self.state.selection.clear_selection()
        self.state.set_inspecting(cause is not None)
        self.invalidate_content()

    def _apply_ranking(self, _: str) -> None:
        # The list would otherwise scroll to the selected row, and hide its top.
        self.state.selection.clear_selection()
        self.invalidate_content()

    def _is_cause_selected(self) -> bool:
        cause, selection = self.current_cause, self.state.selection
        has_same_count = cause is not None and selection.selected_count == len(cause.row_indices)
        return bool(cause and has_same_count and selection.mask[cause.row_indices].all())

    def _set_verdict_and_advance(self, verdict: str) -> None:
        self.review_controller.set_selection_verdict(verdict)
        if self._is_cause_selected():
            self.cause_table.choose_next_cause()
        elif self.state.selection.selected_count == 1:
            self.table.move_current_row(1)

    def _exclude_rows(self) -> None:
        cause = self.current_cause
        self.review_controller.exclude_flagged(cause.row_indices if cause else None)

    def _update_buttons(self) -> None:
        self.exclude_button.setEnabled(self.state.outlier_count > 0)
        self.exclude_button.setText("Exclude group" if self.current_cause else "Exclude flagged")


def _rank_rows(result: Result, review: Review, rank_by: str, cluster: int | None, cause: Cause | None) -> _Ranking:
    if cause:
        row_indices = cause.row_indices
    elif rank_by == "rarity":
        row_indices = rank_outliers(result, review, cluster, _RARE_ROW_COUNT, rank_by)
    else:
        row_indices = rank_outliers(result, review, cluster)
    get_reasons = lru_cache(64)(lambda page: result.explain_rows(row_indices[page * _PAGE_SIZE :][:_PAGE_SIZE]))
    # The first pages are explained here, which also loads the kernels for the later ones.
    for page in range(2):
        get_reasons(page)
    return _Ranking(result, rank_by, row_indices, get_reasons)
