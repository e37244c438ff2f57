import numpy as np
import pytest

from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.outliers.small_clusters import find_small_cluster_rows
from sargent.preprocessing.extreme_values import detect_extreme_values


def find_extreme_rows(*columns):
    return np.flatnonzero(detect_extreme_values(columns, len(columns[0]))).tolist()


@pytest.mark.parametrize("row_count", [20, 30, 3000, 200_000])
@pytest.mark.parametrize("value", [999_999, -999_999, 1e300, -1.7e308])
@pytest.mark.parametrize("kind", ["normal", "lognormal", "poisson"])
def test_one_extreme_value_is_found(row_count, value, kind):
    column = getattr(np.random.default_rng(row_count), kind)(size=row_count + 2).astype(float)
    column[[3, 5]], column[7] = np.nan, value
    assert find_extreme_rows(np.arange(row_count + 2.0), column) == [7]


@pytest.mark.parametrize("row_count", [30, 3000])
def test_an_extreme_value_among_two_others_is_found(row_count):
    column = 1.0 * (np.arange(row_count) % 3 == 0)
    column[7] = 999_999
    assert find_extreme_rows(column) == [7]


@pytest.mark.parametrize("row_count", [30, 300, 3000])
def test_long_tails_are_not_extreme(row_count):
    assert find_extreme_rows(*np.random.default_rng(0).lognormal(0, 1, (20, row_count))) == []


@pytest.mark.parametrize("row_count", [30, 300, 3000, 100_000])
@pytest.mark.parametrize("fraction", [0.001, 0.012, 0.05, 0.2])
def test_a_sparse_columns_cells_are_not_extreme(row_count, fraction):
    rng = np.random.default_rng(0)
    assert find_extreme_rows(*rng.lognormal(8, 1.5, (10, row_count)) * (rng.random((10, row_count)) < fraction)) == []


def test_a_sparse_column_can_hold_an_extreme_value():
    rng = np.random.default_rng(0)
    column = rng.exponential(size=3000) * (rng.random(3000) < 0.2)
    column[9] = 999_999
    assert find_extreme_rows(column) == [9]


def test_a_tiny_table_has_no_extreme_rows():
    assert find_extreme_rows(np.r_[np.arange(18.0), 999_999]) == []


@pytest.mark.parametrize(("row_count", "cluster"), [(30, 2), (100, 5), (3000, 15), (3000, 150)])
def test_a_small_cluster_is_not_extreme(row_count, cluster):
    column = np.random.default_rng(0).normal(size=row_count)
    column[:cluster] += 500
    assert find_extreme_rows(column) == []


def test_a_repeated_code_is_extreme():
    column = np.random.default_rng(0).normal(size=3000)
    column[:15] = -9999
    assert find_extreme_rows(column) == list(range(15))


@pytest.mark.parametrize("value", [np.nan, 0.0, 1e-300, 1e300])
def test_a_column_without_variety_has_no_extreme_rows(value):
    assert find_extreme_rows(np.full(50, value)) == []


@pytest.mark.parametrize("row_count", [30, 3000])
@pytest.mark.parametrize("method", ["kmeans", "learning-speed"])
def test_an_extreme_value_ranks_top_and_moves_no_other_row(run, row_count, method):
    rows = np.random.default_rng(0).normal(size=(row_count, 3)) + 8 * (np.arange(row_count) % 3)[:, None]
    rows[4, 1] = 999_999
    result = run(rows, method=method, k=3)
    assert result.outlier_score.argmax() == 4
    assert result.explain_rows([4])[0].startswith("x2 is 999,999;")
    without = run(np.delete(rows, 4, axis=0), method=method, k=3)
    assert compute_adjusted_rand_index(np.delete(result.labels, 4), without.labels) == 1


@pytest.mark.parametrize("column", range(6))
def test_an_extreme_value_ranks_top_in_a_real_skewed_table(run, shared, column):
    rows = np.loadtxt(shared / "data/tables/wholesale_customers.csv", delimiter=",", skiprows=1)[:, 2:]
    rows[10, column] = 999_999
    result = run(rows)
    assert np.flatnonzero(result.features.extreme_value_mask).tolist() == [10]
    assert result.outlier_score.argmax() == 10
    assert result.explain_rows([10])[0].startswith(f"x{column + 1} is 999,999;")


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([50, 49, 1], 1), ([500, 480, 20], 20), ([500, 450, 50], 0), ([1] * 6, 0), ([9], 0), ([5, 0, 5], 0)],
)
def test_small_clusters(sizes, expected):
    labels = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    rows = np.arange(len(labels), dtype=float)[:, None]
    assert find_small_cluster_rows(rows, labels, len(sizes)).sum() == expected


def test_a_small_cluster_stays_if_the_rest_cannot_fill_k_clusters():
    labels = np.repeat(np.arange(3, dtype=np.int32), [50, 49, 1])
    assert not find_small_cluster_rows(labels[:, None] * 1.0, labels, 3).any()
