"""Job progress and status messages, at the end of the toolbar."""

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QProgressBar, QSizePolicy, QWidget

from sargentgui.runtime.worker import Worker
from sargentgui.widgets.controls import ElidedLabel, set_accessibility
from sargentgui.widgets.layout import STRETCH, create_hbox


class ActivityIndicator(QWidget):
    def __init__(self, worker: Worker) -> None:
        super().__init__()
        self._worker = worker
        self.message_label, self.job_status_label = ElidedLabel(muted=True), ElidedLabel()
        self._progress_bar = set_accessibility(QProgressBar(textVisible=False), "Progress", "The fraction done.")
        self._progress_bar.setFixedSize(110, 12)
        self._progress_bar.hide()
        create_hbox(
            STRETCH, self.message_label, self.job_status_label, self._progress_bar, parent=self, margin=(20, 0, 6, 0)
        )
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        # Work that ends before the first tick is never shown, so nothing flickers.
        self._poll_timer = QTimer(self, interval=100)
        self._poll_timer.timeout.connect(self._update_progress)
        self._message_timer = QTimer(self, singleShot=True)
        self._message_timer.timeout.connect(lambda: self.message_label.setText(""))
        worker.jobs_changed.connect(self._update_polling)

    def show_status(self, text: str, duration_seconds: float = 10) -> None:
        self.message_label.setText(text)
        self._message_timer.start(round(1000 * duration_seconds))

    def _update_polling(self) -> None:
        if not self._worker.get_jobs_with_status():
            self._poll_timer.stop()
            self._update_progress()
        elif not self._poll_timer.isActive():
            self._poll_timer.start()

    def _update_progress(self) -> None:
        jobs = self._worker.get_jobs_with_status()
        self.job_status_label.setText(" · ".join(f"{job.status_text}…" for job in jobs))
        self._progress_bar.setVisible(bool(jobs))
        fraction = jobs[-1].progress_fraction if jobs else 0
        self._progress_bar.setRange(0, 0 if fraction is None else 1000)
        self._progress_bar.setValue(round(1000 * (fraction or 0)))
