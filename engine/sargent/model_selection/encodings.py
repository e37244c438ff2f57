"""The encodings of a sample that the search compares."""

import re
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.cluster.method import Method
from sargent.compute.sampling import sample_indices
from sargent.model_selection.distribution_tests import dequantize_columns, has_two_heavy_tails
from sargent.model_selection.thresholds import THRESHOLDS
from sargent.preprocessing.encoding import EncodedTable, get_column_slices
from sargent.preprocessing.features import Features
from sargent.preprocessing.options import PreprocessingOptions
from sargent.preprocessing.preprocessor import Preprocessor
from sargent.preprocessing.relevance import build_category_mask, compute_column_weights
from sargent.preprocessing.scale_constraints import build_free_scale_mask
from sargent.preprocessing.scaling import select_log_units
from sargent.preprocessing.transforms import fit_transforms


@dataclass(frozen=True, eq=False)
class Encoding:
    """A sample under one set of preprocessing options. Its rows are shuffled, so any prefix is a sample too."""

    options: PreprocessingOptions
    X: Floats
    """The rows as a method would see them."""
    numbers: Floats
    """The columns in which gaps are sought: no categories, since any two of their values have a gap."""
    category_count: int = 0


@dataclass(frozen=True, eq=False)
class Encodings:
    """Both lists hold the same rows. They hold the user's own encoding alone if the scaling is fixed."""

    geometric: list[Encoding]
    """Linear and with equal weights, so that shapes and gaps are kept."""
    weighted: list[Encoding]
    """With logarithms and relevance weights, for rows without clear gaps. The last is the one to fit."""
    are_coordinates: bool = False
    """Whether the columns of the geometric encodings seem to share a unit."""
    robust: Encoding | None = None
    """Scaled by the quartiles, if most columns have heavy tails on both sides."""

    @property
    def category_count(self) -> int:
        return self.weighted[-1].category_count


