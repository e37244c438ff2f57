"""Opens tables and runs analyses on the worker, and publishes the results to the state."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from sargent.analysis.result import Result
from sargent.analysis.review import Review, transfer_review
from sargent.analysis.run import Run
from sargent.analysis.settings import Settings
from sargent.analysis.visualization.file_preview import FilePreview
from sargent.analysis.visualization.timeline import Timeline
from sargent.diagnostics import Diagnostic, get_messages
from sargent.errors import InputError
from sargent.formatting import format_list, quote_excerpt
from sargent.preprocessing.roles import resolve_roles
from sargent.tables.table import Table
from sargentgui.controllers.playback import PlaybackController
from sargentgui.models.state import AppState, RunRecord
from sargentgui.runtime.worker import Callback, Worker, do_nothing

type TableLoader = Callable[[], tuple[Table, Settings]]
type LoadedAnalysis = tuple[Result, Review, Sequence[Diagnostic]]

_RUN_QUEUE_KEY = "run"
_LIVE_FRAME_INTERVAL_MS = 60
# A run that was watched for this many frames needs no replay.
_MIN_FRAMES_TO_SKIP_REPLAY = 12
# A replay labels every row at every step, which would delay the final picture of a larger table.
_MAX_REPLAYED_ROWS = 100_000


@dataclass(eq=False)
class _RunRequest:
    """Shared with the worker, which sets `preview` and `run`. A timer reads them, and the newest step."""

    opens_table: bool
    replay: bool
    run: Run | None = None
    preview: FilePreview | None = None
    frame_count: int = 0
    initial_review: Review | None = None
    on_error: Callback = do_nothing


class RunController(QObject):
    request_started = Signal()
    """Emitted for each new request, which outdates earlier error messages."""
    error_occurred = Signal(str)
    warning_occurred = Signal(str)
    run_ended = Signal()
    preview_changed = Signal(object)
    """The `FilePreview` of the file that is being opened, or None once it is outdated."""

    def __init__(self, parent: QObject, worker: Worker) -> None:
        super().__init__(parent)
        self.worker = worker
        self.state = AppState(self)
        self.playback = PlaybackController(self.state)
        self._active_request: _RunRequest | None = None
        self._live_frame_timer = QTimer(self, interval=_LIVE_FRAME_INTERVAL_MS)
        self._live_frame_timer.timeout.connect(self._publish_latest_step)
        self.state.review_changed.connect(self._cancel_opening_if_reviewed)

    @property
    def is_running(self) -> bool:
        return self._active_request is not None

    @property
    def is_rerunning(self) -> bool:
        """Whether a run on the current table is in progress."""
        return self._active_request is not None and not self._active_request.opens_table

    def open_table(
        self,
        loader: TableLoader,
        status_text: str = "Reading",
        on_error: Callback = do_nothing,
        build_preview: Callable[[], FilePreview | None] = do_nothing,
    ) -> None:
        """Load and analyze a table. The current result stays until the new run has its first step."""
        request = _RunRequest(opens_table=True, replay=True, on_error=on_error)

        def create_run() -> Run:
            request.preview = build_preview()
            return Run(*loader())

        self._start_request(create_run, request, status_text)

    def open_saved_analysis(
        self,
        path: Path | None,
        loader: Callable[[], LoadedAnalysis],
        on_error: Callable[[InputError], None],
        on_shown: Callback = do_nothing,
    ) -> None:
        """Display the analysis from `loader`. With `path` None it is recovered work, which counts as unsaved."""

        def publish_analysis(analysis: LoadedAnalysis) -> None:
            result, review, diagnostics = analysis
            self._end_request()
            self.state.set_table(result.table, result.settings)
            all_diagnostics = tuple(dict.fromkeys((*diagnostics, *result.diagnostics)))
            self.state.set_result(replace(result, diagnostics=all_diagnostics), review)
            self.state.mark_saved(self.state.edits if path else None, path)
            on_shown()
            if diagnostics:
                self.warning_occurred.emit(" ".join(get_messages(diagnostics)))

        def handle_error(error: InputError) -> None:
            self._end_request()
            on_error(error)

        self._begin_request(_RunRequest(opens_table=True, replay=False))
        status = f"Opening {path.name}" if path else "Restoring"
        self.worker.submit_job(_RUN_QUEUE_KEY, loader, publish_analysis, on_error=handle_error, status_text=status)

    def start_run(self, replay: bool = True) -> None:
        table, settings, previous_result = self.state.table, self.state.settings, self.state.result
        was_opening = self._active_request is not None and self._active_request.opens_table
        if table is not None:
            self._start_request(lambda: Run(table, settings, previous_result), _RunRequest(False, replay), "Preparing")
            if was_opening:
                self.error_occurred.emit(f"The other table was not opened, because {table.name} was run again first.")

    def apply_settings(self, settings: Settings, replay: bool = True) -> None:
        if settings != self.state.settings:
            self.state.set_settings(settings)
            self.start_run(replay)

    def update_settings(self, **changes: Any) -> None:
        self.apply_settings(replace(self.state.settings, **changes))

    def update_preprocessing(self, replay: bool = True, **changes: Any) -> None:
        settings = self.state.settings
        self.apply_settings(replace(settings, preprocessing=replace(settings.preprocessing, **changes)), replay)

    def set_roles(self, column_names: list[str], role: str) -> None:
        table, options = self.state.typed_table, self.state.settings.preprocessing
        if table is None or not column_names:
            return
        roles = dict(options.roles)
        if role in ("name", "truth"):
            # Only one column can have such a role.
            column_names = column_names[:1]
            roles |= {
                name: "ignored" for name, current_role in resolve_roles(table, options).items() if current_role == role
            }
        self.update_preprocessing(roles=roles | dict.fromkeys(column_names, role))

    def set_column_types(self, column_names: list[str], type_spec: str | None) -> None:
        """Set the columns' type, as in `SchemaOverrides.types`. None restores the inferred type."""
        schema = self.state.settings.preprocessing.schema
        for name in column_names:
            schema = schema.with_type(name, type_spec)
        self.update_preprocessing(schema=schema)

    def set_missing_codes(self, column_names: list[str], codes: tuple[str, ...]) -> None:
        schema = self.state.settings.preprocessing.schema
        for name in column_names:
            schema = schema.with_missing_codes(name, codes)
        self.update_preprocessing(schema=schema)

    def restore_run(self, record: RunRecord) -> None:
        self._cancel_request()
        self.request_started.emit()
        self.state.set_settings(record.result.settings)
        self._publish_result(record.result)

    def show_settings(self, settings: Settings) -> None:
        """Display the result of `settings`: that of an earlier complete run, or else of a new one."""
        for record in self.state.run_history:
            if record.result.settings == settings and not record.result.is_stopped:
                self.restore_run(record)
                return
        self.state.set_settings(settings)
        self.start_run()

    def stop_run(self) -> None:
        """Stop the run, and score its last complete step."""
        self.playback.pause_playback()
        request = self._active_request
        if request and request.run and request.run.live_frame:
            request.replay = False
            self._submit_job(request.run.build_result, request, "Scoring the last complete step")
        elif request:
            self._cancel_request()

    def _begin_request(self, request: _RunRequest) -> None:
        self._active_request, request.initial_review = request, self.state.review
        self.playback.finish_playback()
        self.preview_changed.emit(None)
        self.request_started.emit()
        self._live_frame_timer.start()

    def _cancel_opening_if_reviewed(self) -> None:
        """The user agreed to discard only the work that existed when the opening began."""
        request, table = self._active_request, self.state.table
        if table and request and request.opens_table and request.initial_review != self.state.review:
            self._cancel_request()
            self.error_occurred.emit(f"The other table was not opened, because you went on reviewing {table.name}.")

    def _cancel_request(self) -> None:
        self.worker.cancel_job(_RUN_QUEUE_KEY)
        self._end_request()

    def _end_request(self) -> None:
        self._active_request = None
        self._live_frame_timer.stop()
        self.preview_changed.emit(None)
        state = self.state
        if state.timeline and state.timeline.result is None:
            state.set_timeline(Timeline.from_result(state.result) if state.result else None)
        self.run_ended.emit()

    def _start_request(self, run_factory: Callable[[], Run], request: _RunRequest, status_text: str) -> None:
        def execute_run() -> Result:
            request.run = run_factory()
            return request.run.complete_run()

        self._begin_request(request)
        self._submit_job(execute_run, request, status_text)

    def _submit_job(self, task: Callable[[], Result], request: _RunRequest, status_text: str) -> None:
        on_success, on_error = partial(self._complete_request, request), partial(self._fail_request, request)
        self.worker.submit_job(_RUN_QUEUE_KEY, task, on_success, on_error=on_error, status_text=status_text)

    def _publish_table(self, request: _RunRequest) -> None:
        if request.opens_table and request.run:
            request.opens_table = False
            self.state.set_table(request.run.table, request.run.settings)

    def _publish_latest_step(self) -> None:
        request = self._active_request
        if _RUN_QUEUE_KEY not in self.worker.running_jobs:
            # The job raised an unexpected error, which has been reported.
            self._end_request()
        elif request and request.run and (frame := request.run.live_frame):
            features, steps = frame
            self._publish_table(request)
            timeline = self.state.timeline
            if timeline is None or timeline.steps[-1] is not steps[-1]:
                request.frame_count += 1
                self.state.set_timeline(Timeline(features, steps))
        elif request and request.preview:
            self.preview_changed.emit(request.preview)
            request.preview = None

    def _complete_request(self, request: _RunRequest, result: Result) -> None:
        self._publish_table(request)
        self._active_request = None
        self._publish_result(result)
        self._end_request()
        is_small = result.table.row_count <= _MAX_REPLAYED_ROWS
        if request.replay and is_small and request.frame_count < _MIN_FRAMES_TO_SKIP_REPLAY:
            self.playback.start_playback()

    def _publish_result(self, result: Result) -> None:
        """Display `result`, with cluster names transferred from the current run and from one with equal settings."""
        state = self.state
        if state.result is None:
            state.set_result(result, state.review)
            return
        previous_run = state.current_run
        review = transfer_review(state.review, previous_run.result, result)
        for record in state.run_history:
            if record.result.settings == result.settings:
                earlier_names = transfer_review(record.review, record.result, result).names
                unused_names = {
                    cluster: name for cluster, name in earlier_names.items() if name not in review.names.values()
                }
                review = replace(review, names={**unused_names, **review.names})
        lost_names = [quote_excerpt(name) for name in state.review.names.values() if name not in review.names.values()]
        state.set_result(result, review)
        if lost_names:
            hint = f" To go back, show run {previous_run.number} under Alternatives." * (
                previous_run in state.run_history
            )
            names = format_list(lost_names, "or")
            self.warning_occurred.emit(f"No new cluster is enough like {names} to take its name.{hint}")

    def _fail_request(self, request: _RunRequest, error: InputError) -> None:
        if self.state.table is None:
            # With no previous table to keep, show the columns, so that the user can choose others.
            self._publish_table(request)
        self._end_request()
        self.error_occurred.emit(f"{error} The previous result is still shown." if self.state.result else str(error))
        request.on_error()
