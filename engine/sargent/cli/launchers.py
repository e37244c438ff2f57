"""Desktop launchers for the current user. Each registers `.sargent` files, and appears under "Open with" for tables."""

import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
lazy import winreg

import platformdirs

from sargent.errors import InputError
from sargent.resources import find_executable, get_resource_path
from sargent.version import __version__

_ANALYSIS_MIME_TYPE = "application/x-sargent"
_TABLE_MIME_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "xls": "application/vnd.ms-excel",
    "ods": "application/vnd.oasis.opendocument.spreadsheet",
    "parquet": "application/vnd.apache.parquet",
}
_MIME_PACKAGE = f"""<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{_ANALYSIS_MIME_TYPE}"><comment>Sargent analysis</comment><glob pattern="*.sargent"/></mime-type>
</mime-info>
"""
_PROG_ID = "Sargent.Document"
_LAUNCHER_DESCRIPTION = "Cluster a table and check the outliers"

# Paths arrive through the environment, so PowerShell never reads them as code.
_CREATE_SHORTCUT_SCRIPT = (
    "$ErrorActionPreference = 'Stop'; "
    "$link = (New-Object -ComObject WScript.Shell).CreateShortcut($env:SARGENT_LINK); "
    "$link.TargetPath = $env:SARGENT_PROGRAM; "
    "$link.IconLocation = $env:SARGENT_ICON; "
    f"$link.Description = '{_LAUNCHER_DESCRIPTION}'; "
    "$link.Save()"
)


def get_launcher_path() -> Path:
    """Return the path at which this platform looks for the user's launcher."""
    if sys.platform == "win32":
        return platformdirs.user_data_path(roaming=True) / "Microsoft/Windows/Start Menu/Programs/Sargent.lnk"
    if sys.platform == "darwin":
        return Path.home() / "Applications/Sargent.app"
    return platformdirs.user_data_path() / "applications/sargent.desktop"


def install_launcher() -> None:
    """Write the launcher of this installation and register its file types, or raise `InputError`."""
    if (executable_path := find_executable("sargent-gui")) is None:
        raise InputError("There is no sargent-gui program beside this one; install Sargent again.")
    write_launcher, icon_suffix = {
        "win32": (_write_windows_shortcut, "ico"),
        "darwin": (_write_macos_bundle, "icns"),
    }.get(sys.platform, (_write_desktop_entry, "svg"))
    with _translate_os_errors() as launcher_path:
        launcher_path.parent.mkdir(parents=True, exist_ok=True)
        write_launcher(launcher_path, executable_path, get_resource_path(f"icons/sargent.{icon_suffix}"))


def remove_launcher() -> bool:
    """Remove the launcher and its file types, and return whether there was one."""
    with _translate_os_errors() as launcher_path:
        if not launcher_path.exists():
            return False
        (shutil.rmtree if launcher_path.is_dir() else os.remove)(launcher_path)
        if launcher_path.suffix == ".desktop":
            _get_mime_package_path().unlink(missing_ok=True)
            _update_desktop_databases()
        _unregister_windows_file_types()
    return True


@contextmanager
def _translate_os_errors() -> Iterator[Path]:
    try:
        yield get_launcher_path()
    except OSError as error:
        raise InputError(f"Could not change {get_launcher_path()}: {error.strerror}.") from error


def _get_mime_package_path() -> Path:
    return platformdirs.user_data_path() / "mime/packages/sargent.xml"


def _update_desktop_databases() -> None:
    """Rebuild the caches that file managers read. A system without these tools has no such caches."""
    for tool, directory in (("update-mime-database", "mime"), ("update-desktop-database", "applications")):
        with suppress(FileNotFoundError):
            subprocess.run([tool, platformdirs.user_data_path() / directory], capture_output=True)


def _write_desktop_entry(launcher_path: Path, executable_path: Path, icon_path: Path) -> None:
    # The Desktop Entry format escapes twice: once for the quoted argument and once for any value.
    argument = "".join("\\" + char if char in '"`$\\' else char for char in str(executable_path)).replace("%", "%%")
    # Desktops look for the first word before they undo `%%`, so such a path cannot come first.
    prefix = "env " if "%" in argument else ""
    fields = {
        "Type": "Application",
        "Name": "Sargent",
        "Comment": _LAUNCHER_DESCRIPTION,
        "Exec": f'{prefix}"{argument}" %f',
        "Icon": str(icon_path),
        "Terminal": "false",
        "Categories": "Science;DataVisualization;",
        "StartupWMClass": "Sargent",
        "MimeType": ";".join([_ANALYSIS_MIME_TYPE, *_TABLE_MIME_TYPES.values(), ""]),
    }
    lines = [f"{key}={value}\n".replace("\\", "\\\\") for key, value in fields.items()]
    launcher_path.write_text("[Desktop Entry]\n" + "".join(lines), encoding="utf-8")
    _get_mime_package_path().parent.mkdir(parents=True, exist_ok=True)
    _get_mime_package_path().write_text(_MIME_PACKAGE, encoding="utf-8")
    _update_desktop_databases()


