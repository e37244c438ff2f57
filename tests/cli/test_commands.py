import json
import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from helpers.synthetic_data import blobs, read_csv, run, write_csv
from sargent import __version__
from sargent.analysis.export import export_result
from sargent.analysis.review import Review
from sargent.cli import command_builder as command
from sargent.cli import main
from sargent.cli.notation import format_name_list, format_row_ranges, parse_name_list, parse_row_ranges
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.errors import InputError
from sargent.tables.options import ReadOptions
from sargent.tables.reading import read_pasted_text, read_table

PROGRAM = [sys.executable, "-m", "sargent"]
BUFFERED = os.environ | {"PYTHONUNBUFFERED": ""}
posix = pytest.mark.skipif(os.name != "posix", reason="Needs POSIX signals and pipes.")


@pytest.fixture
def sargent(capsys, tmp_path, monkeypatch):
    """Run a command in a temporary directory, and return its JSON or its text."""
    monkeypatch.chdir(tmp_path)

    def run_command(*arguments):
        status = main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        if status:
            assert (status, out, err.count("\n")) == (2, "", 1)
            raise InputError(err)
        return json.loads(out) if "--json" in arguments else out

    return run_command


@pytest.fixture
def table_path(tmp_path):
    rows, classes = blobs()
    rows[6, 2] = 400
    header = ["it's $(x)", "a, b", '-c "d"', "=e", "f", "kind", "year", "class"]
    cells = [
        [f"n{j}" + "\x1b[2J" * (j == 6), *np.exp(row / 20).round(4), "uv"[j % 2], 2000 + j % 5, classes[j]]
        for j, row in enumerate(rows)
    ]
    cells[9][1] = ""
    return write_csv(tmp_path / "my data; & more.csv", header, cells)


@pytest.mark.parametrize(
    ("flags", "expected_count"),
    [
        ("", 293),
        ("--distance m-phi --phi one", 316),
        ("--distance prefix --phi linear", 274),
        ("--distance m-phi", 285),
        ("--distance n-phi", 297),
    ],
)
def test_the_first_papers_figures(sargent, shared, flags, expected_count):
    arguments = f"-k 2 --scale none --init first --truth class --json {flags}".split()
    summary = sargent("cluster", shared / "data/two-moons.csv", *arguments)
    assert round(summary["accuracy"] * 373) == expected_count and summary["features"] == ["x", "y"]


def test_penguins(sargent, shared, tmp_path):
    summary = sargent(
        "cluster",
        shared / "data/tables/penguins.csv",
        *["-k", "3", "--truth", "species", "--no-categories", "--method", "kmeans", "-o", "out.csv", "--json"],
    )
    assert summary["accuracy"] >= 0.9 and (summary["rows"], summary["clustered"], len(summary["features"])) == (
        344,
        342,
        4,
    )
    assert summary["converged"] is True and 0.4 < summary["silhouette"] < 0.5 and summary["iterations"] > 0
    lines = read_csv(tmp_path / "out.csv")
    assert len(lines) == 344 and [row for row, line in enumerate(lines) if not line["cluster"]] == [3, 271]
    for number, (size, center) in enumerate(zip(summary["sizes"], summary["centers"], strict=True), 1):
        masses = [float(line["body_mass_g"]) for line in lines if line["cluster"] == str(number)]
        assert len(masses) == size and np.mean(masses) == pytest.approx(center[3], rel=1e-3)


def read_partition(path):
    clusters = [line["cluster"] for line in read_csv(path)]
    return sorted([row for row, label in enumerate(clusters) if label == cluster] for cluster in set(clusters) - {""})


def test_the_awkward_cases_give_their_partitions_and_messages(sargent, shared, tmp_path):
    cases = json.loads((shared / "cases/expected.json").read_text())
    checked = [(name, case) for name, case in cases.items() if "partition" in case and "initial_centers" not in case]
    assert len(checked) >= 4
    for name, case in checked:
        notes = " ".join(
            sargent("cluster", shared / "cases" / name, "-k", case["k"], "-o", "out.csv", "--json")["notes"]
        )
        assert read_partition(tmp_path / "out.csv") == case["partition"], name
        assert all(arguments in notes for arguments in case.get("message_names", [])), notes
    with pytest.raises(InputError, match=r"3 distinct rows.*k = 4"):
        sargent("cluster", shared / "cases/fewer-distinct-than-k.csv", "-k", 4)
    assert sargent("cluster", shared / "cases/fewer-distinct-than-k.csv", "-k", 3, "--json")["sizes"] == [3, 3, 3]
    for name, case in cases.items():
        if "refuse" not in case:
            assert sargent("cluster", shared / "cases" / name, "--json")["rows"] == case["rows"], name


