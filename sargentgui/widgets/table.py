"""A virtual table, which computes only the visible cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QBrush, QColor, QIcon, QKeyEvent, QKeySequence, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractItemView, QApplication, QHeaderView, QTableView

from sargent.tables.query import format_cells_as_tsv
from sargentgui import theme
from sargentgui.widgets.controls import format_tooltip, set_accessibility

type ModelIndex = QModelIndex | QPersistentModelIndex
type CellProvider = Callable[[int, int], Cell]
"""Returns the cell at a row index and a column index."""
_Role = Qt.ItemDataRole
_ALIGN_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_ALIGN_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
# Keeps a number apart from the text of the next column.
_NUMERIC_PADDING = "  "
_MAX_COLUMN_WIDTH_PX, _MAX_FITTED_COLUMNS, _FIT_SAMPLE_ROW_COUNT, _MAX_CACHED_CELLS = 240, 40, 30, 5000


@dataclass(frozen=True)
class Cell:
    text: str = ""
    is_numeric: bool = False
    icon: QIcon | None = None
    background: QColor | QBrush | None = None
    foreground: QColor | None = None
    tooltip: str = ""
    checked: bool | None = None
    editable: bool = False
    short_text: str = ""
    """Displayed instead of `text`, which is still the one that is copied."""


class CellModel(QAbstractTableModel):
    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.headers: Sequence[str] = ()
        self.row_count = 0
        self.get_cell = lru_cache(_MAX_CACHED_CELLS)(lambda row, column: self.cell_provider(row, column))
        self.cell_provider: CellProvider = lambda row, column: Cell()
        self.on_edit: Callable[[int, Any], object] = lambda row, value: None

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return self.row_count

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.headers)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and section < len(self.headers):
            is_numeric = self.row_count > 0 and self.get_cell(0, section).is_numeric
            if role == _Role.DisplayRole:
                return self.headers[section] + _NUMERIC_PADDING * is_numeric
            if role == _Role.ToolTipRole:
                return format_tooltip(self.headers[section])
            if role == _Role.TextAlignmentRole:
                return _ALIGN_RIGHT if is_numeric else _ALIGN_LEFT
        return None

    def data(self, index: ModelIndex, role: int = _Role.DisplayRole) -> Any:
        getter = _ROLE_GETTERS.get(role)
        return getter(self.get_cell(index.row(), index.column())) if getter and index.isValid() else None

    def flags(self, index: ModelIndex) -> Qt.ItemFlag:
        if not index.isValid():
            return Qt.ItemFlag.NoItemFlags
        cell = self.get_cell(index.row(), index.column())
        return _EDITABLE_FLAGS if cell.editable else _DEFAULT_FLAGS if cell.checked is None else _CHECKABLE_FLAGS

    def setData(self, index: ModelIndex, value: Any, role: int = _Role.EditRole) -> bool:
        is_check_state = role == _Role.CheckStateRole
        self.on_edit(index.row(), Qt.CheckState(value) == Qt.CheckState.Checked if is_check_state else value)
        return True


_DEFAULT_FLAGS = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
_EDITABLE_FLAGS = _DEFAULT_FLAGS | Qt.ItemFlag.ItemIsEditable
_CHECKABLE_FLAGS = _DEFAULT_FLAGS | Qt.ItemFlag.ItemIsUserCheckable
_CHECK_STATES = {None: None, True: Qt.CheckState.Checked, False: Qt.CheckState.Unchecked}
_ROLE_GETTERS: dict[int, Callable[[Cell], Any]] = {
    _Role.DisplayRole: lambda cell: (cell.short_text or cell.text) + _NUMERIC_PADDING * cell.is_numeric,
    _Role.EditRole: lambda cell: cell.text,
    _Role.ToolTipRole: lambda cell: format_tooltip(cell.tooltip or cell.text),
    _Role.DecorationRole: lambda cell: cell.icon,
    _Role.BackgroundRole: lambda cell: cell.background,
    _Role.ForegroundRole: lambda cell: cell.foreground,
    _Role.TextAlignmentRole: lambda cell: _ALIGN_RIGHT if cell.is_numeric else _ALIGN_LEFT,
    _Role.CheckStateRole: lambda cell: _CHECK_STATES[cell.checked],
}


class CellTable(QTableView):
    def __init__(self, name: str, tooltip: str) -> None:
        super().__init__()
        set_accessibility(self, name, tooltip)
        self.cell_model = CellModel(self)
        self.setModel(self.cell_model)
        self.placeholder = ""
        self.setWordWrap(False)
        self.setShowGrid(False)
        self.setAlternatingRowColors(True)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setMinimumSize(80, 50)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 6)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Interactive)

    def set_contents(self, headers: Sequence[str], row_count: int, cell_provider: CellProvider) -> None:
        """Show new contents. The scroll position, cursor and widths stay while the shape does."""
        model = self.cell_model
        has_new_columns = list(headers) != list(model.headers) or not model.row_count
        is_reshaped = has_new_columns or row_count != model.row_count
        if is_reshaped:
            model.beginResetModel()
        model.headers, model.row_count, model.cell_provider = headers, row_count, cell_provider
        self.invalidate_cells()
        if is_reshaped:
            model.endResetModel()
        if has_new_columns:
            self.fit_columns()

    def clear_contents(self, placeholder: str = "") -> None:
        self.placeholder = placeholder
        self.set_contents([], 0, lambda row, column: Cell())

    def stretch_column(self, column_index: int) -> None:
        """Let the column at `column_index` take the spare width."""
        self.horizontalHeader().setSectionResizeMode(column_index, QHeaderView.ResizeMode.Stretch)

    def invalidate_cells(self) -> None:
        self.cell_model.get_cell.cache_clear()
        self.viewport().update()

    def fit_columns(self) -> None:
        metrics, model = self.fontMetrics(), self.cell_model
        for column, header in enumerate(model.headers[:_MAX_FITTED_COLUMNS]):
            cells = [model.get_cell(row, column) for row in range(min(model.row_count, _FIT_SAMPLE_ROW_COUNT))]
            widths = [metrics.horizontalAdvance(cell.text[:80]) + 22 * bool(cell.icon) for cell in cells]
            width = max([metrics.horizontalAdvance(header) + 6, *widths]) + 20
            self.setColumnWidth(column, min(width, _MAX_COLUMN_WIDTH_PX))

    def copy_to_clipboard(self) -> None:
        model = self.cell_model
        columns = range(len(model.headers))
        lines = [[model.cell_provider(row, column).text for column in columns] for row in range(model.row_count)]
        QApplication.clipboard().setText(format_cells_as_tsv([list(model.headers), *lines]))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.matches(QKeySequence.StandardKey.Copy):
            self.copy_to_clipboard()
        else:
            super().keyPressEvent(event)

    def keyboardSearch(self, search: str) -> None:
        """Disabled, because it would read every row."""

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        if not self.cell_model.row_count:
            with QPainter(self.viewport()) as painter:
                painter.setPen(theme.get_muted_color())
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.viewport().rect().adjusted(10, 0, -10, 0), flags, self.placeholder)
