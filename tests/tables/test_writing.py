import errno
import gc
import gzip
import os
import zipfile

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet
from python_calamine import CalamineWorkbook

from sargent.compute.progress import ProgressContext, use_progress_context
from sargent.diagnostics import get_messages
from sargent.errors import Cancelled, InputError
from sargent.tables.query import argsort_column, find_matching_rows, format_cells_as_tsv, format_rows_as_tsv
from sargent.tables.reading import read_table
from sargent.tables.table import build_table_from_arrays
from sargent.tables.writing import write_table

SOURCE = "id;x;cluster\n00042;1,50;NA\n00043;;=cmd|a\n00044;0,30000000000000004;<r>x</r>\n"
ADDED = {
    "cluster": pa.array([1, None, 2]),
    "score": pa.array([-0.25, np.nan, 2.0]),
    "reason": pa.array(["=cmd is 1.5; high", None, "low"]).dictionary_encode(),
}


def test_csv_keeps_the_dialect_and_escapes_composed_text(read, tmp_path):
    message = " ".join(get_messages(write_table(tmp_path / "out.csv", read(SOURCE), ADDED)))
    assert (tmp_path / "out.csv").read_text(encoding="utf-8").splitlines() == [
        "\ufeffid;x;cluster;cluster_new;score;reason",
        '00042;1,50;NA;1;-0,25;"\'=cmd is 1.5; high"',
        "00043;;=cmd|a;;;",
        "00044;0,30000000000000004;<r>x</r>;2;2;low",
    ]
    assert all(part in message for part in ("cluster_new", "run cells such as “=cmd|a”", "“00042”", "xlsx"))


def test_ordinary_cells_give_no_diagnostic(read, tmp_path):
    assert write_table(tmp_path / "out.csv", read("x,t\n-1,a-b\nNA,-\n+2,c\n-inf,d\n"), {}) == []


def test_xlsx_has_numbers_and_text_but_no_formula(read, tmp_path):
    write_table(tmp_path / "out.xlsx", read(SOURCE), ADDED)
    sheet = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python()[1:] == [
        ["00042", 1.5, "NA", 1, -0.25, "=cmd is 1.5; high"],
        ["00043", "", "=cmd|a", "", "", ""],
        ["00044", 0.30000000000000004, "<r>x</r>", 2, 2, "low"],
    ]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")


def test_parquet_has_numbers_where_no_cell_loses(read, tmp_path):
    write_table(tmp_path / "out.parquet", read("a,a,b,c\n1,0.5,NA,007\n,2,3,008\n"), {})
    columns = parquet.read_table(tmp_path / "out.parquet").to_pydict()
    assert columns == {"a": [1, None], "a (2)": [0.5, 2], "b": ["NA", "3"], "c": ["007", "008"]}


@pytest.mark.parametrize("name", ["out.tsv", "out.csv.gz", "out.xlsx", "out.parquet"])
def test_chosen_rows(read, tmp_path, small_blocks, name):
    table = read("x,t\n" + "".join(f"{row},r{row}\n" for row in range(900)))
    rows = np.random.default_rng(0).permutation(900)[:400]
    write_table(tmp_path / name, table, {"double": pa.array(np.arange(900) * 2)}, row_indices=rows)
    reread = read_table(tmp_path / name)
    assert reread.get_column("t").cells.to_pylist() == [f"r{row}" for row in rows]
    assert (
        reread.get_column("double").values.tolist()
        == (2 * reread.get_column("x").values).tolist()
        == (2 * rows).tolist()
    )


def test_no_rows_chosen(read, tmp_path):
    write_table(tmp_path / "out.csv.gz", read("x\n1\n"), {"y": pa.array(["a"])}, row_indices=np.array([], int))
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode("utf-8-sig") == "x,y\n"


def test_the_source_is_replaced_only_with_consent(read, tmp_path):
    table = read("x\n1\n")
    os.link(table.path, tmp_path / "alias.csv")
    for path in (table.path, tmp_path / "alias.csv"):
        with pytest.raises(InputError, match="would replace the source"):
            write_table(path, table, {})
    write_table(table.path, table, {"y": pa.array([2])}, overwrite_source=True)
    assert len(read_table(table.path).columns) == 2


@pytest.mark.parametrize("name", ["old.csv", "old.xlsx", "old.parquet"])
def test_a_failed_or_cancelled_write_leaves_the_old_file(tmp_path, monkeypatch, name):
    def raise_disk_full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    table = build_table_from_arrays("t", {"x": np.arange(5.0)})
    (tmp_path / name).write_text("old")
    context = ProgressContext()
    context.cancel_event.set()
    with use_progress_context(context), pytest.raises(Cancelled):
        write_table(tmp_path / name, table, {})
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(InputError, match="no space left"):
        write_table(tmp_path / name, table, {})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


@pytest.mark.parametrize(
    ("name", "cells", "cause"),
    [
        ("t.xlsx", np.zeros(1_048_576), "1,048,575 rows"),
        ("t.xlsx", ["a" * 40_000], "32,767"),
        ("t.doc", [1], "format"),
        ("no/t.csv", [1], "directory"),
    ],
    ids=["rows", "characters", "suffix", "directory"],
)
def test_refusals(tmp_path, name, cells, cause):
    with pytest.raises(InputError, match=cause):
        write_table(tmp_path / name, build_table_from_arrays("t", {"x": cells}), {})
    assert not list(tmp_path.iterdir())


def test_sorting_searching_and_copying(read):
    table = read("x,t,d\n10,b,13/1/2020\n3,,\n9,A,2/2/2019\n10.0,c,\n,a,1/2/2020\n")
    x, t, d = table.columns
    assert argsort_column(x, False).tolist() == [1, 2, 0, 3, 4]
    assert argsort_column(x, True).tolist() == [0, 3, 2, 1, 4]
    assert argsort_column(t, False).tolist() == [2, 4, 0, 3, 1]
    assert argsort_column(d, False).tolist() == [2, 0, 4, 1, 3]
    assert (x.get_categories()[0].tolist(), x.get_categories()[1]) == ([2, 0, 1, 2, -1], ["3", "9", "10"])
    assert (t.get_categories()[0].tolist(), t.get_categories()[1]) == ([0, -1, 1, 2, 3], ["b", "A", "c", "a"])
    assert find_matching_rows(table, "a").tolist() == [False, False, True, False, True]
    copied = format_rows_as_tsv(table, np.array([3]), {"why": pa.array(["=x"] * 5)})
    assert copied == "x\tt\td\twhy\n10.0\tc\t\t'=x\n"
    assert format_cells_as_tsv([["=a", "-1,200.5"], ["b\tc", "−2"]]) == '\'=a\t-1,200.5\n"b\tc"\t−2\n'


@pytest.mark.filterwarnings("error")
def test_packing_a_workbook_can_be_cancelled(tmp_path):
    context = ProgressContext(lambda activity, fraction: activity.startswith("Packing") and context.cancel_event.set())
    with use_progress_context(context):
        with pytest.raises(Cancelled):
            write_table(tmp_path / "t.xlsx", build_table_from_arrays("t", {"x": [1]}), {})
        gc.collect()
    assert not list(tmp_path.iterdir())
