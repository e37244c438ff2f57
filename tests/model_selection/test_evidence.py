import numpy as np
import pytest

from sargent.model_selection import distribution_tests
from sargent.model_selection.density_valleys import find_density_valleys, merge_unseparated_clusters
from sargent.model_selection.evidence import compute_cluster_statistics, compute_log_evidence


def split_in_halves(X):
    X = X - X.mean(axis=0)
    return X, compute_cluster_statistics(X, (X[:, 0] > 0).astype(np.int32))


def compute_gain_per_row(X):
    X, statistics = split_in_halves(X)
    single, total = compute_cluster_statistics(X, np.zeros(len(X), np.int32)), np.cov(X.T)
    return (compute_log_evidence(statistics, total) - compute_log_evidence(single, total)) / len(X)


def make_two_gaussians(separation, row_count=20_000):
    X = np.random.default_rng(0).normal(size=(row_count, 2))
    X[::2, 0] += separation
    return X


def test_statistics_equal_numpy():
    X, statistics = split_in_halves(make_two_gaussians(3, 200))
    right = X[statistics.labels == 1]
    assert statistics.means[1] == pytest.approx(right.mean(axis=0))
    assert statistics.scatter_matrices[1] == pytest.approx(np.cov(right.T) * (len(right) - 1))


def test_the_gain_of_a_cut_is_what_theory_gives():
    assert compute_gain_per_row(np.random.default_rng(0).random((20_000, 2))) == pytest.approx(0, abs=0.01)
    assert compute_gain_per_row(make_two_gaussians(0)) == pytest.approx(-np.log(4 * (1 - 2 / np.pi)) / 2, abs=0.01)
    assert compute_gain_per_row(make_two_gaussians(10)) == pytest.approx(np.log(26 / 4) / 2, abs=0.01)


@pytest.mark.parametrize(("separation", "group_count"), [(0, 1), (2, 1), (4, 2), (10, 2)])
def test_components_merge_unless_a_valley_separates_them(separation, group_count):
    X, statistics = split_in_halves(make_two_gaussians(separation, 2_000))
    assert len(set(merge_unseparated_clusters(statistics, find_density_valleys(X, statistics), 3))) == group_count


def test_skewed_columns_alone_are_not_multivariate_skew():
    X = np.random.default_rng(0).normal(size=(1_000, 2))
    assert not distribution_tests.has_multivariate_skew(np.exp(X @ [[1, 0.5], [0, 1]]))
    assert distribution_tests.has_multivariate_skew(np.column_stack([X[:, 0], X[:, 0] ** 2 + X[:, 1]]))


def test_a_ring_has_low_entropy_and_a_box_has_not():
    rng = np.random.default_rng(0)
    angles = rng.uniform(0, 2 * np.pi, 200)
    assert distribution_tests.has_low_knn_entropy(
        np.column_stack([np.cos(angles), np.sin(angles)]) + 0.05 * rng.normal(size=(200, 2))
    )
    assert not distribution_tests.has_low_knn_entropy(rng.random((200, 2)))
