"""The commands that export a result: as a table, a report, labels for another file, or a command line."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from PySide6.QtWidgets import QApplication

from sargent.analysis.applying import apply_result
from sargent.analysis.export import export_result
from sargent.analysis.report.page import write_report
from sargent.analysis.visualization.applied_rows import AppliedRows
from sargent.arrays import Mask
from sargent.cli.command_builder import format_command
from sargent.diagnostics import Diagnostic, define_diagnostic
from sargent.formatting import format_count
from sargent.tables.options import AUTO_DETECT
from sargent.tables.output.paths import is_same_file
from sargentgui.dialogs import files
from sargentgui.dialogs.message_box import ask_yes_no
from sargentgui.shell.write_commands import WriteCommands


class ExportCommands(WriteCommands):
    def export_table(self, name_suffix: str = "-clusters", row_mask: Mask | None = None, **options: Any) -> None:
        """Export the rows in `row_mask`, or all rows. `options` go to `export_result`."""
        result, review = self._state.result, self._state.review
        if result is None or not (path := self._prompt_output_path("Export", name_suffix, files.TABLE_FILTERS)):
            return
        is_source = is_same_file(path, result.table.path)
        question = f"{path.name} is the file that you opened. Overwrite it with the export?"
        if is_source and not ask_yes_no(self._window, question):
            return
        row_indices = None if row_mask is None else np.flatnonzero(row_mask)
        row_count = result.table.row_count if row_indices is None else len(row_indices)
        task = partial(export_result, result, review, path, row_indices=row_indices, overwrite_source=is_source)
        self._submit_write(path, partial(task, **options), f"Exported {format_count(row_count, 'row')} to")

    def export_report(self) -> None:
        result, review = self._state.result, self._state.review
        if result and (path := self._prompt_output_path("Write a report", "-report", files.REPORT_FILTERS)):
            self._submit_write(path, lambda: write_report(path, result, review), "Wrote the report to")

    def apply_to_file(self) -> None:
        result, review = self._state.result, self._state.review
        if result is None or not (source_path := files.prompt_open_path(self._window, "The file to label")):
            return

        applied_rows = AppliedRows(source_path.name)

        def show_applied_rows() -> None:
            if self._state.result is result and applied_rows.batches:
                self._controller.playback.seek_step(self._controller.playback.last_step_index)
                self._state.set_applied_rows(applied_rows)

        def write_labelled_rows(path: Path) -> list[Diagnostic]:
            applied = apply_result(result, review, source_path, path, AUTO_DETECT, applied_rows.add_batch)
            summary = report_applied_rows(applied.row_count, applied.clustered_count, applied.outlier_count)
            return [summary, *applied.diagnostics]

        stem = f"{source_path.stem}-clusters"
        if path := files.prompt_save_path(self._window, "Write the labelled rows", stem, files.TABLE_FILTERS):
            self._submit_write(path, partial(write_labelled_rows, path), "Wrote", show_applied_rows)

    def copy_command(self) -> None:
        def copy_to_clipboard(command: str) -> None:
            QApplication.clipboard().setText(command)
            self._show_status("Copied the command.")

        if result := self._state.result:
            task = partial(format_command, result, self._state.review)
            self._controller.worker.submit_job("command", task, copy_to_clipboard)


@define_diagnostic("rows-applied")
def report_applied_rows(row_count: int, clustered_count: int, outlier_count: int) -> str:
    outliers = format_count(outlier_count, "outlier")
    return f"{clustered_count:,} of {format_count(row_count, 'row')} got a cluster, with {outliers}."
