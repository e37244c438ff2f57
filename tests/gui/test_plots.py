"""The map's axes and colors, the neighbor map, applied rows and the manual."""

import re

import numpy as np
import pytest
from PySide6.QtCore import Qt, QUrl

from sargent.analysis.settings import Settings
from sargent.analysis.visualization.plot_data import Points
from sargent.analysis.visualization.variables import (
    LEADING_COMPONENTS,
    NEIGHBOR_AXES,
    OUTLIER_SCORE,
    ROW_ORDER,
    Variable,
)
from sargent.datasets.spec import DatasetSpec
from sargent.tables.table import build_table_from_arrays
from sargentgui.dialogs.manual import ManualDialog
from sargentgui.plotting.centers import BADGE_RADIUS_PX, lay_out_badges
from sargentgui.plotting.raster import Viewport
from sargentgui.plotting.scene import MAX_RING_COUNT, select_ringed_points
from sargentgui.views.applied_rows import AppliedRowsView
from sargentgui.views.cluster_map import ClusterMapView
from sargentgui.views.rows import RowsView
from sargentgui.views.similarity import SimilarityView
from sargentgui.views.time_view import TimeView
from sargentgui.widgets.controls import elide_clauses


def write_customers(app, file_name="customers.csv", row_count=240, seed=0):
    rng = np.random.default_rng(seed)
    lines = ["born,spend,visits,plan <b>,joined"]
    for index in range(row_count):
        group = index % 2
        born, spend, visits = rng.normal([1950 + 40 * group, 100 + 400 * group, 5], [4, 20, 1])
        joined = np.datetime64("2012-01-01") + np.timedelta64(int(rng.integers(900)), "D")
        lines.append(f"{born:.0f},{spend:.2f},{visits:.2f},{('basic', 'gold')[group]},{joined if index else ''}")
    return app.write_file(file_name, "\n".join(lines))


def get_tick_labels(plot, side):
    axis = plot.plotItem.getAxis(side)
    return axis.tickStrings(axis.tickValues(*axis.range, 400)[0][1], 1, 1)


def test_axes_show_source_columns_as_the_file_has_them(app):
    app.open_file(write_customers(app))
    view = app.get_panel(ClusterMapView)
    assert not any("=" in view.x_axis_combo.itemText(index) for index in range(view.x_axis_combo.count()))
    assert re.search(r"Across: .*spend [+-].*plan <b> 0\.9", view.caption.text())

    app.select_value(view.x_axis_combo, Variable("column", "born"))
    app.select_value(view.y_axis_combo, Variable("column", "plan <b>"))
    assert "1960" in get_tick_labels(view.plot, "bottom")
    assert get_tick_labels(view.plot, "left") == ["basic", "gold"]
    points = view.plot.displayed_scene.points
    np.testing.assert_array_equal(points.x, app.state.result.table.get_column("born").values)
    np.testing.assert_array_equal(points.y.round(), np.arange(240) % 2)

    app.select_value(view.x_axis_combo, Variable("column", "joined"))
    assert {"2013", "2013-01"} & set(get_tick_labels(view.plot, "bottom"))
    assert "1 row with no value" in view.caption.text()

    app.select_value(view.x_axis_combo, ROW_ORDER)
    app.select_value(view.y_axis_combo, OUTLIER_SCORE)
    np.testing.assert_array_equal(view.plot.displayed_scene.points.y, app.state.result.outlier_score)
    app.trigger_command("run")
    assert (view.x_axis_combo.get_value(), view.y_axis_combo.get_value()) == (ROW_ORDER, OUTLIER_SCORE)
    app.press_key(view.plot, Qt.Key.Key_Return)
    assert app.state.selection.selected_count == 240
    app.assert_views_consistent()


def test_colors_follow_a_column_and_have_a_key(app):
    app.open_file(write_customers(app))
    view = app.get_panel(ClusterMapView)
    app.select_value(view.color_combo, Variable("column", "plan <b>"))
    scene = view.plot.displayed_scene
    assert scene.color_key.labels == ("basic", "gold")
    np.testing.assert_array_equal(scene.points.labels, np.arange(240) % 2)

    app.select_value(view.color_combo, Variable("column", "joined"))
    scene = view.plot.displayed_scene
    assert scene.color_key.is_ramp and "2012-01" in scene.color_key.labels[0]
    assert scene.points.labels[0] == scene.color_key.color_count
    days = app.state.result.table.get_column("joined").get_epoch_days()[1:]
    assert (np.diff(scene.points.labels[1:][days.argsort()]) >= 0).all()
    assert not view.plot.grab().isNull()


def test_the_neighbor_map_forms_by_default_on_wide_data_and_is_exported(app):
    X = np.random.default_rng(0).normal(size=(600, 12)) + 8 * np.eye(12)[np.arange(600) % 12]
    view, drawn_positions = app.get_panel(ClusterMapView), set()
    view.plot.frame_rendered.connect(lambda: drawn_positions.add(view.plot.displayed_scene.points.x.tobytes()))
    table = build_table_from_arrays("wide", {f"m{index}": column for index, column in enumerate(X.T)})
    app.load_table(table, Settings(method="kmeans", k=12))
    assert view.x_axis_combo.get_value() == NEIGHBOR_AXES[0] and "islands" in view.caption.text()
    assert len(drawn_positions) > 3
    points = view.plot.displayed_scene.points
    assert np.isfinite(points.x).all()
    app.click_widget(view.plot.viewport(), app.get_row_position(view.plot, 7))
    assert app.state.result.labels[app.state.selection.current_row] == app.state.result.labels[7]

    exported = app.export_rows("export_map")
    for name, values in (("map_x", points.x), ("map_y", points.y)):
        assert np.corrcoef([float(row[name]) for row in exported], values)[0, 1] == pytest.approx(1)
    app.select_value(view.x_axis_combo, LEADING_COMPONENTS[1])
    assert view.y_axis_combo.get_value() == LEADING_COMPONENTS[0]
    app.assert_views_consistent()


