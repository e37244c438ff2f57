"""The cluster model: Gaussian components for rows between or beyond the clusters, and detectors of rare rows."""

from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.parallel import map_chunks
from sargent.compute.sampling import sample_indices
from sargent.outliers.column_transform import (
    ColumnTransform,
    VarianceFloor,
    estimate_variance_floor,
    fit_column_transform,
    fit_log_transforms,
)
from sargent.outliers.config import DETECTOR, GROUPING, SCORE, SKETCH
from sargent.outliers.gaussian_components import GaussianComponents, concatenate_components
from sargent.outliers.global_detectors import GlobalDetectors, fit_global_detectors
from sargent.outliers.grouping import group_rows_by_cluster, split_at_density_valleys, split_into_patches
from sargent.outliers.logarithms import undo_signed_log
from sargent.outliers.robust_fit import estimate_median_and_variance, fit_robust_component
from sargent.outliers.sketch import RowSketch, fit_sketch
from sargent.outliers.small_clusters import compute_min_cluster_size
from sargent.outliers.tiles import round_chunk_size

OUTLIER_THRESHOLD = 1.0
_MIN_SAMPLE_SIZE, _MAX_SAMPLE_SIZE = 400, 8000
_SAMPLE_ELEMENT_COUNT = 2_000_000
_CHUNK_ELEMENT_COUNT, _MIN_CHUNK_ROWS = 80_000, 512
_SOFTMAX_INVERSE_TEMPERATURE = 3.0
_MAX_INLIER_SCORE = 0.8
"""The score that a row inside a component approaches as it gets rarer in the whole table."""


@dataclass(frozen=True, eq=False)
class OutlierModel:
    column_transform: ColumnTransform
    components: GaussianComponents
    early_stop_distance: float
    """A normalized distance so ordinary that no nearer component is searched for."""
    global_detectors: GlobalDetectors
    score_medians: Floats
    score_scales: Floats
    """The median and the range of the middle 70% of each detector's score, then of the normalized distance."""
    sketch: RowSketch | None = None
    """Comes before `column_transform` in a very wide table."""
    log_scaling: Floats | None = None
    """Shape (2, n_features): the scale and offset of each input that is a scaled logarithm, else zeros.

    Those logarithms are undone first, so that neither score depends on the scaling that suits the clusters.
    """

    def prepare_inputs(self, X: Floats) -> Floats:
        """Return the input of `column_transform`."""
        X = undo_logarithms(X, self.log_scaling)
        return self.sketch.transform(X) if self.sketch else X

    def find_nearest_components(self, X: Floats) -> tuple[Floats, Indexes]:
        """Return each row's normalized distance, which is over 1 outside every component, and its component."""
        transformed = self.column_transform.transform(self.prepare_inputs(X))
        return self.components.compute_normalized_distances(transformed, self.early_stop_distance)

    def compute_distances_and_rarity(self, X: Floats) -> tuple[Floats, Floats]:
        """Return each row's normalized distance, and its rarity score from 0 to 1."""
        statistics = self._compute_statistics(X)
        combined = np.zeros(len(X))
        for index in np.flatnonzero(SCORE.rarity_weights):
            scale = self.score_scales[index]
            median = max(self.score_medians[index], scale)
            # On a logarithmic scale, no one detector decides the top of the ranking.
            z_scores = np.log(np.maximum(statistics[index] / median, 1e-3)) * (median / scale)
            combined += SCORE.rarity_weights[index] * z_scores
        return statistics[-1], 0.5 + np.arctan(combined - 1) / np.pi

    def _compute_statistics(self, X: Floats) -> Floats:
        """Return each detector's score and then the normalized distance, of shape (5, n_rows)."""
        statistics = np.empty((5, len(X)))

        def process_chunk(start: int, stop: int) -> None:
            standardized = self.column_transform.standardize_columns(self.prepare_inputs(X[start:stop]))
            transformed = self.column_transform.apply_log_transform(standardized)
            distances = self.components.compute_normalized_distances(transformed, self.early_stop_distance)[0]
            statistics[:-1, start:stop] = self.global_detectors.compute_scores(standardized)
            statistics[-1, start:stop] = distances

        map_chunks(process_chunk, len(X), compute_scoring_chunk_size(X.shape[1]))
        return statistics

    def compute_format1_scores(self, X: Floats) -> Floats:
        """Return the outlier scores of an analysis that was saved in format 1, which has no cell model."""
        statistics = self._compute_statistics(X)
        distances, z_scores = statistics[-1], (statistics - self.score_medians[:, None]) / self.score_scales[:, None]
        # A soft maximum: one high score is enough, and several count for more.
        maxima = z_scores.max(axis=0)
        mean_weights = np.exp(np.maximum(_SOFTMAX_INVERSE_TEMPERATURE * (z_scores - maxima), -50)).mean(axis=0)
        soft_maxima = maxima + np.log(mean_weights) / _SOFTMAX_INVERSE_TEMPERATURE
        inlier_scores = _MAX_INLIER_SCORE * (0.5 + np.arctan(soft_maxima / 2 - 1) / np.pi)
        median_distance = min(0.95, float(self.score_medians[-1]))
        edge_scores = np.clip((distances - median_distance) / (OUTLIER_THRESHOLD - median_distance), 0, 1) ** 2
        return np.maximum(inlier_scores, edge_scores) + np.log(np.maximum(distances, OUTLIER_THRESHOLD))


