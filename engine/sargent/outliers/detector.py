"""The outlier score and the rarity score, from the cell model and the cluster model."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np
from threadpoolctl import threadpool_limits

from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.parallel import map_chunks
from sargent.compute.sampling import sample_indices
from sargent.outliers.cells.model import CellData, CellModel, fit_cell_model, get_sample_size
from sargent.outliers.config import SCORE
from sargent.outliers.model import OutlierModel, compute_scoring_chunk_size, fit_outlier_model

_CALIBRATION_CELLS, _MIN_CALIBRATION_ROWS = 200_000, 500
_THRESHOLD_MARGIN = 1e-6
"""Keeps rounding from flagging the row that sets a threshold."""


class RowScores(NamedTuple):
    """Arrays of shape (n_rows,)."""

    outlier: Floats
    rarity: Floats
    evidence: Floats | None
    """The cell model's, in single precision. Like `rarity`, it does not depend on the clusters."""


@dataclass(frozen=True, eq=False)
class OutlierDetector:
    """Both models, with thresholds that are calibrated on the fitted table."""

    cluster_model: OutlierModel
    cell_model: CellModel
    evidence_threshold: float
    distance_threshold: float

    def compute_scores(
        self, X: Floats, data: CellData, rows: Indexes, is_imputed: Mask | None = None, reused: RowScores | None = None
    ) -> RowScores:
        """Score the rows of `X`.

        Parameters
        ----------
        X : ndarray of shape (n_rows, n_features)
            The input of the cluster model.
        data : CellData
        rows : ndarray of shape (n_rows,)
            The ascending index in `data` of each row of `X`.
        is_imputed : ndarray of bool, shape (n_rows,)
            The cluster model flags none of these rows, since it would judge values that they do not have.
        reused : RowScores, optional
            The scores of the same rows under a detector for which `differs_only_in_clusters` holds.
        """
        scores, is_reused = np.empty(len(X)), False
        if reused is not None and reused.evidence is not None:
            rarity, evidence, is_reused = reused.rarity, reused.evidence, True
        else:
            rarity, evidence = np.empty(len(X)), np.empty(len(X), np.float32)

        def score_chunk(start: int, stop: int) -> None:
            chunk = slice(start, stop)
            if is_reused:
                distances = self.cluster_model.find_nearest_components(X[chunk])[0]
            else:
                distances, rarity[chunk] = self.cluster_model.compute_distances_and_rarity(X[chunk])
                evidence[chunk] = self.cell_model.compute_evidence(data, rows[chunk])
            imputed = False if is_imputed is None else is_imputed[chunk]
            scores[chunk] = np.maximum(*self.compute_threshold_ratios(distances, evidence[chunk], imputed))
            flagged = start + np.flatnonzero(scores[chunk] > 1)
            scores[flagged] = 1 + np.log(scores[flagged])

        map_chunks(score_chunk, len(X), compute_scoring_chunk_size(X.shape[1]))
        return RowScores(scores, rarity, evidence)

    def score_matrix(self, X: Floats) -> Floats:
        """Return the outlier and rarity scores, of shape (2, n_rows), for a detector from `fit_matrix_detector`."""
        return np.array(self.compute_scores(X, CellData(X.T), np.arange(len(X)))[:2])

    def differs_only_in_clusters(self, other: OutlierDetector) -> bool:
        """Return whether `other`, which was fitted to the same matrix, gives the same rarity and cell evidence."""
        first, second = (
            [
                detector.cluster_model.global_detectors.landmarks,
                detector.cluster_model.score_medians[:-1],
                *(array for block in detector.cell_model.blocks for part in block for array in part),
            ]
            for detector in (self, other)
        )
        is_equal = partial(np.array_equal, equal_nan=True)
        return len(first) == len(second) and all(map(is_equal, first, second, strict=True))

    def raise_thresholds(self, X: Floats, data: CellData, rows: Indexes, is_inlier: Mask, is_imputed: Mask) -> Self:
        """Return a detector that flags no row in `is_inlier`. The other arguments are those of `compute_scores`."""

        def compute_maxima(start: int, stop: int) -> Floats:
            distances, mask = self.cluster_model.find_nearest_components(X[start:stop])[0], is_inlier[start:stop]
            evidence = _discount_evidence(self.cell_model.compute_evidence(data, rows[start:stop]), distances)
            return np.r_[distances[mask & ~is_imputed[start:stop]].max(initial=0), evidence[mask].max(initial=0)]

        distance, evidence = np.max(map_chunks(compute_maxima, len(X), compute_scoring_chunk_size(X.shape[1])), axis=0)
        return replace(
            self,
            evidence_threshold=max(self.evidence_threshold, float(evidence) + _THRESHOLD_MARGIN),
            distance_threshold=max(self.distance_threshold, float(distance) * (1 + _THRESHOLD_MARGIN)),
        )

    def compute_threshold_ratios(
        self, distances: Floats, evidence: Floats, is_imputed: Mask | bool
    ) -> tuple[Floats, Floats]:
        """Put each row's normalized distance and cell evidence on one scale, on which 1 is the threshold."""
        ratios = distances / self.distance_threshold
        margins = _discount_evidence(evidence, distances) - self.evidence_threshold
        below, above = SCORE.evidence_scales
        evidence_ratios = np.exp(np.minimum(margins / below, margins / above))
        return np.where(is_imputed, np.minimum(ratios, SCORE.max_imputed_ratio), ratios), evidence_ratios