def test_a_badge_does_not_cover_a_small_cluster(app):
    rng = np.random.default_rng(0)
    x, y = np.vstack([rng.normal(0, 1, (200, 2)), rng.normal(5, 0.02, (30, 2))]).T
    app.load_table(build_table_from_arrays("two", {"a": x, "b": y}), Settings(method="kmeans", k=2))
    view = app.get_panel(ClusterMapView)
    view_box = view.plot.view_box
    lines = lay_out_badges(view._frame.markers, view_box.childGroup.sceneTransform(), view_box.sceneBoundingRect())
    assert lines[0].length() == 0 and lines[1].length() > 1.5 * BADGE_RADIUS_PX
    assert view_box.sceneBoundingRect().contains(lines[1].p2())


def test_applied_rows_are_drawn_where_the_same_fitted_rows_are(app):
    path = write_customers(app)
    app.open_file(path)
    map_view, similarity_view = app.get_panel(ClusterMapView), app.get_panel(SimilarityView)
    app.apply_to_file(app.write_file("new.csv", "\n".join(path.read_text().splitlines()[:21])))
    for view in (map_view, similarity_view):
        scene = view.plot.displayed_scene
        for name in ("x", "y", "labels"):
            np.testing.assert_allclose(getattr(scene.points, name), getattr(scene.faded_points, name)[:20], atol=1e-9)
        assert "20 rows of new.csv" in view.caption.text()
    app.trigger_command("hide_applied")
    assert map_view.plot.displayed_scene.faded_points is None

    app.apply_to_file(path)
    app.open_file(app.write_file("boxes.csv", DatasetSpec("boxes", rows=100)))
    assert map_view.plot.displayed_scene.faded_points is similarity_view.plot.displayed_scene.faded_points is None


def test_applied_rows_are_selected_in_the_plots_and_listed(app):
    app.open_file(write_customers(app))
    app.apply_to_file(write_customers(app, "new.csv", 30, seed=1))
    view, plot, selection = (
        app.get_panel(AppliedRowsView),
        app.get_panel(ClusterMapView).plot,
        app.state.applied_selection,
    )
    assert view.isVisible() and sorted(view.table.row_indices) == list(range(30))
    app.click_widget(plot.viewport(), app.get_row_position(plot, 7))
    assert (selection.current_row, app.state.selection.selected_count) == (7, 0)
    assert plot.format_row_tooltip(7).startswith("new row 8 · Cluster")
    app.click_row(view.table, 0)
    assert plot.displayed_scene.selected_points.row_indices.tolist() == [app.state.applied_rows.outlier_scores.argmax()]

    app.trigger_command("time_view")
    time_plot = app.get_panel(TimeView).plot
    assert np.unique(time_plot.displayed_scene.points.row_indices).tolist() == list(range(30))
    app.press_key(time_plot, Qt.Key.Key_Return)
    assert "29 selected rows" in view.caption.text()  # The first row has no date.
    app.click_widget(view.hide_button)
    assert not view.isVisible() and app.window.findChild(RowsView).isVisible()
    app.assert_views_consistent()


def test_only_the_highest_scores_in_view_get_a_ring():
    row_indices = np.arange(1000)
    points = Points(row_indices / 10, np.ones(1000), row_indices, np.zeros(1000, np.int32))
    ringed = select_ringed_points(points, row_indices / 100, Viewport(0.0, 0.0, 1.0, 1.0, 50, 50))
    assert sorted(ringed.row_indices) == list(range(500 - MAX_RING_COUNT, 500))


def test_the_manual_opens_follows_links_and_is_searched(app):
    assert not any(action.icon().isNull() for action in app.window.action_registry.toolbar.actions() if action.text())
    app.trigger_command("manual")
    dialog = app.window.findChild(ManualDialog)
    assert dialog.isVisible() and dialog.browser.source().fileName() == "first-analysis.md"
    dialog.browser.anchorClicked.emit(QUrl("plots.md#the-live-run"))
    assert dialog.browser.source().fileName() == "plots.md" and dialog.browser.verticalScrollBar().value() > 0
    dialog.search_edit.setText("sample_weight")
    assert dialog.browser.textCursor().selectedText() == "sample_weight"
    dialog.close()


def test_an_elided_list_of_loadings_is_always_its_beginning(app):
    text, metrics = "kind 0.97, bearing_temperature +0.72, flow -0.64", app.window.fontMetrics()
    for width in range(30, metrics.horizontalAdvance(text), 7):
        elided = elide_clauses(text, metrics, width, Qt.TextElideMode.ElideMiddle)
        assert elided.endswith("…") and text.startswith(elided.removesuffix("…"))
