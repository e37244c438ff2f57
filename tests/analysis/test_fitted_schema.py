"""The schema is saved with an analysis, and new rows are read by it."""

import csv
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sargent import PreprocessingOptions, Review, SchemaOverrides, Settings, analyze, apply_analysis
from sargent.analysis.applying import apply_to_file
from sargent.analysis.saving import open_analysis, save_analysis
from sargent.cli import main
from sargent.cli.command_builder import build_command_arguments
from sargent.tables.reading import read_pasted_text, read_table

ROW_COUNT = 90
AGREEMENT = ("Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree")
# Each takes a number from 0 to 1. Most cells leave their format open, and a few prove it.
COLUMN_GENERATORS = {
    "mass": ("number", lambda x, rng: f"{0.9 + x:.3f}"),
    "income": ("number", lambda x, rng: f"{900 + 9000 * x:,.{0 if rng.random() < 0.9 else 1}f}"),
    "mixed": ("number", lambda x, rng: rng.choice([f"{x:.2f}", "0,5", "oops"], p=[0.9, 0.07, 0.03])),
    "weight": ("number", lambda x, rng: f"{1 + x:.3f} kg" if x > 0.2 else f"{1000 + 1000 * x:.0f} g"),
    "nitrate": ("number", lambda x, rng: "<0.3" if x < 0.3 else f"{x:.2f}{rng.choice(['', ' e'])}"),
    "refund": ("number", lambda x, rng: "$ -" if x < 0.3 else f"${400 * x:.2f}"),
    "rating": ("number", lambda x, rng: "99" if rng.random() < 0.1 else str(1 + int(5 * x))),
    "opinion": ("ordinal", lambda x, rng: "Don't know" if rng.random() < 0.05 else AGREEMENT[int(5 * x)]),
    "tier": ("ordinal", lambda x, rng: ("tin", "silver", "gold")[int(3 * x)]),
    "lap": ("duration", lambda x, rng: f"{int(30 * x)}:{rng.integers(60):02}:00"),
    "arrival": ("time", lambda x, rng: f"{int(24 * x):02}:{rng.integers(60):02}"),
    "when": ("date", lambda x, rng: f"{rng.integers(1, 15):02}/{1 + int(12 * x):02}/2024"),
    "wind_direction": ("angle", lambda x, rng: f"{(300 + 200 * x) % 360:.0f}"),
    "color": ("category", lambda x, rng: ("red", "teal", "7", "NA")[int(4 * x)]),
    "zone": ("category", lambda x, rng: f"{int(3 * x)}{rng.choice(['', '.0'])}"),
    "member": ("boolean", lambda x, rng: rng.choice(["TRUE", "true"] if x > 0.5 else ["FALSE", "False"])),
    "note": ("text", lambda x, rng: rng.choice(["12", "2020-01-01"]) if x > 0.5 else "a"),
}
OVERRIDES = SchemaOverrides({"tier": "ordinal:tin,silver,gold", "zone": "category", "note": "text"})


def write_rows(path, rows, delimiter=";"):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, delimiter=delimiter).writerows([list(COLUMN_GENERATORS), *rows])
    return path


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    rng, directory = np.random.default_rng(0), tmp_path_factory.mktemp("schema")
    positions = rng.choice([0.0, 0.55], (ROW_COUNT, 1)) + 0.45 * rng.random((ROW_COUNT, len(COLUMN_GENERATORS)))
    rows = [
        [str(make(x, rng)) for x, (_, make) in zip(row, COLUMN_GENERATORS.values(), strict=True)] for row in positions
    ]
    options = PreprocessingOptions(dict.fromkeys(COLUMN_GENERATORS, "feature"), missing="impute", schema=OVERRIDES)
    result = analyze(read_table(write_rows(directory / "fit.csv", rows)), Settings(options, method="kmeans", k=3))
    save_analysis(directory / "fit.sargent", result)
    return rows, result, directory / "fit.sargent"


def test_every_type_is_a_feature(fitted):
    assert [column.type for column in fitted[1].table.columns] == [each for each, _ in COLUMN_GENERATORS.values()]
    assert fitted[1].table.get_column("rating").schema.missing_codes == ("99",)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(24))
def test_apply_on_any_subset_gives_the_fitted_clusters_and_scores(fitted, seed, tmp_path):
    rows, result, saved_path = fitted
    rng = np.random.default_rng(seed)
    indices = rng.choice(ROW_COUNT, rng.choice([1, 1, 2, 3, 8, 40]), replace=False)
    indices[0] = [row[2] for row in rows].index("0,5") if seed % 6 == 0 else indices[0]
    subset = [rows[index] for index in indices]
    input_path = write_rows(tmp_path / "new.csv", subset, ";,\t"[seed % 3])
    apply_to_file(saved_path, input_path, tmp_path / "out.parquet")
    frame = pa.table(dict(zip(COLUMN_GENERATORS, map(list, zip(*subset, strict=True)), strict=True)))
    expected = result.to_arrow().take(indices)
    for actual in (pq.read_table(tmp_path / "out.parquet"), apply_analysis(saved_path, frame)):
        for name in ("cluster", "outlier_score", "similarity"):
            assert actual[name].to_pylist() == pytest.approx(expected[name].to_pylist(), rel=1e-9), name


