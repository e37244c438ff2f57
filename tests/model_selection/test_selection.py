from threading import Event

import numpy as np
import pytest

from helpers.known_k import CLOUDS, make_blobs, make_cloud, read_public_set, standardize_columns
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.cluster.kmeans.method import KMeansMethod
from sargent.cluster.learning_speed.method import FORMS, LearningSpeedMethod
from sargent.compute.progress import ProgressContext, use_progress_context
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.errors import Cancelled
from sargent.model_selection.assessment import assess_partition
from sargent.model_selection.distribution_tests import dequantize_columns, normalize_samples
from sargent.model_selection.encodings import Encoding, Encodings, draw_sample_indices
from sargent.model_selection.search import iterate_candidates
from sargent.model_selection.selection import KSelection, explain_single_cluster
from sargent.model_selection.stability import compute_stability
from sargent.options import DISTANCES
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.reading import read_table

KMEANS, LEARNING = KMeansMethod(), LearningSpeedMethod()
both_methods = pytest.mark.parametrize("method", [KMEANS, LEARNING], ids=["k-means", "learning speed"])


def select_k(X, method):
    """Search for k alone, on a matrix that is already scaled."""
    sample = normalize_samples(X[draw_sample_indices(X.shape, method.seed)])
    encodings = [Encoding(PreprocessingOptions(), sample, sample)]
    *_, winner = iterate_candidates(Encodings(encodings, encodings), method, None)
    if winner.k == 1:
        return KSelection.from_candidate(winner, explain_single_cluster(winner), len(sample) < len(X))
    dequantized = dequantize_columns(sample, method.seed)
    assessment = assess_partition(dequantized, winner.labels, winner.k, winner.method.finds_nonconvex_clusters)
    return KSelection.from_candidate(winner, assessment.summary, len(sample) < len(X))


def test_separate_blobs_of_unequal_size():
    assert sum(select_k(X, KMEANS).k == k for X, k in map(make_blobs, range(40))) >= 38


@pytest.mark.parametrize(
    "method",
    [KMeansMethod({"distance": name}) for name in DISTANCES] + [LearningSpeedMethod({"form": form}) for form in FORMS],
)
def test_every_distance_and_form(method):
    selection = select_k(make_blobs(1, k=7, column_count=4, separation=10)[0], method)
    assert selection.k == selection.best_split == 7
    # The first-epoch form cuts unequal clusters, and the verdict is on its own partition.
    assert selection.structure_summary.message.startswith("Strong") != (method.values.get("form") == "first-epoch")
    assert selection.k_values.max() >= 30 and selection.k_values[selection.evidence.argmax()] == 7


@pytest.mark.parametrize("k", [30, 38, 60])
def test_the_search_finds_many_clusters(k):
    assert select_k(make_blobs(0, k=k, column_count=3)[0], KMEANS).k == k


@pytest.mark.parametrize("options", [{"noise_fraction": 0.02}, {"tail_dof": 3, "separation": 12}])
def test_noise_and_heavy_tails_are_not_clusters(options):
    assert select_k(make_blobs(0, k=5, column_count=4, min_size=50, **options)[0], KMEANS).k == 5


@pytest.mark.parametrize("kind", ["boxes", "ellipses"])
def test_a_group_of_planted_outliers_is_not_a_cluster(kind):
    clean, planted = (generate_dataset(DatasetSpec(kind, 10_000, outliers=count, seed=2)) for count in (0, 50))
    assert analyze(planted, Settings()).k == len(set(clean.get_column("class").values))


@both_methods
def test_uniform_blocks_with_a_narrow_gap(shared, method):
    selection = select_k(read_public_set(shared, "fcps-wingnut")[0], method)
    # k-means cuts the corners of the blocks, so its own partition has no gap.
    assert selection.k == 2
    assert (selection.structure_summary.parameters["kind"] == "strong") == method.finds_nonconvex_clusters


def test_cells_of_uniform_rows_are_not_overlapping_blobs():
    # This stream ends in a square whose eight cells happen to gain some evidence.
    rng = np.random.default_rng(3)
    rng.random(444_000)
    assert select_k(rng.random((6000, 2)), KMEANS).k == 1


