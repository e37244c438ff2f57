"""A two-dimensional map in which each row lies near its nearest neighbors.

A sample of landmarks is laid out by UMAP's objective (McInnes, Healy and Melville, 2018). Every row is then
interpolated between its nearest landmarks, so its cost is constant and new rows fit into the same map.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.cluster.learning_speed.landmarks import find_nearest_neighbors
from sargent.compute.blocks import compute_chunk_size
from sargent.compute.hashing import index_distinct_rows
from sargent.compute.jit import jit_kernel, jit_reduction_kernel
from sargent.compute.parallel import map_chunks
from sargent.compute.progress import report_progress
from sargent.compute.sampling import sample_indices
from sargent.distances.euclidean import find_nearest_euclidean
from sargent.preprocessing.pca import PrincipalComponents, fit_pca

CAPTION = "Nearby rows are alike. Distances between islands mean little."

_MAX_LANDMARKS = 4_000
_MAX_COMPONENTS = 32
_NEIGHBOR_COUNT = 15
_MIN_ENTRY_COUNT, _MAX_ENTRY_OPERATIONS = 256, 4_000_000_000
_EPOCH_COUNT, _EPOCHS_PER_FRAME = 200, 10
_NEGATIVE_SAMPLE_COUNT = 5
_INITIAL_RADIUS = 10.0
_MAX_GRADIENT = 4.0
_MIN_ISOLATION, _MIN_CLOSE_LANDMARKS = 1.6, 4
"""A row with fewer landmarks than this within that many neighborhood radii is drawn outside their island."""
_GRID_SIZE, _ISLAND_MARGIN = 64, 0.04
"""The grid on which free space is sought, and its distance from the landmarks as a fraction of the map's size."""


@dataclass(frozen=True, eq=False)
class NeighborMap:
    """Landmarks and their positions in the map.

    Attributes
    ----------
    pca : PrincipalComponents
        The space in which neighbors are found.
    landmarks : ndarray of shape (n_landmarks, n_components)
    neighbor_indices : ndarray of shape (n_landmarks, n_neighbors)
        Each landmark's nearest landmarks, starting with itself.
    radii : ndarray of shape (n_landmarks,)
        The typical radius of the neighborhoods around each landmark.
    entry_count : int
        The search for a row's nearest landmark is exhaustive over this many, and then follows the neighbor graph.
    positions : ndarray of shape (n_landmarks, 2)
    is_final : bool
        False while the layout is still forming.
    """

    pca: PrincipalComponents
    landmarks: Floats
    neighbor_indices: Labels
    radii: Floats
    entry_count: int
    positions: Floats
    is_final: bool

    def transform(self, X: Floats) -> Floats:
        """Map `X`, of shape (n_samples, n_features), to coordinates of shape (2, n_samples)."""
        coordinates = np.empty((2, len(X)))

        def transform_chunk(start: int, stop: int) -> None:
            points = (X[start:stop] - self.pca.mean) @ self.pca.axes
            entries = find_nearest_euclidean(points, self.landmarks[: self.entry_count])
            chunk, isolations = _interpolate_positions(
                points, entries, self.landmarks, self.neighbor_indices, self.radii, self.positions
            )
            if len(isolated := np.flatnonzero(isolations)):
                chunk[isolated] = self._move_off_islands(chunk[isolated], isolations[isolated])
            coordinates[:, start:stop] = chunk.T

        map_chunks(transform_chunk, len(X), compute_chunk_size(2 * X.shape[1]))
        return coordinates

    @cached_property
    def _free_positions(self) -> Floats:
        """The points of a grid over the map that are clear of every landmark, of shape (n_points, 2)."""
        margin = _ISLAND_MARGIN * np.ptp(self.positions, axis=0).max()
        x, y = np.linspace(
            self.positions.min(axis=0) - 1.01 * margin, self.positions.max(axis=0) + 1.01 * margin, _GRID_SIZE
        ).T
        grid = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
        nearest = self.positions[find_nearest_euclidean(grid, self.positions)]
        return grid[np.linalg.norm(grid - nearest, axis=1) >= margin]

    def _move_off_islands(self, positions: Floats, isolations: Floats) -> Floats:
        """Move `positions` to the nearest free space, and up to half as far again the more isolated they are."""
        targets = self._free_positions[find_nearest_euclidean(positions, self._free_positions)]
        return targets + (targets - positions) * (0.5 - 0.5 * _MIN_ISOLATION / isolations)[:, None]


