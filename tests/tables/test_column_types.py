"""Inference, parsing and overriding of column types."""

import math
import random
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pytest
import xlsxwriter

from sargent.errors import InputError
from sargent.tables.conversion import convert_to_table
from sargent.tables.reading import read_table
from sargent.tables.retyping import conform_table, get_fitted_schemas, override_schema
from sargent.tables.schema import COLUMN_TYPES, ColumnSchema, SchemaOverrides, format_ordinal_type

NAN = np.nan


def make_table(cells, name="v", **overrides):
    """Build a table of one column from `cells`, which may be one string with bars between them."""
    cells = cells.split("|") if isinstance(cells, str) else cells
    return override_schema(convert_to_table(pa.table({name: cells})), SchemaOverrides(**overrides))


def make_column(cells, name="v", type_spec=None):
    return make_table(cells, name, types={name: type_spec} if type_spec else {}).columns[0]


def get_codes(table):
    return [diagnostic.code for diagnostic in table.diagnostics]


@pytest.mark.parametrize(
    ("cells", "values", "unit", "codes"),
    [
        ("84 g|1,200.5 g|NA|7g", [84, 1200.5, NAN, 7], "g", []),
        ("8,5 km/h|12 km/h|1.200,5 km/h", [8.5, 12, 1200.5], "km/h", []),
        ("-3.5 °C|21°C|−1 °C", [-3.5, 21, -1], "°C", []),
        ("840 g|1.2 kg|500 g|2 lbs", [840, 1200, 500, 907.18474], "g", ["units-converted"]),
        ("1 room|3 rooms|2 rooms", [1, 3, 2], "rooms", []),
        ("1.5 s|2 s|300 ms", [1.5, 2, 0.3], "s", ["units-converted"]),
        ("12 m²|40.5 m²|33", [12, 40.5, 33], "m²", []),
        ("$1.2M|$850K|$900", [1.2e6, 85e4, 900], "", []),
        ("950|1.2k|30|12", [950, 1200, 30, 12], "", []),
        ("59.8 e|60.1 |61 bp|: |62.5 p", [59.8, 60.1, 61, NAN, 62.5], "", ["flagged-values"]),
        ("6.9*|13,600.5#|4 (p)|5[1]|7 ± 0.2", [6.9, 13600.5, 4, 5, 7], "", ["flagged-values"]),
        ("<0.05|<0.05|< 0.05|4.1|>100|65+", [0.025, 0.025, 0.025, 4.1, 100, 65], "", ["bounded-values"]),
        ("<0,1 mg/L|2,5 mg/L|≤1 mg/L", [0.05, 2.5, 0.5], "mg/L", ["bounded-values"]),
        (" $-   | $ - |$1,200.50|NA|-", [0, 0, 1200.5, NAN, NAN], "", []),
        ("- €|-\u00a0€|-   €|12,50 €", [0, 0, 0, 12.5], "", []),
        ("$2.5/hr|$31/hr", [2.5, 31], "/hr", []),
        ("4,8 кг|5 кг", [4.8, 5], "кг", []),
        ("8 miles per hour|9 miles per hour", [8, 9], "miles per hour", []),
        ("74.6e|60|16.3 J|1|2^", [74.6, 60, 16.3, 1, 2], "", ["flagged-values"]),
        ("<LOD|BDL|<LOD|0.4", [0, 0, 0, 0.4], "", ["bounded-values"]),
        ("1,234 kg|5,678 kg", [1234, 5678], "kg", ["ambiguous-decimal-separator"]),
        ("33.9° S|51.5° N|12°S", [-33.9, 51.5, -12], "°N", []),
        ("0.12W|2.35E|74.0 W", [-0.12, 2.35, -74], "°E", []),
        ("38°30'36\"N|12° 15′ S|0°45.6'N", [38.51, -12.25, 0.76], "°N", []),
        ("5 W|60 W", [5, 60], "W", []),
        ("1.5 mg/L|2 mg/L|50 µg/L", [1.5, 2, 0.05], "mg/L", ["units-converted"]),
        ("CHF 12.-|CHF 4.50|CHF 3.20-", [12, 4.5, -3.2], "", []),
        ("12,-|4,50|7,25", [12, 4.5, 7.25], "", []),
        ("12,- €|4,50 €|7,25 €", [12, 4.5, 7.25], "", []),
        ("1|2|3|4|12A", [1, 2, 3, 4, NAN], "", ["invalid-numbers"]),
        ("1 g|2 g|3 g|4 g|5 cm", [1, 2, 3, 4, NAN], "g", ["invalid-cells"]),
    ],
)
def test_quantities(cells, values, unit, codes):
    table = make_table(cells)
    np.testing.assert_allclose(table.columns[0].values, values)
    assert (table.columns[0].type, table.columns[0].schema.unit, get_codes(table)) == ("number", unit, codes)


