import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

from helpers.generated_rows import compute_fit_ari, generate_rows, sample_ring, stack_clusters
from sargent.cluster.learning_speed.run import fit_learning_speed
from sargent.metrics.agreement import compute_adjusted_rand_index, compute_ground_truth_metrics
from sargent.model_selection.eigengap import compute_eigengap_scores


def compute_accuracy(X, classes):
    return compute_ground_truth_metrics(fit_learning_speed(X, 2).labels, classes, "ab").accuracy


@pytest.mark.parametrize("kind", ["moons", "rings"])
@pytest.mark.parametrize("count", [300, 3_000, 100_000])
def test_moons_and_rings(kind, count):
    assert compute_accuracy(*generate_rows(kind, count)) >= 0.99


@pytest.mark.parametrize(("k", "columns"), [(3, 2), (12, 2), (7, 10)])
def test_linear_matches_kmeans_on_unequal_blobs(k, columns):
    X, classes = generate_rows("blobs", 3000, clusters=k, columns=columns)
    keep_mask = np.random.default_rng(0).random(3000) < (classes + 1) / k
    X, classes = X[keep_mask], classes[keep_mask]
    reference_ari = compute_adjusted_rand_index(classes, KMeans(k, n_init=10, random_state=0).fit_predict(X))
    assert compute_fit_ari(X, classes, form="linear") >= reference_ari - 0.005


@pytest.mark.parametrize(("k", "columns", "noise"), [(3, 2, 1), (6, 2, 3), (4, 8, 4)])
def test_quadratic_matches_a_gaussian_mixture(k, columns, noise):
    X, classes = generate_rows("ellipses", 2000, clusters=k, columns=columns, noise=noise)
    reference_ari = compute_adjusted_rand_index(classes, GaussianMixture(k, n_init=3, random_state=0).fit_predict(X))
    assert compute_fit_ari(X, classes, form="quadratic") >= reference_ari - 0.01


def test_quadratic_separates_parallel_elongated_clusters():
    rng = np.random.default_rng(0)
    parts = (rng.normal([0, 3 * index], [6, 0.3], (200, 2)) for index in range(3))
    assert compute_fit_ari(*stack_clusters(*parts), form="quadratic") > 0.99


def test_distant_outliers_get_no_cluster():
    X, classes = generate_rows("moons", 600)
    outlier_rows = np.random.default_rng(0).normal(0, 20, (8, 2))
    assert compute_fit_ari(np.vstack([X, outlier_rows]), np.append(classes, [-1] * 8)) > 0.99


def test_distant_outlier_group_is_a_cluster_only_if_k_allows():
    rng = np.random.default_rng(0)
    X, classes = stack_clusters(
        sample_ring(rng, 300, 1, 0.05), sample_ring(rng, 500, 2.5, 0.1), rng.normal(8, 0.1, (4, 2))
    )
    assert compute_fit_ari(X, classes) == 1
    assert compute_fit_ari(X, np.where(classes == 2, -1, classes)) == 1


def test_a_core_inside_a_halo():
    rng = np.random.default_rng(0)
    assert compute_fit_ari(*stack_clusters(rng.normal(0, 0.2, (200, 2)), rng.normal(0, 3, (200, 2)))) > 0.85


def test_a_wide_table_with_heavy_tails():
    rng = np.random.default_rng(0)
    parts = (rng.normal(size=(200, 20)) / np.sqrt(rng.chisquare(3, (200, 1)) / 3) + c for c in 6 * np.eye(20)[:3])
    assert compute_fit_ari(*stack_clusters(*parts)) > 0.85


@pytest.mark.parametrize(
    ("kind", "outliers", "form"), [("ellipses", 0, "quadratic"), ("blobs", 10, "quadratic"), ("rings", 0, "free")]
)
def test_auto_reports_the_selected_form(kind, outliers, form):
    X, classes = generate_rows(kind, 1000, outliers=outliers)
    step = fit_learning_speed(X, int(classes.max()) + 1)
    assert step.model.form == form
    assert step.diagnostics[0].parameters == {"form": form}


@pytest.mark.parametrize(("kind", "k"), [("moons", 2), ("rings", 2), ("rings", 3), ("blobs", 7), ("blobs", 30)])
def test_choosing_k(kind, k):
    eigengaps, prominence_gaps = compute_eigengap_scores(generate_rows(kind, 2000, clusters=k)[0], 30, 0)
    assert (eigengaps + prominence_gaps).argmax() + 2 == k
    assert len(eigengaps) == len(range(2, 31))


def test_a_mostly_zero_column_does_not_become_the_clusters():
    rng = np.random.default_rng(0)
    X, classes = stack_clusters(rng.normal(0, 1, (400, 3)), rng.normal(2.5, 1, (400, 3)))
    assert (
        compute_fit_ari(np.column_stack([X, np.where(rng.random(800) < 0.8, 0, rng.normal(size=800))]), classes) > 0.8
    )


@pytest.mark.parametrize("form", ["quadratic", "auto"])
def test_restarts_do_not_overfit_small_samples(form):
    rng, classes = np.random.default_rng(0), np.arange(80) % 2
    tables = [rng.uniform(0, 5, (80, 3)) + np.outer(classes, [4, 0, 0]) for _ in range(20)]
    accuracies = np.array([(fit_learning_speed(X, 2, form=form).labels == classes).mean() for X in tables])
    assert np.maximum(accuracies, 1 - accuracies).mean() > 0.77