def iterate_neighbor_maps(X: Floats, fit_mask: Mask, seed: int = 0) -> Iterator[NeighborMap]:
    """Yield the map of the rows in `fit_mask` as it forms, starting from their first two principal components.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
    fit_mask : ndarray of bool, shape (n_samples,)
    seed : int
    """
    rng = np.random.default_rng(seed)
    pca = fit_pca(X, fit_mask, min(_MAX_COMPONENTS, X.shape[1]))
    sample = X[sample_indices(len(X), _MAX_LANDMARKS, rng, fit_mask)]
    landmarks = pca.transform(sample[np.sort(index_distinct_rows(sample)[0])])
    neighbor_indices, distances = find_nearest_neighbors(landmarks, landmarks, _NEIGHBOR_COUNT + 1)
    weights = _compute_edge_weights(neighbor_indices, distances)
    radii = np.median(distances[:, -1][neighbor_indices], axis=1)
    radii[radii == 0] = np.inf
    entry_count = max(_MIN_ENTRY_COUNT, _MAX_ENTRY_OPERATIONS // (len(X) * landmarks.shape[1]))
    # The jitter separates landmarks that coincide in the first two components.
    positions = rng.normal(0, 1e-3, (len(landmarks), 2))
    positions[:, : landmarks.shape[1]] += landmarks[:, :2] * (_INITIAL_RADIUS / (np.abs(landmarks[:, 0]).max() or 1))
    for epoch in range(0, _EPOCH_COUNT, _EPOCHS_PER_FRAME):
        report_progress("Mapping the rows", epoch / _EPOCH_COUNT)
        yield NeighborMap(pca, landmarks, neighbor_indices, radii, entry_count, positions.copy(), False)
        negatives = rng.integers(len(landmarks), size=65_521, dtype=np.int32)
        _run_epochs(positions, neighbor_indices, weights, negatives, epoch, epoch + _EPOCHS_PER_FRAME)
    yield NeighborMap(pca, landmarks, neighbor_indices, radii, entry_count, positions, True)


def fit_neighbor_map(X: Floats, fit_mask: Mask, seed: int = 0) -> NeighborMap:
    """Return the last map of `iterate_neighbor_maps`."""
    return deque(iterate_neighbor_maps(X, fit_mask, seed), maxlen=1)[0]


def _compute_edge_weights(neighbor_indices: Indexes, distances: Floats) -> Floats:
    """Compute UMAP's fuzzy memberships, of shape (n_landmarks, n_neighbors); column 0 is the landmark itself.

    Each landmark's bandwidth is bisected until its memberships sum to log2 of the neighbor count.
    """
    excess = (distances[:, 1:] - distances[:, 1:2]) / np.maximum(distances[:, -1:], 1e-300)
    log_bandwidths = np.full((len(distances), 1), -4.0)
    for step in 4.0 / 2 ** np.arange(12):
        totals = np.exp(-excess / np.exp(log_bandwidths)).sum(axis=1, keepdims=True)
        log_bandwidths += np.where(totals > np.log2(distances.shape[1]), -step, step)
    return np.pad(np.exp(-excess / np.exp(log_bandwidths)), ((0, 0), (1, 0)))


@jit_kernel
def _run_epochs(
    positions: Floats, neighbor_indices: Labels, weights: Floats, negatives: Labels, first_epoch: int, stop_epoch: int
) -> None:
    """Update `positions` by stochastic gradient descent, visiting each edge in proportion to its weight."""
    draw = 0
    for epoch in range(first_epoch, stop_epoch):
        rate = 1.0 - epoch / _EPOCH_COUNT
        for i in range(len(positions)):
            x, y = positions[i, 0], positions[i, 1]
            for rank in range(1, weights.shape[1]):
                if int((epoch + 1) * weights[i, rank]) == int(epoch * weights[i, rank]):
                    continue
                j = neighbor_indices[i, rank]
                dx, dy = x - positions[j, 0], y - positions[j, 1]
                step = rate / (1.0 + dx * dx + dy * dy)
                x, y = x - step * dx, y - step * dy
                positions[j, 0] += step * dx
                positions[j, 1] += step * dy
                for _ in range(_NEGATIVE_SAMPLE_COUNT):
                    draw = draw + 1 if draw + 1 < len(negatives) else 0
                    if negatives[draw] != i:
                        dx, dy = x - positions[negatives[draw], 0], y - positions[negatives[draw], 1]
                        squared_distance = dx * dx + dy * dy
                        gradient = 2.0 / ((1e-3 + squared_distance) * (1.0 + squared_distance))
                        x += rate * min(max(gradient * dx, -_MAX_GRADIENT), _MAX_GRADIENT)
                        y += rate * min(max(gradient * dy, -_MAX_GRADIENT), _MAX_GRADIENT)
            positions[i, 0], positions[i, 1] = x, y


@jit_reduction_kernel
def _interpolate_positions(
    points: Floats, entries: Labels, landmarks: Floats, neighbor_indices: Labels, radii: Floats, positions: Floats
) -> tuple[Floats, Floats]:
    """Descend the neighbor graph from `entries` to each point's nearest landmark, and average around it.

    Weights fall with the distance in the map too, so that no row is drawn in the space between two islands.
    Also return each isolated point's distance from the landmarks in `radii`, and 0 for the other points.
    """
    coordinates = np.empty((len(points), 2))
    isolations, min_close_count = np.zeros(len(points)), min(_MIN_CLOSE_LANDMARKS, neighbor_indices.shape[1])
    squared_distances = np.empty(neighbor_indices.shape[1])
    for i in range(len(points)):
        nearest = entries[i]
        while True:
            best_rank = 0
            for rank in range(len(squared_distances)):
                j, total = neighbor_indices[nearest, rank], 0.0
                for column in range(points.shape[1]):
                    total += (points[i, column] - landmarks[j, column]) ** 2
                squared_distances[rank] = total
                if total < squared_distances[best_rank]:
                    best_rank = rank
            if best_rank == 0:
                break
            nearest = neighbor_indices[nearest, best_rank]
        x, y, weight_sum = 0.0, 0.0, 1.0
        for rank in range(1, len(squared_distances)):
            j = neighbor_indices[nearest, rank]
            dx, dy = positions[j, 0] - positions[nearest, 0], positions[j, 1] - positions[nearest, 1]
            ratio = squared_distances[0] / (squared_distances[rank] + 1e-300)
            weight = (ratio * ratio / (1.0 + dx * dx + dy * dy)) ** 2
            x, y, weight_sum = x + weight * dx, y + weight * dy, weight_sum + weight
        coordinates[i, 0] = positions[nearest, 0] + x / weight_sum
        coordinates[i, 1] = positions[nearest, 1] + y / weight_sum
        close_count = 0
        for squared_distance in squared_distances:
            close_count += squared_distance <= (_MIN_ISOLATION * radii[nearest]) ** 2
        if close_count < min_close_count:
            isolations[i] = max(np.sqrt(squared_distances.mean()) / radii[nearest], _MIN_ISOLATION)
    return coordinates, isolations
