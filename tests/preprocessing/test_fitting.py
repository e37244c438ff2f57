import numpy as np
import pytest

from helpers.synthetic_data import as_table, blobs
from sargent.errors import InputError
from sargent.options import SCALING_METHODS
from sargent.preprocessing.features import transform_table
from sargent.preprocessing.fitting import fit_preprocessor
from sargent.preprocessing.imputation import fit_imputer
from sargent.preprocessing.options import PreprocessingOptions
from sargent.preprocessing.pca import fit_pca
from sargent.tables.reading import read_pasted_text
from sargent.tables.table import build_table_from_arrays

ROWS = blobs()[0] * [1, 100, 0.01, 5] + [0, -50, 3, 1.7e9]


def fit_features(table, **options):
    return fit_preprocessor(table, PreprocessingOptions(**options))


@pytest.mark.parametrize("count", [130, 70_000])
def test_scalings_equal_their_definitions(count):
    rows = np.resize(ROWS, (count, 4)) + np.random.default_rng(0).random((count, 4)) / 100
    first, median, third = np.quantile(rows, [0.25, 0.5, 0.75], axis=0)
    expected = {
        "standard": (rows - rows.mean(axis=0)) / rows.std(axis=0),
        "robust": (rows - median) / (third - first),
        "minmax": (rows - rows.min(axis=0)) / np.ptp(rows, axis=0),
    }
    table = as_table(rows)
    for scale, matrix in expected.items():
        np.testing.assert_allclose(fit_features(table, scale=scale).matrix, matrix, atol=1e-5)
    assert np.array_equal(fit_features(table, scale="none").matrix, rows)


@pytest.mark.parametrize("scale", SCALING_METHODS)
@pytest.mark.parametrize("size", [1e-300, 1.0, 1e300, 4e306])
@pytest.mark.parametrize("log", [False, True])
def test_any_magnitude_scales_and_comes_back(scale, size, log):
    rows = np.random.default_rng(1).lognormal(0, 0.8, (200, 2)) * [size, -size]
    features = fit_features(as_table(rows), scale=scale, log=log)
    assert 1e-3 < features.matrix.std(axis=0).max() < 1e3
    assert features.preprocessor.log_mask.tolist() == [log, False]
    np.testing.assert_allclose(features.preprocessor.unscale_points(features.matrix), rows, rtol=1e-9)


def test_the_log_is_as_its_formula_says_and_takes_any_new_value():
    amounts = np.random.default_rng(0).lognormal(7, 1, 500)
    preprocessor = fit_features(build_table_from_arrays("t", {"Milk": amounts}), log=True, scale="none").preprocessor
    assert preprocessor.format_feature_formula(0) == "ln(1 + Milk / 100)"
    assert preprocessor.scale_points([[900.0], [0.0], [-900.0]]).ravel() == pytest.approx(np.log([10, 1, 0.1]))


def test_robust_scaling_of_a_sparse_column_uses_its_std():
    sparse = np.where(np.arange(130) % 10, 0, np.arange(130) * 1000.0)
    assert fit_features(as_table(ROWS, sparse=sparse), scale="robust").matrix[:, 4].std() == pytest.approx(1)


def test_a_column_that_dominates_is_named():
    assert any(
        "x2 dominates" in diagnostic.message for diagnostic in fit_features(as_table(ROWS), scale="none").diagnostics
    )
    assert fit_features(as_table(ROWS)).diagnostics == ()
    assert fit_features(as_table(blobs()[0]), scale="none").diagnostics == ()


