"""The column list shows and changes each column's type, role, levels and missing-value codes."""

import shlex

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sargent.preprocessing.roles import suggest_roles
from sargent.tables.schema import NO_OVERRIDES
from sargentgui.dialogs.level_order import LevelOrderDialog
from sargentgui.panels.columns import ColumnsPanel
from sargentgui.panels.diagnostics import DiagnosticsPanel
from sargentgui.panels.suggestions import SuggestionsPanel

STAGES = ("seed", "bloom", "sprout")


@pytest.fixture
def panel(app):
    """The column list of a table with two groups, in which height is -999 in every tenth row."""
    rng = np.random.default_rng(0)
    lines = ["id,height,width,stage,later_stage,plot"]
    for row in range(120):
        height, width = rng.normal(20 + 15 * (row % 2), 1, 2)
        stage = STAGES[row % 2 + (row % 6 == 1)]
        lines.append(
            f"{row + 1},{-999 if row % 10 == 0 else round(height, 2)},{width:.2f},{stage},{stage},{row % 4 * 10}"
        )
    app.open_file(app.write_file("plants.csv", "\n".join(lines)))
    return app.get_panel(ColumnsPanel)


def select_columns(app, panel, *view_rows):
    panel.table.clearSelection()
    for view_row in view_rows:
        position = panel.table.visualRect(panel.table.model().index(view_row, 2)).center()
        app.click_widget(panel.table.viewport(), position, Qt.KeyboardModifier.ControlModifier)


def test_each_column_shows_its_type_its_role_and_the_reason(app, panel):
    assert [panel.table.cell_model.get_cell(row, 2).text for row in (1, 3)] == ["number", "category"]
    assert not panel.editor.isVisible()
    select_columns(app, panel, 0)
    assert suggest_roles(app.state.table)["id"].reason in panel.editor.reason_label.text()
    assert panel.editor.role_combo.get_value() == "name"
    app.select_value(panel.editor.role_combo, "ignored")
    assert app.state.result.features.roles["id"] == panel.table.cell_model.get_cell(0, 3).text == "ignored"


def test_a_detected_code_is_undone_with_one_click_and_typed_again(app, panel):
    def count_missing_heights():
        return app.state.result.table.get_column("height").missing_count

    select_columns(app, panel, 1)
    assert (panel.editor.codes_edit.text(), count_missing_heights()) == ("-999", 12)
    app.click_widget(app.get_panel(DiagnosticsPanel).action_buttons["keep-missing-codes"])
    assert (panel.editor.codes_edit.text(), count_missing_heights()) == ("", 0)
    QTest.keyClicks(panel.editor.codes_edit, "-999, 0")
    app.press_key(panel.editor.codes_edit, Qt.Key.Key_Return)
    assert count_missing_heights() == 12
    assert "12 missing values" in panel.editor.reason_label.text()
    app.assert_views_consistent()


def test_the_levels_of_several_columns_are_ordered_together(app, panel, monkeypatch):
    def order_levels(dialog):
        assert dialog.get_levels() == ["seed", "sprout", "bloom"]
        dialog.reverse_button.click()
        dialog.level_list.setCurrentRow(0)
        dialog.down_button.click()
        return True

    monkeypatch.setattr(LevelOrderDialog, "exec", order_levels)
    select_columns(app, panel, 3, 4)
    app.select_value(panel.editor.type_combo, "ordinal")
    for name in ("stage", "later_stage"):
        assert app.state.result.table.get_column(name).schema.levels == ("sprout", "bloom", "seed")
    assert panel.editor.levels_label.text() == "sprout < bloom < seed"
    monkeypatch.setattr(LevelOrderDialog, "exec", lambda dialog: dialog.reverse_button.click() or True)
    app.click_widget(panel.editor.order_button)
    assert panel.editor.levels_label.text() == "seed < bloom < sprout"


def test_a_changed_type_keeps_the_review_and_is_saved_and_copied(app, panel):
    app.select_rows(5)
    app.workspace.review_controller.set_selection_verdict("confirmed")
    select_columns(app, panel, 5)
    app.select_value(panel.editor.type_combo, "category")
    assert app.state.review.verdicts == {5: "confirmed"}
    assert "column types and missing-value codes" in app.state.list_unsaved_changes()
    app.trigger_command("copy_command")
    assert "plot=category" in shlex.split(QApplication.clipboard().text())
    app.trigger_command("save", app.directory / "plants.sargent")
    assert not app.state.has_unsaved_changes
    app.open_file(app.directory / "plants.sargent")
    assert panel.table.cell_model.get_cell(5, 2).text == "category"
    select_columns(app, panel, 5)
    app.select_value(panel.editor.type_combo, None)
    assert app.state.result.settings.preprocessing.schema == NO_OVERRIDES
    assert panel.table.cell_model.get_cell(5, 2).text == "number"


def test_a_type_that_no_cell_fits_names_the_cause_and_keeps_the_result(app, panel):
    result = app.state.result
    select_columns(app, panel, 3)
    app.select_value(panel.editor.type_combo, "duration")
    assert "stage" in app.banner_text
    assert app.state.result is result
    app.click_widget(app.get_panel(SuggestionsPanel).revert_button)
    assert panel.editor.type_combo.get_value() == "category"
