"""The cell model on plain arrays: its kernel, its predictions and its calibration."""

import numpy as np
import pytest
from scipy.special import stdtrit

from sargent.outliers.cells.diagnosis import find_slip_factor, is_missing_value_code
from sargent.outliers.cells.model import CellData, fit_cell_model
from sargent.outliers.cells.profiles import inverse_transform_values, transform_values
from sargent.outliers.cells.regression import compute_level_medians, fit_ridge, select_terms
from sargent.outliers.detector import fit_matrix_detector
from sargent.outliers.model import OUTLIER_THRESHOLD
from sargent.preprocessing.options import PreprocessingOptions

pytestmark = pytest.mark.filterwarnings("error")


def fit_columns(columns, codes=()):
    data = CellData(np.array(columns), codes, [np.r_[np.arange(column.max() + 1.0), np.nan] for column in codes])
    rows = np.arange(len(columns[0]))
    return fit_cell_model(data, rows), data.read_values(rows)


def flag_rows(X, new_rows=None):
    detector = fit_matrix_detector(X, np.zeros(len(X), np.int32))
    return detector.score_matrix(X if new_rows is None else new_rows)[0] > OUTLIER_THRESHOLD


def generate_related_columns(row_count=1000, seed=0):
    rng = np.random.default_rng(seed)
    a, b, noise = rng.lognormal(3, 0.5, row_count), rng.normal(50, 10, row_count), rng.normal(size=(2, row_count))
    return [a, b, a * b * np.exp(0.02 * noise[0]), np.abs(b - 50) + 0.3 * noise[1]]


def test_the_kernel_matches_numpy():
    model, values = fit_columns(generate_related_columns(301))
    profiles, basis, locations, log_scales, conditionals = model.blocks[0]
    is_logged = profiles.log_offsets > 0
    inputs = np.vstack([transform_values(values, profiles, np.arange(4), m) for m in (is_logged & False, is_logged)])
    regressors = np.clip(inputs[basis.inputs], basis.lows[:, None], basis.highs[:, None]) - basis.means[:, None]
    location, log_scale = (
        part.intercepts[:, None] + np.einsum("ct,ctr->cr", part.coefficients, regressors[part.terms])
        for part in (locations, log_scales)
    )
    high = location + np.exp(log_scale) * stdtrit(conditionals.degrees_of_freedom, 0.975)[:, None]
    predictions = model.predict_cells(values)
    expected, expected_high = (inverse_transform_values(y, profiles, conditionals.uses_log) for y in (location, high))
    np.testing.assert_allclose(predictions.expected, expected, rtol=1e-4, atol=1e-3)
    # A predictor outside its bounds widens the range.
    assert np.isclose(predictions.highs, expected_high, rtol=1e-3).mean() > 0.9
    evidence = model.compute_evidence(CellData(values), np.arange(301))
    np.testing.assert_allclose(evidence, predictions.evidence.max(axis=0), atol=1e-5)


def test_ridge_residuals_leave_each_row_out():
    rng = np.random.default_rng(0)
    design, targets, weights = rng.normal(size=(1, 3, 30)), rng.normal(size=(1, 30)), rng.uniform(0.2, 1, (1, 30))
    residuals = fit_ridge(design, targets, weights, np.ones(1)).residuals[0]
    for row in range(30):
        fit = fit_ridge(design, targets, weights * (np.arange(30) != row), np.ones(1))
        assert residuals[row] == pytest.approx(targets[0, row] - fit.predictions[0, row])


def test_forward_selection_finds_the_allowed_terms_of_a_sum():
    regressors = np.random.default_rng(0).normal(size=(20, 500))
    regressors -= regressors.mean(axis=1, keepdims=True)
    regressors[19] = target = 3 * regressors[4] - regressors[11]
    arguments = target[None], np.ones((1, 500), bool), np.arange(20)[None] < 19, 4
    assert select_terms(regressors, regressors @ regressors.T / 500, *arguments).tolist() == [[4, 11, -1, -1]]


def test_ranges_cover_new_rows_and_follow_products_and_curves():
    model, values = fit_columns(generate_related_columns())[0], np.array(generate_related_columns(seed=1))
    predictions = model.predict_cells(values)
    assert ((predictions.lows <= values) & (values <= predictions.highs)).mean(axis=1) == pytest.approx(0.95, abs=0.04)
    assert np.median(np.abs(predictions.expected[2] / values[2] - 1)) < 0.02
    assert np.median(np.abs(predictions.expected[3] - values[3])) < 0.3
    assert (sorted(model.get_predictors(2)), model.get_predictors(3)) == ([0, 1], [1])


def test_a_category_of_many_levels_predicts_a_number():
    rng = np.random.default_rng(0)
    codes, means = rng.integers(60, size=2000, dtype=np.int32), rng.normal(100, 20, 60)
    amounts = means[codes] + rng.normal(size=2000)
    amounts[0] = means[codes[0]] + 25
    model, values = fit_columns([amounts], [codes])
    assert model.predict_cells(values).evidence[0].argmax() == 0
    assert model.get_predictors(0) == [1]


@pytest.mark.parametrize("missing_column", range(4))
def test_a_missing_predictor_widens_the_ranges_and_flags_nothing(missing_column):
    model, values = fit_columns(generate_related_columns())
    values[missing_column] = np.nan
    assert (model.predict_cells(values).evidence > 5).mean() < 0.002


