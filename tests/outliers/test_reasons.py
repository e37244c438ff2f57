import re

import numpy as np
import pytest

from helpers.planted_outliers import plant_outliers
from sargent.analysis.inspection.row_detail import get_row_detail
from sargent.analysis.inspection.value_text import format_value, get_cell_digits, round_expectation
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.reading import read_pasted_text
from sargent.tables.table import build_table_from_arrays


def analyze_birds(first_row, **options):
    rng = np.random.default_rng(0)
    lines = ["body_mass_g,bill_mm,wing_mm,island", first_row]
    for mass, bill, wing, island in [(3800, 38, 190, "Dream"), (9000, 60, 260, "Biscoe")] * 150:
        lines.append(f"{rng.normal(mass, 300):.0f},{rng.normal(bill, 2):.1f},{rng.normal(wing, 5):.0f},{island}")
    return analyze(read_pasted_text("\n".join(lines)), Settings(PreprocessingOptions(**options), k=2))


@pytest.mark.parametrize("options", [{}, {"scale": "none"}, {"log": True}, {"component_count": 2}])
def test_a_reason_is_in_the_files_units(options):
    reason = analyze_birds("6300,38.0,190,Dream", **options).explain_rows([0])[0]
    assert re.fullmatch(r"body_mass_g is 6300; about 3[78]00 \(3[123]00 to 4[345]00\) is expected when .*", reason)


def test_a_value_that_moves_a_row_is_set_against_the_cluster_it_came_from():
    result = analyze_birds("3800,38.0,999,Dream", scale="standard")
    assert re.fullmatch(r"wing_mm is 999; about 1[89]\d \(1[78]\d to (19|20)\d\) .*", result.explain_rows([0])[0])


def test_a_category_is_named():
    reason = analyze_birds("3800,38.0,190,Biscoe", roles={"island": "feature"}).explain_rows([0])[0]
    assert reason.startswith("island is Biscoe; “Dream” is expected when body_mass_g is 3800 and ")


def test_a_combination_is_named_where_no_value_is_out_of_range(run):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(500, 4))
    rows[:, 3] = rows[:, 1] + 0.1 * rng.normal(size=500)
    rows[0] = 0, 1.5, 0, -1.5
    reason = run(rows, k=1).explain_rows([0])[0]
    assert re.match(r"x2 is 1.5; about -1\.[45].* when x4 is -1.5|x4 is -1.5; about 1\.[45].* when x2 is 1.5", reason)


def test_unrelated_values_are_not_said_to_predict_each_other(run):
    rows = np.random.default_rng(0).normal(size=(2000, 6))
    rows[0] = 2.6, -2.6, 2.2, 2.2, -2.2, 2.2
    assert run(rows, k=1).explain_rows([0])[0].endswith("that combination is unusual")


@pytest.mark.parametrize("columns", [2, 5, 30])
def test_the_corrupted_column_is_named(run, columns):
    named = []
    for seed in range(3):
        table = plant_outliers(seed, 1500, columns, kinds=["cell"])
        rows = np.flatnonzero(table.kinds >= 0)
        reasons = run(table.rows).explain_rows(rows)
        named += [text.startswith(f"x{j + 1} is ") for text, j in zip(reasons, table.columns[rows], strict=True)]
    assert np.mean(named) >= 0.95


def test_both_values_are_named_where_either_could_be_the_wrong_one(run):
    rows = np.random.default_rng(0).normal(size=(600, 2)) + 20 * (np.arange(600) % 2)[:, None]
    rows[0] = 0, 20
    reason = run(rows, k=2).explain_rows([0])[0]
    assert ". Or " in reason
    assert sorted(set(re.findall(r"x\d is \d+", reason))) == ["x1 is 0", "x2 is 20"]


def test_a_narrow_range_keeps_its_digits(run):
    rows = 1000 + np.random.default_rng(0).normal(0, 0.001, (300, 2))
    rows[0, 0] = 1000.02
    assert re.fullmatch(
        r"x1 is 1000.02; .* \(999.99\d+ to 1000.00\d+\) is expected", run(rows, k=1).explain_rows([0])[0]
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("shape", "k"), [((1, 1), 1), ((5, 1), 5), ((4, 30), 2), ((60, 3), 2)])
@pytest.mark.parametrize("unit", [1e-300, 1, 1e300])
def test_every_row_has_a_reason_and_a_detail(run, shape, k, unit):
    result = run(np.random.default_rng(0).normal(size=shape) * unit, k=k)
    reasons = result.explain_rows(np.arange(shape[0]))
    assert all(reason and "–" not in reason for reason in reasons)
    assert reasons[-1:] == result.explain_rows([shape[0] - 1])
    assert all(cell.low <= cell.median <= cell.high for cell in get_row_detail(result, 0))


