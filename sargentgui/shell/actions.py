"""Every command of the menus and the toolbar."""

from collections.abc import Callable
from dataclasses import dataclass

import qtawesome as qta
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QToolButton

from sargentgui import theme
from sargentgui.widgets.controls import set_accessibility


@dataclass(frozen=True)
class Command:
    name: str
    text: str
    shortcut: str
    tooltip: str
    enabled_condition: str = "result"
    """A key of `Workspace.get_enabled_conditions`. Empty means always enabled."""


@dataclass(frozen=True)
class Submenu:
    name: str
    text: str


MENUS: dict[str, tuple[Command | Submenu | None, ...]] = {
    "&File": (
        Command("open", "&Open…", "Ctrl+O", "Open a table or a saved analysis.", ""),
        Submenu("recent", "Open &recent"),
        Command("open_with_options", "Open with o&ptions…", "Ctrl+Shift+O", "Preview a file before reading it.", ""),
        Command("reread", "Read this file different&ly…", "", "Change the separator, header row or sheet.", "file"),
        Command("generate", "&Generate…", "Ctrl+G", "Make data with known clusters.", ""),
        Command("restore", "Restore &unsaved work…", "", "Bring back the work that a crash interrupted.", ""),
        None,
        Command("save", "&Save analysis", "Ctrl+S", "Save the settings, clusters, names and verdicts."),
        Command("save_as", "Save analysis &as…", "Ctrl+Shift+S", "Save the analysis under another name."),
        None,
        Command("export", "&Export…", "Ctrl+E", "Write the table with each row's cluster and outlier score."),
        Command("export_similarities", "Export with every si&milarity…", "", "Add a column for each cluster."),
        Command("export_map", "Export with the neig&hbor map…", "", "Add each row's position on the neighbor map."),
        Command("export_flagged", "Export &flagged rows…", "", "Write only the outliers.", "flags"),
        Command("export_selected", "Export sele&cted rows…", "", "Write only the selected rows.", "selection"),
        Command("report", "Repor&t…", "Ctrl+P", "Write a web page with the plots, profiles and top outliers."),
        Command("apply", "Apply to a&nother file…", "", "Label and score new rows with these clusters."),
        None,
        Command("quit", "&Quit", "Ctrl+Q", "Close Sargent.", ""),
    ),
    "&Edit": (
        Command("undo", "&Undo", "Ctrl+Z", "Undo the last verdict or exclusion.", "undo"),
        Command("redo", "&Redo", "Ctrl+Shift+Z", "Do it again.", "redo"),
        None,
        Command("paste", "&Paste a table", "Ctrl+V", "Cluster cells copied from a spreadsheet.", ""),
        Command("copy_command", "Copy as &command", "Ctrl+Shift+C", "Copy the command line that gives this result."),
        None,
        Command("select_flagged", "Select &flagged rows", "Ctrl+Shift+A", "Select every outlier.", "flags"),
        Command("select_none", "Select &none", "Esc", "Clear the selection.", "selection"),
        None,
        Command("exclude_selected", "Exclude &selected rows", "Del", "Cluster again without them.", "selection"),
        Command("exclude_flagged", "E&xclude flagged rows", "Shift+Del", "Dismissed rows stay in.", "flags"),
        Command("include_all", "&Include all rows", "", "Bring back the excluded rows.", "exclusions"),
    ),
    "&Run": (
        Command("run", "&Run", "Ctrl+R", "Cluster again with the settings as they are.", "table"),
        Command("stop", "&Stop", "Ctrl+.", "Stop, and keep the last complete step.", "work"),
        None,
        Command("play", "&Play or pause", "F5", "Replay the steps of the run."),
        Command("step_back", "Step &back", "F6", "Show the step before."),
        Command("step_forward", "Step &forward", "F7", "Show the next step."),
    ),
    "&View": (
        Command("pan", "&Pan", "Ctrl+Shift+P", "Dragging moves a plot.", "table"),
        Command("box", "&Box", "Ctrl+B", "Dragging selects a box. Shift adds and Ctrl subtracts.", "table"),
        Command("lasso", "&Lasso", "Ctrl+L", "Dragging selects any shape. Shift adds and Ctrl subtracts.", "table"),
        None,
        Command("time_view", "Along t&ime", "F3", "Show the rows along time, or the map again.", "table"),
        Command(
            "hide_applied", "&Hide the applied rows", "", "Remove the other file's rows from the plots.", "applied"
        ),
        Command("enlarge_tabs", "&Enlarge the tabs", "F4", "Hide the plots, or show them again.", "table"),
        Submenu("theme", "&Theme"),
    ),
    "E&xamples": (Submenu("samples", "&Sample tables"), Submenu("experiments", "The &papers' experiments")),
    "&Help": (
        Command("manual", "&Manual", "F1", "Read the manual.", ""),
        Command("about", "&About Sargent", "", "The version, and the papers behind Sargent.", ""),
    ),
}
MOUSE_TOOLS = ("pan", "box", "lasso")
_TOOLBAR_COMMANDS = ("open", "generate", None, "run", "stop", None, *MOUSE_TOOLS, None, "export", "report", "save")
_TOOLBAR_TEXTS = {"save": "Save"}
_ICON_NAMES = {
    "open": "folder-open-outline",
    "generate": "scatter-plot-outline",
    "run": "play",
    "stop": "stop",
    "pan": "cursor-move",
    "box": "selection-drag",
    "lasso": "lasso",
    "export": "table-arrow-right",
    "report": "file-chart-outline",
    "save": "content-save-outline",
}


