"""The report's cluster map, similarity plot, score series and evidence for k."""

from itertools import takewhile

import numpy as np

from sargent.analysis.episodes import Episode
from sargent.analysis.report.chart import Axis, Chart
from sargent.analysis.result import Result
from sargent.analysis.review import Review
from sargent.analysis.visualization import neighbor_map
from sargent.analysis.visualization.cluster_map import find_central_point, needs_neighbor_map
from sargent.analysis.visualization.palette import PALETTE_SIZE
from sargent.analysis.visualization.projection import build_default_projection
from sargent.analysis.visualization.similarity import build_similarity_plot
from sargent.arrays import Floats, Indexes
from sargent.compute.sampling import sample_stratified_indices
from sargent.model_selection.stability import KCurves

MAX_POINTS, MAX_RINGS, MAX_BADGES = 6_000, 100, 40
_LAYER_COUNT = 8
_MAX_SERIES_POINTS, _MAX_SPANS = 1_000, 100


class RowPlots:
    """Plots of one sample of rows, with rings on the flagged rows among `ranked_rows`."""

    def __init__(self, result: Result, review: Review, ranked_rows: Indexes) -> None:
        self._result, self._review = result, review
        clustered_rows = result.features.row_indices
        flagged_rows = ranked_rows[result.outlier_score[ranked_rows] > review.threshold]
        self._ringed_rows = flagged_rows[:MAX_RINGS]
        sample = clustered_rows[sample_stratified_indices(len(clustered_rows), MAX_POINTS)]
        self._row_indices = np.union1d(sample, self._ringed_rows)
        self._caption = f" A sample of {len(sample):,} rows is drawn." if len(sample) < len(clustered_rows) else ""
        if len(flagged_rows):
            self._caption += f" Rings mark {f'the top {MAX_RINGS} ' if len(flagged_rows) > MAX_RINGS else ''}outliers."

    def build_cluster_map(self) -> Chart:
        result = self._result
        indices = result.features.find_matrix_indices(self._row_indices)
        if needs_neighbor_map(result.features):
            return self._build_neighbor_map(indices)
        projection = build_default_projection(result.features)
        x, y = projection.x[indices], projection.y[indices]
        # A few outliers would compress all the other rows into a corner.
        is_inlier = ~(result.features.extreme_value_mask[indices] | np.isin(self._row_indices, self._ringed_rows))
        is_inlier |= is_inlier.mean() < 0.9
        axes = Axis.from_values(projection.x_name, x[is_inlier]), Axis.from_values(projection.y_name, y[is_inlier])
        caption = "Rows in their cluster's color, with the centers numbered." + self._caption
        caption += "".join(
            f" {each.name.capitalize()} follows {each.loadings}." for each in projection.coordinates if each.loadings
        )
        caption += "" if is_inlier.all() else " Those beyond the axes are drawn at the edge."
        chart = self._add_rows(Chart("Cluster map", caption, *axes), x, y)
        centers = projection.transform(result.model.centers[result.pipeline.cluster_order[:MAX_BADGES]])
        chart.add_mark("badges", centers[:, 0], centers[:, 1])
        return chart

    def build_similarity_plot(self) -> Chart:
        plot = build_similarity_plot(self._result, self._review.cluster_name, row_indices=self._row_indices)
        unit_range, has_runner_up = np.array([0.0, 1.0]), self._result.k > 1
        y_axis = Axis.from_values(plot.y_label, unit_range if has_runner_up else plot.points.y)
        chart = Chart("Similarity", plot.caption, Axis(plot.x_label, 0, 1), y_axis)
        if has_runner_up:
            chart.add_mark("line", unit_range, unit_range, style="guide")
        return self._add_rows(chart, plot.points.x, plot.points.y)

    def _build_neighbor_map(self, matrix_indices: Indexes) -> Chart:
        features, labels = self._result.features, self._result.labels[self._row_indices]
        layout = neighbor_map.fit_neighbor_map(features.model_matrix, features.fit_mask)
        x, y = positions = layout.transform(features.model_matrix[matrix_indices])
        caption = f"Rows in their cluster's color, on the neighbor map. {neighbor_map.CAPTION}{self._caption}"
        chart = self._add_rows(Chart("Cluster map", caption, Axis.from_values("", x), Axis.from_values("", y)), x, y)
        # Badges are numbered in order, so they end at the first cluster that the sample misses.
        # The badge of a single cluster would only hide rows.
        clusters = takewhile(lambda cluster: cluster in labels, range(MAX_BADGES if self._result.k > 1 else 0))
        centers = np.reshape([find_central_point(positions.T[labels == cluster]) for cluster in clusters], (-1, 2))
        chart.add_mark("badges", centers[:, 0], centers[:, 1])
        return chart

    def _add_rows(self, chart: Chart, x: Floats, y: Floats) -> Chart:
        result, rows = self._result, self._ringed_rows
        size = round(float(np.clip(90 / len(x) ** 0.45, 2.2, 7)), 1)
        # The colors alternate over several layers, so that the last cluster drawn does not hide the others.
        keys = np.arange(len(x)) % _LAYER_COUNT * PALETTE_SIZE + result.labels[self._row_indices] % PALETTE_SIZE
        for key in np.unique(keys).tolist():
            chart.add_mark("dots", x[keys == key], y[keys == key], style=f"c{key % PALETTE_SIZE}", size=size)
        indices = np.searchsorted(self._row_indices, rows)
        chart.add_mark("rings", x[indices], y[indices], rows=rows.tolist(), names=result.get_row_names(rows))
        return chart


