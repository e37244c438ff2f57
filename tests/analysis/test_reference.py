"""Runs with a reference period: the fit, episodes, export, saving, applying and the command line."""

import json

import numpy as np
import pandas as pd
import pytest

import sargent
from helpers.sensor_data import simulate_sensors
from helpers.synthetic_data import as_table, blobs, run
from sargent.analysis.episodes import EpisodeTracker, find_episodes
from sargent.analysis.inspection.causes import group_by_cause
from sargent.analysis.persistence.files import read_analysis
from sargent.analysis.report.page import render_report
from sargent.analysis.scoring import score_rows
from sargent.cli import main
from sargent.cli.command_builder import build_command_arguments
from sargent.outliers.monitor import MonitorState
from sargent.preprocessing.features import transform_table
from sargent.tables.conversion import convert_to_table

REFERENCE = frozenset(range(400))
REVIEW = sargent.Review()


def make_log(fault="shift", row_count=1_200, seed=1):
    frame = pd.DataFrame(simulate_sensors(row_count, seed, fault)).round(4)
    frame.insert(0, "time", pd.date_range("2024-03-01", periods=row_count, freq="min").strftime("%Y-%m-%d %H:%M"))
    return frame


def analyze_log(data, **options):
    options = sargent.PreprocessingOptions(**{"reference_rows": REFERENCE} | options)
    return sargent.analyze(data, sargent.Settings(options, "kmeans", k=2))


def get_longest_episode(result):
    return max(find_episodes(result, REVIEW), key=lambda episode: episode.flagged_count)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    make_log().to_csv(path := tmp_path_factory.mktemp("log") / "log.csv", index=False)
    return path


@pytest.fixture(scope="module")
def result(source):
    return analyze_log(sargent.read_table(source))


def test_later_rows_change_neither_the_fit_nor_earlier_scores(result):
    assert np.flatnonzero(result.fit_mask).max() < 400 and (result.labels >= 0).all()
    other = analyze_log(make_log("runaway"))
    np.testing.assert_allclose(other.centers, result.centers)
    np.testing.assert_allclose(other.outlier_score[:600], result.outlier_score[:600])


def test_a_fault_is_one_episode_with_its_times_column_and_reason(result):
    episode = get_longest_episode(result)
    assert 600 <= episode.start_row <= 605 and 799 <= episode.end_row <= 804 and episode.columns == ("white",)
    assert (episode.start_text, episode.end_text) == tuple(make_log()["time"][[episode.start_row, episode.end_row]])
    assert np.mean(result.outlier_score[810:] > 1) < 0.02
    finding = result.inspect_rows([700])[0]
    assert (
        finding.column == "white"
        and finding.expected == pytest.approx(50, abs=0.2)
        and finding.high < make_log()["white"][700]
    )
    assert group_by_cause(result, REVIEW)[0].description == "white is above its reference level"
    drifting_names = next(item for item in result.diagnostics if item.code == "reference").parameters["drifting_names"]
    assert "ramp" in drifting_names and "white" not in drifting_names


def test_a_broken_relation_names_both_columns():
    result = analyze_log(make_log("relation"))
    assert set(get_longest_episode(result).columns) == {"load", "power"}
    finding = result.inspect_rows([700])[0]
    assert {finding.column, *finding.predictors} == {"load", "power"}


def test_missing_cells_of_a_drifting_column_are_not_flagged():
    frame = make_log(None, 3_000)
    frame.loc[2_500:2_520, "ramp"] = np.nan
    assert np.mean(analyze_log(frame, missing="impute").outlier_score[2_495:2_530] > 1) < 0.1


@pytest.mark.parametrize(("name", "value"), [("white", 0), ("white", -999), ("state", "fault")])
def test_a_code_or_category_that_the_reference_lacks_is_flagged(name, value, tmp_path):
    frame = make_log(None)
    frame["state"], frame["batch"] = np.where(frame["load"] > 40, "on", "off"), [f"b{row // 90}" for row in frame.index]
    frame.loc[600:699, name] = value
    result = analyze_log(frame, roles={"state": "feature", "batch": "feature"})
    episode = get_longest_episode(result)
    assert (episode.start_row, episode.end_row, episode.columns) == (600, 699, (name,))
    assert result.explain_rows([650])[0].endswith("never occurs in the reference period.")
    sargent.save_analysis(tmp_path / "a.sargent", result)
    with pytest.warns(UserWarning):
        assert sargent.apply_analysis(tmp_path / "a.sargent", frame)["episode"] == result.to_arrow()["episode"]


def test_independent_rows_keep_the_ordinary_checks():
    X = blobs((400, 300))[0]
    X[600] = (X[:, 0].min(), *X[X[:, 0].argmax(), 1:])
    result = run(as_table(X), 2, plan={"reference_rows": REFERENCE})
    assert result.outlier_score.argmax() == 600 and np.mean(result.outlier_score > 1) < 0.02
    assert any(episode.start_row == 600 and episode.columns == ("x1",) for episode in find_episodes(result, REVIEW))


