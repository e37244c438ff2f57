import json
from collections import deque
from threading import Event

import numpy as np
import pytest

from helpers.known_k import make_blobs, make_cloud
from sargent.analysis.review import Review
from sargent.analysis.run import Run, analyze
from sargent.analysis.saving import open_analysis, save_analysis
from sargent.analysis.settings import Settings
from sargent.analysis.validation import compute_cluster_stability, compute_k_curves
from sargent.cli import main
from sargent.cli.command_builder import build_command_arguments
from sargent.compute.progress import ProgressContext, use_progress_context
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.errors import Cancelled
from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.conversion import convert_to_table
from sargent.tables.reading import read_table
from sargent.tables.table import build_table_from_arrays

STANDARD = PreprocessingOptions(scale="standard")


def get_codes(result):
    return [diagnostic.code for diagnostic in result.diagnostics]


def make_small_group_with_noise():
    """Four groups in three columns, one of them small, and a third column of noise."""
    rng = np.random.default_rng(0)
    classes = np.repeat(range(4), [300, 300, 300, 100])
    centers = np.array([[0, 0, 0, 0], [12, 0, 0, 12], [0, 12, 0, 12], [-10, 0, 0, 0]])
    return centers[classes] + rng.normal(size=(len(classes), 4)), classes


def make_skewed_table():
    """Two overlapping groups of amounts, with long tails and no gap."""
    rng = np.random.default_rng(0)
    classes = np.arange(600) % 2
    return np.round(np.exp(rng.normal(size=(600, 12)) + 1.2 * (classes[:, None] == np.arange(12) % 2)), 2), classes


@pytest.fixture(scope="module")
def moons():
    return generate_dataset(DatasetSpec("moons", 400))


def test_round_groups_get_kmeans():
    result = analyze(make_blobs(0, k=5, column_count=4, separation=10)[0])
    assert (result.settings, result.chosen_settings.method, result.k) == (Settings(), "kmeans", 5)
    assert result.structure.rating == "strong" and result.structure.separations.min() > 0.8
    assert result.choice_reason.parameters["basis"] == "valleys"


def test_curved_groups_get_learning_speed(moons):
    result = analyze(moons)
    assert result.chosen_settings.method == "learning-speed" and result.truth.ari == 1
    assert result.structure.rating == "strong"


def test_skewed_columns_get_a_logarithm():
    X, classes = make_skewed_table()
    result = analyze(X)
    assert result.chosen_settings.preprocessing.log and compute_adjusted_rand_index(classes, result.labels) > 0.8


def test_an_unrelated_column_is_scored_but_forms_no_clusters():
    X, classes = make_small_group_with_noise()
    X[7, 2] = 9
    result = analyze(X)
    assert compute_adjusted_rand_index(classes, result.labels) == 1
    assert result.features.model_matrix.shape[1] == 3 and "unweighted-columns" in get_codes(result)
    assert result.outlier_score.argmax() == 7


def test_a_column_that_the_user_named_keeps_its_weight():
    result = analyze(make_small_group_with_noise()[0], Settings(PreprocessingOptions(roles={"x3": "feature"})))
    assert result.features.model_matrix.shape[1] == 4


def test_an_unrelated_column_with_two_modes_is_kept():
    rng = np.random.default_rng(0)
    classes, size = np.arange(400) % 2, rng.normal(size=400)
    X = np.column_stack([size, size + rng.normal(size=400), 10 * classes + rng.normal(size=400)])
    assert compute_adjusted_rand_index(classes, analyze(X).labels) == 1


def test_categories_do_not_split_groups_that_the_numbers_show():
    rng = np.random.default_rng(0)
    classes, side = np.arange(600) % 3, rng.integers(2, size=600)
    X = 9 * np.eye(3, 4)[classes] + 9 * (classes[:, None] == 1) + rng.normal(size=(600, 4)) + side[:, None]
    columns = {f"size {j}": X[:, j].copy() for j in range(4)}
    columns |= {name: np.array(["left", "right"])[side] for name in ("hand", "foot")}
    assert compute_adjusted_rand_index(classes, analyze(build_table_from_arrays("t", columns)).labels) == 1


def test_the_verdict_judges_the_partition_that_is_shown():
    result = analyze(make_small_group_with_noise()[0], Settings(STANDARD, "kmeans", k=6))
    assert result.structure.summary.parameters["kind"] == "partial" and result.structure.summary in result.diagnostics
    assert result.structure.separations.min() == 0


