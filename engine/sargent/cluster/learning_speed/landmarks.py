"""The hidden layer of the free form: landmark neurons, their k-NN graph and the nearest-landmark model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.cluster.aggregation import find_distinct_rows
from sargent.cluster.learning_speed.similarity import compute_cauchy_similarity, compute_positive_median, normalize_rows
from sargent.compute.jit import jit_inner_kernel, jit_kernel
from sargent.compute.parallel import map_chunks
from sargent.compute.statistics import compute_cluster_means
from sargent.distances.euclidean import find_nearest_euclidean, find_nearest_with_distances

DEFAULT_LANDMARK_COUNT = 2_000
MAX_NEIGHBOR_COUNT = 20
_LLOYD_ITERATIONS = 4
_KNN_DISTANCE_RANK = 5
_PIVOT_COUNT = 128


@jit_inner_kernel
def fill_squared_distances(points_transposed: Floats, point: Floats, out: Floats) -> None:
    """Write the squared distances from `point` to `points_transposed`, of shape (n_features, n_points), to `out`."""
    for j in range(len(out)):
        out[j] = 0.0
    for column in range(len(point)):
        value, coordinates = point[column], points_transposed[column]
        for j in range(len(out)):
            out[j] += (coordinates[j] - value) * (coordinates[j] - value)


@jit_kernel
def _fill_nearest_neighbors(
    X: Floats, points_transposed: Floats, neighbor_indices: Labels, squared_distances: Floats
) -> None:
    row_distances = np.empty(points_transposed.shape[1])
    count = neighbor_indices.shape[1]
    for i in range(len(X)):
        fill_squared_distances(points_transposed, X[i], row_distances)
        best, indices, threshold = squared_distances[i], neighbor_indices[i], np.inf
        for j in range(len(row_distances)):
            if row_distances[j] < threshold:
                rank = count - 1
                while rank > 0 and best[rank - 1] > row_distances[j]:
                    best[rank], indices[rank] = best[rank - 1], indices[rank - 1]
                    rank -= 1
                best[rank], indices[rank] = row_distances[j], j
                threshold = best[count - 1]


def find_nearest_neighbors(X: Floats, points: Floats, neighbor_count: int) -> tuple[Labels, Floats]:
    """Find the nearest `points` to each row of `X` by brute force.

    Returns
    -------
    indices, distances : ndarray of shape (n_samples, min(neighbor_count, n_points))
        In ascending order of Euclidean distance.
    """
    shape = (len(X), min(neighbor_count, len(points)))
    neighbors, squared_distances = np.zeros(shape, np.int32), np.full(shape, np.inf)
    points_transposed = np.ascontiguousarray(points.T)

    def search_chunk(start: int, stop: int) -> None:
        _fill_nearest_neighbors(X[start:stop], points_transposed, neighbors[start:stop], squared_distances[start:stop])

    map_chunks(search_chunk, len(X), 500)
    return neighbors, np.sqrt(squared_distances)


@dataclass(frozen=True, eq=False)
class FreeLayer:
    """A row takes the cluster of its nearest neuron."""

    neurons: Floats
    neuron_labels: Labels
    knn_distances: Floats
    """Each neuron's distance to its fifth neighbor."""
    centers: Floats
    reference_squared_distance: float
    form = "free"

    @cached_property
    def _pivots(self) -> tuple[Floats, Floats]:
        """The first neurons, and for each a radius within which no other cluster's neuron can be nearest."""
        pivots, labels = self.neurons[:_PIVOT_COUNT], self.neuron_labels[:_PIVOT_COUNT]
        radii = np.full(len(pivots), np.inf)
        for label in np.unique(labels) if len(self.centers) > 1 else ():
            other_neurons = self.neurons[self.neuron_labels != label]
            radii[labels == label] = 0.499 * find_nearest_with_distances(pivots[labels == label], other_neurons)[1]
        return pivots, radii

    def predict_labels(self, X: Floats) -> Labels:
        pivots, radii = self._pivots
        nearest, distances = find_nearest_with_distances(X, pivots)
        ambiguous_rows = np.flatnonzero(distances >= radii[nearest])
        if len(ambiguous_rows):
            nearest[ambiguous_rows] = find_nearest_euclidean(X[ambiguous_rows], self.neurons)
        return self.neuron_labels[nearest]

    def _compute_squared_cluster_distances(self, X: Floats) -> Floats:
        squared_distances, isolation = np.empty((2, len(self.centers), len(X)))
        for label in range(len(self.centers)):
            is_member = self.neuron_labels == label
            nearest, distances = find_nearest_with_distances(X, self.neurons[is_member])
            squared_distances[label], isolation[label] = distances**2, self.knn_distances[is_member][nearest]
        # An outlier may itself be a neuron, so the k-NN distance of the nearest neuron is added for every cluster.
        return (squared_distances + isolation[squared_distances.argmin(axis=0), np.arange(len(X))] ** 2).T

    def similarity(self, X: Floats) -> Floats:
        return compute_cauchy_similarity(self._compute_squared_cluster_distances(X), self.reference_squared_distance)

    def predict_memberships(self, X: Floats) -> Floats:
        squared_distances = self._compute_squared_cluster_distances(X)
        differences = squared_distances.min(axis=1, keepdims=True) - squared_distances
        return normalize_rows(np.exp(2 * differences / compute_positive_median(self.knn_distances) ** 2))


