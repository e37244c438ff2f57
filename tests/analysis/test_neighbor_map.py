from dataclasses import replace

import numpy as np
import pytest
from sklearn.manifold import trustworthiness

from sargent.analysis.visualization.neighbor_map import fit_neighbor_map, iterate_neighbor_maps


def generate_blobs(row_count, cluster_count=12, column_count=40):
    """Return blobs on orthogonal axes, which no two principal components separate, and their classes."""
    rng = np.random.default_rng(0)
    classes = rng.integers(cluster_count, size=row_count)
    return 9 * np.eye(column_count)[classes] + rng.normal(size=(row_count, column_count)), classes


def fit_all_rows(X, seed=0):
    return fit_neighbor_map(X, np.ones(len(X), bool), seed)


def compute_center_accuracy(coordinates, classes):
    centers = np.array([np.median(coordinates[classes == label], axis=0) for label in range(classes.max() + 1)])
    return np.mean(np.linalg.norm(coordinates[:, None] - centers, axis=2).argmin(axis=1) == classes)


def test_the_map_forms_from_principal_components_and_separates_what_they_cannot():
    X, classes = generate_blobs(900)
    first, *intermediate, last = iterate_neighbor_maps(X, np.ones(len(X), bool))
    assert len(intermediate) > 10 and last.is_final and not any(each.is_final for each in (first, *intermediate))
    assert compute_center_accuracy(first.transform(X).T, classes) < 0.85
    assert compute_center_accuracy(last.transform(X).T, classes) > 0.99


@pytest.mark.parametrize("entry_count", [100, 1000])
def test_rows_outside_the_fit_join_their_island(entry_count):
    X, classes = generate_blobs(3000)
    neighbor_map = replace(fit_neighbor_map(X, np.arange(len(X)) < 800), entry_count=entry_count)
    assert compute_center_accuracy(neighbor_map.transform(X).T, classes) > 0.99


def test_interpolation_matches_numpy():
    X = np.random.default_rng(1).normal(size=(300, 3))
    neighbor_map = fit_neighbor_map(X, np.arange(len(X)) < 200)
    squared_distances = np.square(neighbor_map.pca.transform(X)[:, None] - neighbor_map.landmarks).sum(axis=2)
    neighbors = neighbor_map.neighbor_indices[squared_distances.argmin(axis=1)]
    squared_distances = np.take_along_axis(squared_distances, neighbors, axis=1) + 1e-30
    positions = neighbor_map.positions[neighbors]
    map_distances = np.square(positions - positions[:, :1]).sum(axis=2)
    weights = ((squared_distances[:, :1] / squared_distances) ** 2 / (1 + map_distances)) ** 2
    expected = (weights[:, :, None] * positions).sum(axis=1) / weights.sum(axis=1, keepdims=True)
    unmoved_map = replace(neighbor_map, radii=np.full_like(neighbor_map.radii, np.inf))
    np.testing.assert_allclose(unmoved_map.transform(X).T, expected, atol=1e-9)


def test_neighbors_on_a_rolled_sheet_stay_neighbors():
    angles, heights = np.random.default_rng(2).uniform((5, 0), (14, 20), (800, 2)).T
    X = np.column_stack([angles * np.cos(angles), angles * np.sin(angles), heights])
    assert trustworthiness(X, fit_all_rows(X).transform(X).T, n_neighbors=10) > 0.98


def test_the_seed_determines_the_map():
    X = generate_blobs(200)[0]
    assert np.array_equal(fit_all_rows(X).positions, fit_all_rows(X).positions)
    assert not np.array_equal(fit_all_rows(X).positions, fit_all_rows(X, seed=1).positions)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 3), (3, 100), (40, 1), (30, 2)])
@pytest.mark.parametrize("scale", [0.0, 1e-40, 1.0, 1e40])
def test_degenerate_tables_get_finite_coordinates_and_equal_rows_coincide(shape, scale):
    X = np.repeat(np.random.default_rng(3).normal(size=shape) * scale, 2, axis=0)
    coordinates = fit_all_rows(X).transform(X)
    assert np.isfinite(coordinates).all()
    np.testing.assert_allclose(coordinates[:, ::2], coordinates[:, 1::2], atol=1e-6)


def test_isolated_rows_are_drawn_off_the_islands():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 6)) + 12 * np.eye(6)[rng.integers(3, size=6000)]
    X[:20, 3:] += 12 * np.sign(rng.normal(size=(20, 3)))
    positions = fit_neighbor_map(X, np.ones(len(X), bool)).transform(X).T
    distances = np.sort(np.linalg.norm(positions[:60, None] - positions[60:], axis=2), axis=1)[:, 10]
    assert distances[:20].min() > 2 * np.median(distances[20:])