def test_without_a_reference_there_are_no_episodes():
    result = analyze_log(make_log(), reference_rows=frozenset())
    assert find_episodes(result, sargent.Review(0.1)) == [] and "episode" not in result.to_arrow().column_names


@pytest.mark.parametrize(("rows", "message"), [(range(10), "at least 30"), (range(1_100, 1_300), "Row 1,300")])
def test_an_unusable_reference_is_refused(rows, message):
    with pytest.raises(sargent.InputError, match=message):
        analyze_log(make_log(), reference_rows=frozenset(rows))


def test_a_short_reference_and_unordered_rows_are_reported():
    codes = {item.code for item in analyze_log(make_log()[::-1], reference_rows=frozenset(range(50))).diagnostics}
    assert {"short-reference", "unordered-rows"} <= codes


def test_batches_give_the_same_scores_and_episodes(result):
    state, tracker, scores = MonitorState(result.pipeline.monitor), EpisodeTracker(REVIEW), []
    for start in range(0, 1_200, 350):
        batch = convert_to_table(make_log()[start : start + 350])
        scores.append(
            score_rows(transform_table(result.pipeline.preprocessor, batch), result.pipeline, monitor_state=state)
        )
        tracker.add_batch(scores[-1])
    np.testing.assert_allclose(np.concatenate([item.outlier_score for item in scores]), result.outlier_score)
    assert [item.summary for item in tracker.episodes] == [item.summary for item in find_episodes(result, REVIEW)]


def test_it_reopens_and_applies_with_the_same_scores_and_no_key_for_later_rows(result, tmp_path):
    sargent.save_analysis(path := tmp_path / "a.sargent", result)
    reopened = sargent.open_analysis(path)[0]
    assert reopened.settings == result.settings and np.array_equal(reopened.fit_mask, result.fit_mask)
    assert reopened.to_arrow() == result.to_arrow()
    assert sargent.apply_analysis(path, result.table) == result.to_arrow()
    assert read_analysis(path).row_identity.value.row_indices.max(initial=0) < 400


@pytest.mark.parametrize("row_count", [300, 1_500])
def test_a_log_that_changed_its_length_reopens(result, tmp_path, row_count):
    sargent.save_analysis(path := tmp_path / "a.sargent", result)
    reopened, _, notes = sargent.open_analysis(path, pd.concat([make_log()] * 2)[:row_count])
    assert "reference period" in notes[-1] and len(reopened.settings.preprocessing.reference_rows) == min(
        400, row_count
    )
    np.testing.assert_allclose(reopened.outlier_score[:300], result.outlier_score[:300])


def test_the_command_line_lists_exports_and_applies_episodes(source, result, tmp_path, capsys):
    saved_path, output_path, applied_path = (str(tmp_path / name) for name in ("a.sargent", "out.csv", "applied.csv"))
    command = [argument for group in build_command_arguments(result, REVIEW) for argument in group]
    assert "1-400" in " ".join(command)
    assert main([*command[command.index("cluster") :], "--json", "--save", saved_path, "-o", output_path]) == 0
    records, episode = json.loads(capsys.readouterr().out)["episodes"], get_longest_episode(result)
    record = max(records, key=lambda record: record["rows"])
    assert (record["start"], record["end"], record["columns"]) == (
        episode.start_row + 1,
        episode.end_row + 1,
        ["white"],
    )
    exported = pd.read_csv(output_path)
    assert exported["episode"].value_counts().sort_index().tolist() == [record["rows"] for record in records]
    assert main(["apply", saved_path, str(source), "-o", applied_path, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["episodes"] == records and pd.read_csv(applied_path).equals(exported)
    assert main(["cluster", str(source), "--reference", "1-400", "-k", "2", "--method", "kmeans"]) == 0
    assert "flagged rows, in white" in capsys.readouterr().out


def test_the_report_shows_the_episodes(result):
    page = render_report(result, REVIEW)
    assert get_longest_episode(result).summary in page and 'class="episode"' in page and 'class="reference"' in page
    assert "episode" in page.partition("<h1>")[2].partition("</h1>")[0]
    assert page.partition("<h2>")[2].startswith("Rows to check")


def test_the_fault_of_a_real_pump_is_flagged(shared):
    table = sargent.read_table(shared / "data/jobs/pump.csv.gz")
    options = sargent.PreprocessingOptions({"anomaly": "ignored", "changepoint": "ignored"}, reference_rows=REFERENCE)
    is_flagged, is_fault = (
        sargent.analyze(table, sargent.Settings(options)).outlier_score > 1,
        table.get_column("anomaly").values > 0,
    )
    assert is_flagged[is_fault].mean() >= 0.95 and is_flagged[400:][~is_fault[400:]].mean() <= 0.15
