import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import Parallel, delayed
from sklearn.cluster import KMeans
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from helpers.numpy_reference import compute_reference_distances, run_reference_lloyd
from sargent import SargentKMeans
from sargent.cluster.kmeans.run import generate_kmeans_steps
from sargent.compute.progress import ProgressContext, use_progress_context
from sargent.distances.distance import make_distance
from sargent.errors import Cancelled, InputError
from sargent.options import DISTANCES


def generate_blobs(row_count, column_count, k, center_std, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(0, center_std, (k, column_count))[rng.integers(k, size=row_count)] + rng.normal(
        size=(row_count, column_count)
    )


@pytest.mark.parametrize("name", DISTANCES)
@pytest.mark.parametrize(("row_count", "column_count", "k"), [(500, 1, 3), (9000, 2, 40), (4000, 9, 5)])
def test_bounds_and_pruning_give_exact_lloyd(name, row_count, column_count, k):
    X = generate_blobs(row_count, column_count, k, 3)
    fitted = SargentKMeans(k, name, init="first", max_iter=8, tol=0).fit(X)
    phi = np.sqrt(np.arange(1, column_count + 1))
    centers, labels = run_reference_lloyd(name, X, X[:k], phi, fitted.n_iter_)
    np.testing.assert_array_equal(fitted.labels_, labels)
    np.testing.assert_allclose(fitted.cluster_centers_, centers, atol=1e-10)
    distances = compute_reference_distances(name, X, centers, phi).min(1)
    assert fitted.inertia_ == pytest.approx((distances ** (2 if name == "euclidean" else 1)).sum(), rel=1e-9)


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
def test_agrees_with_scikit_learn_from_the_same_start(tol):
    X = generate_blobs(60_000, 6, 9, 2)
    actual, expected = SargentKMeans(9, init=X[:9], tol=tol).fit(X), KMeans(9, init=X[:9], tol=tol).fit(X)
    np.testing.assert_array_equal(actual.labels_, expected.labels_)
    assert actual.inertia_ == pytest.approx(expected.inertia_)


@pytest.mark.parametrize(
    ("name", "phi", "correct_count"),
    [
        ("euclidean", "sqrt", 293),
        ("m-phi", "one", 316),
        ("prefix", "linear", 274),
        ("m-phi", "sqrt", 285),
        ("n-phi", "sqrt", 297),
    ],
)
def test_two_moons_figures(shared, name, phi, correct_count):
    table = np.loadtxt(shared / "data/two-moons.csv", delimiter=",", skiprows=1)
    labels = SargentKMeans(2, name, phi, init="first").fit_predict(table[:, :2])
    matches = np.count_nonzero(labels == table[:, 2] - 1)
    assert max(matches, len(table) - matches) == correct_count


@pytest.mark.parametrize("name", ["euclidean", "m-phi"])
def test_same_bits_on_any_number_of_threads(monkeypatch, name):
    X = generate_blobs(150_000, 3, 5, 1)
    results = set()
    for threads in "124":
        monkeypatch.setenv("NUMBA_NUM_THREADS", threads)
        fitted = SargentKMeans(5, name, random_state=1).fit(X)
        results.add((fitted.labels_.tobytes(), fitted.cluster_centers_.tobytes(), fitted.inertia_))
    assert len(results) == 1


def test_timestamps_that_differ_by_one():
    seconds = np.tile([0.0, 1, 2], 400)
    fitted = SargentKMeans(3, random_state=0).fit(1.7e9 + seconds[:, None])
    np.testing.assert_array_equal(fitted.cluster_centers_[fitted.labels_, 0] - 1.7e9, seconds)


def test_an_empty_cluster_takes_the_farthest_row():
    X = np.array([[0.0], [1], [2], [10], [11], [30]])
    fitted = SargentKMeans(3, init=np.array([[1], [10], [1000]])).fit(X)
    assert fitted.labels_.tolist() == [0, 0, 0, 1, 1, 2]
    assert fitted.inertia_ == pytest.approx(2.5)


def test_running_sums_stay_accurate_after_an_extreme_value_leaves():
    X = np.vstack([generate_blobs(300, 2, 2, 8), [[1e30, 0]]])
    fitted = SargentKMeans(3, init="first", tol=0).fit(X)
    means = [X[fitted.labels_ == label].mean(0) for label in range(3)]
    np.testing.assert_allclose(fitted.cluster_centers_, means, rtol=1e-9)


def test_a_cycle_ends_at_its_best_step():
    # Cycles are rare: this is one of about 30,000 such tables.
    X = np.random.default_rng(23044).standard_t(2, size=(40, 8))
    *steps, last = generate_kmeans_steps(X, 3, make_distance("manhattan", 8), init="first", tol=0)
    assert not last.converged
    assert last.diagnostics[0].code == "kmeans-cycle"
    assert len(steps) < 40
    assert last.objective < max(step.objective for step in steps[-2:])
    assert any(np.array_equal(step.model.centers, last.model.centers) for step in steps)
    np.testing.assert_array_equal(last.labels, last.model.predict_labels(X))


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "n-phi"])
def test_relocation_gives_every_cluster_one_center(name):
    grid = np.mgrid[:7, :7].reshape(2, -1).T * 7.0
    X = np.repeat(grid, 60, axis=0) + np.random.default_rng(0).normal(size=(49 * 60, 2))
    for seed in range(3):
        centers = SargentKMeans(49, name, random_state=seed).fit(X).cluster_centers_
        assert len(set(compute_reference_distances("euclidean", centers, grid, None).argmin(1))) == 49


