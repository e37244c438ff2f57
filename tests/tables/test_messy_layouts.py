"""Layouts of published tables, each at several sizes and with several separators."""

import csv
import io
from functools import partial

import numpy as np
import pytest
import xlsxwriter

from sargent.errors import InputError
from sargent.tables.excel import reader as excel_reader
from sargent.tables.options import ReadOptions
from sargent.tables.reading import is_source_unchanged, read_batches, read_table

HEADER = ["name", "x", "y", "z"]


def make_rows(row_count, seed=0):
    values = np.random.default_rng(seed).integers(1000, 9000, (row_count, 3)) / 100
    return [[f"r{index}", *row] for index, row in enumerate(values.tolist())]


def summarize_rows(label, rows, statistic=np.sum):
    return [label, *np.round(statistic(np.array([row[1:] for row in rows]), axis=0), 2).tolist()]


def split_groups(rows, size=5):
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def add_subtotals_below(rows):
    lines = [line for group in split_groups(rows) for line in (*group, summarize_rows("Group total", group))]
    return [HEADER, *lines, summarize_rows("Grand Total", rows)]


def add_subtotals_above(rows):
    lines = [line for group in split_groups(rows) for line in (summarize_rows("Total", group), *group)]
    return [HEADER, summarize_rows("Total", rows), *lines]


def add_nested_subtotals(rows):
    lines = [HEADER]
    for region in split_groups(rows, 10):
        lines += [*add_subtotals_below(region)[1:-1], summarize_rows("Region total", region), []]
    return lines


def add_description(rows):
    statistics = {"mean": np.mean, "std": np.std, "min": np.min, "50%": np.median, "max": np.max}
    lines = [summarize_rows(label, rows, statistic) for label, statistic in statistics.items()]
    return [HEADER, *rows, ["count", *[len(rows)] * 3], *lines[:3], ["25%", 1, 2, 3], *lines[3:]]


def repeat_pages(rows):
    page_header = [HEADER, ["", "mm", "kg", "s"]]
    return [line for group in split_groups(rows, 10) for line in ([], ["Weekly report"], *page_header, *group)]


LAYOUTS = {
    "subtotals below": add_subtotals_below,
    "subtotals above": add_subtotals_above,
    "nested subtotals": add_nested_subtotals,
    "total on top": lambda rows: [HEADER, [*summarize_rows("All sites", rows)[:2], 3.5, 7], *rows],
    "named total on top": lambda rows: [HEADER, summarize_rows("Freedonia", rows), *rows],
    "named total below": lambda rows: [HEADER, *rows, summarize_rows("Freedonia", rows)],
    "total and mean on top": lambda rows: [
        HEADER,
        summarize_rows("Total", rows),
        summarize_rows("Average", rows, np.mean),
        *rows,
    ],
    "description": add_description,
    "quartiles": lambda rows: [
        HEADER,
        *rows,
        *(summarize_rows(label, rows, partial(np.quantile, q=q)) for label, q in (("Q1", 0.25), ("Q3", 0.75))),
    ],
    "precision": lambda rows: [
        HEADER,
        *rows,
        summarize_rows("Mean", rows, np.mean),
        summarize_rows("CV%", rows, lambda values, axis: 100 * values.std(axis) / values.mean(axis)),
        summarize_rows("Range", rows, np.ptp),
    ],
    "unlabelled sum and mean": lambda rows: [
        HEADER,
        *rows,
        summarize_rows("", rows),
        summarize_rows("", rows, np.mean),
    ],
    "mean and SD": lambda rows: [
        HEADER,
        *rows,
        [],
        summarize_rows("Mean", rows, np.mean),
        summarize_rows("SD", rows, np.std),
        ["SEM", 0.1, 0.2, 0.3],
        [],
        ["Source: own survey"],
    ],
    "repeated header": lambda rows: [line for group in split_groups(rows, 7) for line in (HEADER, *group)],
    "repeated pages": repeat_pages,
    "separator lines": lambda rows: [HEADER, *rows[:9], ["-" * 30], *rows[9:], ["====="] * 4, [",,,"]],
    "code fence": lambda rows: [["```csv"], HEADER, *rows, ["```"]],
    "second table": lambda rows: [HEADER, *rows, [], ["city", "a", "b", "c"], *make_rows(len(rows), 1)],
    "narrower second table": lambda rows: [
        HEADER,
        *rows,
        summarize_rows("Total", rows),
        [],
        ["Table 2"],
        ["city", "area"],
        *(row[:2] for row in make_rows(30, 1)),
    ],
    "wider second table": lambda rows: [
        HEADER,
        *rows,
        [],
        ["city", "a", "b", "c", "d", "e"],
        *([*row, 1, 2] for row in make_rows(40, 1)),
    ],
    "long metadata": lambda rows: [*([f"key{index}", index] for index in range(120)), HEADER, *rows],
    "wide metadata": lambda rows: [
        ["site", "lat", "lon", "height", "zone", "owner"],
        ["Alp", 47.1, 8.2, 1200, 1, "us"],
        [],
        HEADER,
        *rows,
    ],
    "long wide metadata": lambda rows: [
        *([f"ch{n}", "on", "gain", n, "V", "dc"] for n in range(70)),
        [],
        HEADER,
        *rows,
    ],
    "unknown units": lambda rows: [HEADER, ["", "kcal", "NTU", "-"], *rows],
    "dimensionless unit": lambda rows: [HEADER, ["", "mm", "1", "%"], *rows],
    "numbers above the header": lambda rows: [[7, 47.1, 8.2, 1200], HEADER, *rows],
    "numbered footnotes": lambda rows: [HEADER, *rows, [], ["Footnotes:"], ["1 Rounded to two digits"]],
    "types": lambda rows: [HEADER, ["string", "float", "float", "float"], *rows],
}


