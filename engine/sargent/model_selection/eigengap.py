"""The number of clusters of any shape, by the eigengap of the landmark graph's Laplacian."""

import numpy as np

from sargent.arrays import Floats
from sargent.cluster.learning_speed.landmarks import DEFAULT_LANDMARK_COUNT, build_landmark_graph
from sargent.cluster.learning_speed.linkage import build_density_tree
from sargent.cluster.learning_speed.spectrum import compute_laplacian_spectrum
from sargent.compute.parallel import map_items
from sargent.model_selection.thresholds import THRESHOLDS


def compute_eigengap_scores(X: Floats, max_k: int, seed: int) -> tuple[Floats, Floats]:
    """Score each k from 2 to `max_k` for the shuffled rows `X`, which have over `max_k` distinct ones.

    Returns
    -------
    eigengaps : ndarray of shape (max_k - 1,)
        ln(λₖ₊₁ / λₖ). Each separate group of rows, whatever its shape, gives one eigenvalue near 0.
    prominence_gaps : ndarray of shape (max_k - 1,)
        The log ratio of the prominences of the k-th density peak and the next. On sparse curves the graph has
        edges across a narrow gap, which the spanning tree still shows.
    """
    graph = build_landmark_graph(X, DEFAULT_LANDMARK_COUNT)
    tasks = list(zip((10, 14), np.random.default_rng(seed).spawn(2), strict=True))
    spectra = map_items(lambda task: compute_laplacian_spectrum(graph, task[0], max_k + 1, task[1]).eigenvalues, tasks)
    eigengaps = np.diff(np.log(np.array(spectra)[:, 1:] + THRESHOLDS.eigenvalue_offset)).mean(axis=0)
    prominences = np.sort(build_density_tree(graph.landmarks).compute_prominence(1.0))[::-1][:max_k]
    return eigengaps, -np.diff(np.log(prominences.clip(0) + 0.2))
