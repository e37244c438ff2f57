"""One row: its reason, and each value against its usual range."""

import math
from collections.abc import Sequence

import numpy as np
from PySide6.QtCore import QPointF, QRectF, Qt
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyledItemDelegate, QStyleOptionViewItem

from sargent.analysis.inspection.finding import Finding
from sargent.analysis.inspection.row_detail import ValueDetail, get_row_detail
from sargent.analysis.result import Result
from sargent.analysis.review import Review
from sargent.formatting import format_number
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.cells import abbreviate_column_names, format_score
from sargentgui.widgets.controls import ElidedLabel, create_label
from sargentgui.widgets.layout import create_vbox
from sargentgui.widgets.table import Cell, CellTable, ModelIndex

_MAX_REASON_LENGTH, _MAX_VALUE_LENGTH = 240, 10
_NAME_COLUMN, _VALUE_COLUMN, _RANGE_COLUMN = range(3)


class _RangeDelegate(QStyledItemDelegate):
    """The usual range of a number as a bar in the middle half of the cell, and the value as a dot."""

    details: Sequence[ValueDetail] = ()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().paint(painter, option, index)
        detail, rect = self.details[index.row()], QRectF(option.rect).adjusted(5, 0, -5, 0)
        if not _has_range_bar(detail):
            return
        center = rect.center()
        bar = QRectF(center.x() - rect.width() / 4, center.y() - 4, rect.width() / 2, 8)
        painter.fillRect(bar, theme.apply_opacity(theme.get_muted_color(), 0.3))
        side, span = int(detail.value > detail.high) - int(detail.value < detail.low), detail.high - detail.low
        offset = (detail.value - detail.low) / span - 0.5 if span > 0 else side
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(theme.get_error_color() if detail.is_out_of_range else theme.get_text_color())
        painter.drawEllipse(QPointF(center.x() + max(-1, min(1, offset)) * bar.width(), center.y()), 3.5, 3.5)
        painter.restore()


class RowDetailView(BasePanel):
    def build_ui(self) -> None:
        self.name_label, self.reason_label = ElidedLabel(bold=True), create_label(wrap=True)
        self.reason_label.setMinimumWidth(100)
        self.caption = ElidedLabel(muted=True)
        self.table = CellTable("Row detail", "Each value against its usual range. ▸ marks the cell at fault.")
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._range_delegate = _RangeDelegate(self.table)
        self.table.setItemDelegateForColumn(_RANGE_COLUMN, self._range_delegate)
        create_vbox(
            self.name_label, self.reason_label, self.table, self.caption, parent=self, margin=(2, 5, 0, 0), spacing=3
        )
        self.setMinimumWidth(220)
        self.state.selection.selection_changed.connect(self._update_visibility)
        self.state.inspection_changed.connect(self._update_visibility)
        self.invalidate_on(self.state.selection.selection_changed, self.state.result_changed, self.state.review_changed)
        self.hide()

    def reset_content(self) -> None:
        for label in (self.name_label, self.reason_label, self.caption):
            label.setText("")
        self.table.clear_contents("This row was left out of the clusters.")

    def refresh_content(self) -> None:
        result, row_index = self.state.result, self.state.selection.current_row
        if result is not None and row_index is not None:
            self.submit_job(
                lambda: (result.inspect_rows(np.array([row_index]))[0], get_row_detail(result, row_index)),
                lambda values: self._show_row_detail(result, row_index, *values),
            )

    def _update_visibility(self) -> None:
        selected_count = self.state.selection.selected_count
        self.setVisible(selected_count == 1 or (selected_count > 1 and self.state.is_inspecting))

    def _show_row_detail(
        self, result: Result, row_index: int, finding: Finding | None, details: list[ValueDetail]
    ) -> None:
        review, cluster = self.state.review, int(result.labels[row_index])
        is_flagged = bool(result.outlier_score[row_index] > review.threshold)
        details.sort(key=lambda detail: (not (is_flagged and detail.is_named), not detail.is_out_of_range))
        self._range_delegate.details = details
        name = result.get_row_names(np.array([row_index]))[0]
        parts = [self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, self.width() // 2)]
        if cluster >= 0:
            parts += [f"score {format_score(result.outlier_score[row_index])}", review.cluster_name(cluster)]
        self.name_label.setText(" · ".join(filter(None, [*parts, review.verdicts.get(row_index)])))
        reason = abbreviate_column_names(finding.reason, result.table) if finding else ""
        self.reason_label.setText(reason if len(reason) <= _MAX_REASON_LENGTH else reason[:_MAX_REASON_LENGTH] + "…")
        self.reason_label.setVisible(is_flagged)
        group = next((_get_range_group(detail, review) for detail in details if not detail.is_conditional), "")
        if is_flagged and finding and finding.is_single_cell:
            self.caption.setText(f"Typical {f'of {group} ' * bool(group)}apart from {finding.column}.")
        else:
            self.caption.setText(f"The bars are the usual ranges of {group}." if group else "")

        def get_cell(view_row: int, view_column: int) -> Cell:
            detail = details[view_row]
            is_long_number = len(detail.text) > _MAX_VALUE_LENGTH and math.isfinite(detail.value)
            texts = (
                "▸ " * (is_flagged and detail.is_named) + detail.column,
                format_number(detail.value) if is_long_number else detail.text.strip() or "missing",
                "rare" if detail.is_out_of_range and not _has_range_bar(detail) else "",
            )
            source = "given its other cells" if detail.is_conditional else f"in {_get_range_group(detail, review)}"
            tooltip = f"{detail.column}: {detail.text.strip() or 'missing'}\nUsual {source}: {detail.usual_text}"
            color = theme.get_error_color() if detail.is_out_of_range else None
            return Cell(texts[view_column], is_numeric=view_column == _VALUE_COLUMN, foreground=color, tooltip=tooltip)

        self.table.set_contents(("Column", "Value", "Usual"), len(details), get_cell)
        self.table.stretch_column(_NAME_COLUMN)
        self.table.setColumnWidth(_VALUE_COLUMN, self.fontMetrics().horizontalAdvance("-000,000.0") + 16)
        self.table.setColumnWidth(_RANGE_COLUMN, 72)


def _has_range_bar(detail: ValueDetail) -> bool:
    return bool(detail.text.strip()) and math.isfinite(detail.value + detail.low + detail.high)


def _get_range_group(detail: ValueDetail, review: Review) -> str:
    return "the table" if detail.range_cluster is None else review.cluster_name(detail.range_cluster)