def write_lines(path, lines, file_kind):
    if file_kind == "xlsx":
        with xlsxwriter.Workbook(path) as workbook:
            sheet = workbook.add_worksheet()
            for index, line in enumerate(lines):
                for column, cell in enumerate(line):
                    (sheet.write_string if isinstance(cell, str) else sheet.write_number)(index, column, cell)
        return
    if file_kind == "padded":
        width = max(map(len, lines))
        lines = [[str(cell).replace(".", ",") for cell in line] + [""] * (width - len(line)) for line in lines]
    text = io.StringIO()
    csv.writer(text, delimiter=";" if file_kind == "padded" else ",", lineterminator="\n").writerows(lines)
    path.write_text(text.getvalue())


@pytest.mark.parametrize(("row_count", "file_kind"), [(20, "padded"), (20, "xlsx"), (700, "ragged"), (700, "xlsx")])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_only_the_rows_of_the_table_are_read(tmp_path, monkeypatch, layout, row_count, file_kind):
    if row_count > 100:
        monkeypatch.setattr("sargent.tables.delimited.reader.BLOCK_BYTES", 5000)
        monkeypatch.setattr("sargent.tables.delimited.line_buffer.MIN_LAST_BLOCK_BYTES", 1000)
        monkeypatch.setattr(excel_reader, "_BATCH_CELLS", 10)
    rows, path = make_rows(row_count), tmp_path / "table"
    write_lines(path, LAYOUTS[layout](rows), file_kind)
    table, expected = read_table(path), [row[1] for row in rows]
    assert [column.name for column in table.columns] == HEADER
    assert table.get_column("x").values.tolist() == expected
    assert table.diagnostics and is_source_unchanged(table)
    batches = read_batches(path, table.read_options)
    assert np.concatenate([batch.get_column("x").values for batch in batches]).tolist() == expected


@pytest.mark.parametrize("label", ["Max", "SD", "Q1", "Average", "Total SA", "World", "All Saints", "N", "25%", ""])
@pytest.mark.parametrize("index", [0, 19])
def test_a_row_that_only_has_the_label_of_a_statistic_stays(tmp_path, label, index):
    rows = make_rows(20)
    rows[index][0] = label
    write_lines(tmp_path / "table", [HEADER, *rows], "ragged")
    assert read_table(tmp_path / "table").row_count == 20


