import random
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers.synthetic_data import EVERY_METHOD, as_table, blobs, method_name, read_csv, run, write_csv
from sargent.analysis import run as run_module
from sargent.analysis.applying import apply_result, apply_to_file
from sargent.analysis.export import export_result
from sargent.analysis.review import Review
from sargent.analysis.saving import (
    SourceMissing,
    SourceUnavailableError,
    is_source_available,
    open_analysis,
    redact_fit,
    save_analysis,
    stores_table,
)
from sargent.cli import main
from sargent.cluster.history import drop_start_steps
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.errors import InputError
from sargent.tables.reading import read_pasted_text, read_table

HEADER = ["site", "a", "b", "c", "d", "soil"]
REVIEW = Review(0.9, {3: "confirmed", 40: "dismissed"}, {1: "Wet <b>"})


def make_rows():
    rows, classes = blobs()
    rows[3, 1] = 999999
    cells = [
        [f"s{j}", *(f"{v:.3f}" for v in row), "clay" if c else "sand"]
        for j, (row, c) in enumerate(zip(rows, classes, strict=True))
    ]
    cells[8][2] = ""
    return cells


@pytest.fixture
def source(tmp_path):
    return write_csv(tmp_path / "sites.csv", HEADER, make_rows())


@pytest.fixture
def saved_path(source):
    result = run(read_table(source), 3, plan={"excluded_rows": frozenset([10, 11]), "roles": {"soil": "feature"}})
    save_analysis(source.with_suffix(".sargent"), result, REVIEW)
    return source.with_suffix(".sargent")


def assert_results_equal(a, b):
    a = replace(a, fit=redact_fit(a))
    for name in ("labels", "similarity", "runner_up", "outlier_score", "centers", "fit_mask"):
        np.testing.assert_array_equal(getattr(a, name), getattr(b, name), name)
    for name in ("row_indices", "matrix", "fit_mask", "extreme_value_mask", "imputed_mask", "held_out_mask"):
        np.testing.assert_array_equal(getattr(a.features, name), getattr(b.features, name), name)
    assert (a.settings, a.diagnostics, a.silhouette, a.features.roles) == (
        b.settings,
        b.diagnostics,
        b.silhouette,
        b.features.roles,
    )
    assert a.explain_rows([3, 5]) == b.explain_rows([3, 5]) and a.get_row_names([3]) == b.get_row_names([3])
    for first, second in zip(drop_start_steps(a.steps), drop_start_steps(b.steps), strict=True):
        np.testing.assert_equal(
            (first.event, first.objective, first.moved_row_count),
            (second.event, second.objective, second.moved_row_count),
        )
        np.testing.assert_array_equal(
            first.model.predict_labels(a.features.model_matrix), second.model.predict_labels(b.features.model_matrix)
        )
        np.testing.assert_array_equal(a.get_label_mapping(first), b.get_label_mapping(second))


@pytest.mark.parametrize("choices", EVERY_METHOD, ids=method_name)
def test_reopening_restores_everything_without_fitting(source, choices, monkeypatch):
    result = run(read_table(source), 3, plan={"excluded_rows": frozenset([10]), "held_out_fraction": 0.1}, **choices)
    save_analysis(source.with_suffix(".sargent"), result, REVIEW)
    monkeypatch.setattr(run_module, "Run", None)
    reopened, review, notes = open_analysis(source.with_suffix(".sargent"))
    assert (review, notes) == (REVIEW, [])
    assert_results_equal(result, reopened)


@pytest.mark.parametrize(
    "make_table",
    [
        lambda: generate_dataset(DatasetSpec("moons", 200, outliers=3)),
        lambda: generate_dataset(DatasetSpec("blobs", 20_000, columns=10)),
        lambda: read_pasted_text("\n".join("\t".join(row).replace(".", ",") for row in [HEADER, *make_rows()])),
        lambda: as_table(blobs()[0], note=["é\t\n"] * 130),
    ],
    ids=["generated", "generated and large", "pasted", "arrays"],
)
def test_tables_without_a_file_reopen(make_table, tmp_path):
    result = run(make_table(), plan={"component_count": 1, "missing": "impute", "log": True})
    save_analysis(tmp_path / "a.sargent", result, Review())
    reopened, _, notes = open_analysis(tmp_path / "a.sargent")
    assert notes == [] and reopened.k_selection.structure_summary == result.k_selection.structure_summary
    assert_results_equal(result, reopened)
    export_result(result, Review(), tmp_path / "before.csv")
    export_result(reopened, Review(), tmp_path / "after.csv")
    assert (tmp_path / "before.csv").read_bytes() == (tmp_path / "after.csv").read_bytes()


