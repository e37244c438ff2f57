import re

import numpy as np
import pytest

from sargent.tables.arrow_arrays import get_string_buffers, make_string_array
from sargent.tables.delimited.simd_splitter import has_strict_quoting, split_block
from sargent.tables.type_inference.scanning import _find_ambiguous_grouping


@pytest.mark.parametrize("seed", range(40))
def test_cells_are_those_of_a_plain_split(seed):
    rng = np.random.default_rng(seed)
    row_count, column_count, max_length = rng.integers(1, 60), rng.integers(1, 9), rng.choice([1, 5, 90])
    cells = [
        ["".join(rng.choice(list("a1.é "), rng.integers(max_length))) for _ in range(column_count)]
        for _ in range(row_count)
    ]
    lines = [";".join(row) + rng.choice(["\n", "\r\n"]) for row in cells]
    columns = split_block("".join(lines).encode(), ";", row_count, column_count)
    assert [column.to_pylist() for column in columns] == [list(column) for column in zip(*cells, strict=True)]
    lines[-1] = ";" * rng.choice([1, 500]) + lines[-1]
    assert split_block("".join(lines).encode(), ";", row_count, column_count) is None


@pytest.mark.parametrize("block", [b"1,2,3\n4\n", b"1,2\r3,4\n", b"1,2\n\n", b"\n\n"])
def test_other_shapes_are_left_to_the_general_parser(block):
    assert split_block(block, ",", 2, 2) is None


@pytest.mark.parametrize("seed", range(40))
def test_quoted_cells_are_unquoted(seed):
    rng = np.random.default_rng(seed)
    rows = [["".join(rng.choice(list('aaa;" '), rng.integers(1 + 2 * seed))) for _ in range(3)] for _ in range(30)]

    def quote_cell(cell):
        return '"' + cell.replace('"', '""') + '"' if {*cell} & {*';"'} or rng.random() < 0.3 else cell

    block = "".join(";".join(map(quote_cell, row)) + rng.choice(["\n", "\r\n"]) for row in rows).encode()
    columns = split_block(block, ";", 30, 3)
    assert [column.to_pylist() for column in columns] == [list(column) for column in zip(*rows, strict=True)]


@pytest.mark.parametrize("cell", [b'5" pipe', b'"Al" Smith', b' "a"', b'"a', b'a""', b'"a" '])
def test_misplaced_quotes_are_left_to_the_general_parser(cell):
    for padding in range(40):
        assert not has_strict_quoting(b"x" * padding + b"," + cell + b"\n", ",")


def test_numbers_that_could_hold_a_thousands_separator():
    cells = [
        "1.234",
        "-12.345",
        "+123.456",
        "1234.567",
        "0.123",
        "-0.123",
        ".123",
        "-.123",
        "1.23",
        "1.2345",
        "1.2e3",
        "1.e-3",
        "1.e10",
        "012.345",
        "7",
    ]
    expected = [bool(re.fullmatch(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}", cell)) for cell in cells]
    assert _find_ambiguous_grouping(*get_string_buffers(make_string_array(cells)), ".").tolist() == expected
