import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist

from helpers.generated_rows import generate_rows
from sargent.cluster.learning_speed.landmarks import build_landmark_graph, find_nearest_neighbors
from sargent.cluster.learning_speed.linkage import build_density_tree, generate_genie_partitions
from sargent.cluster.learning_speed.run import fit_learning_speed
from sargent.cluster.learning_speed.sampling import MAX_SAMPLE_SIZE, draw_training_sample
from sargent.cluster.learning_speed.spectrum import compute_laplacian_spectrum
from sargent.metrics.agreement import compute_adjusted_rand_index


@pytest.fixture
def points():
    return np.random.default_rng(0).normal(size=(90, 3))


def test_nearest_neurons(points):
    neighbors, distances = find_nearest_neighbors(points, points[:40], 7)
    all_distances = cdist(points, points[:40])
    assert (neighbors == all_distances.argsort(axis=1)[:, :7]).all()
    assert distances == pytest.approx(np.sort(all_distances, axis=1)[:, :7])


def test_density_tree_is_minimal(points):
    tree = build_density_tree(points)
    cores = np.exp(tree.log_core_distances)
    lengths = np.maximum(cdist(points, points), np.maximum.outer(cores, cores))
    assert np.exp(tree.log_edge_lengths) == pytest.approx(np.sort(minimum_spanning_tree(lengths).data))


@pytest.mark.parametrize("threshold", [0.1, 0.3, 1.0])
def test_genie_linkage_follows_its_definition(points, threshold):
    tree = minimum_spanning_tree(cdist(points, points)).tocoo()
    edges = [(tree.row[edge], tree.col[edge]) for edge in tree.data.argsort()]
    adjacency = np.zeros((90, 90))
    for _ in range(90 - 4):
        count, labels = connected_components(adjacency, directed=False)
        sizes = np.bincount(labels)
        gini = np.abs(sizes[:, None] - sizes).sum() / 2 / (count - 1) / 90
        edge = next(e for e in edges if gini <= threshold or sizes[labels[list(e)]].min() == sizes.min())
        edges.remove(edge)
        adjacency[edge] = 1
    actual = next(generate_genie_partitions(points, np.ones(90), 4, [threshold]))
    assert compute_adjusted_rand_index(actual, connected_components(adjacency, directed=False)[1]) == 1


def test_inverse_iteration_finds_repeated_eigenvalues():
    graph = build_landmark_graph(generate_rows("blobs", 400, clusters=5)[0], 400)
    approximate, exact = (
        compute_laplacian_spectrum(graph, 10, count, np.random.default_rng(0)).eigenvalues for count in (7, 400)
    )
    assert approximate == pytest.approx(exact[:7], rel=0.1, abs=1e-4)
    assert approximate[4] < 1e-4 < approximate[5]


def test_pivot_search_finds_the_nearest_neurons_cluster():
    model = fit_learning_speed(generate_rows("moons", 600)[0], 2, form="free").model
    queries = np.random.default_rng(0).uniform(-2, 3, (5000, 2))
    assert (model.predict_labels(queries) == model.neuron_labels[cdist(queries, model.neurons).argmin(axis=1)]).all()


def test_sample_keeps_the_proportions_of_repeated_rows():
    rng = np.random.default_rng(0)
    X = np.vstack([np.zeros((70_000, 2)), rng.normal(size=(30_000, 2))])
    sample = draw_training_sample(X, 2, rng)
    assert len(sample) == MAX_SAMPLE_SIZE
    assert (sample == 0).all(axis=1).mean() == pytest.approx(0.7, abs=0.001)