def test_a_category_called_total_stays_in_a_large_file(read, small_blocks):
    lines = (f"{name},{x},{y}\n" for (_, x, y, _), name in zip(make_rows(900), ["a", "b", "Total"] * 300, strict=True))
    assert read("name,x,y\n" + "".join(lines)).row_count == 900


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        (",Leaf,,Root,\nid,len,wid,len,wid", "id|Leaf len|Leaf wid|Root len|Root wid"),
        ("id,Leaf,,Root,\n,a,b,c,d", "id|Leaf a|Leaf b|Root c|Root d"),
        ("Report\n\nid,GDP,,Debt,\n,2019,2020,2019,2020", "id|GDP 2019|GDP 2020|Debt 2019|Debt 2020"),
        (",2019,,2020,\nid,men,women,men,women", "id|2019 men|2019 women|2020 men|2020 women"),
        ("id,Left,,Right,\n,1,2,1,2", "id|Left 1|Left 2|Right 1|Right 2"),
        (",a,a,b,b\n,lo,hi,lo,hi\nid,,,,", "id|a lo|a hi|b lo|b hi"),
        (",All,,,\n,A,,B,\nid,x,y,x,y", "id|All A x|All A y|All B x|All B y"),
        ("id,age,Rate it,,\n,,fun,cost,speed", "id|age|Rate it fun|Rate it cost|Rate it speed"),
        (",size,size,mass,mass\nid,x,y,a,b", "id|size x|size y|mass a|mass b"),
        (",a,b,c,d\nid,(m),(kg),(s),[n]", "id|a (m)|b (kg)|c (s)|d [n]"),
        ("Annual report,,,,\nid,a,b,c,d", "id|a|b|c|d"),
        ("Operator,Ann,,,\nid,a,b,c,d", "id|a|b|c|d"),
        ("Site:,North,,Date:,May\nid,a,b,c,d", "id|a|b|c|d"),
        (",,Annual report,,\nid,a,b,c,d", "id|a|b|c|d"),
        ("id,a,,c,d", "id|a|column 3|c|d"),
    ],
)
def test_header_rows_are_joined(read, header, expected):
    text = header + "\n" + "".join(f"{name},{x},{y},{z},{x + z:.1f}\n" for name, x, y, z in make_rows(12))
    for options in ({}, vars(read(text).read_options)):
        table = read(text, **options)
        assert ("|".join(column.name for column in table.columns), table.row_count) == (expected, 12)


def test_merged_cells_bound_their_groups(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "merged.xlsx") as workbook:
        sheet = workbook.add_worksheet()
        sheet.merge_range("B2:E2", "Field trial")
        sheet.merge_range("C3:D3", "Size")
        sheet.write_row("B4", ["plot", "length", "width", "yield"])
        for index, row in enumerate(make_rows(12), 4):
            sheet.write_row(index, 1, row)
    table = read_table(tmp_path / "merged.xlsx")
    assert [column.name for column in table.columns] == ["plot", "Size length", "Size width", "yield"]


@pytest.mark.parametrize(
    ("preamble", "line_format", "column_count"),
    [
        ("", '{1}  {2}   {3}\t"{0} mark II"', 4),
        ("", "{1} {2}\t{3}\t{1}\t{2}\t{3}", 6),
        ("a b\tc\n", "{1} {2}\t{3}", 3),
        ("a\tb\tc\n", "{0}\t{1} {2} {3}\t{3}", 3),
        ("Alp\n 12.5 99.1 1200 m version 1\n", "{1} {2} {3} 0 0 0 0 0 0", 9),
        ("Alp\nheight 1200 m\n", "{1} {2} {3} 0", 4),
        ("12 3\n", "{1} {2} {3}", 3),
        ("a b c\n  degC mm\n", "{1} {2} {3}", 3),
        ("a;b;c,,\n", "{1};{2};{3},,", 3),
        ("a,b,c;;\n", "{1},{2},{3};;", 3),
    ],
)
def test_aligned_and_padded_text(read, preamble, line_format, column_count):
    rows = make_rows(12)
    table = read(preamble + "".join(line_format.format(*row) + "\n" for row in rows))
    assert (table.row_count, len(table.columns)) == (12, column_count)
    assert [row[3] for row in rows] == table.columns[2].values.tolist()


@pytest.mark.parametrize("sentence", ["Values are provisional", "Flags mark estimates."])
def test_a_sentence_as_wide_as_the_table_is_not_its_header(read, sentence):
    table = read(f"Alp\n{sentence}\nyear rain sun\n  mm hours\n" + "1990 2.5 3\n1991 4 1.5\n" * 5)
    assert ([column.name for column in table.columns], table.row_count) == (["year", "rain", "sun"], 10)


def test_the_questions_under_the_header_of_a_survey_in_words_are_skipped(read):
    answers = "".join(f"2025-03-01,R{index},{'Agree' if index % 3 else 'Neutral'},Agree\n" for index in range(20))
    table = read("start,id,Q1,Q2\nStart date,Response ID,How good?,How fair?\n{s},{i},{q1},{q2}\n" + answers)
    assert (table.columns[2].name, table.row_count) == ("Q1", 20)


def test_commented_units_are_not_the_header(read):
    table = read("#day speed gust\n#no m/s m/s\n" + "1 2.5 3\n2 4 1.5\n" * 5)
    assert (table.columns[1].name, table.row_count) == ("speed", 10)