def test_segments_of_one_cloud_are_a_continuum():
    X = make_cloud("correlated", 1_000, 3)
    assert analyze(X, Settings(k=4)).structure.rating == "continuum"
    result = analyze(X)
    assert (result.k, result.structure.rating) == (1, "none")
    assert result.alternatives[0].settings.k == result.k_selection.best_split > 1


def test_advice_is_given_only_where_it_helps(moons):
    result = analyze(moons, Settings(method="kmeans"))
    assert "nonconvex-clusters" in get_codes(result)
    assert analyze(moons, result.alternatives[0].settings).truth.ari == 1
    assert "nonconvex-clusters" not in get_codes(analyze(make_skewed_table()[0], Settings(method="kmeans")))


@pytest.mark.parametrize(
    ("changes", "method"), [({"distance": "m-phi"}, "kmeans"), ({"form": "linear"}, "learning-speed"), ({}, "auto")]
)
def test_a_parameter_implies_its_method(changes, method):
    assert Settings(**changes).method == Settings().with_changes(**changes).method == method
    assert Settings(**changes).with_changes(method="auto").method == "auto"


def test_what_the_user_sets_stays_fixed():
    X = make_skewed_table()[0]
    chosen = analyze(X, Settings(PreprocessingOptions(scale="robust"), k=3)).chosen_settings
    assert (chosen.k, chosen.preprocessing) == (3, PreprocessingOptions(scale="robust"))
    chosen = analyze(X, Settings(distance="m-phi", grid=(3, 4))).chosen_settings
    assert chosen.parameters == {"distance": "m-phi", "grid": (3, 4)} and chosen.preprocessing.weights is None


def test_alternatives_differ_from_the_winner():
    table = convert_to_table(make_blobs(3, k=6, column_count=3, separation=8, min_size=60)[0])
    result = analyze(table)
    assert 1 <= len(result.alternatives) <= 3
    for alternative in result.alternatives:
        assert not alternative.settings.needs_search
        assert compute_adjusted_rand_index(result.labels, analyze(table, alternative.settings).labels) < 0.8


