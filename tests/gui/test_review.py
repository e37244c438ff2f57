import shlex

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QLineEdit

from helpers.window_driver import StandardButton
from sargent.cli import main
from sargent.datasets.spec import DatasetSpec
from sargentgui.panels.method import MethodPanel
from sargentgui.panels.summary import SummaryPanel
from sargentgui.plotting.base_plot import BasePlot
from sargentgui.views.centers import CentersView
from sargentgui.views.cluster_map import ClusterMapView
from sargentgui.views.compare import CompareView
from sargentgui.views.equations import EquationsView
from sargentgui.views.outliers import OutliersView
from sargentgui.views.profiles import ProfilesView
from sargentgui.views.row_detail import RowDetailView
from sargentgui.views.rows import RowsView
from sargentgui.views.similarity import SimilarityView

BLOBS = DatasetSpec("blobs", rows=600, outliers=3, seed=1)
SHIFT, CONTROL = Qt.KeyboardModifier.ShiftModifier, Qt.KeyboardModifier.ControlModifier


def build_lasso_path(position):
    return [position + QPoint(x, y) for x, y in ((-7, -7), (0, -9), (7, -7), (9, 0), (7, 7), (-7, 7))]


def rename_cluster(app, cluster, name):
    profiles = app.get_panel(ProfilesView)
    profiles.table.setCurrentIndex(profiles.table.cell_model.index(cluster, 0))
    app.click_widget(profiles.rename_button)
    editor = profiles.table.findChildren(QLineEdit)[-1]
    editor.selectAll()
    QTest.keyClicks(editor, name)
    app.press_key(editor, Qt.Key.Key_Return)