@pytest.mark.parametrize("scale", SCALING_METHODS)
def test_a_text_feature_weighs_less_than_a_number_column(scale):
    rng = np.random.default_rng(0)
    texts = rng.choice([f"kind {j}" for j in range(12)], 130).tolist()
    texts[0] = "rare"
    features = fit_features(as_table(blobs()[0][:, :1], t=texts), roles={"t": "feature"}, scale=scale)
    names, variances = features.preprocessor.feature_names, features.matrix.var(axis=0)
    assert names[1] == "t = kind 0" and len(names) == 14
    assert 0.5 * variances[0] < variances[1:].sum() < variances[0]
    ones = features.preprocessor.unscale_points(features.matrix)[:, 1:]
    assert [names[1 + j][4:] for j in ones.argmax(axis=1)] == texts
    assert ones.sum(axis=1) == pytest.approx(1)


def test_free_text_is_refused_as_a_feature():
    with pytest.raises(InputError, match="130 different texts"):
        fit_features(as_table(ROWS, t=[f"t{j}" for j in range(130)]), roles={"t": "feature"})


def test_dates_can_be_a_feature():
    table = read_pasted_text("day\tx\n1970-01-02\t1.5\n1970-01-12\t2.5\n\t4\n1971-01-01\t3\n")
    features = fit_features(table, roles={"day": "feature"}, scale="none")
    assert features.matrix[:, 0].tolist() == [1, 11, 365]


def generate_incomplete_rows(fraction):
    rows = blobs((400, 300, 300))[0]
    incomplete = rows.copy()
    incomplete[np.random.default_rng(0).random(rows.shape) < fraction] = np.nan
    incomplete[5] = np.nan
    return rows, incomplete


def test_a_row_with_over_half_its_features_is_imputed_and_any_other_is_counted():
    _, incomplete = generate_incomplete_rows(0.1)
    features, missing_counts = fit_features(as_table(incomplete)), np.isnan(incomplete).sum(axis=1)
    assert np.array_equal(features.row_indices, np.flatnonzero(missing_counts < 2))
    assert np.array_equal(features.imputed_mask, missing_counts[features.row_indices] > 0)
    row_counts = {diagnostic.code: diagnostic.parameters["row_count"] for diagnostic in features.diagnostics}
    assert row_counts == {"sparse-rows-skipped": sum(missing_counts > 1), "rows-imputed": sum(missing_counts == 1)}


def test_new_rows_are_imputed_by_the_same_rule_after_a_complete_table():
    rows, incomplete = generate_incomplete_rows(0.1)
    features = transform_table(fit_features(as_table(rows)).preprocessor, as_table(incomplete))
    assert np.array_equal(features.row_indices, np.flatnonzero(np.isnan(incomplete).sum(axis=1) < 2))
    assert np.isfinite(features.matrix).all()


def test_skipped_rows_are_counted():
    _, incomplete = generate_incomplete_rows(0.02)
    features = fit_features(as_table(incomplete), missing="skip")
    complete = np.flatnonzero(~np.isnan(incomplete).any(axis=1))
    assert np.array_equal(features.row_indices, complete)
    assert features.diagnostics[0].message.startswith(f"{1000 - len(complete)} rows left out: no x")
    assert features.find_matrix_indices(np.array([5, complete[7]])).tolist() == [-1, 7]


def test_all_rows_are_imputed_if_over_a_third_would_be_skipped():
    _, incomplete = generate_incomplete_rows(0.4)
    features = fit_features(as_table(incomplete))
    assert np.array_equal(features.row_indices, np.flatnonzero(~np.isnan(incomplete).all(axis=1)))
    assert np.array_equal(features.imputed_mask, np.isnan(incomplete[features.row_indices]).any(axis=1))
    assert np.isfinite(features.matrix).all() and features.diagnostics[-1].code == "rows-imputed"
    assert len(fit_features(as_table(incomplete), missing="skip").row_indices) < 400


def test_imputing_beats_the_mean_where_columns_go_together():
    rows, incomplete = generate_incomplete_rows(0.1)
    features = fit_features(as_table(incomplete), missing="impute")
    truth, absent = rows[features.row_indices], np.isnan(incomplete[features.row_indices])
    error = (features.preprocessor.unscale_points(features.matrix) - truth)[absent]
    assert np.abs(error).mean() < 0.25 * np.abs(truth - rows.mean(axis=0))[absent].mean()


