import pytest

from sargent.diagnostics import get_messages
from sargent.errors import InputError
from sargent.tables.options import ReadOptions
from sargent.tables.reading import read_pasted_text

BODY = "ant,1.5,20\nbee,2.5,30\ncat,4.25,10\ndog,3.5,70\neel,0.5,50\nfox,9.5,40\n"
HEADER = "name,x,y\n"
CLEAN = HEADER + BODY
ROWS = [line.split(",") for line in BODY.splitlines()]


def get_rows(table):
    return [list(row) for row in zip(*(column.cells.to_pylist() for column in table.columns), strict=True)]


def get_names(table):
    return [column.name for column in table.columns]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.rstrip(), None),
        (CLEAN + "\n\n,,\n  \n", None),
        (CLEAN + "\x1a", None),
        (CLEAN.replace("\n", "\r"), None),
        (CLEAN.replace("\n", ",\n"), None),
        (HEADER + BODY.replace("\n", ",\n"), None),
        ("name,x,y,\n" + BODY, None),
        ("".join(f",{line}\n" for line in CLEAN.splitlines()), None),
        ("sep=:\n" + CLEAN.replace(",", ":"), None),
        ("\n\n" + CLEAN, None),
        ("# " + CLEAN, None),
        ("# " + CLEAN.replace(",", " "), None),
        (CLEAN.replace(",", "   \t ").replace("\t", ""), None),
        (CLEAN.replace("\n", "\r\r\n"), "without any cell"),
        ("Report\n" + CLEAN, "Skipped line 1 "),
        ("Report, final\n" + CLEAN, "Skipped line 1 "),
        ("Report,,\n,,\n" + CLEAN, "Skipped line 1 "),
        ("Sales, north, final\n\n" + CLEAN, "Skipped line 1 "),
        ("Operator,Ann\nSamples,200\nRate,5\nGain,2\n" + CLEAN, "lines 1 to 4"),
        ("Operator,Ann,\nSamples,200,\n,,\n" + CLEAN, "lines 1 to 2"),
        ('# a, "b\n# c,d,e\n' + CLEAN, "lines 1 to 2"),
        ("# remark\n" * 900 + CLEAN, "lines 1 to 900"),
        (HEADER + ",mm,kg\n" + BODY, "line 2, a row of units"),
        (HEADER + "[-],[m/s],[°C]\n" + BODY, "line 2, a row of units"),
        (HEADER + "----,--,--\n" + BODY, "line 2, a rule"),
        (CLEAN.replace("cat", "# paused\ncat"), "comments, on line 4"),
        (CLEAN.replace("cat", "\n,,\n \ncat"), "3 rows without any cell filled, from line 4"),
        (CLEAN + "Total,21.75,220\n", "totals under the table, on line 8"),
        (CLEAN + ",21.75,220\n", "totals"),
        (CLEAN + "Mean,3.63,36.7\nSum,21.75,220\n", "2 rows of totals"),
        (CLEAN + "Total,21.75,220\n\nSource: a survey, 2020\n", "line 10"),
        (CLEAN + "\n(6 rows affected)\n", "under the table, on line 9"),
        (CLEAN + ",,\nFigures are rounded,,\n", "under the table, on line 9"),
    ],
)
def test_the_table_is_found(read, text, message):
    table = read(text)
    assert (get_names(table), get_rows(table)) == (["name", "x", "y"], ROWS)
    assert message in " ".join(get_messages(table.diagnostics)) if message else not table.diagnostics
    reread = read(text, **vars(table.read_options))
    assert (get_names(reread), get_rows(reread)) == (get_names(table), ROWS)


@pytest.mark.parametrize(
    "row", ["Total,3.5,60", "New Zealand,,", "#7,1,2", "gnu,absent,absent", ",1,2", "gnu,-,-", "gnu,F,m", "-,-,-"]
)
def test_unusual_rows_stay_rows(read, row):
    assert get_rows(read(CLEAN + row)) == [*ROWS, row.split(",")]
    assert get_rows(read(HEADER + row + "\n" + BODY)) == [row.split(","), *ROWS]


@pytest.mark.parametrize("row", ["gnu,oops,3", "gnu,NA,NA", "#f00,1,2", "gnu,,3", "gnu,0,1", ",,3"])
def test_an_unusual_first_row_is_no_header(read, row):
    assert get_rows(read(row + "\n" + BODY * 2)) == [row.split(","), *ROWS * 2]


@pytest.mark.parametrize(
    "text",
    [
        "country,2019,2020\n" + BODY,
        ",2019,2020\n" + BODY,
        "#,x,y\n1,2,3\n2,5,1\n3,4,4\n",
        "0,1\n0.5,1.5\n2.5,0.1\n1.1,1.2\n",
        "400,402,404,406,408\n3,1,4,1,5\n9,2,6,5,3\n5,8,9,7,9\n",
        "name,1/22/20,1/23/20\n" + BODY,
        "gene,0,10,30\na,1.5,0.2,3.1\nb,2.5,4.2,0.1\nc,0.5,0.1,0.7\n",
        "inf,sup\n1,2\n3,4\n",
        "a\noops\n1\n2\n3\n4\n",
        "tags,v\n1;2;3,0.5\n4;5;6,1.5\n7;8;9,2.5\n",
        "a,b\nx,y\nz,w\n",
        "a,b\n1,2\n",
        "body mass\n1 234,5\n17,5\n2 000\n",
        "when\n2020-01-01 10:00\n2020-01-02 11:00\n",
    ],
)
def test_the_first_line_is_a_header(read, text):
    table = read(text)
    assert [column.header for column in table.columns] == text.split("\n")[0].split(",")
    assert table.row_count == text.count("\n") - 1


