"""Argument parsing, dispatch to a subcommand, and the exit status."""

import os
import signal
import sys
import threading
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import NoReturn

from sargent.cli import console
from sargent.cli.commands import apply, cluster, generate, inspect, install_shortcut, reproduce
from sargent.errors import InputError
from sargent.termination import list_termination_signals
from sargent.version import __version__

# Each imports the engine lazily, so that `--help` is instant.
COMMANDS = (inspect, cluster, apply, generate, reproduce, install_shortcut)

_EXIT_BAD_INPUT, _EXIT_INTERRUPTED, _EXIT_BROKEN_PIPE = 2, 130, 141


class _RaisingArgumentParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:1].upper()}{message[1:].rstrip('.')}. See “{self.prog} --help”.")


def build_parser() -> ArgumentParser:
    """Build the parser of all subcommands."""
    parser = _RaisingArgumentParser(prog="sargent", description="Cluster a table and find its outliers.")
    parser.add_argument("--version", action="version", version=f"sargent {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        name = command.__name__.rpartition(".")[2].replace("_", "-")
        description = f"{command.SUMMARY[0].upper()}{command.SUMMARY[1:]}."
        subparser = subparsers.add_parser(name, help=command.SUMMARY, description=description)
        subparser.set_defaults(run_command=command.run_command)
        command.add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command line on `argv`, or on `sys.argv`, and return the exit status."""
    console.configure_stream_encoding_errors()
    try:
        status = _dispatch_command(argv)
        print(end="", flush=True)
        return status
    except KeyboardInterrupt:
        return _EXIT_INTERRUPTED
    except BrokenPipeError:
        _discard_output()
        return _EXIT_BROKEN_PIPE
    except OSError as error:  # Such as standard output on a full disk.
        console.print_error(f"{error.strerror or error}: {error.filename or 'the output'}.")
        _discard_output()
        return _EXIT_BAD_INPUT


def _dispatch_command(argv: Sequence[str] | None) -> int:
    try:
        arguments = build_parser().parse_args(argv)
        with _handle_sigterm_as_interrupt(), console.use_terminal_progress():
            arguments.run_command(arguments)
        return 0
    except SystemExit as exit_request:  # --help and --version
        return int(exit_request.code or 0)
    except InputError as error:
        console.print_error(str(error))
    except MemoryError:
        console.print_error("There is not enough memory for this table; use fewer rows or columns.")
    return _EXIT_BAD_INPUT


@contextmanager
def _handle_sigterm_as_interrupt() -> Iterator[None]:
    """Raise `KeyboardInterrupt` on SIGTERM and SIGHUP, so that partial output files are removed."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    previous_handlers = {
        number: signal.signal(number, signal.default_int_handler) for number in list_termination_signals()
    }
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)


def _discard_output() -> None:
    """Redirect both streams to the null device, so that the flush at exit does not raise again."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
