"""What is flagged and what is not, through a whole analysis and through the estimators."""

import numpy as np
import pytest
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score

from helpers.planted_outliers import OUTLIER_KINDS, generate_gaussian_clusters, plant_outliers
from helpers.varied_tables import ANOMALY_KINDS, COLUMN_KINDS, generate_varied_table
from sargent import LearningSpeedClustering, SargentKMeans
from sargent.outliers.model import OUTLIER_THRESHOLD

FORMS = ["auto", "first-epoch", "linear", "quadratic", "free"]


@pytest.mark.parametrize("outlier", [(0, 10), (14, 14)])
@pytest.mark.parametrize("form", [None, *FORMS])
def test_the_papers_outlier_ranks_first(run, outlier, form):
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.uniform(1, 5, (50, 2)), rng.uniform(5, 9, (50, 2)), outlier])
    result = run(rows, k=2, **({"method": "learning-speed", "form": form} if form else {}))
    assert result.outlier_score.argmax() == result.similarity.argmin() == 100
    estimator = LearningSpeedClustering(2, form=form, random_state=0) if form else SargentKMeans(2, random_state=0)
    assert estimator.fit(rows).outlier_score(rows).argmax() == 100


@pytest.mark.parametrize("columns", [2, 5, 30])
@pytest.mark.parametrize("k", [None, 1, 8])
def test_planted_outliers_rank_first_whatever_k(run, columns, k):
    tables = [plant_outliers(seed, column_count=columns) for seed in range(3)]
    assert np.mean([average_precision_score(t.kinds >= 0, run(t.rows, k=k).outlier_score) for t in tables]) >= 0.95


@pytest.mark.parametrize("kind", OUTLIER_KINDS)
def test_each_kind_is_flagged_by_an_estimator_on_unscaled_rows(kind):
    table = plant_outliers(0, 3000, kinds=[kind])
    rows = table.rows * [1, 2, 0.5, 1, 3] + 1000
    flagged = SargentKMeans(4, random_state=0).fit(rows).outlier_score(rows) > OUTLIER_THRESHOLD
    assert flagged[table.kinds >= 0].mean() >= 0.9
    assert flagged[table.kinds < 0].mean() <= 0.005


@pytest.mark.parametrize("row_count", [400, 2000])
def test_a_row_at_the_center_of_a_ring_is_flagged(run, row_count):
    rng = np.random.default_rng(0)
    angles, radii = rng.uniform(0, 2 * np.pi, row_count), np.where(np.arange(row_count) % 2, 1, 2.5)
    rows = np.c_[radii * np.cos(angles), radii * np.sin(angles)] + rng.normal(0, 0.05, (row_count, 2))
    rows[0] = 0
    scores = run(rows, k=2, method="learning-speed", form="free").outlier_score
    assert scores[0] > OUTLIER_THRESHOLD
    assert (scores > OUTLIER_THRESHOLD).mean() <= 0.01


@pytest.mark.parametrize("columns", [1, 2, 10, 40])
@pytest.mark.parametrize("k", [None, 1, 4])
def test_clean_clusters_are_not_flagged(run, columns, k):
    tables = [generate_gaussian_clusters(np.random.default_rng(seed), 1000, columns)[0] for seed in range(2)]
    assert np.mean([run(rows, k=k).outlier_score > OUTLIER_THRESHOLD for rows in tables]) <= 0.005


@pytest.mark.parametrize("columns", [1, 3, 12])
@pytest.mark.parametrize("k", [None, 1, 8])
@pytest.mark.parametrize("zeros", [0, 0.8])
def test_ordinary_tails_are_not_flagged(run, columns, k, zeros):
    rng = np.random.default_rng(0)
    rows = rng.lognormal(size=(1000, columns)) * (rng.random((1000, columns)) >= zeros)
    assert (run(rows, k=k).outlier_score > OUTLIER_THRESHOLD).mean() <= 0.02


@pytest.mark.parametrize("row_count", [100, 200, 400])
def test_a_small_real_cluster_is_not_flagged_though_k_missed_it(run, row_count):
    tables = [
        generate_gaussian_clusters(np.random.default_rng(seed), row_count, 2, (0.95, 0.05))[0] for seed in range(6)
    ]
    assert np.mean([run(rows, k=1).outlier_score > OUTLIER_THRESHOLD for rows in tables]) <= 0.005


@pytest.mark.parametrize(("row_count", "fraction"), [(1000, 0.003), (6000, 0.05)])
def test_sparse_columns_flag_few_new_rows(row_count, fraction):
    rng = np.random.default_rng(0)
    rows, new = rng.lognormal(size=(2, row_count, 200)) * (rng.random((2, row_count, 200)) < fraction)
    assert (SargentKMeans(1).fit(rows).outlier_score(new) > OUTLIER_THRESHOLD).mean() <= 0.02


@pytest.mark.parametrize("row_count", [100, 5000])
@pytest.mark.parametrize("k", [None, 1, 2])
def test_six_sigma_in_one_column_is_flagged(run, row_count, k):
    rows = np.random.default_rng(0).normal(size=(row_count, 1))
    rows[0] = 6
    assert run(rows, k=k).outlier_score[0] > OUTLIER_THRESHOLD


@pytest.mark.parametrize("shape", [(60, 100), (200, 2000)])
def test_one_cell_stands_out_in_a_wide_table(run, shape):
    rows = np.random.default_rng(0).normal(size=shape) + 3 * (np.arange(shape[0]) % 2)[:, None]
    rows[0, 5] = -9
    result = run(rows, k=2)
    assert np.flatnonzero(result.outlier_score > OUTLIER_THRESHOLD).tolist() == [0]
    assert result.explain_rows([0])[0].startswith("x6 is -9;")


def test_classes_of_anomalies_rank_as_well_as_by_an_isolation_forest(run):
    auc_differences = []
    for anomaly_kind in ANOMALY_KINDS:
        for column_kind in COLUMN_KINDS[1::2]:
            rows, truth = generate_varied_table(7, column_kind, anomaly_kind)
            forest = -IsolationForest(n_estimators=50, random_state=0).fit(rows).score_samples(rows)
            auc_differences.append(roc_auc_score(truth, run(rows, k=3).rarity_score) - roc_auc_score(truth, forest))
    assert np.mean(auc_differences) > 0
