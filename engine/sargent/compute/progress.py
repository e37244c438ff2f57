"""Progress reporting and cancellation for the computation in the current context."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from threading import Event

from sargent.errors import Cancelled


@dataclass(frozen=True)
class ProgressContext:
    """A progress callback and a cancellation flag."""

    on_progress: Callable[[str, float | None], None] = lambda activity, fraction: None
    cancel_event: Event = field(default_factory=Event)


_current_context: ContextVar[ProgressContext | None] = ContextVar("progress_context", default=None)


@contextmanager
def use_progress_context(context: ProgressContext) -> Iterator[None]:
    """Install `context` for the duration of the block."""
    token = _current_context.set(context)
    try:
        yield
    finally:
        _current_context.reset(token)


def raise_if_cancelled() -> None:
    """Raise `Cancelled` if the current context's `cancel_event` is set."""
    context = _current_context.get()
    if context is not None and context.cancel_event.is_set():
        raise Cancelled


def report_progress(activity: str, fraction: float | None = None) -> None:
    """Report the current `activity` and its completed `fraction`, if known. Also a cancellation point."""
    raise_if_cancelled()
    if (context := _current_context.get()) is not None:
        context.on_progress(activity, fraction)
