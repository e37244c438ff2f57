"""Records of the outlier model and its explainer."""

from typing import Annotated

import numpy as np
from msgspec import field

from sargent.analysis.inspection.explanations import Explainer
from sargent.analysis.persistence.records import ArraySpec, Record, Ref, require, require_indices
from sargent.outliers.column_transform import ColumnTransform
from sargent.outliers.gaussian_components import GaussianComponents
from sargent.outliers.global_detectors import GlobalDetectors
from sargent.outliers.model import OutlierModel
from sargent.outliers.sketch import RowSketch


class ColumnTransformRecord(Record, tag="column-transform"):
    object_type = ColumnTransform

    centers: Annotated[np.ndarray, ArraySpec("Q")]
    scales: Annotated[np.ndarray, ArraySpec("Q")]
    log_columns: Annotated[np.ndarray, ArraySpec("b?", np.integer)]
    log_origins: Annotated[np.ndarray, ArraySpec("b?")]
    tail_lengths: Annotated[np.ndarray, ArraySpec("b?")]
    log_strengths: Annotated[np.ndarray, ArraySpec("b?")]
    extrapolation_thresholds: Annotated[np.ndarray, ArraySpec("b?")] = field(name="log_limits")

    def validate_fields(self) -> None:
        require_indices(self.log_columns, len(self.centers), "log_columns")


class GaussianComponentsRecord(Record, tag="gaussian-components"):
    object_type = GaussianComponents

    means: Annotated[np.ndarray, ArraySpec("e Q")]
    scales: Annotated[np.ndarray, ArraySpec("e Q")] = field(name="stds")
    axes: Annotated[np.ndarray, ArraySpec("e a? Q")]
    precision_eigenvalue_offsets: Annotated[np.ndarray, ArraySpec("e a?")]
    thresholds: Annotated[np.ndarray, ArraySpec("e 2")]


class GlobalDetectorsRecord(Record, tag="global-detectors"):
    object_type = GlobalDetectors

    negative_log_density: Annotated[np.ndarray, ArraySpec("Q 65")]
    principal_axes: Annotated[np.ndarray, ArraySpec("a? Q")] = field(name="axes")
    axis_medians: Annotated[np.ndarray, ArraySpec("a?")]
    axis_weights: Annotated[np.ndarray, ArraySpec("a?")]
    landmarks: Annotated[np.ndarray, ArraySpec("p s a?")]
    robust_component: Ref[GaussianComponents] = field(name="core")
    is_component_saturated: bool = field(name="is_core_saturated", default=False)


class RowSketchRecord(Record, tag="row-sketch"):
    object_type = RowSketch

    means: Annotated[np.ndarray, ArraySpec("P", np.float64)]
    scales: Annotated[np.ndarray, ArraySpec("P", np.float64)]
    axes: Annotated[np.ndarray, ArraySpec("a? P", np.float32)]


class OutlierModelRecord(Record, tag="outlier-model"):
    object_type = OutlierModel

    column_transform: Ref[ColumnTransform] = field(name="transform")
    components: Ref[GaussianComponents]
    early_stop_distance: float
    global_detectors: Ref[GlobalDetectors] = field(name="detectors")
    score_medians: Annotated[np.ndarray, ArraySpec("5")]
    score_scales: Annotated[np.ndarray, ArraySpec("5")] = field(name="score_ranges")
    sketch: Ref[RowSketch | None] = field(default_factory=lambda: Ref(None))
    log_scaling: Annotated[np.ndarray | None, ArraySpec("2 P")] = None


class ExplainerRecord(Record, tag="explainer"):
    object_type = Explainer

    outlier_model: Ref[OutlierModel]
    ranges: Annotated[np.ndarray, ArraySpec("3 c P")] = field(name="quantiles")
    component_clusters: Annotated[np.ndarray, ArraySpec("e", np.integer)]

    def validate_fields(self) -> None:
        component_count = len(self.outlier_model.value.components.means)
        model = self.outlier_model.value
        input_count = self.ranges.shape[2] if model.sketch is None else len(model.sketch.axes) + 2
        require(len(model.column_transform.centers) == input_count, f"Expected {input_count} cluster model inputs.")
        require(len(self.component_clusters) == component_count, "Expected one cluster per component.")
        require_indices(self.component_clusters, self.ranges.shape[1], "component_clusters")
