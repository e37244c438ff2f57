import numpy as np
import pytest

from helpers.synthetic_data import as_table, blobs, run
from sargent.analysis.export import export_result
from sargent.analysis.review import Review
from sargent.errors import InputError
from sargent.preprocessing.column_summary import compute_column_histogram, compute_min_mean_max
from sargent.preprocessing.options import PreprocessingOptions
from sargent.preprocessing.roles import collect_role_diagnostics, resolve_roles, suggest_roles
from sargent.tables.reading import read_pasted_text, read_table
from sargent.tables.table import build_table_from_arrays

N = 300
rng = np.random.default_rng(0)
ROWS = blobs((N,), 3)[0]


def get_feature_names(table):
    return [name for name, suggestion in suggest_roles(table).items() if suggestion.role == "feature"]


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("CustomerID", rng.integers(1, 10**6, N), "ID"),
        ("CUSTOMERID", rng.integers(1, 10**6, N), "ID"),
        ("store_id", rng.integers(1, 9, N), "ID"),
        ("Order No.", rng.integers(10**5, 10**5 + 80, N), "ID"),
        ("zip code", rng.integers(10**4, 10**5, N), "ID"),
        *[
            (name, rng.choice(900_000, N, replace=False) + 100_000, "ID")
            for name in ("cust_nbr", "Account", "Kundennummer", "order_ref", "MRN", "№", "Nº", "Patient", "empno")
        ],
        ("__index_level_0__", rng.integers(0, 9_000, N), "counter"),
        ("created_at", 1.7e9 + rng.integers(0, 10**7, N), "dates"),
        ("epoch_ms", 1.7e12 + np.arange(N) * 6e4, "dates"),
        ("period", 202400 + rng.integers(1, 13, N), "dates"),
        ("date_of_birth", rng.integers(20000, 36000, N), "dates"),
        ("a", np.arange(N), "counter"),
        ("a", np.arange(N) % 100 + 1, "counter"),
        ("a", rng.permutation(N) + 500, "counter"),
        ("Year", rng.integers(1880, 2020, N), "year"),
        ("built", rng.integers(1990, 2020, N), "year"),
        ("a", 20240100 + rng.integers(1, 29, N), "dates"),
        ("order_date", rng.integers(45000, 46000, N), "dates"),
        ("a", np.full(N, 0.1), "constant"),
        ("a", np.where(rng.random(N) < 0.7, np.nan, rng.random(N)), "mostly empty"),
        ("a", np.full(N, np.nan), "empty"),
        ("class", rng.integers(1, 32, N), "class label"),
        ("Region", rng.integers(1, 12, N) * 10, "unrelated"),
        ("a", rng.integers(0, 2, N), "unrelated"),
        ("a", rng.integers(1, 4, N), "class label"),
        ("a", np.arange(N) // 50, "class label"),
    ],
)
def test_what_is_no_measurement_is_left_out_said_and_can_be_undone(name, values, reason):
    table = as_table(ROWS, **{name: values})
    assert get_feature_names(table) == ["x1", "x2", "x3"]
    assert reason in suggest_roles(table)[name].reason
    assert collect_role_diagnostics(table, PreprocessingOptions())[0].message.startswith(
        f"{name} left out of the features"
    )
    options = PreprocessingOptions({name: "feature"})
    assert resolve_roles(table, options)[name] == "feature"
    assert collect_role_diagnostics(table, options) == []


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("a", rng.integers(1, 6, N)),
        ("rating", np.sort(rng.integers(1, 4, N))),
        ("a", rng.poisson(0.3, N).clip(0, 2)),
        ("number of stores", rng.integers(1, 9, N)),
        ("years_employed", rng.integers(0, 40, N)),
        ("income", np.sort(rng.choice(90_000, N, replace=False))),
        ("paid", rng.choice(90_000, N, replace=False)),
        ("price index", rng.integers(80, 140, N)),
        ("price_index", rng.choice(900, N, replace=False)),
        ("NO2", rng.choice(900, N, replace=False)),
        ("patient age", rng.choice(900, N, replace=False)),
        ("wavelength", np.arange(N) + 400),
        ("weight", rng.integers(1950, 2030, N)),
        ("units per year", rng.integers(1900, 2100, N)),
        ("revenue", rng.integers(15 * 10**8, 17 * 10**8, N)),
        ("Q7", rng.integers(1, 4, N)),
        ("a", np.sort(rng.random(N))),
        ("a", np.where(rng.random(N) < 0.9, 0, rng.integers(5, 900, N))),
        ("a", rng.normal(size=N) * 1e300),
        ("target", rng.normal(size=N)),
        ("similarity", rng.random(N)),
    ],
)
def test_counts_ratings_and_sorted_or_unique_measurements_stay(name, values):
    assert name in get_feature_names(as_table(ROWS, **{name: values}))


@pytest.mark.parametrize("header", ["\tx\ty", "x\ty"])
def test_the_row_labels_of_a_sampled_data_frame_are_no_feature(header):
    labels = rng.choice(50_000, 40, replace=False)
    text = header + "".join(f"\n{label}\t{x}\t{y}" for label, (x, y, _) in zip(labels, ROWS, strict=False))
    assert get_feature_names(read_pasted_text(text)) == ["x", "y"]


