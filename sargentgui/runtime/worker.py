"""Background jobs."""

import os
import sys
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from sargent.compute.progress import ProgressContext, use_progress_context
from sargent.errors import Cancelled, InputError

type Callback = Callable[[], object]

_MAX_DEFERRAL_SECONDS = 1.0


def do_nothing(*_: object) -> None:
    """The default for an optional callback."""


@dataclass(eq=False)
class Job:
    queue_key: Hashable
    task: Callable[[], Any]
    on_success: Callable[[Any], None]
    on_error: Callable[[InputError], None]
    status_text: str
    """Displayed while the job runs, unless empty."""
    cancellable: bool
    """Whether Stop cancels it. A view's refresh is not cancellable, or the view would stay stale."""
    is_deferrable: bool = False
    progress_fraction: float | None = None
    cancel_event: threading.Event = field(default_factory=threading.Event)
    thread: threading.Thread | None = None
    return_value: Any = None
    exception: Exception | None = None


class Worker(QObject):
    """Runs one job at a time in each queue. A new job replaces the queue's pending job.

    Progress is overwritten in the job and read by a timer, because a signal per step builds a backlog.
    """

    jobs_changed = Signal()
    error_occurred = Signal(object)
    _job_finished = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.running_jobs: dict[Hashable, Job] = {}
        self._pending_jobs: dict[Hashable, Job] = {}
        self._is_shut_down = False
        self._deferral_lock = threading.Lock()
        self._job_finished.connect(self._dispatch_result, Qt.ConnectionType.QueuedConnection)

    def submit_job[T](
        self,
        queue_key: Hashable,
        task: Callable[[], T],
        on_success: Callable[[T], None],
        *,
        on_error: Callable[[InputError], None] | None = None,
        status_text: str = "",
        cancellable: bool = False,
        interrupt: bool = True,
        is_deferrable: bool = False,
    ) -> None:
        """Call `task` on a background thread, then `on_success` with its result on the GUI thread.

        Without `interrupt` the queue's running job still delivers its result, so that a drag keeps drawing frames.
        Jobs with `is_deferrable` take turns, because each thread that runs Python code delays painting.
        """
        if self._is_shut_down:
            return
        if interrupt:
            self.cancel_job(queue_key)
        on_error = on_error or self.error_occurred.emit
        self._pending_jobs[queue_key] = Job(
            queue_key, task, on_success, on_error, status_text, cancellable, is_deferrable
        )
        self._start_next_job(queue_key)

    def cancel_job(self, queue_key: Hashable) -> None:
        """Drop the queue's pending job, ask its running job to stop, and ignore that job's outcome."""
        self._pending_jobs.pop(queue_key, None)
        if job := self.running_jobs.get(queue_key):
            job.cancel_event.set()

    def get_jobs_with_status(self) -> list[Job]:
        return [job for job in self.running_jobs.values() if job.status_text]

    def get_cancellable_queue_keys(self) -> list[Hashable]:
        return [queue_key for queue_key, job in self.running_jobs.items() if job.cancellable]

    def shut_down(self, timeout: float = 2.0) -> None:
        """Cancel all jobs, and wait at most `timeout` seconds, because compilation cannot be interrupted."""
        self._is_shut_down = True
        for queue_key in self.running_jobs:
            self.cancel_job(queue_key)
        deadline = time.monotonic() + timeout
        for job in self.running_jobs.values():
            if job.thread:
                job.thread.join(max(0, deadline - time.monotonic()))

    def _start_next_job(self, queue_key: Hashable) -> None:
        if queue_key in self.running_jobs or queue_key not in self._pending_jobs:
            return
        job = self.running_jobs[queue_key] = self._pending_jobs.pop(queue_key)
        job.thread = threading.Thread(target=self._execute_job, args=(job,), name="sargent-job", daemon=True)
        try:
            job.thread.start()
        except RuntimeError as error:  # The system has no thread left.
            job.thread, job.exception = None, error
            self._job_finished.emit(job)
        if job.status_text:
            self.jobs_changed.emit()

    def _execute_job(self, job: Job) -> None:
        def record_progress(status_text: str, fraction: float | None) -> None:
            if job.status_text:
                job.status_text, job.progress_fraction = status_text, fraction

        has_lock = job.is_deferrable and self._deferral_lock.acquire(timeout=_MAX_DEFERRAL_SECONDS)
        try:
            if sys.platform == "linux":
                # On Linux this affects only the calling thread, so painting and the display server get priority.
                os.nice(15)
            with use_progress_context(ProgressContext(record_progress, job.cancel_event)):
                if not (job.is_deferrable and job.cancel_event.is_set()):
                    job.return_value = job.task()
        except MemoryError:
            job.exception = InputError("There is not enough memory for this.")
        except Exception as error:
            job.exception = error
        except BaseException as error:
            # Such as a Rust panic. It is wrapped, because SystemExit raised in a slot would end the process.
            job.exception = RuntimeError(f"A job raised {type(error).__name__}.")
            job.exception.__cause__, job.exception.__traceback__ = error, error.__traceback__
        if has_lock:
            self._deferral_lock.release()
        if not self._is_shut_down:
            self._job_finished.emit(job)

    def _dispatch_result(self, job: Job) -> None:
        del self.running_jobs[job.queue_key]
        self._start_next_job(job.queue_key)
        error = job.exception
        try:
            if job.cancel_event.is_set() or isinstance(error, Cancelled):
                return
            if error is None:
                job.on_success(job.return_value)
            elif isinstance(error, InputError):
                job.on_error(error)
            else:
                raise error
        finally:
            if job.status_text:
                self.jobs_changed.emit()
