"""The commands that save an analysis, and the guard of unsaved changes."""

from functools import partial
from pathlib import Path
from weakref import ReferenceType, ref

from PySide6.QtCore import QTimer

from sargent.analysis.saving import SourceUnavailableError, save_analysis, stores_table
from sargent.errors import InputError
from sargent.formatting import format_list
from sargent.tables.table import Table
from sargentgui.dialogs import files
from sargentgui.dialogs.message_box import StandardButton, show_message_box
from sargentgui.models import preferences
from sargentgui.models.edits import Edits
from sargentgui.runtime.worker import Callback, do_nothing
from sargentgui.shell.write_commands import WriteCommands

_SAVE_RETRY_MS = 50


class SaveCommands(WriteCommands):
    _embedding_consent: tuple[ReferenceType[Table], Path] | None = None
    """The table that the user agreed to embed, and the file to embed it in."""

    def confirm_unsaved_changes(self, on_confirmed: Callback) -> None:
        """Call `on_confirmed` once the user's work is saved or discarded."""
        if not (changes := self._state.list_unsaved_changes()):
            on_confirmed()
            return
        question = f"Save the analysis first?\n\nNot saved yet: the {format_list(changes, max_items=len(changes))}."
        buttons = StandardButton.Save | StandardButton.Discard | StandardButton.Cancel
        match show_message_box(self._window, question, buttons):
            case StandardButton.Save:
                self.save_file(on_confirmed)
            case StandardButton.Discard:
                on_confirmed()

    def _confirm_discard(self, on_confirmed: Callback) -> None:
        """Ask about changes that no result holds, so that saving again would not store them."""
        changes = self._state.list_unsaved_changes()
        names = format_list(changes, max_items=len(changes))
        question = f"The {names} could not be saved, because the run failed or was stopped. Go on without them?"
        buttons = StandardButton.Discard | StandardButton.Cancel
        if show_message_box(self._window, question, buttons) == StandardButton.Discard:
            on_confirmed()

    def save_file(self, on_saved: Callback = do_nothing) -> None:
        self._save_to_path(self._state.table, self._state.saved_path or self._prompt_analysis_path(), on_saved)

    def save_file_as(self) -> None:
        self._save_to_path(self._state.table, self._prompt_analysis_path(), do_nothing)

    def _prompt_analysis_path(self) -> Path | None:
        if self._state.table and stores_table(self._state.table):
            title = "Save the analysis, with every row of the table"
            return self._prompt_output_path(title, "", files.ANALYSES_WITH_TABLE)
        return self._prompt_output_path("Save the analysis", "", files.ANALYSIS_FILTERS)

    def _save_to_path(self, table: Table | None, path: Path | None, on_saved: Callback) -> None:
        """Save the displayed result, unless another table has replaced `table`."""
        state, controller = self._state, self._controller
        if (result := state.result) is None or path is None or table is None or state.table is not table:
            return
        retry_save = partial(self._save_to_path, table, path, on_saved)
        if controller.is_rerunning and state.settings != result.settings:
            # The result lacks the latest exclusions and roles until the run ends.
            self._show_status(f"{path.name} will be saved when the run ends.")
            QTimer.singleShot(_SAVE_RETRY_MS, controller, retry_save)
            return
        options, embed_table = result.settings.preprocessing, self._embedding_consent == (ref(table), path)
        review = state.review
        saved_edits = Edits.from_options(review, options, result.features.roles)

        def mark_saved() -> None:
            preferences.add_recent_file(path)
            if state.table is table:
                state.mark_saved(saved_edits, path)
                if state.edits.list_changes(saved_edits):
                    # They were made during the write, or their run failed or was stopped.
                    controller.warning_occurred.emit(f"{path.name} holds the displayed result, without later changes.")
                    is_repeat = state.result is result and state.review is review and not controller.is_rerunning
                    if on_saved is not do_nothing:
                        (self._confirm_discard if is_repeat else self.confirm_unsaved_changes)(on_saved)
                    return
            on_saved()

        def handle_error(error: InputError) -> None:
            if isinstance(error, SourceUnavailableError) and state.table is table and self._ask_to_embed(error, path):
                self._embedding_consent = ref(table), path
                retry_save()
            else:
                controller.error_occurred.emit(f"{error} The analysis was not saved.")

        task = partial(save_analysis, path, result, review, embed_table=embed_table)
        status_prefix = "Saved the analysis and its table to" if embed_table or stores_table(result.table) else "Saved"
        self._submit_write(path, task, status_prefix, mark_saved, on_error=handle_error)

    def _ask_to_embed(self, error: InputError, path: Path) -> bool:
        question = (
            f"{error} The analysis needs that table to reopen.\n\nStore the table in {path.name}? "
            "Anyone who gets the file can then read every row."
        )
        buttons, labels = StandardButton.Yes | StandardButton.Cancel, {StandardButton.Yes: "&Save with the table"}
        return show_message_box(self._window, question, buttons, labels) == StandardButton.Yes