@pytest.mark.parametrize(
    ("cells", "name", "seconds"),
    [
        ("1:02:30|0:19:07|", "v", [3750, 1147, NAN]),
        ("26:03:00|3:00:00|-0:30:00", "v", [93780, 10800, -1800]),
        ("59:30|1:02:30|45:00", "v", [3570, 3750, 2700]),
        ("3:45|4:05|2:59", "v", [225, 245, 179]),
        ("7:45|8:05", "hours slept", [27900, 29100]),
        ("1:02.5|58.91|1:00.25", "v", [62.5, 58.91, 60.25]),
        ("1h 30m|45m|2 hours, 5 min|PT1M30S", "v", [5400, 2700, 7500, 90]),
        ("1 days 02:00:00|0 days 00:00:01.5|2 days, 0:00:00|-1 days +23:00:00", "v", [93600, 1.5, 172800, -3600]),
        ("09:15:00|12:40:10", "Overall time", [33300, 45610]),
        (pa.array([1500, None], pa.duration("ms")), "v", [1.5, NAN]),
    ],
)
def test_durations(cells, name, seconds):
    column = make_column(cells, name)
    assert (column.type, column.kind) == ("duration", "number")
    np.testing.assert_allclose(column.values, seconds)


@pytest.mark.parametrize(
    ("cells", "name", "expected"),
    [
        ("08:30|23:59|00:10", "v", "time"),
        ("1:30 PM|2:00 am", "v", "time"),
        ("5:12|4:58", "sunrise", "time"),
        ("09:00:01|09:00:02", "time", "time"),
        ("2020-01-31|2020-02-01", "v", "date"),
        ("Yes|no|NA|YES", "v", "boolean"),
        ([True, False, None], "v", "boolean"),
        ("yes|no|maybe|yes|no|yes", "v", "category"),
        ("M|F|F|M", "v", "category"),
        ("S|C|Q|S|S|C", "v", "category"),
        ("Fair|Good|Very Good|Ideal|Good|Ideal|Fair|Good", "v", "category"),
        ("<=50K|>50K|<=50K|>50K", "v", "category"),
        ("1 = red|2 = green|3 = blue|1 = red|2 = green|3 = blue", "v", "category"),
        ("N|S|E|W|N|S|E|W", "region", "category"),
        ("N|S|E|W|N|S|E|W", "wind", "angle"),
        ("12A|14C|3B|22F|9D", "v", "text"),
        ("007 kg|012 kg|013 kg", "v", "text"),
        ("12 High St|3 Low Rd|9 Mill Ln", "v", "text"),
        ("12 High St|3 High St|9 High St", "v", "text"),
        ("2-1|0-0|1-3|4-2", "score", "text"),
        ("0|1|2|3+|1|0", "v", "number"),
        ("356|3|180|91", "WindDir", "angle"),
        ("-170|175|20|-60", "yaw", "angle"),
        ("0.1|6.2|3|1", "phase", "angle"),
        ("356°|3°|180°|91°", "v", "angle"),
        ("10|30|45|80", "angle", "number"),
        ("-170|175|20|-60", "longitude_deg", "number"),
        ("20|350|180|91", "bearing temp", "number"),
        ("356|3|180|91", "price", "number"),
    ],
)
def test_inferred_types(cells, name, expected):
    column = make_column(cells, name)
    assert (column.type, column.kind) == (expected, COLUMN_TYPES[expected])