def test_a_total_that_is_labelled_in_its_last_column(read):
    assert read("a,b,name\n" + "1.5,2,x\n2.5,5,y\n" * 5 + "20,35,Total\n").row_count == 10


def test_spaces_and_tabs_above_a_footer(read):
    body = "".join(f"{name}  \t{x}   {y}\t{z}\n" for name, x, y, z in make_rows(12))
    table = read(f"name  x  y  z\n{body}==========\n(12 rows)\n")
    assert ([column.name for column in table.columns], table.row_count) == (HEADER, 12)


def test_unnamed_last_rows_that_are_no_statistics_stay(read):
    rows = [*make_rows(12), ["", 20.5, 30.5, 40.5], ["", 50.5, 50.5, 50.5]]
    assert read("\n".join(",".join(map(str, row)) for row in [HEADER, *rows])).row_count == 14


def test_a_remark_after_aligned_numbers_is_reported(read):
    table = read("x y\n" + "1.5 2\n3 4.5\n" * 5 + "5 6 Provisional\n")
    assert (table.row_count, table.diagnostics[0].code) == (11, "trailing-remarks")


def test_categories_without_a_header_keep_their_first_row(read):
    rng = np.random.default_rng(0)
    text = "".join(",".join(rng.choice(["low", "mid", "high"], 3)) + "\n" for _ in range(60))
    assert (read(text).row_count, read("a,b,c\n" + text).row_count) == (60, 60)


@pytest.mark.parametrize(
    ("missing_fraction", "line", "row_count"), [(0.2, ",,,,,", 201), (0.2, "", 200), (0, ",,,,,", 200)]
)
def test_an_empty_record_stays_in_a_table_with_many_missing_values(read, missing_fraction, line, row_count):
    rng = np.random.default_rng(0)
    cells = np.where(rng.random((200, 6)) < missing_fraction, "", rng.choice(["y", "n"], (200, 6)))
    lines = ["a,b,c,d,e,f", *map(",".join, cells)]
    assert read("\n".join([*lines[:190], line, *lines[190:], ",,,,,"])).row_count == row_count


def test_a_stray_line_between_rows_is_still_refused(read):
    body = "".join(",".join(map(str, row)) + "\n" for row in make_rows(8))
    with pytest.raises(InputError, match="Line 11 has 2 cells"):
        read("name,x,y,z\n" + body + "\npaused,by Ann\n" + body)


@pytest.mark.parametrize(
    ("layout", "row_count"), [("description", 27), ("repeated header", 22), ("subtotals below", 20)]
)
def test_layout_version_1_keeps_the_rows_that_it_had(tmp_path, layout, row_count):
    write_lines(tmp_path / "table", LAYOUTS[layout](make_rows(20)), "ragged")
    assert read_table(tmp_path / "table", ReadOptions(header_row=1, layout_version=1)).row_count == row_count


@pytest.mark.parametrize("column_count", [3, 6, 9])
@pytest.mark.parametrize(("unit", "processing"), [("", "Smp"), ("Deg C", "Avg")])
def test_the_units_and_processing_rows_of_a_logger_are_skipped(read, column_count, unit, processing):
    names = ["TIMESTAMP", "RECORD", *(f"Probe_{index}" for index in range(column_count))]
    lines = [["TOA5", "Hill", "CR1000", "1234", "CR1000.Std.32", "CPU:met.CR1", "5678", "Hourly"], names]
    lines += [["TS", "RN", *[unit] * column_count], ["", "", *[processing] * column_count]]
    lines += [[f"2024-01-01 {hour:02}:00:00", str(hour), *[f"{hour % 7}.5"] * column_count] for hour in range(24)]
    text = "".join(",".join(cells) + "\n" for cells in lines)
    table = read(text)
    assert ([column.name for column in table.columns], table.row_count) == (names, 24)
    if (column_count, unit) == (3, ""):  # An analysis that was saved with these rows still finds them.
        assert read(text, header_row=2, layout_version=2).row_count == 26


@pytest.mark.parametrize("first_row", ["s0,BDL,error", "2024-01-01,BDL,error"])
def test_a_first_row_whose_measurements_failed_stays(read, first_row):
    label = "s{}" if first_row[0] == "s" else "2024-02-{:02}"
    rows = "".join(f"{label.format(day)},{day}.5,{day * 7 % 23}\n" for day in range(1, 25))
    assert read(f"sample,x,y\n{first_row}\n{rows}").row_count == 25