@pytest.mark.parametrize(
    "name",
    [
        "penguins.csv",
        "penguins_raw.csv",
        "wholesale_customers.csv",
        "winequality-red.csv",
        "worldbank_fertility.csv",
        "seeds_dataset.txt",
    ],
)
def test_resaved_copies_give_the_clean_files_clusters(sargent, shared, tmp_path, name):
    table = read_table(shared / "data/tables" / name)
    summary = sargent("cluster", table.path, "-k", 3, "--json")
    for separator, decimal, encoding, case, title in [
        (";", ",", "cp1252", str.upper, "Export of May\n\n"),
        ("\t", ".", "utf-16", str.lower, ""),
    ]:
        columns = [
            [case(c.header)] * bool(table.read_options.header_row)
            + [cell.replace(".", decimal) if c.kind == "number" else case(cell) for cell in c.cells.to_pylist()]
            for c in table.columns
        ]
        lines = [
            separator.join(f'"{cell}"' if separator in cell else cell for cell in line)
            for line in zip(*columns, strict=True)
        ]
        lines.insert(50, separator * (len(columns) - 1))
        (tmp_path / "copy.csv").write_text(title + "\r\n".join(lines), encoding, newline="")
        copy = sargent("cluster", "copy.csv", "-k", 3, "--json")
        assert (copy["sizes"], copy["centers"]) == (summary["sizes"], summary["centers"])


def test_inspect(sargent, tmp_path):
    (tmp_path / "t.csv").write_text("id;x;when;who\n1;1,5;2024-01-01;a\n2;;2024-01-02;b\n3;4,5;2024-01-05;a\n")
    summary = sargent("inspect", "t.csv", "--json")
    assert summary["rows"] == 3 and "id left out" in " ".join(summary["notes"])
    assert [(c["kind"], c["feature"]) for c in summary["columns"]] == [
        ("number", False),
        ("number", True),
        ("date", False),
        ("text", False),
    ]
    assert [summary["columns"][1][key] for key in ("missing", "min", "mean", "max")] == [1, 1.5, 3, 4.5]
    assert "4.5" in sargent("inspect", "t.csv")
    assert sargent("inspect", "t.csv", "--separator", ";", "--header-row", 0, "--json")["rows"] == 4


def test_outliers_are_listed_with_reasons_by_threshold_or_top(sargent, table_path, tmp_path):
    text = sargent("cluster", table_path, "-k", 3)
    assert "n6" in text and "=e is" in text and "\x1b" not in text
    top = sargent("cluster", table_path, "-k", 3, "--top", 12, "-o", "top.csv", "--only-outliers", "--json")
    assert top["outliers"] == len(top["top_outliers"]) == len(read_csv(tmp_path / "top.csv")) == 12
    assert top["top_outliers"][0]["row"] == 7 and "accuracy" not in top
    assert (
        sargent("cluster", table_path, "-k", 3, "--threshold", top["top_outliers"][4]["score"], "--json")["outliers"]
        == 4
    )


def test_generate_cluster_save_report_and_apply(sargent, tmp_path):
    sargent("generate", "blobs", "--rows", 300, "--clusters", 4, "--columns", 3, "-o", "a.csv")
    summary = sargent("cluster", "a.csv", "--truth", "class", "--save", "a.sargent", "--report", "a.html", "--json")
    assert (summary["k"], summary["ari"]) == (4, 1) and "<html" in (tmp_path / "a.html").read_text("utf-8")
    assert sargent("apply", "a.sargent", "a.csv", "-o", "b.parquet", "--json")["sizes"] == summary["sizes"]


def test_columns_are_taken_in_the_order_given_and_the_truth_is_never_one(sargent, table_path):
    summary = sargent(
        "cluster", table_path, "-k", 2, "--columns", "f, year,class", "--columns", "a, b", "--truth", "class", "--json"
    )
    assert summary["features"] == ["f", "year", "a, b"]


