import numpy as np
import pytest

NAN = np.nan


@pytest.fixture
def read_column(read):
    def read_cells(cells, separator="\t", other="7", **options):
        table = read(f"v{separator}w\n" + "".join(f'"{cell}"{separator}{other}\n' for cell in cells), **options)
        return table.get_column("v"), " ".join(diagnostic.message for diagnostic in table.diagnostics)

    return read_cells


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1e-300", "1E+300", "+.5", "5."], [1e-300, 1e300, 0.5, 5]),
        (["1,234.5", "1,000", "12,34,567", "7"], [1234.5, 1000, 1234567, 7]),
        (["1.234,5", "1.000", "7"], [1234.5, 1000, 7]),
        (["1\u00a0234,5", "2\u202f000", "3 000 000"], [1234.5, 2000, 3e6]),
        (["1'234.5", "2’000"], [1234.5, 2000]),
        (["$1,200.50", "-$3", "$-4", "($5.25)", "$ (6)", "$-"], [1200.5, -3, -4, -5.25, -6, 0]),
        (["12,5 €", "−3,25\u00a0€", "1.000,00 EUR"], [12.5, -3.25, 1000]),
        (["12%", "-0.5 %", "(3%)"], [12, -0.5, -3]),
        (["1.5-", "2.5", "–3", "−1e-2"], [-1.5, 2.5, -3, -0.01]),
        ([" 1.5 ", "\u00a02", "NA", "", "#N/A", "null"], [1.5, 2, NAN, NAN, NAN, NAN]),
        (["1,5e3", "2"], [1500, 2]),
        (["１２．５", "3"], [12.5, 3]),
        (["1,234", "0,512"], [1.234, 0.512]),
        (["1,234", "1045"], [1.234, 1045]),
        (["007", "12", "5", "130"], [7, 12, 5, 130]),
    ],
)
def test_number_formats(read_column, cells, values):
    parsed, messages = read_column(cells)
    np.testing.assert_array_equal(parsed.values, values)
    assert (parsed.cells.to_pylist(), parsed.missing_count, messages) == (cells, np.isnan(values).sum(), "")


@pytest.mark.parametrize(
    ("cell", "separator", "other", "options", "value", "is_reported"),
    [
        ("1.234", ",", "7", {}, 1.234, False),
        ("1,234", ",", "0.5", {}, 1234, False),
        ("1.234", ";", "0,5", {}, 1234, False),
        ("1.234", ";", "0.5", {}, 1.234, False),
        ("1,234", "\t", "0,5", {}, 1.234, False),
        ("1.234", ";", "7", {}, 1234, True),
        ("1,234", ";", "7", {}, 1.234, True),
        ("1,234", "\t", "7", {}, 1234, True),
        ("1.234", ",", '"1,2"', {}, 1234, True),
        ("1,234", "\t", "7", {"decimal": ","}, 1.234, False),
        ("1.234", ";", "7", {"decimal": "."}, 1.234, False),
    ],
)
def test_an_ambiguous_column_follows_the_file(read_column, cell, separator, other, options, value, is_reported):
    parsed, messages = read_column([cell] * 20, separator, other, **options)
    assert parsed.values[0] == value
    assert ("set the decimal mark" in messages) == is_reported


@pytest.mark.parametrize("invalid_cell", ["oops", "#DIV/0!", "inf", "-Infinity", "1e999", "2,5", "1.2.3"])
def test_an_invalid_number_is_missing_and_its_line_is_named(read_column, invalid_cell):
    parsed, messages = read_column(["1.5", "2.5", invalid_cell, "4"])
    np.testing.assert_array_equal(parsed.values, [1.5, 2.5, NAN, 4])
    assert parsed.missing_count == 1
    assert f"“{invalid_cell}” on line 4" in messages


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["02134", "90210", "10001"], "text"),
        (["12345678901234567890", "12345678901234567891"], "text"),
        (["TRUE", "FALSE"], "text"),
        (["NA", "EU", "1"], "text"),
        (["A 1", "B 2", "C 3", "D 4", "5", "6", "7", "8", "9"], "text"),
        (["10.0.0.1", "192.168.100.200", "10.0.0.2"], "text"),
        (["", ""], "text"),
        (["1.2.2020", "NA", "31.12.2020"], "date"),
    ],
)
def test_kinds(read_column, cells, kind):
    parsed, _ = read_column(cells)
    assert (parsed.kind, parsed.values) == (kind, None)


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["1970-01-02", "1970-02-01T12:00:00Z", "1970-01-01 06:00+03:00", "1970-02-30"], [1, 31.5, 0.125, NAN]),
        (["2/1/1970", "13/1/1970", ""], [1, 12, NAN]),
        (["2/1/70", "1/13/70 6:00 PM"], [31, 12.75]),
        (["2 Jan 1970", "February 1, 1970", "Mar-70", "1970-02", "1970 Q2", "06:00"], [1, 31, 59, 31, 90, 0.25]),
    ],
)
def test_dates_as_days(read_column, cells, days):
    parsed, _ = read_column(cells)
    assert parsed.kind == "date"
    np.testing.assert_allclose(parsed.get_epoch_days(), days)


def test_mixed_units_are_reported(read_column):
    assert "mix $ and €" in read_column(["$1", "€2"])[1]
    assert "mix percentages" in read_column(["12%", "0.5"])[1]


def test_names_are_unique(read):
    table = read('x,x,x (2),,"a\nb"\n1,2,3,4,5\n')
    assert [column.name for column in table.columns] == ["x", "x (3)", "x (2)", "column 4", "a b"]
    assert [column.header for column in table.columns] == ["x", "x", "x (2)", "", "a\nb"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_formats_in_late_batches_are_detected(read, encoding):
    table = read(("a;b;c;d\n" + "12;1,234;7;plain\n" * 300_001 + "2,5;1,234.5;oops;Zoë\n").encode(encoding))
    assert [column.values[[0, -1]].tolist() for column in table.columns[:2]] == [[12, 2.5], [1234, 1234.5]]
    assert table.get_column("c").missing_count == 1
    assert "“oops” on line 300,003" in " ".join(diagnostic.message for diagnostic in table.diagnostics)
    assert table.get_column("d").get_texts([300_001]) == ["Zoë"]


def test_labels_that_look_the_same_are_one_category(read_column):
    codes, names = read_column(["é a", "e\u0301 a", " é\u00a0a", "É a"])[0].get_categories()
    assert (codes.tolist(), names) == ([0, 0, 0, 1], ["é a", "É a"])
