import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sargent.tables.conversion import convert_to_table
from sargent.tables.reading import read_pasted_text
from sargent.tables.retyping import override_schema
from sargent.tables.schema import SchemaOverrides
from sargent.tables.writing import write_table

DISTRIBUTIONS = {
    "rating": lambda rng, n: rng.integers(1, 6, n),
    "rating of 7": lambda rng, n: rng.integers(1, 8, n),
    "age": lambda rng, n: rng.integers(18, 76, n),
    "weight": lambda rng, n: rng.normal(100, 8, n).round(1),
    "temperature": lambda rng, n: rng.normal(5, 10, n).round(1),
    "concentration": lambda rng, n: rng.lognormal(5, 0.8, n).round(),
    "count": lambda rng, n: rng.poisson(1.5, n),
    "percent": lambda rng, n: rng.integers(0, 101, n),
    "change": lambda rng, n: rng.integers(0, 2, n),
    "price list": lambda rng, n: rng.choice([0, 9.99, 19.99, 29.99], n),
    "logarithm": lambda rng, n: np.log(rng.uniform(200, 1500, n).clip(max=1000)).round(6),
    "anomaly": lambda rng, n: rng.normal(0, 15, n).round(1),
    "noisy reading": lambda rng, n: (rng.gamma(1, 400, n) - 8).round(),
    "dose": lambda rng, n: rng.choice([1, 2, 5, 10, 20], n),
}


def make_table(distribution, codes, name="v", fraction=0.05, row_count=400, seed=0):
    values = DISTRIBUTIONS[distribution](np.random.default_rng(seed), row_count).astype(float)
    count = round(fraction * row_count)
    values[: count * len(codes)] = np.repeat(codes, count)
    return convert_to_table(pa.table({name: values}))


