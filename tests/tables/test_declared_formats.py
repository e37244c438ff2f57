"""Formats that declare their own types: ARFF, SPSS, Stata, SAS, Parquet and workbooks."""

import datetime
import gzip
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
import xlsxwriter
from pyarrow import parquet
from python_calamine import CalamineWorkbook

from sargent.errors import InputError
from sargent.tables import limits, statistical
from sargent.tables.options import ReadOptions
from sargent.tables.reading import read_batches, read_table
from sargent.tables.table import build_table_from_arrays
from sargent.tables.writing import write_batches, write_table

ARFF = """% Leaves, with a comment
@RELATION my leaves

@attribute\t'leaf length'\tREAL [0, 9]
@attribute count integer
@attribute picked date "yyyy-MM-dd"
@attribute note string
@attribute grade{ 3, 1, 'so so'}
@data
1.50,2.5,2020-01-31,'it\\'s, é',1
% Another comment
?, 4, ?, "b", 'so so'

{0 7.25, 2 2020-02-01, 3 c}
"""
SCALE = {1: "Never ever", 2: "Hardly", 3: "Mostly", 9: "Refused"}


def get_cells(table):
    return {column.name: column.cells.to_pylist() for column in table.columns}


@pytest.mark.parametrize(
    "encode", [str.encode, lambda text: gzip.compress(text.replace("\n", "\r\n").encode("utf-8-sig"))]
)
def test_arff_cells_stay_as_typed(read, encode):
    table = read(encode(ARFF))
    assert get_cells(table) == {
        "leaf length": ["1.50", "", "7.25"],
        "count": ["2.5", "4", "0"],
        "picked": ["2020-01-31", "", "2020-02-01"],
        "note": ["it's, é", "b", "c"],
        "grade": ["1", "so so", "3"],
    }
    assert [column.kind for column in table.columns] == ["number", "number", "date", "text", "text"]
    assert get_cells(read_table(table.path, table.read_options)) == get_cells(table)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("?, 4, ?", "?, 4", "Line 12 does not have one value"),
        ("é',1", "é',2", "Line 10 has a value that its @attribute does not list"),
        ("note string", "note relational", "Line 7 declares a type"),
        ("@attribute count", "@attributes count", "Line 5 is not valid ARFF"),
        ("@data", "", "is not valid ARFF"),
    ],
)
def test_invalid_arff_is_refused_by_line(read, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(ARFF.replace(old, new))


@pytest.fixture
def frame():
    return pd.DataFrame(
        {
            "age": [31.5, 999, 40, np.nan, 52, 27],
            "often": [3, 1, 9, 2, 2, 1],
            "agree": [1, 7, 7, 1, 1, 7],
            "town": ["Ulm", "Gap", "", "Ulm", "Pau", "Gap"],
            "day": [datetime.date(2020, 1, day) for day in range(1, 7)],
        }
    )


@pytest.mark.parametrize("file_format", ["sav", "zsav", "por", "dta", "xport"])
def test_statistical_files_are_read_in_chunks(tmp_path, monkeypatch, frame, file_format):
    monkeypatch.setattr(statistical, "_MIN_CHUNK_CELLS", 10)
    options = {"compress": True} if file_format == "zsav" else {}
    getattr(pyreadstat, f"write_{file_format.removeprefix('z')}")(frame, str(tmp_path / "survey"), **options)
    table = read_table(tmp_path / "survey")
    assert [column.name.lower() for column in table.columns] == list(frame)
    np.testing.assert_array_equal(table.columns[1].values, frame["often"])
    assert table.columns[3].cells.to_pylist() == list(frame["town"])
    assert table.columns[4].get_epoch_days()[0] == 18262
    assert sum(batch.row_count for batch in read_batches(table.path, table.read_options)) == 6
    (tmp_path / "cut").write_bytes(table.path.read_bytes()[:600])
    with pytest.raises(InputError, match="damaged"):
        read_table(tmp_path / "cut")


def test_spss_labels_and_missing_values(tmp_path, frame):
    pyreadstat.write_sav(
        frame,
        str(tmp_path / "survey.sav"),
        variable_value_labels={"often": SCALE, "age": {999: "Not asked"}, "agree": {1: "Not at all", 7: "Fully"}},
        missing_ranges={"often": [9], "age": [{"lo": 900, "hi": 999}]},
        variable_measure={"often": "ordinal"},
    )
    age, often, agree, *_ = read_table(tmp_path / "survey.sav").columns
    assert often.cells.to_pylist() == [SCALE[code] for code in frame["often"]]
    np.testing.assert_array_equal(often.values, [3, 1, np.nan, 2, 2, 1])
    np.testing.assert_array_equal(age.values, [31.5, np.nan, 40, np.nan, 52, 27])
    np.testing.assert_array_equal(agree.values, frame["agree"])


def test_a_crash_of_the_spss_parser_is_a_refusal(tmp_path, monkeypatch):
    (tmp_path / "pyreadstat.py").write_text("import os\nos.abort()\n")
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "t.sav").write_bytes(b"$FL2@(#) SPSS DATA FILE")
    with pytest.raises(InputError, match=r"SPSS file t.sav: it is damaged"):
        read_table(tmp_path / "t.sav")


def test_stata_labels_and_extended_missing_values(tmp_path):
    frame = pd.DataFrame({"x": [1.5, "a", 2.5, 3.5], "kind": [2, 1, 1, 2]})
    labels = {"kind": {1: "oak", 2: "ash"}}
    pyreadstat.write_dta(frame, str(tmp_path / "t.dta"), variable_value_labels=labels, missing_user_values={"x": ["a"]})
    assert get_cells(read_table(tmp_path / "t.dta")) == {
        "x": ["1.5", "", "2.5", "3.5"],
        "kind": ["ash", "oak", "oak", "ash"],
    }


