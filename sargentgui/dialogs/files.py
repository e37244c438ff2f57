"""File dialogs."""

from pathlib import Path

from PySide6.QtWidgets import QFileDialog, QWidget

from sargent.tables.options import FILE_FORMATS, OUTPUT_SUFFIXES
from sargentgui.dialogs.message_box import ask_yes_no
from sargentgui.models import preferences

type FileFilters = dict[str, str]
"""The text of each name filter, by file suffix."""

TABLE_FILTERS = {
    ".csv": "CSV (*.csv)",
    ".tsv": "Tab-separated text (*.tsv)",
    ".xlsx": "Excel workbook (*.xlsx)",
    ".parquet": "Parquet (*.parquet)",
}
IMAGE_FILTERS = {".png": "PNG picture (*.png)", ".svg": "SVG drawing (*.svg)"}
ANALYSIS_FILTERS = {".sargent": "Sargent analysis (*.sargent)"}
ANALYSES_WITH_TABLE = {".sargent": "Sargent analysis, with every row of the table (*.sargent)"}
REPORT_FILTERS = {".html": "Web page (*.html)"}
_GLOB_PATTERNS = {name: " ".join(f"*{suffix}" for suffix in suffixes) for name, suffixes in FILE_FORMATS.items()}


def prompt_open_path(parent: QWidget, title: str, include_analyses: bool = False) -> Path | None:
    description, extra_pattern = ("Tables and analyses", " *.sargent") if include_analyses else ("Tables", "")
    patterns = {description: " ".join(_GLOB_PATTERNS.values()) + extra_pattern, **_GLOB_PATTERNS, "All files": "*"}
    name_filters = ";;".join(f"{name} ({pattern})" for name, pattern in patterns.items())
    name, _ = QFileDialog.getOpenFileName(parent, title, str(preferences.get_last_directory()), name_filters)
    if not name:
        return None
    preferences.set_last_directory(Path(name).parent)
    return Path(name)


def prompt_save_path(parent: QWidget, title: str, stem: str, file_filters: FileFilters) -> Path | None:
    default_suffix = next(iter(file_filters))
    default_path = preferences.get_last_directory() / f"{stem}{default_suffix}"
    name, name_filter = QFileDialog.getSaveFileName(parent, title, str(default_path), ";;".join(file_filters.values()))
    if not name:
        return None
    path = Path(name)
    preferences.set_last_directory(path.parent)
    if path.name.lower().endswith(OUTPUT_SUFFIXES if file_filters is TABLE_FILTERS else tuple(file_filters)):
        return path
    suffixes = {text: suffix for suffix, text in file_filters.items()}
    path = path.with_name(path.name + suffixes.get(name_filter, default_suffix))
    # The dialog's overwrite check saw the name without its suffix.
    return path if not path.exists() or ask_yes_no(parent, f"{path.name} exists. Replace it?") else None
