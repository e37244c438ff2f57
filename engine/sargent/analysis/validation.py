"""Measures of a result that need further fits, and so are computed on request."""

from sargent.analysis.result import Result
from sargent.arrays import Floats, Indexes
from sargent.cluster.kmeans.method import KMeansMethod
from sargent.model_selection.encodings import draw_sample_indices
from sargent.model_selection.stability import KCurves, compute_curves, compute_partition_stability


def compute_cluster_stability(result: Result) -> tuple[float, Floats]:
    """Compare the clusters with fits on random halves of a sample.

    Returns
    -------
    ari : float
        The mean adjusted Rand index with those fits. NaN for k = 1, or if half of the rows cannot support k.
    jaccard_indices : ndarray of shape (k,)
        For each cluster, the mean Jaccard index with its best match. Below 0.5, the cluster is not reproducible.
    """
    features, indices = result.features, _draw_fit_indices(result)
    labels, method = result.labels[features.row_indices[indices]], result.chosen_settings.build_method()
    return compute_partition_stability(features.model_matrix[indices], labels, result.k, method)


def compute_k_curves(result: Result) -> KCurves:
    """Return the elbow, silhouette and stability of k-means by k, in the result's encoding and distance."""
    method = result.chosen_settings.build_method()
    if not isinstance(method, KMeansMethod):
        method = KMeansMethod(seed=method.seed)
    return compute_curves(result.features.model_matrix[_draw_fit_indices(result)], method, result.k)


def _draw_fit_indices(result: Result) -> Indexes:
    return draw_sample_indices(result.features.model_matrix.shape, result.settings.seed, result.fit_mask)