def test_a_rating_of_one_to_three_among_the_measurements_stays():
    assert "taste" in get_feature_names(as_table(ROWS, taste=rng.integers(1, 4, N), price=rng.random(N)))


def test_one_to_three_at_either_end_of_the_measurements_is_a_code():
    codes = rng.integers(1, 4, N)
    columns = {"id": np.arange(N), "a": codes, "x": ROWS[:, 0], "y": ROWS[:, 1], "z": ROWS[:, 2], "b": codes}
    assert get_feature_names(build_table_from_arrays("t", columns | {"remark": ["ok"] * N})) == ["x", "y", "z"]


def test_numbered_channels_hold_readings_and_numbered_types_hold_codes():
    columns = {f"{stem} {j}": rng.integers(500, 540, N) for stem in ("channel", "type") for j in (1, 2, 3)}
    assert get_feature_names(as_table(ROWS, **columns))[3:] == ["channel 1", "channel 2", "channel 3"]


def test_a_table_of_yes_or_no_answers_keeps_them():
    answers = {f"q{j}": rng.integers(0, 2, N) for j in range(6)}
    assert len(get_feature_names(as_table(ROWS[:, :1], **answers))) == 7


def test_the_least_doubtful_columns_are_used_when_nothing_else_is_left():
    assert get_feature_names(build_table_from_arrays("t", {"id": np.arange(N), "year": 2000 + np.arange(N) % 7})) == [
        "year"
    ]
    assert get_feature_names(build_table_from_arrays("t", {"id": np.arange(N), "one": np.ones(N)})) == ["id"]
    assert get_feature_names(build_table_from_arrays("t", {"a": [1.0], "b": [2.0]})) == ["a", "b"]


def test_a_value_that_differs_once_in_a_long_column_is_not_constant():
    values = np.zeros(50_000)
    values[31_337] = 7.5
    assert "rare" in get_feature_names(build_table_from_arrays("t", {"x": rng.random(50_000), "rare": values}))


@pytest.mark.parametrize("prefix", ["", "+4917012"])
def test_padded_numbers_and_phone_numbers_are_codes(prefix):
    text = "contact\tx\n" + "".join(f"{prefix}{j * 37 % 900:05}\t{j / 7}\n" for j in range(12))
    assert get_feature_names(read_pasted_text(text)) == ["x"]


@pytest.mark.parametrize(
    ("file", "left_out"),
    [
        ("two-moons.csv", ["class"]),
        ("tables/penguins.csv", ["year"]),
        ("tables/penguins_raw.csv", ["Sample Number"]),
        ("tables/seeds_dataset.txt", ["column 8"]),
        ("tables/wholesale_customers.csv", ["Region"]),
        ("tables/winequality-red.csv", []),
        ("tables/worldbank_fertility.csv", []),
    ],
)
def test_public_tables(shared, file, left_out):
    table = read_table(shared / "data" / file)
    numbers = [c.name for c in table.columns if c.kind == "number" and c.missing_count < table.row_count]
    assert [name for name in numbers if name not in get_feature_names(table)] == left_out


def test_an_export_of_an_export_keeps_the_first_features(tmp_path):
    table = as_table(blobs()[0][:, :2], similarity=rng.random(130))
    for name in ("once.csv", "twice.csv"):
        export_result(run(table, 3), Review(names={0: "A"}), tmp_path / name, similarities=True)
        table = read_table(tmp_path / name)
        assert get_feature_names(table) == ["x1", "x2", "similarity"]


def test_a_chosen_name_or_truth_replaces_the_suggested_one():
    texts = [f"site {j}" for j in range(N)]
    table = as_table(ROWS, site=texts, other=texts, **{"class": rng.integers(1, 4, N)})
    assert [resolve_roles(table, PreprocessingOptions())[n] for n in ("site", "class")] == ["name", "truth"]
    roles = resolve_roles(table, PreprocessingOptions({"other": "name", "x3": "truth"}))
    assert [roles[n] for n in ("site", "other", "class", "x3")] == ["ignored", "name", "ignored", "truth"]
    with pytest.raises(InputError, match="nope"):
        resolve_roles(table, PreprocessingOptions({"nope": "feature"}))


def test_summaries_survive_extreme_and_huge_values():
    values = np.r_[np.linspace(0, 1, 1600), 999999, np.nan]
    counts = compute_column_histogram(build_table_from_arrays("t", {"a": values}).columns[0])
    assert counts.sum() == 1601 and counts.min() > 90
    huge = np.array([1.7e308, 1.7e308, -1.7e308, np.nan])
    assert compute_column_histogram(build_table_from_arrays("t", {"a": huge}).columns[0]).sum() == 3
    assert compute_min_mean_max(np.array([350.0, 20.0, np.nan]), 360) == pytest.approx((20, 5, 350))
    assert compute_min_mean_max(huge) == pytest.approx((-1.7e308, 1.7e308 / 3, 1.7e308))
    assert compute_column_histogram(build_table_from_arrays("t", {"a": ["u", "v", "v", ""]}).columns[0]).tolist() == [
        2,
        1,
    ]