def test_the_imputation_kernel_equals_a_linear_solve():
    rng = np.random.default_rng(0)
    sample = rng.normal(size=(500, 6)) @ rng.normal(size=(6, 6))
    imputer, row, missing_mask = fit_imputer(sample), sample[0] / 4, np.array([True, False, True, True, False, False])
    offsets = (row - imputer.centroids) / imputer.column_stds
    centroid = imputer.centroids[(offsets[:, ~missing_mask] ** 2).sum(axis=1).argmin()]
    observed_term = (
        imputer.precision[missing_mask][:, ~missing_mask] @ ((row - centroid) / imputer.column_stds)[~missing_mask]
    )
    expected = (
        centroid[missing_mask]
        - np.linalg.solve(imputer.precision[missing_mask][:, missing_mask], observed_term)
        * imputer.column_stds[missing_mask]
    )
    np.testing.assert_allclose(
        imputer.impute_missing(np.where(missing_mask, np.nan, row)[None])[0, missing_mask], expected
    )


@pytest.mark.parametrize("width", [6, 450])
def test_components_equal_the_singular_vectors(width):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(120, 3)) * [9, 5, 2]) @ rng.normal(size=(3, width)) + rng.normal(size=(120, width))
    components = fit_pca(rows, np.ones(120, bool), 2)
    _, lengths, axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)
    np.testing.assert_allclose(np.abs(axes[:2] @ components.axes), np.eye(2), atol=1e-6)
    np.testing.assert_allclose(components.explained_variance_ratio, lengths[:2] ** 2 / (lengths**2).sum())


def test_held_out_and_excluded_rows_do_not_shape_the_scaling():
    features = fit_features(as_table(ROWS), held_out_fraction=0.2, excluded_rows=frozenset(range(30)))
    assert features.row_indices[0] == 30 and features.held_out_mask.sum() == 20
    np.testing.assert_allclose(features.matrix[features.fit_mask].std(axis=0), 1, rtol=1e-6)


def test_transform_matches_columns_by_name():
    features = fit_features(as_table(ROWS), component_count=2)
    shuffled = build_table_from_arrays("new", {f"x{j + 1}": ROWS[::-1, j].copy() for j in (2, 0, 3, 1)})
    np.testing.assert_allclose(
        transform_table(features.preprocessor, shuffled).model_matrix, features.model_matrix[::-1]
    )
    with pytest.raises(InputError, match="no column x3 or x4"):
        transform_table(features.preprocessor, as_table(ROWS[:, :2]))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"excluded_rows": frozenset(range(130))}, "Every row is excluded"),
        ({"excluded_rows": frozenset([130])}, "Row 131"),
        ({"roles": {f"x{j}": "ignored" for j in (1, 2, 3, 4)}}, "No column is a feature"),
        ({"component_count": 0}, "components"),
        ({"held_out_fraction": 1.0}, "held-out"),
        ({"scale": "big"}, "scaling"),
    ],
)
def test_refusals_name_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        fit_features(as_table(ROWS), **options)


def test_skewed_amounts_get_a_diagnostic_until_the_log_is_taken():
    table = as_table(np.random.default_rng(0).lognormal(0, 1, (400, 3)))
    diagnostic = fit_features(table).diagnostics[-1]
    assert "x1, x2 and x3 are very skewed" in diagnostic.message and diagnostic.action.code == "take-log"
    assert not any("very skewed" in diagnostic.message for diagnostic in fit_features(table, log=True).diagnostics)
    assert not fit_features(as_table(ROWS)).diagnostics


def test_a_wide_table_gives_more_components_than_it_has_rows():
    axes = fit_pca(np.random.default_rng(0).random((3, 500)), np.ones(3, bool), 5).axes
    assert axes.T @ axes == pytest.approx(np.eye(5))
