import numpy as np
import pytest
from scipy.spatial import KDTree

from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DATASET_KINDS, DatasetSpec
from sargent.errors import InputError


def generate_arrays(kind, **fields):
    *columns, classes = generate_dataset(DatasetSpec(kind, **fields)).columns
    return np.column_stack([column.values for column in columns]), classes.values.astype(int)


def compute_min_distance(rows, others):
    return KDTree(rows).query(others)[0].min()


@pytest.mark.parametrize("kind", DATASET_KINDS)
def test_a_seed_gives_one_table_on_any_thread_count(kind, monkeypatch):
    rows, classes = generate_arrays(kind, rows=200_001, outliers=1)
    monkeypatch.setenv("NUMBA_NUM_THREADS", "1")
    np.testing.assert_array_equal(rows, generate_arrays(kind, rows=200_001, outliers=1)[0])
    assert np.ptp(np.bincount(classes)[1:]) <= 1
    assert not np.array_equal(generate_arrays(kind)[0], generate_arrays(kind, seed=1)[0])


@pytest.mark.parametrize(("kind", "min_distance"), [("moons", 0.14), ("rings", 0.34)])
def test_curves_stay_separate_at_many_rows(kind, min_distance):
    rows, classes = generate_arrays(kind, rows=60_000)
    assert np.isinf(KDTree(rows[classes == 1]).query(rows[classes == 2], distance_upper_bound=min_distance)[0]).all()


@pytest.mark.parametrize("kind", ["blobs", "ellipses"])
@pytest.mark.parametrize(("clusters", "columns"), [(2, 1), (3, 2), (20, 2), (8, 20)])
def test_blobs_are_separate(kind, clusters, columns):
    rows, classes = generate_arrays(kind, rows=2000, clusters=clusters, columns=columns)
    assert min(compute_min_distance(rows[classes == j], rows[classes > j]) for j in range(1, clusters)) > 2


@pytest.mark.parametrize("kind", DATASET_KINDS)
def test_outliers_lie_outside_every_cluster(kind):
    rows, classes = generate_arrays(kind, outliers=25)
    assert (classes == 0).sum() == 25
    assert compute_min_distance(rows[classes > 0], rows[classes == 0]) > (0.4 if kind in ("moons", "rings") else 3)


def test_boxes_are_the_papers():
    rows, classes = generate_arrays("boxes", rows=20_000, columns=3, informative=1, noise=5)
    np.testing.assert_allclose(rows[classes == 1].min(axis=0), [0.5, 2.5, 2.5], atol=0.01)
    np.testing.assert_allclose(rows[classes == 2].max(axis=0), [9.5, 7.5, 7.5], atol=0.01)


def test_extremes():
    assert generate_arrays("blobs", rows=2, clusters=1, columns=1, noise=0, outliers=1)[0].shape == (2, 1)
    assert generate_arrays("ellipses", rows=9, columns=3000, outliers=2)[0].shape == (9, 3000)


@pytest.mark.parametrize(
    "fields",
    [
        {"kind": "cubes"},
        {"rows": 1},
        {"rows": 10**9},
        {"noise": np.nan},
        {"clusters": 5},
        {"seed": -1},
        {"outliers": 1000},
    ],
)
def test_invalid_specs_are_refused(fields):
    with pytest.raises(InputError):
        generate_dataset(DatasetSpec(**{"kind": "moons", **fields}))