def test_the_whole_review(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    state, outliers, plot = app.state, app.get_panel(OutliersView), app.get_panel(ClusterMapView).plot
    first, second, third = outliers.table.row_indices[:3].tolist()
    assert {first, second, third} == set(np.flatnonzero(state.table.get_column("class").values == 0))

    app.trigger_command("lasso")
    app.drag_mouse(plot, build_lasso_path(app.get_row_position(plot, first)))
    app.drag_mouse(plot, build_lasso_path(app.get_row_position(plot, second)), SHIFT)
    assert set(np.flatnonzero(state.selection.mask)) == {first, second}
    app.drag_mouse(plot, build_lasso_path(app.get_row_position(plot, second)), CONTROL)
    detail = app.get_panel(RowDetailView)
    assert detail.name_label.text().startswith(f"row {first + 1} ")
    assert detail.reason_label.text() == state.result.explain_rows([first])[0]
    assert detail.table.cell_model.row_count == 2

    app.press_key(outliers.table, Qt.Key.Key_C)
    app.press_key(outliers.table, Qt.Key.Key_D)
    assert state.review.verdicts == {first: "confirmed", second: "dismissed"}
    assert state.selection.current_row == third
    app.press_key(outliers.table, Qt.Key.Key_Up)
    assert state.selection.current_row == second

    app.click_widget(outliers.exclude_button)
    assert np.flatnonzero(state.result.labels < 0).tolist() == sorted([first, third])
    app.assert_views_consistent()
    exported = app.export_rows()
    assert (exported[first]["excluded"], exported[first]["cluster"]) == ("yes", "")
    app.trigger_command("run")
    app.trigger_command("undo")
    assert (state.result.labels >= 0).all()
    exported = app.export_rows()
    assert [exported[row]["verdict"] for row in (first, second, third)] == ["confirmed", "dismissed", ""]
    assert len(app.export_rows("export_flagged")) == state.outlier_count
    assert len(app.export_rows("export_selected")) == 1


def test_dragging_the_threshold_moves_every_view(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    outliers = app.get_panel(OutliersView)
    start = app.map_to_viewport(outliers.threshold_panel.histogram, 1, 1)
    app.move_mouse(
        outliers.threshold_panel.histogram.viewport(), start, Qt.KeyboardModifier.NoModifier, Qt.MouseButton.NoButton
    )
    app.drag_mouse(
        outliers.threshold_panel.histogram,
        [start, *(app.map_to_viewport(outliers.threshold_panel.histogram, x, 1) for x in (0.6, 0.4, 0.3))],
    )
    assert 0.2 < app.state.review.threshold < 0.4
    assert f"{app.state.outlier_count} rows to check" in app.get_panel(SummaryPanel).headline_label.text()
    assert app.state.outlier_count > 3
    app.assert_views_consistent()
    app.select_value(outliers.cluster_combo, 1)
    assert set(app.state.result.labels[outliers.table.row_indices]) == {1}


def test_rows_are_sorted_searched_and_copied(app):
    app.open_file(app.write_file("named.csv", "name,x\nash,1.5\nbirch,9.5\nlarch,1.25\nelm,9.75\noak,\n"))
    rows = app.get_panel(RowsView)
    header = rows.table.horizontalHeader()
    for expected in ([2, 0, 1, 3, 4], [3, 1, 0, 2, 4]):
        app.click_widget(header.viewport(), QPoint(header.sectionViewportPosition(4) + 15, 5))
        assert list(rows.table.row_indices) == expected
    QTest.keyClicks(rows.search_edit, "RCH")
    app.press_key(rows.search_edit, Qt.Key.Key_Return)
    assert list(rows.table.row_indices) == [1, 2]
    app.press_key(rows.table, Qt.Key.Key_A, CONTROL)
    app.press_key(rows.table, Qt.Key.Key_C, CONTROL)
    assert [line.split("\t")[:2] for line in QApplication.clipboard().text().splitlines()[1:]] == [
        ["birch", "9.5"],
        ["larch", "1.25"],
    ]


def test_names_appear_in_views_and_exports_and_are_not_lost(app):
    source = app.write_file("blobs.csv", BLOBS)
    app.open_file(source)
    rename_cluster(app, 0, "<b>Big</b>")
    assert "<b>Big</b>" in app.get_panel(SummaryPanel).legend.item(0).text()
    assert app.get_panel(CentersView).table.cell_model.get_cell(0, 0).text == "<b>Big</b>"
    assert "<b>Big</b>" in {row["cluster_name"] for row in app.export_rows()}
    app.trigger_command("report", app.directory / "report.html")
    assert "&lt;b&gt;Big" in (app.directory / "report.html").read_text(encoding="utf-8")
    before, app.message_box_response = app.state.result, StandardButton.Cancel
    app.window.close()
    app.open_file(source)
    assert len(app.message_box_texts) == 2
    assert app.window.isVisible()
    assert app.state.result is before

    app.message_box_response, app.file_dialog_path = StandardButton.Save, app.directory / "work.sargent"
    app.window.close()
    app.wait_until(app.window.isHidden)
    app.open_window()
    source.rename(moved := app.directory / "moved.csv")
    app.message_box_response = StandardButton.No
    app.open_file(app.directory / "work.sargent")
    assert "blobs.csv" in app.banner_text
    app.message_box_response, app.file_dialog_path = StandardButton.Yes, moved
    app.window.open_path(app.directory / "work.sargent")
    app.wait_until_idle()
    assert app.state.review.names == {0: "<b>Big</b>"}
    assert not app.state.has_unsaved_changes
    np.testing.assert_array_equal(app.state.result.labels, before.labels)
    app.assert_views_consistent()


def test_the_source_is_overwritten_only_with_consent(app):
    source = app.write_file("blobs.csv", BLOBS)
    original = source.read_bytes()
    app.open_file(source)
    app.message_box_response = StandardButton.No
    app.trigger_command("export", source)
    assert source.read_bytes() == original
    app.message_box_response = StandardButton.Yes
    app.trigger_command("export", source)
    assert b"outlier_score" in source.read_bytes()


def test_choose_k_compare_and_restore(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    first, k_view = app.state.result, app.get_panel(CompareView).k_curves
    assert len(k_view.plots[2].curve_item.getData()[0]) > 3
    app.click_widget(
        k_view.plots[0].viewport(),
        app.map_to_viewport(k_view.plots[0], 5.2, k_view.plots[0].view_box.viewRect().center().y()),
    )
    assert app.state.result.k == 5
    compare = app.get_panel(CompareView)
    app.click_row(compare.table, 1)
    assert "agree" in compare.run_pair.agreement_label.text()
    assert [len(set(plot.displayed_scene.points.labels)) for plot in compare.run_pair.plots] == [5, 3]
    app.click_widget(compare.run_pair.select_differing_button)
    assert 0 < app.state.selection.selected_count < 300
    app.click_widget(compare.restore_button)
    assert app.state.result is first
    assert app.get_panel(MethodPanel).auto_k_check_box.isChecked()
    app.click_widget(compare.try_all_button)
    titles = [compare.table.cell_model.get_cell(index, 0).text for index in range(compare.table.cell_model.row_count)]
    assert any("M(" in title for title in titles)
    assert any("learning" in title.lower() for title in titles)
    assert "x1" in app.get_panel(EquationsView).text_edit.toPlainText()


def test_the_copied_command_gives_the_same_table(app):
    app.open_file(app.write_file("my blobs.csv", BLOBS))
    app.select_value(app.get_panel(MethodPanel).parameter_controls["distance"], "m-phi")
    app.trigger_command("select_flagged")
    app.trigger_command("exclude_selected")
    app.trigger_command("copy_command")
    assert main([*shlex.split(QApplication.clipboard().text())[1:], "-o", str(app.directory / "again.csv")]) == 0
    app.export_rows()
    assert (app.directory / "again.csv").read_bytes() == (app.directory / "exported.csv").read_bytes()


def test_apply_labels_another_file(app, monkeypatch):
    source = app.write_file("blobs.csv", BLOBS)
    app.open_file(source)
    monkeypatch.setattr("sargentgui.dialogs.files.prompt_open_path", lambda *_: source)
    assert [int(row["cluster"]) - 1 for row in app.export_rows("apply")] == app.state.result.labels.tolist()
    assert "600 of 600 rows" in app.banner_text


def test_every_plot_saves_as_png_and_svg(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    app.get_panel(CompareView)
    plots = [plot for plot in app.window.findChildren(BasePlot) if plot.isVisible()]
    assert len(plots) == 6
    for plot in plots:
        for name in ("plot.png", "plot.svg"):
            app.file_dialog_path = app.directory / name
            plot.create_context_menu().actions()[0].trigger()
            app.wait_until_idle()
        image = QImage(str(app.directory / "plot.png"))
        assert image.size() == plot.size() * 2
        assert len(set(bytes(image.constBits()))) > 20
        assert QSvgRenderer(str(app.directory / "plot.svg")).isValid()


def test_against_the_outlier_score_the_rings_are_the_points_over_the_threshold(app):
    app.open_file(app.write_file("blobs.csv", BLOBS))
    view = app.get_panel(SimilarityView)
    app.select_value(view.mode_combo, "score")
    for threshold in (1.0, 0.5):
        app.workspace.review_controller.set_threshold(threshold)
        app.wait_until_idle()
        points, rings = view.plot.displayed_scene.points, view.plot.displayed_scene.outlier_points
        assert len(rings.row_indices) >= 3
        np.testing.assert_array_equal(points.row_indices[points.y > threshold], rings.row_indices)
    app.assert_views_consistent()
