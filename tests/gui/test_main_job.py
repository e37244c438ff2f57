import threading

import numpy as np
import pytest
from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDropEvent, QHelpEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QToolTip

from helpers.window_driver import process_events
from sargent.cluster.kmeans.method import KMeansMethod
from sargent.compute.progress import raise_if_cancelled
from sargent.datasets.spec import DatasetSpec
from sargentgui import assets
from sargentgui.dialogs.generate import GenerateDialog
from sargentgui.dialogs.read_options import ReadOptionsDialog
from sargentgui.models import preferences
from sargentgui.panels.columns import ColumnsPanel
from sargentgui.panels.method import MethodPanel
from sargentgui.panels.summary import SummaryPanel
from sargentgui.panels.timeline import TimelinePanel
from sargentgui.views.centers import CentersView
from sargentgui.views.cluster_map import ClusterMapView
from sargentgui.views.row_detail import RowDetailView
from sargentgui.views.similarity import SimilarityView

BOXES = DatasetSpec("boxes", rows=300, outliers=1)


def test_open_watch_scrub_pick_and_export(app):
    plot, drawn_labels = app.get_panel(ClusterMapView).plot, set()
    plot.frame_rendered.connect(lambda: drawn_labels.add(plot.displayed_scene.points.labels.tobytes()))
    app.window.open_path(app.write_file("boxes.csv", BOXES))
    app.wait_until_idle()
    method = app.get_panel(MethodPanel)
    app.select_value(method.parameter_controls["init"], "first")
    drawn_labels.clear()
    app.window.execute_command("run")
    app.wait_until_idle(wait_for_replay=True)
    result = app.state.result
    assert result.k == 2
    assert len(drawn_labels) > 1

    centers, timeline = app.get_panel(CentersView), app.get_panel(TimelinePanel)
    app.press_key(timeline.slider, Qt.Key.Key_Home)
    assert timeline.caption.text().startswith("Step 1 of")
    assert float(centers.table.cell_model.get_cell(0, 2).text) in [
        pytest.approx(x, rel=1e-5) for x in result.table.columns[0].values[:3]
    ]
    app.click_widget(timeline.buttons["Step forward"])
    assert "moved" in timeline.caption.text()
    app.assert_views_consistent()

    outlier_row = int(np.flatnonzero(result.table.get_column("class").values == 0)[0])
    similarity = app.get_panel(SimilarityView)
    assert similarity.mode_combo.get_value() == "pair"
    app.click_widget(similarity.plot.viewport(), app.get_row_position(similarity.plot, outlier_row))
    for item in (plot, similarity.plot):
        assert (
            item.displayed_scene.selected_points.row_indices.tolist()
            == item.displayed_scene.outlier_points.row_indices.tolist()
            == [outlier_row]
        )
    assert app.get_panel(RowDetailView).name_label.text().startswith(f"row {outlier_row + 1} ")

    exported = app.export_rows()
    assert [int(row["cluster"]) - 1 for row in exported] == result.labels.tolist()
    assert [index for index, row in enumerate(exported) if row["outlier"] == "yes"] == [outlier_row]


def test_a_row_is_drawn_where_its_values_are(app):
    app.open_file(app.write_file("corners.csv", "a,b\n0,0\n0.1,0\n0,0.1\n9,3\n9.1,3\n9,10\n"))
    plot = app.get_panel(ClusterMapView).plot
    image = plot.grab().toImage()
    assert image.pixelColor(app.map_to_viewport(plot, 9, 10)).saturation() > 50
    assert image.pixelColor(app.map_to_viewport(plot, 9.1, 0)).saturation() < 20
    assert image.pixelColor(app.map_to_viewport(plot, 0, 10)).saturation() < 20


