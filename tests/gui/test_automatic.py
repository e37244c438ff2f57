"""The automatic choice is shown as it is made, explained, and one click from its alternatives."""

import threading

import numpy as np
import pytest

import sargent.analysis.searching
from sargent.analysis.settings import Settings
from sargent.compute.progress import raise_if_cancelled
from sargent.tables.table import build_table_from_arrays
from sargentgui.panels.method import MethodPanel
from sargentgui.panels.preprocessing import PreprocessingPanel
from sargentgui.panels.suggestions import SuggestionsPanel
from sargentgui.panels.summary import SummaryPanel
from sargentgui.views.cluster_map import ClusterMapView
from sargentgui.views.compare import CompareView
from sargentgui.views.profiles import ProfilesView


@pytest.fixture
def nested_table():
    """Two distant pairs of clusters."""
    rng = np.random.default_rng(0)
    centers = np.array([[0, 0], [0, 8], [40, 40], [48, 40]])
    X = np.repeat(centers, 100, axis=0) + rng.normal(size=(400, 2))
    return build_table_from_arrays("pairs", {"x": X[:, 0], "y": X[:, 1]})


def test_the_choice_is_automatic_explained_and_rated(app, nested_table):
    app.load_table(nested_table)
    summary, result = app.get_panel(SummaryPanel), app.state.result
    assert app.get_panel(MethodPanel).method_combo.currentText() == "Automatic: k-means"
    assert app.get_panel(PreprocessingPanel).scale_combo.currentText().startswith("Automatic: ")
    assert summary.headline_label.text().startswith("4 clusters, well separated")
    assert summary.reason_label.text() == result.choice_reason.message
    cards = app.get_panel(ProfilesView).table
    assert [cards.get_card(cluster).rating for cluster in range(4)] == ["clear gap · stable (1.00)"] * 4
    curves = app.get_panel(CompareView).k_curves
    k_values, inertia = curves.plots[0].curve_item.getData()
    assert inertia[k_values == 4] < inertia[k_values == 3] / 4
    for plot in curves.plots[1:]:
        k_values, scores = plot.curve_item.getData()
        assert scores[k_values == 4] > scores[k_values == 8]


def test_an_alternative_is_one_click_away_and_so_is_the_way_back(app, nested_table):
    app.load_table(nested_table)
    result, suggestions, compare = app.state.result, app.get_panel(SuggestionsPanel), app.get_panel(CompareView)
    assert compare.entries == [app.state.current_run, *result.alternatives]
    app.click_row(compare.table, 1)
    assert [len(set(plot.displayed_scene.points.labels)) for plot in compare.run_pair.plots] == [4, 2]
    assert app.state.result is result
    button = suggestions.alternative_buttons[0]
    assert button.text() == "2 broad groups" and "Fewer, larger clusters" in button.toolTip()
    app.click_widget(button)
    assert app.state.result.k == 2
    assert len(compare.entries) == 1 + len(result.alternatives)
    app.assert_views_consistent()
    assert button.text() == "Back to 4 clusters"
    app.click_widget(button)
    assert (app.state.result, app.state.settings) == (result, Settings())


def test_a_first_clustering_is_drawn_during_the_search_and_stop_keeps_it(app, nested_table, monkeypatch):
    def block_search(*_):
        while not threading.Event().wait(0.002):
            raise_if_cancelled()

    app.wait_until_idle()
    monkeypatch.setattr(sargent.analysis.searching, "iterate_candidates", block_search)
    app.controller.open_table(lambda: (nested_table, Settings()))
    plot, headline = app.get_panel(ClusterMapView).plot, app.get_panel(SummaryPanel).headline_label
    app.wait_until(lambda: plot.displayed_scene is not None and headline.text().startswith("Searching"))
    assert app.state.result is None
    assert len(set(plot.displayed_scene.points.labels)) > 1
    app.trigger_command("stop")
    assert app.state.result.is_stopped
    app.assert_views_consistent()
