"""A button that opens a list of check boxes."""

from collections.abc import Callable, Sequence

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QMenu, QPushButton, QWidgetAction

from sargentgui.widgets.controls import set_accessibility


class CheckListButton(QPushButton):
    """`callback` gets a name and whether the user has checked it."""

    def __init__(self, text: str, tooltip: str, callback: Callable[[str, bool], object]) -> None:
        super().__init__(text)
        set_accessibility(self, text, tooltip)
        self.list_widget = set_accessibility(QListWidget(), text, tooltip)
        self.list_widget.itemChanged.connect(
            lambda item: callback(item.text(), item.checkState() == Qt.CheckState.Checked)
        )
        self._names: Sequence[str] = ()
        menu, action = QMenu(self), QWidgetAction(self)
        action.setDefaultWidget(self.list_widget)
        menu.addAction(action)
        menu.aboutToShow.connect(self.list_widget.setFocus)
        self.clicked.connect(lambda: menu.popup(self.mapToGlobal(self.rect().bottomLeft())))

    def set_items(self, names: Sequence[str], checked_names: Sequence[str]) -> None:
        with QSignalBlocker(self.list_widget):
            if names != self._names:
                self._names = names
                self.list_widget.clear()
                for name in names:
                    QListWidgetItem(name, self.list_widget)
            for index, name in enumerate(names):
                self.list_widget.item(index).setCheckState(Qt.CheckState(2 * (name in checked_names)))