@pytest.fixture
def start_blocked_run(monkeypatch):
    """Return a function that starts a run which blocks after its second step, until it is cancelled."""
    never_set, iterate_steps = threading.Event(), KMeansMethod.iterate_steps

    def iterate_blocking_steps(method, X, k):
        # The cluster ratings refit halves of the rows with the same seed, and must not block.
        is_blocked = method.seed == 7 and len(X) > 200
        for count, step in enumerate(iterate_steps(method, X, k), 1):
            yield step
            while count == 2 and not never_set.wait(0.002) and is_blocked:
                raise_if_cancelled()

    monkeypatch.setattr(KMeansMethod, "iterate_steps", iterate_blocking_steps)

    def start_run(app):
        app.open_file(app.write_file("boxes.csv", BOXES))
        app.controller.apply_settings(app.state.result.chosen_settings.with_changes(method="kmeans", seed=7, k=5))
        app.wait_until(lambda: app.state.timeline.result is None and len(app.state.timeline.steps) == 2)

    return start_run


def test_stop_keeps_the_last_complete_step(app, start_blocked_run):
    start_blocked_run(app)
    displayed_step = app.state.timeline.steps[-1]
    app.trigger_command("stop")
    assert app.state.result.is_stopped
    assert app.state.result.model is displayed_step.model
    app.assert_views_consistent()
    assert len(app.export_rows()) == 300


def test_closing_in_mid_run_leaves_no_thread(app, start_blocked_run):
    start_blocked_run(app)
    threads = [job.thread for job in app.window.worker.running_jobs.values()]
    app.close_window()
    assert threads
    assert not any(thread.is_alive() for thread in threads)


def test_opening_another_file_in_mid_run(app, start_blocked_run):
    start_blocked_run(app)
    app.open_file(app.write_file("other.csv", DatasetSpec("blobs", rows=90)))
    assert app.state.result.table.name == "other.csv"
    app.assert_views_consistent()


def test_bad_input_names_the_cause_and_keeps_the_result(app):
    app.open_file(app.write_file("few.csv", "a,b\n" + "1,1.5\n2,5.5\n3,9.5\n" * 4))
    result, method = app.state.result, app.get_panel(MethodPanel)
    for name, content, cause in (("empty.csv", "", "empty"), ("ragged.csv", "a,b\n1,2\n3,4\n5,6,7\n8,9\n", "ine 4")):
        app.open_file(app.write_file(name, content))
        assert cause in app.banner_text
        assert app.state.result is result
    assert app.window.banner.action_button.isVisible()
    method.k_spin_box.setValue(4)
    app.wait_until_idle()
    assert "3 distinct rows" in app.banner_text
    assert app.state.result is result
    method.k_spin_box.setValue(2)
    app.select_value(method.parameter_controls["distance"], "m-phi")
    app.select_value(method.parameter_controls["phi"].kind_combo, "list")
    assert not app.banner_text
    result = app.state.result
    method.parameter_controls["phi"].terms_edit.selectAll()
    QTest.keyClicks(method.parameter_controls["phi"].terms_edit, "1,5")
    app.press_key(method.parameter_controls["phi"].terms_edit, Qt.Key.Key_Return)
    assert "term 2" in app.banner_text
    assert app.state.result is result
    app.assert_views_consistent()


def test_moving_the_slider_reclusters(app):
    app.open_file(app.write_file("boxes.csv", BOXES))
    method = app.get_panel(MethodPanel)
    assert not method.parameter_controls["phi"].isVisible()
    app.select_value(method.parameter_controls["distance"], "n-phi")
    app.press_key(method.parameter_controls["phi"].slider, Qt.Key.Key_PageUp)
    app.wait_until(lambda: app.state.result.settings.parameters.get("phi") == "power:0.6")


def test_generated_data_opens_unscaled_with_its_truth(app, monkeypatch):
    def fill_dialog(dialog):
        app.select_value(dialog.kind_combo, "boxes")
        assert dialog.spin_boxes["noise"].value() == 4
        dialog.accept()
        return dialog.result()

    monkeypatch.setattr(GenerateDialog, "exec", fill_dialog)
    app.trigger_command("generate")
    result = app.state.result
    assert result.settings.preprocessing.scale == "none"
    assert result.features.roles["class"] == "truth"
    assert "accuracy" in app.get_panel(SummaryPanel).metrics_label.text()