def test_a_header_that_is_one_short_is_reported(read):
    table = read("x,y\n" + BODY)
    assert (get_names(table), get_rows(table)) == (["column 1", "x", "y"], ROWS)
    assert "one name too few" in table.diagnostics[0].message


def test_overrides(read):
    assert read(CLEAN, header_row=0).row_count == 7
    assert get_names(read("1,2\n3,4\n5,7\n", header_row=2)) == ["3", "4"]
    assert get_names(read('"open\n' + CLEAN, header_row=2)) == ["name", "x", "y"]
    assert get_names(read(CLEAN, separator=";")) == ["name,x,y"]
    assert get_names(read("год,x\n1,2\n".encode("cp1251"), encoding="cp1251")) == ["год", "x"]
    with pytest.raises(InputError, match="line 40"):
        read(CLEAN, header_row=40)


@pytest.mark.parametrize(
    "overrides", [{"separator": "ab"}, {"decimal": ";"}, {"encoding": "zip"}, {"encoding": "no"}, {"header_row": -1}]
)
def test_bad_overrides_are_refused(overrides):
    with pytest.raises(InputError):
        ReadOptions(**overrides)


def test_quotes(read):
    typed = ['5" pipe', '"Al" Smith', '"a ""b"",\r\nc"', ' "d, e" ', '""']
    table = read("t,x\n" + "".join(f"{cell},{index}\n" for index, cell in enumerate(typed)) + "f,oops\n")
    assert table.get_column("t").cells.to_pylist() == ['5" pipe', '"Al" Smith', 'a "b",\r\nc', "d, e", "", "f"]
    assert "line 8" in table.diagnostics[0].message


def test_aligned_text_with_spaces_in_its_cells(read):
    table = read("city         mean age\nNew York     31.5\nOslo         40\nLa Paz       28\nRome         44\n")
    assert get_names(table) == ["city", "mean age"]
    assert get_rows(table)[0] == ["New York", "31.5"]


def test_pasted_cells():
    table = read_pasted_text('a\tb\r\n"x\ny"\t1,5\r\nz\t\r\n')
    assert get_rows(table) == [["x\ny", "1,5"], ["z", ""]]
    assert table.get_column("b").values[0] == 1.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN + "gnu,1\n", "Line 8 has 2 cells"),
        (CLEAN + "gnu", "Line 8 has 1 cell "),
        (CLEAN + "gnu,1,2,\n", "Line 8 has 4 cells"),
        (HEADER + "gnu,1\n" + BODY, "Line 2 has 2 cells"),
        (HEADER + "gnu,1,2,3\n", "Line 2 has 4 cells"),
        ("a,b,c,d\n" + BODY, "Line 2 has 3 cells"),
        ("a,b\n1.5,2,3\n2.5,3,4\n", "Line 2 has 3 cells"),
        ("1,2\n3,4,5\n6,7,8\n1,1,1\n", "Line 1 has 2 cells"),
        ("7\n3,4,5\n6,7,8\n1,1,1\n", "Line 1 has 1 cell"),
        ('"a\nb",c\n1,2\n"3\n4",5\n6\n7,8\n', "Line 6 has 1 cell"),
        ('a,"b\n1,2\n', "opens on line 1 "),
        (CLEAN.replace("bee", '"bee').replace("eel", '"eel"'), "opens on line 3 "),
        ('x,t\n1,a\n2,"\n3,b\n4,"\n5,c\n', "opens on line 3 "),
        ("", "empty"),
        ("\n \n", "empty"),
        (HEADER, "no rows"),
        ('{"a": [1, 2]}', "not a table"),
        ("<!DOCTYPE html><p>a,b", "not a table"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not a table"),
        (b"PK\x03\x04 and no more", "not a table"),
        (b"PAR1\x15\x00", "damaged"),
        (b"\x1f\x8b\x08\x00", "damaged"),
    ],
)
def test_refusals_name_the_cause(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


def make_report(separator=","):
    groups = {"North": [(10.5, 3), (20, 4), (7, 9)], "South": [(5, 1)], "East": [(8, 2), (1.25, 6)]}
    text = HEADER
    for name, rows in groups.items():
        text += "".join(f"{name},{x},{y}\n" for x, y in rows)
        text += f"{name} Total,{sum(x for x, _ in rows)},{sum(y for _, y in rows)}\n"
    text += "Grand Total,51.75,25\n"
    return text if separator == "," else text.replace(",", separator).replace(".", ",")


@pytest.mark.parametrize("separator", ",;")
def test_subtotals_are_skipped_and_reported(read, separator):
    table = read(make_report(separator))
    assert table.get_column("x").values.tolist() == [10.5, 20, 7, 5, 8, 1.25]
    assert "4 rows of totals" in table.diagnostics[0].message and "line 5" in table.diagnostics[0].message


def test_rows_that_are_only_called_total_stay(read):
    table = read(CLEAN.replace("cat", "Total SA").replace("eel", "Total Gym"))
    assert (table.row_count, table.diagnostics) == (6, ())


def test_a_second_table_is_skipped_and_can_be_chosen(read):
    text = CLEAN + "\ncity,area,people\nUlm,118,126000\nGap,110,40000\n"
    table = read(text)
    assert get_rows(table) == ROWS and "second table from line 9" in table.diagnostics[-1].message
    assert read(text, header_row=9).get_column("area").values.tolist() == [118, 110]


@pytest.mark.parametrize(("line", "row_count"), [(HEADER, 12), (HEADER.upper(), 12), ("gnu,absent,absent\n", 13)])
def test_the_table_goes_on_after_its_own_header_or_a_row_of_words(read, line, row_count):
    assert read(CLEAN + "\n" + line + BODY).row_count == row_count
