import numpy as np
import pytest
from sklearn.decomposition import PCA

from sargent.compute.hashing import count_distinct_rows, index_distinct_rows
from sargent.compute.pca import compute_principal_axes, compute_principal_subspace
from sargent.compute.sampling import sample_indices


@pytest.mark.parametrize("column_count", [1, 2, 9])
def test_distinct_rows_equal_numpy(column_count):
    X = np.random.default_rng(0).choice([-2, -1, -0.0, 0, 1, 2, np.nan, -np.nan], (50_000, column_count))
    expected_count = len(np.unique(np.nan_to_num(X, nan=7), axis=0))
    first_indices, inverse = index_distinct_rows(X)
    np.testing.assert_array_equal(X[first_indices][inverse], X)
    assert len(first_indices) == count_distinct_rows(X, len(X)) == expected_count
    assert count_distinct_rows(X, np.int8(3)) == 3


@pytest.mark.parametrize("use_subspace", [False, True])
def test_principal_axes_equal_scikit_learn(use_subspace):
    X = np.random.default_rng(0).normal(size=(200, 30)) * 0.6 ** np.arange(30)
    X -= X.mean(axis=0)
    sums_of_squares, axes = compute_principal_axes(X, 3, compute_principal_subspace(X, 10, 3) if use_subspace else None)
    expected = PCA(3).fit(X)
    np.testing.assert_allclose(sums_of_squares, expected.singular_values_**2)
    np.testing.assert_allclose(np.abs(expected.components_ @ axes), np.eye(3), atol=1e-6)


def test_sampled_indices_are_unique_and_within_the_mask():
    rng, mask = np.random.default_rng(0), np.arange(100) % 10 == 0
    assert sorted(sample_indices(100, 50, rng, mask)) == list(range(0, 100, 10))
    assert len(set(sample_indices(100, 50, rng))) == 50
