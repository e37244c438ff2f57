import numpy as np
import pytest

from sargent.tables import assembly
from sargent.tables.arrow_arrays import make_string_array
from sargent.tables.delimited import reader
from sargent.tables.storage.cells import DecimalChunk, DictionaryChunk, SourceCells, decode_chunk
from sargent.tables.storage.encoding import encode_column
from sargent.tables.type_inference.scanning import scan_column
from sargent.tables.writing import write_table

ODD_CELLS = [
    "",
    "NA",
    "-",
    "+5",
    "007",
    "-0",
    "-0.0",
    "1.",
    ".5",
    " 2",
    "1e-5",
    "inf",
    "1\x005",
    "x",
    "$3",
    "1.2.3",
    "1:",
]


def make_decimal(rng):
    digits = "".join(rng.choice(list("0123456789"), rng.integers(1, 24)))
    cut = rng.integers(len(digits) + 1)
    fraction = "0" * rng.choice([0, 0, 6]) + digits[cut:]
    return rng.choice(["", "-"]) + (digits[:cut].lstrip("0") or "0") + ("." + fraction if fraction else "")


@pytest.mark.parametrize("seed", range(6))
def test_encoded_decimals_keep_their_text_and_are_correctly_rounded(seed):
    rng = np.random.default_rng(seed)
    ties = [str(2**53 + 1), "4503599627370497.5", "9007199254740993.0", "999999999999999999", "0." + "0" * 21 + "1"]
    numbers = [make_decimal(rng) for _ in range(1500)] + list(map(repr, rng.normal(size=1500).tolist())) + ties
    cells = [cell.replace(".", ".,"[seed % 2]) for cell in numbers + ODD_CELLS]
    chunk, scan = encode_column(make_string_array(cells), np.arange(len(cells)))
    assert isinstance(chunk, DecimalChunk)
    assert len(chunk.exception_indices) < len(cells) / 4
    assert scan.values[: len(numbers)].tobytes() == np.array(list(map(float, numbers))).tobytes()
    assert decode_chunk(chunk).to_pylist() == cells


def test_short_cells_are_counted_as_by_the_general_scan():
    rng = np.random.default_rng(0)
    cells = ["".join(rng.choice(list("001234567899..-"), rng.integers(1, 11))) for _ in range(6000)]
    cells += [f"{value:.{rng.integers(8)}f}" for value in rng.normal(0, 300, 6000)]
    array, line_numbers = make_string_array(rng.permutation(cells)), np.arange(len(cells))
    (chunk, scan), expected = encode_column(array, line_numbers), scan_column(array, line_numbers)
    assert isinstance(chunk, DecimalChunk)
    assert decode_chunk(chunk) == array
    np.testing.assert_equal(scan.values, expected.values)
    for key in ("whole", ".", ".?", "ungrouped", "padded", "word", "marker"):
        assert scan.statistics.counts[key] == expected.statistics.counts[key] > 0
    assert scan.statistics.first_occurrences[".?"] == expected.statistics.first_occurrences[".?"]


def test_rows_are_selected_across_chunks_of_every_kind():
    rng = np.random.default_rng(0)
    pieces = [["1.50", "NA", "", "-2"] * 9, ["a", "b"] * 9, ["p", "q", "r"]]
    source = SourceCells([encode_column(make_string_array(cells), np.arange(len(cells)))[0] for cells in pieces])
    assert [type(chunk) for chunk in source.chunks[:2]] == [DecimalChunk, DictionaryChunk]
    expected = np.concatenate(pieces)
    for _ in range(50):
        for rows in (slice(*np.sort(rng.integers(70, size=2))), rng.integers(len(source), size=rng.integers(9))):
            assert source.select_rows(rows).to_pylist() == expected[rows].tolist()


@pytest.mark.parametrize("seed", range(12))
def test_encoding_changes_neither_the_table_nor_its_export(seed, read, monkeypatch, tmp_path, request):
    rng = np.random.default_rng(seed)
    makers = [
        lambda row: f"{rng.normal(0, 50):.{rng.integers(5)}f}",
        lambda row: rng.choice(ODD_CELLS[:12]) if rng.random() < 0.1 else f"{rng.normal():.2f}",
        lambda row: f"{rng.integers(1, 999)}.{rng.integers(1000):03}" if row < 390 else "1.234,5",
        lambda row: f"{rng.integers(3000):0{1 + 4 * (seed % 2)}}",
        lambda row: rng.choice(["low", " high", "medium", "", '"low"']),
        lambda row: f"2024-01-{rng.integers(1, 4):02}",
        lambda row: str(row) if row < 100 else f'"say ""{row}""; ok"',
        lambda row: "" if row < 200 else f"{rng.normal():.1f}".replace(".", ","),
    ]
    text = "a;b;c;d;e;f;g;h\n" + "".join(";".join(make(row) for make in makers) + "\n" for row in range(400))
    expected = read(text)
    write_table(tmp_path / "expected.csv", expected, {})
    monkeypatch.setattr(assembly, "MIN_ENCODED_BYTES", 0)
    monkeypatch.setattr(reader, "_MIN_KERNEL_BLOCK_BYTES", 0)
    if seed % 3:
        request.getfixturevalue("small_blocks")
    table = read(text)
    table.path.unlink()
    assert isinstance(table.columns[0].raw_cells.chunks[0], DecimalChunk)
    assert table.diagnostics == expected.diagnostics
    for column, other in zip(table.columns, expected.columns, strict=True):
        assert (column.schema, column.missing_count, column.cells) == (other.schema, other.missing_count, other.cells)
        np.testing.assert_equal(column.values, other.values)
        np.testing.assert_equal(column.get_categories(), other.get_categories())
    np.testing.assert_equal(table.columns[5].get_epoch_days(), expected.columns[5].get_epoch_days())
    write_table(tmp_path / "actual.csv", table, {})
    assert (tmp_path / "actual.csv").read_bytes() == (tmp_path / "expected.csv").read_bytes()