@pytest.mark.parametrize("is_streamed", [False, True])
def test_parquet_output_keeps_the_types_and_the_index_of_its_source(tmp_path, is_streamed):
    frame = pd.DataFrame(
        {
            "zip  code": ["10115", "20095", "80331"],
            "size": pd.Categorical(["M", "S", None], ["S", "M", "L"], ordered=True),
            "kind": pd.Categorical(["b", "a", "b"], ["c", "b", "a"]),
            "x": pd.array([1, None, 3], "Int16"),
        },
        index=[7, 3, 9],
    )
    frame.to_parquet(tmp_path / "in.parquet")
    table, added = read_table(tmp_path / "in.parquet"), {"cluster": pa.array([1, 2, 1])}
    assert [table.get_column(name).type for name in ("size", "kind", "__index_level_0__")] == [
        "ordinal",
        "category",
        "text",
    ]
    if is_streamed:
        write_batches(tmp_path / "out.parquet", ((batch, added) for batch in read_batches(table.path)))
    else:
        write_table(tmp_path / "out.parquet", table, added)
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.assign(cluster=[1, 2, 1]))


def test_a_changed_byte_in_parquet_output_is_detected(tmp_path):
    path, values = tmp_path / "t.parquet", np.random.default_rng(0).normal(size=500)
    write_table(path, build_table_from_arrays("t", {"x": values}), {})
    path.write_bytes(path.read_bytes().replace(values[250].tobytes(), bytes(8)))
    with pytest.raises(InputError, match="damaged"):
        read_table(path)


@pytest.mark.parametrize("store_schema", [False, True])
def test_repeated_parquet_strings_count_toward_the_size_limit(tmp_path, store_schema):
    column = pa.DictionaryArray.from_arrays(np.zeros(60_000, np.int32), ["a" * 100_000])
    parquet.write_table(pa.table({"t": column}), tmp_path / "t.parquet", store_schema=store_schema)
    assert len(column) * 100_000 > limits.MAX_UNCOMPRESSED_BYTES
    with pytest.raises(InputError, match="4 GB unpacked"):
        read_table(tmp_path / "t.parquet")


def test_timestamps_are_written_to_xlsx_as_dates(tmp_path):
    value = datetime.datetime(2024, 3, 1, 9, 30, 15, 250_000)
    zoned = pa.array([value], pa.timestamp("us", "UTC")).cast(pa.timestamp("us", "+02:00"))
    columns = {"ns": pa.array([value], pa.timestamp("ns")), "zoned": zoned, "text": [value.isoformat() + "Z"]}
    parquet.write_table(pa.table(columns), tmp_path / "in.parquet")
    write_table(tmp_path / "out.xlsx", read_table(tmp_path / "in.parquet"), {})
    cells = (
        CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False).to_python()[1]
    )
    assert cells == [value, value.replace(hour=11), value]


def test_the_xlsx_cell_limit_counts_utf16_units(tmp_path):
    write_table(tmp_path / "t.xlsx", build_table_from_arrays("t", {"x": ["😀" * 16_383]}), {})
    with pytest.raises(InputError, match="32,767"):
        write_table(tmp_path / "t.xlsx", build_table_from_arrays("t", {"x": ["😀" * 16_384]}), {})


def test_a_sheet_of_a_text_file_is_refused(read):
    with pytest.raises(InputError, match="not a workbook"):
        read("x\n1\n", sheet="Data")


def test_a_password_is_named_as_the_cause():
    with pytest.raises(InputError, match="protected by a password"):
        read_table(Path(__file__).with_name("encrypted.xlsx"))


@pytest.mark.parametrize("stored_result", [b"<v>0</v>", b"<v></v>", b"<v/>", b""])
def test_formulas_without_results_are_missing_and_reported(tmp_path, stored_result):
    with xlsxwriter.Workbook(tmp_path / "zeros.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column("B1", ["name", "a", "b", "c", "Total"])
        sheet.write_column("C1", ["twice", "=2*D2", "=2*D3", 5, "=SUM(C2:C4)"])
        sheet.write_column("D1", ["x", 1, 2, 3, "=SUM(D2:D4)"])
    with zipfile.ZipFile(tmp_path / "zeros.xlsx") as source, zipfile.ZipFile(tmp_path / "t.xlsx", "w") as target:
        for name in source.namelist():
            target.writestr(name, re.sub(rb"(?<=</f>)<v>0</v>", stored_result, source.read(name)))
    table = read_table(tmp_path / "t.xlsx")
    np.testing.assert_array_equal(table.get_column("twice").values, [np.nan, np.nan, 5])
    assert dict(table.diagnostics[0].parameters) == {"cell_count": 4, "row_number": 2}


def test_a_stored_zero_among_other_results_is_a_value(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "x")
        for row in range(4):
            sheet.write_formula(row + 1, 0, f"={row}", None, row)
    table = read_table(tmp_path / "t.xlsx")
    assert (table.columns[0].values.tolist(), table.diagnostics) == ([0, 1, 2, 3], ())


def test_long_durations_and_a_stray_cell_in_a_workbook(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_row("A1", ["time", "x"])
        sheet.write_column("A2", [1.0875, 0.5, 2.25], workbook.add_format({"num_format": "[h]:mm:ss"}))
        sheet.write_column("B2", [1, 2, 3])
        sheet.write("H5000", "x")
    assert get_cells(read_table(tmp_path / "t.xlsx")) == {
        "time": ["26:06:00", "12:00:00", "54:00:00"],
        "x": ["1", "2", "3"],
    }
    assert read_table(tmp_path / "t.xlsx", ReadOptions(header_row=1, layout_version=1)).row_count == 4
