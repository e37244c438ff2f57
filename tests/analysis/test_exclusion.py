"""What a rerun keeps of the outlier models: after an exclusion, and with another k."""

import json

import numpy as np
import pytest

from sargent import Settings, analyze, open_analysis, read_table, save_analysis
from sargent.analysis.review import Review
from sargent.cli import main
from sargent.cli.command_builder import build_command_arguments
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.table import build_table_from_arrays


def generate_table(column_count=5, **extra_columns):
    """Two skewed, heavy-tailed clusters, in which every refit finds a new tail."""
    rng = np.random.default_rng(0)
    X = np.exp(0.4 * rng.standard_t(3, (900, column_count)).clip(-12, 12) + 2 * (np.arange(900) % 2)[:, None])
    return build_table_from_arrays("rows", {f"x{j}": column.copy() for j, column in enumerate(X.T)} | extra_columns)


def write_table(path):
    X = np.column_stack([column.values for column in generate_table().columns])
    np.savetxt(path, X, "%.4f", ",", header="a,b,c,d,e", comments="")


def build_settings(excluded_rows=(), k=2, **options):
    options = {"scale": "standard", "excluded_rows": frozenset(map(int, excluded_rows))} | options
    return Settings(PreprocessingOptions(**options), method="kmeans", k=k)


def get_flagged_rows(result):
    return np.flatnonzero(result.outlier_score > 1)


@pytest.mark.parametrize(("column_count", "log"), [(5, False), (5, True), (300, True)])
def test_the_remaining_rows_keep_their_scores(column_count, log):
    table = generate_table(column_count)
    result = analyze(table, build_settings(log=log))
    excluded_rows = np.argsort(-result.outlier_score)[:20]
    for previous in (result, None):
        rerun = analyze(table, build_settings(excluded_rows, log=log), previous)
        for name in ("outlier_score", "rarity_score"):
            expected = getattr(result, name).copy()
            expected[excluded_rows] = np.nan
            np.testing.assert_allclose(getattr(rerun, name), expected, atol=1e-4)


def test_excluding_in_steps_flags_nothing_new_and_survives_saving(tmp_path):
    result = analyze(table := generate_table(), build_settings())
    flagged_rows = get_flagged_rows(result)
    assert len(flagged_rows) > 3
    first = analyze(table, build_settings(flagged_rows[:2]), result)
    assert get_flagged_rows(first).tolist() == flagged_rows[2:].tolist()
    second = analyze(table, build_settings(flagged_rows), first)
    assert second.baseline is first.baseline and not len(get_flagged_rows(second))
    save_analysis(tmp_path / "rows.sargent", second)
    np.testing.assert_array_equal(open_analysis(tmp_path / "rows.sargent")[0].outlier_score, second.outlier_score)


def test_nothing_new_is_flagged_where_the_exclusion_removes_a_feature():
    table = generate_table(site=np.array(["east"] * 60 + ["north", "south"] * 420, object))
    result = analyze(table, build_settings(roles=(roles := {"site": "feature"})))
    rerun = analyze(table, build_settings([*range(60), *get_flagged_rows(result)], roles=roles), result)
    assert rerun.features.matrix.shape[1] < result.features.matrix.shape[1]
    assert not len(get_flagged_rows(rerun))


def test_excluding_a_large_part_fits_the_models_to_the_rest():
    assert analyze(generate_table(), build_settings(range(0, 900, 2))).baseline is None


def test_the_command_line_flags_nothing_new_with_default_settings(tmp_path, capsys):
    write_table(path := tmp_path / "rows.csv")
    main(["cluster", str(path), "-o", str(tmp_path / "checked.csv")])
    lines = (tmp_path / "checked.csv").read_text().splitlines()
    flagged_rows = [str(row) for row, line in enumerate(lines) if ",yes" in line]
    capsys.readouterr()
    main(["cluster", str(path), "--exclude", ",".join(flagged_rows), "--json"])
    assert flagged_rows and json.loads(capsys.readouterr().out)["causes"] == []


def test_another_k_reuses_the_rarity_and_gives_the_scores_of_a_fresh_run():
    result = analyze(table := generate_table(), build_settings())
    rerun, expected = analyze(table, build_settings(k=4), result), analyze(table, build_settings(k=4))
    assert rerun.rarity_score is result.rarity_score
    np.testing.assert_array_equal(rerun.outlier_score, expected.outlier_score)
    np.testing.assert_array_equal(rerun.rarity_score, expected.rarity_score)


def test_a_copied_command_keeps_the_automatic_settings_that_gave_the_outlier_models(tmp_path):
    write_table(tmp_path / "rows.csv")
    settings = Settings(PreprocessingOptions(excluded_rows=frozenset([3])), method="kmeans")
    (arguments,) = build_command_arguments(analyze(read_table(tmp_path / "rows.csv"), settings), Review())
    assert arguments[arguments.index("-k") + 1] == "auto" == arguments[arguments.index("--scale") + 1]
    assert not main(arguments[1:])
