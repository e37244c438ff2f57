import datetime
import decimal
import gzip
import zipfile

import numpy as np
import pyarrow as pa
import pytest
import xlsxwriter
from pyarrow import parquet

from sargent.cli.program import main
from sargent.compute.progress import ProgressContext, use_progress_context
from sargent.errors import Cancelled, InputError
from sargent.tables import limits
from sargent.tables.excel import reader as excel_reader
from sargent.tables.options import ReadOptions
from sargent.tables.reading import read_batches, read_sheet_names, read_table
from sargent.tables.writing import write_table


@pytest.fixture
def workbook_path(tmp_path):
    path = tmp_path / "book.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as output:
        output.add_worksheet("Cover").write_column(0, 0, ["About", "Made in May", "By the lab"])
        sheet = output.add_worksheet("Data")
        sheet.write("B3", "A title")
        sheet.write_row("B5", ["x", "when", "ok", "typed"])
        for row, x in enumerate([1.234, 2.345, 3.456, 4.567], 5):
            sheet.write_row(row, 1, [x, datetime.date(2020, 1, row), row > 6, f"{row},5"])
        sheet.write_formula("B8", "=1/0", None, "#DIV/0!")
        output.add_worksheet("Blank")
    return path


def test_a_workbook_opens_at_its_table(workbook_path):
    table = read_table(workbook_path)
    assert list(table.sheet_names) == read_sheet_names(workbook_path) == ["Cover", "Data", "Blank"]
    assert (table.read_options.sheet, table.read_options.header_row) == ("Data", 5)
    assert [column.kind for column in table.columns] == ["number", "date", "text", "number"]
    np.testing.assert_array_equal(table.get_column("x").values, [1.234, 2.345, np.nan, 4.567])
    assert [column.get_texts([0]) for column in table.columns] == [["1.234"], ["2020-01-05"], ["FALSE"], ["5,5"]]
    assert "“#DIV/0!” on row 8" in table.diagnostics[-1].message
    assert read_table(workbook_path, table.read_options).row_count == 4


def test_choosing_a_sheet(workbook_path):
    assert read_table(workbook_path, ReadOptions(sheet="Cover")).columns[0].name == "About"
    for sheet, cause in (("Blank", "is empty"), ("Other", "no sheet called")):
        with pytest.raises(InputError, match=cause):
            read_table(workbook_path, ReadOptions(sheet=sheet))


def test_a_long_sheet_is_read_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(excel_reader, "_BATCH_CELLS", 10)
    with xlsxwriter.Workbook(tmp_path / "long.xlsx") as output:
        output.add_worksheet().write_column(0, 0, ["x", *range(1000)])
    batches = list(read_batches(tmp_path / "long.xlsx"))
    assert len(batches) > 2
    assert np.concatenate([batch.columns[0].values for batch in batches]).tolist() == list(range(1000))


def test_parquet_keeps_its_types(tmp_path):
    source = pa.table(
        {
            "n": pa.array([1, None, 3], pa.int16()),
            "x": [0.5, np.inf, None],
            "money": [decimal.Decimal("1.10"), None, decimal.Decimal("2.25")],
            "id": [2**62, 2**62 + 1, 2**62 + 2],
            "when": [datetime.datetime(1970, 1, 2, 12), None, None],
            "label": ["NA", None, "b"],
            "flag": [True, False, None],
            "list": [[1], [], None],
        }
    )
    parquet.write_table(source, tmp_path / "in.parquet")
    table = read_table(tmp_path / "in.parquet")
    assert [column.kind for column in table.columns] == ["number"] * 3 + ["text", "date"] + ["text"] * 3
    assert [column.missing_count for column in table.columns] == [1, 2, 1, 0, 2, 1, 1, 1]
    assert table.get_column("when").get_epoch_days()[0] == 1.5
    write_table(tmp_path / "out.parquet", table, {})
    assert parquet.read_table(tmp_path / "out.parquet").equals(parquet.read_table(tmp_path / "in.parquet"))
    for name in ("out.csv", "out.xlsx"):
        write_table(tmp_path / name, table, {})
        assert read_table(tmp_path / name).get_column("id").get_texts([1]) == [str(2**62 + 1)]


def test_a_preview_reads_only_the_start(tmp_path, small_blocks):
    (tmp_path / "t.csv").write_text("x,y\n" + "1,2\n" * 2000 + "ragged\n3,4\n")
    assert read_table(tmp_path / "t.csv", max_rows=250).row_count == 250


def test_the_checksum_follows_the_content(read):
    assert read("x\n1\n").checksum == read("x\n1\n").checksum != read("x\n2\n").checksum


