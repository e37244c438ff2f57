"""Diagnostics come most important first, and each action has a working button."""

import re
from pathlib import Path

import sargent
from sargent.diagnostics import get_messages
from sargent.tables.encoding_preview import preview_encodings
from sargentgui.dialogs.read_options import ReadOptionsDialog
from sargentgui.panels.diagnostics import DiagnosticsPanel

CYRILLIC_TEXT = "город,вес\n" + "".join(
    f"{('Москва', 'Пермь')[row % 2]},{row % 2 * 9 + row / 50}\n" for row in range(30)
)


def test_every_action_of_the_engine_has_a_handler(app):
    sources = "".join(path.read_text(encoding="utf-8") for path in Path(sargent.__file__).parent.rglob("*.py"))
    action_codes = set(re.findall(r'\bAction\(\s*"([^"]+)"', sources))
    assert "take-log" in action_codes
    assert action_codes <= set(app.workspace.action_handlers)


def test_warnings_come_first_and_the_rest_is_one_click_away(app):
    rows = [f"{row + 1},{row % 2 * 9 + row / 50},{row % 2 * 5 + row % 7 / 9}" for row in range(60)]
    app.open_file(app.write_file("typo.csv", "\n".join(["id,x,y", *rows, "61,1.2.3,4"])))
    panel, diagnostics = app.get_panel(DiagnosticsPanel), app.state.result.diagnostics
    assert panel.displayed_diagnostics[0].severity == "warning"
    assert len(panel.displayed_diagnostics) < len(diagnostics)
    app.click_widget(panel.expand_button)
    assert sorted(get_messages(panel.displayed_diagnostics)) == sorted(get_messages(diagnostics))
    codes = [diagnostic.code for diagnostic in panel.displayed_diagnostics]
    assert codes.index("invalid-numbers") < codes.index("structure") < codes.index("columns-left-out")


def test_the_encoding_is_chosen_from_a_preview(app, monkeypatch):
    def choose_legible_encoding(dialog):
        dialog.show()
        app.wait_until_idle()
        model = dialog.encoding_table.cell_model
        (view_row,) = [row for row in range(model.row_count) if "Пермь" in model.get_cell(row, 1).text]
        app.click_row(dialog.encoding_table, view_row)
        assert dialog.table.cell_model.headers[0].startswith("город")
        dialog.accept()
        return dialog.result()

    monkeypatch.setattr(ReadOptionsDialog, "exec", choose_legible_encoding)
    (path := app.directory / "cities.csv").write_bytes(CYRILLIC_TEXT.encode("cp1251"))
    app.open_file(path)
    app.trigger_action("choose-encoding")
    assert [column.name for column in app.state.table.columns] == ["город", "вес"]


def test_the_preview_finds_words_far_into_a_file_and_omits_impossible_encodings(tmp_path):
    (path := tmp_path / "late.csv").write_bytes(b"name,x\n" + b"a,1\n" * 400_000 + "東京,2\n".encode("cp932"))
    samples = preview_encodings(path)
    assert samples["cp932"] == "東京"
    assert "utf-8" not in samples
    path.write_text("name,x\na,1\n", encoding="utf-8-sig")
    assert preview_encodings(path) == {}