@pytest.mark.parametrize("shape", [(40, 1), (1, 4), (60, 90), (30, 700)])
@pytest.mark.parametrize("choices", [EVERY_METHOD[1], *EVERY_METHOD[4:]], ids=method_name)
def test_tables_of_any_shape_reopen(shape, choices, tmp_path):
    result = run(as_table(np.random.default_rng(0).lognormal(size=shape)), min(2, shape[0]), **choices)
    save_analysis(tmp_path / "a.sargent", result, Review())
    assert np.array_equal(open_analysis(tmp_path / "a.sargent")[0].outlier_score, result.outlier_score)


def test_a_source_that_moved_is_found_or_reported_missing(source, saved_path, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    moved = Path(shutil.move(saved_path, tmp_path / "elsewhere"))
    assert open_analysis(moved)[2] == []
    shutil.move(source, moved.parent)
    assert "has moved" in open_analysis(moved)[2][0]
    renamed = (moved.parent / source.name).rename(tmp_path / "renamed.csv")
    with pytest.raises(SourceMissing, match=r"sites\.csv"):
        open_analysis(moved)
    assert open_analysis(moved, renamed)[1] == REVIEW


def test_verdicts_and_exclusions_follow_their_rows_when_the_source_changes(source, saved_path):
    before = open_analysis(saved_path)[0]
    edited = make_rows()
    edited[40][1] = "0.5"
    write_csv(source, HEADER, [edited[20], *edited[::-1]])
    result, review, notes = open_analysis(saved_path)
    assert "has changed" in notes[0] and notes[1].startswith("The verdict or exclusion of 1 row ")
    assert result.get_row_names(list(review.verdicts)) == ["s3"]
    assert sorted(result.get_row_names(list(result.settings.preprocessing.excluded_rows))) == ["s10", "s11"]
    assert np.array_equal(result.labels[:0:-1][:40], before.labels[:40])
    assert run_module.analyze(result.table, result.settings, result).features is not result.features


def test_a_change_outside_the_features_keeps_the_result(source, saved_path):
    source.write_text(source.read_text().replace("s77", "renamed"))
    _, review, notes = open_analysis(saved_path)
    assert review == REVIEW and "not in its features" in notes[0]


def test_the_source_is_never_replaced(source, saved_path):
    before, result = source.read_bytes(), open_analysis(saved_path)[0]
    other = shutil.copy(source, source.with_name("other.csv"))
    for write in (
        lambda: save_analysis(source, result, REVIEW),
        lambda: apply_to_file(saved_path, other, source),
        lambda: apply_result(result, REVIEW, other, source),
        lambda: apply_to_file(saved_path, other, other),
    ):
        with pytest.raises(InputError, match="replace"):
            write()
    assert source.read_bytes() == other.read_bytes() == before


@pytest.mark.parametrize("plan", [{}, {"missing": "impute", "log": True, "scale": "robust"}], ids=["skip", "impute"])
@pytest.mark.parametrize("choices", EVERY_METHOD, ids=method_name)
def test_applying_to_the_reordered_table_gives_the_same_labels_and_scores(source, choices, plan, tmp_path):
    if "grid" not in choices:
        plan = plan | {"roles": {"soil": "feature"}}
    result = run(read_table(source), 3, plan=plan, **choices)
    save_analysis(tmp_path / "a.sargent", result, REVIEW)
    export_result(result, replace(REVIEW, verdicts={}), tmp_path / "own.csv", similarities=True)
    shuffled = write_csv(
        tmp_path / "new.csv", HEADER[::-1], [row[::-1] for row in random.Random(0).sample(make_rows(), 130)]
    )
    source.unlink()
    applied = apply_to_file(tmp_path / "a.sargent", shuffled, tmp_path / "out.csv", similarities=True)
    assert (applied.row_count, applied.sizes) == (130, result.sizes.tolist())
    assert sorted(read_csv(tmp_path / "out.csv"), key=lambda row: int(row["site"][1:])) == read_csv(
        tmp_path / "own.csv"
    )


def test_applying_reports_what_is_new_or_missing(saved_path, tmp_path):
    def apply_to_rows(header, rows):
        return apply_to_file(saved_path, write_csv(tmp_path / "new.csv", header, rows), tmp_path / "out.csv")

    with pytest.raises(InputError, match="no column c,"):
        apply_to_rows([name.replace("c", "C2") for name in HEADER], make_rows())
    with pytest.raises(InputError, match="a must hold numbers"):
        apply_to_rows(HEADER, [[row[0], "many", *row[2:]] for row in make_rows()])
    assert not (tmp_path / "out.csv").exists()
    summary = apply_to_rows(HEADER, [[*row[:-1], "peat"] for row in make_rows()[:5]] + make_rows()[9:])
    assert summary.diagnostics[-1].parameters == {"column_name": "soil", "row_count": 5, "examples": ["peat"]}
    shifted = apply_to_rows(HEADER, [[*row[:4], float(row[4]) + 500, row[5]] for row in make_rows()])
    assert shifted.diagnostics[-1].code == "data-shifted" and "d is" in shifted.diagnostics[-1].message
    for blank in ("", "NA"):
        assert apply_to_rows(HEADER, [["s", 1, blank, 2, 3, "clay"]]).clustered_count == 1
        assert apply_to_rows(HEADER, [["s", 1, blank, blank, blank, "clay"]]).clustered_count == 0
    assert apply_to_rows(HEADER, make_rows()[:1]).clustered_count == 1


@pytest.mark.parametrize("change_source", [Path.unlink, lambda path: path.write_text("a\n1\n")])
def test_saving_without_the_source_requires_embedding(source, saved_path, change_source):
    result, original_bytes = open_analysis(saved_path)[0], saved_path.read_bytes()
    assert is_source_available(result.table) and not stores_table(result.table)
    change_source(source)
    assert not is_source_available(result.table)
    with pytest.raises(SourceUnavailableError, match=r"sites\.csv was deleted or changed"):
        save_analysis(saved_path, result, REVIEW)
    assert saved_path.read_bytes() == original_bytes
    save_analysis(saved_path, result, REVIEW, embed_table=True)
    reopened, review, notes = open_analysis(saved_path)
    assert (review, notes) == (REVIEW, []) and stores_table(reopened.table)
    assert_results_equal(result, reopened)


def test_an_embedded_parquet_table_keeps_its_features(tmp_path):
    counts = pa.array([None, *range(1, 60)])
    columns = {
        "single": pa.array(np.linspace(0.1, 7, 60, dtype=np.float32)),
        "decimal": counts.cast(pa.decimal128(22, 2)),
        "duration": counts.cast(pa.duration("s")),
        "timestamp": counts.cast(pa.timestamp("s", "UTC")),
        "flag": pa.array([True, False] * 30),
        "category": pa.array(["a", "b", None] * 20).dictionary_encode(),
    }
    pq.write_table(pa.table(columns), tmp_path / "types.parquet")
    plan = {"roles": dict.fromkeys(columns, "feature"), "missing": "impute"}
    result = run(read_table(tmp_path / "types.parquet"), 2, plan=plan)
    save_analysis(tmp_path / "a.sargent", result, Review(), embed_table=True)
    reopened, _, notes = open_analysis(tmp_path / "a.sargent")
    assert notes == []
    assert_results_equal(result, reopened)


def test_only_pasted_and_small_generated_tables_are_stored():
    assert stores_table(read_pasted_text("a\n1\n2")) and stores_table(generate_dataset(DatasetSpec("blobs", 100)))
    assert not stores_table(generate_dataset(DatasetSpec("blobs", 20_000, columns=10)))


@pytest.mark.parametrize("only_outliers", [False, True])
def test_saving_while_overwriting_the_source_reopens(source, only_outliers, capsys):
    source.write_text("A title line\n\n" + source.read_text())
    saved_path = source.with_suffix(".sargent")
    arguments = ["cluster", source, "-k", 3, "--confirm", 4, "-o", source, "--overwrite-source", "--save", saved_path]
    main([*map(str, arguments), *["--only-outliers"] * only_outliers])
    assert ("holds a copy of the whole table" in capsys.readouterr().err) == only_outliers
    result, review, notes = open_analysis(saved_path)
    assert (result.table.row_count, review.verdicts, notes) == (130, {3: "confirmed"}, [])
    assert stores_table(result.table) == only_outliers


def test_unusual_values_survive_saving(tmp_path):
    source = write_csv(tmp_path / "null.csv", ["null", "float", "ref", "type", "nan", "true"], make_rows())
    result = run(read_table(source), 3, plan={"roles": {"null": "name"}}, seed=2**63 - 1)
    review = Review(np.inf, {np.int64(5): "confirmed"}, {0: "null", 1: "nan", 2: "\udc80"})
    save_analysis(tmp_path / "a.sargent", result, review)
    reopened, reopened_review, _ = open_analysis(tmp_path / "a.sargent")
    assert reopened_review == review
    assert_results_equal(result, reopened)