def test_drop_paste_samples_experiments_and_recent_files(app):
    path, mime_data = app.write_file("boxes.csv", BOXES), QMimeData()
    mime_data.setUrls([QUrl.fromLocalFile(path)])
    event = QDropEvent(
        QPointF(), Qt.DropAction.CopyAction, mime_data, Qt.MouseButton.NoButton, Qt.KeyboardModifier.NoModifier
    )
    app.window.dropEvent(event)
    app.wait_until_idle()
    assert app.window.windowTitle() == "boxes.csv – Sargent"
    assert preferences.get_recent_files() == [path]
    QApplication.clipboard().setText("a\tb\n1,5\t2\n1,6\t3\n8,5\t9\n8,7\t9,5\n")
    app.trigger_command("paste")
    assert app.state.table.get_column("a").values[0] == 1.5
    menus = app.window.action_registry.submenus
    assert len(menus["samples"].actions()) == len(assets.get_sample_paths())
    metrics = []
    for action in menus["samples"].actions() + menus["experiments"].actions():
        before = app.state.result
        action.trigger()
        app.wait_until_idle()
        assert app.state.result is not before
        app.assert_views_consistent()
        metrics.append(app.get_panel(SummaryPanel).metrics_label.text())
    assert any("held out" in item for item in metrics)
    menus["recent"].aboutToShow.emit()
    menus["recent"].actions()[-1].trigger()
    app.wait_until_idle()
    assert app.state.table.path == path


def test_reading_options_preview_and_override(app, monkeypatch):
    def override_decimal_separator(dialog):
        app.wait_until(lambda: dialog.table.cell_model.row_count)
        app.select_value(dialog.option_combos["decimal"], ".")
        assert dialog.table.cell_model.get_cell(1, 0).text == "1.037"
        app.select_value(dialog.option_combos["decimal"], ",")
        assert dialog.table.cell_model.get_cell(1, 0).text == "1037"
        return dialog.DialogCode.Accepted

    monkeypatch.setattr(ReadOptionsDialog, "exec", override_decimal_separator)
    app.trigger_command(
        "open_with_options", app.write_file("thousands.csv", "a;b\n1.000;4\n1.037;7\n9.000;60\n9.100;68\n")
    )
    assert app.state.table.get_column("a").values[1] == 1037


def test_roles_change_with_one_click_and_in_bulk(app, shared):
    app.open_file(shared / "data/tables/penguins.csv")
    table = app.get_panel(ColumnsPanel).table
    year = table.visualRect(table.cell_model.index(7, 0))
    app.click_widget(table.viewport(), QPoint(year.left() + 9, year.center().y()))
    assert "year" in app.state.result.features.preprocessor.feature_names
    app.click_widget(table.viewport(), year.center())
    app.press_key(table, Qt.Key.Key_Up, Qt.KeyboardModifier.ShiftModifier)
    app.press_key(table, Qt.Key.Key_Up, Qt.KeyboardModifier.ShiftModifier)
    next(action for action in app.get_panel(ColumnsPanel).role_menu.actions() if "Ignored" in action.text()).trigger()
    app.wait_until_idle()
    assert app.state.result.features.preprocessor.column_names == (
        "island",
        "bill_length_mm",
        "bill_depth_mm",
        "flipper_length_mm",
    )


def test_hover_shows_a_rows_values_as_text(app):
    app.open_file(app.write_file("odd.csv", "x<y,<img src=a>\n0.5,0.25\n0.1,0\n0,0.1\n9,3\n9.1,3\n9.5,10\n"))
    plot = app.get_panel(ClusterMapView).plot
    assert plot.plotItem.getAxis("bottom").label.toPlainText().strip() == "x<y"
    position = app.get_row_position(plot, 5)
    QApplication.sendEvent(plot.viewport(), QHelpEvent(QHelpEvent.Type.ToolTip, position, plot.mapToGlobal(position)))
    app.wait_until_idle()
    process_events()
    assert "x&lt;y: 9.5\n&lt;img src=a&gt;: 10" in QToolTip.text()
