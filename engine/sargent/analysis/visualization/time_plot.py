"""The data of the time view: the outlier score and some columns, in lanes along one time axis."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sargent.analysis.episodes import Episode, find_episodes
from sargent.analysis.result import Result
from sargent.analysis.review import Review
from sargent.analysis.scoring import Scores
from sargent.analysis.visualization.plot_data import Axis, Points, fit_axis
from sargent.analysis.visualization.similarity import MAX_PLOTTED_SCORE
from sargent.analysis.visualization.ticks import format_axis_value
from sargent.analysis.visualization.variables import OUTLIER_SCORE, Coordinate, Variable, build_coordinate
from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.sampling import sample_stratified_indices
from sargent.formatting import format_count, format_list
from sargent.preprocessing.time_axis import find_time_axis

MAX_LANE_COUNT, DEFAULT_LANE_COUNT = 8, 4
"""Not counting the lane of the score."""
_LANE_HEIGHT = 0.8
_MAX_BUCKET_COUNT = 50_000
_MAX_SPAN_COUNT = 500
_RANKING_SAMPLE_SIZE = 5_000


@dataclass(frozen=True, eq=False)
class Lane:
    axis: Axis
    """The range of the values that fills the lane."""
    matrix_indices: Indexes
    heights: Floats
    """Of each drawn row, from −0.5 to 0.5."""
    coordinate: Coordinate

    @property
    def label(self) -> str:
        low, high = (format_axis_value(self.axis, value) for value in (self.axis.low, self.axis.high))
        return f"{self.axis.name}\n{low} to {high}"


@dataclass(frozen=True)
class EpisodeSpan:
    row_range: range
    span: tuple[float, float]
    """The first and the last time."""
    columns: tuple[str, ...]
    label: str
    summary: str


@dataclass(frozen=True, eq=False)
class TimePlot:
    result: Result
    times: Floats
    """One per table row: days since 1970, or the row number if the table has no time axis."""
    x_axis: Axis
    column_names: tuple[str, ...]
    lanes: tuple[Lane, ...]
    """From the top: the score, then `column_names`."""
    reference_spans: list[tuple[float, float]]
    """The first and the last time of each run of consecutive reference rows."""

    @property
    def y_axis(self) -> Axis:
        return Axis("", -0.5, len(self.lanes) - 0.5, categories=tuple(lane.label for lane in reversed(self.lanes)))

    @property
    def is_thinned(self) -> bool:
        return len(self.lanes[0].matrix_indices) < len(self.result.features.row_indices)

    def get_lane_center(self, column_name: str) -> int:
        return len(self.column_names) - 1 - self.column_names.index(column_name)

    def get_score_height(self, score: float) -> float:
        """Return the vertical position of an outlier score."""
        return len(self.column_names) + _LANE_HEIGHT * (min(score / self.lanes[0].axis.high, 1) - 0.5)

    def get_points(self, labels: Labels) -> Points:
        """Return the points of all lanes, those of the score first. `labels` has one entry per matrix row."""
        return Points(*self._positions, labels[self._matrix_indices])

    def project_new_rows(self, scores: Scores, first_row: int, lane_count: int | None = None) -> Points:
        """Return the points, in the first `lane_count` lanes, of a batch that starts at `first_row` of another file.

        Without dates, its rows follow those of the table.
        """
        rows, parts = scores.features.row_indices, []
        if self.x_axis.style != "date":
            times = len(self.times) + first_row + rows + 1.0
        else:
            time_axis = find_time_axis(scores.table)
            times = time_axis.epoch_days[rows] if time_axis else np.full(len(rows), np.nan)
        for index, lane in enumerate(self.lanes[:lane_count]):
            heights = _compute_heights(lane.axis, lane.coordinate.read_values(scores.features, scores))
            parts.append(
                Points(times, len(self.column_names) - index + _LANE_HEIGHT * heights, rows, scores.labels[rows])
            )
        return Points.concatenate(parts)

    def select_period(self, start: float, end: float) -> Mask:
        """Return the mask of the table rows from the time `start` to `end`."""
        return (self.times >= start) & (self.times <= end)

    def locate_episode(self, episode: Episode) -> EpisodeSpan:
        span = _find_span(self.times[episode.start_row : episode.end_row + 1])
        row_range = range(episode.start_row, episode.end_row + 1)
        preposition = "from" if len(row_range) > 1 else "at"
        label = f"Episode {preposition} {format_period(episode)}: {format_count(episode.flagged_count, 'row')}"
        summary = episode.summary
        if episode.columns:  # The columns go first, because a long line is elided at its end.
            rows = replace(episode, column_counts=Counter(), start_text="").summary
            summary = f"At fault: {format_list(episode.columns)}. {rows}"
        return EpisodeSpan(row_range, span, episode.columns, label, summary)

    @cached_property
    def _matrix_indices(self) -> Indexes:
        return np.concatenate([lane.matrix_indices for lane in self.lanes])

    @cached_property
    def _positions(self) -> tuple[Floats, Floats, Indexes]:
        y = [len(self.column_names) - index + _LANE_HEIGHT * lane.heights for index, lane in enumerate(self.lanes)]
        row_indices = self.result.features.row_indices[self._matrix_indices]
        return self.times[row_indices], np.concatenate(y), row_indices


def format_period(episode: Episode) -> str:
    """Format the first and the last time of `episode`, or its row numbers if the table has no times."""
    start = episode.start_text or f"row {episode.start_row + 1:,}"
    end = episode.end_text or f"{episode.end_row + 1:,}"
    end = end.removeprefix(start.partition(" ")[0] + " ")  # The same date is not repeated.
    return start if episode.start_row == episode.end_row else f"{start} to {end}"


def find_largest_episodes(result: Result, review: Review) -> list[Episode]:
    """Return as many episodes as can be drawn, those with the most flagged rows first."""
    return sorted(find_episodes(result, review), key=lambda episode: -episode.flagged_count)[:_MAX_SPAN_COUNT]


def build_time_plot(
    result: Result,
    column_names: Sequence[str] | None,
    episodes: Sequence[Episode] = (),
    new_batches: Sequence[Scores] = (),
) -> TimePlot:
    """Plot `column_names` along time. None selects the columns of `episodes`, then the most distinctive.

    The lanes also span the rows of `new_batches`.
    """
    if time_axis := find_time_axis(result.table):
        times, time_names = time_axis.epoch_days, time_axis.column_names
        x_axis = fit_axis("", times, style="date")
    else:
        times, time_names = np.arange(1.0, result.table.row_count + 1), ()
        x_axis = fit_axis("row", times, style="integer")
    if column_names is None:
        ranked_names = dict.fromkeys(
            [*(name for episode in episodes for name in episode.columns), *_rank_features(result)]
        )
        column_names = [name for name in ranked_names if name not in time_names][:DEFAULT_LANE_COUNT]
    variables = OUTLIER_SCORE, *(Variable("column", name) for name in column_names)
    lanes = tuple(_build_lane(result, variable, new_batches) for variable in variables)
    return TimePlot(result, times, x_axis, tuple(column_names), lanes, _find_reference_spans(result, times))


def _find_span(times: Floats) -> tuple[float, float]:
    return float(np.fmin.reduce(times)), float(np.fmax.reduce(times))


def _find_reference_spans(result: Result, times: Floats) -> list[tuple[float, float]]:
    rows = np.sort(np.fromiter(result.features.options.reference_rows, np.intp))
    starts, ends = rows[np.diff(rows, prepend=-2) > 1], rows[np.diff(rows, append=len(times) + 1) > 1]
    return [_find_span(times[start : end + 1]) for start, end in zip(starts[:_MAX_SPAN_COUNT], ends, strict=False)]


def _rank_features(result: Result) -> list[str]:
    """Rank the source columns by the fraction of their variance that lies between the clusters."""
    features = result.features
    indices = sample_stratified_indices(len(features.row_indices), _RANKING_SAMPLE_SIZE)
    X, labels = features.matrix[indices], result.labels[features.row_indices[indices]]
    with np.errstate(all="ignore"):
        within = sum(X[labels == cluster].var(axis=0) * np.mean(labels == cluster) for cluster in np.unique(labels))
        order = np.argsort(within / X.var(axis=0), kind="stable")
    return [features.preprocessor.source_names[index] for index in order]


def _build_lane(result: Result, variable: Variable, new_batches: Sequence[Scores]) -> Lane:
    coordinate = build_coordinate(result.features, variable)
    values = coordinate.read_values(result.features, result)
    if variable == OUTLIER_SCORE:
        axis = Axis(coordinate.name, 0, float(np.clip(np.fmax.reduce(values, initial=0), 1.5, MAX_PLOTTED_SCORE)))
    else:
        # With a reference period, the later extremes are what the user is looking for.
        inlier_mask = None if result.features.options.reference_rows else ~result.features.extreme_value_mask
        axis = fit_axis(coordinate.name, values, inlier_mask, coordinate.style, coordinate.categories)
    for batch in new_batches:
        new_values = axis.scale_values(coordinate.read_values(batch.features, batch))
        axis = axis.extend_range(
            np.minimum(new_values, MAX_PLOTTED_SCORE) if variable == OUTLIER_SCORE else new_values, np.inf
        )
    indices = _thin_rows(values)
    return Lane(axis, indices, _compute_heights(axis, values[indices]), coordinate)


def _compute_heights(axis: Axis, values: Floats) -> Floats:
    return np.clip((axis.scale_values(values) - axis.low) / (axis.high - axis.low or 1), 0, 1) - 0.5


def _thin_rows(values: Floats) -> Indexes:
    """Keep the first, the lowest and the highest of each bucket of consecutive rows, so that no spike is lost."""
    bucket_size = len(values) // _MAX_BUCKET_COUNT
    if bucket_size <= 3:
        return np.arange(len(values))
    starts = np.arange(0, len(values) - bucket_size + 1, bucket_size)
    buckets = values[: len(starts) * bucket_size].reshape(-1, bucket_size)
    lowest, highest = (
        np.nan_to_num(buckets, nan=np.inf).argmin(axis=1),
        np.nan_to_num(buckets, nan=-np.inf).argmax(axis=1),
    )
    keep_mask = np.zeros(len(values), bool)
    keep_mask[starts] = keep_mask[starts + lowest] = keep_mask[starts + highest] = keep_mask[buckets.size :] = True
    return np.flatnonzero(keep_mask)
