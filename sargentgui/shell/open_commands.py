"""The commands that open a table or a saved analysis."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QApplication, QWidget

from sargent.analysis.experiments import EXAMPLES
from sargent.analysis.saving import SourceMissing, load_analysis
from sargent.analysis.settings import Settings
from sargent.analysis.visualization.file_preview import build_file_preview
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.errors import InputError
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.options import AUTO_DETECT, ReadOptions
from sargent.tables.reading import read_pasted_text, read_table
from sargentgui.controllers.runs import RunController, TableLoader
from sargentgui.dialogs import files
from sargentgui.dialogs.generate import GenerateDialog
from sargentgui.dialogs.message_box import ask_yes_no
from sargentgui.dialogs.read_options import ReadOptionsDialog
from sargentgui.runtime.worker import Callback


class OpenCommands(QObject):
    """Each command first passes its action to `confirm_unsaved_changes`."""

    read_failed = Signal(Path)

    def __init__(
        self, window: QWidget, controller: RunController, confirm_unsaved_changes: Callable[[Callback], None]
    ) -> None:
        super().__init__(controller)
        self._window, self._controller, self._confirm_unsaved_changes = window, controller, confirm_unsaved_changes
        self._read_options_by_path: dict[Path, ReadOptions] = {}

    def open_file(self) -> None:
        if path := files.prompt_open_path(self._window, "Open", include_analyses=True):
            self.open_path(path)

    def open_path(self, path: Path, options: ReadOptions = AUTO_DETECT) -> None:
        def emit_read_failed() -> None:
            if path.is_file():
                self.read_failed.emit(path)

        if path.suffix.lower() == ".sargent":
            self._confirm_unsaved_changes(lambda: self._open_saved_analysis(path))
        else:
            self._read_options_by_path[path.resolve()] = options
            arguments = f"Reading {path.name}", emit_read_failed, partial(build_file_preview, path, options)
            self._confirm_unsaved_changes(
                lambda: self._controller.open_table(lambda: (read_table(path, options), Settings()), *arguments)
            )

    def open_with_options(self, path: Path | None = None) -> None:
        if path := path or files.prompt_open_path(self._window, "Open with options"):
            options = self._read_options_by_path.get(path.resolve(), AUTO_DETECT)
            dialog = ReadOptionsDialog(self._window, self._controller.worker, path, options)
            if dialog.exec():
                self.open_path(path, dialog.get_read_options())
            dialog.deleteLater()

    def reopen_with_options(self) -> None:
        table = self._controller.state.table
        if table and table.path:
            self.open_with_options(table.path)
        else:
            self._controller.error_occurred.emit("Reading options apply to a file. Save the table as one, and open it.")

    def paste_table(self) -> None:
        text = QApplication.clipboard().text()
        self._open_table(lambda: (read_pasted_text(text), Settings()), "Reading the clipboard")

    def generate_dataset(self) -> None:
        dialog = GenerateDialog(self._window)
        if dialog.exec():
            self.open_generated(dialog.get_dataset_spec())
        dialog.deleteLater()

    def open_generated(self, spec: DatasetSpec) -> None:
        # Generated columns share a unit, and scaling would amplify those that hold only noise.
        settings = Settings(PreprocessingOptions({"class": "truth"}, scale="none"))
        self._open_table(lambda: (generate_dataset(spec), settings), "Generating")

    def open_experiment(self, title: str) -> None:
        """Run an example. If its table is open, the earlier runs stay for comparison."""
        example, controller = EXAMPLES[title], self._controller

        def start_example() -> None:
            if is_open:
                controller.state.set_settings(example.settings)
                controller.start_run()
            else:
                controller.open_table(lambda: (example.get_table(), example.settings), "Generating")
            controller.warning_occurred.emit(example.explanation)

        if is_open := controller.state.table is not None and controller.state.table.base is example.get_table().base:
            start_example()
        else:
            self._confirm_unsaved_changes(start_example)

    def _open_table(self, loader: TableLoader, status_text: str) -> None:
        self._confirm_unsaved_changes(lambda: self._controller.open_table(loader, status_text))

    def _open_saved_analysis(self, path: Path, source_path: Path | None = None) -> None:
        def handle_error(error: InputError) -> None:
            self._controller.error_occurred.emit(str(error))
            should_locate = isinstance(error, SourceMissing) and ask_yes_no(self._window, f"{error}\n\nLook for it?")
            if should_locate and (new_source_path := files.prompt_open_path(self._window, "Where is the table?")):
                self._open_saved_analysis(path, new_source_path)

        self._controller.open_saved_analysis(path, lambda: load_analysis(path, source_path), handle_error)
