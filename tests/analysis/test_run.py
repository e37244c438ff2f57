from itertools import islice

import numpy as np
import pytest

from helpers.synthetic_data import EVERY_METHOD, as_table, blobs, method_name, run, same_partition
from sargent.analysis.review import Review, get_outlier_mask, rank_outliers
from sargent.analysis.run import Run
from sargent.analysis.settings import Settings
from sargent.analysis.visualization.projection import build_default_projection, build_projection
from sargent.analysis.visualization.variables import LEADING_COMPONENTS, Variable
from sargent.compute.progress import ProgressContext, use_progress_context
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.errors import Cancelled, InputError
from sargent.options import SCALING_METHODS
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.reading import read_table

every_method = pytest.mark.parametrize("choices", EVERY_METHOD, ids=method_name)


@every_method
def test_every_array_of_a_result_agrees_with_the_others(choices):
    rows, _ = blobs()
    rows[7, 1:] = np.nan
    result = run(as_table(rows), 3, **choices)
    row_indices = result.features.row_indices
    assert result.labels[7] == result.runner_up[7] == -1 and np.isnan(result.outlier_score[7])
    assert result.sizes.tolist() == sorted(np.bincount(result.labels[row_indices]), reverse=True)
    similarities = result.compute_similarities([0, 1, 2]).T
    assert np.array_equal(similarities.argmax(axis=1), result.labels[row_indices])
    assert np.array_equal(np.sort(similarities)[:, -1], result.similarity[row_indices])
    assert np.array_equal(np.sort(similarities)[:, -2], result.runner_up_similarity[row_indices])
    assert np.array_equal(similarities[np.arange(129), result.runner_up[row_indices]], np.sort(similarities)[:, -2])
    means = [rows[result.labels == j].mean(axis=0) for j in range(3)]
    np.testing.assert_allclose(result.centers, means, atol=0.3)
    for step in result.steps:
        label_mapping = result.get_label_mapping(step)
        assert len(set(label_mapping)) == len(step.model.centers)
    assert np.array_equal(
        label_mapping[step.model.predict_labels(result.features.model_matrix)], result.labels[row_indices]
    )
    assert result.explain_rows([7, 8])[0] == "" and result.get_row_names([11]) == ["row 12"]


