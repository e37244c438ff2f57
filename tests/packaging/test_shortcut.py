import plistlib
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from sargent.cli import launchers
from sargent.cli.program import build_parser
from sargent.errors import InputError


@pytest.fixture
def program(tmp_path, monkeypatch):
    """A stand-in for `sargent-gui` in an awkwardly named directory, and an empty home."""
    path = tmp_path / "it's $5" / "sargent-gui"
    path.parent.mkdir()
    path.write_text('#!/bin/sh\necho "opened $1"\n')
    path.chmod(0o755)
    monkeypatch.setattr(sys, "argv", [str(path.with_name("sargent"))])
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return path


@pytest.fixture
def command(monkeypatch):
    def run_on(platform, *options):
        arguments = build_parser().parse_args(["install-shortcut", *options])
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            arguments.run_command(arguments)

    return run_on


def test_linux_entry_is_escaped_and_has_an_icon(program, command, tmp_path):
    command("linux")
    lines = (tmp_path / "data/applications/sargent.desktop").read_text().splitlines()
    fields = dict(line.split("=", 1) for line in lines[1:])
    assert fields["Exec"] == rf'''"{tmp_path}/it's \\$5/sargent-gui" %f'''
    assert Path(fields["Icon"]).is_file()
    [mime_type] = ElementTree.parse(tmp_path / "data/mime/packages/sargent.xml").getroot()
    assert mime_type.find("{*}glob").get("pattern") == "*.sargent"
    assert {mime_type.get("type"), "text/csv"} <= set(fields["MimeType"].split(";"))


def test_macos_bundle_starts_the_window(program, command, tmp_path):
    command("darwin")
    contents = tmp_path / "Applications/Sargent.app/Contents"
    properties = plistlib.loads((contents / "Info.plist").read_bytes())
    assert (contents / "Resources" / properties["CFBundleIconFile"]).read_bytes().startswith(b"icns")
    assert properties["LSRequiresNativeExecution"] and properties["LSArchitecturePriority"] == ["arm64"]
    ranks = {
        suffix: each["LSHandlerRank"]
        for each in properties["CFBundleDocumentTypes"]
        for suffix in each["CFBundleTypeExtensions"]
    }
    assert (ranks["sargent"], ranks["csv"]) == ("Owner", "Alternate")
    script = contents / "MacOS" / properties["CFBundleExecutable"]
    assert subprocess.check_output([script, "a b.csv"], text=True) == "opened a b.csv\n"


def test_windows_link_gets_its_paths_as_data_and_reports_failure(program, command, monkeypatch):
    calls = []

    def run_with_failure(arguments, env, **_):
        calls.append((arguments, env))
        return subprocess.CompletedProcess(arguments, 1, stderr="Access is denied.\nAt line 1")

    monkeypatch.setattr(subprocess, "run", run_with_failure)
    with pytest.raises(InputError, match=r"Sargent\.lnk: Access is denied\.$"):
        command("win32")
    [(arguments, environment)] = calls
    assert environment["SARGENT_PROGRAM"] == str(program)
    assert Path(environment["SARGENT_ICON"]).is_file()
    assert str(program) not in " ".join(arguments)


def test_windows_file_types_are_registered_and_removed(program, command, monkeypatch):
    values = {}
    registry = SimpleNamespace(
        HKEY_CURRENT_USER=None,
        REG_SZ=1,
        KEY_SET_VALUE=2,
        CreateKey=lambda _, subkey: nullcontext(subkey),
        OpenKey=lambda _, subkey, access: nullcontext(subkey),
        SetValueEx=lambda key, name, _, kind, value: values.update({(key, name): value}),
        DeleteValue=lambda key, name: values.pop((key, name)),
        DeleteKey=lambda _, subkey: values.pop((subkey, ""), None),
    )
    monkeypatch.setitem(vars(launchers), "winreg", registry)

    def write_link(arguments, env, **_):
        Path(env["SARGENT_LINK"]).touch()
        return subprocess.CompletedProcess(arguments, 0)

    monkeypatch.setattr(subprocess, "run", write_link)
    command("win32")
    prog_id = values[r"Software\Classes\.sargent", ""]
    assert values[rf"Software\Classes\{prog_id}\shell\open\command", ""] == f'"{program}" "%1"'
    assert (r"Software\Classes\.csv\OpenWithProgids", prog_id) in values and (
        r"Software\Classes\.csv",
        "",
    ) not in values
    command("win32", "--remove")
    assert values == {}


@pytest.mark.parametrize(("platform", "directory"), [("linux", "data/applications"), ("darwin", "Applications")])
def test_adding_and_removing_may_be_repeated(program, command, tmp_path, platform, directory):
    for options, expected_count in [([], 1), ([], 1), (["--remove"], 0), (["--remove"], 0)]:
        command(platform, *options)
        assert len(list((tmp_path / directory).glob("?argent.*"))) == expected_count


def test_a_directory_that_cannot_be_written_is_named(program, command, tmp_path):
    (tmp_path / "data").touch()
    with pytest.raises(InputError, match=r"Could not change .*sargent\.desktop"):
        command("linux")
