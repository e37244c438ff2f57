"""The data of the cluster map."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sargent.analysis.scoring import Scores
from sargent.analysis.visualization import neighbor_map
from sargent.analysis.visualization.coloring import Coloring
from sargent.analysis.visualization.neighbor_layout import NeighborLayout
from sargent.analysis.visualization.plot_data import Axis, Points, fit_axis
from sargent.analysis.visualization.projection import (
    Projection,
    VariablePair,
    build_default_projection,
    build_projection,
)
from sargent.analysis.visualization.timeline import Timeline
from sargent.analysis.visualization.variables import NEIGHBOR_AXES, list_variables
from sargent.arrays import Floats, Indexes, Labels
from sargent.compute.blocks import compute_chunk_size
from sargent.compute.parallel import map_chunks
from sargent.compute.sampling import sample_stratified_indices
from sargent.formatting import format_count
from sargent.preprocessing.features import Features
from sargent.preprocessing.pca import fit_pca

# Each boundary point is a full row to label, which is too slow for interactive panning on wider tables.
MAX_BOUNDARY_COLUMNS = 200
MIN_EXPLAINED_VARIANCE = 0.5
"""If two components explain less, the neighbor map is the default."""
_MIN_NEIGHBOR_MAP_ROWS, _MIN_DEFAULT_NEIGHBOR_MAP_ROWS = 20, 200
_MAX_JITTERED_RANGE, _MIN_JITTERED_ROWS, _JITTER_WIDTH = 20, 100, 0.6
# The R2 sequence (Roberts, 2018) spreads consecutive rows evenly over a square, with no random state.
_JITTER_STEPS = (0.7548776662466927, 0.5698402909980532)
_MAX_MARKER_MEMBERS = 80


class CenterMarker(NamedTuple):
    trajectory: Floats
    """Shape (n_steps, 2). The center is the last point."""
    spread: tuple[float, float]
    """The typical distance of the cluster's rows from the center, along each axis. Zero for a few rows."""