@pytest.mark.parametrize("make_table", [make_skewed_table, make_small_group_with_noise])
def test_the_winner_is_an_ordinary_run_that_is_saved_and_repeated(make_table, tmp_path, capsys):
    X = make_table()[0]
    np.savetxt(tmp_path / "t.csv", X, delimiter=",", header=",".join("abcdefghijkl"[: X.shape[1]]), comments="")
    result = analyze(read_table(tmp_path / "t.csv"))
    assert np.array_equal(analyze(result.table, result.chosen_settings).labels, result.labels)
    save_analysis(tmp_path / "t.sargent", result, Review())
    reopened = open_analysis(tmp_path / "t.sargent")[0]
    assert (reopened.chosen_settings, reopened.alternatives) == (result.chosen_settings, result.alternatives)
    assert np.array_equal(reopened.labels, result.labels) and reopened.choice_reason == result.choice_reason
    assert main([*build_command_arguments(result, Review())[0][1:], "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert (summary["method"], summary["sizes"]) == (result.chosen_settings.method, result.sizes.tolist())
    assert summary["structure"]["rating"] == result.structure.rating and summary["alternatives"] == []
    assert len(summary["structure"]["clusters"]) == result.k


@pytest.mark.parametrize("preview_count", [1, 2, 3])
def test_stop_gives_the_best_so_far(preview_count):
    run, stop_event = Run(convert_to_table(make_skewed_table()[0]), Settings()), Event()
    with use_progress_context(ProgressContext(lambda activity, fraction: None, stop_event)):
        steps = run.iterate_steps()
        previews = [next(steps) for _ in range(preview_count)]
        assert run.live_frame[1] == (previews[-1],) and not run.history
        stop_event.set()
        with pytest.raises(Cancelled):
            deque(steps, maxlen=0)
        result = run.build_result()
    assert result.is_stopped and result.k == len(previews[-1].model.centers) and result.sizes.all()


def test_stability_and_curves_single_out_the_true_k():
    table = convert_to_table(make_blobs(0, k=3, column_count=5, separation=12, min_size=60)[0])
    result = analyze(table)
    ari, jaccard_indices = compute_cluster_stability(result)
    assert ari == 1 and jaccard_indices.tolist() == [1, 1, 1]
    assert compute_cluster_stability(analyze(table, Settings(STANDARD, "kmeans", k=9)))[1].min() < 0.7
    curves = compute_k_curves(result)
    assert curves.k_values[np.nanargmax(curves.silhouette)] == 3 and curves.stability[2] == 1
    assert curves.inertia[0] == pytest.approx(1) and (np.diff(curves.inertia) < 0).all()


def test_any_small_table_gets_a_result():
    rng = np.random.default_rng(0)
    for _ in range(40):
        shape = rng.integers(2, 90), rng.integers(1, 6)
        X = rng.integers(0, rng.integers(2, 40), shape) * 10.0 ** rng.integers(-3, 3, shape[1])
        k = None if rng.random() < 0.6 else int(min(rng.integers(1, 6), len(np.unique(X, axis=0))))
        options = PreprocessingOptions(roles={f"x{j + 1}": "feature" for j in range(shape[1])})
        result = analyze(X, Settings(options, k=k))
        assert result.k == (k or result.k) and result.sizes.sum() == shape[0]


def test_compass_points_are_not_clusters(tmp_path):
    rng = np.random.default_rng(0)
    classes = np.arange(210) % 3
    points = ["N", "NNE", "NE", "ENE", "E", "ESE", "SE", "SSE", "S", "SSW", "SW", "WSW", "W", "WNW", "NW", "NNW"]
    lines = [
        f"{points[(5 * label + rng.integers(-1, 2)) % 16]},{5 + 4 * label + rng.normal(0, 0.5):.1f}"
        for label in classes
    ]
    (tmp_path / "t.csv").write_text("\n".join(["wind,speed", *lines]))
    assert compute_adjusted_rand_index(classes, analyze(read_table(tmp_path / "t.csv")).labels) == 1


@pytest.fixture(scope="module")
def large_table():
    """Sorted by cluster, with one extreme value and some missing ones."""
    rng = np.random.default_rng(0)
    X = 12 * np.eye(4)[np.repeat(range(4), 16_000)] + rng.normal(size=(64_000, 4))
    X[5, 0], X[100::50, 1] = 1e9, np.nan
    return convert_to_table(X)


def test_search_of_a_large_table_uses_a_sample_and_the_result_has_every_row(large_table):
    run = Run(large_table, Settings())
    steps = run.iterate_steps()
    next(steps)
    sampled_rows = run.live_frame[0].row_indices
    assert len(sampled_rows) < 32_000 and 5 not in sampled_rows
    assert np.bincount(sampled_rows // 16_000).min() > len(sampled_rows) / 5
    deque(steps, maxlen=0)
    result = run.build_result()
    assert result.k == 4 and result.labels.min() == 0 and result.features.extreme_value_mask.sum() == 1
    explicit = analyze(large_table, result.chosen_settings)
    assert np.array_equal(result.labels, explicit.labels)
    assert np.array_equal(result.outlier_score, explicit.outlier_score)


def test_stopped_search_of_a_large_table_labels_every_row(large_table):
    run = Run(large_table, Settings())
    next(run.iterate_steps())
    result = run.build_result()
    assert result.is_stopped and len(result.features.matrix) == large_table.row_count and result.labels.min() == 0


def test_previous_result_of_a_large_table_is_reused_and_changes_nothing(large_table):
    previous = analyze(large_table)
    reused, fresh = analyze(large_table, Settings(k=3), previous), analyze(large_table, Settings(k=3))
    assert np.array_equal(reused.labels, fresh.labels) and np.array_equal(reused.outlier_score, fresh.outlier_score)
    assert analyze(large_table, Settings(k=4), previous).features.matrix is previous.features.matrix


@pytest.mark.parametrize("offset", [0, 100])
def test_heavy_tails_on_both_sides_get_the_l1_distance(offset):
    rng, classes = np.random.default_rng(2), np.arange(800) % 4
    result = analyze(offset + 5 * (classes[:, None] == np.arange(16) % 4) + rng.standard_t(1.5, (800, 16)))
    chosen = result.chosen_settings
    assert (chosen.k, chosen.parameters["distance"], chosen.preprocessing.scale) == (4, "manhattan", "robust")
    assert compute_adjusted_rand_index(result.labels, classes) > 0.9


def test_heavy_tails_alone_are_one_cloud():
    assert analyze(np.random.default_rng(0).standard_t(1.5, (600, 6))).k == 1


def test_a_few_refunds_do_not_cost_skewed_amounts_their_logarithm():
    amounts, classes = make_skewed_table()
    refund_mask = np.random.default_rng(1).random(amounts.shape) < 0.01
    result = analyze(np.where(refund_mask, -amounts / 5, amounts))
    assert result.features.preprocessor.log_mask.all() and compute_adjusted_rand_index(result.labels, classes) > 0.75
