#!/usr/bin/env python3
"""Start Sargent from a checkout, setting up `.venv` first if it is missing or out of date.

    python3 main.py [FILE]       opens the window
    python3 main.py COMMAND ...  runs the command line

This file must run on Python 3.8 and newer, so that it can re-execute itself with a supported interpreter.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False  # Modules other than os and sys are imported on use, to keep the startup time low.
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from subprocess import Popen
    from typing import IO

MINIMUM_VERSION = (3, 15)
MINIMUM_VERSION_TEXT = ".".join(map(str, MINIMUM_VERSION))
IS_WINDOWS = sys.platform == "win32"
ROOT_DIRECTORY = os.path.dirname(os.path.realpath(__file__))
VENV_DIRECTORY = os.path.join(ROOT_DIRECTORY, ".venv")
CONSTRAINTS_PATH = os.path.join(ROOT_DIRECTORY, "constraints.txt")
PIP_PROGRESS_PREFIXES = ("Collecting", "Downloading", "Installing collected", "WARNING: Retrying")
PROBE_TIMEOUT_SECONDS = 30

# Writes the path of the interpreter behind any shim, launcher or venv, if its version is supported.
PROBE_SCRIPT = f"""
import os, sys
if sys.version_info >= {MINIMUM_VERSION}:
    sys.stdout.buffer.write(os.fsencode(sys._base_executable))
"""

# Displays argv[1]. Given argv[2], it also displays the last line of stdin, and exits at end of file.
DIALOG_SCRIPT = """
import os, sys, threading
try:
    import tkinter as tk
    from tkinter import ttk
except ImportError:
    for tool in (["zenity", "--info", "--no-markup", "--text"], ["kdialog", "--msgbox"], ["xmessage"]):
        try:
            os.execvp(tool[0], tool + [sys.argv[1]])
        except OSError:
            pass
    sys.exit(1)
root = tk.Tk()
root.title("Setup")
ttk.Label(root, text=sys.argv[1], wraplength=440, padding=16).pack(fill="x")
if sys.argv[2:]:
    bar, detail = ttk.Progressbar(root, mode="indeterminate"), ttk.Label(root, width=60, padding=16)
    bar.pack(fill="x", padx=16)
    bar.start()
    detail.pack(fill="x")
    lines = [""]
    reader = threading.Thread(target=lines.extend, args=[sys.stdin])
    reader.start()
    def refresh_label():
        detail["text"] = lines[-1].strip()
        root.after(100, refresh_label if reader.is_alive() else root.destroy)
    refresh_label()
else:
    ttk.Button(root, text="Close", command=root.destroy).pack(pady=8)
root.mainloop()
"""


class StartupError(Exception):
    """Sargent cannot start. The message states the cause and the fix."""


def get_executable_path(name: str) -> str:
    """Return the path of the executable `name` in `.venv`."""
    if IS_WINDOWS:
        return os.path.join(VENV_DIRECTORY, "Scripts", f"{name}.exe")
    return os.path.join(VENV_DIRECTORY, "bin", name)


def read_venv_file(filename: str) -> str:
    """Return the text of `filename` in `.venv`, or "" if it does not exist."""
    try:
        with open(os.path.join(VENV_DIRECTORY, filename), encoding="utf-8") as file:
            return file.read()
    except FileNotFoundError:
        return ""


def write_venv_file(filename: str, text: str) -> None:
    """Write `text` to `filename` in `.venv`."""
    with open(os.path.join(VENV_DIRECTORY, filename), "w", encoding="utf-8") as file:
        file.write(text)


def compute_install_fingerprint(extra: str) -> str:
    """Serialize every input of an install with `extra`. Tool settings, such as a linter's, are excluded."""
    import tomllib

    with open(os.path.join(ROOT_DIRECTORY, "pyproject.toml"), "rb") as file:
        pyproject = tomllib.load(file)
    with open(CONSTRAINTS_PATH, encoding="utf-8") as constraints_file:
        constraints = constraints_file.read()
    project = pyproject["project"]
    requirements = [project["dependencies"], project["optional-dependencies"].get(extra), constraints]
    entry_points = [project["scripts"], project["gui-scripts"]]
    return ascii([ROOT_DIRECTORY, requirements, entry_points, pyproject["tool"]["hatch"]])


def is_venv_usable() -> bool:
    """Return whether `.venv` has a supported interpreter and was created at its current path."""
    lines = read_venv_file("pyvenv.cfg").splitlines()
    config = {key.strip(): value for key, _, value in (line.partition("=") for line in lines)}
    version = config.get("version") or config.get("version_info") or "0"  # uv writes `version_info`.
    return (
        os.path.exists(get_executable_path("python"))
        and tuple(map(int, version.split(".")[:2])) >= MINIMUM_VERSION
        # The scripts of a moved venv still contain its old path.
        and read_venv_file("root.stamp") in ("", ascii(ROOT_DIRECTORY))
    )


