"""The neighbor map of a table as a projection, one frame at a time."""

import numpy as np

from sargent.analysis.scoring import Scores
from sargent.analysis.visualization.neighbor_map import NeighborMap, iterate_neighbor_maps
from sargent.analysis.visualization.projection import Projection
from sargent.analysis.visualization.variables import NEIGHBOR_AXES, Coordinate
from sargent.arrays import Floats, Labels
from sargent.compute.sampling import sample_stratified_indices
from sargent.distances.euclidean import find_nearest_euclidean
from sargent.preprocessing.features import Features

_MAX_FORMING_ROWS = 8_000
_MAX_OVERHANG = 0.06


class NeighborLayout:
    """Forms the map. Until its last frame, a sample of the rows is drawn, each at its nearest landmark."""

    def __init__(self, features: Features) -> None:
        self.features, self.is_final = features, False
        self._maps = iterate_neighbor_maps(features.model_matrix, features.fit_mask)
        self.sample_indices = sample_stratified_indices(len(features.row_indices), _MAX_FORMING_ROWS)
        self._nearest_landmarks: Labels | None = None
        self._map: NeighborMap
        self._positions: Floats

    def has_same_input(self, features: Features) -> bool:
        """Whether the map of `features` is this one."""
        return features is self.features or all(
            np.array_equal(getattr(features, name), getattr(self.features, name))
            for name in ("row_indices", "fit_mask", "model_matrix")
        )

    def advance_frame(self) -> None:
        """Compute the next frame, unless the map is final."""
        if self.is_final:
            return
        X, neighbor_map = self.features.model_matrix, next(self._maps)
        if neighbor_map.is_final:
            positions = _scale_to_unit_square(neighbor_map, neighbor_map.transform(X))
        else:
            if self._nearest_landmarks is None:
                points = neighbor_map.pca.transform(X[self.sample_indices])
                self._nearest_landmarks = find_nearest_euclidean(points, neighbor_map.landmarks)
            positions = _scale_to_unit_square(neighbor_map, neighbor_map.positions.T.take(self._nearest_landmarks, 1))
        self._map, self._positions = neighbor_map, positions
        self.is_final = neighbor_map.is_final

    def build_projection(self, features: Features) -> Projection:
        """Return the current frame as a projection of `features`. A forming one has only `sample_indices`."""
        neighbor_map = self._map

        def build_coordinate(axis: int) -> Coordinate:
            def read_values(rows: Features, _: Scores | None) -> Floats:
                return _scale_to_unit_square(neighbor_map, neighbor_map.transform(rows.model_matrix))[axis]

            return Coordinate(NEIGHBOR_AXES[axis], "", read_values, "hidden")

        return Projection(features, (build_coordinate(0), build_coordinate(1)), self._positions[0], self._positions[1])


def _scale_to_unit_square(neighbor_map: NeighborMap, positions: Floats) -> Floats:
    """Scale `positions`, of shape (2, n_samples), in place, so that the axes need not change while the map forms."""
    low, span = neighbor_map.positions.min(axis=0), np.ptp(neighbor_map.positions, axis=0)
    positions -= low[:, None]
    positions /= np.maximum(span, 1e-9)[:, None]
    # Isolated rows may lie beyond the landmarks, and are kept within the padding of the plot.
    return positions.clip(-_MAX_OVERHANG, 1 + _MAX_OVERHANG, out=positions)