@pytest.mark.parametrize("embed_table", [False, True])
def test_a_reopened_analysis_has_the_same_schema(fitted, embed_table, tmp_path):
    result = fitted[1]
    save_analysis(tmp_path / "a.sargent", result, embed_table=embed_table)
    reopened, _, notes = open_analysis(tmp_path / "a.sargent")
    assert [column.schema for column in reopened.table.columns] == [column.schema for column in result.table.columns]
    assert (reopened.settings.preprocessing.schema, reopened.table.overrides, notes) == (OVERRIDES, OVERRIDES, [])
    assert [each.message for each in reopened.table.diagnostics] == [each.message for each in result.table.diagnostics]
    np.testing.assert_array_equal(reopened.outlier_score, result.outlier_score)


@pytest.mark.parametrize(
    ("fitted_cells", "new_cells", "expected_cells"),
    [
        ("0.5 1.632 9.25 8.5", "1,6 9,25", "1.6 9.25"),
        ("1200 1300 9100 9200", "1.200 9.200", "1200 9200"),
        ("13/01/2024 02/01/2024 02/11/2024 03/11/2024", "01/13/2024 11/02/2024", "13/01/2024 02/11/2024"),
    ],
)
def test_new_cells_that_prove_another_format_are_read_in_it(fitted_cells, new_cells, expected_cells, tmp_path):
    settings = Settings(PreprocessingOptions({"v": "feature"}), method="kmeans", k=2)
    save_analysis(path := tmp_path / "a.sargent", analyze(pa.table({"v": fitted_cells.split()}), settings))
    actual, expected = (apply_analysis(path, pa.table({"v": cells.split()})) for cells in (new_cells, expected_cells))
    assert actual.select(["cluster", "similarity"]) == expected.select(["cluster", "similarity"])


def test_apply_reports_codes_and_cells_that_do_not_fit(fitted, tmp_path):
    row = dict(zip(COLUMN_GENERATORS, fitted[0][0], strict=True)) | {"rating": "99", "weight": "3 ft"}
    summary = apply_to_file(fitted[2], write_rows(tmp_path / "new.csv", [row.values()]), tmp_path / "out.csv")
    parameters = {diagnostic.code: diagnostic.parameters for diagnostic in summary.diagnostics}
    assert parameters["missing-code-applied"]["columns"] == ["rating"]
    assert parameters["invalid-cells"]["cell"] == "3 ft"


def test_pasted_rows_are_retyped_by_the_settings():
    table = read_pasted_text(
        "a\tb\n" + "".join(f"{i % 5 + 1 if i % 7 else 99}\t{i % 2 * 9 + i / 99}\n" for i in range(40))
    )
    options = PreprocessingOptions(schema=SchemaOverrides(missing_codes={"a": ()}))
    result = analyze(table, Settings(options, method="kmeans", k=2))
    assert result.table.base is table.base
    assert (table.columns[0].missing_count, result.table.columns[0].missing_count) == (6, 0)


def test_the_flags_repeat_the_overrides(fitted, capsys):
    overrides = SchemaOverrides(OVERRIDES.types, {"rating": (), "color": ("none", "a=b")}, ("-1", "99"), False)
    result = analyze(fitted[1].table, Settings(PreprocessingOptions(schema=overrides), method="kmeans", k=2))
    (command,) = build_command_arguments(result, Review())
    saved_path = fitted[2].with_name("flags.sargent")
    assert main([*command[1:], "--save", str(saved_path)]) == 0
    assert open_analysis(saved_path)[0].table.overrides == overrides
    capsys.readouterr()
    assert main(["inspect", command[2], "--type", "mass=text", "--missing-code", "rating=1,2", "--json"]) == 0
    columns = {column["name"]: column for column in json.loads(capsys.readouterr().out)["columns"]}
    assert (columns["mass"]["type"], columns["lap"]["type"], columns["lap"]["kind"]) == ("text", "duration", "number")
    assert (columns["rating"]["missing_codes"], columns["weight"]["unit"]) == (["1", "2"], "kg")


@pytest.mark.parametrize("row_count", [1, 3])
def test_apply_reads_a_few_headerless_rows_of_categories(row_count, tmp_path):
    lines = ["y,y,n,y\n", "n,n,y,n\n", "n,n,y,n\n", "y,n,n,y\n"] * 20
    (tmp_path / "fit.csv").write_text("".join(lines))
    (tmp_path / "new.csv").write_text("".join(lines[:row_count]))
    result = analyze(read_table(tmp_path / "fit.csv"), Settings(method="kmeans", k=2))
    save_analysis(tmp_path / "fit.sargent", result)
    apply_to_file(tmp_path / "fit.sargent", tmp_path / "new.csv", tmp_path / "out.parquet")
    expected = result.to_arrow()["cluster"][:row_count]
    assert pq.read_table(tmp_path / "out.parquet")["cluster"].to_pylist() == expected.to_pylist()
