"""The table's columns, with their types and roles."""

from functools import partial
from weakref import WeakKeyDictionary

from PySide6.QtCore import QPoint, QRectF, Qt, QTimer
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QAbstractItemView, QMenu, QSizePolicy, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from sargent.arrays import Indexes
from sargent.formatting import format_count
from sargent.options import COLUMN_ROLES
from sargent.preprocessing.column_summary import compute_column_histogram
from sargent.preprocessing.roles import resolve_roles
from sargent.tables.schema import NO_OVERRIDES
from sargent.tables.table import Column
from sargentgui import theme
from sargentgui.components.base_panel import BasePanel
from sargentgui.components.column_editor import ColumnEditor, describe_column, get_column_type
from sargentgui.widgets.controls import ElidedLabel
from sargentgui.widgets.form import create_heading
from sargentgui.widgets.layout import STRETCH, Stretched, create_hbox, create_vbox
from sargentgui.widgets.table import Cell, CellTable, ModelIndex

_NAME_COLUMN, _HISTOGRAM_COLUMN, _TYPE_COLUMN, _ROLE_COLUMN = range(4)
_SCROLL_DELAY_MS = 250


class _HistogramDelegate(QStyledItemDelegate):
    def __init__(self, table: CellTable) -> None:
        super().__init__(table)
        self.columns: tuple[Column, ...] = ()
        self._bin_counts: WeakKeyDictionary[Column, Indexes] = WeakKeyDictionary()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: ModelIndex) -> None:
        super().paint(painter, option, index)
        if (column := self.columns[index.row()]) not in self._bin_counts:
            self._bin_counts[column] = compute_column_histogram(column, 12)
        counts, rect = self._bin_counts[column].tolist(), QRectF(option.rect).adjusted(1, 4, -5, -3)
        is_selected = option.state & QStyle.StateFlag.State_Selected
        color = option.palette.highlightedText().color() if is_selected else theme.get_muted_color()
        for bin_index, count in enumerate(counts):
            if count:
                width, height = rect.width() / max(len(counts), 6), max(1, rect.height() * count / max(counts))
                left, top = rect.left() + bin_index * width, rect.bottom() - height
                painter.fillRect(QRectF(left, top, width - (len(counts) < 12), height), theme.apply_opacity(color, 0.7))


class ColumnsPanel(BasePanel):
    def build_ui(self) -> None:
        self._file_label, self._shape_label = ElidedLabel(bold=True), ElidedLabel(muted=True)
        tooltip = "Tick the columns to cluster on. Select columns to change their type, role or missing values."
        self.table = CellTable("Columns", tooltip)
        self.table.setSelectionMode(QAbstractItemView.SelectionMode.ExtendedSelection)
        self.table.setMinimumHeight(130)
        self.table.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.table.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.table.cell_model.on_edit = self._set_feature_checked
        self._histogram_delegate = _HistogramDelegate(self.table)
        self.table.setItemDelegateForColumn(_HISTOGRAM_COLUMN, self._histogram_delegate)
        self.role_menu = QMenu(self, toolTipsVisible=True)
        for role, description in COLUMN_ROLES.items():
            self.role_menu.addAction(f"&{role.capitalize()}", partial(self._set_role, role)).setToolTip(description)
        self.role_menu.addSeparator()
        self.role_menu.addAction("Select &all columns", self.table.selectAll)
        self.role_menu.addAction("&Reset all roles", lambda: self.controller.update_preprocessing(roles={}))
        self.role_menu.addAction(
            "Reset all &types and codes", lambda: self.controller.update_preprocessing(schema=NO_OVERRIDES)
        )
        self.table.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.table.customContextMenuRequested.connect(self._show_context_menu)
        self.editor = ColumnEditor(self.controller, self.review_controller)
        self.table.selectionModel().selectionChanged.connect(self._update_editor)
        self.editor.close_button.clicked.connect(self.table.clearSelection)
        header = create_hbox(create_heading("Data"), STRETCH, self._shape_label)
        create_vbox(header, self._file_label, Stretched(self.table), self.editor, parent=self, spacing=3)
        self.invalidate_on(self.state.settings_changed, self.state.result_changed)

    def reset_content(self) -> None:
        self.table.clear_contents()
        self._histogram_delegate.columns = ()

    def refresh_content(self) -> None:
        table, options = self.state.typed_table, self.state.settings.preprocessing
        if table is None:
            return
        self._file_label.setText(table.name)
        self._shape_label.setText(
            f"{format_count(table.row_count, 'row')}, {format_count(len(table.columns), 'column')}"
        )
        roles = resolve_roles(table, options)

        def get_cell(view_row: int, view_column: int) -> Cell:
            column = table.columns[view_row]
            role = roles[column.name]
            text = (column.name, "", get_column_type(column, options), role)[view_column]
            return Cell(
                text,
                checked=role == "feature" if view_column == _NAME_COLUMN else None,
                foreground=theme.get_muted_color() if role == "ignored" else None,
                tooltip=f"{column.name}\n{describe_column(table, column, options)}",
            )

        self._histogram_delegate.columns = table.columns
        self.table.set_contents(("Column", "", "Type", "Role"), len(table.columns), get_cell)
        header, measure_text = self.table.horizontalHeader(), self.fontMetrics().horizontalAdvance
        self.table.stretch_column(_NAME_COLUMN)
        header.resizeSection(_HISTOGRAM_COLUMN, 38)
        header.resizeSection(_TYPE_COLUMN, measure_text("category") + 9)
        header.resizeSection(_ROLE_COLUMN, measure_text("ignored") + 9)

    def _update_editor(self) -> None:
        columns = self.state.table.columns if self.state.table else ()
        self.editor.set_columns([columns[index].name for index in self._get_selected_indices()])
        # The editor takes its height from the table, which may hide the current row.
        QTimer.singleShot(_SCROLL_DELAY_MS, self, lambda: self.table.scrollTo(self.table.currentIndex()))

    def _get_selected_indices(self) -> list[int]:
        return sorted(index.row() for index in self.table.selectionModel().selectedRows())

    def _set_feature_checked(self, column_index: int, is_checked: bool) -> None:
        indices = self._get_selected_indices()
        self._set_role("feature" if is_checked else "ignored", indices if column_index in indices else [column_index])

    def _set_role(self, role: str, column_indices: list[int] | None = None) -> None:
        if table := self.state.table:
            column_indices = column_indices or self._get_selected_indices()
            self.controller.set_roles([table.columns[index].name for index in column_indices], role)

    def _show_context_menu(self, position: QPoint) -> None:
        self.role_menu.popup(self.table.viewport().mapToGlobal(position))