@dataclass(frozen=True, eq=False)
class LandmarkGraph:
    """The bipartite k-NN graph from the distinct rows of a sample to the landmarks."""

    unique_rows: Floats
    sample_weight: Floats
    inverse_indices: Indexes
    """Each sample row's index in `unique_rows`."""
    landmarks: Floats
    neighbor_indices: Labels
    neighbor_distances: Floats

    @cached_property
    def landmark_weights(self) -> Floats:
        """The number of sample rows that are nearest to each landmark."""
        return np.bincount(self.neighbor_indices[:, 0], self.sample_weight, len(self.landmarks)).astype(float)

    @cached_property
    def row_knn_distances(self) -> Floats:
        return self.neighbor_distances[:, min(_KNN_DISTANCE_RANK, self.neighbor_distances.shape[1] - 1)]

    @cached_property
    def landmark_knn_distances(self) -> Floats:
        distance_sums = np.bincount(self.neighbor_indices[:, 0], self.sample_weight * self.row_knn_distances)
        return distance_sums / self.landmark_weights

    @cached_property
    def density_weights(self) -> Floats:
        """Row weights that fall toward 0 for isolated rows."""
        relative_distances = self.row_knn_distances / compute_positive_median(self.row_knn_distances)
        return self.sample_weight / (1 + np.minimum(relative_distances, 1e3) ** 2) ** 2

    def propagate_labels(self, landmark_labels: Labels) -> Labels:
        """Give each sample row the label of its nearest landmark."""
        return landmark_labels[self.neighbor_indices[self.inverse_indices, 0]]

    def build_layer(self, labels: Labels) -> FreeLayer:
        """Build the layer that gives the landmarks these `labels`, of shape (n_landmarks,)."""
        centers = compute_cluster_means(self.landmarks, labels, int(labels.max()) + 1, self.landmark_weights)
        spacing = compute_positive_median(self.landmark_knn_distances)
        radius = compute_positive_median(np.linalg.norm(self.landmarks - centers[labels], axis=1))
        return FreeLayer(
            self.landmarks, labels, self.landmark_knn_distances, centers, spacing * max(spacing, radius / 2)
        )


def build_landmark_graph(sample: Floats, max_landmarks: int) -> LandmarkGraph:
    """Use the first `max_landmarks` distinct rows as landmarks, refined by Lloyd iterations if there are more rows."""
    distinct_rows, inverse = find_distinct_rows(sample)
    weights = np.bincount(inverse).astype(float)
    landmarks = distinct_rows[:max_landmarks]
    for _ in range(_LLOYD_ITERATIONS if len(distinct_rows) > max_landmarks else 0):
        nearest = find_nearest_euclidean(distinct_rows, landmarks)
        landmarks = compute_cluster_means(distinct_rows, nearest, len(landmarks), weights)[np.unique(nearest)]
    landmarks = landmarks[np.unique(find_nearest_euclidean(distinct_rows, landmarks))]
    neighbors = find_nearest_neighbors(distinct_rows, landmarks, MAX_NEIGHBOR_COUNT)
    return LandmarkGraph(distinct_rows, weights, inverse, landmarks, *neighbors)