def test_a_flag_without_effect_is_mentioned(sargent, table_path):
    assert (
        "--form and --rate had no effect"
        in sargent("cluster", table_path, "--method", "kmeans", "--form", "free", "--rate", 1, "--json")["notes"][-1]
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-k 0", "k must be"),
        ("-k 1e3", "k must be"),
        ("-k 500", "distinct rows"),
        ("--seed -1", "seed"),
        ("--distance m-phi --phi 1,3,4,5", "φ"),
        ("--distance m-phi --grid 3x3", "grid"),
        ("--grid big", "grid"),
        ("--columns nope", "no column called nope"),
        ("--columns ,", "No column is a feature"),
        ("--truth nope", "no column called nope"),
        ("--exclude 0", "no row 0"),
        ("--exclude 1-99999999999", "no row"),
        ("--confirm x", "Rows are written"),
        ("--threshold nan", "finite"),
        ("--threshold 1 --top 2", "not allowed"),
        ("--method learning-speed --form linear --rate -1 -k 2", "rate"),
        ("-k 2 --cluster-name 3=x", "no cluster 3"),
        ("-o nowhere/out.csv", "directory does not exist"),
        ("-o out.pdf", "format"),
        ("-o a.csv --save a.csv", "of its own"),
        ("--bogus", "--bogus"),
    ],
)
def test_bad_input_gets_one_line_and_status_two(sargent, table_path, arguments, cause):
    with pytest.raises(InputError, match=cause):
        sargent("cluster", table_path, *arguments.split())


@pytest.mark.parametrize("content", ["", "a,b\n", "a,b\nx,y\nz,w\n", "\0\1\2"])
def test_a_file_with_nothing_to_cluster_is_refused(sargent, tmp_path, content):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(InputError, match=r"t\.csv"):
        sargent("cluster", "t.csv")


@pytest.mark.parametrize("flag", ["-o", "--save", "--report"])
def test_the_source_is_not_overwritten(sargent, table_path, flag):
    before = table_path.read_bytes()
    with pytest.raises(InputError):
        sargent("cluster", table_path, flag, table_path.name)
    assert table_path.read_bytes() == before


def test_the_source_is_overwritten_with_consent(sargent, table_path):
    sargent("cluster", table_path, "-o", table_path, "--overwrite-source")
    assert "outlier" in read_csv(table_path)[0]


def assert_command_repeats(sargent, result, review, output_directory):
    lines = [shlex.split(line)[1:] for line in command.format_command(result, review).splitlines()]
    for arguments in lines[:-1]:
        sargent(*arguments)
    summary = sargent(*lines[-1], "-o", "again.csv", "--json")
    export_result(result, review, output_directory / "own.csv")
    assert read_csv(output_directory / "again.csv") == read_csv(output_directory / "own.csv")
    assert summary.get("accuracy") == (result.truth and result.truth.accuracy)
    assert not any("no effect" in note for note in summary["notes"])


@posix
@pytest.mark.parametrize(
    ("plan", "settings"),
    [
        ({}, {}),
        ({"roles": {'-c "d"': "ignored", "kind": "feature", "class": "ignored"}, "scale": "robust"}, {"k": 4}),
        ({"roles": {"year": "feature", "f": "name", "kind": "truth"}, "log": True, "missing": "impute"}, {"seed": 7}),
        ({"roles": {"a, b": "ignored", "=e": "ignored", "f": "ignored"}}, {"k": 2, "form": "free"}),
        ({"feature_order": ("f", "=e")}, {"k": 3, "distance": "prefix", "phi": "1,1.5,2,2.5", "init": "first"}),
        ({"excluded_rows": frozenset([0, 4, 5, 6])}, {"k": 3, "distance": "m-phi", "grid": (2, 2)}),
        (
            {"component_count": 2, "held_out_fraction": 0.25},
            {"k": 3, "method": "learning-speed", "form": "linear", "rate": 0.3, "epochs": 4, "width": 9},
        ),
    ],
)
def test_the_copied_command_repeats_the_result(sargent, table_path, tmp_path, plan, settings):
    result = run(read_table(table_path), plan=plan, **settings)
    review = Review(1 / 3, {6: "confirmed", 7: "confirmed", 20: "dismissed"}, {0: "it's `one`", 1: "-2=b"})
    assert_command_repeats(sargent, result, review, tmp_path)


@posix
def test_the_command_covers_generated_data_and_reading_options(sargent, table_path, tmp_path):
    generated = generate_dataset(DatasetSpec("boxes", 100, noise=5.5, columns=3, informative=1, seed=3))
    assert_command_repeats(sargent, run(generated, 2, plan={"scale": "none"}), Review(), tmp_path)
    result = run(read_table(table_path, ReadOptions(header_row=3)), 2)
    assert_command_repeats(sargent, result, Review(), tmp_path)
    with pytest.raises(InputError, match="stopped"):
        command.format_command(replace(result, fit=replace(result.fit, is_stopped=True)), Review())
    table_path.write_bytes(table_path.read_bytes().replace(b"1", b"2"))
    with pytest.raises(InputError, match="has changed"):
        command.format_command(result, Review())
    with pytest.raises(InputError, match="not in a file"):
        command.format_command(run(read_pasted_text("x\n1.5\n2.5\n"), 1), Review())


