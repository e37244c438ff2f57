"""Controls with a tooltip and an accessible name, which never interpret user text as HTML."""

import html
import re
from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QFontMetrics, QPainter, QPaintEvent, QPalette, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QLabel,
    QPlainTextEdit,
    QPushButton,
    QSizePolicy,
    QSpinBox,
    QWidget,
)


def format_tooltip(text: str, wrap: bool = True) -> str:
    style = f"white-space: {'pre-wrap' if wrap else 'pre'}"
    return f'<qt><p style="{style}">{html.escape(text)}</p></qt>' if text else ""


def elide_clauses(
    text: str, metrics: QFontMetrics, width: int, mode: Qt.TextElideMode = Qt.TextElideMode.ElideRight
) -> str:
    """Fit `text` to `width` pixels by dropping whole clauses. A single clause is elided by `mode`."""
    elided = metrics.elidedText(text, Qt.TextElideMode.ElideRight, width)
    if elided == text or not (match := re.match(r"(.*(?:,|\.| ·)) ", elided[:-2])):
        # Eliding the middle of a list would join the name of one entry to the value of another.
        return elided if ", " in text else metrics.elidedText(text, mode, width)
    return f"{match[1].rstrip(' ·')} …" if 3 * len(match[1]) >= len(elided) else elided


def escape_mnemonics(text: str) -> str:
    """Escape each &, which a button or menu would treat as a mnemonic."""
    return text.replace("&", "&&")


def set_accessibility[WidgetT: QWidget](widget: WidgetT, name: str, tooltip: str) -> WidgetT:
    widget.setAccessibleName(name)
    widget.setToolTip(format_tooltip(tooltip))
    return widget


def create_label(text: str = "", *, muted: bool = False, wrap: bool = False, bold: bool = False) -> QLabel:
    return _apply_text_style(QLabel(text, textFormat=Qt.TextFormat.PlainText, wordWrap=wrap), muted, bold)


def _apply_text_style[WidgetT: QWidget](widget: WidgetT, muted: bool, bold: bool) -> WidgetT:
    if muted:
        widget.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    if bold:
        font = widget.font()
        font.setBold(True)
        widget.setFont(font)
    return widget


def create_button(text: str, tooltip: str, callback: Callable[[], object]) -> QPushButton:
    widget = set_accessibility(QPushButton(escape_mnemonics(text)), text, tooltip)
    widget.clicked.connect(lambda: callback())
    return widget


def create_check_box(text: str, tooltip: str, callback: Callable[[bool], object]) -> QCheckBox:
    widget = set_accessibility(QCheckBox(text), text, tooltip)
    widget.clicked.connect(lambda: callback(widget.isChecked()))
    return widget


def create_text_view(name: str, tooltip: str) -> QPlainTextEdit:
    return set_accessibility(QPlainTextEdit(readOnly=True, tabChangesFocus=True), name, tooltip)


class ElidedLabel(QLabel):
    """One line of text, elided to fit, with the full text as its tooltip.

    With `whole_clauses`, a clause is displayed in full or not at all.
    """

    def __init__(self, *, muted: bool = False, bold: bool = False, whole_clauses: bool = False) -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText)
        self._whole_clauses = whole_clauses
        _apply_text_style(self, muted, bold)

    def setText(self, text: str) -> None:
        super().setText("  ·  ".join(text.splitlines()))
        self.setToolTip(format_tooltip(text))

    def minimumSizeHint(self) -> QSize:
        return QSize(20, self.fontMetrics().height())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, self.get_displayed_text())

    def get_displayed_text(self) -> str:
        metrics, width = self.fontMetrics(), self.width() + 1
        if self._whole_clauses:
            prefixes = [self.text()[: match.start()] for match in re.finditer(r", | · |$", self.text())]
            return max((text for text in prefixes if metrics.horizontalAdvance(text) <= width), key=len, default="")
        text = elide_clauses(self.text(), metrics, width)
        # Part of a first word says nothing.
        is_fragment = text != self.text() and " " in self.text() and len(text) <= self.text().index(" ")
        return "…" if is_fragment else text


class ValueComboBox(QComboBox):
    """A combo box of arbitrary values. `callback` is called only for the user's changes."""

    def __init__(
        self, name: str, tooltip: str, callback: Callable[[Any], object], labels: Mapping[Any, str] | None = None
    ) -> None:
        super().__init__()
        set_accessibility(self, name, tooltip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(4)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._labels: dict[Any, str] = {}
        self.set_items(labels or {})
        self.activated.connect(lambda: callback(self.get_value()))

    def set_items(self, labels: Mapping[Any, str], tooltips: Mapping[Any, str] | None = None) -> None:
        """Replace the items, keeping the current value if `labels` still has it."""
        if list(labels.items()) != list(self._labels.items()):
            value, self._labels = self.get_value(), dict(labels)
            self.clear()
            self.addItems(list(labels.values()))
            self.set_value(value)
        for index, value in enumerate(self._labels if tooltips else ()):
            self.setItemData(index, format_tooltip((tooltips or {}).get(value, "")), Qt.ItemDataRole.ToolTipRole)

    def get_value(self) -> Any:
        return list(self._labels)[self.currentIndex()] if self._labels else None

    def set_value(self, value: Any) -> None:
        if value in self._labels:
            self.setCurrentIndex(list(self._labels).index(value))

    def showPopup(self) -> None:
        self.view().setMinimumWidth(min(self.view().sizeHintForColumn(0) + 40, 500))
        super().showPopup()

    def wheelEvent(self, event: QWheelEvent) -> None:
        # Scrolling past a setting must not change it.
        event.ignore()


def create_spin_box(
    name: str,
    tooltip: str,
    callback: Callable[[Any], object],
    minimum: float,
    maximum: float,
    *,
    decimals: int = 0,
    step: float = 1,
    none_text: str = "",
) -> Any:
    """Create a spin box. With `none_text`, `minimum` displays that text and stands for None."""
    spin_box: Any = QDoubleSpinBox(decimals=decimals) if decimals else QSpinBox()
    spin_box.setRange(minimum, maximum)
    spin_box.setSingleStep(step)
    spin_box.setSpecialValueText(none_text)
    spin_box.setKeyboardTracking(False)
    spin_box.valueChanged.connect(lambda value: callback(None if none_text and value == spin_box.minimum() else value))
    return set_accessibility(spin_box, name, tooltip)


def set_value_silently(control: Any, value: float | None) -> None:
    """Set a spin box or slider without emitting signals. None selects its minimum."""
    value = control.minimum() if value is None else value
    if control.value() != value:
        with QSignalBlocker(control):
            control.setValue(value)
