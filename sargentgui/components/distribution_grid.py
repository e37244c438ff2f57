"""A grid of small distributions: the table's columns down the page, and groups of rows across."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QElapsedTimer, QPointF, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QFont, QFontMetrics, QIcon, QKeyEvent, QKeySequence, QPainter, QPen
from PySide6.QtWidgets import QAbstractItemView, QApplication, QHeaderView, QStyle, QStyledItemDelegate, QTableView

from sargent.analysis.contrast.drivers import Distribution, Driver
from sargent.formatting import format_percentage
from sargent.tables.query import format_cells_as_tsv
from sargentgui import theme
from sargentgui.widgets.controls import format_tooltip, set_accessibility
from sargentgui.widgets.table import ModelIndex

_Role = Qt.ItemDataRole
_TEXT_FLAGS = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_NON_FEATURE_TEXT = "for comparison"
_MIN_VISIBLE_GROUPS = 4
_MIN_FONT_SCALE, _MIN_ELIDED_SEGMENT_PX = 0.84, 70
_MAX_TITLE_LINES, _ICON_WIDTH_PX = 3, 16
_SEARCH_TIMEOUT_MS = 1000
_CHART_HEIGHT_PX, _PADDING_PX = 15, 5
_MIN_COLUMN_CHARS, _MAX_COLUMN_CHARS, _MAX_NAME_CHARS = 11, 26, 19
# Grays and browns, which no one takes for a cluster's color. They alternate in lightness, and carry black text.
_CATEGORY_COLORS = ("#dde1e6", "#9aa4b1", "#e4d9c6", "#ab9c84", "#c6c3d4", "#8f8ba3")


@dataclass(frozen=True)
class Group:
    """One column of the grid."""

    title: str
    color: QColor
    icon: QIcon | None = None


class _DriverModel(QAbstractTableModel):
    """Column 0 describes all rows, and column j the group j − 1."""

    drivers: Sequence[Driver] = ()
    groups: Sequence[Group] = ()

    def rowCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.drivers)

    def columnCount(self, parent: ModelIndex | None = None) -> int:
        return len(self.groups)

    def get_distribution(self, row: int, column: int) -> Distribution:
        return self.drivers[row].cells[column - 1] if column else self.drivers[row].overall

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and section < len(self.groups):
            group = self.groups[section]
            values = {_Role.DisplayRole: group.title, _Role.DecorationRole: group.icon}
            return format_tooltip(group.title) if role == _Role.ToolTipRole else values.get(_Role(role))
        if orientation == Qt.Orientation.Vertical and section < len(self.drivers):
            driver = self.drivers[section]
            if role == _Role.ToolTipRole:
                usage = (
                    "It is a feature." if driver.is_feature else "It is not a feature: it did not form the clusters."
                )
                return format_tooltip(f"{driver.name}\nSeparation: {driver.separation:.2f}, from 0 to 1. {usage}")
            return driver.name if role in (_Role.DisplayRole, _Role.AccessibleTextRole) else None
        return None

    def data(self, index: ModelIndex, role: int = _Role.DisplayRole) -> Any:
        if not index.isValid() or role not in (_Role.DisplayRole, _Role.ToolTipRole):
            return None
        driver, distribution = self.drivers[index.row()], self.get_distribution(index.row(), index.column())
        if role == _Role.DisplayRole:
            return distribution.text
        lines = [f"{driver.name}, {self.groups[index.column()].title}"]
        if driver.categories:
            shares = zip(driver.categories, distribution.fractions.tolist(), strict=True)
            lines += [f"{category}: {format_percentage(fraction)}" for category, fraction in shares if fraction]
        else:
            lines += [f"Median: {distribution.text}", "The histogram runs from {} to {}.".format(*driver.range_texts)]
        if distribution.missing_fraction:
            lines.append(f"Missing: {format_percentage(distribution.missing_fraction)}")
        return format_tooltip("\n".join(lines))


class _NameHeader(QHeaderView):
    """Each column's name, over a bar of its separation. As a header it stays in view while the groups scroll."""

    def __init__(self, model: _DriverModel) -> None:
        super().__init__(Qt.Orientation.Vertical)
        self._model = model

    def paintSection(self, painter: QPainter, rect: QRect, logicalIndex: int) -> None:
        driver, metrics = self._model.drivers[logicalIndex], self.fontMetrics()
        painter.fillRect(rect, theme.get_background_color())
        area = rect.adjusted(_PADDING_PX, 1, -_PADDING_PX, -1)
        painter.setPen(theme.get_text_color())
        name_rect = QRect(area.left(), area.top(), area.width(), metrics.height())
        _draw_fitted_text(painter, name_rect, driver.name, Qt.TextElideMode.ElideMiddle)
        lower = area.adjusted(0, metrics.height(), 0, 0)
        track = QRectF(lower.left(), lower.center().y() - 2, 3 * metrics.height(), 5)
        painter.fillRect(track, theme.get_accent_color(0.18))
        painter.fillRect(QRectF(track.x(), track.y(), track.width() * driver.separation, 5), theme.get_accent_color())
        if not driver.is_feature:
            painter.setPen(theme.get_muted_color())
            painter.drawText(lower.adjusted(int(track.width()) + _PADDING_PX, 0, 0, 0), _TEXT_FLAGS, _NON_FEATURE_TEXT)


