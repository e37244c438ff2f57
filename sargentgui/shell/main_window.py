"""The main window. It opens before the engine has loaded, and creates its workspace afterwards."""

import gc
from collections.abc import Callable
from functools import partial
from pathlib import Path

from platformdirs import user_state_path
from PySide6.QtCore import QByteArray, QSize, QTimer
from PySide6.QtGui import QActionGroup, QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication
from PySide6.QtWidgets import QStackedWidget

from sargent import __version__
from sargentgui import assets, theme
from sargentgui.dialogs.manual import ManualDialog
from sargentgui.dialogs.message_box import show_message_box
from sargentgui.models import preferences
from sargentgui.shell.chrome import WindowChrome
from sargentgui.shell.desktop import create_launcher_button
from sargentgui.shell.welcome import WelcomePage
from sargentgui.widgets.controls import escape_mnemonics
from sargentgui.widgets.layout import Stretched, create_vbox, wrap_layout
lazy from sargent.analysis.visualization.file_preview import FilePreview
lazy from sargentgui.shell.preview_page import PreviewPage
lazy from sargentgui.shell.workspace import Workspace

_ABOUT_TEXT = f"""Sargent {__version__}

Clusters a table with k-means or with the learning speed of a neural network, and explains the outliers.

The methods come from two papers:
doi:10.1186/s13660-017-1333-z (the M(φ) and N(φ) distances)
doi:10.3233/IDA-160165 (learning speed)"""
_WINDOW_FRAME_SIZE = QSize(0, 30)


class MainWindow(WindowChrome):
    def __init__(self, recovery_directory: Path | None = None) -> None:
        super().__init__()
        self._recovery_directory = recovery_directory or user_state_path("sargent", appauthor=False) / "recovery"
        self.setWindowTitle("Sargent")
        self.setAcceptDrops(True)
        self.workspace: Workspace | None = None
        self._pending_callbacks: list[Callable[[Workspace], object]] = []
        self._close_confirmed = False
        self._populate_submenus()
        self.page_stack = QStackedWidget()
        self.page_stack.addWidget(
            WelcomePage(self.execute_command, self.open_path, create_launcher_button(self.worker))
        )
        self.setCentralWidget(wrap_layout(create_vbox(self.banner, Stretched(self.page_stack))))
        self.resize((self.screen().availableSize() - _WINDOW_FRAME_SIZE).boundedTo(QSize(1440, 900)))
        self.restoreGeometry(preferences.get_setting("geometry", QByteArray()))
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._apply_theme)
        QTimer.singleShot(0, self, self._load_engine)

    def open_path(self, path: Path) -> None:
        self._call_with_workspace(lambda workspace: workspace.open_commands.open_path(path))

    def execute_command(self, command: str) -> None:
        if command == "quit":
            self.close()
        elif command == "manual":
            dialog = self.findChild(ManualDialog) or ManualDialog(self)
            dialog.show()
            dialog.activateWindow()
        elif command == "about":
            show_message_box(self, _ABOUT_TEXT)
        else:
            self._call_with_workspace(lambda workspace: workspace.command_handlers[command]())

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        if paths := [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]:
            event.acceptProposedAction()
            # A modal dialog during the drop would block the source application.
            QTimer.singleShot(0, self, partial(self.open_path, paths[0]))

    def closeEvent(self, event: QCloseEvent) -> None:
        if self.workspace and not self._close_confirmed:
            self.workspace.save_commands.confirm_unsaved_changes(self._close_after_writing)
            if not self._close_confirmed:
                event.ignore()
                return
        preferences.set_setting("geometry", self.saveGeometry())
        self.worker.shut_down()
        if self.workspace:
            self.workspace.shut_down()

    def prepare_for_termination(self) -> None:
        """Stop all jobs and write the recovery files, asking nothing."""
        self.worker.shut_down(0)
        if self.workspace:
            self.workspace.autosave.flush_snapshot()

    def _close_after_writing(self) -> None:
        if any(isinstance(queue_key, Path) for queue_key in self.worker.running_jobs):
            self.activity_indicator.show_status("Sargent will close when the file is written.")
            QTimer.singleShot(50, self, self._close_after_writing)
        elif not self._close_confirmed:
            self._close_confirmed = True
            QTimer.singleShot(0, self, self.close)

    def _load_engine(self) -> None:
        # The first use of the lazy name imports the engine, on the worker's thread.
        self.worker.submit_job("load", lambda: Workspace, self._create_workspace)

    def _create_workspace(self, workspace_class: type[Workspace]) -> None:
        # Modules live for ever, and walking their objects would stall every full collection.
        gc.freeze()
        self.workspace = workspace = workspace_class(self, self._recovery_directory)
        self.page_stack.addWidget(workspace)
        workspace.state.table_changed.connect(lambda: self.page_stack.setCurrentWidget(workspace))
        workspace.controller.preview_changed.connect(partial(self._show_preview, workspace))
        if not workspace.restorer.offer_at_start():
            for callback in self._pending_callbacks:
                callback(workspace)
        self._pending_callbacks.clear()

    def _show_preview(self, workspace: Workspace, preview: FilePreview | None) -> None:
        if preview is None:
            self.page_stack.setCurrentIndex(self.page_stack.indexOf(workspace) if workspace.state.table else 0)
            return
        page = self.findChild(PreviewPage) or PreviewPage(self.worker)
        page.show_preview(preview)
        self.page_stack.setCurrentIndex(self.page_stack.addWidget(page))

    def _call_with_workspace(self, callback: Callable[[Workspace], object]) -> None:
        if self.workspace:
            callback(self.workspace)
        else:
            self._pending_callbacks = [callback]

    def _populate_submenus(self) -> None:
        menus = self.action_registry.submenus
        menus["recent"].aboutToShow.connect(self._populate_recent_menu)
        for title, path in assets.get_sample_paths().items():
            menus["samples"].addAction(title, partial(self.open_path, path))
        group = QActionGroup(self)
        for name in theme.THEMES:
            action = menus["theme"].addAction(f"&{name.capitalize()}", partial(self._set_theme, name))
            action.setCheckable(True)
            action.setChecked(name == preferences.get_setting("theme", "system"))
            group.addAction(action)
        self._apply_theme()

    def _populate_recent_menu(self) -> None:
        menu = self.action_registry.submenus["recent"]
        menu.clear()
        for path in preferences.get_recent_files():
            menu.addAction(escape_mnemonics(str(path)), partial(self.open_path, path))
        if menu.isEmpty():
            menu.addAction("None yet").setEnabled(False)

    def _set_theme(self, name: str) -> None:
        preferences.set_setting("theme", name)
        self._apply_theme()

    def _apply_theme(self) -> None:
        theme.apply_theme(preferences.get_setting("theme", "system"))
        self.action_registry.update_icons()
