"""Keeps garbage collection and the GIL from crashing or stalling the GUI thread."""

import gc
import sys

from PySide6.QtCore import QObject, QTimer

_FULL_COLLECTION_PERIOD = 20


class GarbageCollectionTimer(QTimer):
    """Collects garbage on the GUI thread only: a worker that did so would destroy widgets under Qt."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent, interval=250)
        self._collection_count = 0
        gc.disable()
        # Painting acquires the GIL hundreds of times, and each time waits this long for a worker.
        # Windows truncates a wait to whole milliseconds, so a shorter interval would spin there.
        sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0002)
        self.timeout.connect(self._collect_garbage)
        self.start()

    def _collect_garbage(self) -> None:
        if gc.get_count()[0] > gc.get_threshold()[0]:
            self._collection_count += 1
            gc.collect(1 if self._collection_count % _FULL_COLLECTION_PERIOD else 2)
