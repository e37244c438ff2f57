"""The Clusters tab, and the filter of the Rows tab."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from sargent.analysis.settings import Settings
from sargent.preprocessing.options import PreprocessingOptions
from sargentgui.views.profiles import ProfilesView
from sargentgui.views.rows import RowsView


@pytest.fixture
def view(app, shops):
    roles = {"kind": "ignored", "owner": "ignored"}
    app.load_table(shops, Settings(PreprocessingOptions(roles), method="kmeans", k=3))
    app.wait_until_idle()
    view = app.get_panel(ProfilesView)
    app.wait_until_idle()
    return view


def list_group_titles(view):
    model = view.grid.model()
    return [model.headerData(column, Qt.Orientation.Horizontal) for column in range(model.columnCount())]


def test_columns_are_ranked_and_those_that_are_not_features_are_marked(app, view):
    model = view.grid.driver_model
    names = [driver.name for driver in model.drivers]
    assert set(names[:3]) == {"sales", "area", "kind"} and names[3:] == ["owner"]
    assert list_group_titles(view) == ["All rows", "Cluster 1", "Cluster 2", "Cluster 3"]
    row = names.index("kind")
    assert "not a feature" in model.headerData(row, Qt.Orientation.Vertical, Qt.ItemDataRole.ToolTipRole)
    assert [model.index(row, column).data().split(":")[0] for column in (1, 2, 3)] == ["kiosk", "barn", "mall"]
    QTest.keyClicks(view.grid, "ow")
    assert view.grid.currentIndex().row() == names.index("owner")
    app.press_key(view.grid, Qt.Key.Key_C, Qt.KeyboardModifier.ControlModifier)
    assert QApplication.clipboard().text().splitlines()[0] == "Column\tAll rows\tCluster 1\tCluster 2\tCluster 3"


def test_the_current_card_expands_to_its_rule(app, view):
    app.click_widget(view.table.viewport(), view.table.visualRect(view.table.model().index(1, 0)).center())
    assert view.table.rowHeight(1) > view.table.rowHeight(0)
    assert "100% of this cluster" in view.table.get_card(1).rule
    app.press_key(view.table, Qt.Key.Key_Down)
    assert view.table.rowHeight(2) > view.table.rowHeight(1) == view.table.rowHeight(0)


def test_the_other_cards_shrink_to_stay_in_view(app, view):
    cards = view.table
    cards.setCurrentIndex(cards.model().index(0, 0))
    cards.setFixedHeight(cards.rowHeight(0) + 3 * cards.fontMetrics().height() + 8)
    app.wait_until_idle()
    assert sum(map(cards.rowHeight, range(3))) <= cards.viewport().height() and cards.get_detail_level(0) == 2


def test_the_grid_lists_only_the_columns_that_are_searched_for(view):
    names = [driver.name for driver in view.grid.driver_model.drivers]
    QTest.keyClicks(view.column_edit, "OWN")
    assert [name for row, name in enumerate(names) if not view.grid.isRowHidden(row)] == ["owner"]


def test_cards_wrap_long_names_and_expand_when_there_is_room(app, view):
    height = view.table.rowHeight(0)
    app.workspace.review_controller.rename_cluster(0, "small shops " * 16)
    assert view.table.rowHeight(0) > height and view.table.get_detail_level(2) < 2
    app.workspace.review_controller.undo_stack.undo()
    app.click_widget(app.workspace.enlarge_button)
    assert [view.table.get_detail_level(row) for row in range(3)] == [2, 2, 2]


def test_the_matches_of_a_filter_are_confirmed_at_once(app, view):
    rows = app.get_panel(RowsView)
    rows.search_edit.setText("kind = mall")
    app.wait_until_idle()
    app.click_widget(rows.confirm_button)
    assert app.state.review.verdicts == dict.fromkeys(rows.table.row_indices.tolist(), "confirmed") != {}
    assert rows.table.cell_model.get_cell(0, 2).text.startswith("confirmed")


def test_suggested_names_keep_the_users_own_and_can_be_undone_after_a_rerun(app, view):
    review_controller = app.workspace.review_controller
    review_controller.rename_cluster(0, "Kiosks")
    app.click_widget(view.suggested_names_button)
    names = dict(app.state.review.names)
    assert names[0] == "Kiosks" and "High area" in names[1] and "High sales" in names[2]
    assert list_group_titles(view)[1:] == [f"{cluster + 1}: {names[cluster]}" for cluster in range(3)]
    app.controller.update_settings(seed=5)
    app.wait_until_idle()
    app.trigger_command("undo")
    assert app.state.review.names == {0: "Kiosks"}
    app.trigger_command("redo")
    assert app.state.review.names == names


def test_a_selection_is_compared_with_the_rest(app, view, shops):
    codes, owners = shops.get_column("owner").get_categories()
    app.state.selection.select_mask(codes == owners.index("north"))
    app.wait_until_idle()
    assert list_group_titles(view) == ["All rows", "Selection", "The rest"]
    assert view.grid.driver_model.drivers[0].name == "owner"
    app.assert_views_consistent()
    app.click_widget(view.selection_check_box)
    app.wait_until_idle()
    assert len(list_group_titles(view)) == 4


def test_a_filter_lists_and_selects_its_matches(app, view, shops):
    rows = app.get_panel(RowsView)
    QTest.keyClicks(rows.search_edit, "area > 100 and cluster != 2")
    app.wait_until_idle()
    expected = (shops.get_column("area").values > 100) & (app.state.result.labels != 1)
    assert 5 < expected.sum() < 30 and np.array_equal(app.state.selection.mask, expected)
    assert np.array_equal(rows.table.row_indices, np.flatnonzero(expected))
    QTest.keyClicks(rows.search_edit, " or area = wide")
    app.wait_until_idle()
    assert "is not a value" in rows.table.placeholder and not rows.table.cell_model.row_count
    rows.search_edit.clear()
    assert not app.state.selection.selected_count
