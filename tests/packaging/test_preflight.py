import subprocess
import sys

import pytest

from sargentgui.runtime import preflight


@pytest.fixture(autouse=True)
def bare_linux(monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setattr(preflight, "_can_load_library", lambda library: True)
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)


def test_no_display_points_to_the_command_line():
    assert "needs a display" in preflight.find_startup_error()
    assert "sargent --help" in preflight.find_startup_error()


@pytest.mark.parametrize("is_reachable", [True, False])
def test_a_named_display_must_be_reachable(monkeypatch, is_reachable):
    monkeypatch.setenv("DISPLAY", ":5")
    monkeypatch.setattr(preflight, "_can_connect_to_x_server", lambda: is_reachable)
    assert preflight.find_startup_error() is None if is_reachable else "DISPLAY=:5" in preflight.find_startup_error()


@pytest.mark.parametrize(
    ("name", "value", "packages"),
    [
        ("DISPLAY", ":5", "libegl1 libxcb-cursor0"),
        ("WAYLAND_DISPLAY", "wayland-5", "libegl1"),
        ("QT_QPA_PLATFORM", "offscreen", "libegl1"),
    ],
)
def test_only_the_missing_libraries_of_the_platform_are_named(monkeypatch, name, value, packages):
    monkeypatch.setenv(name, value)
    monkeypatch.setattr(preflight, "_can_load_library", lambda name: name not in ("libEGL.so.1", "libxcb-cursor.so.0"))
    assert preflight.find_startup_error().endswith(f"sudo apt install {packages}")


@pytest.mark.parametrize("platform", ["win32", "darwin"])
def test_other_systems_need_no_check(monkeypatch, platform):
    monkeypatch.setattr(sys, "platform", platform)
    assert preflight.find_startup_error() is None


def test_the_check_needs_only_the_standard_library():
    code = "from sargentgui.runtime.preflight import find_startup_error; print(find_startup_error())"
    root = preflight.__file__.rpartition("sargentgui")[0]
    command = [sys.executable, "-S", "-c", code]
    process = subprocess.run(command, cwd=root, env={"QT_QPA_PLATFORM": "offscreen"}, capture_output=True)
    assert process.stdout.strip() == b"None"