@pytest.mark.parametrize(
    ("distribution", "codes"),
    [
        *(("rating", codes) for codes in ([99], [9], [8, 9], [-77], [97, 98, 99], [-9, -8], [-99, 99], [77, 88])),
        *(("weight", [code]) for code in (0, 8888, -32768, 999.9, -1, 1e30, 6553.5, 1000, 850)),
        *(("temperature", [code]) for code in (-200, -99.9, 9999, -273.15)),
        *(("concentration", [code]) for code in (-200, -1, -999, 99999)),
        *(("age", [code]) for code in (99, 999, -1)),
        ("rating of 7", [9]),
        ("count", [99]),
        ("percent", [-9, 999]),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_codes_are_missing(distribution, codes, seed):
    table = make_table(distribution, codes, seed=seed)
    assert list(map(float, table.columns[0].schema.missing_codes)) == codes
    assert table.columns[0].missing_count == np.isnan(table.columns[0].values).sum() == 20 * len(codes)
    assert [(each.code, each.action.code) for each in table.diagnostics] == [("missing-code", "keep-missing-codes")]


@pytest.mark.parametrize(
    ("distribution", "value", "name"),
    [
        ("concentration", 0, "v"),
        ("count", 0, "v"),
        ("rating", 0, "v"),
        ("weight", 0, "purchases"),
        ("weight", 0, "lnmeddol"),
        ("logarithm", 0, "v"),
        ("price list", 99.99, "v"),
        ("percent", 99, "v"),
        ("percent", 100, "v"),
        ("change", -1, "v"),
        ("dose", 100, "v"),
        ("temperature", -9, "v"),
        ("weight", 99, "v"),
        ("rating", 99, "unitPrice"),
        ("rating", 99, "model_year"),
    ],
)
def test_real_spikes_are_values(distribution, value, name):
    assert make_table(distribution, [value], name, fraction=0.2).columns[0].missing_count == 0


@pytest.mark.parametrize("row_count", [1_000, 50_000])
def test_a_code_must_fill_one_percent(row_count):
    for fraction, expected in ((0.009, ()), (0.01, ("0",))):
        assert make_table("weight", [0], "z", fraction, row_count).columns[0].schema.missing_codes == expected


def test_only_whole_words_name_an_amount():
    assert make_table("weight", [0], "brain_weight").columns[0].schema.missing_codes == ("0",)


def test_an_extreme_value_does_not_hide_a_code():
    values = np.append(make_table("rating", [99]).base.columns[0].values, 5000)
    assert convert_to_table(pa.table({"v": values})).columns[0].schema.missing_codes == ("99",)


def test_a_code_of_other_columns_needs_no_repetition():
    ratings = np.random.default_rng(0).integers(1, 6, (40, 3))
    ratings[:3, :2] = ratings[5, 2] = 99
    assert [column.missing_count for column in convert_to_table(ratings).columns] == [3, 3, 1]


def test_overrides_replace_or_extend_the_detected_codes():
    table = make_table("rating", [99])
    cases = [
        (SchemaOverrides(missing_codes={"v": ()}), []),
        (SchemaOverrides(detect_missing_codes=False), []),
        (SchemaOverrides(missing_codes={"v": [5]}), [5]),
        (SchemaOverrides(common_missing_codes=["5.0"]), [5, 99]),
    ]
    for overrides, expected in cases:
        retyped = override_schema(table, overrides)
        assert np.unique(table.base.columns[0].values[np.isnan(retyped.columns[0].values)]).tolist() == expected
        assert bool(retyped.diagnostics) == (99 in expected)


def test_given_codes_apply_to_every_type():
    rows = ["a\t9999-12-31\tn.d.", "?\t2020-01-01\tn.d.", "b\t2020-01-02\t1.5"]
    table = read_pasted_text("label\tday\tx\n" + "\n".join(rows * 2))
    retyped = override_schema(table, SchemaOverrides(common_missing_codes=("?", "9999-12-31", "n.d.")))
    assert [(column.kind, column.missing_count) for column in retyped.columns] == [
        ("text", 2),
        ("date", 2),
        ("number", 4),
    ]
    assert not retyped.diagnostics


def test_an_export_keeps_the_codes(tmp_path):
    table = read_pasted_text("q\n" + "1\n2\n3\n99\n" * 5)
    assert table.columns[0].missing_count == 5
    write_table(tmp_path / "out.parquet", table, {})
    assert pq.read_table(tmp_path / "out.parquet")["q"].to_pylist() == [1, 2, 3, 99] * 5


@pytest.mark.parametrize("distribution", ["anomaly", "noisy reading", "concentration", "rating"])
@pytest.mark.parametrize("fraction", [0.02, 0.3, 0.85])
def test_a_round_negative_code_is_missing_at_any_rate(distribution, fraction):
    assert make_table(distribution, [-200], fraction=fraction).columns[0].schema.missing_codes == ("-200",)


@pytest.mark.parametrize(("name", "codes"), [("Floor", ()), ("temp_change", ()), ("answer", ("-1",))])
def test_minus_one_is_a_value_of_a_signed_quantity(name, codes):
    assert make_table("rating", [-1], name).columns[0].schema.missing_codes == codes


@pytest.mark.parametrize(
    ("labels", "number", "codes"),
    [
        (["male", "female", "NA"], "NA", ("NA",)),
        (["M", "F", "?"], "?", ("?",)),
        (["male", "female", "NA"], "", ()),
        (["EU", "APAC", "NA"], "NA", ()),
        (["male", "female", "na"], "NA", ("na",)),
        (["eu", "as", "na"], "NA", ()),
        (["gas", "oil", "None"], "NA", ()),
    ],
)
def test_a_null_label_is_missing_if_the_numbers_have_markers_too(labels, number, codes):
    table = convert_to_table(pa.table({"label": labels * 10, "x": [number, *map(str, range(29))]}))
    assert (table.columns[0].schema.missing_codes, table.columns[0].missing_count) == (codes, 10 * len(codes))
    assert table.columns[0].cells.to_pylist() == labels * 10
    assert override_schema(table, SchemaOverrides(missing_codes={"label": ()})).columns[0].missing_count == 0
