"""Synthetic tables whose true classes are known."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from sargent.arrays import Floats, Indexes
from sargent.compute.parallel import map_chunks
from sargent.compute.progress import raise_if_cancelled, report_progress
from sargent.datasets.spec import DatasetSpec
from sargent.tables.limits import check_shape
from sargent.tables.table import Table, build_table_from_arrays

# Noise is a truncated Gaussian: with enough rows, an unbounded tail would connect any two clusters.
NOISE_TRUNCATION_STD = 3.5
# The distance between the two nearest blob centers, in standard deviations at the default noise.
MIN_CENTER_SPACING_STD = 10.0


@dataclass(frozen=True)
class ClusterGeometry:
    sample_points: Callable[[Indexes, Generator], Floats]
    """Draw one point for each zero-based class index."""
    skeleton_points: Floats
    """Points on the medial axes of the clusters."""
    max_radius: float
    """The maximum distance from a row to the skeleton."""


def generate_dataset(spec: DatasetSpec) -> Table:
    """Generate columns x1, x2, … and `class` from 1, in shuffled order. Planted outliers have class 0."""
    resolved = spec.apply_defaults()
    noise, clusters, columns = float(resolved.noise or 0), resolved.clusters or 1, resolved.columns or 1
    check_shape(resolved.rows, columns + 1)
    report_progress("Generating")
    rng = np.random.default_rng(resolved.seed)
    if resolved.kind == "boxes":
        geometry = _build_box_geometry(noise, clusters, columns, resolved.informative or 1)
    elif resolved.kind in ("moons", "rings"):
        curve = _compute_moon_points if resolved.kind == "moons" else _compute_ring_points
        geometry = _build_curve_geometry(curve, noise, clusters)
    else:
        geometry = _build_blob_geometry(noise, clusters, columns, resolved.kind == "ellipses", rng)
    classes = np.arange(resolved.rows) % clusters + 1
    classes[resolved.rows - resolved.outliers :] = 0
    rng.shuffle(classes)
    values = np.empty((columns, resolved.rows))

    def generate_chunk(start: int, stop: int) -> None:
        chunk_rng = np.random.default_rng([resolved.seed, 1, start])
        values[:, start:stop] = geometry.sample_points(np.maximum(classes[start:stop] - 1, 0), chunk_rng).round(6).T

    map_chunks(generate_chunk, resolved.rows, max(1, 2**18 // columns))
    values[:, classes == 0] = _sample_outliers(geometry, resolved.outliers, rng).round(6).T
    arrays = {f"x{j + 1}": column for j, column in enumerate(values)}
    return replace(build_table_from_arrays(resolved.kind, {**arrays, "class": classes}), dataset_spec=spec)


def _compute_max_noise_norm(column_count: int) -> float:
    return float(np.sqrt(column_count - 1) + NOISE_TRUNCATION_STD - (column_count > 1))


def _sample_truncated_noise(row_count: int, column_count: int, rng: Generator) -> Floats:
    noise = rng.standard_normal((row_count, column_count))
    while len(
        rejected := np.flatnonzero(np.einsum("ij,ij->i", noise, noise) > _compute_max_noise_norm(column_count) ** 2)
    ):
        noise[rejected] = rng.standard_normal((len(rejected), column_count))
    return noise


def _compute_moon_points(classes: Indexes, curve_parameter: Floats) -> Floats:
    x, y = np.cos(np.pi * curve_parameter), np.sin(np.pi * curve_parameter)
    return np.column_stack([np.where(classes, 1 - x, x), np.where(classes, 0.5 - y, y)])


def _compute_ring_points(classes: Indexes, curve_parameter: Floats) -> Floats:
    radius = 0.4 + 0.7 * classes
    return np.column_stack([radius * np.cos(2 * np.pi * curve_parameter), radius * np.sin(2 * np.pi * curve_parameter)])


type _Curve = Callable[[Indexes, Floats], Floats]


def _build_curve_geometry(curve: _Curve, noise: float, cluster_count: int) -> ClusterGeometry:
    def sample_points(classes: Indexes, rng: Generator) -> Floats:
        return curve(classes, rng.random(len(classes))) + noise * _sample_truncated_noise(len(classes), 2, rng)

    skeleton = curve(np.repeat(np.arange(cluster_count), 200), np.tile(np.linspace(0, 1, 200), cluster_count))
    return ClusterGeometry(sample_points, skeleton, noise * _compute_max_noise_norm(2) + 0.02 * cluster_count)


def _compute_nearest_distances(points: Floats, reference_points: Floats) -> Floats:
    """Return the distance from each of `points` to the nearest of `reference_points`."""
    squared_distances = (reference_points**2).sum(axis=1) - 2 * np.einsum("ij,kj->ik", points, reference_points)
    return np.sqrt(np.maximum(squared_distances.min(axis=1) + (points**2).sum(axis=1), 0))


def _sample_separated_centers(cluster_count: int, column_count: int, rng: Generator) -> Floats:
    """Sample centers at least 1 apart with equal variance in every column, so that scaling keeps them separate."""
    if column_count == 1:
        return np.arange(cluster_count, dtype=float)[:, None]
    best_centers, best_spacing = np.zeros((1, column_count)), 0.0
    for _ in range(max(1, min(200, 20_000 // (cluster_count * column_count))) if cluster_count > 1 else 0):
        raise_if_cancelled()
        centers = rng.random((1, column_count))
        for _ in range(cluster_count - 1):
            candidates = rng.random((12, column_count))
            centers = np.vstack([centers, candidates[_compute_nearest_distances(candidates, centers).argmax()]])
        centers = (centers - centers.mean(axis=0)) / centers.std(axis=0)
        spacing = min(_compute_nearest_distances(centers[j : j + 1], centers[:j])[0] for j in range(1, cluster_count))
        if spacing > best_spacing:
            best_centers, best_spacing = centers / spacing, spacing
    return best_centers


def _build_blob_geometry(
    noise: float, cluster_count: int, column_count: int, is_elongated: bool, rng: Generator
) -> ClusterGeometry:
    major_scale, minor_scale, spacing_factor = (2.5, 0.6, 2) if is_elongated else (1.0, 1.0, 1)
    # The spacing grows with column_count as a cluster's own radius does.
    spacing = max(MIN_CENTER_SPACING_STD, 2.2 * _compute_max_noise_norm(column_count))
    centers = _sample_separated_centers(cluster_count, column_count, rng) * spacing * spacing_factor
    axes = rng.standard_normal((cluster_count, column_count))
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)

    def sample_points(classes: Indexes, rng: Generator) -> Floats:
        offsets = noise * _sample_truncated_noise(len(classes), column_count, rng)
        if is_elongated:
            projection = np.einsum("ij,ij->i", offsets, axes[classes])[:, None] * axes[classes]
            offsets = minor_scale * offsets + (major_scale - minor_scale) * projection
        return centers[classes] + offsets

    return ClusterGeometry(sample_points, centers, noise * major_scale * _compute_max_noise_norm(column_count))


def _build_box_geometry(width: float, cluster_count: int, column_count: int, informative_count: int) -> ClusterGeometry:
    """Build uniform boxes about 3, 7, 11, … in the informative columns, and about 5 in the others."""
    centers = np.full((cluster_count, column_count), 5.0)
    centers[:, :informative_count] = 3 + 4 * np.arange(cluster_count)[:, None]

    def sample_points(classes: Indexes, rng: Generator) -> Floats:
        return centers[classes] + width * (rng.random((len(classes), column_count)) - 0.5)

    return ClusterGeometry(sample_points, centers, width / 2 * np.sqrt(column_count))


def _sample_outliers(geometry: ClusterGeometry, outlier_count: int, rng: Generator) -> Floats:
    """Sample points that are more than twice `geometry.max_radius` from the skeleton."""
    low, high = geometry.skeleton_points.min(axis=0), geometry.skeleton_points.max(axis=0)
    min_distance = max(2.2 * geometry.max_radius, 0.2 * float((high - low).max())) or 1.0
    outliers = np.empty((outlier_count, len(low)))
    sampled_count = 0
    while sampled_count < outlier_count:
        raise_if_cancelled()
        candidate_count = int(
            np.clip(4 * (outlier_count - sampled_count), 16, 16 + 2**20 // max(geometry.skeleton_points.shape))
        )
        directions = rng.standard_normal((candidate_count, len(low)))
        directions *= (
            min_distance * rng.uniform(1, 2, (candidate_count, 1)) / np.linalg.norm(directions, axis=1, keepdims=True)
        )
        candidates = (
            geometry.skeleton_points[rng.integers(len(geometry.skeleton_points), size=candidate_count)] + directions
        )
        is_distant = _compute_nearest_distances(candidates, geometry.skeleton_points) >= min_distance
        accepted = candidates[is_distant][: outlier_count - sampled_count]
        outliers[sampled_count : sampled_count + len(accepted)] = accepted
        sampled_count += len(accepted)
    return outliers
