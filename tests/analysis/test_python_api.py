"""The names that `sargent` exports, with every kind of data that they accept."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sargent
from helpers.synthetic_data import blobs
from sargent.analysis.export import export_result

X = blobs()[0]
COLUMNS = {f"x{index + 1}": column.copy() for index, column in enumerate(X.T)}
REVIEW = sargent.Review(verdicts={3: "confirmed"}, names={0: "Large"})
DATA = {"pandas": pd.DataFrame(COLUMNS), "polars": pl.DataFrame(COLUMNS), "arrow": pa.table(COLUMNS), "array": X}


@pytest.fixture(scope="module")
def result():
    return sargent.analyze(X, sargent.Settings(k=3))


def test_importing_the_package_loads_no_library():
    code = "import sys, sargent; print(sorted({'numba', 'pyarrow', 'sklearn', 'numpy'} & sys.modules.keys()))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
    assert all(callable(getattr(sargent, name)) for name in sargent.__all__ if name != "__version__")


@pytest.mark.parametrize("kind", DATA)
def test_data_of_any_kind_is_analyzed_saved_reopened_and_applied(kind, result, tmp_path):
    path, analyzed = tmp_path / "a.sargent", sargent.analyze(DATA[kind])
    assert np.array_equal(analyzed.labels, result.labels)
    assert [item.code for item in sargent.save_analysis(path, analyzed, REVIEW)] == ["table-written"]
    for source in (None, DATA[kind]):
        reopened, review, notes = sargent.open_analysis(path, source)
        assert (review, notes) == (REVIEW, []) and reopened.to_arrow(review) == analyzed.to_arrow(REVIEW)
    assert sargent.apply_analysis(path, DATA[kind]) == analyzed.to_arrow(REVIEW).drop_columns("verdict")


def count_stored_values(path):
    return sum(value.tobytes() in path.read_bytes() for value in X.ravel())


def test_only_embedding_puts_a_frames_cells_in_the_saved_file(result, tmp_path):
    sargent.save_analysis(tmp_path / "default.sargent", result)
    assert count_stored_values(tmp_path / "default.sargent") < X.size / 10
    sargent.save_analysis(tmp_path / "embedded.sargent", result, embed_table=True)
    assert count_stored_values(tmp_path / "embedded.sargent") == X.size
    assert [path.name for path in tmp_path.glob("*.parquet")] == ["default.sargent.parquet"]


def test_an_analysis_saved_without_its_table_reopens_with_the_data(result, tmp_path):
    path = tmp_path / "a.sargent"
    assert sargent.save_analysis(path, result, REVIEW, keep_table=False) == [] and list(tmp_path.iterdir()) == [path]
    with pytest.raises(sargent.InputError, match="saved without its table"):
        sargent.open_analysis(path)
    assert sargent.open_analysis(path, X)[1:] == (REVIEW, [])
    _, review, notes = sargent.open_analysis(path, X[::-1])
    assert review.verdicts == {126: "confirmed"} and type(notes[0]) is str and "has changed" in notes[0]


def test_a_frame_of_mixed_types_reopens(tmp_path):
    frame = pd.DataFrame(COLUMNS).assign(
        name=[f"r{index}" for index in range(len(X))],
        soil=pd.Categorical(np.where(X[:, 0] > 6, "clay", "sand")),
        day=pd.date_range("2020-01-01", periods=len(X)),
        flag=X[:, 1] > 15,
        count=pd.array([None, *range(len(X) - 1)], "Int64"),
        price=[f"{value:.2f}" for value in X[:, 2]],
    )
    roles = dict.fromkeys(["soil", "day", "flag", "count", "price"], "feature")
    result = sargent.analyze(frame, sargent.Settings(sargent.PreprocessingOptions(roles), k=3))
    sargent.save_analysis(tmp_path / "a.sargent", result)
    reopened, _, notes = sargent.open_analysis(tmp_path / "a.sargent")
    assert notes == []
    np.testing.assert_array_equal(reopened.outlier_score, result.outlier_score)


def test_the_labelled_table_equals_the_export(result, tmp_path):
    export_result(result, REVIEW, tmp_path / "out.parquet", similarities=True)
    assert result.to_arrow(REVIEW, similarities=True) == pq.read_table(tmp_path / "out.parquet")
    assert result.to_pandas()["cluster"].tolist() == (result.labels + 1).tolist()


def test_only_runs_of_equal_data_are_compared():
    data = X.copy()
    data[0, 0] = np.nan
    result = sargent.analyze(data, sargent.Settings(k=3))
    assert sargent.compare_runs(result, sargent.analyze(data)).ari == 1
    with pytest.raises(sargent.InputError, match="different tables"):
        sargent.compare_runs(result, sargent.analyze(data[::-1]))


def test_applying_warns_of_shifted_data(result, tmp_path):
    sargent.save_analysis(tmp_path / "a.sargent", result)
    with pytest.warns(UserWarning, match="the data has shifted"):
        sargent.apply_analysis(tmp_path / "a.sargent", X + 1000)


def test_the_summary_is_short_and_escaped():
    frame = pd.DataFrame(COLUMNS | {"<img src=x>\x1b[2J": np.ones(len(X))})
    result = sargent.analyze(frame, sargent.Settings(k=3))
    assert repr(result).startswith("3 clusters in Data, of 60, 40 and 30 rows\n") and len(repr(result)) < 600
    assert "<img" in repr(result) and "\x1b" not in repr(result)
    assert "&lt;img" in result._repr_html_() and "<img" not in result._repr_html_()
