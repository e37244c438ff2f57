"""Records of the fitted preprocessing."""

import math
import re
from typing import Annotated, Literal

import numpy as np
from msgspec import field

from sargent.analysis.persistence.records import ArraySpec, Record, Ref, require
from sargent.preprocessing.encoding import ColumnEncoder
from sargent.preprocessing.imputation import Imputer
from sargent.preprocessing.pca import PrincipalComponents
from sargent.preprocessing.preprocessor import Preprocessor
from sargent.preprocessing.scaling import Scaler


class ColumnEncoderRecord(Record, tag="column-encoder"):
    object_type = ColumnEncoder

    source_name: str = field(name="column_name")
    kind: Literal["number", "text", "date"]
    categories: tuple[str, ...]
    has_all_categories: bool
    period: float = 0.0
    origin: float = 0.0
    is_binary: bool = False
    coordinate_pair: str = ""
    unit_length: float = 1.0

    def validate_fields(self) -> None:
        require(0 <= self.period < math.inf and math.isfinite(self.origin), "Expected a finite period and origin.")
        if self.kind != "text":
            require(
                all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", code) for code in self.categories), "Expected numeric codes."
            )


class ScalerRecord(Record, tag="scaler"):
    object_type = Scaler

    offsets: Annotated[np.ndarray, ArraySpec("P")]
    scales: Annotated[np.ndarray, ArraySpec("P")]
    log_units: Annotated[np.ndarray, ArraySpec("P")]


class ImputerRecord(Record, tag="imputer"):
    object_type = Imputer

    centroids: Annotated[np.ndarray, ArraySpec("a P")]
    column_stds: Annotated[np.ndarray, ArraySpec("P")] = field(name="stds")
    lower_bounds: Annotated[np.ndarray, ArraySpec("P")]
    upper_bounds: Annotated[np.ndarray, ArraySpec("P")]
    precision: Annotated[np.ndarray | None, ArraySpec("P P")]


class PcaRecord(Record, tag="pca"):
    object_type = PrincipalComponents

    mean: Annotated[np.ndarray, ArraySpec("P")]
    axes: Annotated[np.ndarray, ArraySpec("P R")] = field(name="components")
    explained_variance_ratio: Annotated[np.ndarray, ArraySpec("R")]


class PreprocessorRecord(Record, tag="preprocessor"):
    object_type = Preprocessor

    encoders: list[Ref[ColumnEncoder]]
    scaler: Ref[Scaler]
    imputer: Ref[Imputer | None]
    pca: Ref[PrincipalComponents | None]
    min_observed_count: int = 1
    imputes_new_rows_only: bool = False
