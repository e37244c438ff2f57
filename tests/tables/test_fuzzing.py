"""Corrupted files are read or refused, and never raise anything else. FUZZ_CASES raises the number of cases."""

import io
import os
import random
import zipfile
from contextlib import suppress

import pandas as pd
import pyreadstat
import pytest
import xlsxwriter

from sargent.errors import InputError
from sargent.tables.reading import read_table

CASE_COUNT = int(os.environ.get("FUZZ_CASES", 60))
FRAME = pd.DataFrame({"x": [1.5, 2, 99, 4], "kind": [1, 2, 2, 1], "town": ["Ulm", "Gap", "", "Pau"]})
ARFF = "@relation r\n@attribute x real\n@attribute 'k k' {a,'b c'}\n@data\n1.5,a\n?,'b c'\n{0 2}\n"
LINES = [
    *(
        "name,x,y",
        ",Size,",
        ",mm,-",
        "",
        ",,",
        "Title",
        "Title,,",
        "-----",
        "====,====,====",
        "# note",
        "k,3",
        "p,q,r,s",
    ),
    *("Total,6,9", "Total,,", "mean,2,3", "max,1e308,-1e308", ",6,9", "All,inf,0", "50%,1,", ",2019,2020", "a,1,2;;"),
    *["a,1,2", "b,2,3.5", "c,3,4", "d,,4", "1,2,3"] * 4,
]


def make_file(path, file_format):
    if file_format == "arff":
        return ARFF.encode()
    if file_format == "parquet":
        FRAME.astype({"town": "category"}).to_parquet(buffer := io.BytesIO())
        return buffer.getvalue()
    labels = {"variable_value_labels": {"kind": {1: "oak", 2: "ash"}}} if file_format in ("sav", "dta") else {}
    getattr(pyreadstat, f"write_{file_format}")(FRAME, str(path), **labels)
    return path.read_bytes()


@pytest.mark.parametrize("file_format", ["arff", "parquet", "sav", "por", "dta", "xport"])
def test_corrupted_bytes_are_read_or_refused(tmp_path, file_format):
    path, rng, refusal_count = tmp_path / "table", random.Random(0), 0
    original = make_file(path, file_format)
    case_count = CASE_COUNT if file_format in ("arff", "parquet") else CASE_COUNT // 12  # Each starts a process.
    for _ in range(case_count):
        content = bytearray(original)
        for _ in range(rng.randint(1, 4)):
            content[rng.randrange(len(content))] = rng.choice([0, 255, rng.randrange(256), rng.choice(original)])
        path.write_bytes(content[: rng.choice([None, None, rng.randrange(len(content))])])
        try:
            assert read_table(path).row_count > 0
        except InputError:
            refusal_count += 1
    assert refusal_count > 0


def test_corrupted_workbook_xml_is_read_or_refused(tmp_path):
    with xlsxwriter.Workbook(buffer := io.BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("B1:C1", "Size")
        for index, row in enumerate([["id", "x", "y"], ["a", 1, "=B3"], ["b", 2, 4], ["c", 3, 5]], 1):
            sheet.write_row(index, 0, row)
    original, rng, refusal_count = zipfile.ZipFile(buffer), random.Random(0), 0
    for _ in range(CASE_COUNT):
        corrupted_name = rng.choice(
            ["xl/workbook.xml", "xl/_rels/workbook.xml.rels", *["xl/worksheets/sheet1.xml"] * 4]
        )
        with zipfile.ZipFile(tmp_path / "table.xlsx", "w") as archive:
            for name in original.namelist():
                content = bytearray(original.read(name))
                if name == corrupted_name:
                    content[rng.randrange(len(content))] = rng.choice(content)
                archive.writestr(name, bytes(content))
        try:
            assert read_table(tmp_path / "table.xlsx").row_count > 0
        except InputError:
            refusal_count += 1
    assert 0 < refusal_count < CASE_COUNT


@pytest.mark.filterwarnings("error")
def test_shuffled_layouts_read_the_same_with_their_resolved_options(read):
    rng, table_count = random.Random(0), 0
    for _ in range(2 * CASE_COUNT):
        text = "\n".join(rng.choices(LINES, k=rng.randint(1, 14))).replace(",", rng.choice(",,\t "))
        table = None
        with suppress(InputError):
            table = read(text)
        if table is not None:
            table_count += 1
            reread = read_table(table.path, table.read_options)
            assert [c.cells.to_pylist() for c in reread.columns] == [c.cells.to_pylist() for c in table.columns], text
            assert [column.name for column in reread.columns] == [column.name for column in table.columns], text
    assert table_count > CASE_COUNT // 2