@pytest.mark.parametrize(("count", "is_flagged"), [(5, True), (18, True), (80, False)])
def test_many_rows_with_the_same_deviation_are_a_subgroup(count, is_flagged):
    rng = np.random.default_rng(0)
    x = rng.uniform(10, 20, 2000)
    y = 2 * x + rng.normal(0, 0.1, 2000) + 4 * (np.arange(2000) < count)
    assert flag_rows(np.column_stack([x, y]))[:count].mean() == pytest.approx(float(is_flagged), abs=0.05)


def test_gross_errors_are_flagged_though_they_are_many():
    X = np.column_stack(generate_related_columns(2000))
    X[np.arange(120), np.arange(120) % 3] *= np.where(np.arange(120) % 2, 10, 0.1)
    flagged = flag_rows(X)
    assert flagged[:120].mean() > 0.9
    assert flagged[120:].mean() < 0.005


@pytest.mark.parametrize("degrees_of_freedom", [2, 4])
def test_heavy_tails_flag_few_rows(run, degrees_of_freedom):
    X = np.random.default_rng(0).standard_t(degrees_of_freedom, (4000, 6))
    flagged = np.flatnonzero(run(X, k=1).outlier_score > OUTLIER_THRESHOLD)
    assert 0 < len(flagged) < 0.025 * len(X)


def test_new_rows_with_more_decimals_are_not_flagged_for_it():
    X, new_rows = np.random.default_rng(0).normal(50, 10, (2, 1000, 8))
    assert flag_rows(np.rint(X), new_rows).mean() < 0.005


def test_a_very_wide_table_flags_a_wrong_cell_and_a_row_between_clusters():
    rng = np.random.default_rng(0)
    labels = np.arange(1200, dtype=np.int32) % 2
    X = rng.normal(size=(1200, 400)) + 3 * labels[:, None]
    X[0, 300], X[1] = 14, X[1] - 1.5
    scores = fit_matrix_detector(X[:900], labels[:900]).score_matrix(X)[0]
    assert sorted(np.argsort(-scores)[:2]) == [0, 1]
    assert (scores[:2] > OUTLIER_THRESHOLD).all() and (scores[2:] > OUTLIER_THRESHOLD).mean() < 0.005


@pytest.mark.parametrize(
    ("value", "low", "high", "factor"),
    [
        (31.8, 3.1, 3.3, 10),
        (0.0032, 3.1, 3.3, 0.001),
        (-3.2, 3.1, 3.3, -1),
        (7, 3.1, 3.3, None),
        (90, 1, 30, None),
        (666666, 9586, 23000, None),
        (-4.5, 5.8, 19, None),
    ],
)
def test_a_slip_is_named_only_where_it_fits_a_narrow_range(value, low, high, factor):
    assert find_slip_factor(value, low, high) == factor


def test_the_rarity_score_ignores_the_scaling_of_the_clusters(run):
    X = np.random.default_rng(0).lognormal(size=(500, 3))
    plain, logged = (run(X, k=1, preprocessing=PreprocessingOptions(scale="minmax", log=log)) for log in (False, True))
    assert logged.features.preprocessor.log_mask.all()
    np.testing.assert_allclose(logged.rarity_score, plain.rarity_score, atol=1e-4)


def test_a_category_far_from_all_others_is_no_set_of_errors():
    rng = np.random.default_rng(0)
    codes = np.arange(2000, dtype=np.int32) % 100
    amounts = np.r_[40, rng.normal(0, 3, 99)][codes] + rng.normal(100, 0.5, 2000)
    model, values = fit_columns([amounts], [codes])
    predictions = model.predict_cells(values)
    assert predictions.evidence[0, codes == 0].max() < 3
    assert predictions.expected[0, 0] == pytest.approx(140, abs=1)


def test_level_medians_match_numpy():
    rng = np.random.default_rng(0)
    residuals, levels = rng.normal(0, 5, (2, 45)), np.tile(np.r_[[0] * 21, [1] * 3, [3] * 15, [np.nan] * 6], (2, 1))
    expected = np.zeros((2, 45))
    for rows in (slice(0, 21), slice(24, 39)):
        expected[:, rows] = np.median(residuals[:, rows], axis=1, keepdims=True)
    np.testing.assert_allclose(compute_level_medians(residuals, np.ones((2, 45), bool), levels, 4), expected)


def test_a_column_of_mixed_precision_has_no_extra_decimals():
    ages = np.random.default_rng(0).integers(1, 70, 800).astype(float)
    ages[:20] += 0.5
    ages[20:26] = 0.42, 0.67, 0.75, 0.83, 0.92, 0.75
    assert not flag_rows(ages[:, None]).any()


def test_a_code_among_ordinary_values_is_no_code():
    prices = np.random.default_rng(0).integers(950, 5000, 1000).astype(float)
    prices[0] = 999
    model = fit_columns([prices])[0]
    assert [is_missing_value_code(model, 0, value) for value in (999, -1, 0, 9999)] == [False, True, True, True]
    assert not model.profiles.are_codes_rare[0]


def test_a_range_stays_near_the_values_of_its_column():
    months = np.minimum(np.random.default_rng(0).lognormal(2, 1.5, 2000), 72)
    model = fit_columns([months])[0]
    center = model.scale_values(np.array([[15.0]]))
    assert model.compute_ranges(center, 10 * model.conditionals.marginal_widths[:, None])[2, 0, 0] <= 72


def test_the_bounds_of_three_distinct_rows_contain_them():
    model, values = fit_columns([np.tile([1.0, 2, 3], 4), np.tile([1.5, 5.5, 9.5], 4)])
    assert ((model.bounds[:, :1] <= values) & (values <= model.bounds[:, 1:])).all()
