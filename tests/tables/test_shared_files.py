import csv
import gzip
import io
import json

import numpy as np
import pytest

from sargent.errors import InputError
from sargent.tables.reading import read_table


def get_number_columns(table):
    return {column.name: column for column in table.columns if column.kind == "number"}


def load_expectations(directory):
    return json.loads((directory / "expected.json").read_text(encoding="utf-8")).items()


def test_awkward_cases_give_their_expected_result(shared):
    for name, expected in load_expectations(shared / "cases"):
        if "refuse" in expected:
            line = {"long-row-early.csv": 4, "truncated-last-row.csv": 31}.get(name, 11)
            with pytest.raises(InputError, match=f"[Ll]ine {line} "):
                read_table(shared / "cases" / name)
            continue
        table = read_table(shared / "cases" / name)
        sums = {key: np.nansum(column.values) for key, column in get_number_columns(table).items()}
        assert table.row_count == expected["rows"], name
        for key, total in expected.get("column_sums", {}).items():
            assert sums[key] == pytest.approx(total), name
        for total in expected.get("sums_include", []) + expected.get("column_sums_by_position", []):
            assert pytest.approx(total, rel=1e-9, abs=0) in list(sums.values()), name
        for key, cells in expected.get("text", {}).items():
            assert table.get_column(key).cells.to_pylist() == cells, name
        for key, count in expected.get("missing", {}).items():
            assert table.get_column(key).missing_count == count, name
        if "text_includes" in expected:
            texts = [column.cells.to_pylist() for column in table.columns if column.kind == "text"]
            assert any(expected["text_includes"] in cells for cells in texts), name
        assert table.diagnostics or not expected.get("needs_note"), name


def test_public_tables_give_their_expected_result(shared):
    for name, expected in load_expectations(shared / "data/tables"):
        table = read_table(shared / "data/tables" / name)
        assert table.row_count == expected["rows"]
        actual = {
            key: {"sum": pytest.approx(np.nansum(column.values)), "missing": column.missing_count}
            for key, column in get_number_columns(table).items()
        }
        assert actual == expected["numeric"], name


@pytest.mark.parametrize(
    ("separator", "decimal", "encoding", "ending"),
    [
        (";", ",", "cp1252", "\r\n"),
        ("\t", ",", "utf-16", "\r\n"),
        ("|", ".", "utf-8-sig", "\r"),
        (",", ",", "utf-8", "\n"),
    ],
)
def test_resaved_copies_give_the_same_numbers(shared, read, separator, decimal, encoding, ending):
    for name, _ in load_expectations(shared / "data/tables"):
        clean = read_table(shared / "data/tables" / name)
        columns = [
            [cell.replace(".", decimal) if column.kind == "number" else cell for cell in column.cells.to_pylist()]
            for column in clean.columns
        ]
        rows = list(zip(*columns, strict=True))
        text = io.StringIO()
        header = [column.name.upper() for column in clean.columns]
        csv.writer(text, delimiter=separator, lineterminator=ending).writerows(
            [["Résumé, 2024"], [], header, *rows[:9], [""] * len(header), *rows[9:], []]
        )
        copy = read(gzip.compress(text.getvalue().encode(encoding), 1))
        assert [column.kind for column in copy.columns] == [column.kind for column in clean.columns], name
        for resaved_column, clean_column in zip(
            get_number_columns(copy).values(), get_number_columns(clean).values(), strict=True
        ):
            np.testing.assert_array_equal(resaved_column.values, clean_column.values)
