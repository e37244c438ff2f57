"""Synchronizes the recovery files with the state."""

from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, QTimer

from sargent.errors import InputError
from sargentgui.controllers.runs import RunController
from sargentgui.recovery.store import RecoveryStore, Snapshot

_QUEUE_KEY = "autosave"
_DELAY_MS = 250


class Autosave(QObject):
    def __init__(self, controller: RunController, root: Path) -> None:
        super().__init__(controller)
        self._controller, self._state, self._worker = controller, controller.state, controller.worker
        self.root = root
        self._store = RecoveryStore(root)
        self._retired_stores: list[RecoveryStore] = []
        self._has_written = self._has_warned = False
        self._timer = QTimer(self, interval=_DELAY_MS, singleShot=True)
        self._timer.timeout.connect(self._submit_snapshot)
        state = self._state
        for signal in (state.review_changed, state.settings_changed, state.saved):
            signal.connect(self._schedule_snapshot)
        state.table_changed.connect(lambda: self.replace_store(RecoveryStore(root)))

    def replace_store(self, store: RecoveryStore, has_files: bool = False) -> None:
        """Write to `store` from now on, and remove the files of the previous one."""
        self._worker.cancel_job(_QUEUE_KEY)
        if self._has_written:
            self.retire_store(self._store)
        self._store, self._has_written = store, has_files

    def retire_store(self, store: RecoveryStore) -> None:
        self._retired_stores.append(store)
        self._worker.submit_job(store, store.remove_files, lambda _: self._retired_stores.remove(store))

    def flush_snapshot(self) -> None:
        """Write the latest work on this thread. Call it after closing the worker, as the process ends."""
        if snapshot := self._take_snapshot():
            self._store.write_snapshot(snapshot)
            self._store.release_lock()
            self._store = RecoveryStore(self.root)
        self.remove_files()

    def remove_files(self) -> None:
        """Call it after closing the worker, at a clean exit."""
        self._timer.stop()
        for store in (self._store, *self._retired_stores):
            store.remove_files()

    def _take_snapshot(self) -> Snapshot | None:
        state = self._state
        return Snapshot(state.result, state.edits) if state.result and state.has_unsaved_changes else None

    def _schedule_snapshot(self) -> None:
        # An active timer is not restarted, or continuous changes would postpone the write for ever.
        if not self._timer.isActive():
            self._timer.start()

    def _submit_snapshot(self) -> None:
        snapshot = self._take_snapshot()
        if snapshot or self._has_written:
            self._has_written = True
            write = partial(self._store.write_snapshot, snapshot)
            self._worker.submit_job(_QUEUE_KEY, write, self._reset_warning, on_error=self._warn_once, interrupt=False)

    def _reset_warning(self, _: None) -> None:
        self._has_warned = False

    def _warn_once(self, error: InputError) -> None:
        if not self._has_warned:
            self._has_warned = True
            self._controller.warning_occurred.emit(f"Autosave failed, so a crash would lose unsaved work. {error}")
