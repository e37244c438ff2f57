"""Ticks, and the thinning of a long time series."""

import numpy as np
import pytest

from sargent.analysis.run import Run, analyze
from sargent.analysis.settings import Settings
from sargent.analysis.visualization.cluster_map import build_map_data
from sargent.analysis.visualization.plot_data import Axis
from sargent.analysis.visualization.projection import build_default_projection
from sargent.analysis.visualization.ticks import compute_ticks
from sargent.analysis.visualization.time_plot import _thin_rows
from sargent.analysis.visualization.timeline import Timeline
from sargent.analysis.visualization.variables import NEIGHBOR_AXES
from sargent.preprocessing.options import PreprocessingOptions

DAY = float(np.datetime64("2020-02-08").astype(np.int64))


@pytest.mark.parametrize(
    ("style", "low", "high", "expected"),
    [
        ("integer", 1893, 1996, ["1900", "1950"]),
        ("integer", -0.3, 2.3, ["0", "1", "2"]),
        ("number", -4.5, 4.5, ["-4", "-2", "0", "2", "4"]),
        ("number", 0, 120_000, ["0", "50,000", "100,000"]),
        ("number", -0.11, 0.21, ["-0.1", "0", "0.1", "0.2"]),
        ("number", 1000.0101, 1000.0139, ["1000.011", "1000.012", "1000.013"]),
        ("date", DAY, DAY + 1_200, ["2021", "2022", "2023"]),
        ("date", DAY, DAY + 100, ["2020-03", "2020-04", "2020-05"]),
        ("date", DAY + 0.4, DAY + 1.6, ["12:00", "2020-02-09", "12:00"]),
        ("date", DAY + 0.701, DAY + 0.74, ["17:00", "17:15", "2020-02-08 17:30", "17:45"]),
        ("time", 0.2, 0.9, ["6:00", "12:00", "18:00"]),
        ("duration", 50, 290, ["0:01:00", "0:02:00", "0:03:00", "0:04:00"]),
    ],
)
def test_ticks_read_as_values_do_in_a_file(style, low, high, expected):
    assert [label for _, label in compute_ticks(Axis("", low, high, style=style), low, high, 4)] == expected


@pytest.mark.parametrize("style", ["number", "integer", "date", "time", "duration"])
def test_any_zoom_gives_a_few_ticks_in_view(style):
    rng = np.random.default_rng(0)
    for center, span in zip(
        rng.normal(0, 1, 300) * 10 ** rng.uniform(-3, 9, 300), 10 ** rng.uniform(-6, 12, 300), strict=True
    ):
        low, high = center - span, center + span
        positions = [position for position, _ in compute_ticks(Axis("", low, high, style=style), low, high, 6)]
        assert len(positions) <= 8 and all(low - span / 100 <= position <= high + span / 100 for position in positions)


def test_thinning_a_long_series_keeps_its_spikes():
    values = np.random.default_rng(0).normal(size=1_000_003)
    values[[17, 654_321]], values[18] = (40, -40), np.nan
    indices = _thin_rows(values)
    assert len(indices) < 200_000 and {17, 654_321, 1_000_002} <= set(indices.tolist())


def test_a_run_in_progress_labels_only_a_sample(shops, monkeypatch):
    monkeypatch.setattr("sargent.analysis.run.MAX_LIVE_ROWS", 20)
    run = Run(shops, Settings(method="kmeans", k=3))
    list(run.iterate_steps())
    timeline, result = Timeline(*run.live_frame), run.build_result()
    points = build_map_data(timeline, None).get_points(timeline.compute_labels(len(run.history) - 1))
    assert len(points.x) == 20 and timeline.features.is_sample and not result.features.is_sample
    np.testing.assert_array_equal(result.pipeline.display_labels[points.labels], result.labels[points.row_indices])


def test_a_forming_neighbor_map_holds_only_its_sample(shops, monkeypatch):
    monkeypatch.setattr("sargent.analysis.visualization.neighbor_layout._MAX_FORMING_ROWS", 20)
    result = analyze(shops, Settings(PreprocessingOptions({"kind": "feature"}, scale="standard"), method="kmeans", k=3))
    timeline = Timeline.from_result(result)
    map_data, labels = build_map_data(timeline, NEIGHBOR_AXES), timeline.compute_labels(len(result.steps) - 1)
    points = map_data.get_points(labels)
    assert map_data.is_forming and len(points.x) == len(points.labels) == 20
    np.testing.assert_array_equal(points.labels, result.labels[points.row_indices])
    while map_data.is_forming:
        map_data = build_map_data(timeline, NEIGHBOR_AXES, map_data)
    assert len(map_data.get_points(labels).x) == len(labels)


def test_the_loading_of_a_category_is_its_correlation_ratio(shops):
    features = analyze(shops, Settings(PreprocessingOptions({"kind": "feature"}), method="kmeans", k=3)).features
    projection, codes = build_default_projection(features), shops.get_column("kind").get_categories()[0]
    means = np.bincount(codes, projection.x) / np.bincount(codes)
    assert f"kind {means[codes].std() / projection.x.std():.2f}" in projection.coordinates[0].loadings