def test_a_file_that_changes_between_passes_is_refused(tmp_path, small_blocks):
    path = tmp_path / "t.csv"
    path.write_text("x,y\n" + "1,2\n" * 9)
    batches = read_batches(path)

    def modify_file(activity, fraction):
        if activity.startswith("Checking"):
            path.write_text("x,y,z\n" + "1,2,3\n" * 9)

    with use_progress_context(ProgressContext(modify_file)), pytest.raises(InputError, match="changed"):
        list(batches)


def test_mixed_encodings_are_refused_by_line(read, small_blocks):
    with pytest.raises(InputError, match="Line 1,002 is not valid utf-8"):
        read("é,x\n".encode() + b"a,1\n" * 1000 + "é,2\nb,3\n".encode("cp1252"))


def test_reading_can_be_cancelled(read, small_blocks):
    context = ProgressContext(lambda activity, fraction: fraction and context.cancel_event.set())
    with use_progress_context(context), pytest.raises(Cancelled):
        read("x,y\n" + "1,2\n" * 5000)


def test_no_file(tmp_path):
    for path, cause in ((tmp_path / "gone.csv", "no file"), (tmp_path, "not a regular file")):
        with pytest.raises(InputError, match=cause):
            read_table(path)


def test_ten_thousand_columns(read):
    row = ",".join(str(index % 7 + 0.5) for index in range(10_000)) + "\n"
    table = read(",".join(f"c{index}" for index in range(10_000)) + "\n" + row * 3)
    assert (len(table.columns), table.row_count, table.columns[-1].values[2]) == (10_000, 3, 3.5)


def test_limits_of_text(read, monkeypatch):
    with pytest.raises(InputError, match="limit is 50,000"):
        read("1," * 50_001 + "1\n")
    with pytest.raises(InputError, match="Line 2 is longer than 4 MB"):
        read(gzip.compress(b"x\n" + b"7" * 9_000_000, 1))
    with pytest.raises(InputError, match="opens on line 2"):
        read(b'x,y\n1,"a\n' + b"1,2\n" * 3_000_000)
    for limit, cause in (("MAX_ROWS", "rows"), ("MAX_CELLS", "cells"), ("MAX_UNCOMPRESSED_BYTES", "unpacked")):
        with monkeypatch.context() as patch, pytest.raises(InputError, match=f"limit of .* {cause}"):
            patch.setattr(limits, limit, 1000)
            read(gzip.compress(b"x,y\n" + b"1,2\n" * 2000))


@pytest.mark.parametrize("row_count", [300, 3_500])
def test_a_stray_cell_in_the_last_row_does_not_enlarge_the_sheet(tmp_path, monkeypatch, row_count):
    with xlsxwriter.Workbook(tmp_path / "stray.xlsx") as output:
        sheet = output.add_worksheet()
        sheet.write_column("A1", ["x", *range(row_count)])
        sheet.write_column("B1", ["y", *range(row_count)])
        sheet.write("Z1048576", "stray")
    monkeypatch.setattr("sargent.tables.excel.archive.MAX_SHEET_CELLS", 200_000)
    table = read_table(tmp_path / "stray.xlsx")
    assert [column.values.tolist() for column in table.columns] == [list(range(row_count))] * 2
    assert "row 1,048,576" in table.diagnostics[-1].message


def test_limits_of_workbooks(tmp_path, monkeypatch):
    with xlsxwriter.Workbook(tmp_path / "corners.xlsx") as output:
        sheet = output.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 1)
    with pytest.raises(InputError, match="spans more than"):
        read_table(tmp_path / "corners.xlsx")
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 2000)
    monkeypatch.setattr("sargent.tables.excel.archive.MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(InputError, match="unpacked"):
        read_table(tmp_path / "packed.xlsx")


@pytest.mark.parametrize("row_index", [4, 3000])
@pytest.mark.parametrize(("value", "number_format"), [(-1e20, "yyyy-mm-dd"), (-1e20, "[h]:mm:ss"), (1e10, "[h]:mm:ss")])
def test_an_out_of_range_date_is_refused_by_row(tmp_path, capsys, row_index, value, number_format):
    path = tmp_path / "dates.xlsx"
    with xlsxwriter.Workbook(path) as output:
        sheet = output.add_worksheet("Data")
        sheet.write_row(2, 1, ["x", "when"])
        sheet.write_column(3, 1, range(row_index))
        sheet.write_number(row_index, 2, value, output.add_format({"num_format": number_format}))
    expected = f"Row {row_index + 1} of sheet “Data” in dates.xlsx has a date or time that is out of range"
    with pytest.raises(InputError, match=expected):
        read_table(path)
    with pytest.raises(InputError, match=expected):
        list(read_batches(path))
    assert main(["inspect", str(path)]) == 2
    assert expected in " ".join(capsys.readouterr().err.split())