class ActionRegistry:
    def __init__(self, window: QMainWindow, execute_command: Callable[[str], None]) -> None:
        self.by_name: dict[str, QAction] = {}
        self.submenus: dict[str, QMenu] = {}
        self._enabled_conditions: dict[str, str] = {}
        for title, entries in MENUS.items():
            menu = window.menuBar().addMenu(title)
            menu.setToolTipsVisible(True)
            for entry in entries:
                if isinstance(entry, Command):
                    menu.addAction(self._create_action(window, entry, execute_command))
                elif entry is None:
                    menu.addSeparator()
                else:
                    self.submenus[entry.name] = menu.addMenu(entry.text)
        self._build_toolbar(window)
        self.update_enabled_states(set())

    def update_enabled_states(self, conditions: set[str]) -> None:
        for name, action in self.by_name.items():
            action.setEnabled(self._enabled_conditions[name] in {"", *conditions})

    def update_icons(self) -> None:
        """Draw the icons in the colors of the current theme."""
        colors = {"color": theme.get_text_color(), "color_disabled": theme.apply_opacity(theme.get_muted_color(), 0.6)}
        for name, icon_name in _ICON_NAMES.items():
            self.by_name[name].setIcon(qta.icon(f"mdi6.{icon_name}", **colors))
            self.by_name[name].setIconVisibleInMenu(False)

    def _create_action(self, window: QMainWindow, command: Command, execute_command: Callable[[str], None]) -> QAction:
        action = self.by_name[command.name] = QAction(command.text, window)
        self._enabled_conditions[command.name] = command.enabled_condition
        action.setShortcut(QKeySequence(command.shortcut))
        shortcut_text = action.shortcut().toString(QKeySequence.SequenceFormat.NativeText)
        action.setToolTip(f"{command.tooltip} ({shortcut_text})" if shortcut_text else command.tooltip)
        action.setIconText(_TOOLBAR_TEXTS.get(command.name, action.iconText().removesuffix("…")))
        action.setCheckable(command.name in (*MOUSE_TOOLS, "time_view"))
        action.triggered.connect(lambda: execute_command(command.name))
        return action

    def _build_toolbar(self, window: QMainWindow) -> None:
        toolbar = self.toolbar = set_accessibility(window.addToolBar("Main"), "Toolbar", "The commonest commands.")
        toolbar.setMovable(False)
        toolbar.setIconSize(QSize(16, 16))
        toolbar.toggleViewAction().setVisible(False)
        toolbar.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        for name in _TOOLBAR_COMMANDS:
            if name is None:
                toolbar.addSeparator()
                continue
            toolbar.addAction(self.by_name[name])
            if isinstance(button := toolbar.widgetForAction(self.by_name[name]), QToolButton):
                button.setAccessibleName(self.by_name[name].iconText())
