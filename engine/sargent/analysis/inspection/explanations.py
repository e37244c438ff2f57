"""Which values of a row are unusual, against the usual ranges of its cluster."""

from dataclasses import dataclass, replace

import numpy as np

from sargent.analysis.inspection.finding import Finding
from sargent.analysis.inspection.reasons import ReasonFormatter
from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.progress import raise_if_cancelled
from sargent.outliers.attribution import FeatureAttribution, compute_attribution
from sargent.outliers.model import OUTLIER_THRESHOLD, OutlierModel, sample_fit_indices
from sargent.outliers.privacy import conceal_statistic
from sargent.preprocessing.features import Features

_TAIL_FRACTION = 0.025
"""The fraction of a cluster's values on either side of its usual range."""
_MIN_RANGE_ROWS = 5
"""The three quantiles of fewer distinct rows would disclose most of their values."""
_MIN_MARGINAL_Z_SCORE = 3.0
"""The z-score at which one value alone explains a flag."""
_MIN_RANGE_EXCESS = 0.5
"""The distance beyond the usual range, in widths of that range, that does the same."""
_MIN_EXPLAINED_DISTANCE = 0.7
_MAX_CANDIDATE_COLUMNS = 12
_BATCH_CELLS = 20_000


@dataclass(frozen=True, eq=False)
class Explainer:
    """The usual range of each feature in each cluster."""

    outlier_model: OutlierModel
    ranges: Floats
    """Low, median and high in the source units, of shape (3, k + 1, n_features). Index k is the whole table."""
    component_clusters: Labels
    """The majority cluster of each Gaussian component."""

    def inspect_rows(self, features: Features, matrix_indices: Indexes, labels: Labels) -> list[Finding]:
        """Return a finding for each of the rows `matrix_indices`, whose clusters are `labels`."""
        formatter = ReasonFormatter(features, self.ranges)
        batch_size = max(20, _BATCH_CELLS // features.matrix.shape[1])
        findings: list[Finding] = []
        for start in range(0, len(matrix_indices), batch_size):
            raise_if_cancelled()
            batch = slice(start, start + batch_size)
            findings += self._inspect_batch(features, matrix_indices[batch], labels[batch], formatter)
        return findings

    def compute_range_excess(self, values: Floats, clusters: Indexes | int) -> Floats:
        """Compute the distance of `values` beyond the usual ranges, in range widths; 0 or 1 where the width is 0."""
        low, _, high = self.ranges[:, clusters] / 2
        excess, width = np.maximum(low - values / 2, values / 2 - high), high - low
        with np.errstate(over="ignore"):
            return np.where(width > 0, np.maximum(excess, 0) / np.where(width > 0, width, 1), excess > 0)

    def get_reference_clusters(self, attribution: FeatureAttribution, labels: Labels) -> Indexes:
        """Return the cluster to compare each row with: its own, unless one wrong value moved it from another."""
        matched_clusters = self.component_clusters[attribution.component_indices]
        return self._get_range_indices(np.where(attribution.single_cell_mask, matched_clusters, labels))

    def _get_range_indices(self, clusters: Indexes) -> Indexes:
        """Replace each cluster that has too few inliers for a range by the index of the whole table."""
        table_index = self.ranges.shape[1] - 1
        clusters = np.minimum(clusters, table_index)
        return np.where(np.isnan(self.ranges[0, clusters, 0]), table_index, clusters)

    def _inspect_batch(
        self, features: Features, matrix_indices: Indexes, labels: Labels, formatter: ReasonFormatter
    ) -> list[Finding]:
        attribution = compute_attribution(self.outlier_model, features.matrix[matrix_indices])
        values, table_index = get_source_values(features, matrix_indices), self.ranges.shape[1] - 1
        clusters, references = self._get_range_indices(labels), self.get_reference_clusters(attribution, labels)
        alternatives = self._get_range_indices(self.component_clusters[attribution.alternative_components])
        excess, table_excess, alternative_excess = (
            self.compute_range_excess(values, indices) for indices in (references, table_index, alternatives)
        )
        is_unusual = (excess > 0) & (attribution.marginal_z_scores >= _MIN_MARGINAL_Z_SCORE)
        is_unusual |= excess > _MIN_RANGE_EXCESS
        z_scores, single_cell_mask = attribution.conditional_z_scores, attribution.single_cell_mask
        candidates = np.argsort(-np.abs(z_scores), axis=1, kind="stable")[:, :_MAX_CANDIDATE_COLUMNS]
        # Where one value alone causes the flag, the other values are not reported.
        is_unusual[single_cell_mask] &= np.arange(values.shape[1]) == candidates[single_cell_mask, :1]
        leading = np.argsort(np.where(is_unusual, -excess, 1), axis=1, kind="stable")[:, :2].tolist()
        unusual_counts, rarest = is_unusual.sum(axis=1).tolist(), np.maximum(excess, table_excess).argmax(axis=1)
        findings = []
        for i, (row, reference, cluster) in enumerate(zip(values, references.tolist(), clusters.tolist(), strict=True)):
            if unusual_counts[i]:
                reason = formatter.format_out_of_range(row, leading[i], unusual_counts[i], reference, cluster)
                column = attribution.alternative_columns[i]
                if is_ambiguous := bool(column >= 0 and alternative_excess[i, column] > 0):
                    reason = formatter.append_alternative(reason, row, column, alternatives[i])
                finding = formatter.build_finding(reason, leading[i][0], reference, bool(single_cell_mask[i]))
                cause = "several values are out of range" if unusual_counts[i] > 2 else finding.cause
                finding = replace(finding, cause=cause, is_ambiguous=is_ambiguous)
            elif attribution.normalized_distances[i] > _MIN_EXPLAINED_DISTANCE:
                predictor, is_high = attribution.predictor_columns[i], z_scores[i, candidates[i, 0]] > 0
                reason = formatter.format_combination(row, candidates[i].tolist(), predictor, is_high)
                finding = Finding(
                    reason, "an unusual combination of values", features.preprocessor.source_names[candidates[i, 0]]
                )
            elif excess[i, rarest[i]] > 0:
                reason = formatter.format_comparison(row, rarest[i], reference, cluster)
                finding = formatter.build_finding(reason, rarest[i], reference, False)
            elif table_excess[i, rarest[i]] > 0:
                finding = Finding(formatter.format_comparison(row, rarest[i], table_index, cluster), "a rare value")
            else:
                finding = Finding(formatter.NO_UNUSUAL_VALUE, "no single value is unusual")
            findings.append(finding)
        return findings


def fit_explainer(features: Features, labels: Labels, outlier_model: OutlierModel) -> Explainer:
    """Estimate the usual ranges from the inliers of a sample. `labels` has one entry per matrix row."""
    k = int(labels.max()) + 1
    indices = sample_fit_indices(features.matrix.shape, k, ~features.extreme_value_mask, np.random.default_rng(0))
    values, clusters = get_source_values(features, indices), labels[indices]
    distances, nearest_components = outlier_model.find_nearest_components(features.matrix[indices])
    inlier_mask = distances <= OUTLIER_THRESHOLD
    indicator_mask, imputed_mask = features.preprocessor.indicator_mask, features.imputed_mask[indices]
    table_mask = inlier_mask if inlier_mask.any() else ~inlier_mask
    table_range = _compute_trimmed_range(values[table_mask], imputed_mask[table_mask], indicator_mask)
    min_rows = 1 if indicator_mask.all() else _MIN_RANGE_ROWS
    ranges = [
        _compute_trimmed_range(values[mask], imputed_mask[mask], indicator_mask)
        if count_distinct_rows(values[mask], min_rows) == min_rows
        else table_range * np.nan
        for mask in (inlier_mask & (clusters == cluster) for cluster in range(k))
    ]
    votes = np.zeros((len(outlier_model.components.means), k))
    np.add.at(votes, (nearest_components[inlier_mask], clusters[inlier_mask]), 1)
    return Explainer(outlier_model, np.stack([*ranges, table_range], axis=1), votes.argmax(axis=1).astype(np.int32))


def _compute_trimmed_range(values: Floats, imputed_mask: Mask, indicator_mask: Mask) -> Floats:
    """Compute low, median and high, of shape (3, n_features), without disclosing a row."""
    raise_if_cancelled()
    trim_count = int(_TAIL_FRACTION * len(values))
    statistics = np.sort(values, axis=0)[[trim_count, len(values) // 2, -1 - trim_count]]
    for direction, statistic in zip((-1, 0, 1), statistics, strict=True):
        # The complete rows come first, because imputed copies of a row would count as sharing its values.
        for rows in (values[~imputed_mask], values) if imputed_mask.any() else (values,):
            np.copyto(statistic, conceal_statistic(statistic, rows, direction), where=~indicator_mask)
    return statistics


def get_source_values(features: Features, matrix_indices: Indexes) -> Floats:
    """Return matrix rows in the source units, of shape (len(matrix_indices), n_features).

    Observed numbers come from the table, because inverting the scaling would turn 0 into 1e-17.
    """
    preprocessor, row_indices = features.preprocessor, features.row_indices[matrix_indices]
    values = preprocessor.unscale_points(features.matrix[matrix_indices])
    values[:, preprocessor.indicator_mask] = values[:, preprocessor.indicator_mask] > 0.5
    for j in np.flatnonzero(preprocessor.numeric_mask).tolist():
        column = features.table.get_column(preprocessor.source_names[j])
        if column.values is not None:
            np.copyto(values[:, j], cells := column.values[row_indices], where=~np.isnan(cells))
    return values
