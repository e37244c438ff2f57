"""The score as a function: its arithmetic, its invariances and its edge cases."""

from dataclasses import replace

import numpy as np
import pytest

from helpers.planted_outliers import plant_outliers
from sargent.outliers.detector import fit_matrix_detector
from sargent.outliers.gaussian_components import concatenate_components
from sargent.outliers.global_detectors import fit_global_detectors
from sargent.outliers.logarithms import apply_shifted_log, undo_signed_log
from sargent.outliers.model import OUTLIER_THRESHOLD
from sargent.outliers.robust_fit import fit_gaussian_component

pytestmark = pytest.mark.filterwarnings("error")


def fit_and_score(rows, labels=None, **options):
    labels = np.zeros(len(rows), np.int32) if labels is None else np.asarray(labels, np.int32)
    return fit_matrix_detector(rows, labels, **options).score_matrix(rows)[0]


def generate_correlated_rows(rng, row_count, columns):
    return rng.normal(size=(row_count, 3)) @ rng.normal(size=(3, columns)) + rng.normal(size=(row_count, columns))


@pytest.mark.parametrize("columns", [1, 3, 17, 90])
def test_component_statistics_match_numpy(columns):
    rows = generate_correlated_rows(np.random.default_rng(0), 300, columns)
    component = fit_gaussian_component(rows, np.zeros(columns))
    inverse = np.eye(columns) + component.axes[0].T * component.precision_eigenvalue_offsets[0] @ component.axes[0]
    offsets = (rows - component.means) / component.scales
    z_scores = offsets @ inverse / np.sqrt(np.diag(inverse))
    statistics, actual = component.compute_test_statistics(rows)
    np.testing.assert_allclose(actual, z_scores, atol=1e-9)
    np.testing.assert_allclose(statistics[:, 0] ** 2, (offsets @ inverse * offsets).sum(axis=1))
    np.testing.assert_allclose(statistics[:, 1], np.abs(z_scores).max(axis=1))
    np.testing.assert_allclose(component.marginal_stds[0], rows.std(axis=0), rtol=0.2)


def test_the_pruned_search_finds_the_nearest_component():
    rng = np.random.default_rng(0)
    parts = [fit_gaussian_component(generate_correlated_rows(rng, 80, 4) + 3 * j, np.zeros(4)) for j in range(6)]
    components = replace(concatenate_components(parts), thresholds=rng.uniform(3, 6, (6, 2)))
    rows = rng.uniform(-5, 20, (500, 4))
    all_distances = np.array(
        [(components.compute_test_statistics(rows, j)[0] / components.thresholds[j]).max(axis=1) for j in range(6)]
    )
    distances, nearest = components.compute_normalized_distances(rows)
    np.testing.assert_allclose(distances, all_distances.min(axis=0))
    assert np.array_equal(nearest, all_distances.argmin(axis=0))


def test_detectors_match_numpy():
    rows = generate_correlated_rows(np.random.default_rng(0), 203, 5)
    detectors = fit_global_detectors(rows)
    compressed = np.sign(rows) * 2 * (np.sqrt(1 + np.abs(rows)) - 1)
    projections = compressed @ detectors.principal_axes.T
    grid = np.linspace(-8, 8, detectors.negative_log_density.shape[1])
    squared_distances = ((projections[:, None, None] - detectors.landmarks) ** 2).sum(axis=3)
    expected = [
        sum(
            np.interp(column, grid, costs) for column, costs in zip(rows.T, detectors.negative_log_density, strict=True)
        ),
        np.sqrt((projections - detectors.axis_medians) ** 2 @ detectors.axis_weights),
        np.sqrt(squared_distances.min(axis=2).mean(axis=1)),
        detectors.robust_component.compute_test_statistics(rows / (1 + np.abs(rows) / 2))[0][:, 0],
    ]
    np.testing.assert_allclose(detectors.compute_scores(rows), expected, rtol=1e-4)


def test_a_score_ignores_other_rows_and_threads(monkeypatch):
    table = plant_outliers(0, 30_000, 5)
    model = fit_matrix_detector(table.rows, table.labels)
    batch_scores = model.score_matrix(table.rows)
    assert [model.score_matrix(table.rows[[row]])[:, 0].tolist() for row in range(200)] == batch_scores.T[:200].tolist()
    monkeypatch.setenv("NUMBA_NUM_THREADS", "3")
    assert np.array_equal(fit_and_score(table.rows, table.labels), batch_scores[0])


