"""Records of a run and its review, and the root record of a file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated

import numpy as np
from msgspec import field

from sargent import options
from sargent.analysis.inspection.checker import TableChecker
from sargent.analysis.inspection.explanations import Explainer
from sargent.analysis.persistence.records import (
    ArraySpec,
    DiagnosticRecord,
    Record,
    Ref,
    require,
    require_choice,
    require_indices,
)
from sargent.analysis.persistence.row_identity import FeatureRowIdentityRecord, RowIdentityRecord
from sargent.analysis.persistence.source import SourceRecord
from sargent.analysis.result import FitSummary
from sargent.analysis.review import VERDICTS, Review
from sargent.analysis.scoring import FittedPipeline
from sargent.analysis.settings import Settings
from sargent.cluster.base import Model, Step
from sargent.metrics.silhouette import SilhouetteScore
from sargent.model_selection.selection import Configuration, KSelection
from sargent.outliers.model import OutlierModel
from sargent.outliers.monitor import Monitor
from sargent.preprocessing.preprocessor import Preprocessor


class PipelineRecord(Record, tag="pipeline"):
    object_type = FittedPipeline

    preprocessor: Ref[Preprocessor]
    model: Ref[Model]
    cluster_order: Annotated[np.ndarray, ArraySpec("K", np.integer)]
    outlier_model: Ref[OutlierModel]
    explainer: Ref[Explainer]
    checker: Ref[TableChecker | None] = field(default_factory=lambda: Ref(None))
    monitor: Ref[Monitor | None] = field(default_factory=lambda: Ref(None))

    def validate_fields(self) -> None:
        k, explainer = len(self.model.value.centers), self.explainer.value
        require(np.array_equal(np.sort(self.cluster_order), np.arange(k)), "cluster_order is no permutation.")
        require(explainer.outlier_model is self.outlier_model.value, "The explainer has another model.")
        checker = self.checker.value
        require(
            not checker or checker.detector.cluster_model is explainer.outlier_model, "The checker has another model."
        )
        # Clusters that have no rows come last, and have no quantiles.
        require(2 <= explainer.ranges.shape[1] <= k + 1, f"Expected quantiles of at most {k} clusters.")


class StepRecord(Record, tag="step"):
    object_type = Step

    model: Ref[Model]
    objective: float
    objective_name: str
    event: str
    moved_row_count: int | None = field(name="reassigned_count")
    converged: bool = field(name="is_converged")
    iteration_count: int
    diagnostics: list[DiagnosticRecord]
    is_restart: bool = False


class KSelectionRecord(Record, tag="k-selection"):
    object_type = KSelection

    k: int
    best_split: int
    k_values: Annotated[np.ndarray, ArraySpec("n?", np.integer)]
    evidence: Annotated[np.ndarray, ArraySpec("n?")] = field(name="scores")
    criterion: str
    structure_summary: DiagnosticRecord
    is_sampled: bool


class SilhouetteRecord(Record, tag="silhouette"):
    object_type = SilhouetteScore

    value: float | None
    is_sampled: bool


class FitRecord(Record, tag="fit"):
    object_type = FitSummary

    settings: Ref[Settings]
    steps: list[Ref[Step]]
    last_fit_start: int
    is_stopped: bool
    k_selection: Ref[KSelection | None]
    silhouette: Ref[SilhouetteScore]
    centers: Annotated[np.ndarray, ArraySpec("K P")]
    diagnostics: list[DiagnosticRecord]
    configuration: Ref[Configuration | None] = field(default_factory=lambda: Ref(None))
    alternatives: list[Ref[Configuration]] = field(default_factory=list)

    def validate_fields(self) -> None:
        require(0 <= self.last_fit_start < len(self.steps), f"Invalid last_fit_start={self.last_fit_start}.")

    def to_object(self) -> FitSummary:
        return replace(super().to_object(), is_redacted=True)


class ReviewRecord(Record, tag="review"):
    object_type = Review

    threshold: float
    verdicts: dict[int, str]
    names: dict[int, str] = field(name="cluster_names")

    def validate_fields(self) -> None:
        require_choice(VERDICTS, *self.verdicts.values())


class AnalysisRecord(Record, tag="analysis"):
    """The last entry of a file. All row indices refer to the table as it was saved."""

    source: Ref[SourceRecord]
    row_identity: Ref[RowIdentityRecord | FeatureRowIdentityRecord]
    roles: dict[str, str]
    """As resolved, since a later version may suggest others."""
    preprocessing_diagnostics: list[DiagnosticRecord]
    is_fitted_on_other_data: bool
    extreme_value_rows: Annotated[np.ndarray, ArraySpec("e?", np.signedinteger)]
    held_out_rows: Annotated[np.ndarray, ArraySpec("h?", np.signedinteger)]
    unfitted_rows: Annotated[np.ndarray, ArraySpec("u?", np.signedinteger)]
    pipeline: Ref[FittedPipeline]
    fit: Ref[FitSummary]
    review: Ref[Review]
    column_fingerprints: dict[str, str] = field(default_factory=dict)
    """Of the columns that the outlier score reads and that are not features."""

    def validate_fields(self) -> None:
        pipeline, fit, review = self.pipeline.value, self.fit.value, self.review.value
        keyed_rows = self.row_identity.value.row_indices
        require_choice(options.COLUMN_ROLES, *self.roles.values())
        require_choice(range(len(pipeline.cluster_order)), *review.names)
        require(fit.steps[-1].model is pipeline.model, "The last step does not hold the final model.")
        for row_indices in (keyed_rows, self.extreme_value_rows, self.held_out_rows, self.unfitted_rows):
            require_indices(row_indices, self.source.value.row_count, "A list of rows")
        require(min(fit.settings.preprocessing.reference_rows, default=0) >= 0, "A reference row is negative.")
        require((np.diff(keyed_rows) > 0).all(), "row_indices is not ascending.")
        annotated_rows = [*review.verdicts, *fit.settings.preprocessing.excluded_rows]
        require(np.isin(annotated_rows, keyed_rows).all(), "A reviewed or excluded row has no key.")

    def check_dimensions(self, dimensions: Mapping[str, int]) -> None:
        """Raise `DecodeError` unless the file-wide array `dimensions` agree with the preprocessor."""
        preprocessor = self.pipeline.value.preprocessor
        feature_count = len(preprocessor.feature_names)
        input_count = feature_count if preprocessor.pca is None else dimensions["R"]
        require(dimensions["P"] == feature_count, f"P={dimensions['P']}; expected {feature_count}.")
        require(dimensions.get("R") == input_count, f"R={dimensions.get('R')}; expected {input_count}.")
        for step in self.fit.value.steps:
            require(step.model.centers.shape[1] == input_count, f"Expected {input_count} model inputs.")