def test_a_small_far_cluster_that_the_sample_misses_is_found():
    X = np.vstack([generate_blobs(300_000, 2, 2, 10), np.full((4, 2), 5000.0)])
    for seed in range(3):
        assert np.bincount(SargentKMeans(3, random_state=seed).fit_predict(X)).min() == 4


@pytest.mark.parametrize("name", DISTANCES)
def test_degenerate_tables(name):
    assert SargentKMeans(1, name).fit([[3.0]]).cluster_centers_.tolist() == [[3]]
    assert SargentKMeans(1, name).fit(np.ones((9, 2))).similarity([[1, 1]]).tolist() == [[1]]
    wide = np.random.default_rng(0).normal(size=(6, 40))
    assert sorted(SargentKMeans(6, name).fit_predict(wide)) == list(range(6))
    with pytest.raises(InputError, match=r"3 distinct rows.*k = 4"):
        SargentKMeans(4, name).fit(np.tile([[0.0], [-0.0], [1], [2]], (3, 1)))
    for scale, message in ((1e300, "too large"), (1e-300, "too little"), (np.nan, "NaN")):
        with pytest.raises(InputError, match=message):
            SargentKMeans(2, name).fit(np.vstack([wide * scale, np.zeros(40)]))


def test_similarity_is_greatest_for_the_own_cluster_and_low_far_away():
    X = generate_blobs(500, 3, 4, 5)
    fitted = SargentKMeans(4, "m-phi", random_state=0).fit(X)
    np.testing.assert_array_equal(fitted.similarity(X).argmax(1), fitted.labels_)
    assert fitted.similarity([[900, 0, 0]]).max() < 0.001


def test_cancellation_between_steps():
    context = ProgressContext()
    with use_progress_context(context):
        steps = generate_kmeans_steps(generate_blobs(5000, 2, 5, 1), 5, make_distance("euclidean", 2))
        next(steps)
        context.cancel_event.set()
        with pytest.raises(Cancelled):
            next(steps)


def test_scikit_learn_conventions():
    # As for KMeans, the random initialization differs between weighted and repeated rows.
    expected_failures = {"check_sample_weight_equivalence_on_dense_data": "random initialization"}
    check_estimator(SargentKMeans(3), on_skip=None, expected_failed_checks=expected_failures)
    frame = pd.DataFrame(generate_blobs(300, 3, 3, 9), columns=list("abc"))
    pipeline = make_pipeline(StandardScaler(), SargentKMeans(3, random_state=0))
    labels = pipeline.fit_predict(frame)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(pipeline)).predict(frame), labels)
    for remote in Parallel(2)(delayed(pipeline.fit_predict)(frame) for _ in range(2)):
        np.testing.assert_array_equal(remote, labels)


@pytest.mark.parametrize("seed", range(30))
def test_labels_and_centers_agree_on_ill_conditioned_data(seed):
    """Ties, offsets, heavy tails and unlike columns, at both precisions."""
    rng = np.random.default_rng(seed)
    row_count, column_count, k = rng.choice([60, 700, 6000]), rng.choice([1, 2, 3, 7, 20]), rng.choice([2, 5, 26])
    X = rng.standard_t(rng.choice([1, 30]), (row_count, column_count)) * 10.0 ** rng.uniform(-3, 3, column_count)
    X = [X, X + 1e4, np.round(X / X.std(0) * 40)][seed % 3].astype(rng.choice([np.float32, np.float64]))
    name, k = rng.choice(list(DISTANCES)), min(k, len(np.unique(X, axis=0)))
    fitted = SargentKMeans(k, name, init=rng.choice(["first", "k-means++"]), tol=0, random_state=seed).fit(X)
    X, phi = X.astype(float), np.sqrt(np.arange(1, column_count + 1))
    distances = compute_reference_distances(name, X, fitted.cluster_centers_, phi)
    np.testing.assert_allclose(distances[np.arange(row_count), fitted.labels_], distances.min(1), rtol=1e-12)
    assert fitted.inertia_ == pytest.approx((distances.min(1) ** (2 if name == "euclidean" else 1)).sum(), rel=1e-7)
    if fitted.converged_:
        means = [X[fitted.labels_ == label].mean(0) for label in range(k)]
        np.testing.assert_allclose(fitted.cluster_centers_, means, rtol=1e-9, atol=1e-11 * np.abs(X).max())
