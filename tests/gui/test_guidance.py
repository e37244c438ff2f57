"""The window offers the next step, and says what a change has cost."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from sargent.datasets.spec import DatasetSpec
from sargent.tables.options import ReadOptions
from sargent.tables.table import build_table_from_arrays
from sargentgui.components.confusion import ConfusionView
from sargentgui.dialogs.read_options import ReadOptionsDialog
from sargentgui.models import preferences
from sargentgui.panels.diagnostics import DiagnosticsPanel
from sargentgui.panels.suggestions import SuggestionsPanel
from sargentgui.views.compare import CompareView
from sargentgui.views.outliers import OutliersView
from sargentgui.views.profiles import ProfilesView
from sargentgui.views.rows import RowsView

BLOBS = DatasetSpec("blobs", rows=300, outliers=3, seed=1)
CONTROL = Qt.KeyboardModifier.ControlModifier


def build_lognormal_table():
    values = np.exp(np.random.default_rng(0).normal(size=(3, 400)))
    return build_table_from_arrays("cloud", dict(zip("abc", values, strict=True)))


def test_skew_suggests_the_log_and_one_cluster_suggests_a_split(app):
    app.load_table(build_lognormal_table())
    suggestions = app.get_panel(SuggestionsPanel)
    app.trigger_action("take-log")
    assert app.state.result.settings.preprocessing.log
    assert app.state.result.k == 1
    assert "take-log" not in app.get_panel(DiagnosticsPanel).action_buttons
    best_k = app.state.result.k_selection.best_split
    app.click_widget(suggestions.alternative_buttons[0])
    assert app.state.result.k == best_k > 1
    assert suggestions.alternative_buttons[0].text() == "Back to 1 cluster"


def test_a_failed_change_can_be_reverted(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    suggestions, result = app.get_panel(SuggestionsPanel), app.state.result
    assert not suggestions.revert_button.isVisible()
    app.workspace.review_controller.exclude_rows(np.ones(result.table.row_count, bool))
    app.wait_until_idle()
    assert suggestions.revert_button.isVisible()
    app.click_widget(suggestions.revert_button)
    assert (app.state.settings, app.banner_text) == (result.settings, "")
    assert app.state.result is result
    assert not suggestions.revert_button.isVisible()


def test_the_top_ten_are_flagged_excluded_and_compared(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    outliers = app.get_panel(OutliersView)
    assert outliers.threshold_panel.top_count_spin_box.value() == app.state.outlier_count
    top_rows = set(np.argsort(-app.state.result.outlier_score)[:10].tolist())
    for count in (0, 10):
        outliers.threshold_panel.top_count_spin_box.setValue(count)
        app.wait_until_idle()
        assert app.state.outlier_count == count
    app.trigger_command("select_flagged")
    app.click_widget(outliers.exclude_button)
    assert app.state.result.settings.preprocessing.excluded_rows == top_rows
    assert app.state.selection.selected_count == 0
    assert "10 excluded" in app.get_panel(CompareView).table.cell_model.get_cell(0, 0).text


def test_a_dropped_name_is_reported_and_restored(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    app.workspace.review_controller.rename_cluster(0, "Big")
    app.controller.update_settings(k=20)
    app.wait_until_idle()
    assert app.state.review.names == {}
    assert "“Big”" in app.banner_text
    assert app.state.has_unsaved_changes
    app.controller.update_settings(k=None)
    app.wait_until_idle()
    assert (app.state.review.names, app.banner_text) == ({0: "Big"}, "")


def test_names_follow_into_a_restored_run(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    app.controller.update_settings(distance="m-phi")
    app.wait_until_idle()
    app.workspace.review_controller.rename_cluster(0, "Big")
    app.controller.restore_run(app.state.run_history[0])
    assert list(app.state.review.names.values()) == ["Big"]


def test_reading_options_are_offered_after_an_error_and_persist(app, monkeypatch):
    path, header_rows = app.write_file("odd.csv", "x,y\n1,2\n3,4\n5,7\n"), []

    def set_header_row(dialog):
        header_rows.append(dialog.get_read_options().header_row)
        dialog.header_row_spin_box.setValue(1)
        dialog.accept()
        return dialog.result()

    monkeypatch.setattr(ReadOptionsDialog, "exec", set_header_row)
    app.workspace.open_commands.open_path(path, ReadOptions(header_row=50))
    app.wait_until_idle()
    app.click_widget(app.window.banner.action_button)
    assert app.state.result.table.row_count == 3
    assert preferences.get_last_directory() == app.directory
    app.trigger_command("reread")
    assert header_rows == [50, 1]
    app.open_file(app.directory / "absent.csv")
    assert not app.window.banner.action_button.isVisible()


def test_editing_keys_stay_in_text_fields(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    app.trigger_command("select_flagged")
    app.workspace.review_controller.set_selection_verdict("confirmed")
    result, review, selected = app.state.result, app.state.review, app.state.selection.selected_count
    QApplication.clipboard().setText("1")

    def send_editing_keys(field):
        for key, modifiers in ((Qt.Key.Key_V, CONTROL), (Qt.Key.Key_Z, CONTROL)):
            app.press_key(field, key, modifiers)
        app.press_key(field, Qt.Key.Key_Delete)

    send_editing_keys(app.get_panel(RowsView).search_edit)
    send_editing_keys(app.get_panel(OutliersView).threshold_panel.threshold_spin_box)
    profiles = app.get_panel(ProfilesView)
    app.click_widget(profiles.rename_button)
    send_editing_keys(editor := profiles.table.findChildren(QLineEdit)[-1])
    QTest.keyClick(editor, Qt.Key.Key_Escape)
    app.wait_until_idle()
    assert app.state.result is result
    assert (app.state.review.verdicts, app.state.review.names) == (review.verdicts, {})
    assert app.state.selection.selected_count == selected


def test_f2_renames_and_classes_form_a_diagonal(app):
    app.open_file(app.write_file("blobs.csv", DatasetSpec("blobs", rows=300, clusters=5, seed=1)))
    app.controller.set_roles(["class"], "truth")
    profiles = app.get_panel(ProfilesView)
    app.press_key(profiles.table, Qt.Key.Key_F2)
    app.wait_until(lambda: profiles.table.findChildren(QLineEdit))
    assert profiles.table.findChild(QLineEdit).text() == "Cluster 1"
    app.click_widget(app.get_panel(ProfilesView).classes_check_box)
    model = app.get_panel(ConfusionView).table.cell_model
    assert all(model.get_cell(j, j + 1).text.startswith("✓") for j in range(app.state.result.k))
