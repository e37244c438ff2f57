"""The summaries that replace source rows. tests/analysis/test_file_privacy.py audits whole files."""

import numpy as np
import pytest

from sargent.compute.hashing import index_distinct_rows
from sargent.outliers.detector import fit_matrix_detector
from sargent.outliers.global_detectors import fit_global_detectors
from sargent.outliers.model import OUTLIER_THRESHOLD
from sargent.outliers.privacy import compute_local_means, conceal_statistic
from sargent.outliers.robust_fit import fit_gaussian_component, fit_private_component

pytestmark = pytest.mark.filterwarnings("error")


def test_signed_zeros_and_nans_do_not_make_rows_distinct():
    first_indices, inverse = index_distinct_rows(np.array([[0, np.nan], [1, 2], [-0.0, -np.nan]]))
    assert first_indices[inverse].tolist() == [0, 1, 0]


@pytest.mark.parametrize("row_count", [3, 5, 6, 7, 100])
def test_local_means_average_disjoint_sets_that_contain_their_seeds(row_count):
    # With unit vectors as points, each mean lists the weights of its points.
    seed_indices = np.random.default_rng(0).integers(row_count, size=200)
    weights = compute_local_means(np.eye(row_count), seed_indices)
    assert (weights[np.arange(200), seed_indices] > 0).all()
    assert weights.max() <= 1 / 3
    assert np.count_nonzero(np.unique(weights, axis=0), axis=0).max() == 1


def test_a_local_mean_takes_the_nearest_points():
    points = np.array([[0.0], [50], [1], [60], [5], [70]])
    assert compute_local_means(points, np.array([0, 3])).tolist() == [[2], [60]]


@pytest.mark.parametrize(("direction", "expected"), [(0, 12.5), (-1, 7.5), (1, 12.5)])
def test_only_unshared_values_of_a_matching_row_move(direction, expected):
    rows = np.array([[10.0, 0], [10, 0], [11, 0], [13, 1], [16, 1], [40, 1]])
    assert conceal_statistic(rows[0], rows, direction).tolist() == [expected, 0]
    assert conceal_statistic(np.array([10.0, 1]), rows, direction).tolist() == [10, 1]


def test_a_lower_bound_does_not_cross_zero():
    rows = np.array([[1.0], [20], [30], [40]])
    assert conceal_statistic(rows[0], rows, -1).tolist() == [0]


@pytest.mark.parametrize("distinct_count", [1, 2])
def test_mean_and_spread_do_not_determine_repeated_rows(distinct_count):
    sample = np.random.default_rng(0).normal(size=(50, 3))
    rows = np.repeat(sample[:distinct_count], 40, axis=0)
    component = fit_private_component(rows, np.full(3, 1e-8), sample)
    assert np.abs(component.means[0] - rows.mean(axis=0)).max() > 0.05
    assert not component.precision_eigenvalue_offsets.any()
    assert component.compute_test_statistics(rows)[0][:, 1].max() < 2


def test_a_cluster_of_one_repeated_row_is_not_flagged_and_stays_compact():
    rows = np.random.default_rng(0).normal(size=(400, 3))
    rows[:60] = 30
    model = fit_matrix_detector(rows, (np.arange(400) < 60).astype(np.int32))
    assert (model.score_matrix(np.array([[30.0] * 3, [15.0] * 3]))[0] > OUTLIER_THRESHOLD).tolist() == [False, True]


@pytest.mark.parametrize("column_count", [30, 200])
def test_axes_do_not_span_a_few_repeated_rows(column_count):
    rows = np.repeat(np.random.default_rng(0).normal(size=(12, column_count)), 20, axis=0)
    assert np.count_nonzero(fit_gaussian_component(rows, np.zeros(column_count)).precision_eigenvalue_offsets) <= 2
    assert len(fit_global_detectors(rows).principal_axes) == 4