@pytest.mark.parametrize(
    "levels",
    [
        "Strongly disagree|Disagree|Neither agree nor disagree|Agree|Strongly agree",
        "Disagree strongly|Somewhat disagree|Somewhat agree|Agree strongly",
        "Very dissatisfied|Dissatisfied|Neutral|Satisfied|Very satisfied",
        "Not at all important|Slightly important|Moderately important|Very important|Extremely important",
        "NEVER|RARELY|SOMETIMES|OFTEN|ALWAYS",
        "Never|Monthly|Weekly|Daily",
        "Very poor|Poor|Fair|Good|Very good|Excellent",
        "Never|Once a month|Once a week|2-3 times a week|4 or more times a week|Every day",
        "Disagree|Not sure|Agree",
        "(1) Strongly disagree|(2) Disagree|(3) Agree",
        "StronglyDisagree|Disagree|Neutral/No opinion|Agree|StronglyAgree",
        "SD|D|N|A|SA",
        "Strongly disagree|2|3|4|Strongly agree",
        "Very unlikely 1|2|3|Neutral 4|5|6|Very likely 7",
        "None at all|A little|A moderate amount|A lot|A great deal",
        "Far below average|Below average|Average|Above average|Far above average",
        "3-6 months|7-11 months|1-2 years",
        "XS|S|M|L|XL",
        "very_low|low|medium|high",
        "None|Mild|Moderate|Severe",
        "Under 18|18-24|25-34|35 to 64|65+",
        "Less than $20,000|$20,000 - $49,999|$50,000 or more",
        "Never|1-4|5-9|10-",
        "never|1-4 per day|5-9 per day|10+ per day",
        "1st|2nd|3rd",
        "First|Second|Third",
        "Low risk|Medium risk|High risk",
        "1 - Not at all|2|3|4|5 - Very much so",
        "1 = Poor|2 = Fair|3 = Good",
    ],
)
def test_common_scales_are_ordered(levels):
    levels = levels.split("|")
    cells = random.Random(0).sample(levels * 3, 3 * len(levels))
    column = make_column(cells)
    assert (column.type, list(column.schema.levels)) == ("ordinal", levels)
    assert column.values.tolist() == [levels.index(cell) + 1 for cell in cells]


