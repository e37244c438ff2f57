import numpy as np
import pytest

from helpers.typed_tables import generate_category, generate_measurements, get_rules, make_typed_table

ROW_COUNT = 150
rng = np.random.default_rng(3)
CLASSES = rng.integers(2, size=ROW_COUNT)
MEASUREMENTS = generate_measurements(rng, CLASSES, ("length", "width", "mass"))


def sample_unique(low, high):
    return low + rng.choice(high - low, ROW_COUNT, replace=False)


@pytest.mark.parametrize("name", [None, "Kennung", "V1"])
@pytest.mark.parametrize(
    "values",
    [
        sample_unique(60_000, 1_400_000),
        np.resize(sample_unique(10**7, 10**8)[:138], ROW_COUNT),
        sample_unique(1_000, 9_999),
        np.sort(sample_unique(1, 900)),
        20_250_000_000 + 5_000 * CLASSES + sample_unique(0, 4_000),
    ],
    ids=["random", "repeated", "short", "ascending", "issued by class"],
)
def test_a_first_column_is_an_identifier_by_its_values(name, values):
    table = make_typed_table({name or "": values} | MEASUREMENTS, has_header=name is not None)
    assert get_rules(table) == {name or "column 1": "identifier"}


def test_fixed_length_numbers_are_an_identifier_in_any_position():
    table = make_typed_table(MEASUREMENTS | {"Beleg": sample_unique(10**8, 10**9), "z": rng.random(ROW_COUNT)})
    assert get_rules(table) == {"Beleg": "identifier"}


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Number", sample_unique(1_000, 9_999)),
        ("Number", np.unique(rng.lognormal(8, 1.5, 400).astype(int))[rng.permutation(ROW_COUNT)]),
        ("Number", [f"{value:,}" for value in sample_unique(100_000, 999_999)]),
        ("Reynolds number", sample_unique(20_000, 90_000) + 100_000 * CLASSES),
        ("V1", sample_unique(20_000, 90_000) + 100_000 * CLASSES),
        ("V1", sample_unique(200, 9_000) * 100),
        ("family", rng.integers(1, 9, ROW_COUNT)),
        ("lipid", rng.integers(100, 300, ROW_COUNT)),
    ],
)
def test_counts_and_amounts_are_no_identifiers(name, values):
    assert get_rules(make_typed_table({name: values} | MEASUREMENTS)) == {}


def test_independent_integer_coordinates_are_no_identifiers():
    columns = {name: sample_unique(100_000, 999_999) for name in "ab"}
    assert get_rules(make_typed_table(columns, has_header=False)) == {}


@pytest.mark.parametrize("name", ["townid", "idno", "dcode", "countyfips", "seqno", "school", "Student"])
def test_repeated_numbers_under_the_name_of_an_entity_are_an_identifier(name):
    table = make_typed_table(MEASUREMENTS | {name: rng.choice(sample_unique(100, 5_000)[:60], ROW_COUNT)})
    assert get_rules(table) == {name: "identifier"}


@pytest.mark.parametrize("levels", [(2, 4), (0, 1), ("benign", "malignant")])
def test_a_nameless_last_column_of_classes_is_no_feature(levels):
    table = make_typed_table(MEASUREMENTS | {"": generate_category(rng, CLASSES, 0, levels)}, has_header=False)
    assert get_rules(table) == {"column 4": "unnamed-class"}


def test_survey_metadata_is_left_out_only_beside_a_response_id():
    columns = {
        name: rng.uniform(1, 80, ROW_COUNT) for name in ("Progress", "Duration (in seconds)", "LocationLatitude")
    }
    assert get_rules(make_typed_table(columns | MEASUREMENTS)) == {}
    table = make_typed_table({"ResponseId": [f"R_{j:x}" for j in range(ROW_COUNT)]} | columns | MEASUREMENTS)
    assert get_rules(table) == {"ResponseId": "row-names"} | dict.fromkeys(columns, "survey-metadata")


@pytest.mark.parametrize(
    ("values", "is_key"),
    [
        (np.repeat(np.arange(1, 151), rng.integers(1, 15, 150)), True),
        (np.repeat(np.sort(sample_unique(4_000, 9_000)), 6), True),
        (np.repeat(np.arange(10, 410, 10), 6), False),
        (np.sort(rng.geometric(0.08, 3_000).clip(max=40)), False),
        (np.sort(rng.normal(40, 9, 900).astype(int)), False),
    ],
    ids=["numbered groups", "balanced panel", "settings", "sorted count", "sorted measurement"],
)
def test_sorted_group_numbers_are_an_identifier_under_any_name(values, is_key):
    table = make_typed_table({"wurf": values} | {name: rng.normal(size=len(values)) for name in "abc"})
    assert get_rules(table) == ({"wurf": "identifier"} if is_key else {})


@pytest.mark.parametrize(
    ("name", "high", "is_code"),
    [("RaceMom", 8, True), ("homeregion", 5, True), ("race_time", 60, False), ("region_count", 8, False)],
)
def test_codes_are_known_by_a_part_of_their_name(name, high, is_code):
    table = make_typed_table(MEASUREMENTS | {name: rng.integers(1, high, ROW_COUNT), "z": rng.random(ROW_COUNT)})
    assert get_rules(table) == ({name: "unrelated-category"} if is_code else {})
