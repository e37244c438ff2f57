"""Results go to standard output; diagnostics and progress go to standard error."""

import io
import json
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sargent.compute.progress import ProgressContext, use_progress_context
from sargent.diagnostics import Diagnostic

# A cell must not be able to move the cursor or recolor the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x1f\x7f-\x9f]+")
_CLEAR_LINE = "\r" + " " * 60 + "\r"


def configure_stream_encoding_errors() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def print_line(line: str = "") -> None:
    _clear_progress()
    print(_CONTROL_CHARACTERS.sub(" ", line))


def print_json(value: Any) -> None:
    _clear_progress()
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(cell_rows: Sequence[Sequence[str]], alignment: str) -> None:
    """Print aligned columns. `alignment` has "<" or ">" for each column."""
    widths = [max(map(len, column)) for column in zip(*cell_rows, strict=True)]
    for row in cell_rows:
        cells = zip(row, alignment, widths, strict=True)
        print_line("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())


def print_diagnostics(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        _print_to_stderr(f"note: {diagnostic.message}")


def print_error(message: str) -> None:
    _print_to_stderr(f"sargent: {message}")


@contextmanager
def use_terminal_progress() -> Iterator[None]:
    try:
        with use_progress_context(ProgressContext(_print_progress) if sys.stderr.isatty() else ProgressContext()):
            yield
    finally:
        _clear_progress()


def _print_to_stderr(line: str) -> None:
    _clear_progress()
    print(_CONTROL_CHARACTERS.sub(" ", line), file=sys.stderr)


def _print_progress(activity: str, fraction: float | None) -> None:
    line = _CONTROL_CHARACTERS.sub(" ", activity)[:54] + ("…" if fraction is None else f" {fraction:.0%}")
    print(_CLEAR_LINE + line, end="", file=sys.stderr, flush=True)


def _clear_progress() -> None:
    if sys.stderr.isatty():
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)
