"""Flags are reviewed by cause, and each view of a flagged row tells the same story."""

import numpy as np
import pytest
from PySide6.QtCore import Qt

from sargent.tables.table import build_table_from_arrays
from sargentgui.panels.summary import SummaryPanel
from sargentgui.views.cell_plot import CellPlotView
from sargentgui.views.outliers import OutliersView
from sargentgui.views.row_detail import RowDetailView
from sargentgui.views.rows import RowsView
from sargentgui.views.similarity import SimilarityView

ZERO_ROWS, SCALED_ROWS = [50, 350, 650, 950], [100, 700]


@pytest.fixture
def view(app):
    """The Outliers tab of a table in which depth follows length, apart from two kinds of error."""
    rng = np.random.default_rng(0)
    length = rng.uniform(4, 6, 1200) + 5 * (np.arange(1200) % 2)
    width, depth = length + rng.normal(0, 0.03, 1200), 0.6 * length + rng.normal(0, 0.03, 1200)
    depth[ZERO_ROWS] = 0
    width[SCALED_ROWS] *= 10
    lines = [",".join(f"{value:.2f}" for value in row) for row in zip(length, width, depth, strict=True)]
    app.open_file(app.write_file("stones.csv", "\n".join(["length,width,depth", *lines, lines[0]])))
    return app.get_panel(OutliersView)


def test_a_cause_is_selected_confirmed_dismissed_and_excluded_as_a_group(app, view):
    assert "6 rows to check, from 2 causes" in app.get_panel(SummaryPanel).headline_label.text()
    app.click_row(view.cause_table, 1)
    assert view.cause_table.cell_model.get_cell(1, 0).text == "depth is 0"
    assert np.flatnonzero(app.state.selection.mask).tolist() == sorted(view.table.row_indices) == ZERO_ROWS
    app.press_key(view.cause_table, Qt.Key.Key_C)
    app.click_widget(view.dismiss_button)
    assert app.state.review.verdicts == dict.fromkeys(ZERO_ROWS, "confirmed") | dict.fromkeys(SCALED_ROWS, "dismissed")
    app.trigger_command("undo")
    app.press_key(view.cause_table, Qt.Key.Key_Up)
    app.click_widget(view.exclude_button)
    assert app.state.result.settings.preprocessing.excluded_rows == set(ZERO_ROWS)
    assert np.flatnonzero(app.state.outlier_mask).tolist() == SCALED_ROWS
    app.assert_views_consistent()


def test_the_headline_and_the_buttons_count_what_is_left_to_check(app, view):
    summary, rows = app.get_panel(SummaryPanel), app.get_panel(RowsView)
    app.state.selection.select_rows(np.array([*ZERO_ROWS, 0]))
    app.click_widget(rows.confirm_button)
    assert summary.headline_label.text().endswith("2 of 6 rows left to check")
    assert summary.status_label.text() == "5 confirmed as wrong · 5 selected · Rings: outliers"
    assert not rows.confirm_button.isEnabled() and rows.dismiss_button.text() == "Dismiss 5"
    app.state.selection.select_rows(np.array(ZERO_ROWS + SCALED_ROWS))
    assert rows.confirm_button.text() == "Confirm 2"
    app.click_widget(rows.confirm_button)
    assert summary.headline_label.text().endswith("6 rows checked, none left")
    app.trigger_command("undo")
    assert rows.confirm_button.isEnabled()


def test_space_confirms_one_cause_after_another(app, view):
    app.click_row(view.cause_table, 1)
    view.confirm_button.setFocus()
    for _ in range(2):
        app.press_key(app.window.focusWidget(), Qt.Key.Key_Space)
    assert app.state.review.verdicts == dict.fromkeys(ZERO_ROWS + SCALED_ROWS, "confirmed")


def test_the_rows_tab_marks_the_faulty_cell(app, view):
    rows = app.get_panel(RowsView)
    rows.search_edit.setText("depth = 0")
    app.wait_until_idle()

    def list_marked_columns():
        model = rows.table.cell_model
        return [
            name
            for column, name in enumerate(model.headers)
            if model.get_cell(0, column).tooltip.startswith("depth is 0")
        ]

    list_marked_columns()
    app.wait_until_idle()
    assert list_marked_columns() == ["depth"]
    app.workspace.review_controller.set_threshold(1e9)
    assert list_marked_columns() == []


def test_a_metric_is_displayed_whole_or_not_at_all(app, view):
    label = app.get_panel(SummaryPanel).metrics_label
    assert label.get_displayed_text().endswith(" of 1") and "overlap" in label.toolTip()
    label.setFixedWidth(label.fontMetrics().horizontalAdvance("silhouette 0."))
    assert label.get_displayed_text() == ""


def test_a_flag_shows_its_cell_against_a_predictor_and_the_detail_agrees(app, view):
    cell_plot, detail = app.get_panel(CellPlotView), app.get_panel(RowDetailView)
    assert not cell_plot.isVisible()
    app.click_row(view.cause_table, 1)
    assert cell_plot.isVisible()
    assert cell_plot.plot.plotItem.getAxis("left").labelText == "depth"
    assert cell_plot.plot.plotItem.getAxis("bottom").labelText in ("length", "width")
    selected_points = cell_plot.plot.displayed_scene.selected_points
    assert (sorted(selected_points.row_indices), selected_points.y.tolist()) == (ZERO_ROWS, [0] * 4)
    assert cell_plot.plot.rect().contains(app.get_row_position(cell_plot.plot, app.state.selection.current_row))
    assert detail.table.cell_model.get_cell(0, 0).text == "▸ depth"
    assert detail.reason_label.text().startswith("depth is 0")
    assert detail.caption.text().endswith("apart from depth.")
    app.click_widget(cell_plot.close_button)
    assert app.get_panel(SimilarityView).isVisible()
    app.click_row(view.table, 1)
    assert cell_plot.isVisible()
    app.get_panel(RowsView)
    assert not cell_plot.isVisible()
    app.assert_views_consistent()


def test_the_rarity_ranking_lists_rows_and_flags_nothing(app, view):
    outlier_mask, description = app.state.outlier_mask, view.ranking_label.text()
    app.select_value(view.ranking_combo, "rarity")
    scores = app.state.result.rarity_score
    np.testing.assert_array_equal(scores[view.table.row_indices], np.sort(scores)[::-1][:200])
    assert view.ranking_label.text() != description
    assert not view.cause_table.isVisible()
    assert app.state.outlier_mask is outlier_mask
    app.assert_views_consistent()


def test_duplicate_rows_are_selected_from_their_diagnostic(app, view):
    app.trigger_action("select-duplicates")
    assert app.state.selection.mask[1200]
    assert not app.state.selection.mask[0]


def test_with_a_reference_period_the_groups_are_episodes(app):
    pressure, flow = np.random.default_rng(0).normal(size=(2, 600))
    pressure[400:450] += 15
    app.load_table(build_table_from_arrays("log", {"pressure": pressure, "flow": flow}))
    app.controller.update_preprocessing(reference_rows=frozenset(range(200)))
    view = app.get_panel(OutliersView)
    app.click_row(view.cause_table, 1)
    assert view.cause_table.cell_model.headers[0] == "Episode"
    assert view.current_cause.description.startswith("Rows 401–4")
    assert view.current_cause.column == "pressure"
    assert "row 401 to 4" in app.get_panel(SummaryPanel).headline_label.text()
    assert app.state.selection.mask[400:450].all()
    assert app.state.list_unsaved_changes() == ["reference period"]
    app.assert_views_consistent()
