"""Wrong cells in a whole table: which columns are read, reasons, causes, plots, exports and new rows."""

import json
from dataclasses import replace

import numpy as np
import pytest

import sargent
from sargent.analysis.inspection.causes import group_by_cause
from sargent.analysis.inspection.cell_plot import build_cell_plot
from sargent.analysis.inspection.duplicates import find_duplicate_rows
from sargent.analysis.inspection.misspellings import find_correct_spelling
from sargent.analysis.inspection.row_detail import get_row_detail
from sargent.analysis.review import Review, rank_outliers
from sargent.analysis.saving import load_analysis
from sargent.cli import main
from sargent.preprocessing.options import PreprocessingOptions

ROW_COUNT = 800
CAUSES = [
    "length is 10 times too large",
    "mass has the wrong sign",
    "length and width are swapped",
    "material is misspelt",
    "year_built is too low",
    "material does not match the other columns",
    *["width is 0"] * 3,
]


def build_columns():
    """Parts of two materials. Row i has the error `CAUSES[i]`."""
    rng = np.random.default_rng(0)
    is_steel = np.arange(ROW_COUNT) % 2 == 0
    length = rng.uniform(20, 40, ROW_COUNT)
    columns = {
        "length": length.round(2),
        "width": (length / 4 + rng.normal(0, 0.05, ROW_COUNT)).round(2),
        "mass": (length * np.where(is_steel, 8, 3) * rng.normal(1, 0.01, ROW_COUNT)).round(1),
        "hardness": rng.normal(np.where(is_steel, 200, 90), 5).round(1),
        "year_built": rng.integers(1990, 2020, ROW_COUNT).astype(float),
        "material": np.where(is_steel, "steel", "aluminium").astype(object),
    }
    columns["length"][0] *= 10
    columns["mass"][1] *= -1
    columns["length"][2], columns["width"][2] = columns["width"][2], columns["length"][2]
    columns["material"][3], columns["year_built"][4], columns["material"][5] = "alumnium", 1899, "steel"
    columns["width"][6:9] = 0
    return columns


def write_columns(path, columns, rows=slice(None)):
    lines = zip(*(values[rows] for values in columns.values()), strict=True)
    cells = (
        [cell if isinstance(cell, str) else "" if np.isnan(cell) else f"{cell:g}" for cell in row] for row in lines
    )
    path.write_text("\n".join(map(",".join, [columns, *cells])))
    return path


def analyze_columns(path, columns, **options):
    settings = sargent.Settings(PreprocessingOptions(scale="standard", **options), k=2, method="kmeans")
    return sargent.analyze(sargent.read_table(write_columns(path, columns)), settings)


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return analyze_columns(tmp_path_factory.mktemp("parts") / "parts.csv", build_columns())


def test_each_error_is_flagged_with_its_cause(result):
    assert np.flatnonzero(result.outlier_score > 1).tolist() == list(range(len(CAUSES)))
    assert [finding.cause for finding in result.inspect_rows(range(len(CAUSES)))] == CAUSES


def test_a_reason_gives_the_expected_value_its_range_and_the_context(result):
    finding, columns = result.inspect_rows([0])[0], build_columns()
    assert finding.low < columns["length"][0] / 10 < finding.high < 1.1 * finding.low
    assert finding.reason.startswith(f"length is {columns['length'][0]:g}; about {finding.expected_text} (")
    assert f"width is {columns['width'][0]:g}" in finding.reason and finding.is_single_cell
    assert result.explain_rows([4])[0].startswith("year_built is 1899; about 200")


def test_flags_are_grouped_by_cause(result):
    causes = group_by_cause(result, Review())
    assert (causes[0].summary, causes[0].column, sorted(causes[0].row_indices)) == (
        "width is 0: 3 rows",
        "width",
        [6, 7, 8],
    )
    assert sorted(cause.description for cause in causes) == sorted(set(CAUSES))
    assert group_by_cause(result, Review(np.inf)) == []


def test_flags_past_max_rows_form_a_last_group(result):
    ranked_rows = rank_outliers(result, Review(), min_count=0).tolist()
    *examined, rest = group_by_cause(result, Review(), max_rows=4)
    assert {row for cause in examined for row in cause.row_indices} == set(ranked_rows[:4])
    assert (rest.description, rest.row_indices.tolist()) == ("lower scores, not examined", ranked_rows[4:])


def test_findings_do_not_depend_on_earlier_requests(result):
    alone = [replace(result).explain_rows([row])[0] for row in range(12)]
    assert result.explain_rows([3, 3, 0]) == [alone[3], alone[3], alone[0]]
    assert result.explain_rows(range(12)) == alone


@pytest.mark.parametrize("row", range(len(CAUSES)))
def test_the_detail_marks_the_named_cell_with_the_range_of_its_reason(result, row):
    finding, details = result.inspect_rows([row])[0], get_row_detail(result, row)
    (named,) = (detail for detail in details if detail.is_named)
    assert (named.column, named.usual_text, named.is_out_of_range) == (finding.column, finding.range_text, True)
    assert len({detail.column for detail in details}) == len(details)
    assert {detail.column for detail in details} <= set(build_columns())


def test_the_plot_puts_the_cell_outside_the_band_of_its_best_predictor(result):
    plot = build_cell_plot(result, 6, np.array([7, 8]))
    assert (plot.x_label, plot.y_label, plot.point.tolist()) == ("length", "width", [build_columns()["length"][6], 0])
    assert plot.band[:, 2] == pytest.approx(plot.band[:, 0] / 4, rel=0.05)
    assert {6, 7, 8} <= set(plot.row_indices.tolist())
    assert build_cell_plot(result, 4).x_label == "cluster"
    assert build_cell_plot(result, 3) is None


