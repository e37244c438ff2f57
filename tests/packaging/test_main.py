"""main.py on a minimal project, with the real venv and pip."""

import ast
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
import tomllib
from contextlib import nullcontext
from pathlib import Path

import pytest

from helpers import toy_backend

ROOT = Path(__file__).resolve().parents[2]
PYPROJECT_TEMPLATE = """
[build-system]
requires = []
build-backend = "toy_backend"
backend-path = ["."]
[project]
name = "toy"
version = "1"
dependencies = {}
optional-dependencies = {{}}
scripts = {{ sargent = "toy:run_cli" }}
gui-scripts = {{ sargent-gui = "toy:run_window" }}
[tool.hatch]
"""
TOY_MODULE = """
import json, sys
def run_cli():
    import first
    print(json.dumps(["cli", sys.prefix, *sys.argv[1:]]))
    return 7
def run_window():
    print(json.dumps(["window", *sys.argv[1:]]))
"""
# Runs the interpreter's arguments with sys.version_info reporting 3.8, so no old Python need be installed.
OLD_PYTHON_SCRIPT = """
import runpy, shutil, subprocess, sys
sys.version_info = (3, 8, 0)
del sys.argv[0]
if "-c" in sys.argv:
    exec(sys.argv[-1])
else:
    runpy.run_path(sys.argv[0], run_name="__main__")
"""
OLD_PYTHON_COMMAND = (sys.executable, "-c", OLD_PYTHON_SCRIPT)


def write_pyproject(checkout, *dependencies):
    (checkout / "pyproject.toml").write_text(PYPROJECT_TEMPLATE.format(list(dependencies)))


def spawn_main(checkout, *arguments, interpreter=(sys.executable,), **environment_overrides):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}
    environment |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": (checkout / "wheels").as_uri()}
    command = [*interpreter, checkout / "main.py", *arguments]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, env=environment | environment_overrides, stdout=pipe, stderr=pipe, text=True)


def run_main(checkout, *arguments, **options):
    process = spawn_main(checkout, *arguments, **options)
    stdout, stderr = process.communicate(timeout=300)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def write_python_shim(directory, shell_command):
    """Create `directory` with an executable named python3.15 that runs `shell_command`."""
    directory.mkdir()
    (directory / "python3.15").write_text(f"#!/bin/sh\n{shell_command}\n")
    (directory / "python3.15").chmod(0o755)
    return str(directory)


@pytest.fixture(scope="module")
def concurrent_first_runs(tmp_path_factory):
    """A checkout that two processes set up concurrently, and the (stdout, stderr) of each."""
    checkout = tmp_path_factory.mktemp("main") / "a checkout é"
    (checkout / "wheels").mkdir(parents=True)
    (checkout / "sargentgui/runtime").mkdir(parents=True)
    (checkout / "sargentgui/__init__.py").touch()
    (checkout / "sargentgui/runtime/preflight.py").write_text("def find_startup_error(): return None")
    (checkout / "toy.py").write_text(TOY_MODULE)
    (checkout / "constraints.txt").write_text("first==1\n")
    shutil.copy(ROOT / "main.py", checkout)
    shutil.copy(toy_backend.__file__, checkout)
    for name, version in (("first", 1), ("first", 2), ("second", 1)):
        toy_backend.write_wheel(checkout / "wheels", name, {f"{name}.py": str(version)}, version=version)
    write_pyproject(checkout, "first")
    processes = [spawn_main(checkout, "inspect") for _ in range(2)]
    return checkout, [process.communicate(timeout=300) for process in processes]


@pytest.fixture
def checkout(concurrent_first_runs):
    return concurrent_first_runs[0]


@pytest.fixture
def site_packages(checkout):
    return next(checkout.glob(".venv/lib/*/site-packages"))


@pytest.fixture
def unusable_path(tmp_path):
    """A PATH on which each python3.15 fails, prints other output, or starts an old Python."""
    shell_commands = ["exit 127", "echo unrelated", f"exec '{sys.executable}' -c '{OLD_PYTHON_SCRIPT}' \"$@\""]
    return os.pathsep.join(
        write_python_shim(tmp_path / f"bin{index}", command) for index, command in enumerate(shell_commands)
    )


def test_concurrent_first_runs_install_once_and_keep_stdout_clean(concurrent_first_runs):
    checkout, outputs = concurrent_first_runs
    assert [json.loads(stdout) for stdout, _ in outputs] == [["cli", str(checkout / ".venv"), "inspect"]] * 2
    assert sum("Installing Sargent" in stderr for _, stderr in outputs) == 1


def test_later_run_is_silent_and_forwards_the_exit_status(checkout):
    with (checkout / "pyproject.toml").open("a") as file:
        file.write("[tool.ruff]\nline-length = 80\n")
    result = run_main(checkout, "--help")
    assert (result.returncode, result.stderr) == (7, "")


