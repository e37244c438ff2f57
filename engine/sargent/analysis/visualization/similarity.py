"""The data of the similarity plots, for the window and the report."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sargent.analysis.scoring import Scores
from sargent.analysis.visualization.plot_data import Axis, Points, fit_axis
from sargent.analysis.visualization.timeline import MAX_STEP_ROWS, Timeline
from sargent.analysis.visualization.variables import Variable, build_coordinate
from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.blocks import compute_chunk_size, to_slice_if_contiguous
from sargent.compute.parallel import map_chunks
from sargent.compute.sampling import sample_stratified_indices

MAX_PLOTTED_SCORE = 3.0
"""Higher scores would compress the rows near the threshold to a line."""
_MAX_PROFILE_POINTS = 10_000_000
_CAPTION = "Near the diagonal: between two clusters. Near 0: in neither."


@dataclass(frozen=True, eq=False)
class SimilarityPlot:
    points: Points
    x_label: str
    y_label: str
    caption: str


def build_similarity_plot(
    result: Scores,
    get_cluster_name: Callable[[int], str],
    clusters: tuple[int, int] | None = None,
    row_indices: Indexes | None = None,
) -> SimilarityPlot:
    """Plot two similarities of each row against each other.

    Parameters
    ----------
    result : Scores
    get_cluster_name : callable
        Returns the name of a cluster, for the axis labels.
    clusters : (int, int), optional
        The clusters on the two axes. The default is both clusters if k = 2, and each row's own cluster and
        runner-up if k > 2. If k = 1, the vertical axis is the outlier score.
    row_indices : ndarray of shape (n_points,), optional
        Ascending table rows that have a cluster. The default is all of them.
    """
    row_indices = result.features.row_indices if row_indices is None else row_indices
    selection = to_slice_if_contiguous(row_indices)
    labels, x, y = result.labels[selection], result.similarity[selection], result.runner_up_similarity[selection]
    if result.k == 1:
        points, x_label = Points(x, result.outlier_score[selection], row_indices, labels), get_cluster_name(0)
        caption = "Each row's similarity to the one cluster."
        return SimilarityPlot(points, f"similarity to {x_label}", "outlier score", caption)
    if result.k == 2:
        clusters = clusters or (0, 1)
        x, y = np.where(labels == clusters[0], x, y), np.where(labels == clusters[1], x, y)
    elif clusters:
        x, y = result.compute_similarities(list(clusters))[:, result.features.find_matrix_indices(row_indices)]
    return SimilarityPlot(Points(x, y, row_indices, labels), *_format_labels(get_cluster_name, clusters), _CAPTION)


def build_step_similarity_plot(
    timeline: Timeline, step_index: int, get_cluster_name: Callable[[int], str], clusters: tuple[int, int] | None
) -> SimilarityPlot:
    """Like `build_similarity_plot`, at any step. The similarity to a cluster that does not exist yet is 0."""
    if timeline.result and timeline.is_final_step(step_index):
        return build_similarity_plot(timeline.result, get_cluster_name, clusters)
    features, mapping = timeline.features, timeline.get_label_mapping(step_index)
    indices, labels = timeline.compute_sample_labels(step_index)
    positions = np.empty((2, len(indices)))
    column_count = max(int(mapping.max()), *(clusters or (0, 1))) + 1

    def compute_chunk(start: int, stop: int) -> None:
        similarities = np.zeros((stop - start, column_count))
        similarities[:, mapping] = timeline.steps[step_index].model.similarity(
            features.model_matrix[indices[start:stop]]
        )
        if clusters:
            positions[:, start:stop] = similarities[:, clusters].T
        else:
            own_cells = np.arange(stop - start), labels[start:stop]
            positions[0, start:stop], similarities[own_cells] = similarities[own_cells], 0
            positions[1, start:stop] = similarities.max(axis=1)

    map_chunks(compute_chunk, len(indices), compute_chunk_size(max(column_count, features.matrix.shape[1])))
    points = Points(positions[0], positions[1], features.row_indices[indices], labels)
    caption = _CAPTION + f" A sample of {len(indices):,} rows is drawn." * (len(indices) < len(features.row_indices))
    return SimilarityPlot(points, *_format_labels(get_cluster_name, clusters), caption)


def build_score_plot(result: Scores) -> SimilarityPlot:
    """Plot each row's similarity to its own cluster against its outlier score, clipped at `MAX_PLOTTED_SCORE`."""
    row_indices = result.features.row_indices
    selection = to_slice_if_contiguous(row_indices)
    scores = np.minimum(result.outlier_score[selection], MAX_PLOTTED_SCORE)
    y_label = "outlier score" + f" (up to {MAX_PLOTTED_SCORE:g})" * bool((scores == MAX_PLOTTED_SCORE).any())
    caption = "A high score on the right: typical of its cluster, apart from one cell."
    points = Points(result.similarity[selection], scores, row_indices, result.labels[selection])
    return SimilarityPlot(points, "similarity to its own cluster", y_label, caption)


def compute_similarity_profile(
    timeline: Timeline, step_index: int, variable: Variable, required_mask: Mask | None
) -> tuple[Points, Axis]:
    """Plot each row's k similarities against a column. A large table gives a sample and the `required_mask` rows."""
    features, mapping = timeline.features, timeline.get_label_mapping(step_index)
    k, row_count = len(mapping), len(features.row_indices)
    keep_mask = np.zeros(row_count, bool) if required_mask is None else required_mask.take(features.row_indices)
    row_limit = _MAX_PROFILE_POINTS // k if timeline.is_final_step(step_index) else MAX_STEP_ROWS
    keep_mask[sample_stratified_indices(len(keep_mask), row_limit)] = True
    indices = np.flatnonzero(keep_mask)[: 2 * row_limit]
    y: Floats = np.empty((k, len(indices)))

    def compute_chunk(start: int, stop: int) -> None:
        y[:, start:stop] = timeline.steps[step_index].model.similarity(features.model_matrix[indices[start:stop]]).T

    map_chunks(compute_chunk, len(indices), compute_chunk_size(max(k, features.matrix.shape[1])))
    coordinate = build_coordinate(features, variable)
    x = coordinate.read_values(features, None)
    axis = fit_axis(coordinate.name, x, None, coordinate.style, coordinate.categories)
    row_indices, labels = np.tile(features.row_indices[indices], k), np.repeat(mapping, len(indices))
    return Points(np.tile(axis.scale_values(x[indices]), k), y.ravel(), row_indices, labels), axis


def _format_labels(get_cluster_name: Callable[[int], str], clusters: tuple[int, int] | None) -> tuple[str, str]:
    first, second = map(get_cluster_name, clusters) if clusters else ("its own cluster", "the runner-up")
    return f"similarity to {first}", f"similarity to {second}"