@pytest.mark.parametrize("unit", [1e-300, 1e300, np.array([1e-200, 1, 1e200])])
def test_units_do_not_matter(unit):
    table = plant_outliers(1, 400, 3)
    np.testing.assert_allclose(
        fit_and_score(table.rows * unit, table.labels), fit_and_score(table.rows, table.labels), 1e-3
    )


@pytest.mark.parametrize("free_shape", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 1), (3, 200), (9, 2), (12, 70), (30, 3), (40, 500)])
@pytest.mark.parametrize("kind", ["identical", "one cluster", "each its own", "two values"])
def test_degenerate_tables_flag_next_to_nothing(shape, kind, free_shape):
    rows = np.random.default_rng(0).normal(size=shape)
    rows = {"identical": 0 * rows + 7, "two values": 1.0 * (rows > 0)}.get(kind, rows)
    actual = fit_and_score(rows, np.arange(len(rows)) * (kind == "each its own"), free_shape=free_shape)
    assert np.isfinite(actual).all()
    assert (actual > OUTLIER_THRESHOLD).sum() <= (len(rows) > 20 and kind != "identical")


@pytest.mark.parametrize("row_count", [10, 200])
@pytest.mark.parametrize("columns", [1, 3, 80])
@pytest.mark.parametrize("value", [1e6, 1e30, -1.7e308])
@pytest.mark.parametrize("captured", [False, True])
def test_a_huge_value_among_the_fitted_rows_ranks_first(row_count, columns, value, captured):
    rows = np.random.default_rng(0).normal(size=(row_count, columns))
    rows[0, 0] = value
    actual = fit_and_score(rows, (np.arange(row_count) == 0) * captured)
    assert np.isfinite(actual).all()
    assert np.flatnonzero(actual > OUTLIER_THRESHOLD).tolist() == [0]


def test_new_rows_score_higher_the_farther_they_are():
    rows = np.random.default_rng(0).lognormal(size=(500, 2))
    model = fit_matrix_detector(rows, np.zeros(500, np.int32))
    actual = model.score_matrix(np.array([[1, value] for value in (1, 10, 1e3, 1e6, 1e30)]))[0]
    assert (np.diff(actual) > 0).all()
    assert (actual > OUTLIER_THRESHOLD).tolist() == [False, False, True, True, True]
    assert model.score_matrix(np.empty((0, 2))).shape == (2, 0)


def test_rows_that_are_not_fitted_define_nothing():
    rows = np.random.default_rng(0).normal(size=(400, 2))
    rows[:100] += 30
    assert (fit_and_score(rows, fit_mask=np.arange(400) >= 100)[:100] > OUTLIER_THRESHOLD).all()


def test_logarithm_kernels_match_numpy():
    rng = np.random.default_rng(0)
    values = np.r_[0, rng.normal(size=999) * 10.0 ** rng.uniform(-8, 50, 999)]
    apply_shifted_log(actual := values.copy(), 0.0, -2.0, 30.0, 1e60, 4.0)
    np.testing.assert_allclose(actual, 2 * np.sign(values) * np.log1p(15 * np.abs(values)) / np.log(31), 1e-13, 1e-15)
    logarithms = np.sign(values) * np.log1p(np.abs(values))
    undo_signed_log(actual := logarithms / 4, 4.0, 0.0)
    np.testing.assert_allclose(actual, values, rtol=1e-13)


def test_the_search_stops_at_the_first_component_within_early_stop_distance():
    rng = np.random.default_rng(0)
    parts = [fit_gaussian_component(generate_correlated_rows(rng, 80, 4) + j, np.zeros(4)) for j in range(5)]
    components, rows = concatenate_components(parts), rng.uniform(-2, 6, (333, 4))
    all_distances = np.array([components.compute_test_statistics(rows, j)[0].max(axis=1) for j in range(5)]).T
    first_components = (((rows[:, None] - components.means) / components.scales) ** 2).sum(axis=2).argmin(axis=1)
    expected = []
    for distances, first in zip(all_distances, first_components, strict=True):
        distances[[0, first]] = distances[[first, 0]]
        expected.append(next((distance for distance in distances if distance <= 3), distances.min()))
    np.testing.assert_allclose(components.compute_normalized_distances(rows, 3.0)[0], expected)