@pytest.mark.parametrize(
    ("arguments", "expected_entry_point"),
    [([], "window"), (["a b.csv"], "window"), (["cluster", "a.csv"], "cli"), (["--version"], "cli")],
)
def test_file_argument_opens_the_window_and_command_does_not(checkout, arguments, expected_entry_point):
    output = json.loads(run_main(checkout, *arguments).stdout)
    assert output[0] == expected_entry_point
    assert output[len(output) - len(arguments) :] == arguments


def test_pinned_version_is_installed_and_changed_pin_triggers_reinstall(checkout, site_packages):
    assert (site_packages / "first.py").read_text() == "1"
    (checkout / "constraints.txt").write_text("first==2\n")
    assert run_main(checkout, "inspect").returncode == 7
    assert (site_packages / "first.py").read_text() == "2"


def test_failed_setup_resumes_and_reinstalls_a_partially_unpacked_package(checkout, site_packages):
    write_pyproject(checkout, "first", "absent")
    result = run_main(checkout, "inspect")
    assert (result.returncode, result.stdout) == (2, "")
    assert "the setup resumes" in result.stderr.splitlines()[-1]

    (site_packages / "first.py").unlink()
    next(site_packages.glob("first-*.dist-info/INSTALLER")).unlink()
    write_pyproject(checkout, "first", "second")
    assert run_main(checkout, "inspect").returncode == 7
    assert (site_packages / "second.py").exists()


def test_copied_checkout_gets_its_own_venv(checkout, tmp_path):
    copy = shutil.copytree(checkout, tmp_path / "copy", symlinks=True)
    assert json.loads(run_main(copy, "inspect").stdout)[1] == str(copy / ".venv")
    assert json.loads(run_main(checkout, "inspect").stdout)[1] == str(checkout / ".venv")


def test_venv_created_by_an_older_python_is_rebuilt(checkout):
    config_path = checkout / ".venv/pyvenv.cfg"
    config_path.write_text(re.sub(r"(?m)^version = .*", "version = 3.9.2", config_path.read_text()))
    (checkout / ".venv/stale").touch()
    assert run_main(checkout, "inspect").returncode == 7
    assert not (checkout / ".venv/stale").exists()


def test_old_python_skips_unusable_shims_and_reexecutes_with_a_supported_one(checkout, unusable_path, tmp_path):
    marker_path = tmp_path / "probed"
    shim_directory = write_python_shim(tmp_path / "bin", f": > '{marker_path}'; exec '{sys.executable}' \"$@\"")
    search_path = os.pathsep.join([unusable_path, shim_directory])
    result = run_main(checkout, "inspect", "a b", interpreter=OLD_PYTHON_COMMAND, PATH=search_path)
    assert result.returncode == 7
    assert json.loads(result.stdout)[2:] == ["inspect", "a b"]
    assert marker_path.exists()


def test_old_python_falls_back_to_the_interpreter_of_an_existing_venv(checkout, unusable_path):
    assert run_main(checkout, "inspect", interpreter=OLD_PYTHON_COMMAND, PATH=unusable_path).returncode == 7


def test_old_python_reports_the_required_version_if_none_is_found(unusable_path, tmp_path):
    required_version = (ROOT / ".python-version").read_text().strip()
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    assert pyproject["project"]["requires-python"] == f">={required_version}"
    shutil.copy(ROOT / "main.py", tmp_path)
    result = run_main(tmp_path, "--help", interpreter=OLD_PYTHON_COMMAND, PATH=unusable_path)
    assert result.returncode == 2
    assert f"needs Python {required_version} or newer, and this is Python 3.8" in result.stderr


def test_windows_tries_the_py_launcher_first(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "win32")
        main_globals = runpy.run_path(str(ROOT / "main.py"))
    assert next(main_globals["iterate_interpreter_commands"]()) == ["py", "-3.15"]


@pytest.mark.parametrize(
    ("system", "machine", "version", "expected_message"),
    [
        ("darwin", "x86_64", "3.15.1 [Clang]", "Intel Macs"),
        ("win32", "ARM64", "3.15.1 [MSC v.1944 64 bit (ARM64)]", "Windows on ARM"),
        ("win32", "ARM64", "3.15.1 [MSC v.1944 64 bit (AMD64)]", None),
        ("darwin", "arm64", "3.15.1 [Clang]", None),
    ],
)
def test_platform_without_a_numba_wheel_is_refused(monkeypatch, system, machine, version, expected_message):
    with monkeypatch.context() as patch:
        patch.setattr("platform.machine", lambda: machine)
        patch.setattr(sys, "platform", system)
        patch.setattr(sys, "version", version)
        main_globals = runpy.run_path(str(ROOT / "main.py"))
        with pytest.raises(main_globals["StartupError"], match=expected_message) if expected_message else nullcontext():
            main_globals["check_platform"]()


@pytest.mark.parametrize("script", ["main.py", "tests/set_up_venv.py", "resources/packaging/build_folder.py"])
def test_entry_script_parses_as_python_3_8(script):
    assert ast.parse((ROOT / script).read_text("utf-8"), feature_version=(3, 8)).body
