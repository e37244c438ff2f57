"""Seeded random tables in random dialects, and seeded fuzzing of the layout and of numbers."""

import csv
import io
import random
from contextlib import suppress

import numpy as np
import pytest

from sargent.errors import InputError
from sargent.tables.arrow_arrays import make_string_array
from sargent.tables.options import ReadOptions
from sargent.tables.reading import read_batches, read_pasted_text, read_table
from sargent.tables.type_inference import numbers
from sargent.tables.type_inference.scanning import scan_column
from sargent.tables.writing import write_batches, write_table

WORDS = [
    "NA",
    "é",
    "Noël",
    "a,b",
    "c;d",
    'say "hi"',
    "two\nlines",
    "x\r\ny",
    " pad ",
    "=1+1",
    "it's",
    "a|b",
    "t\tu",
    "",
]


def generate_column(rng, row_count, decimal):
    """Return cells, and their values if they are numbers."""
    kind = rng.choice(["float", "grouped", "whole", "code", "long", "text", "text"])
    if kind == "text":
        return [rng.choice(WORDS) + rng.choice(["", "z"]) for _ in range(row_count)], None
    if kind in ("code", "long"):
        return [
            f"{rng.randrange(999):05}" if kind == "code" else str(10**19 + rng.randrange(999)) for _ in range(row_count)
        ], None
    format_spec = {"float": rng.choice([".2f", ".5f", ".4e"]), "grouped": ",.2f", "whole": ".0f"}[kind]
    cells = [format(rng.gauss(0, 10 ** rng.randrange(6)), format_spec) for _ in range(row_count)]
    values = [float(cell.replace(",", "")) for cell in cells]
    for row in rng.sample(range(row_count), row_count // 8):
        cells[row], values[row] = rng.choice(["", "NA"]), np.nan
    return [cell.translate({44: 46, 46: 44}) if decimal == "," else cell for cell in cells], values


@pytest.mark.parametrize("seed", range(80))
def test_every_cell_survives_reading_and_export(seed, tmp_path, small_blocks):
    rng = random.Random(seed)
    row_count, separator, decimal = rng.choice([3, 10, 60, 200]), rng.choice(",;\t|"), rng.choice(".,")
    columns = [generate_column(rng, row_count, decimal) for _ in range(rng.randint(1, 5))]
    amounts = [rng.randrange(9999) + 0.5 for _ in range(row_count)]
    columns.insert(rng.randrange(len(columns)), ([str(value).replace(".", decimal) for value in amounts], amounts))
    header = [rng.choice(["a", "größe", "x y", "m, kg"]) + str(index) for index in range(len(columns))]
    body = [list(row) for row in zip(*(cells for cells, _ in columns), strict=True)]
    text = io.StringIO()
    quoting, ending = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), rng.choice(["\n", "\r\n", "\r"])
    writer = csv.writer(text, delimiter=separator, quoting=quoting)
    for row in [*rng.choice([[], [["A title"], []]]), header, *body]:
        writer.writerow(row)
        text.seek(text.tell() - 2)
        text.truncate()
        text.write(ending)
    source, output_path = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_bytes(text.getvalue().encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])))

    table = read_table(source)
    for column, (cells, values) in zip(table.columns, columns, strict=True):
        assert column.cells.to_pylist() == cells
        np.testing.assert_array_equal(column.values, values)
    write_table(output_path, table, {})
    with output_path.open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file, delimiter=separator)) == [header, *body]

    batches = list(read_batches(source))
    for index, column in enumerate(table.columns):
        if column.kind == "number":
            streamed = np.concatenate([batch.columns[index].values for batch in batches])
            np.testing.assert_array_equal(streamed, column.values)
    write_batches(tmp_path / "streamed.csv", ((batch, {}) for batch in batches))
    assert (tmp_path / "streamed.csv").read_bytes() == output_path.read_bytes()

    other = tmp_path / rng.choice(["out.xlsx", "out.parquet"])
    write_table(other, table, {})
    for column, (cells, values) in zip(read_table(other).columns, columns, strict=True):
        if values is None:
            assert column.cells.to_pylist() == cells
        else:
            np.testing.assert_array_equal(column.values, values)


TOKENS = [
    *',,,;\t  |\n\n\n\r""#.-0123456789',
    "a",
    "é",
    "\r\n",
    "NA",
    "1,5",
    "2020",
    "Total",
    "mm",
    "sep=;",
    "1e999",
    "\0",
]


def generate_fuzzed_text(rng):
    if rng.random() < 0.4:
        return "".join(rng.choices(TOKENS, k=rng.randrange(40)))
    separator = rng.choice(",;\t ")
    text = list("a,b,c\n1,2.5,x\n3,4.5,y\n5,6.5,z\n7,8.5,w\n9,1.5,v\n2,3.5,u\n".replace(",", separator))
    for _ in range(rng.randint(1, 5)):
        index = rng.randrange(len(text))
        text[index : index + rng.randrange(3)] = [rng.choice(TOKENS)]
    return "".join(text)


def check_fuzzed_layout(seed):
    rng = random.Random(seed)
    text = generate_fuzzed_text(rng)
    options = ReadOptions(rng.choice([None, None, ",", " ", "  "]), header_row=rng.choice([None, None, 0, 2]))
    table = None
    with suppress(InputError):
        table = read_pasted_text(text, options)
    if table is None:
        return False
    assert all(len(column.cells) == table.row_count > 0 for column in table.columns), text
    reread = read_pasted_text(text, table.read_options)
    assert [column.cells for column in reread.columns] == [column.cells for column in table.columns], text
    if not table.diagnostics and options.header_row is None and "sep=" not in text:
        retained_text = "".join(column.header + "".join(column.cells.to_pylist()) for column in table.columns)
        assert sorted(filter(str.isalnum, retained_text)) == sorted(filter(str.isalnum, text)), text
    return True


def test_any_text_is_refused_or_read_without_a_silent_loss():
    assert sum(map(check_fuzzed_layout, range(800))) > 100


def check_fuzzed_numbers(seed):
    rng = random.Random(seed)
    tokens = [*"0112345..,,-+eE ()%$'−", "000", "123", "EUR", "\u00a0"]
    cells = ["".join(rng.choices(tokens, k=rng.randint(1, 5))).strip() for _ in range(200)]
    point, comma = (numbers.parse_formatted_numbers(make_string_array(cells), separator) for separator in ".,")
    for cell, *values in zip(cells, point, comma, strict=True):
        assert numbers.is_number(cell) == (not np.isnan(values).all()), cell
        with suppress(ValueError):
            assert values[0] == float(cell), cell
        single_cell = make_string_array([cell])
        scan = scan_column(single_cell, np.array([1]))
        for separator, value in zip(".,", values, strict=True):
            np.testing.assert_equal(
                scan.resolve_values(separator, single_cell)[0], value if np.isfinite(value) else np.nan, cell
            )


@pytest.mark.parametrize("seed", range(5))
def test_all_number_parsers_agree(seed):
    check_fuzzed_numbers(seed)
