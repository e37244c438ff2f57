"""A list of cards, one per group of rows. The current card is expanded, and so are all if they fit."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QFont, QFontMetrics, QIcon, QPainter, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QHeaderView, QStyledItemDelegate, QWidget

from sargent.analysis.contrast.groups import MAX_TRAITS
from sargentgui import theme
from sargentgui.components.ratings import RATING_HELP_TEXT
from sargentgui.widgets.table import Cell, CellTable, ModelIndex

_PADDING_PX, _ICON_SIZE_PX = 5, 14
_TITLE_ONLY, _FULL_DETAIL = -1, 2
_MAX_MEASURED_CARDS = 100
"""The later cards have a fixed height until they are expanded."""
_WRAP_FLAGS = Qt.AlignmentFlag.AlignLeft | Qt.TextFlag.TextWordWrap


@dataclass(frozen=True)
class CardText:
    title: str
    size: str
    summary: str
    rule: str
    """Displayed while the card is expanded, or if there is room for the rules of all cards."""
    traits: tuple[str, ...]
    """Displayed only while the card is expanded."""
    icon: QIcon | None = None
    is_editable: bool = False
    rating: str = ""
    """The last line of an expanded card."""

    prefix: str = ""
    """Displayed before the title, and not edited with it."""

    def format_body(self, detail_level: int, trait_count: int | None = None) -> str:
        traits = "\n".join(f"• {trait}" for trait in self.traits[:trait_count])
        return "\n".join(filter(None, (self.summary, self.rule, traits)[: detail_level + 1]))


class _CardDelegate(QStyledItemDelegate):
    def __init__(self, cards: CardList) -> None:
        super().__init__(cards)
        self._cards = cards

    def paint(self, painter: QPainter, option: Any, index: ModelIndex) -> None:
        cards, metrics = self._cards, option.fontMetrics
        card, detail_level = cards.get_card(index.row()), cards.get_detail_level(index.row())
        title_rect, body_rect = (
            rect.translated(option.rect.topLeft()) for rect in cards.lay_out_card(card, detail_level)
        )
        painter.save()
        if index.row() == cards.currentIndex().row():
            painter.fillRect(option.rect, theme.get_accent_color(0.12))
        painter.setPen(theme.apply_opacity(theme.get_muted_color(), 0.3))
        painter.drawLine(option.rect.bottomLeft(), option.rect.bottomRight())
        area = option.rect.adjusted(_PADDING_PX, _PADDING_PX // 2, -_PADDING_PX, -_PADDING_PX // 2)
        painter.setPen(theme.get_muted_color())
        painter.drawText(area, Qt.AlignmentFlag.AlignRight, card.size)
        if detail_level == _FULL_DETAIL:
            painter.drawText(area, Qt.AlignmentFlag.AlignBottom, card.rating)
        painter.setPen(theme.get_text_color())
        painter.drawText(body_rect, _WRAP_FLAGS, card.format_body(detail_level, cards.trait_count))
        if card.icon:
            card.icon.paint(painter, QRect(area.x(), area.y(), _ICON_SIZE_PX, metrics.height()))
        painter.setFont(cards.title_font)
        painter.drawText(title_rect, _WRAP_FLAGS, card.prefix + card.title)
        painter.restore()

    def updateEditorGeometry(self, editor: QWidget, option: Any, index: ModelIndex) -> None:
        editor.setGeometry(option.rect.x(), option.rect.y(), option.rect.width(), option.fontMetrics.height() + 6)


class CardList(CellTable):
    def __init__(self, name: str, tooltip: str) -> None:
        super().__init__(name, tooltip)
        self.get_card: Callable[[int], CardText]
        self.setItemDelegate(_CardDelegate(self))
        self.setAlternatingRowColors(False)
        self.setEditTriggers(QAbstractItemView.EditTrigger.DoubleClicked)
        self.setSelectionMode(QAbstractItemView.SelectionMode.NoSelection)
        self.setVerticalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.horizontalHeader().hide()
        self.horizontalHeader().setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self.verticalHeader().setDefaultSectionSize(3 * self.fontMetrics().height() + _PADDING_PX + 1)
        self.title_font = QFont(self.font())
        self.title_font.setBold(True)
        self._detail_level = 0
        self.trait_count = MAX_TRAITS
        """The number of traits that an expanded card has room for."""
        self.selectionModel().currentRowChanged.connect(self._expand_current_card)

    def set_cards(self, card_count: int, get_card: Callable[[int], CardText]) -> None:
        def get_cell(row: int, _: int) -> Cell:
            card = get_card(row)
            tooltip = f"{card.title}\n{card.format_body(_FULL_DETAIL)}" + f"\n{RATING_HELP_TEXT}" * bool(card.rating)
            return Cell(card.title, tooltip=tooltip, editable=card.is_editable)

        self.get_card = get_card
        self.set_contents(["Group"], card_count, get_cell)
        if card_count == 1:
            self.setCurrentIndex(self.cell_model.index(0, 0))
        self._update_heights()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._update_heights()

    def get_detail_level(self, row: int) -> int:
        return _FULL_DETAIL if row == self.currentIndex().row() else self._detail_level

    def lay_out_card(self, card: CardText, detail_level: int) -> tuple[QRect, QRect]:
        """Return the rectangles of the title and of the body, relative to the card."""
        metrics, indent = self.fontMetrics(), (_ICON_SIZE_PX + 4) * bool(card.icon)
        # The scroll bar's width is always reserved, so that its appearance cannot change the heights again.
        width = self.width() - self.verticalScrollBar().sizeHint().width() - 2 * _PADDING_PX - 4
        title = QRect(_PADDING_PX + indent, _PADDING_PX // 2, width - indent - metrics.horizontalAdvance(card.size), 0)
        title.setHeight(
            QFontMetrics(self.title_font).boundingRect(title, _WRAP_FLAGS, card.prefix + card.title).height()
        )
        body = QRect(_PADDING_PX, title.top() + title.height(), width, 0)
        if text := card.format_body(detail_level, self.trait_count):
            body.setHeight(metrics.boundingRect(body, _WRAP_FLAGS, text).height())
        return title, body

    def _measure_card(self, row: int, detail_level: int) -> int:
        card = self.get_card(row)
        body = self.lay_out_card(card, detail_level)[1]
        has_rating = detail_level == _FULL_DETAIL and bool(card.rating)
        return body.top() + body.height() + has_rating * self.fontMetrics().height() + _PADDING_PX

    def _expand_current_card(self) -> None:
        self._update_heights()
        self.scrollTo(self.currentIndex())

    def _update_heights(self) -> None:
        rows = range(min(self.cell_model.row_count, _MAX_MEASURED_CARDS))

        # The other cards shrink first, and then the current one drops its weakest traits.
        layouts = [(level, MAX_TRAITS) for level in (_FULL_DETAIL, 1, 0)]
        if self.currentIndex().isValid() and len(rows) > 1:
            layouts += [(_TITLE_ONLY, count) for count in range(MAX_TRAITS, -1, -1)]
        for layout in layouts:
            self._detail_level, self.trait_count = layout
            heights = accumulate(self._measure_card(row, self.get_detail_level(row)) for row in rows)
            if all(height <= self.viewport().height() for height in heights):
                break
        else:
            self._detail_level, self.trait_count = 0, MAX_TRAITS
        for row in {*rows, self.currentIndex().row()} - {-1}:
            self.setRowHeight(row, self._measure_card(row, self.get_detail_level(row)))
        self.viewport().update()