def _write_macos_bundle(launcher_path: Path, executable_path: Path, icon_path: Path) -> None:
    contents = launcher_path / "Contents"
    for directory in ("MacOS", "Resources"):
        (contents / directory).mkdir(parents=True, exist_ok=True)
    script = contents / "MacOS/Sargent"
    script.write_text(f'#!/bin/sh\nexec {shlex.quote(str(executable_path))} "$@"\n', encoding="utf-8")
    script.chmod(0o755)
    shutil.copyfile(icon_path, contents / "Resources" / icon_path.name)
    properties = {
        "CFBundleExecutable": script.name,
        "CFBundleIconFile": icon_path.name,
        "CFBundleIdentifier": "local.sargent.launcher",
        "CFBundleName": "Sargent",
        "CFBundlePackageType": "APPL",
        "CFBundleShortVersionString": __version__,
        "NSHighResolutionCapable": True,
        # A bundle whose executable is a script otherwise starts under Rosetta.
        "LSArchitecturePriority": ["arm64"],
        "LSRequiresNativeExecution": True,
        "CFBundleDocumentTypes": [
            {
                "CFBundleTypeName": name,
                "CFBundleTypeExtensions": list(suffixes),
                "CFBundleTypeRole": role,
                "LSHandlerRank": rank,
            }
            for name, suffixes, role, rank in (
                ("Sargent analysis", ["sargent"], "Editor", "Owner"),
                ("Table", _TABLE_MIME_TYPES, "Viewer", "Alternate"),
            )
        ],
    }
    (contents / "Info.plist").write_bytes(plistlib.dumps(properties))


def _write_windows_shortcut(launcher_path: Path, executable_path: Path, icon_path: Path) -> None:
    paths = {
        "SARGENT_LINK": str(launcher_path),
        "SARGENT_PROGRAM": str(executable_path),
        "SARGENT_ICON": str(icon_path),
    }
    command = ["powershell", "-NoProfile", "-NonInteractive", "-Command", _CREATE_SHORTCUT_SCRIPT]
    process = subprocess.run(command, env=os.environ | paths, capture_output=True, text=True, errors="replace")
    if process.returncode:
        cause = process.stderr.strip().partition("\n")[0]
        raise InputError(f"PowerShell could not write {launcher_path}: {cause}")
    _register_windows_file_types(executable_path, icon_path)


def _register_windows_file_types(executable_path: Path, icon_path: Path) -> None:
    """Become the default program of `.sargent` files alone. `OpenWithProgids` leaves a table's default unchanged."""
    values = [
        (_PROG_ID, "", "Sargent analysis"),
        (rf"{_PROG_ID}\DefaultIcon", "", str(icon_path)),
        (rf"{_PROG_ID}\shell\open\command", "", f'"{executable_path}" "%1"'),
        (".sargent", "", _PROG_ID),
        *((rf".{suffix}\OpenWithProgids", _PROG_ID, "") for suffix in _TABLE_MIME_TYPES),
    ]
    if sys.platform == "win32":
        for subkey, name, value in values:
            with winreg.CreateKey(winreg.HKEY_CURRENT_USER, rf"Software\Classes\{subkey}") as key:
                winreg.SetValueEx(key, name, 0, winreg.REG_SZ, value)


def _unregister_windows_file_types() -> None:
    if sys.platform == "win32":
        for suffix in _TABLE_MIME_TYPES:
            subkey = rf"Software\Classes\.{suffix}\OpenWithProgids"
            with (
                suppress(FileNotFoundError),
                winreg.OpenKey(winreg.HKEY_CURRENT_USER, subkey, access=winreg.KEY_SET_VALUE) as key,
            ):
                winreg.DeleteValue(key, _PROG_ID)
        # A key with subkeys cannot be deleted, so the deepest come first.
        children = r"\shell\open\command", r"\shell\open", r"\shell", r"\DefaultIcon", ""
        for subkey in (".sargent", *(_PROG_ID + child for child in children)):
            with suppress(FileNotFoundError):
                winreg.DeleteKey(winreg.HKEY_CURRENT_USER, rf"Software\Classes\{subkey}")
