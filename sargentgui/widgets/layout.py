"""Box layouts, written as nested calls."""

from dataclasses import dataclass

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QScrollArea, QSplitter, QVBoxLayout, QWidget


@dataclass(frozen=True)
class Stretched:
    """A layout item that takes the spare space."""

    item: QWidget | QLayout | None


type LayoutItem = QWidget | QLayout | Stretched
type Margin = int | tuple[int, int, int, int]
"""Pixels on every side, or (left, top, right, bottom)."""

STRETCH = Stretched(None)


def create_hbox(*items: LayoutItem, parent: QWidget | None = None, margin: Margin = 0, spacing: int = 5) -> QBoxLayout:
    return _populate_layout(QHBoxLayout(parent) if parent else QHBoxLayout(), items, margin, spacing)


def create_vbox(*items: LayoutItem, parent: QWidget | None = None, margin: Margin = 0, spacing: int = 5) -> QBoxLayout:
    return _populate_layout(QVBoxLayout(parent) if parent else QVBoxLayout(), items, margin, spacing)


def create_splitter[WidgetT: QWidget](orientation: Qt.Orientation, sizes: dict[WidgetT, int]) -> QSplitter:
    """Create a splitter of the widgets in `sizes`, with those initial sizes in pixels."""
    splitter = QSplitter(orientation, childrenCollapsible=False)
    for widget in sizes:
        splitter.addWidget(widget)
    splitter.setSizes(list(sizes.values()))
    return splitter


def create_scroll_area() -> QScrollArea:
    """Create a frameless area that scrolls vertically."""
    scroll_area = QScrollArea(widgetResizable=True)
    scroll_area.setFrameShape(QScrollArea.Shape.NoFrame)
    scroll_area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    scroll_area.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return scroll_area


def wrap_layout(layout: QLayout) -> QWidget:
    widget = QWidget()
    widget.setLayout(layout)
    return widget


def _populate_layout(layout: QBoxLayout, items: tuple[LayoutItem, ...], margin: Margin, spacing: int) -> QBoxLayout:
    layout.setContentsMargins(*((margin,) * 4 if isinstance(margin, int) else margin))
    layout.setSpacing(spacing)
    for entry in items:
        item, stretch = (entry.item, 1) if isinstance(entry, Stretched) else (entry, 0)
        if item is None:
            layout.addStretch()
        elif isinstance(item, QLayout):
            layout.addLayout(item, stretch)
        else:
            layout.addWidget(item, stretch)
    return layout