def test_lists_survive_their_notation():
    rng = np.random.default_rng(0)
    for _ in range(200):
        rows = frozenset(rng.integers(30, size=rng.integers(25)).tolist())
        assert parse_row_ranges(format_row_ranges(rows), 30) == rows
        names = ["".join(rng.choice(list("a,\"'-é"), 3)) for _ in range(rng.integers(1, 4))]
        known = [*names, "other"]
        assert [name for text in format_name_list(names) for name in parse_name_list(text, known)] == names


def test_powershell_quoting():
    assert [command._quote_for_powershell(argument) for argument in ("-k", "3", "1,2", "it’s '$x'")] == [
        "-k",
        "3",
        "'1,2'",
        "'it’’s ''$x'''",
    ]


def test_powershell_calls_a_path_and_refuses_what_it_would_corrupt():
    assert (
        command._join_for_powershell([r"C:\my app\sargent.exe", "--use", "a, b"])
        == r"& 'C:\my app\sargent.exe' --use 'a, b'"
    )
    for name in ('5" disk', "a b\\"):
        with pytest.raises(InputError, match="PowerShell cannot pass"):
            command._join_for_powershell(["sargent", "--use", name])


@posix
def test_the_copied_command_runs_although_sargent_is_not_on_the_path(table_path, monkeypatch):
    monkeypatch.setenv("PATH", str(table_path.parent))
    subprocess.run(command.format_command(run(read_table(table_path), 2), Review()), shell=True, check=True)


def test_help_and_version_load_nothing_heavy():
    code = "import sys, sargent.cli as c; [c.main([w]) for w in ('--help', '--version')]; print(*sys.modules)"
    out = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert f"sargent {__version__}" in out
    assert {"numpy", "numba", "pyarrow", "PySide6"}.isdisjoint(out.split())


def test_clustering_loads_neither_qt_nor_pandas_nor_scikit_learn(table_path, tmp_path):
    code = "import sys, sargent.cli as c; assert not c.main(sys.argv[1:]); print(*sys.modules)"
    arguments = ["cluster", table_path, "-o", tmp_path / "out.csv", "--save", tmp_path / "out.sargent"]
    out = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True).stdout
    assert {"pandas", "sklearn", "PySide6"}.isdisjoint(out.split())


@posix
def test_a_closed_pipe_ends_quietly(table_path):
    with subprocess.Popen([*PROGRAM, "inspect", table_path], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        stderr = process.stderr.read().decode().splitlines()
    assert process.returncode == 141 and all(line.startswith("note: ") for line in stderr)


def test_output_that_cannot_be_written_gets_one_line(table_path):
    with table_path.open() as read_only:
        process = subprocess.run([*PROGRAM, "--version"], stdout=read_only, stderr=subprocess.PIPE, env=BUFFERED)
    assert process.returncode == 2 and process.stderr.count(b"\n") == 1


def is_writing(process, directory):
    """An output file has no name until it is complete on Linux, and a temporary one elsewhere."""
    with suppress(OSError):
        if any(link.readlink().parent == directory for link in Path(f"/proc/{process.pid}/fd").iterdir()):
            return True
    return len(list(directory.iterdir())) > 1


@posix
@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_ends_quietly_and_leaves_the_old_file(tmp_path, signal_number):
    (output_path := tmp_path / "out.xlsx").write_text("old")
    with subprocess.Popen(
        [*PROGRAM, "generate", "blobs", "--rows", "1000000", "-o", output_path],
        stderr=subprocess.PIPE,
        # A background job inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not is_writing(process, tmp_path) and process.poll() is None:
            time.sleep(0.01)
        time.sleep(0.3)
        process.send_signal(signal_number)
        stderr = process.stderr.read()
    assert (process.returncode, stderr) == (130, b"")
    assert list(tmp_path.iterdir()) == [output_path] and output_path.read_text() == "old"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--columns", "YEAR"], "did you mean year?"), (["--report", "report.pdf"], "end its name with .html")],
)
def test_an_error_message_suggests_the_correction(table_path, capsys, arguments, cause):
    assert main(["cluster", str(table_path), *arguments]) == 2
    assert cause in capsys.readouterr().err