@pytest.mark.parametrize("role", ["ignored", "truth"])
def test_an_ignored_or_truth_column_is_never_read(tmp_path, role):
    columns, roles = build_columns(), {"year_built": role, "material": "ignored"}
    before = analyze_columns(tmp_path / "before.csv", columns, roles=roles)
    columns["year_built"], columns["material"] = columns["year_built"][::-1], columns["material"][::-1]
    after = analyze_columns(tmp_path / "after.csv", columns, roles=roles)
    assert np.array_equal(before.outlier_score, after.outlier_score)
    assert (before.outlier_score[3:6] < 1).all()


def test_a_row_with_a_missing_cell_is_scored_on_its_other_cells(tmp_path):
    columns = build_columns()
    columns["hardness"][::6] = np.nan
    result = analyze_columns(tmp_path / "parts.csv", columns)
    assert [finding.column for finding in result.inspect_rows([0, 6])] == ["length", "width"]
    assert (result.outlier_score[::6] > 1).nonzero()[0].tolist() == [0, 1]


def test_applying_gives_any_subset_its_fitted_scores_and_findings(result, tmp_path):
    sargent.save_analysis(tmp_path / "parts.sargent", result)
    rows = np.r_[400, 3, 0:3, 5, 4]
    new_table = sargent.read_table(write_columns(tmp_path / "new.csv", build_columns(), rows))
    with pytest.warns(UserWarning, match="outliers|unseen"):
        applied = sargent.apply_analysis(tmp_path / "parts.sargent", new_table)
    for name in (
        "outlier_score",
        "rarity_score",
        "outlier_reason",
        "outlier_column",
        "expected_value",
        "outlier_cause",
    ):
        assert applied[name].to_pylist() == result.to_arrow()[name].take(rows).to_pylist()
    assert applied["expected_value"][1].as_py() == "aluminium"


def test_an_absent_column_that_is_no_feature_counts_as_missing(result, tmp_path):
    sargent.save_analysis(tmp_path / "parts.sargent", result)
    columns = {name: values for name, values in build_columns().items() if name != "year_built"}
    new_table = sargent.read_table(write_columns(tmp_path / "new.csv", columns, slice(4, None)))
    with pytest.warns(UserWarning, match="count year_built as missing"):
        scores = sargent.apply_analysis(tmp_path / "parts.sargent", new_table)["outlier_score"].to_numpy()
    assert np.flatnonzero(scores > 1).tolist() == [1, 2, 3, 4]


def test_reopening_after_a_change_to_such_a_column_rescores_and_says_so(tmp_path):
    columns = build_columns()
    sargent.save_analysis(tmp_path / "parts.sargent", analyze_columns(tmp_path / "parts.csv", columns))
    assert load_analysis(tmp_path / "parts.sargent")[2] == []
    columns["year_built"][4] = 1999
    write_columns(tmp_path / "parts.csv", columns)
    reopened, _, diagnostics = load_analysis(tmp_path / "parts.sargent")
    assert reopened.outlier_score[4] < 1
    assert (diagnostics[-1].code, diagnostics[-1].parameters["columns"]) == ("checked-columns-changed", ["year_built"])


def test_only_rows_that_repeat_in_every_cell_are_duplicates(result, tmp_path):
    columns = {name: np.r_[values, values[[20, 20, 30]]] for name, values in build_columns().items()}
    columns["year_built"][-1] += 1
    repeated = analyze_columns(tmp_path / "parts.csv", columns)
    assert find_duplicate_rows(repeated.features).tolist() == [ROW_COUNT, ROW_COUNT + 1]
    assert [item.parameters["row_count"] for item in repeated.diagnostics if item.code == "duplicate-rows"] == [2]
    assert "duplicate-rows" not in [item.code for item in result.diagnostics]


def test_the_command_line_lists_causes_and_ranks_by_rarity_without_flagging(result, capsys):
    arguments = ["cluster", str(result.table.path), "-k", "2", "--method", "kmeans", "--scale", "standard"]
    assert main(arguments) == 0
    assert "  width is 0: 3 rows\n" in capsys.readouterr().out
    assert main([*arguments, "--rank-by", "rarity", "--top", "15", "--json"]) == 0
    summary, rarest = (
        json.loads(capsys.readouterr().out),
        rank_outliers(result, Review(), min_count=15, rank_by="rarity"),
    )
    assert [record["row"] - 1 for record in summary["top_outliers"]] == rarest.tolist()
    assert rarest.tolist() == np.argsort(-result.rarity_score)[:15].tolist()
    assert summary["outliers"] == sum(cause["count"] for cause in summary["causes"]) == len(CAUSES)


@pytest.mark.parametrize(
    ("name", "correct_name"),
    [("Femal", "Female"), ("Fmeale", "Female"), ("FEMALE", "Female"), ("NewYork", "New York"), ("yes", "Yes")],
)
def test_a_slip_of_the_keyboard_is_a_misspelling(name, correct_name):
    assert find_correct_spelling(name, ["Male", correct_name]) == correct_name


@pytest.mark.parametrize(
    ("name", "other_name"),
    [
        *[("Male", "Female"), ("Group B", "Group A"), ("B-", "B"), ("Auto(S4)", "Auto(A4)"), ("Stage III", "Stage II")],
        *[("unsatisfied", "satisfied"), ("West", "Best"), ("a", "A"), ("Austria", "Australia")],
    ],
)
def test_a_similar_code_or_word_is_no_misspelling(name, other_name):
    assert find_correct_spelling(name, [other_name]) is None
