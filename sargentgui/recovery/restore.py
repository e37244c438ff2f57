"""Offers the work that a killed process left, and puts it back in the window."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QWidget

from sargent.errors import InputError
from sargentgui.controllers.runs import LoadedAnalysis, RunController
from sargentgui.dialogs.message_box import StandardButton, show_message_box
from sargentgui.recovery.autosave import Autosave
from sargentgui.recovery.store import Manifest, RecoveryStore, lock_abandoned_stores
from sargentgui.runtime.worker import Callback

type _Confirmation = Callable[[Callback], object]
"""Calls its argument once the current work is saved or discarded."""

_LABELS = {
    StandardButton.Yes: "&Restore",
    StandardButton.Discard: "&Discard the work",
    StandardButton.Cancel: "&Not now",
}


class Restorer:
    def __init__(self, window: QWidget, controller: RunController, autosave: Autosave) -> None:
        self._window, self._controller, self._autosave = window, controller, autosave
        self._pending_store: RecoveryStore | None = None

    def offer_at_start(self) -> bool:
        """Return whether a restore has begun."""
        return self._offer_stores(lock_abandoned_stores(self._autosave.root), lambda restore: restore())

    def offer_on_request(self, confirm_unsaved_changes: _Confirmation) -> None:
        self.unlock_pending_store()
        if stores := lock_abandoned_stores(self._autosave.root):
            self._offer_stores(stores, confirm_unsaved_changes)
        else:
            self._controller.warning_occurred.emit("There is no unsaved work to restore.")

    def unlock_pending_store(self) -> None:
        """Release the store of a restore that failed or was cancelled. Its files stay."""
        if self._pending_store:
            self._pending_store.release_lock()
            self._pending_store = None

    def _offer_stores(self, stores: list[RecoveryStore], confirm_unsaved_changes: _Confirmation) -> bool:
        for store in stores:
            answer = StandardButton.Cancel if self._pending_store else self._ask_about_store(store)
            if answer == StandardButton.Yes:
                self._pending_store = store
                confirm_unsaved_changes(partial(self._restore_store, store))
            elif answer == StandardButton.Discard:
                self._autosave.retire_store(store)
            else:
                store.release_lock()
        return self._pending_store is not None

    def _ask_about_store(self, store: RecoveryStore) -> StandardButton:
        try:
            table_name = store.read_manifest().table_name
        except InputError:
            table_name = "a table"  # Restoring reports the damage.
        changed_at = time.strftime("%Y-%m-%d at %H:%M", time.localtime(store.get_modified_time()))
        question = (
            f"Restore your unsaved work on {table_name}?\n\n"
            f"Sargent closed unexpectedly. Your last change was on {changed_at}.\n\n"
            "“Not now” keeps the work. You can restore it later from the File menu."
        )
        buttons = StandardButton.Yes | StandardButton.Discard | StandardButton.Cancel
        return show_message_box(self._window, question, buttons, _LABELS)

    def _restore_store(self, store: RecoveryStore) -> None:
        manifest: Manifest

        def load_work() -> LoadedAnalysis:
            nonlocal manifest
            manifest = store.read_manifest()
            return *store.load_analysis(manifest), []

        def adopt_store() -> None:
            self._pending_store = None
            self._autosave.replace_store(store, has_files=True)
            self._controller.update_preprocessing(replay=False, excluded_rows=manifest.excluded, roles=manifest.roles)
            self._controller.warning_occurred.emit(f"Restored your work on {manifest.table_name}. It is not saved yet.")

        def report_failure(error: InputError) -> None:
            self.unlock_pending_store()
            message = f"The work could not be restored, and is kept in {store.directory}. {error}"
            self._controller.error_occurred.emit(message)

        self._controller.open_saved_analysis(None, load_work, report_failure, adopt_store)
