"""The page that is displayed until a table is opened."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QIcon, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QLayout, QWidget

from sargentgui import assets, theme
from sargentgui.models import preferences
from sargentgui.widgets.controls import create_button, create_label
from sargentgui.widgets.layout import STRETCH, create_hbox, create_vbox

_MAX_RECENT_FILES = 5


class WelcomePage(QWidget):
    def __init__(
        self, execute_command: Callable[[str], None], open_path: Callable[[Path], None], footer: QWidget
    ) -> None:
        super().__init__()
        self._open_path = open_path
        icon, heading = create_label(), create_label("Drop a table here", bold=True)
        icon.setPixmap(QIcon(str(assets.get_icon_path())).pixmap(72))
        font = heading.font()
        font.setPointSizeF(font.pointSizeF() * 1.9)
        heading.setFont(font)
        subtitle = create_label(
            "CSV, Excel, Parquet, SPSS and more. Sargent clusters it and shows the outliers.", muted=True
        )
        buttons = [
            create_button("Open a file…", "Choose a table or a saved analysis.", lambda: execute_command("open")),
            create_button("Paste cells", "Cluster cells copied from a spreadsheet.", lambda: execute_command("paste")),
            create_button("Generate data…", "Make data with known clusters.", lambda: execute_command("generate")),
        ]
        for button in buttons:
            button.setMinimumSize(140, 32)
        recent_paths = {path.name: path for path in preferences.get_recent_files()[:_MAX_RECENT_FILES]}
        groups = {"Recent": recent_paths, "Samples": assets.get_sample_paths()}
        file_lists = [self._build_file_list(title, paths) for title, paths in groups.items() if paths]
        lines = (
            create_hbox(STRETCH, *items, STRETCH)
            for items in ([icon], [heading], [subtitle], buttons, file_lists, [footer])
        )
        create_vbox(STRETCH, *lines, STRETCH, parent=self, margin=40, spacing=18)

    def _build_file_list(self, title: str, paths: Mapping[str, Path]) -> QLayout:
        buttons = []
        for name, path in paths.items():
            elided_name = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, 190)
            buttons.append(create_button(elided_name, f"Open {path}", partial(self._open_path, path)))
            buttons[-1].setMinimumWidth(212)
        return create_vbox(create_label(title, muted=True), *buttons, STRETCH)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(theme.apply_opacity(theme.get_muted_color(), 0.5), 1.5, Qt.PenStyle.DashLine))
            painter.setBrush(theme.get_background_color())
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(24, 24, -24, -16), 12, 12)
