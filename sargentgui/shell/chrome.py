"""The widgets that exist before the engine has loaded."""

from PySide6.QtWidgets import QMainWindow

from sargentgui.runtime.worker import Worker
from sargentgui.shell.actions import ActionRegistry
from sargentgui.widgets.activity_indicator import ActivityIndicator
from sargentgui.widgets.banner import MessageBanner


class WindowChrome(QMainWindow):
    """The worker, the menus, the toolbar and the message banner, which a workspace uses."""

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(self)
        self.action_registry = ActionRegistry(self, self.execute_command)
        self.banner = MessageBanner()
        self.worker.error_occurred.connect(self.show_error)
        self.activity_indicator = ActivityIndicator(self.worker)
        self.action_registry.toolbar.addWidget(self.activity_indicator)

    def execute_command(self, command: str) -> None:
        raise NotImplementedError

    def show_error(self, error: object) -> None:
        self.banner.show_message(str(error), is_error=True)