@dataclass(frozen=True, eq=False)
class MapData:
    projection: Projection
    scores: Scores | None = None
    layout: NeighborLayout | None = None
    """Of the neighbor map that was drawn last, which is kept while other axes are shown."""
    is_forming: bool = False
    is_requested: bool = False
    """Whether the neighbor map was chosen, and is not merely the default."""

    @property
    def is_neighbor_map(self) -> bool:
        return self.projection.variables == NEIGHBOR_AXES

    @property
    def is_final_neighbor_map(self) -> bool:
        return self.is_neighbor_map and not self.is_forming

    @cached_property
    def axes(self) -> tuple[Axis, Axis]:
        """The axes omit rows with an extreme value, which would compress the other rows to a point."""
        if self.is_neighbor_map:
            return Axis("", 0, 1, style="hidden"), Axis("", 0, 1, style="hidden")
        projection, inlier_mask = self.projection, ~self.projection.features.extreme_value_mask
        x_axis, y_axis = (
            fit_axis(
                each.name, values, None if each.variable.kind == "score" else inlier_mask, each.style, each.categories
            )
            for each, values in zip(projection.coordinates, (projection.x, projection.y), strict=True)
        )
        if loadings := projection.coordinates[0].loadings:
            x_axis = replace(x_axis, name=f"{x_axis.name}: {loadings}")
        if loadings := projection.coordinates[1].loadings:
            y_axis = replace(y_axis, name=f"{y_axis.name}\n{loadings}")
        return self._add_jitter_margin(x_axis), self._add_jitter_margin(y_axis)

    @property
    def has_boundaries(self) -> bool:
        is_narrow = self.projection.features.matrix.shape[1] <= MAX_BOUNDARY_COLUMNS
        return is_narrow and self.projection.is_plane and not any(axis.is_jittered for axis in self.axes)

    @cached_property
    def captions(self) -> list[str]:
        if self.is_neighbor_map:
            return ["The neighbor map is forming…" if self.is_forming else neighbor_map.CAPTION]
        indices = np.flatnonzero(self.projection.features.extreme_value_mask)
        pairs = zip(self.axes, self._positions, strict=True)
        is_cropped = any(((values[indices] < axis.low) | (values[indices] > axis.high)).any() for axis, values in pairs)
        missing_count = int(np.count_nonzero(np.isnan(self._positions[0]) | np.isnan(self._positions[1])))
        directions = zip(("Upwards", "Across"), reversed(self.projection.coordinates), strict=True)
        return [
            f"Not drawn: {format_count(missing_count, 'row')} with no value." * bool(missing_count),
            "Extremes are out of view." * is_cropped,
            "Trails: the centers' paths." * self.projection.has_centers,
            *(f"{direction}: {each.loadings}." for direction, each in directions if each.loadings),
            *dict.fromkeys(coordinate.description for coordinate in self.projection.coordinates),
            "Rows with equal values are spread out." * any(axis.is_jittered for axis in self.axes),
        ]

    def get_points(self, labels: Labels) -> Points:
        """Return the rows as points. `labels` has one entry per matrix row."""
        drawn = self.layout.sample_indices if self.layout and self.is_forming else slice(None)
        return Points(*self._positions, self.projection.features.row_indices[drawn], labels[drawn])

    def project_new_rows(self, scores: Scores, coloring: Coloring | None = None) -> Points:
        """Return the points of rows that the displayed analysis was applied to."""
        rows = scores.features
        x, y = (coordinate.read_values(rows, scores) for coordinate in self.projection.coordinates)
        labels = coloring.compute_color_indices(rows, scores) if coloring else scores.labels[rows.row_indices]
        return Points(*self._scale_values(x, y, rows.row_indices), rows.row_indices, labels)

    def compute_markers(self, timeline: Timeline, step_index: int) -> dict[int, CenterMarker]:
        """Return the marker of each cluster at a step: its center, or on the neighbor map its most central row."""
        if not (self.is_neighbor_map or self.projection.has_centers):
            return {}
        paths = {} if self.is_neighbor_map else timeline.compute_trajectories(step_index)
        (x, y), markers = self._positions, {}
        sample: Indexes
        if self.is_forming:
            sample, sample_labels = np.arange(len(x)), self.get_points(timeline.compute_labels(step_index)).labels
        else:
            sample, sample_labels = timeline.compute_sample_labels(step_index)
        for cluster in timeline.get_label_mapping(step_index).tolist():
            members = sample[sample_labels == cluster]
            if not len(members) and self.is_final_neighbor_map and timeline.result:
                members = np.flatnonzero(timeline.compute_labels(step_index) == cluster)
            members = members[sample_stratified_indices(len(members), _MAX_MARKER_MEMBERS)]
            points = np.column_stack([x[members], y[members]])
            if cluster in paths:
                trajectory = self.project_points(paths[cluster])
            elif len(points):
                trajectory = find_central_point(points)[None]
            else:
                continue
            spread = np.median(np.abs(points - trajectory[-1]), axis=0) if len(points) >= 10 else np.zeros(2)
            markers[cluster] = CenterMarker(trajectory, (float(spread[0]), float(spread[1])))
        return markers

    def project_neurons(self, timeline: Timeline, step_index: int) -> tuple[Floats, Floats] | None:
        """Return x and y of a free form's neurons; None at the final step."""
        neurons = timeline.get_neurons(step_index)
        if neurons is None or timeline.is_final_step(step_index) or not self.projection.has_centers:
            return None
        x, y = self.project_points(neurons).T
        return x.copy(), y.copy()

    def predict_point_labels(self, timeline: Timeline, step_index: int, x: Floats, y: Floats) -> Labels:
        """Return the clusters that a step assigns to points of the map."""
        x_unit, y_unit = (axis.unit for axis in self.axes)

        def label_chunk(start: int, stop: int) -> Labels:
            with np.errstate(all="ignore"):  # A zoom may leave the domain of a logarithm.
                points = self.projection.inverse_transform(x[start:stop] * x_unit, y[start:stop] * y_unit)
            return timeline.predict_labels(step_index, np.nan_to_num(points, posinf=1e100, neginf=-1e100))

        chunk_size = compute_chunk_size(self.projection.features.matrix.shape[1])
        return np.concatenate(map_chunks(label_chunk, len(x), chunk_size))

    def project_points(self, model_points: Floats) -> Floats:
        """Return the positions of model points, of shape (n_points, 2)."""
        return self.projection.transform(model_points) / np.array([axis.unit for axis in self.axes])

    @cached_property
    def _positions(self) -> tuple[Floats, Floats]:
        return self._scale_values(self.projection.x, self.projection.y, self.projection.features.row_indices)

    def _add_jitter_margin(self, axis: Axis) -> Axis:
        has_ties = axis.style == "integer" and axis.high - axis.low <= _MAX_JITTERED_RANGE
        if axis.categories or (has_ties and len(self.projection.x) >= _MIN_JITTERED_ROWS):
            return replace(axis, low=axis.low - _JITTER_WIDTH / 2, high=axis.high + _JITTER_WIDTH / 2, is_jittered=True)
        return axis

    def _scale_values(self, x: Floats, y: Floats, row_indices: Indexes) -> tuple[Floats, Floats]:
        x, y = (
            values + (row_indices * step % 1 - 0.5) * _JITTER_WIDTH if axis.is_jittered else axis.scale_values(values)
            for axis, values, step in zip(self.axes, (x, y), _JITTER_STEPS, strict=True)
        )
        return x, y


