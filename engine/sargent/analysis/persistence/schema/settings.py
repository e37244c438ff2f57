"""Records of the settings of a run."""

from dataclasses import replace
from typing import Annotated, Self

import numpy as np
from msgspec import field

from sargent import options
from sargent.analysis.persistence.records import ArraySpec, DecodeError, Record, Ref, require_choice
from sargent.analysis.settings import Settings
from sargent.errors import InputError
from sargent.model_selection.selection import Configuration
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.schema import NO_OVERRIDES, SchemaOverrides


class PreprocessingOptionsRecord(Record, tag="preprocessing-options"):
    object_type = PreprocessingOptions

    roles: dict[str, str]
    scale: str
    log: bool = field(name="log_transform")
    missing: str | None
    component_count: int | None
    excluded_rows: Annotated[np.ndarray, ArraySpec("n?", np.signedinteger)]
    held_out_fraction: float
    feature_order: tuple[str, ...]
    schema: Ref[SchemaOverrides] = field(default_factory=lambda: Ref(NO_OVERRIDES))
    use_categories: bool = True
    reference_rows: Annotated[np.ndarray, ArraySpec("r?", np.signedinteger)] = field(
        default_factory=lambda: np.empty(0, int)
    )
    weights: str | None = None

    def validate_fields(self) -> None:
        require_choice(options.COLUMN_ROLES, *self.roles.values())
        require_choice(options.SCALING_METHODS, self.scale)
        require_choice((None, *options.COLUMN_WEIGHTS), self.weights)
        require_choice((None, *options.MISSING_VALUE_STRATEGIES), self.missing)

    def to_object(self) -> PreprocessingOptions:
        excluded_rows, reference_rows = frozenset(self.excluded_rows.tolist()), frozenset(self.reference_rows.tolist())
        return replace(super().to_object(), excluded_rows=excluded_rows, reference_rows=reference_rows)


class MethodParametersRecord(Record, tag="method-parameters"):
    values: dict[str, str | int | float | tuple[int, int]]
    """By the name of the parameter's flag."""


class SettingsRecord(Record, tag="settings"):
    object_type = Settings

    preprocessing: Ref[PreprocessingOptions]
    method: str
    k: int | None
    seed: int
    parameters: Ref[MethodParametersRecord]

    @classmethod
    def from_object(cls, value: Settings) -> Self:
        parameters = MethodParametersRecord(dict(value.parameters))
        return cls(Ref(value.preprocessing), value.method, value.k, value.seed, Ref(parameters))

    def to_object(self) -> Settings:
        try:
            settings = Settings(self.preprocessing.value, self.method, self.k, self.seed, self.parameters.value.values)
            settings.build_method()
        except InputError as error:
            raise DecodeError(str(error)) from error
        return settings


class ConfigurationRecord(Record, tag="configuration"):
    object_type = Configuration

    method: str
    parameters: dict[str, str | int | float | tuple[int, int]]
    k: int
    scale: str
    log: bool = field(name="log_transform")
    weights: str | None
    component_count: int | None
    title: str

    def validate_fields(self) -> None:
        require_choice(options.SCALING_METHODS, self.scale)
        require_choice((None, *options.COLUMN_WEIGHTS), self.weights)
        try:
            Settings(method=self.method, parameters=self.parameters).build_method()
        except InputError as error:
            raise DecodeError(str(error)) from error
