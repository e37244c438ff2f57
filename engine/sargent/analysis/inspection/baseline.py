"""The outlier models of a run without exclusions, which a run with a few excluded rows keeps.

Models that are fitted without their tail, or on other clusters, would flag the next rows after every exclusion.
"""

from dataclasses import dataclass, replace

import numpy as np

from sargent.analysis.inspection.checker import TableChecker
from sargent.arrays import Floats, Indexes
from sargent.outliers.config import SCORE
from sargent.outliers.model import OutlierModel
from sargent.preprocessing.features import Features
from sargent.preprocessing.options import PreprocessingOptions
from sargent.preprocessing.preprocessor import Preprocessor
from sargent.preprocessing.scaling import Scaler


@dataclass(frozen=True, eq=False)
class OutlierBaseline:
    preprocessor: Preprocessor
    checker: TableChecker
    flagged_rows: Indexes

    def convert_checker(self, preprocessor: Preprocessor) -> TableChecker | None:
        """Return `checker` for the matrix of `preprocessor`, or None if that matrix has other columns."""
        if preprocessor.feature_names != self.preprocessor.feature_names:
            return None
        detector = self.checker.detector
        cluster_model = _convert_units(detector.cluster_model, self.preprocessor.scaler, preprocessor.scaler)
        return replace(self.checker, detector=replace(detector, cluster_model=cluster_model))

    def replace_cluster_model(self, fitted: TableChecker, features: Features) -> TableChecker:
        """Return `checker` with the cluster model of `fitted`, and thresholds that flag only `flagged_rows`."""
        detector = replace(
            self.checker.detector,
            cluster_model=fitted.detector.cluster_model,
            distance_threshold=fitted.detector.distance_threshold,
        )
        rows, data = features.row_indices, self.checker.columns.read_data(features.table)
        is_inlier = np.isin(rows, self.flagged_rows, invert=True)
        detector = detector.raise_thresholds(features.matrix, data, rows, is_inlier, features.imputed_mask)
        return replace(self.checker, detector=detector)


def needs_baseline(options: PreprocessingOptions, row_count: int) -> bool:
    """Return whether `options` excludes some rows of the fit, but too few to make it a fit to another population."""
    reference_rows = options.reference_rows
    excluded_count = len(options.excluded_rows & reference_rows if reference_rows else options.excluded_rows)
    return 0 < excluded_count <= SCORE.max_retained_fraction * (len(reference_rows) or row_count)


def get_log_scaling(scaler: Scaler) -> Floats | None:
    """Return `OutlierModel.log_scaling` for the matrix that `scaler` produces."""
    return np.array([scaler.scales, scaler.offsets]) * (scaler.log_units > 0) if scaler.log_units.any() else None


def _convert_units(model: OutlierModel, old_scaler: Scaler, new_scaler: Scaler) -> OutlierModel:
    """Once the logarithms are undone, each input is a linear function of the source value under either scaler."""
    (old_units, old_offsets), (new_units, new_offsets) = (
        np.where(scaler.log_units > 0, [scaler.log_units, 0 * scaler.log_units], [scaler.scales, scaler.offsets])
        for scaler in (old_scaler, new_scaler)
    )
    factors, shifts = old_units / new_units, (old_offsets / 2 - new_offsets / 2) / (new_units / 2)
    model = replace(model, log_scaling=get_log_scaling(new_scaler))
    if sketch := model.sketch:
        return replace(
            model, sketch=replace(sketch, means=sketch.means * factors + shifts, scales=sketch.scales * factors)
        )
    transform = model.column_transform
    transform = replace(transform, centers=transform.centers * factors + shifts, scales=transform.scales * factors)
    return replace(model, column_transform=transform)