def draw_sample_indices(shape: tuple[int, ...], seed: int, mask: Mask | None = None) -> Indexes:
    """Draw the shuffled rows of the search from a matrix of `shape`, within `mask`. Their number is bounded."""
    row_count, column_count = shape
    size = int(np.clip(THRESHOLDS.sample_cells // column_count, THRESHOLDS.sample_rows // 10, THRESHOLDS.sample_rows))
    return sample_indices(row_count, size, np.random.default_rng(seed), mask)


def build_encodings(features: Features, matrix_indices: Indexes, method: Method) -> Encodings:
    """Encode the matrix rows `matrix_indices` in each way that `features.options` and `method` leave open."""
    encoder, requested = _SampleEncoder(features, matrix_indices), features.options
    # A published procedure and the monitor of a reference period both expect linear, unweighted columns.
    is_scale_fixed = requested.scale != "auto" or method.is_reference_procedure or bool(requested.reference_rows)
    # Weights and rotations would change what the other distances measure, and a grid needs every column.
    is_euclidean = method.get_distance(features.model_matrix.shape[1]).name == "euclidean"
    can_reduce = is_euclidean and (method.is_automatic or not is_scale_fixed)

    def select_weights(*modes: str) -> str | None:
        """Return the first of `modes` that has an effect, and leaves in every column that the user named."""
        for mode in modes if is_euclidean and not is_scale_fixed and not requested.weights else ():
            weights = encoder.compute_weights(mode)
            if weights.min() < 1 and all(
                requested.roles.get(name) != "feature" for name in encoder.sources[weights == 0]
            ):
                return mode
        return requested.weights

    weights = select_weights("relevance")
    is_wide = can_reduce and encoder.count_dimensions(weights) > THRESHOLDS.component_count
    component_count = requested.component_count or (THRESHOLDS.component_count if is_wide else None)
    if is_scale_fixed:
        own = encoder.encode_sample(requested)
        is_reduced = component_count != requested.component_count
        reduced = encoder.encode_sample(replace(requested, component_count=component_count)) if is_reduced else own
        return Encodings([own], [reduced])

    related_mask = encoder.compute_weights("related") > 0
    has_few_categories = 0 < encoder.count_categories(related_mask) <= (related_mask & ~encoder.category_mask).sum()
    selection = select_weights("numbers", "related") if has_few_categories else select_weights("related")
    std_ratio = encoder.compute_std_ratio(selection)
    are_coordinates = encoder.may_share_unit(selection) and std_ratio < THRESHOLDS.max_std_ratio
    # If the deviations are nearly equal, scaling changes nothing.
    scales = ("standard", "none") if are_coordinates and std_ratio > 1.05 else ("standard",)
    geometric = [encoder.encode_sample(replace(requested, scale=scale, weights=selection)) for scale in scales]
    log = requested.log or bool(select_log_units(encoder.table, encoder.row_indices).any())
    options = replace(requested, log=log, weights=weights, component_count=component_count)
    weighted = [encoder.encode_sample(replace(options, scale=scale)) for scale in ("standard", "minmax")]
    robust = None
    if method.is_automatic and not weighted[-1].category_count and has_two_heavy_tails(geometric[0].numbers):
        robust = encoder.encode_sample(replace(requested, scale="robust", weights=selection))
    return Encodings(geometric, weighted, are_coordinates, robust)


class _SampleEncoder:
    """Refits the numeric stages of the preprocessor to a sample, with the columns and encoders of `features`."""

    def __init__(self, features: Features, matrix_indices: Indexes) -> None:
        self._features, self._order = features, matrix_indices.argsort().argsort()
        self._use_imputer = bool(features.imputed_mask[matrix_indices].any())
        self.table = EncodedTable(features.table, features.preprocessor.encoders)
        self.row_indices = features.row_indices[np.sort(matrix_indices)]
        self.sources = np.array(features.preprocessor.source_names)
        self.category_mask = build_category_mask(self.table.encoders)
        self.compute_weights = cache(partial(compute_column_weights, self.table, self.row_indices))

    def encode_sample(self, options: PreprocessingOptions) -> Encoding:
        rows, fit_mask = self.row_indices, np.ones(len(self.row_indices), bool)
        preprocessor, matrix, _ = fit_transforms(
            self.table, tuple(self.table.encoders), rows, fit_mask, options, self._use_imputer
        )
        matrix, used_mask = matrix[self._order], self.compute_weights(options.weights) > 0
        X, category_count = preprocessor.project_to_model_space(matrix), self.count_categories(used_mask)
        is_user_reduced = self._features.options.component_count is not None and not category_count
        jittered = _dequantize_angles(preprocessor, matrix)
        numbers = X if is_user_reduced else np.ascontiguousarray(jittered[:, used_mask & ~self.category_mask])
        return Encoding(options, X, numbers, category_count)

    def count_categories(self, used_mask: Mask) -> int:
        return len(set(self.sources[used_mask & self.category_mask]))

    def count_dimensions(self, weights: str | None) -> int:
        used_mask = self.compute_weights(weights) > 0
        # The indicators of a category sum to 1, which removes one dimension.
        return int(used_mask.sum()) - len(set(self.sources[used_mask & self.table.indicator_mask]))

    def compute_std_ratio(self, weights: str | None) -> float:
        stds = self._features.preprocessor.scaler.scales[self.compute_weights(weights) > 0]
        return float(stds.max()) / float(stds.min())

    def may_share_unit(self, weights: str | None) -> bool:
        """Return whether the columns have one unit, or names like x, y or band 1, band 2."""
        used_mask = self.compute_weights(weights) > 0
        names = set(self.sources[used_mask])
        units = {column.schema.unit for column, _ in self.table.columns if column.name in names}
        stems = {re.sub(r"[\W\d_]", "", name) for name in names}
        are_alike = len(units) == 1 and (all(units) or len(stems) == 1 or all(len(stem) <= 1 for stem in stems))
        return bool(are_alike and build_free_scale_mask(self.table.encoders)[used_mask].all())


def _dequantize_angles(preprocessor: Preprocessor, matrix: Floats) -> Floats:
    """Jitter each cyclic column on and across its circle, since sine and cosine hide the step of compass points."""
    encoders = preprocessor.encoders
    pairs = [columns for encoder, columns in zip(encoders, get_column_slices(encoders), strict=True) if encoder.period]
    if not pairs:
        return matrix
    points = preprocessor.unscale_points(matrix)
    angles = np.column_stack([np.arctan2(*points[:, columns].T) for columns in pairs]).round(9)
    # An arc of no thickness would be cut into straight pieces, with a valley at each bend.
    radii = np.random.default_rng(0).normal(1, 0.1, (len(points), 1))
    for columns, jittered in zip(pairs, dequantize_columns(angles, 0).T, strict=True):
        points[:, columns] = np.column_stack([np.sin(jittered), np.cos(jittered)]) * radii
    return preprocessor.scale_points(points)