@pytest.mark.parametrize("count", [30, 3000])
@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("choices", [{}, {"method": "learning-speed"}], ids=["kmeans", "learning-speed"])
def test_an_extreme_value_ranks_first_and_changes_nothing_for_the_others(count, k, choices):
    rows, _ = blobs((count // 3,) * 3, 3, gap=5.0)
    without = run(as_table(np.delete(rows, 4, axis=0)), k, **choices)
    rows[4, 1] = 999999
    result = run(as_table(rows), k, **choices)
    assert rank_outliers(result, Review())[0] == 4 and get_outlier_mask(result, Review())[4]
    assert result.labels[4] >= 0 and "x2" in result.explain_rows([4])[0]
    assert same_partition(np.delete(result.labels, 4), without.labels)
    assert {"row_count": 1, "first_row": 5} in [item.parameters for item in result.features.diagnostics]


@pytest.mark.parametrize("scale", SCALING_METHODS)
def test_the_largest_float_is_only_an_extreme_value(scale):
    rows, classes = blobs()
    rows[0] = [1.7e308, -1.7e308, 0, 1e300]
    result = run(as_table(rows), 3, plan={"scale": scale})
    assert same_partition(result.labels[1:], classes[1:])
    assert np.isfinite(result.outlier_score).all() and result.outlier_score.argmax() == 0
    assert np.isfinite(build_default_projection(result.features).x).all()


def make_table_with_outlier_cluster(sizes, count, distance=45):
    rows, classes = blobs(sizes, 2, gap=6.0)
    outlier_cluster = np.random.default_rng(1).normal(size=(count, 2)) * 0.3 + [0, -distance]
    return as_table(np.vstack([rows, outlier_cluster])), classes


@pytest.mark.parametrize(("count", "distance"), [(3, 80), (8, 70)])
def test_rows_that_captured_a_center_are_left_out_of_a_refit(count, distance):
    table, classes = make_table_with_outlier_cluster((150, 150), count, distance)
    result = run(table, 2, plan={"scale": "none"}, method="kmeans")
    assert same_partition(result.labels[:300], classes)
    assert [item.parameters for item in result.fit.diagnostics if item.code == "refitted"] == [{"row_count": count}]
    assert get_outlier_mask(result, Review())[300:].all() and not result.fit_mask[300:].any()


@pytest.mark.parametrize("sizes", [(600,), (300, 300)])
@pytest.mark.parametrize("count", [3, 12])
def test_a_small_cluster_that_k_counted_is_kept(sizes, count):
    table, classes = make_table_with_outlier_cluster(sizes, count, 30)
    result = run(table, len(sizes) + 1, plan={"scale": "none"})
    assert same_partition(result.labels, np.r_[classes, [len(sizes)] * count])


def test_the_small_clusters_of_unbalance_are_kept_and_not_flagged(shared):
    result = run(read_table(shared / "data/shapes/sipu-unbalance.csv.gz"), 8, plan={"scale": "none"})
    assert result.truth.ari > 0.999
    assert get_outlier_mask(result, Review()).mean() < 0.01


def test_plain_iterations_are_never_fitted_again():
    table, _ = make_table_with_outlier_cluster((150, 150), 3, 80)
    rows = np.column_stack([column.values for column in table.columns])[::-1][2:]
    assert run(as_table(rows), 2, plan={"scale": "none"}, init="first").sizes.tolist() == [300, 1]


@pytest.mark.parametrize("outlier", [(0, 10), (14, 14)])
@pytest.mark.parametrize("choices", [EVERY_METHOD[0], *EVERY_METHOD[4:]], ids=method_name)
def test_the_second_papers_outlier(outlier, choices):
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.uniform(1, 5, (50, 2)), rng.uniform(5, 9, (50, 2)), outlier])
    result = run(as_table(rows), 2, plan={"scale": "none"}, **choices)
    assert result.outlier_score.argmax() == result.similarity.argmin() == 100


def test_timestamps_that_differ_by_one():
    values = 1.7e9 + np.array([0, 1, 2, 10, 11, 12.0])
    for scale in SCALING_METHODS:
        result = run(as_table(values[:, None]), 2, plan={"scale": scale})
        assert sorted(result.centers[:, 0]) == [1.7e9 + 1, 1.7e9 + 11]


def test_components_keep_centers_and_reasons_in_the_files_columns():
    rows, classes = blobs(columns=40)
    rows[3, 17] += 60
    result = run(as_table(rows), 3, plan={"component_count": 2})
    assert result.model.centers.shape == (3, 2) and same_partition(result.labels, classes)
    means = [rows[(result.labels == j) & result.fit_mask].mean(axis=0) for j in range(3)]
    np.testing.assert_allclose(result.centers, means, atol=1e-9)
    assert "x18" in result.explain_rows([3])[0]


def test_held_out_rows_are_scored_apart_and_planted_outliers_not_at_all():
    table = generate_dataset(DatasetSpec("blobs", 210, outliers=10))
    result = run(table, 3, plan={"held_out_fraction": 0.2, "scale": "none"})
    assert result.truth.accuracy == result.held_out_truth.accuracy == 1
    assert result.truth.confusion_matrix.sum() + result.held_out_truth.confusion_matrix.sum() == 200
    assert 30 < result.held_out_truth.confusion_matrix.sum() <= 42


@every_method
def test_a_run_can_be_concluded_after_any_step(choices):
    table, settings = as_table(blobs()[0]), Settings(PreprocessingOptions(scale="standard"), k=3, **choices)
    for count in (1, 2):
        stopped, context = Run(table, settings), ProgressContext()
        with use_progress_context(context):
            steps = stopped.iterate_steps()
            first_steps = list(islice(steps, count))
            context.cancel_event.set()
            with pytest.raises(Cancelled):
                next(steps)
            result = stopped.build_result()
        assert result.is_stopped and not result.converged and len(result.steps) == count
        assert np.array_equal(result.model.centers, first_steps[-1].model.centers)
        assert result.sizes.sum() == 130 and np.isfinite(result.outlier_score).all()


