"""The fitted transform from table columns to the feature matrix."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.blocks import build_matrix_in_chunks
from sargent.preprocessing.encoding import ColumnEncoder, EncodedTable, expand_to_features, get_column_slices
from sargent.preprocessing.imputation import Imputer
from sargent.preprocessing.pca import PrincipalComponents
from sargent.preprocessing.scaling import Scaler


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """Encoding, scaling, imputation and PCA, in that order."""

    encoders: tuple[ColumnEncoder, ...]
    scaler: Scaler
    imputer: Imputer | None = None
    """None leaves out the rows with a missing value."""
    pca: PrincipalComponents | None = None
    min_observed_count: int = 1
    """With an imputer, a row is left out if fewer source columns than this have a value."""
    imputes_new_rows_only: bool = False
    """Whether the fitted table needed no imputation, and the user asked for none."""

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        """The name of each source column, in the order of `encoders`."""
        return tuple(encoder.source_name for encoder in self.encoders)

    @cached_property
    def column_slices(self) -> tuple[slice, ...]:
        """The matrix columns of each source column."""
        return get_column_slices(self.encoders)

    @cached_property
    def numeric_mask(self) -> Mask:
        """The matrix columns that are a source value, and not an indicator, sine or cosine."""
        return expand_to_features(self.encoders, [encoder.is_numeric for encoder in self.encoders])

    @cached_property
    def feature_names(self) -> tuple[str, ...]:
        """The name of each matrix column; an indicator reads "island = Dream"."""
        return tuple(name for encoder in self.encoders for name in encoder.feature_names)

    @cached_property
    def source_names(self) -> tuple[str, ...]:
        """The table column of each matrix column."""
        return tuple(encoder.source_name for encoder in self.encoders for _ in encoder.feature_names)

    @cached_property
    def indicator_mask(self) -> Mask:
        """The matrix columns that encode a category, and are 0 or 1 before scaling."""
        return expand_to_features(self.encoders, [encoder.is_categorical for encoder in self.encoders])

    @property
    def log_mask(self) -> Mask:
        return self.scaler.log_units > 0

    def format_feature_formula(self, feature_index: int) -> str:
        """Return the text of g, where the matrix column is (g(value) − offset) / scale."""
        name, unit = self.feature_names[feature_index], self.scaler.log_units[feature_index]
        if unit == 0:
            return name
        return f"ln(1 + {name})" if unit == 1 else f"ln(1 + {name} / {unit:g})"

    def unscale_points(self, scaled_points: Floats) -> Floats:
        """Convert points of shape (..., n_features) to the source units."""
        return self.scaler.inverse_transform(np.asarray(scaled_points, dtype=float))

    def scale_points(self, points: Floats) -> Floats:
        """Scale points of shape (..., n_features) that are in the source units."""
        return self.scaler.transform(np.asarray(points, dtype=float))

    def decode_points(self, points: Floats) -> Floats:
        """Convert unscaled points of shape (..., n_features) to shape (..., n_source_columns).

        Each entry is the number, the angle, or the index of the commonest of the encoder's `categories`.
        """
        # Unscaling leaves a rounding error such as −3e−18 where a mean is zero.
        points = np.where(np.abs(points) < 1e-12 * np.abs(self.scaler.offsets), 0.0, points)
        pairs = zip(self.encoders, self.column_slices, strict=True)
        return np.stack([encoder.decode_block(points[..., columns]) for encoder, columns in pairs], axis=-1)

    def project_to_model_space(self, scaled_points: Floats) -> Floats:
        """Apply the PCA, if there is one."""
        return scaled_points if self.pca is None else self.pca.transform(scaled_points)

    def reconstruct_from_model_space(self, model_points: Floats) -> Floats:
        """Invert the PCA, if there is one."""
        return model_points if self.pca is None else self.pca.inverse_transform(model_points)

    def build_matrix(self, encoded_table: EncodedTable, row_indices: Indexes) -> Floats:
        """Scale and impute the ascending table rows `row_indices`, to shape (len(row_indices), n_features)."""

        def transform_chunk(start: int, stop: int) -> Floats:
            X = self.scaler.transform(encoded_table.encode_block(row_indices[start:stop]).T)
            if self.imputer is not None and (incomplete_mask := np.isnan(X).any(axis=1)).any():
                X[incomplete_mask] = self.imputer.impute_missing(X[incomplete_mask])
            return X

        return build_matrix_in_chunks(transform_chunk, len(row_indices), encoded_table.feature_count)