class _GroupHeader(QHeaderView):
    """Each group's title, wrapped over up to `_MAX_TITLE_LINES` lines."""

    def __init__(self, model: _DriverModel) -> None:
        super().__init__(Qt.Orientation.Horizontal)
        self._model = model

    def _select_font(self) -> QFont:
        """Return one font for all titles: a smaller one if a word of any title is too wide."""
        font, words = QFont(self.font()), (word for group in self._model.groups[:100] for word in group.title.split())
        if max(map(self.fontMetrics().horizontalAdvance, words), default=0) > self.defaultSectionSize() - _PADDING_PX:
            font.setPixelSize(int(self.fontInfo().pixelSize() * _MIN_FONT_SCALE))
        return font

    def _wrap_title(self, group: Group, metrics: QFontMetrics) -> list[str]:
        words = group.title.split()
        lines: list[str] = []
        while words:
            width = self.defaultSectionSize() - _PADDING_PX - _ICON_WIDTH_PX * bool(group.icon and not lines)
            counts = (n for n in range(1, len(words) + 1) if metrics.horizontalAdvance(" ".join(words[:n])) < width)
            count = len(words) if len(lines) == _MAX_TITLE_LINES - 1 else max(counts, default=1)
            lines, words = [*lines, " ".join(words[:count])], words[count:]
        return lines

    def sizeHint(self) -> QSize:
        metrics = QFontMetrics(self._select_font())
        line_count = max((len(self._wrap_title(group, metrics)) for group in self._model.groups[:100]), default=1)
        return QSize(0, line_count * metrics.height() + 6)

    def paintSection(self, painter: QPainter, rect: QRect, logicalIndex: int) -> None:
        painter.setFont(self._select_font())
        group, metrics = self._model.groups[logicalIndex], painter.fontMetrics()
        height = metrics.height()
        painter.fillRect(rect, self.palette().window())
        painter.setPen(theme.get_text_color())
        if group.icon:
            group.icon.paint(painter, QRect(rect.left() + _PADDING_PX - 1, rect.top() + 3, _ICON_WIDTH_PX - 2, height))
        for index, line in enumerate(self._wrap_title(group, metrics)):
            indent = _PADDING_PX + _ICON_WIDTH_PX * bool(group.icon and not index)
            area = QRect(rect.left() + indent, rect.top() + 3 + index * height, rect.width() - indent, height)
            painter.drawText(area, _TEXT_FLAGS, metrics.elidedText(line, Qt.TextElideMode.ElideRight, area.width()))


