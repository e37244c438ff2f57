import numpy as np
import pytest

from helpers.synthetic_data import as_table, blobs, read_csv, run
from sargent.analysis.export import export_result
from sargent.analysis.review import Review, compute_top_threshold, get_outlier_mask, rank_outliers, transfer_review


@pytest.fixture(scope="module")
def result():
    rows, _ = blobs()
    rows[2, 0], rows[9, 3], rows[20, 1] = np.nan, 90, -40
    return run(as_table(rows), 3, plan={"excluded_rows": frozenset([4]), "missing": "skip"})


def test_ranking_is_all_flagged_rows_extended_to_the_minimum(result):
    order = np.argsort(-np.nan_to_num(result.outlier_score, nan=-1), kind="stable")[:128]
    assert rank_outliers(result, Review()).tolist() == order[:50].tolist()
    assert rank_outliers(result, Review(), min_count=0).tolist() == [9, 20]
    assert rank_outliers(result, Review(-1.0)).tolist() == order.tolist()
    assert rank_outliers(result, Review(), 2, 5).tolist() == order[result.labels[order] == 2][:5].tolist()


@pytest.mark.parametrize("count", [0, 1, 17, 128, 500])
def test_the_threshold_for_the_top_flags_that_many(result, count):
    assert get_outlier_mask(result, Review(compute_top_threshold(result, count))).sum() == min(count, 128)


def test_names_follow_their_rows_and_verdicts_stay():
    rows, classes = blobs()
    table = as_table(rows)
    before = run(table, 3)
    after = run(table, 3, plan={"excluded_rows": frozenset(np.flatnonzero(classes == 0)[:40].tolist())})
    review = Review(2.0, {3: "confirmed"}, {0: "large", 1: "middle"})
    assert transfer_review(review, before, after) == Review(2.0, {3: "confirmed"}, {2: "large", 0: "middle"})
    assert transfer_review(review, before, run(table, 1)).names == {}
    assert transfer_review(review, before, run(as_table(rows[::-1]), 3)) == Review(2.0)


def test_the_export_has_every_row_with_its_added_columns(result, tmp_path):
    review = Review(verdicts={9: "confirmed", 20: "dismissed"}, names={0: "=big"})
    export_result(result, review, tmp_path / "out.csv", similarities=True)
    records = read_csv(tmp_path / "out.csv")
    assert list(records[0])[4:] == [
        *("cluster", "similarity", "runner_up", "outlier_score", "outlier", "outlier_reason"),
        *("similarity_1", "similarity_2", "similarity_3", "cluster_name", "verdict", "excluded"),
        *("rarity_score", "outlier_column", "expected_value", "outlier_cause"),
    ]
    assert [int(record["cluster"] or 0) - 1 for record in records] == result.labels.tolist()
    assert {value for row in (2, 4) for name, value in list(records[row].items())[4:] if name != "excluded"} == {""}
    assert [row for row, record in enumerate(records) if record["excluded"] == "yes"] == [4]
    assert [row for row, record in enumerate(records) if record["outlier"] == "yes"] == [9, 20]
    assert "x4 is 90" in records[9]["outlier_reason"] and records[0]["outlier_reason"] == ""
    assert (records[9]["verdict"], records[20]["verdict"], records[0]["verdict"]) == ("confirmed", "dismissed", "")
    assert float(records[0]["outlier_score"]) == result.outlier_score[0]
    assert records[0]["similarity"] == records[0][f"similarity_{records[0]['cluster']}"]
    assert not any(record["cluster_name"].startswith("=") for record in records)


@pytest.mark.parametrize("rows", [[20, 9], []])
def test_some_rows_can_be_exported_alone(result, tmp_path, rows):
    export_result(result, Review(), tmp_path / "out.csv", row_indices=np.array(rows, dtype=int))
    assert [record["outlier_reason"] for record in read_csv(tmp_path / "out.csv")] == result.explain_rows(rows)


def test_one_cluster_has_no_runner_up_and_imputed_rows_are_marked(result, tmp_path):
    export_result(run(result.table, 1, plan={"missing": "impute"}), Review(), tmp_path / "out.csv")
    records = read_csv(tmp_path / "out.csv")
    assert {record["runner_up"] for record in records} == {""}
    assert [(row, record["x1"]) for row, record in enumerate(records) if record["imputed"] == "yes"] == [(2, "")]
