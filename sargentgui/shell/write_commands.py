"""The base of the commands that write a file."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QWidget

from sargent.diagnostics import Diagnostic, get_messages
from sargentgui.controllers.runs import RunController
from sargentgui.dialogs import files
from sargentgui.runtime.worker import Callback, do_nothing


class WriteCommands:
    def __init__(self, window: QWidget, controller: RunController, show_status: Callable[[str], None]) -> None:
        self._window, self._controller, self._state = window, controller, controller.state
        self._show_status = show_status

    def _prompt_output_path(self, title: str, name_suffix: str, file_filters: files.FileFilters) -> Path | None:
        stem = Path(self._state.table.name.removesuffix(".gz")).stem if self._state.table else ""
        return files.prompt_save_path(self._window, title, stem + name_suffix, file_filters)

    def _submit_write(
        self, path: Path, task: Callable[[], Any], status_prefix: str, on_success: Callback = do_nothing, **options: Any
    ) -> None:
        """Run `task`, which writes `path` and may return diagnostics. `options` go to `Worker.submit_job`."""

        def report_completion(diagnostics: Iterable[Diagnostic] | None) -> None:
            if diagnostics:
                self._controller.warning_occurred.emit(
                    " ".join([f"{status_prefix} {path.name}.", *get_messages(diagnostics)])
                )
            else:
                self._show_status(f"{status_prefix} {path}")
            on_success()

        self._controller.request_started.emit()
        self._controller.worker.submit_job(
            path, task, report_completion, status_text=f"Writing {path.name}", cancellable=True, **options
        )
