"""Every view at every step of the timeline, the examples and the table of centers."""

import csv

import numpy as np
import pytest
from PySide6.QtCore import QTimer

from sargent.analysis.experiments import EXAMPLES
from sargent.analysis.settings import Settings
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.tables.table import build_table_from_arrays
from sargentgui.panels.summary import SummaryPanel
from sargentgui.panels.timeline import TimelinePanel
from sargentgui.views.centers import CentersView
from sargentgui.views.cluster_map import ClusterMapView
from sargentgui.views.similarity import SimilarityView


def open_example(app, title):
    app.workspace.open_commands.open_experiment(title)
    app.wait_until_idle()


def seek_step(app, step_index):
    app.controller.playback.seek_step(step_index)
    app.wait_until_idle()


@pytest.mark.parametrize("title", ["Two moons: Euclidean", "Two boxes: overlapping"])
def test_all_views_agree_at_every_step(app, title):
    open_example(app, title)
    app.get_panel(CentersView)
    plot, metrics_label = app.get_panel(SimilarityView).plot, app.get_panel(SummaryPanel).metrics_label
    drawn_similarities, accuracies = set(), set()
    for step_index in range(len(app.state.timeline.steps)):
        seek_step(app, step_index)
        app.assert_views_consistent()
        drawn_similarities.add(plot.displayed_scene.points.x.tobytes())
        accuracies.add(metrics_label.text().partition("accuracy")[2])
    assert len(drawn_similarities) > 2 and len(accuracies) > 1


def test_the_first_epoch_shows_its_starts_weights_and_speeds(app):
    open_example(app, "Two boxes: well separated")
    centers, similarity = app.get_panel(CentersView), app.get_panel(SimilarityView)
    app.select_value(centers.mode_combo, "weights")
    app.select_value(similarity.mode_combo, "speed")
    weights = set()
    for step_index in (1, 2, app.controller.playback.last_step_index):
        seek_step(app, step_index)
        weights.add(centers.table.cell_model.get_cell(0, 3).text)
        points, mapping = similarity.plot.displayed_scene.points, app.state.timeline.get_label_mapping(step_index)
        np.testing.assert_array_equal(points.labels, mapping[(points.y > points.x).astype(int)])
        assert "Arrows" in app.get_panel(ClusterMapView).caption.text()
    assert len(weights) > 1 and len(app.state.timeline.restart_indices) == 16
    seek_step(app, 0)
    app.assert_views_consistent()


def test_examples_on_the_same_data_keep_their_runs(app):
    first, second = list(EXAMPLES)[:2]
    for title in (first, second):
        open_example(app, title)
        assert app.banner_text == EXAMPLES[title].explanation
    assert [run.result.settings for run in app.state.run_history] == [
        EXAMPLES[first].settings,
        EXAMPLES[second].settings,
    ]
    open_example(app, "Two boxes: touching")
    assert len(app.state.run_history) == 1


def test_colors_hold_through_restarts_which_the_curve_marks(app):
    rng = np.random.default_rng(0)
    x, y = (rng.normal(0, 0.22, (25, 30, 2)) + np.indices((5, 5)).reshape(2, 25).T[:, None]).reshape(-1, 2).T
    app.load_table(build_table_from_arrays("grid", {"a": x, "b": y}), Settings(method="kmeans", k=25))
    timeline = app.state.timeline
    assert timeline.restart_indices
    assert app.get_panel(TimelinePanel).restart_item.xData[::2].tolist() == timeline.restart_indices
    for step_index in timeline.restart_indices:
        assert np.mean(timeline.compute_labels(step_index - 1) == timeline.compute_labels(step_index)) > 0.75


def test_playback_speed_and_the_centers_of_every_step(app):
    table = generate_dataset(DatasetSpec("moons", 200))
    app.load_table(table, Settings(method="kmeans", k=2, init="first"))
    playback, step_count = app.controller.playback, len(app.state.timeline.steps)
    intervals = []
    for speed in (1.0, 0.25):
        app.select_value(app.get_panel(TimelinePanel).speed_combo, speed)
        playback.start_playback()
        intervals.append(playback.findChild(QTimer).interval())
    assert intervals[1] == pytest.approx(4 * intervals[0], abs=4)

    view = app.get_panel(CentersView)
    app.select_value(view.mode_combo, "history")
    assert view.table.cell_model.row_count == 2 * step_count
    view.table.activated.emit(view.table.cell_model.index(2, 0))
    assert app.state.step_index == 1
    app.file_dialog_path = app.directory / "centers.csv"
    app.click_widget(view.export_button)
    with app.file_dialog_path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [int(row["step"]) for row in rows] == np.repeat(np.arange(1, step_count + 1), 2).tolist()
    names = app.state.result.features.preprocessor.column_names
    np.testing.assert_allclose([[float(row[name]) for name in names] for row in rows[-2:]], app.state.result.centers)
