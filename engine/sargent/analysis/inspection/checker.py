"""The outlier detector bound to a table's columns: both scores of each row, and what is wrong with it."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from sargent.analysis.inspection.cell_reasons import CellReasonFormatter, describe_misspelling
from sargent.analysis.inspection.checked_columns import CheckedColumns, select_checked_columns
from sargent.analysis.inspection.explanations import Explainer
from sargent.analysis.inspection.finding import Finding
from sargent.arrays import Indexes, Labels
from sargent.compute.parallel import map_chunks
from sargent.compute.sampling import sample_indices
from sargent.outliers.cells.diagnosis import diagnose_rows
from sargent.outliers.detector import OutlierDetector, RowScores, fit_outlier_detector
from sargent.outliers.model import OutlierModel
from sargent.preprocessing.features import Features

_MISSPELLING_SCORE = 1.5
_LEVEL_SAMPLE_SIZE = 8000
_BATCH_CELLS = 5_000
_MIN_REPORTED_EVIDENCE = 1.0
_MAX_GAUSSIAN_THRESHOLD = 1.2
"""Up to this calibrated distance threshold, the clusters are close to Gaussian."""


@dataclass(frozen=True, eq=False)
class TableChecker:
    detector: OutlierDetector
    columns: CheckedColumns

    def compute_scores(self, features: Features, reused: RowScores | None = None) -> RowScores:
        """Score the matrix rows. `reused` is as in `OutlierDetector.compute_scores`."""
        X, data = features.matrix, self.columns.read_data(features.table)
        scores = self.detector.compute_scores(X, data, features.row_indices, features.imputed_mask, reused)
        if misspelt_rows := list(self.columns.find_misspelt_cells(features.table)) if len(X) else []:
            indices = features.find_matrix_indices(np.array(misspelt_rows))
            np.maximum.at(scores.outlier, indices[indices >= 0], _MISSPELLING_SCORE)
        return scores

    def inspect_rows(self, features: Features, indices: Indexes, labels: Labels, explainer: Explainer) -> list[Finding]:
        """Return a finding for each of the matrix rows `indices`, from the model that gives it its score."""
        detector, rows = self.detector, features.row_indices[indices]
        data, misspelt_cells = self.columns.read_data(features.table), self.columns.find_misspelt_cells(features.table)
        formatter = CellReasonFormatter(features.table, self.columns, detector.cell_model, detector.evidence_threshold)
        is_imputed = features.imputed_mask[indices]
        distances = detector.cluster_model.find_nearest_components(features.matrix[indices])[0]
        evidence = detector.cell_model.compute_evidence(data, rows)
        distance_ratios, evidence_ratios = detector.compute_threshold_ratios(distances, evidence, is_imputed)
        # The cluster model could name a value that was imputed.
        uses_cell = (evidence_ratios > np.minimum(distance_ratios, 1)) | is_imputed
        cell_positions = np.flatnonzero(uses_cell & (evidence > _MIN_REPORTED_EVIDENCE))
        findings: dict[int, Finding] = {}
        level_counts = [len(levels.names) for levels in self.columns.categories]

        def diagnose_batch(start: int, stop: int) -> None:
            batch = cell_positions[start:stop]
            values = data.read_values(rows[batch])
            diagnosis = diagnose_rows(detector.cell_model, values, detector.evidence_threshold, level_counts)
            findings.update((at, formatter.build_finding(diagnosis, values, i)) for i, at in enumerate(batch.tolist()))

        map_chunks(diagnose_batch, len(cell_positions), max(32, _BATCH_CELLS // max(len(self.columns.names), 1)))
        cluster_positions = np.flatnonzero((distance_ratios > 1) | ~np.isin(np.arange(len(rows)), cell_positions))
        cluster_findings = explainer.inspect_rows(features, indices[cluster_positions], labels[cluster_positions])
        for position, finding in zip(cluster_positions.tolist(), cluster_findings, strict=True):
            if position not in findings or self._is_cluster_finding_better(finding, findings[position]):
                findings[position] = finding
        is_unexplained = np.maximum(distance_ratios, evidence_ratios) <= np.exp(_MISSPELLING_SCORE - 1)
        return [
            describe_misspelling(*misspelt_cells[row]) if row in misspelt_cells and is_unexplained[at] else findings[at]
            for at, row in enumerate(rows.tolist())
        ]

    def _is_cluster_finding_better(self, cluster_finding: Finding, cell_finding: Finding) -> bool:
        """Choose between the findings of a row that both models flag."""
        is_same = (
            cluster_finding.column == cell_finding.column and cluster_finding.is_ambiguous <= cell_finding.is_ambiguous
        )
        if is_same or not cluster_finding.is_single_cell or cell_finding.is_swap:
            return False
        return not cell_finding.is_single_cell or self.detector.distance_threshold <= _MAX_GAUSSIAN_THRESHOLD


def fit_checker(
    features: Features, cluster_model: OutlierModel, seed: int, serial_names: Collection[str]
) -> TableChecker:
    """Fit the cell model to the rows in `features.fit_mask`, and calibrate it together with `cluster_model`.

    Both assume independent rows, so neither judges the columns in `serial_names`.
    """
    X, rows, fit_mask = features.matrix, features.row_indices, features.fit_mask
    sample = sample_indices(len(rows), _LEVEL_SAMPLE_SIZE, np.random.default_rng(seed), fit_mask)
    columns = select_checked_columns(features, rows[sample])
    columns = replace(columns, number_names=tuple(name for name in columns.number_names if name not in serial_names))
    data = columns.read_data(features.table)
    detector = fit_outlier_detector(cluster_model, X, data, rows, fit_mask, seed)
    if any(features.roles[name] == "feature" for name in serial_names):
        detector = replace(detector, distance_threshold=np.inf)
    return TableChecker(detector, columns)