def test_a_workbook_format_tells_a_duration_from_a_time(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "hours.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row(0, 0, ["x", "a", "b"])
        for row in range(1, 6):
            sheet.write(row, 0, row * 1.5)
            for index, number_format in enumerate(("[h]:mm:ss", "hh:mm"), 1):
                sheet.write(row, index, (8 + row) / 24, workbook.add_format({"num_format": number_format}))
    table = read_table(path)
    assert [column.type for column in table.columns] == ["number", "duration", "time"]
    assert table.get_column("a").values[0] == 9 * 3600


def test_a_word_among_dates_is_missing_and_reported():
    table = make_table(["2020-01-31"] * 9 + ["soon"])
    assert (table.columns[0].type, table.columns[0].missing_count, get_codes(table)) == ("date", 1, ["invalid-cells"])


def test_non_answers_are_missing_and_reported():
    table = make_table("Agree|agree|Disagree|Don’t know|Neutral|N/A")
    np.testing.assert_array_equal(table.columns[0].values, [3, 3, 1, NAN, 2, NAN])
    assert [diagnostic.parameters["cell"] for diagnostic in table.diagnostics] == ["Don’t know"]


def test_questions_on_one_scale_share_their_ranks():
    table = convert_to_table(pa.table({"a": ["Disagree", "Neutral", "Agree"], "b": ["Agree", "Disagree", "Agree"]}))
    assert table.get_column("b").values.tolist() == [3, 1, 3]


def test_a_level_that_was_not_fitted_is_ranked_by_its_scale():
    schemas = get_fitted_schemas(make_table("Disagree|Neutral|Agree"))
    new_table = conform_table(make_table("Strongly agree|Somewhat disagree|AGREE"), schemas)
    assert new_table.columns[0].values.tolist() == [3.5, 1.5, 3]


def test_a_label_outside_the_sample_is_not_lost():
    cells = ["low", "high", "medium"] * 2_000
    cells[1] = "very high"
    assert make_column(cells).schema.levels == ("low", "medium", "high", "very high")


@pytest.mark.parametrize(
    ("cells", "type_spec", "expected"),
    [
        ("b|a, c|d|", format_ordinal_type(["d", "a, c", "b"]), [3, 2, 1, NAN]),
        ("10|30|20", "ordinal", [1, 3, 2]),
        ("007|012|100", "number", [7, 12, 100]),
        ("08:30:00|23:00:00", "duration", [30600, 82800]),
        ("10|NE|30", "angle", [10, 45, 30]),
        ("19700102|19700230", "date", [1, NAN]),
        ("25570|25571.5", "date", [1, 2.5]),
        ("1971|1970", "date", [365, 0]),
        ("864000000|864086400", "date", [10_000, 10_001]),
        ("1:30:00|6:00:00", "time", [0.0625, 0.25]),
        ("2020-01-31 06:00|2021-05-01 12:00", "time", [0.25, 0.5]),
        ("1|2.0|NA|1.0", "category", [0, 1, -1, 0]),
        ("1|0|1", "boolean", [0, 1, 0]),
    ],
)
def test_type_overrides(cells, type_spec, expected):
    column = make_column(cells, type_spec=type_spec)
    getters = {
        "number": lambda: column.values,
        "date": column.get_epoch_days,
        "text": lambda: column.get_categories()[0],
    }
    assert column.is_type_declared and column.type == type_spec.partition(":")[0]
    np.testing.assert_allclose(getters[column.kind](), expected)


@pytest.mark.parametrize(
    "types",
    [{"v": spec} for spec in ("number", "date", "duration", "ordinal", "ordinal:x,y", "ordinal:a,a", "integer")]
    + [{"w": "text"}],
)
def test_an_override_that_does_not_fit_is_refused(types):
    with pytest.raises(InputError):
        make_table("a|b|c", types=types)


def test_overrides_are_reversible_and_share_other_columns():
    table = convert_to_table(pa.table({"a": ["1 g", "2 g"], "b": [1.5, 2.5]}))
    overrides = SchemaOverrides().with_type("a", "text")
    retyped = override_schema(table, overrides)
    assert retyped.columns[1] is table.columns[1] and retyped.base is table.base
    assert override_schema(table, overrides) is retyped is override_schema(retyped, overrides)
    assert override_schema(retyped, overrides.with_type("a", None)).columns[0].values.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("schema", "value", "expected"),
    [
        (ColumnSchema("number", unit="g"), 84.0, "84 g"),
        (ColumnSchema("duration"), 3749.7, "1:02:30"),
        (ColumnSchema("duration"), 59.999, "0:01:00"),
        (ColumnSchema("time"), 0.25, "06:00"),
        (ColumnSchema("angle", period=360), 359, "359°"),
        (ColumnSchema("ordinal", levels=("low", "high")), 1.7, "high"),
        (ColumnSchema("ordinal", levels=("low", "high")), math.nan, "–"),
    ],
)
def test_values_are_formatted_by_type(schema, value, expected):
    assert schema.format_value(value) == expected