def _discount_evidence(evidence: Floats, distances: Floats) -> Floats:
    """The cell model is additive, so it can misjudge a cluster that a component describes well."""
    return evidence - SCORE.max_inlier_discount * np.clip(2 * (1 - distances), 0, 1)


def fit_outlier_detector(
    cluster_model: OutlierModel, X: Floats, data: CellData, rows: Indexes, fit_mask: Mask | None, seed: int
) -> OutlierDetector:
    """Fit the cell model to a sample of the rows in `fit_mask`, and calibrate both models.

    `X`, `data` and `rows` are as in `OutlierDetector.compute_scores`.
    """
    rng, column_count = np.random.default_rng(seed), max(len(data.numbers), 1)
    fit_rows = np.sort(rows[sample_indices(len(rows), get_sample_size(column_count), rng, fit_mask)])
    # The last bits of a matrix product depend on how many threads shared it.
    with threadpool_limits(1, "blas"):
        cell_model = fit_cell_model(data, fit_rows)

    # A second sample, so that on a large table the thresholds hold for rows that were not fitted.
    sample_size = max(_MIN_CALIBRATION_ROWS, _CALIBRATION_CELLS // X.shape[1])
    indices = np.sort(sample_indices(len(rows), sample_size, rng, fit_mask))
    distances = cluster_model.find_nearest_components(X[indices])[0]
    evidence = _discount_evidence(cell_model.compute_evidence(data, rows[indices]), distances)
    fit_count = len(rows) if fit_mask is None else np.count_nonzero(fit_mask)
    # Each further column is another chance of a false flag, and few rows per column leave the model uncertain.
    threshold = max(SCORE.min_evidence_threshold, SCORE.evidence_per_row + math.log(column_count))
    threshold += SCORE.small_sample_evidence * min(1, 5 * column_count / fit_count)
    threshold = _limit_flags(evidence, threshold, SCORE.max_evidence_increase, SCORE.max_cell_fraction)
    log_threshold = _calibrate_log_distance(np.log(np.maximum(distances, 1e-3)), evidence > threshold, X.shape[1])
    return OutlierDetector(cluster_model, cell_model, threshold, math.exp(min(log_threshold, 700)))


def _calibrate_log_distance(log_distances: Floats, is_flagged: Mask, feature_count: int) -> float:
    """Return the log of the distance threshold. `is_flagged` marks the rows that the cell model flags."""
    threshold = _extrapolate_tail(log_distances)
    if threshold > SCORE.tail_band_width:
        # The clusters are far from Gaussian, so only their farthest rows count.
        threshold = max(
            threshold, float(np.quantile(log_distances, 1 - SCORE.non_gaussian_fraction)) + _THRESHOLD_MARGIN
        )
    # The limit is on the flags of both models together. The more features, the less a Gaussian is to be trusted.
    values, max_increase = np.where(is_flagged, np.inf, log_distances), SCORE.max_log_distance_increase * feature_count
    return _limit_flags(values, threshold, max_increase, SCORE.max_flagged_fraction)


def fit_matrix_detector(
    X: Floats, labels: Labels, *, fit_mask: Mask | None = None, free_shape: bool = False
) -> OutlierDetector:
    """Fit both models to the columns of `X`, with the arguments of `fit_outlier_model`."""
    cluster_model = fit_outlier_model(X, labels, fit_mask=fit_mask, free_shape=free_shape)
    return fit_outlier_detector(cluster_model, X, CellData(X.T), np.arange(len(X)), fit_mask, 0)


def _limit_flags(values: Floats, threshold: float, max_increase: float, max_fraction: float) -> float:
    """Raise `threshold` by up to `max_increase`, until at most `max_fraction` of `values` exceed it.

    An infinite value is flagged whatever the threshold.
    """
    finite_values = np.sort(values[np.isfinite(values)])
    allowed_count = max(SCORE.min_allowed_flags, int(max_fraction * len(values))) - (len(values) - len(finite_values))
    if (index := len(finite_values) - 1 - max(allowed_count, 0)) < 0:
        return threshold
    return min(max(float(finite_values[index]) + _THRESHOLD_MARGIN, threshold), threshold + max_increase)


def _extrapolate_tail(log_distances: Floats) -> float:
    """Return the log of the distance threshold: 0 for Gaussian clusters, and more for heavier tails.

    The tail is extrapolated from two bands just inside the Gaussian threshold. The rows beyond it are not counted,
    so they do not mask each other.
    """
    width = SCORE.tail_band_width
    inner_count, outer_count = np.histogram(log_distances, [-2 * width, -width, 0])[0].astype(float).tolist()
    # A lower confidence bound, so that chance in a few rows does not raise the threshold.
    if (outer_count := outer_count - 1.5 * math.sqrt(outer_count)) <= 0:
        return 0.0
    decay = min(SCORE.max_tail_decay, outer_count / (inner_count + 1))
    expected_fraction = outer_count * decay / (1 - decay) / len(log_distances)
    return max(0.0, width * math.log(expected_fraction / SCORE.tail_fraction) / -math.log(decay))
