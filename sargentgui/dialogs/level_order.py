"""The dialog that orders the levels of an ordinal column."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtWidgets import QAbstractItemView, QDialog, QDialogButtonBox, QListWidget, QWidget

from sargentgui.widgets.controls import create_button, create_label, set_accessibility
from sargentgui.widgets.layout import STRETCH, create_hbox, create_vbox


class LevelOrderDialog(QDialog):
    def __init__(self, parent: QWidget, title: str, levels: Sequence[str]) -> None:
        super().__init__(parent)
        self.setWindowTitle(f"Order of {title}")
        self.level_list = set_accessibility(QListWidget(), "Levels", "Drag a level, or use the buttons.")
        self.level_list.addItems(list(levels))
        self.level_list.setCurrentRow(0)
        self.level_list.setDragDropMode(QAbstractItemView.DragDropMode.InternalMove)
        self.up_button = create_button("Move up", "Rank it lower. (Ctrl+↑)", partial(self._move_level, -1))
        self.down_button = create_button("Move down", "Rank it higher. (Ctrl+↓)", partial(self._move_level, 1))
        self.reverse_button = create_button("Reverse", "Reverse the whole order.", self._reverse_levels)
        self.up_button.setShortcut("Ctrl+Up")
        self.down_button.setShortcut("Ctrl+Down")
        button_box = QDialogButtonBox(QDialogButtonBox.StandardButton.Ok | QDialogButtonBox.StandardButton.Cancel)
        button_box.accepted.connect(self.accept)
        button_box.rejected.connect(self.reject)
        editor = create_hbox(
            self.level_list, create_vbox(self.up_button, self.down_button, self.reverse_button, STRETCH)
        )
        create_vbox(create_label("Put the lowest level first."), editor, button_box, parent=self, margin=12, spacing=8)

    def get_levels(self) -> list[str]:
        return [self.level_list.item(row).text() for row in range(self.level_list.count())]

    def _move_level(self, offset: int) -> None:
        row = self.level_list.currentRow()
        if row >= 0 and 0 <= row + offset < self.level_list.count():
            self.level_list.insertItem(row + offset, self.level_list.takeItem(row))
            self.level_list.setCurrentRow(row + offset)

    def _reverse_levels(self) -> None:
        levels = self.get_levels()
        self.level_list.clear()
        self.level_list.addItems(levels[::-1])