def find_central_point(points: Floats) -> Floats:
    """Return one of `points`, of shape (n_points, 2), where they are densest: a mean may lie between islands."""
    points = points[sample_stratified_indices(len(points), _MAX_MARKER_MEMBERS)]
    return points[np.sqrt(np.abs(points[:, None] - points).sum(axis=2)).sum(axis=1).argmin()]


def has_neighbor_map(features: Features) -> bool:
    """Whether `features` has enough rows and dimensions for a neighbor map to show more than two axes do."""
    return features.model_matrix.shape[1] > 2 and len(features.row_indices) >= _MIN_NEIGHBOR_MAP_ROWS


def build_map_data(timeline: Timeline, variables: VariablePair | None, previous: MapData | None = None) -> MapData:
    """Return the map of `timeline` on `variables`, or on its default axes if they are None or not available.

    A neighbor map is one frame further than in `previous`. It is begun only once the run has a result, because the
    search changes the features; until then the previous one stays.
    """
    features, result, layout = timeline.features, timeline.result, previous.layout if previous else None
    available = {*list_variables(features, result is not None), *NEIGHBOR_AXES * has_neighbor_map(features)}
    if variables is not None and not available.issuperset(variables):
        variables = None
    if variables is not None and variables != NEIGHBOR_AXES:
        return MapData(build_projection(features, variables, result), result, layout)
    frozen = previous.projection if result is None and previous and previous.is_final_neighbor_map else None
    if frozen and np.array_equal(frozen.features.row_indices, features.row_indices):
        return MapData(replace(frozen, features=features), None, layout)
    is_continued = previous and previous.is_forming and previous.scores is result and not previous.is_requested
    if result is None or not (variables or is_continued or needs_neighbor_map(features)):
        return MapData(build_default_projection(features), result, layout)
    if layout is None or not layout.has_same_input(features):
        layout = NeighborLayout(features)
    layout.advance_frame()
    return MapData(layout.build_projection(features), result, layout, not layout.is_final, variables is not None)


def needs_neighbor_map(features: Features) -> bool:
    """Whether two principal components show too little, so that the neighbor map replaces them."""
    if not has_neighbor_map(features) or len(features.row_indices) < _MIN_DEFAULT_NEIGHBOR_MAP_ROWS:
        return False
    return sum(fit_pca(features.model_matrix, features.fit_mask, 2).explained_variance_ratio) < MIN_EXPLAINED_VARIANCE
