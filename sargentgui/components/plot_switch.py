"""The switch between the map and the time view."""

from PySide6.QtWidgets import QButtonGroup, QToolButton, QWidget

from sargentgui.models.state import AppState
from sargentgui.widgets.controls import set_accessibility
from sargentgui.widgets.layout import create_hbox

_TOOLTIPS = {"Map": "Show the map. (F3)", "Time": "Show the rows along time. (F3)"}


class PlotSwitch(QWidget):
    def __init__(self, state: AppState) -> None:
        super().__init__()
        self._state, self.button_group = state, QButtonGroup(self)
        for index, (name, tooltip) in enumerate(_TOOLTIPS.items()):
            button = QToolButton(autoRaise=True)
            button.setText(name)
            button.setCheckable(True)
            self.button_group.addButton(set_accessibility(button, name, tooltip), index)
        create_hbox(*self.button_group.buttons(), parent=self, spacing=0)
        self.button_group.idClicked.connect(lambda index: state.set_time_view_shown(bool(index)))
        state.plot_mode_changed.connect(self._show_plot_mode)
        self._show_plot_mode()

    def _show_plot_mode(self) -> None:
        self.button_group.button(int(self._state.shows_time_view)).setChecked(True)
