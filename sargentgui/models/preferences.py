"""Persistent user preferences."""

from pathlib import Path
from typing import Any

from PySide6.QtCore import QSettings

_MAX_RECENT_FILES = 8


def _open_settings() -> QSettings:
    return QSettings(QSettings.Format.IniFormat, QSettings.Scope.UserScope, "sargent", "window")


def get_setting(key: str, default: Any) -> Any:
    return _open_settings().value(key, default, type(default))


def set_setting(key: str, value: object) -> None:
    _open_settings().setValue(key, value)


def get_last_directory() -> Path:
    return Path(get_setting("folder", ""))


def set_last_directory(directory: Path) -> None:
    set_setting("folder", str(directory))


def get_recent_files() -> list[Path]:
    return [Path(name) for name in get_setting("recent", [])]


def add_recent_file(path: Path) -> None:
    paths = dict.fromkeys([path.absolute(), *get_recent_files()])
    set_setting("recent", [str(recent_path) for recent_path in paths][:_MAX_RECENT_FILES])
