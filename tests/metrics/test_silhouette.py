import numpy as np
import pytest
from sklearn.metrics import silhouette_score

from sargent.distances.distance import make_distance
from sargent.distances.norms import m_norm
from sargent.metrics.silhouette import SilhouetteScore, compute_exact_silhouettes, compute_silhouette

EUCLIDEAN = make_distance("euclidean", 3)


def generate_clusters(count):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 3, count)
    labels[0] = 5
    return rng.normal(size=(count, 3)) + 2 * labels[:, None], labels


@pytest.mark.parametrize("name", ["euclidean", "manhattan", "chebyshev", "m-phi"])
def test_silhouette_equals_scikit_learn(name):
    X, labels = generate_clusters(70)
    metric = (lambda a, b: m_norm(a - b)) if name == "m-phi" else name
    actual = compute_silhouette(X, labels, make_distance(name, 3))
    assert actual.value == pytest.approx(silhouette_score(X, labels, metric=metric))
    assert not actual.is_sampled


def test_large_input_is_sampled_and_marked():
    X, labels = generate_clusters(50_000)
    actual = compute_silhouette(X[1:], labels[1:], EUCLIDEAN)
    assert actual.value == pytest.approx(silhouette_score(X[1:3000], labels[1:3000]), abs=0.02)
    assert actual.text.endswith("(sampled)")


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_silhouette_is_scale_invariant(scale):
    X, labels = generate_clusters(50)
    expected = compute_silhouette(X, labels, EUCLIDEAN).value
    assert compute_silhouette(X * scale, labels, EUCLIDEAN).value == pytest.approx(expected)


@pytest.mark.parametrize("labels", [[0, 0, 0], [0, 1, 2], [0, 0, -1], [-1, -1, -1]])
def test_silhouette_is_undefined_for_one_cluster_or_singletons(labels):
    assert compute_silhouette(np.eye(3), np.array(labels), EUCLIDEAN) == SilhouetteScore(None, False)


def test_several_partitions_get_the_silhouettes_that_each_gets_alone():
    rng = np.random.default_rng(0)
    X, distance = rng.normal(size=(400, 3)), make_distance("euclidean", 3)
    partitions = [rng.integers(5, size=400), np.zeros(400, int), 7 * (X[:, 0] > 0), np.arange(400)]
    values = compute_exact_silhouettes(X, partitions, distance)
    assert values[1::2] == [None, None]
    assert values[::2] == pytest.approx([silhouette_score(X, labels) for labels in partitions[::2]])
