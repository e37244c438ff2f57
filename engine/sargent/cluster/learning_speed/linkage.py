"""Partitions of a minimum spanning tree of the landmarks: Genie linkage and density peaks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.cluster.learning_speed.landmarks import fill_squared_distances, find_nearest_neighbors
from sargent.compute.jit import jit_kernel

_CORE_NEIGHBOR_COUNT = 2
_CORE_DISTANCE_FACTOR = 1.3


@jit_kernel
def _run_prim_algorithm(
    points: Floats, points_transposed: Floats, squared_cores: Floats, parents: Indexes, squared_lengths: Floats
) -> None:
    """Run Prim's algorithm from point 0 on squared mutual reachability distances."""
    in_tree, squared_distances = np.zeros(len(points), np.bool_), np.empty(len(points))
    current = 0
    for _ in range(len(points) - 1):
        in_tree[current] = True
        fill_squared_distances(points_transposed, points[current], squared_distances)
        next_point, min_length = -1, np.inf
        for j in range(len(points)):
            if not in_tree[j]:
                length = max(squared_distances[j], squared_cores[j], squared_cores[current])
                if length < squared_lengths[j]:
                    squared_lengths[j], parents[j] = length, current
                if squared_lengths[j] < min_length:
                    next_point, min_length = j, squared_lengths[j]
        current = next_point


@jit_kernel
def _merge_components(edges: Indexes, sizes: Floats, gini_threshold: float, k: int, labels: Indexes) -> None:
    """Merge along the first edge; while the Gini index exceeds `gini_threshold`, the first at a smallest component."""
    count, total = len(sizes), sizes.sum()
    gini_sum = 0.0
    for a in range(count):
        for b in range(a):
            gini_sum += abs(sizes[a] - sizes[b])
    for component_count in range(count, k, -1):
        max_size = np.inf
        if gini_sum > gini_threshold * (component_count - 1) * total:
            for j in range(count):
                if labels[j] == j:
                    max_size = min(max_size, sizes[j])
        a = b = 0
        for edge in range(len(edges)):
            a, b = labels[edges[edge, 0]], labels[edges[edge, 1]]
            if a != b and min(sizes[a], sizes[b]) <= max_size:
                break
        merged_size = sizes[a] + sizes[b]
        gini_sum -= abs(sizes[a] - sizes[b])
        for j in range(count):
            if labels[j] == b:
                labels[j] = a
            elif labels[j] == j and j != a:
                gini_sum += abs(merged_size - sizes[j]) - abs(sizes[a] - sizes[j]) - abs(sizes[b] - sizes[j])
        sizes[a] = merged_size


@jit_kernel
def _compute_peak_depths(
    edges: Indexes, log_edge_lengths: Floats, log_core_distance_sums: Floats, depths: Floats, sizes: Floats
) -> None:
    """For both components that each edge joins, compute the size and the mean log core distance below the edge."""
    roots, counts = np.arange(len(log_core_distance_sums)), np.ones(len(log_core_distance_sums))
    for edge in range(len(edges)):
        for side in range(2):
            root = edges[edge, side]
            while roots[root] != root:
                roots[root] = roots[roots[root]]
                root = roots[root]
            edges[edge, side] = root
            depths[edge, side] = log_edge_lengths[edge] - log_core_distance_sums[root] / counts[root]
            sizes[edge, side] = counts[root]
        a, b = edges[edge, 0], edges[edge, 1]
        roots[b] = a
        counts[a] += counts[b]
        log_core_distance_sums[a] += log_core_distance_sums[b]


def _build_spanning_tree(points: Floats, core_distances: Floats) -> tuple[Indexes, Floats]:
    """Return the edges, of shape (n_points - 1, 2), and their lengths, in ascending order of length."""
    parents, squared_lengths = np.zeros(len(points), np.intp), np.full(len(points), np.inf)
    _run_prim_algorithm(points, np.ascontiguousarray(points.T), core_distances**2, parents, squared_lengths)
    children = 1 + np.argsort(squared_lengths[1:], kind="stable")
    return np.column_stack([children, parents[children]]), np.sqrt(squared_lengths[children])


def _cut_spanning_tree(edges: Indexes, sizes: Floats, gini_threshold: float, k: int) -> Labels:
    labels = np.arange(len(sizes))
    _merge_components(edges, sizes.copy(), gini_threshold, k, labels)
    return np.unique(labels, return_inverse=True)[1].astype(np.int32)


def generate_genie_partitions(
    landmarks: Floats, sizes: Floats, k: int, gini_thresholds: Sequence[float]
) -> Iterator[Labels]:
    """Yield the labels of Genie linkage (Gagolewski, Bartoszuk and Cena, 2016) for each of `gini_thresholds`."""
    edges = _build_spanning_tree(landmarks, np.zeros(len(landmarks)))[0]
    return (_cut_spanning_tree(edges, sizes, threshold, k) for threshold in gini_thresholds)


@dataclass(frozen=True, eq=False)
class DensityTree:
    """A minimum spanning tree of mutual reachability distances."""

    edges: Indexes
    log_edge_lengths: Floats
    """The logarithm of each edge's length, ascending."""
    log_core_distances: Floats
    """The logarithm of each landmark's core distance."""

    def compute_prominence(self, size_exponent: float) -> Floats:
        """For each edge, return the smaller ``depth * size**size_exponent`` of the two peaks that it joins."""
        depths, sizes = np.empty((2, len(self.edges), 2))
        _compute_peak_depths(self.edges.copy(), self.log_edge_lengths, self.log_core_distances.copy(), depths, sizes)
        return (depths * sizes**size_exponent).min(axis=1)

    def compute_partition(self, k: int, size_exponent: float) -> Labels:
        """Cut the ``k - 1`` most prominent edges, and return labels of shape (n_landmarks,)."""
        order = np.argsort(self.compute_prominence(size_exponent), kind="stable")
        return _cut_spanning_tree(self.edges[order], np.ones(len(self.log_core_distances)), np.inf, k)

    def compute_min_separation(self, labels: Labels) -> float:
        """Return the minimum over clusters of ln(shortest outgoing edge / core distance); ≤ 0 without separation."""
        endpoint_labels = labels[self.edges]
        crossing = endpoint_labels[:, 0] != endpoint_labels[:, 1]
        if not crossing.any():
            return 0.0
        min_cut_lengths = np.full(labels.max() + 1, np.inf)
        np.minimum.at(min_cut_lengths, endpoint_labels[crossing].ravel(), self.log_edge_lengths[crossing].repeat(2))
        mean_core_distances = np.bincount(labels, self.log_core_distances) / np.maximum(np.bincount(labels), 1)
        return float((min_cut_lengths - mean_core_distances).min())


def build_density_tree(landmarks: Floats) -> DensityTree:
    """Build the tree of `landmarks`, of shape (n_landmarks, n_features)."""
    distances = find_nearest_neighbors(landmarks, landmarks, _CORE_NEIGHBOR_COUNT + 1)[1]
    core_distances = np.maximum(_CORE_DISTANCE_FACTOR * distances.sum(axis=1) / _CORE_NEIGHBOR_COUNT, 1e-150)
    edges, lengths = _build_spanning_tree(landmarks, core_distances)
    return DensityTree(edges, np.log(lengths), np.log(core_distances))