def test_a_rows_detail_marks_the_out_of_range_value():
    mass, bill, wing = get_row_detail(analyze_birds("6300,38.00,190,Dream", use_categories=False), 0)
    assert (mass.column, mass.value, mass.is_out_of_range, bill.is_out_of_range, wing.is_out_of_range) == (
        "body_mass_g",
        6300,
        True,
        False,
        False,
    )
    assert bill.text == "38.00"
    assert 3100 < mass.low < mass.median < mass.high < 4500


def test_a_detail_uses_the_same_cluster_as_the_reason(run):
    rows = np.random.default_rng(0).normal(size=(600, 4)) + 20 * (np.arange(600) % 2)[:, None]
    rows[0, 1] = 5000
    result = run(rows, k=2)
    assert result.labels[0] == result.labels[1]
    assert result.explain_rows([0])[0].startswith("x2 is 5000; about -0.")
    assert {cell.range_cluster for cell in get_row_detail(result, 0)} == {None, result.labels[2]}
    assert [cell.is_out_of_range for cell in get_row_detail(result, 0)] == [False, True, False, False]


def test_a_row_that_was_left_out_has_no_detail():
    assert get_row_detail(analyze_birds("6300,38,190,Dream", excluded_rows=frozenset({0})), 0) == []


def test_one_wrong_cell_is_not_predicted_from_another(run):
    rng = np.random.default_rng(0)
    rows = rng.uniform(40, 60, (2000, 1)) + rng.normal(0, [0.1, 0.1, 0.1, 2], (2000, 4))
    rows[0] = 0, 0, 0, 50
    finding = run(rows, k=1).inspect_rows(np.array([0]))[0]
    assert finding.low < 50 < finding.high
    assert not {"x1", "x2", "x3"} & set(finding.predictors)


@pytest.fixture(scope="module")
def boxes():
    """Boxes whose columns determine each other closely, and the values that rows 0 to 7 had before their errors."""
    rng = np.random.default_rng(0)
    length, ratio = rng.uniform(4, 9, 3000), rng.normal(62, 2, 3000)
    width = length * rng.normal(1, 0.005, 3000)
    height = ratio * (length + width) / 200
    columns = {"length": length, "width": width, "height": height, "ratio": ratio}
    columns["mass"] = length * width * height * rng.normal(1, 0.01, 3000)
    expected = {name: values[:8].copy() for name, values in columns.items()}
    width[:3], height[:3] = height[:3].copy(), height[:3] * 0.85
    height[3:8] = length[6:8] = width[7] = 0
    table = build_table_from_arrays("boxes", {name: values.round(2) for name, values in columns.items()})
    return analyze(table, Settings(PreprocessingOptions(scale="standard"), k=1, method="kmeans")), expected


def test_two_wrong_cells_are_both_named_and_no_correct_one(boxes):
    result, expected = boxes
    for row, finding in enumerate(result.inspect_rows(range(3))):
        assert {finding.column, *re.findall(r"Also (\w+) is", finding.reason)} == {"width", "height"}
        assert finding.expected == pytest.approx(expected[finding.column][row], rel=0.02)
        assert not {"width", "height"} & set(finding.predictors)


def test_rows_with_a_code_in_several_cells_share_the_cause_of_its_most_frequent_column(boxes):
    result, expected = boxes
    findings = result.inspect_rows(range(3, 8))
    assert [finding.cause for finding in findings] == ["height is 0"] * 5
    assert [finding.expected for finding in findings] == pytest.approx(expected["height"][3:], rel=0.03)
    assert findings[-1].reason.endswith("The same value is in length and width")


def test_an_expected_value_has_no_more_decimals_than_its_column(boxes):
    assert not re.search(r"\.\d{3}", " ".join(boxes[0].explain_rows(range(8))))


@pytest.mark.parametrize(
    ("values", "grid_factor", "expected"),
    [
        ((5.1912, 5.1659, 5.2165), 100, (5.19, 5.17, 5.22)),
        ((5.1912, 5.1659, 5.2165), 0, (5.191, 5.166, 5.216)),
        ((552_471_964, 27_073_187, 1_344_164_141), 1, (550e6, 27e6, 1300e6)),
        ((0.3, -20.2, 21.6), 0, (0, -20, 22)),
    ],
)
def test_an_expectation_is_rounded_to_the_width_of_its_range(values, grid_factor, expected):
    assert round_expectation(*values, grid_factor) == pytest.approx(expected, rel=3e-4)


@pytest.mark.parametrize(("value", "expected"), [(1893.0, "1893"), (28645.16, "28,645.16"), (83 / 60, "1.38333")])
def test_an_observed_value_keeps_its_typed_digits(boxes, value, expected):
    assert format_value(boxes[0].table.columns[0].schema, value, get_cell_digits(value)) == expected