def is_installed(extra: str) -> bool:
    """Return whether `.venv` holds an up-to-date install of the project and of `extra` ("" for none)."""
    return is_venv_usable() and all(
        read_venv_file(f"installed{name}.stamp") == compute_install_fingerprint(name) for name in {"", extra}
    )


def print_message(message: str) -> None:
    """Print `message` to stderr, which is None under pythonw.exe."""
    if sys.stderr:
        print(message, file=sys.stderr, flush=True)


def open_dialog(*arguments: str) -> Popen[bytes]:
    """Run `DIALOG_SCRIPT` with `arguments` in a child process."""
    from subprocess import DEVNULL, PIPE, Popen

    command = [sys.executable, "-c", DIALOG_SCRIPT, *arguments]
    return Popen(command, bufsize=0, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL)


def acquire_lock(lock_file: IO[bytes], report_progress: Callable[[str], None]) -> None:
    """Block until `lock_file` is locked. The operating system releases the lock when its holder exits."""
    import itertools
    import time

    for attempt_index in itertools.count():
        try:
            if sys.platform == "win32":
                import msvcrt

                return msvcrt.locking(lock_file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                import fcntl

                return fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except (BlockingIOError, PermissionError):
            if attempt_index == 0:
                report_progress("Waiting for another process to finish the setup")
            time.sleep(0.2)


def check_platform() -> None:
    """Raise StartupError on a platform for which numba has no wheel, where pip would try to build LLVM bindings."""
    import platform

    machine = platform.machine().lower()
    if sys.platform == "darwin" and machine == "x86_64":
        problem = "Intel Macs. On an Apple silicon Mac, start Sargent with an arm64 Python, not under Rosetta"
    elif IS_WINDOWS and "(arm64)" in sys.version.lower():
        problem = "Windows on ARM. Install the x64 build of Python, which runs emulated, and start Sargent with it"
    else:
        return
    raise StartupError(f"Sargent needs numba, which has no Python {MINIMUM_VERSION_TEXT} build for {problem}.")


def install_project(extra: str, lock_file: IO[bytes], report_progress: Callable[[str], None]) -> None:
    """Create `.venv` if it is unusable, and install the project with `extra` at the pinned versions."""
    import shutil
    import subprocess
    from pathlib import Path

    def run_step(title: str, command: list[str], failure_hint: str | None) -> None:
        """Run `command`. A nonzero exit status raises StartupError, unless `failure_hint` is None."""
        report_progress(title)
        # The child inherits the lock as its stdin, so the lock stays held if it outlives this process.
        process = subprocess.Popen(command, stdin=lock_file, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        output_lines = []
        for line in process.stdout or ():
            output_lines.append(line.decode(errors="replace").strip())
            if output_lines[-1].startswith(PIP_PROGRESS_PREFIXES):
                report_progress(f"    {output_lines[-1]}")
        if process.wait() and failure_hint:
            print_message("\n".join(output_lines))
            raise StartupError(f"Sargent's setup failed at: {title}.\n{failure_hint}")

    fingerprints = {name: compute_install_fingerprint(name) for name in ("", extra)}
    venv_python = get_executable_path("python")
    venv_package = f"python3.{sys.version_info.minor}-venv"
    venv_hint = f"Python needs its venv module. On Debian or Ubuntu, run: sudo apt install {venv_package}"
    if not is_venv_usable():
        create_venv = [os.path.realpath(sys.executable), "-I", "-m", "venv", "--clear", "--without-pip"]
        run_step("Creating .venv", [*create_venv, VENV_DIRECTORY], venv_hint)
    write_venv_file("root.stamp", ascii(ROOT_DIRECTORY))
    write_venv_file("installed.stamp", "")
    # pip writes INSTALLER last, but treats a partially unpacked package without it as installed.
    for metadata_directory in list(Path(VENV_DIRECTORY).glob("**/site-packages/*.dist-info")):
        if not (metadata_directory / "INSTALLER").exists():
            shutil.rmtree(metadata_directory)
    run_step("Installing pip", [venv_python, "-I", "-m", "ensurepip", "--default-pip"], venv_hint)
    pip_install = [venv_python, "-I", "-m", "pip", "install", "--no-input", "--disable-pip-version-check"]
    pip_install += ["--constraint", CONSTRAINTS_PATH, "--build-constraint", CONSTRAINTS_PATH]
    run_step(
        "Installing Sargent and its libraries",
        [*pip_install, "--editable", f"{ROOT_DIRECTORY}[{extra}]" if extra else ROOT_DIRECTORY],
        "Check the network and the free disk space, then start again; the setup resumes.",
    )
    sample_path = os.path.join(ROOT_DIRECTORY, "resources", "samples", "orchard_fruit.csv")
    # This step only populates the kernel cache, so the user's own run reports any failure.
    run_step("Compiling for this processor", [get_executable_path("sargent"), "cluster", sample_path], None)
    for name, fingerprint in fingerprints.items():
        write_venv_file(f"installed{name}.stamp", fingerprint)


def set_up_venv(extra: str = "", use_dialog: bool = False) -> int:
    """Update `.venv`, including `extra`, and return 0. With `use_dialog`, also show progress in a dialog."""
    if is_installed(extra):
        return 0
    from contextlib import suppress

    check_platform()
    heading = "Setting up Sargent. The first time, this takes a few minutes."
    print_message(heading)
    dialog = open_dialog(heading, "follow") if use_dialog else None

    def report_progress(message: str) -> None:
        print_message(message)
        if dialog and dialog.stdin:
            with suppress(OSError):  # The user closed the dialog.
                dialog.stdin.write(message.encode("ascii", "replace")[:70] + b"\n")

    try:
        with open(f"{VENV_DIRECTORY}.lock", "a+b") as lock_file:
            acquire_lock(lock_file, report_progress)
            if not is_installed(extra):
                install_project(extra, lock_file, report_progress)
    finally:
        if dialog:
            dialog.terminate()
            dialog.wait()
    return 0


def exec_command(command: list[str], wait: bool = True) -> int:
    """Replace this process with `command`. On Windows, spawn it, and with `wait` return its status."""
    if not IS_WINDOWS:
        os.execv(command[0], command)
    import subprocess

    process = subprocess.Popen(command)
    return process.wait() if wait else 0


def iterate_interpreter_commands() -> Iterator[list[str]]:
    """Yield the commands that may start a supported Python, in order of preference."""
    import shutil

    if IS_WINDOWS:
        yield ["py", f"-{MINIMUM_VERSION_TEXT}"]
    for name in (f"python{MINIMUM_VERSION_TEXT}", "python3", "python"):
        # Search every directory, because a pyenv shim that fails can shadow a working interpreter.
        for directory in os.get_exec_path():
            path = shutil.which(name, path=os.path.abspath(directory))
            if path:
                yield [path]
    yield [get_executable_path("python")]


def find_supported_interpreter() -> str:
    """Return the path of a Python that reports `MINIMUM_VERSION` or newer, or raise StartupError."""
    import subprocess

    for command in iterate_interpreter_commands():
        try:
            output = subprocess.check_output(
                [*command, "-I", "-c", PROBE_SCRIPT],
                cwd=ROOT_DIRECTORY,  # A pyenv shim reads .python-version from the working directory.
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=PROBE_TIMEOUT_SECONDS,
            )
        except (OSError, subprocess.SubprocessError):
            continue
        if os.path.isfile(output):
            return os.fsdecode(output)
    raise StartupError(
        f"Sargent needs Python {MINIMUM_VERSION_TEXT} or newer, and this is Python "
        f"{sys.version_info[0]}.{sys.version_info[1]}. No python{MINIMUM_VERSION_TEXT} on PATH works. "
        "Install it from python.org or your system's packages, then start again."
    )


def launch_sargent(arguments: list[str], opens_window: bool, use_dialog: bool) -> int:
    """Set up `.venv`, then run the window or the command line in it with `arguments`."""
    set_up_venv(use_dialog=use_dialog)
    if use_dialog:  # The window runs the same check, but reports only to stderr.
        from sargentgui.runtime.preflight import find_startup_error

        error_message = find_startup_error()
        if error_message:
            raise StartupError(error_message)
    executable_path = get_executable_path("sargent-gui" if opens_window else "sargent")
    return exec_command([executable_path, *arguments], wait=not opens_window)


def run_entry_point(action: Callable[[], int], use_dialog: bool = False) -> int:
    """Call `action` and return its exit status, converting a startup failure to a message and status 2.

    On an unsupported Python, re-execute the script in `sys.argv` with a supported one instead.
    """
    try:
        if sys.version_info < MINIMUM_VERSION:
            return exec_command([find_supported_interpreter(), *sys.argv])
        return action()
    except KeyboardInterrupt:
        print_message("Interrupted. An unfinished setup resumes at the next start.")
        return 130
    except OSError as error:
        message = f"Sargent cannot start: {error}.\nMake {ROOT_DIRECTORY} writable, or delete .venv there."
    except StartupError as error:
        message = str(error)
    print_message(message)
    if use_dialog:
        open_dialog(message)
    return 2


def main(arguments: list[str]) -> int:
    """Open the window if `arguments` is empty or starts with a file, and otherwise run the command line."""
    first = arguments[0] if arguments else None
    opens_window = first is None or (first[:1] != "-" and ("." in first or os.path.isfile(first)))
    # A double-click provides no terminal, or on Windows one that closes before it can be read.
    use_dialog = opens_window and (IS_WINDOWS or not os.isatty(2))
    return run_entry_point(lambda: launch_sargent(arguments, opens_window, use_dialog), use_dialog)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
