import pytest
from PySide6.QtWidgets import QFileDialog

from sargentgui.dialogs import files


@pytest.mark.parametrize(
    ("name", "expected"),
    [("out.tsv", "out.tsv"), ("out.TXT", "out.TXT"), ("out.csv.gz", "out.csv.gz"), ("out.v2", "out.v2.csv")],
)
def test_an_export_keeps_any_suffix_that_can_be_written(qapp, tmp_path, monkeypatch, name, expected):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / name), files.TABLE_FILTERS[".csv"]))
    assert files.prompt_save_path(None, "Export", "rows", files.TABLE_FILTERS) == tmp_path / expected


def test_the_open_dialog_lists_every_format(qapp, monkeypatch):
    name_filters = []
    monkeypatch.setattr(
        QFileDialog, "getOpenFileName", lambda *arguments: name_filters.append(arguments[3]) or ("", "")
    )
    assert files.prompt_open_path(None, "Open") is None
    default_filter = name_filters[0].split(";;")[0]
    assert all(f"*.{suffix} " in default_filter for suffix in ("csv", "xls", "ods", "arff", "sav", "dta", "sas7bdat"))