FUZZ_TOKENS = (
    *"0112359::..,,-+<>*$€°% ",
    *(
        "00",
        "234",
        "59",
        " g",
        " kg",
        "k",
        " e",
        "h",
        "m",
        "s",
        "PT",
        " days ",
        "e999",
        "é",
        "\0",
        "\n",
        "١",
        "²",
        "(p)",
    ),
    *("agree", "low", "NE", "NA", "yes", "st", " or more", "/", "2020", " pm", "9" * 30),
)


FUZZ_TEMPLATES = (
    *("#|#.#|#,#|#.@|#,@|#,@.#|#.@,#", "# g|#.@ kg|#,@ g|#,# g|#.#g", "<#.@|#.@ e|#,@|>#|#|$ -|$#,@|#*", "#k|$#.#M|#"),
    *("#:0#:3#|#:1#|#.#|#h #m|2#:00:0#", "1#:0#|0#:1#:00|#:2# pm", "#/#/2020|1#/#/20|#/2#/2020|#.#.2020|2020-0#-1#"),
    *("agree|Disagree|neutral|Strongly agree|dk", "1#-2#|<1#|3#+|#", "N|NNE|SW|E|W|#0|3#0°", "yes|No|NA|#|#.0"),
)


def generate_fuzzed_cell(rng, templates, mutation_rate):
    """Fill in one of `templates`, where # is a digit and @ is three, and perhaps mutate it."""
    template = rng.choice(templates).replace("@", "###")
    tokens = [str(rng.randrange(1, 10)) if character == "#" else character for character in template]
    while rng.random() < mutation_rate:
        index = rng.randint(0, len(tokens))
        tokens[index : index + rng.randrange(2)] = [rng.choice(FUZZ_TOKENS)]
    return "".join(tokens)


def check_fuzzed_column(seed):
    """Any cells get a type, and each cell alone parses as it did in its column."""
    rng = random.Random(seed)
    templates = rng.choices(rng.choice(FUZZ_TEMPLATES).split("|"), k=rng.choice([2, 3, 8]))
    mutation_rate = rng.choice([0, 0.05, 0.15, 0.6])
    cells = [generate_fuzzed_cell(rng, templates, mutation_rate) for _ in range(rng.choice([3, 20]))]
    table = make_table(cells, rng.choice(["v", "direction", "hours"]))
    with suppress(InputError):
        types = {table.columns[0].name: rng.choice(list(COLUMN_TYPES))} if seed % 4 == 0 else {}
        table = override_schema(table, SchemaOverrides(types, common_missing_codes=rng.choices(cells, k=seed % 3 // 2)))
    column = table.columns[0]
    for index in rng.sample(range(len(cells)), 3):
        alone = conform_table(make_table([cells[index]], column.name), get_fitted_schemas(table)).columns[0]
        assert alone.type == column.type, (seed, cells, index)
        if column.kind == "text":
            labels = [
                [*each.get_categories()[1], ""][each.get_categories()[0][i]]
                for each, i in ((alone, 0), (column, index))
            ]
            assert labels[0] == labels[1], (seed, cells, index)
        else:
            actual, expected = (
                each.get_epoch_days() if each.values is None else each.values for each in (alone, column)
            )
            np.testing.assert_equal(actual[0], expected[index], str((seed, cells, index)))
            assert not np.isinf(expected).any(), (seed, cells)


@pytest.mark.filterwarnings("error")
def test_fuzzed_cells_parse_alone_as_in_their_column():
    for seed in range(100):
        check_fuzzed_column(seed)


@pytest.mark.parametrize("opt_out", ["Not sure", "-99", "999"])
def test_an_opt_out_beside_a_midpoint_is_missing(opt_out):
    column = make_column(["Disagree", "Neutral", "Agree", opt_out, opt_out])
    np.testing.assert_array_equal(column.values, [1, 2, 3, NAN, NAN])