def build_evidence_plots(curves: KCurves, k: int) -> list[Chart]:
    """Plot the elbow, the silhouette and the stability by the number of clusters, and mark `k`."""
    series = (
        ("Elbow", "Within the clusters of k-means, as a fraction of the total.", "sum of squares", curves.inertia),
        ("Silhouette", "Of k-means: 1 is far apart, and 0 is overlapping.", "silhouette", curves.silhouette),
        ("Stability", "Between k-means fits on random halves; 1 is the same.", "adjusted Rand index", curves.stability),
    )
    charts = []
    for title, caption, y_name, values in series:
        x, y = curves.k_values[np.isfinite(values)].astype(float), values[np.isfinite(values)]
        if len(x) > 1:
            charts.append(
                chart := Chart(title, caption, Axis.from_values("k", x, True), Axis.from_values(y_name, y), bottom=240)
            )
            chart.add_mark("line", x, y, style="curve")
            chart.add_mark("dots", x, y, style="accent", size=5)
            chart.add_mark("badges", x[x == k], y[x == k], label=k)
    return charts


def build_episode_plot(result: Result, review: Review, episodes: list[Episode]) -> Chart | None:
    """Plot the outlier score along the rows, over the reference period and the longest episodes."""
    if not (reference_rows := result.settings.preprocessing.reference_rows):
        return None
    rows = result.features.row_indices
    starts = np.unique(np.arange(_MAX_SERIES_POINTS) * len(rows) // _MAX_SERIES_POINTS)
    x, y = rows[starts] + 1.0, np.maximum.reduceat(result.outlier_score[rows], starts)
    caption = "The dashed line is the threshold. The reference period is gray, and the episodes are red."
    caption += " Each point is the highest of several rows." if len(starts) < len(rows) else ""
    y_axis = Axis.from_values("outlier score", np.append(y, [0, min(review.threshold, y.max() + 1)]))
    x_axis = Axis.from_values("row", np.array([1.0, result.table.row_count]), is_integer=True)
    chart = Chart("Score along the rows", caption, x_axis, y_axis, bottom=200, width=1080)
    reference = np.sort(np.fromiter(reference_rows, np.intp))
    ranges = np.split(reference, np.flatnonzero(np.diff(reference) > 1)[:_MAX_SPANS] + 1)
    spans = [("reference", part[0], part[-1]) for part in ranges]
    longest = sorted(episodes, key=lambda episode: -episode.flagged_count)[:_MAX_SPANS]
    for style, start, end in spans + [("episode", episode.start_row, episode.end_row) for episode in longest]:
        chart.add_mark("span", np.array([start + 0.5, end + 1.5]), np.zeros(2), style=style)
    chart.add_mark("line", x[[0, -1]], np.full(2, review.threshold), style="guide")
    chart.add_mark("line", x, y, style="curve")
    return chart