def compute_scoring_chunk_size(column_count: int) -> int:
    """Return a number of rows whose temporaries stay in the cache, and that outweighs the overhead of a chunk."""
    return round_chunk_size(max(_MIN_CHUNK_ROWS, _CHUNK_ELEMENT_COUNT // max(column_count, 5)))


def undo_logarithms(X: Floats, log_scaling: Floats | None) -> Floats:
    """Invert the signed ln(1 + x) of the columns that `OutlierModel.log_scaling` marks, up to their units."""
    if log_scaling is None:
        return X
    X = np.array(X, np.float64, order="F")
    for column in np.flatnonzero(log_scaling[0]):
        undo_signed_log(X[:, column], log_scaling[0, column], log_scaling[1, column])
    return X


def fit_outlier_model(
    X: Floats,
    labels: Labels,
    *,
    fit_mask: Mask | None = None,
    free_shape: bool = False,
    seed: int = 0,
    log_scaling: Floats | None = None,
) -> OutlierModel:
    """Fit the model to a sample of the rows in `fit_mask`. Columns may have any units.

    `free_shape` says that clusters may be rings, bands or anything else that no Gaussian describes.
    """
    rng, k = np.random.default_rng(seed), int(labels.max()) + 1
    indices = sample_fit_indices(X.shape, k, fit_mask, rng)
    # The last bits of a matrix product depend on how many threads shared it.
    with threadpool_limits(1, "blas"):
        sample, min_size = undo_logarithms(X[indices], log_scaling), compute_min_cluster_size(len(indices), k)
        sketch = fit_sketch(sample) if X.shape[1] > SKETCH.max_unsketched_columns else None
        sample = sketch.transform(sample) if sketch else sample
        model = _fit_on_sample(sample, labels[indices], min_size, free_shape, len(X), rng)
    return replace(model, sketch=sketch, log_scaling=log_scaling)


def _fit_on_sample(
    X: Floats, labels: Labels, min_size: float, free_shape: bool, table_row_count: int, rng: np.random.Generator
) -> OutlierModel:
    transform = fit_column_transform(X)
    standardized = transform.standardize_columns(X)
    floor, groups = estimate_variance_floor(standardized), []
    for group in group_rows_by_cluster(standardized, labels):
        groups += split_at_density_valleys(standardized, group, min_size, floor.compute_floor(standardized[group]), rng)
    transform = fit_log_transforms(transform, standardized, groups)
    transformed = transform.apply_log_transform(standardized)
    detectors = fit_global_detectors(standardized, table_row_count > DETECTOR.large_table_rows)
    if len(transform.log_columns):
        floor = estimate_variance_floor(transformed)
    if free_shape:
        groups = [patch for group in groups for patch in split_into_patches(transformed, group, rng)]
    components = _fit_components(transformed, groups, floor)
    if missed_groups := _find_missed_clusters(transformed, components, min_size, floor, rng):
        components = concatenate_components([components, _fit_components(transformed, missed_groups, floor)])
    distances = components.compute_normalized_distances(transformed)[0]
    low, medians, high = np.quantile([*detectors.compute_scores(standardized), distances], [0.15, 0.5, 0.85], axis=1)
    early_stop_distance = min(OUTLIER_THRESHOLD, float(np.quantile(distances, 0.9)))
    scales = np.maximum(high - low, 0.005 * (np.abs(medians) + 1))
    return OutlierModel(transform, components, early_stop_distance, detectors, medians, scales)


def sample_fit_indices(shape: tuple[int, ...], k: int, fit_mask: Mask | None, rng: np.random.Generator) -> Indexes:
    """Draw enough of the rows in `fit_mask`, in random order, to describe `k` clusters."""
    row_count, column_count = shape
    size = max(_MIN_SAMPLE_SIZE, min(_MAX_SAMPLE_SIZE, _SAMPLE_ELEMENT_COUNT // column_count))
    size = max(size, min(150 * k, 5 * _SAMPLE_ELEMENT_COUNT // column_count))
    return sample_indices(row_count, size, rng, fit_mask if fit_mask is not None and fit_mask.any() else None)


def _fit_components(X: Floats, groups: list[Indexes], floor: VarianceFloor) -> GaussianComponents:
    pooled_variances = estimate_median_and_variance(X[max(groups, key=len)])[1]
    parts = [fit_robust_component(X[group], floor.compute_floor(X[group]), pooled_variances, X) for group in groups]
    return concatenate_components(parts)


def _find_missed_clusters(
    X: Floats, components: GaussianComponents, min_size: float, floor: VarianceFloor, rng: np.random.Generator
) -> list[Indexes]:
    """Return groups of flagged rows that are many and adjacent, rather than spread around a component."""
    distances, nearest = components.compute_normalized_distances(X, OUTLIER_THRESHOLD)
    flagged, groups = np.flatnonzero(distances > OUTLIER_THRESHOLD), []
    if len(flagged) < max(min_size, 3):
        return []
    for part in split_at_density_valleys(X, flagged, min_size, floor.compute_floor(X[flagged]), rng):
        component = np.bincount(nearest[part]).argmax()
        offsets = (X[part] - components.means[component]) / components.scales[component]
        median = np.median(offsets, axis=0)
        is_aligned = np.abs(offsets @ median - median @ median) < GROUPING.max_offset_deviation * median @ median
        if is_aligned.sum() >= max(min_size, 3, GROUPING.min_aligned_fraction * len(part)):
            groups.append(part[is_aligned])
    return groups