def test_sparse_close_rings_are_counted_without_a_claim_of_strength():
    from sklearn.datasets import make_circles

    tables = [standardize_columns(make_circles(300, noise=0.02, random_state=seed)[0]) for seed in range(8)]
    selections = [select_k(X, LEARNING) for X in tables]
    assert sum(selection.k == 2 for selection in selections) >= 5
    assert not any(
        selection.structure_summary.message.startswith("Strong") for selection in selections if selection.k != 2
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_few_outliers_leave_moons_strong(seed):
    selection = analyze(
        generate_dataset(DatasetSpec("moons", 1500, outliers=4, seed=seed)), Settings(method="learning-speed")
    ).k_selection
    assert selection.k == 2 and selection.structure_summary.message.startswith("Strong")


def test_a_wide_cluster_among_narrow_ones_stays_whole():
    rng = np.random.default_rng(0)
    X = np.vstack([8 * rng.normal(size=20) + std * rng.normal(size=(40, 20)) for std in [1] * 6 + [3]])
    assert select_k(X, KMEANS).k == 7


@pytest.mark.parametrize("kind", CLOUDS)
@pytest.mark.parametrize("shape", [(60, 1), (300, 2), (1_000, 5), (500, 20)])
def test_one_cloud_has_no_clusters_and_a_split_is_offered(kind, shape):
    selection = select_k(make_cloud(kind, *shape), KMEANS)
    assert selection.k == 1 < selection.best_split
    assert (
        selection.structure_summary.message.startswith("No real clusters")
        and f"k = {selection.best_split}." in selection.structure_summary.message
    )


def test_learning_speed_finds_no_clusters_in_noise():
    assert select_k(make_cloud("uniform", 1_000, 2), LEARNING).k == 1


@pytest.mark.parametrize("kind", ["moons", "rings"])
@pytest.mark.parametrize("row_count", [300, 2_000])
@pytest.mark.parametrize("seed", range(5))
def test_curved_groups(kind, row_count, seed):
    table = generate_dataset(DatasetSpec(kind, row_count, seed=seed))
    points = np.column_stack([table.get_column(name).values for name in ("x1", "x2")])
    assert select_k(points, LEARNING).k == 2
    assert select_k(points, KMEANS).k > 1


@both_methods
@pytest.mark.parametrize(
    "X",
    [
        [[1, 1], [1, 2], [2, 1], [8, 8], [8, 9], [9, 8]],
        [[1, 2], [1, 4], [1, 0], [10, 2], [10, 4], [10, 0]],
        [[1], [2], [3], [10], [11], [12]],
        [[1], [1], [2], [2], [10], [10], [11], [11]],
        [[1, 1], [1.1, 1.2], [5, 5], [5.2, 5.1]],
        [[0, 0]] * 30 + [[1, 1]] * 20,
    ],
)
def test_tiny_clear_tables(method, X):
    assert select_k(standardize_columns(X), method).k == 2


@pytest.mark.parametrize(
    ("name", "k", "strength"),
    [("penguins.csv", 3, "Moderate"), ("seeds_dataset.txt", 3, "Moderate"), ("winequality-red.csv", 2, "Weak")],
)
def test_real_tables(shared, name, k, strength):
    selection = analyze(read_table(shared / "data" / "tables" / name), Settings()).k_selection
    assert selection.k == k and selection.structure_summary.message.startswith(strength)


@pytest.mark.parametrize(("scale", "shift"), [(1e-300, 0), (1e300, 0), (1, 1.7e9)])
def test_units_do_not_matter(scale, shift):
    assert select_k(make_blobs(0, k=4, column_count=2)[0] * scale + shift, KMEANS).k == 4


def test_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(60, 2_000))
    assert select_k(X, KMEANS).k == 1
    X[:20, :300] += 2
    X[40:, 300:600] += 2
    assert select_k(X, KMEANS).k == 3


@pytest.mark.parametrize(
    ("X", "cause"), [(np.ones((1, 2)), "too few"), (np.eye(3), "too few"), (np.ones((50, 2)), "the same")]
)
def test_rows_that_cannot_show_clusters(X, cause):
    selection = select_k(X, KMEANS)
    assert selection.k == 1 and cause in selection.structure_summary.message


@both_methods
def test_any_small_table_gets_a_k_that_it_can_hold(method):
    rng = np.random.default_rng(0)
    for _ in range(100):
        shape = rng.integers(1, 40), rng.integers(1, 5)
        X = rng.integers(0, rng.integers(1, 5), shape) * 10.0 ** rng.integers(-9, 9, shape[1])
        selection = select_k(X, method)
        assert 1 <= selection.k <= selection.best_split <= len(np.unique(X, axis=0))
        assert np.isfinite(selection.evidence).all() and len(selection.k_values) == len(selection.evidence)


def test_a_large_table_is_sampled_the_same_way_each_time():
    X, _ = make_blobs(0, k=5, column_count=3, min_size=5_000)
    first, second = select_k(X, KMEANS), select_k(X, KMEANS)
    assert first.is_sampled and first.k == 5
    assert np.array_equal(first.evidence, second.evidence)


def test_it_can_be_stopped():
    stop_event = Event()
    with (
        use_progress_context(ProgressContext(lambda activity, fraction: fraction and stop_event.set(), stop_event)),
        pytest.raises(Cancelled),
    ):
        select_k(make_cloud("uniform", 500, 2), KMEANS)


@both_methods
def test_stability_is_full_at_the_true_k(method):
    X, _ = make_blobs(0, k=3, column_count=5, separation=12, min_size=60)
    one, true, many, too_many = compute_stability(X, method, [1, 3, 9, len(X)])
    assert true == pytest.approx(1) and many < 0.9
    assert np.isnan(one) and np.isnan(too_many)
