"""The options that let SargentKMeans replace scikit-learn's KMeans."""

import numpy as np
import pytest
from sklearn.cluster import KMeans

from sargent import SargentKMeans
from sargent.errors import InputError
from sargent.options import DISTANCES


def generate_blobs(row_count, k=5, center_std=2):
    rng = np.random.default_rng(0)
    return rng.normal(0, center_std, (k, 3))[rng.integers(k, size=row_count)] + rng.normal(size=(row_count, 3))


@pytest.mark.parametrize("row_count", [300, 80_000])
def test_weighted_fit_equals_scikit_learn(row_count):
    X, weights = generate_blobs(row_count), np.random.default_rng(1).exponential(3, row_count)
    weights[::7] = 0
    actual, expected = (cls(5, init=X[:5], tol=0).fit(X, sample_weight=weights) for cls in (SargentKMeans, KMeans))
    np.testing.assert_array_equal(actual.labels_, expected.labels_)
    np.testing.assert_allclose(actual.cluster_centers_, expected.cluster_centers_, atol=1e-9)
    assert actual.inertia_ == pytest.approx(expected.inertia_)
    assert actual.score(X, sample_weight=weights) == pytest.approx(expected.score(X, sample_weight=weights))
    np.testing.assert_array_equal(actual.fit_predict(X, sample_weight=weights), expected.labels_)
    np.testing.assert_allclose(actual.fit_transform(X, sample_weight=weights), expected.transform(X), atol=1e-6)


@pytest.mark.parametrize("distance", DISTANCES)
def test_integer_weights_equal_repeated_rows(distance):
    X, weights = generate_blobs(400), np.random.default_rng(1).integers(0, 5, 400)
    weighted = SargentKMeans(5, distance, init=X[:5]).fit(X, sample_weight=weights)
    repeated = SargentKMeans(5, distance, init=X[:5]).fit(X.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-10)
    np.testing.assert_allclose(weighted.similarity(X), repeated.similarity(X))
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


@pytest.mark.parametrize("row_count", [500, 40_000])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_initialization_follows_the_weights(row_count, init):
    X, weights = generate_blobs(row_count), np.full(row_count, 1e-12)
    weights[:3] = 1
    fitted = SargentKMeans(3, init=init, random_state=0).fit(X, sample_weight=weights)
    np.testing.assert_allclose(fitted.cluster_centers_[fitted.labels_[:3]], X[:3], atol=1e-5)


def test_weighted_fit_relocates_an_empty_cluster():
    X = np.array([[0.0], [1], [2], [10], [11], [30]])
    fitted = SargentKMeans(3, init=[[1], [10], [1000]]).fit(X, sample_weight=[0.1, 0.2, 0.3, 7, 5, 0.7])
    assert fitted.labels_.tolist() == [0, 0, 0, 1, 1, 2]


@pytest.mark.parametrize("weights", [[1, 1], [1, -1, 1], [0, 0, 0], [1, np.nan, 1], [1, 0, 0], ["a", "b", "c"]])
def test_invalid_weights_raise(weights):
    with pytest.raises(InputError):
        SargentKMeans(2).fit(np.eye(3), sample_weight=weights)


def test_nan_in_a_row_of_zero_weight_raises():
    with pytest.raises(InputError, match="NaN"):
        SargentKMeans(2).fit(np.array([[0], [1], [np.nan]]), sample_weight=[1, 1, 0])


def test_random_restarts_match_scikit_learn_and_improve_on_one_run():
    X = generate_blobs(600, k=8, center_std=8)

    def compute_inertias(cls, n_init):
        return np.array([cls(8, init="random", n_init=n_init, random_state=seed).fit(X).inertia_ for seed in range(20)])

    single, restarted = compute_inertias(SargentKMeans, 1), compute_inertias(SargentKMeans, "auto")
    assert (restarted <= single).all() and restarted.mean() < 0.9 * single.mean()
    np.testing.assert_array_equal(restarted, compute_inertias(SargentKMeans, 10))
    assert compute_inertias(SargentKMeans, 60).min() == pytest.approx(compute_inertias(KMeans, 10).min(), rel=1e-3)