class _DistributionDelegate(QStyledItemDelegate):
    def paint(self, painter: QPainter, option: Any, index: ModelIndex) -> None:
        model: Any = index.model()
        driver, distribution = model.drivers[index.row()], model.get_distribution(index.row(), index.column())
        color, metrics = model.groups[index.column()].color, option.fontMetrics
        painter.save()
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.setPen(theme.get_accent_color())
            painter.drawRect(option.rect.adjusted(0, 0, -2, -2))
        area = option.rect.adjusted(_PADDING_PX, 1, -_PADDING_PX, -3)
        text = f"{distribution.arrow} " * bool(distribution.arrow) + distribution.text
        painter.setPen(theme.get_text_color() if distribution.arrow or not index.column() else theme.get_muted_color())
        text_rect = QRect(area.left(), area.top(), area.width(), metrics.height())
        name, separator, percentage = distribution.text.rpartition(": ")
        if driver.categories and separator and metrics.horizontalAdvance(text) * _MIN_FONT_SCALE > area.width():
            # The end of the text is elided, which must not be the percentage.
            text = f"{text.removesuffix(distribution.text)}{percentage} {name}"
        _draw_fitted_text(painter, text_rect, text)
        chart = QRectF(area.adjusted(0, metrics.height(), 0, 0))
        if driver.categories:
            _draw_stacked_bar(painter, chart.adjusted(0, 1, 0, 0), driver.categories, distribution)
        else:
            _draw_histogram(painter, chart, color, distribution)
        painter.restore()


def _draw_fitted_text(
    painter: QPainter, rect: QRect, text: str, elide_mode: Qt.TextElideMode = Qt.TextElideMode.ElideRight
) -> None:
    """Draw one line of `text`, in a smaller font if it is too wide, and elided only if that is not enough."""
    font, scale = painter.font(), (rect.width() - 2) / max(painter.fontMetrics().horizontalAdvance(text), 1)
    if scale < 1:
        smaller_font = QFont(font)
        smaller_font.setPixelSize(int(painter.fontInfo().pixelSize() * max(scale, _MIN_FONT_SCALE)))
        painter.setFont(smaller_font)
        text = painter.fontMetrics().elidedText(text, elide_mode, rect.width())
    painter.drawText(rect, _TEXT_FLAGS, text)
    painter.setFont(font)


def _draw_histogram(painter: QPainter, chart: QRectF, color: QColor, distribution: Distribution) -> None:
    fractions = distribution.fractions.tolist()
    bin_width, max_fraction = chart.width() / len(fractions), max(fractions)
    painter.fillRect(QRectF(chart.left(), chart.bottom(), chart.width(), 1), theme.apply_opacity(color, 0.35))
    for index, fraction in enumerate(fractions):
        if fraction > 0:
            height = max(1.0, chart.height() * fraction / max_fraction)
            painter.fillRect(
                QRectF(chart.left() + index * bin_width, chart.bottom() - height, bin_width, height), color
            )
    if distribution.box:
        median_x = chart.left() + chart.width() * distribution.box[2]
        painter.setPen(QPen(theme.get_text_color(), 1))
        painter.drawLine(QPointF(median_x, chart.center().y()), QPointF(median_x, chart.bottom() + 1))


def _draw_stacked_bar(painter: QPainter, chart: QRectF, categories: Sequence[str], distribution: Distribution) -> None:
    font = painter.font()
    font.setPixelSize(int(chart.height()) - 3)
    painter.setFont(font)
    painter.setPen(QColor("black"))
    left = chart.left()
    for index, (category, fraction) in enumerate(zip(categories, distribution.fractions.tolist(), strict=True)):
        segment = QRectF(left, chart.top(), chart.width() * fraction, chart.height())
        painter.fillRect(segment, QColor(_CATEGORY_COLORS[index % len(_CATEGORY_COLORS)]))
        label = painter.fontMetrics().elidedText(category, Qt.TextElideMode.ElideMiddle, int(segment.width()) - 3)
        if label == category or segment.width() >= _MIN_ELIDED_SEGMENT_PX:
            painter.drawText(segment, Qt.AlignmentFlag.AlignCenter, label)
        left = segment.right()