def test_features_are_reused_only_for_the_same_options():
    table = as_table(blobs()[0])
    before = run(table, 3, plan={"held_out_fraction": 0.1, "scale": "standard"})

    def is_reused(settings):
        rerun = Run(table, settings, before)
        next(rerun.iterate_steps())
        return rerun.features is before.features

    assert is_reused(Settings(PreprocessingOptions(held_out_fraction=0.1, scale="standard"), k=2))
    assert not is_reused(Settings(PreprocessingOptions(held_out_fraction=0.1, scale="standard"), k=3, seed=1))
    assert not is_reused(Settings(k=3))


_rng = np.random.default_rng(0)
DEGENERATE = {
    "one row": (_rng.random((1, 4)), 1),
    "two rows": (_rng.random((2, 4)), 2),
    "identical rows": (np.full((40, 4), 0.1), 1),
    "k = 1": (_rng.random((40, 4)), 1),
    "k = rows": (_rng.random((25, 4)), 25),
    "k = rows with an extreme value": (np.vstack([_rng.random((24, 4)), [0, 0, 0, 1e9]]), 25),
    "one column": (blobs()[0][:, :1], 3),
    "more columns than rows": (blobs((4, 3), 60)[0], 2),
    "tiny": (blobs((20, 15))[0] * 1e-300, 2),
    "huge": (blobs((20, 15))[0] * 1e300, 2),
    "tiny beside huge": (blobs((20, 15))[0] * [1e-300, 1e300, 1, 1], 2),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", DEGENERATE)
@every_method
def test_degenerate_tables(case, choices):
    rows, k = DEGENERATE[case]
    if "grid" in choices and rows.shape[1] != 4:
        with pytest.raises(InputError, match="grid"):
            run(as_table(rows), k, **choices)
        return
    for scale, requested_k in (("standard", k), ("none", k), ("robust", None)):
        result = run(as_table(rows), requested_k, plan={"scale": scale}, **choices)
        assert result.k == (requested_k or result.k) and result.sizes.sum() == len(rows) and result.sizes.min() > 0
        projection = build_default_projection(result.features)
        for values in (result.similarity, result.outlier_score, result.centers, projection.x, projection.y):
            assert np.isfinite(values).all()
        assert all(result.explain_rows([0]))
        if requested_k == 2 and len(rows) == 35:
            assert result.sizes.tolist() == [20, 15]


@pytest.mark.parametrize("axes", [(2, 0), None])
def test_a_projection_and_its_inverse_agree_with_the_drawn_points(axes):
    rows = np.exp(blobs()[0] / 8)
    features = run(as_table(rows), 3, plan={"log": True, "scale": "standard"}).features
    names = features.preprocessor.column_names
    variables = tuple(Variable("column", names[index]) for index in axes) if axes else LEADING_COMPONENTS
    projection = build_projection(features, variables)
    points = np.column_stack([projection.x, projection.y])
    np.testing.assert_allclose(projection.transform(features.model_matrix), points, atol=1e-9)
    np.testing.assert_allclose(
        projection.transform(projection.inverse_transform(projection.x, projection.y)), points, atol=1e-9
    )
    assert projection.slice_caption
    if axes:
        np.testing.assert_allclose(points, rows[:, axes])


def test_one_column_is_drawn_against_the_row_number():
    projection = build_default_projection(run(as_table(np.array([[1.5], [np.nan], [2.5], [9.0]])), 2).features)
    assert projection.y.tolist() == [1, 3, 4] and projection.x == pytest.approx([1.5, 2.5, 9])
    assert projection.slice_caption == ""


@pytest.mark.parametrize(("columns", "missing_fraction"), [(6, 0.15), (10, 0.3), (400, 0.2)])
def test_imputed_rows_keep_their_cluster_and_are_not_flagged_for_their_missing_values(columns, missing_fraction):
    rows, classes = blobs((400, 300, 300, 200), columns)
    rows[np.random.default_rng(0).random(rows.shape) < missing_fraction] = np.nan
    result = run(as_table(rows, **{"class": classes}), 4)
    assert result.truth.accuracy > 0.99
    assert get_outlier_mask(result, Review()).mean() < 0.01
