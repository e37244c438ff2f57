"""Records of the cell model and of the checker that applies it to a table."""

from typing import Annotated

import numpy as np

from sargent.analysis.inspection.checked_columns import MAX_PREDICTOR_CATEGORIES, CategoryLevels, CheckedColumns
from sargent.analysis.inspection.checker import TableChecker
from sargent.analysis.persistence.records import ArraySpec, Record, Ref, require, require_indices
from sargent.outliers.cells.model import CellModel
from sargent.outliers.cells.parameters import (
    RESIDUAL_BIN_COUNT,
    BasisFunctions,
    BlockParameters,
    ColumnProfiles,
    Conditionals,
    Regressions,
)
from sargent.outliers.detector import OutlierDetector
from sargent.outliers.model import OutlierModel

_FLOATS, _MASK = ArraySpec("c", np.float64), ArraySpec("c", np.bool_)


class ColumnProfilesRecord(Record, tag="column-profiles"):
    object_type = ColumnProfiles

    centers: Annotated[np.ndarray, _FLOATS]
    widths: Annotated[np.ndarray, _FLOATS]
    log_offsets: Annotated[np.ndarray, _FLOATS]
    is_skewed: Annotated[np.ndarray, _MASK]
    bounds: Annotated[np.ndarray, ArraySpec("c 2", np.float64)]
    point_masses: Annotated[np.ndarray, _FLOATS]
    resolutions: Annotated[np.ndarray, _FLOATS]
    grid_factors: Annotated[np.ndarray, _FLOATS]
    is_nonnegative: Annotated[np.ndarray, _MASK]
    is_zero_rare: Annotated[np.ndarray, _MASK]
    are_codes_rare: Annotated[np.ndarray, _MASK]


class BasisFunctionsRecord(Record, tag="basis-functions"):
    object_type = BasisFunctions

    inputs: Annotated[np.ndarray, ArraySpec("f?", np.int64)]
    lows: Annotated[np.ndarray, ArraySpec("f?", np.float64)]
    highs: Annotated[np.ndarray, ArraySpec("f?", np.float64)]
    means: Annotated[np.ndarray, ArraySpec("f?", np.float64)]


class RegressionsRecord(Record, tag="regressions"):
    object_type = Regressions

    intercepts: Annotated[np.ndarray, _FLOATS]
    terms: Annotated[np.ndarray, ArraySpec("c t?", np.int64)]
    coefficients: Annotated[np.ndarray, ArraySpec("c t?", np.float64)]


class ConditionalsRecord(Record, tag="conditionals"):
    object_type = Conditionals

    is_modelled: Annotated[np.ndarray, _MASK]
    uses_log: Annotated[np.ndarray, _MASK]
    term_errors: Annotated[np.ndarray, ArraySpec("c t?", np.float64)]
    effect_columns: Annotated[np.ndarray, ArraySpec("c", np.int64)]
    effects: Annotated[np.ndarray, ArraySpec("c l", np.float64)]
    effect_errors: Annotated[np.ndarray, _FLOATS]
    degrees_of_freedom: Annotated[np.ndarray, _FLOATS]
    min_scales: Annotated[np.ndarray, _FLOATS]
    marginal_medians: Annotated[np.ndarray, _FLOATS]
    marginal_widths: Annotated[np.ndarray, _FLOATS]
    subgroup_densities: Annotated[np.ndarray, ArraySpec(f"c {RESIDUAL_BIN_COUNT}", np.float64)]


class CellBlockRecord(Record, tag="cell-block"):
    object_type = BlockParameters

    profiles: Ref[ColumnProfiles]
    basis: Ref[BasisFunctions]
    locations: Ref[Regressions]
    log_scales: Ref[Regressions]
    conditionals: Ref[Conditionals]

    def validate_fields(self) -> None:
        conditionals, column_count = self.conditionals.value, len(self.profiles.value.centers)
        require(conditionals.term_errors.shape == self.locations.value.terms.shape, "Expected one error per term.")
        for regressions in (self.locations.value, self.log_scales.value):
            require(len(regressions.terms) == column_count, f"Expected {column_count} regressions.")
            require_indices(regressions.terms + 1, len(self.basis.value.inputs) + 1, "terms")


class CellModelRecord(Record, tag="cell-model"):
    object_type = CellModel

    blocks: list[Ref[BlockParameters]]


class OutlierDetectorRecord(Record, tag="outlier-detector"):
    object_type = OutlierDetector

    cluster_model: Ref[OutlierModel]
    cell_model: Ref[CellModel]
    evidence_threshold: float
    distance_threshold: float


class CategoryLevelsRecord(Record, tag="category-levels"):
    object_type = CategoryLevels

    column_name: str
    names: list[str]
    frequent_count: int


class CheckedColumnsRecord(Record, tag="checked-columns"):
    object_type = CheckedColumns

    number_names: list[str]
    categories: list[Ref[CategoryLevels]]


class CheckerRecord(Record, tag="checker"):
    object_type = TableChecker

    detector: Ref[OutlierDetector]
    columns: Ref[CheckedColumns]

    def validate_fields(self) -> None:
        model, columns = self.detector.value.cell_model, self.columns.value
        category_count = min(len(columns.categories), MAX_PREDICTOR_CATEGORIES)
        require(not model.blocks or model.number_count == len(columns.number_names), "Expected one name per column.")
        for block in model.blocks:
            require_indices(block.basis.inputs, 2 * len(block.profiles.centers) + category_count, "inputs")
            require_indices(block.conditionals.effect_columns + 1, category_count + 1, "effect_columns")
