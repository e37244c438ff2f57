from itertools import permutations

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

from sargent.errors import InputError
from sargent.metrics.agreement import compute_adjusted_rand_index, compute_ground_truth_metrics, match_clusters


@pytest.mark.parametrize("seed", range(30))
def test_accuracy_is_the_best_one_to_one_matching(seed):
    rng = np.random.default_rng(seed)
    k, classes = rng.integers(1, 6, 2)
    labels, truth = rng.integers(-1, k, 60), rng.integers(-1, classes, 60)
    is_labeled = (labels >= 0) & (truth >= 0)
    best = max(np.mean(np.array(order)[labels[is_labeled]] == truth[is_labeled]) for order in permutations(range(5)))
    score = compute_ground_truth_metrics(labels, truth, list("abcde")[:classes])
    assert score.accuracy == pytest.approx(best)
    assert score.ari == pytest.approx(adjusted_rand_score(labels[is_labeled], truth[is_labeled]))
    assert score.confusion_matrix.sum() == is_labeled.sum()


def test_the_rand_index_does_not_overflow():
    rng = np.random.default_rng(0)
    a = rng.integers(0, 2, 600_000, dtype=np.int32)
    b = a ^ (rng.random(len(a)) < 0.1)
    assert compute_adjusted_rand_index(a, b) == pytest.approx(0.8**2, abs=0.005)


@pytest.mark.parametrize("labels", [[0], [0, 0, 0], [0, 1, 2]])
def test_equal_trivial_partitions_agree_fully(labels):
    assert compute_adjusted_rand_index(np.array(labels), np.array(labels)) == 1


def test_held_out_rows_keep_the_fitted_matching():
    mapping = np.array([1, 0], np.int32)
    assert compute_ground_truth_metrics(np.array([0, 0, 1]), np.array([0, 0, 0]), ["a", "b"], mapping).accuracy == 1 / 3


def test_no_known_row_has_no_score():
    score = compute_ground_truth_metrics(np.array([0, 1]), np.array([-1, -1]), [])
    assert np.isnan(score.accuracy) and np.isnan(score.ari)


def test_unmatched_clusters_get_new_labels():
    assert match_clusters(np.array([2, 2, 0, 0, 1, 3]), np.array([0, 0, 1, 1, 1, 0])).tolist() == [1, 2, 0, 3]


def test_too_many_classes_raise():
    with pytest.raises(InputError, match="too many to compare"):
        compute_adjusted_rand_index(np.array([9_999]), np.array([9_999]))
