"""Counts the clusters' rows and measures the accuracy at the displayed step."""

from functools import partial

from sargentgui.models.state import AppState
from sargentgui.runtime.worker import Worker


def request_step_summary(state: AppState, worker: Worker) -> None:
    """Update `state.step_summary`, which is None at the final step: the result has those figures."""
    timeline, queue_key = state.timeline, "step summary"
    if state.step_summary and state.step_summary.timeline is not timeline:
        state.set_step_summary(None)
    if timeline is None or timeline.result is None or timeline.is_final_step(state.step_index):
        worker.cancel_job(queue_key)
        state.set_step_summary(None)
    else:
        task = partial(timeline.summarize_step, state.step_index)
        worker.submit_job(queue_key, task, state.set_step_summary, interrupt=False)