class DistributionGrid(QTableView):
    def __init__(self, name: str, tooltip: str) -> None:
        super().__init__()
        set_accessibility(self, name, tooltip)
        self.driver_model = _DriverModel(self)
        self._search_text, self._search_timer = "", QElapsedTimer()
        self._name_filter, self._text_width = "", 0
        self.setVerticalHeader(_NameHeader(self.driver_model))
        self.setHorizontalHeader(_GroupHeader(self.driver_model))
        self.setModel(self.driver_model)
        self.setItemDelegate(_DistributionDelegate(self))
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setCornerButtonEnabled(False)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.setMinimumSize(120, 50)
        self.verticalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + _CHART_HEIGHT_PX + 4)

    def set_contents(self, drivers: Sequence[Driver], groups: Sequence[Group]) -> None:
        """Display `drivers`, each of which has one cell per group. The scroll position stays while they do."""
        model, metrics = self.driver_model, self.fontMetrics()
        groups = [Group("All rows", theme.get_muted_color()), *groups] if drivers else []
        if drivers is model.drivers and len(groups) == len(model.groups):
            model.groups = groups
            self.updateGeometries()
            self.horizontalHeader().viewport().update()
            self.viewport().update()
            return
        model.beginResetModel()
        model.drivers, model.groups = drivers, groups
        model.endResetModel()
        min_width = 3 * metrics.height() + metrics.horizontalAdvance(_NON_FEATURE_TEXT) + _PADDING_PX
        name_width = max([min_width, *(metrics.horizontalAdvance(driver.name[:80]) + 4 for driver in drivers[:200])])
        max_width = _MAX_NAME_CHARS * metrics.horizontalAdvance("n")
        self.verticalHeader().setFixedWidth(min(name_width, max_width) + 2 * _PADDING_PX)
        texts = (f"▲ {driver.overall.text[:80]}" for driver in drivers[:200])
        self._text_width = (
            int(max(map(metrics.horizontalAdvance, texts), default=0) * _MIN_FONT_SCALE) + 3 * _PADDING_PX
        )
        self.set_name_filter(self._name_filter)
        self.updateGeometries()

    def set_name_filter(self, text: str) -> None:
        """Hide the rows whose column name does not hold `text`."""
        self._name_filter = text.strip().casefold()
        for row, driver in enumerate(self.driver_model.drivers):
            self.setRowHidden(row, self._name_filter not in driver.name.casefold())

    def updateGeometries(self) -> None:
        super().updateGeometries()
        char_width = self.fontMetrics().horizontalAdvance("n")
        width = self.viewport().width() // max(1, self.driver_model.columnCount())
        if width < _MIN_COLUMN_CHARS * char_width:  # The groups scroll anyway, so their texts get more room.
            width = max(
                min(self._text_width, self.viewport().width() // _MIN_VISIBLE_GROUPS), _MIN_COLUMN_CHARS * char_width
            )
        width = min(width, _MAX_COLUMN_CHARS * char_width)
        if width != self.horizontalHeader().defaultSectionSize():
            self.horizontalHeader().setDefaultSectionSize(width)
            # The header's height depends on the width of its sections.
            super().updateGeometries()

    def keyboardSearch(self, search: str) -> None:
        """Move to the first row whose column name starts with the characters typed in quick succession."""
        is_continued = self._search_timer.isValid() and self._search_timer.elapsed() < _SEARCH_TIMEOUT_MS
        self._search_text = self._search_text * is_continued + search.casefold()
        self._search_timer.start()
        names = (driver.name.casefold() for driver in self.driver_model.drivers)
        if (
            row := next((row for row, name in enumerate(names) if name.startswith(self._search_text)), None)
        ) is not None:
            self.setCurrentIndex(self.driver_model.index(row, max(self.currentIndex().column(), 0)))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not event.matches(QKeySequence.StandardKey.Copy):
            return super().keyPressEvent(event)
        model = self.driver_model
        lines = [[each.name, each.overall.text, *(cell.text for cell in each.cells)] for each in model.drivers]
        QApplication.clipboard().setText(format_cells_as_tsv([["Column", *(g.title for g in model.groups)], *lines]))
