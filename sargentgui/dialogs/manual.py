"""The manual, read from the installed pages."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QImage,
    QKeySequence,
    QShortcut,
    QTextBlockFormat,
    QTextCursor,
    QTextDocument,
    QTextTable,
)
from PySide6.QtWidgets import QDialog, QLineEdit, QListWidget, QTextBrowser, QWidget

from sargent.resources import get_manual_directory
from sargentgui import theme
from sargentgui.widgets.controls import set_accessibility
from sargentgui.widgets.layout import Stretched, create_hbox, create_vbox

_LEADING_PAGES = ("first-analysis", "plots", "checking-outliers", "profiles-and-reports", "files", "preparing")
_PAGE_LIST_WIDTH_PX, _PICTURE_WIDTH_PX = 230, 680


class _PageBrowser(QTextBrowser):
    def loadResource(self, resource_type: int, url: QUrl | str) -> Any:
        resource = super().loadResource(resource_type, url)
        if resource_type != QTextDocument.ResourceType.ImageResource.value or not resource:
            return resource
        image = QImage.fromData(resource)
        width = min(image.width(), round(_PICTURE_WIDTH_PX * self.devicePixelRatioF()))
        image = image.scaledToWidth(width, Qt.TransformationMode.SmoothTransformation)
        image.setDevicePixelRatio(max(width / _PICTURE_WIDTH_PX, 1))
        return image


class ManualDialog(QDialog):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle("Sargent manual")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        paths = {path.stem: path for path in sorted(get_manual_directory().glob("*.md"))}
        self._pages = {paths[stem]: paths[stem].read_text("utf-8") for stem in (*_LEADING_PAGES, *paths)}
        self.search_edit = QLineEdit(placeholderText="Search", clearButtonEnabled=True)
        set_accessibility(self.search_edit, "Search", "List the pages that have this text. Enter finds it again.")
        self.page_list = set_accessibility(QListWidget(), "Pages", "The pages of the manual.")
        self.page_list.setWordWrap(True)
        self.page_list.addItems([text.partition("\n")[0].lstrip("# ") for text in self._pages.values()])
        for widget in (self.search_edit, self.page_list):
            widget.setFixedWidth(_PAGE_LIST_WIDTH_PX)
        self.browser = set_accessibility(_PageBrowser(openLinks=False), "Page", "")
        self.browser.document().setDocumentMargin(14)
        create_hbox(create_vbox(self.search_edit, self.page_list), Stretched(self.browser), parent=self, margin=8)
        self.page_list.currentRowChanged.connect(self._show_page)
        self.browser.anchorClicked.connect(self._open_link)
        self.search_edit.textChanged.connect(self._filter_pages)
        self.search_edit.returnPressed.connect(self._find_next_match)
        QShortcut(QKeySequence.StandardKey.Find, self, self.search_edit.setFocus)
        self.page_list.setCurrentRow(0)
        self.resize(1000, 660)

    def _show_page(self, index: int) -> None:
        self.browser.setSource(QUrl.fromLocalFile(list(self._pages)[index]))
        # Qt's Markdown reader leaves headings and table cells without space around them.
        for cursor in self._list_heading_cursors():
            block_format = QTextBlockFormat()
            block_format.setTopMargin(16)
            block_format.setBottomMargin(6)
            cursor.mergeBlockFormat(block_format)
        for frame in self.browser.document().rootFrame().childFrames():
            if isinstance(frame, QTextTable):
                table_format = frame.format()
                table_format.setCellPadding(4)
                table_format.setBorderBrush(theme.apply_opacity(theme.get_muted_color(), 0.4))
                frame.setFormat(table_format)
        self._find_next_match()

    def _list_heading_cursors(self) -> list[QTextCursor]:
        blocks = map(self.browser.document().findBlockByNumber, range(self.browser.document().blockCount()))
        return [QTextCursor(block) for block in blocks if block.blockFormat().headingLevel()]

    def _open_link(self, url: QUrl) -> None:
        if url.scheme() == "https":
            QDesktopServices.openUrl(url)
            return
        names = [path.name for path in self._pages]
        if (name := Path(url.path()).name) in names:
            self.page_list.setCurrentRow(names.index(name))
        for cursor in self._list_heading_cursors():
            if list(filter(str.isalnum, cursor.block().text().lower())) == list(filter(str.isalnum, url.fragment())):
                top = self.browser.document().documentLayout().blockBoundingRect(cursor.block()).top()
                self.browser.verticalScrollBar().setValue(int(top))

    def _filter_pages(self, query: str) -> None:
        matches = [query.casefold() in text.casefold() for text in self._pages.values()]
        for index, is_match in enumerate(matches):
            self.page_list.item(index).setHidden(not is_match)
        if any(matches) and not matches[self.page_list.currentRow()]:
            self.page_list.setCurrentRow(matches.index(True))
        self.browser.moveCursor(QTextCursor.MoveOperation.Start)
        self._find_next_match()

    def _find_next_match(self) -> None:
        if (query := self.search_edit.text()) and not self.browser.find(query):
            self.browser.moveCursor(QTextCursor.MoveOperation.Start)
            self.browser.find(query)
