"""Structured messages for the user."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Literal

type Severity = Literal["info", "warning", "error"]

SEVERITIES: tuple[Severity, ...] = ("error", "warning", "info")


@dataclass(frozen=True)
class Action:
    """A remedy that a front end can offer as a button."""

    code: str
    """What to do. The diagnostic's parameters say what to do it to."""
    label: str


@dataclass(frozen=True)
class Diagnostic:
    """One finding. Programs read `code` and `parameters`; `message` is for people, and nothing parses it."""

    code: str
    severity: Severity
    message: str
    parameters: Mapping[str, Any] = field(default=frozendict(), compare=False)
    """JSON values, by name."""
    action: Action | None = None


def define_diagnostic[**P](
    code: str, severity: Severity = "info", action: Action | None = None
) -> Callable[[Callable[P, str]], Callable[P, Diagnostic]]:
    """Turn a function that formats a message into one that returns a `Diagnostic` with its arguments as parameters.

    The arguments are saved with an analysis, so they must be JSON values or NumPy scalars.

    Examples
    --------
    >>> @define_diagnostic("rows-excluded")
    ... def report_excluded_rows(row_count: int) -> str:
    ...     return f"{row_count} rows excluded."
    >>> report_excluded_rows(3).parameters
    {'row_count': 3}
    """

    def decorate_formatter(format_message: Callable[P, str]) -> Callable[P, Diagnostic]:
        @wraps(format_message)
        def create_diagnostic(*args: P.args, **kwargs: P.kwargs) -> Diagnostic:
            parameters = inspect.signature(format_message).bind(*args, **kwargs).arguments
            return Diagnostic(code, severity, format_message(*args, **kwargs), dict(parameters), action)

        return create_diagnostic

    return decorate_formatter


def get_messages(diagnostics: Iterable[Diagnostic]) -> list[str]:
    """Return the message of each diagnostic."""
    return [diagnostic.message for diagnostic in diagnostics]


def sort_diagnostics(diagnostics: Iterable[Diagnostic]) -> list[Diagnostic]:
    """Sort by importance: by severity, then the verdict on the structure, then those with an action."""
    return sorted(
        diagnostics, key=lambda item: (SEVERITIES.index(item.severity), item.code != "structure", not item.action)
    )
