"""Fitting the preprocessor: selects the columns and rows, then learns the encoding, scaling and imputation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
from sargent.compute.blocks import to_slice_if_contiguous
from sargent.compute.progress import raise_if_cancelled, report_progress
from sargent.compute.sampling import sample_stratified_indices
from sargent.diagnostics import Diagnostic
from sargent.errors import InputError
from sargent.formatting import format_count, format_list
from sargent.preprocessing import messages
from sargent.preprocessing.data_checks import check_skewness
from sargent.preprocessing.encoder_selection import fit_encoders
from sargent.preprocessing.encoding import (
    MAX_CATEGORIES,
    ColumnEncoder,
    EncodedTable,
    count_observed_cells,
    get_column_slices,
    get_numeric_values,
)
from sargent.preprocessing.extreme_values import detect_extreme_values
from sargent.preprocessing.features import ROW_MASK_NAMES, Features, build_inclusion_mask, build_reference_mask
from sargent.preprocessing.options import MIN_REFERENCE_ROWS, PreprocessingOptions
from sargent.preprocessing.preprocessor import Preprocessor
from sargent.preprocessing.roles import collect_role_diagnostics, resolve_roles, suggest_roles
from sargent.preprocessing.transforms import add_imputer, fit_transforms
from sargent.tables.retyping import override_schema
from sargent.tables.table import Column, Table

_MAX_SKIPPED_FRACTION = 1 / 3
_MAX_MATRIX_CELLS = 1_000_000_000


@dataclass(frozen=True, eq=False)
class FeatureSelection:
    """The columns and rows to cluster, which no scaling, weighting or projection changes.

    The fields that `Features` shares are documented there.
    """

    table: Table
    roles: dict[str, str]
    encoders: tuple[ColumnEncoder, ...]
    row_indices: Indexes
    fit_mask: Mask
    extreme_value_mask: Mask
    imputed_mask: Mask
    held_out_mask: Mask
    min_observed_count: int
    diagnostics: tuple[Diagnostic, ...]

    def sample_fit_rows(self, sample_size: int) -> FeatureSelection:
        """Return a selection of at most `sample_size` of the rows in `fit_mask`, spread over the table."""
        indices = sample_stratified_indices(len(self.fit_mask), sample_size, self.fit_mask)
        return replace(self, **{name: getattr(self, name)[indices] for name in ("row_indices", *ROW_MASK_NAMES)})


def fit_preprocessor(table: Table, options: PreprocessingOptions, seed: int = 0) -> Features:
    """Fit a preprocessor to `table` and apply it.

    Rows outside the reference period, rows with an extreme value and the held-out rows that `seed` draws are
    transformed but not fitted.
    """
    return fit_features(select_features(table, options, seed), options)


def select_features(table: Table, options: PreprocessingOptions, seed: int) -> FeatureSelection:
    """Select the columns and the rows of `table`, and fit an encoder to each column."""
    report_progress("Preparing the columns")
    options.validate_against(table)
    table = override_schema(table, options.schema)
    roles = resolve_roles(table, options)
    columns = _select_feature_columns(table, roles, options.feature_order)
    row_indices, imputed_mask, min_observed_count, row_diagnostics = _select_rows(table, columns, options)
    reference_mask = build_reference_mask(table, options, row_indices)
    if options.reference_rows and (reference_count := np.count_nonzero(reference_mask)) < MIN_REFERENCE_ROWS:
        raise InputError(
            f"The reference period needs at least {MIN_REFERENCE_ROWS} usable rows, not {reference_count}."
        )
    extreme_value_mask = np.zeros_like(reference_mask)
    reference = slice(None) if reference_mask.all() else reference_mask
    extreme_value_mask[reference] = _build_extreme_value_mask(table, columns, row_indices[reference])
    held_out_mask = _sample_held_out_mask(reference_mask & ~extreme_value_mask, options.held_out_fraction, seed)
    fit_mask = reference_mask & ~(extreme_value_mask | held_out_mask)

    encoders = fit_encoders(table, columns, row_indices if fit_mask.all() else row_indices[fit_mask])
    if len(row_indices) * (feature_count := get_column_slices(encoders)[-1].stop) > _MAX_MATRIX_CELLS:
        size = f"{format_count(len(row_indices), 'row')} by {feature_count:,} features"
        raise InputError(f"{size} is over the limit of {_MAX_MATRIX_CELLS:,} values; use fewer columns.")
    diagnostics = collect_role_diagnostics(table, options) + row_diagnostics
    if len(extreme_rows := row_indices[extreme_value_mask]):
        diagnostics.append(messages.report_extreme_values(len(extreme_rows), extreme_rows[0] + 1))
    masks = fit_mask, extreme_value_mask, imputed_mask, held_out_mask
    return FeatureSelection(table, roles, encoders, row_indices, *masks, min_observed_count, tuple(diagnostics))


def fit_features(selection: FeatureSelection, options: PreprocessingOptions) -> Features:
    """Fit the scaling, imputation and projection of `options` to `selection`, and build its matrices."""
    report_progress("Preparing the columns")
    table, encoders = selection.table, selection.encoders
    row_indices, fit_mask = selection.row_indices, selection.fit_mask
    encoded_table = EncodedTable(table, encoders)
    use_imputer = options.missing == "impute" or bool(selection.imputed_mask.any())
    preprocessor, matrix, scaled_stds = fit_transforms(
        encoded_table, encoders, row_indices, fit_mask, options, use_imputer
    )
    fit_indices = row_indices if fit_mask.all() else row_indices[fit_mask]
    if options.missing is None and not use_imputer:
        preprocessor = add_imputer(preprocessor, encoded_table, fit_indices, new_rows_only=True)
    preprocessor = replace(preprocessor, min_observed_count=selection.min_observed_count)

    numeric_columns = [table.get_column(e.source_name) for e in encoders if e.is_numeric and not e.is_binary]
    diagnostics = (
        *selection.diagnostics,
        *_check_columns(preprocessor, options, scaled_stds),
        *check_skewness(numeric_columns, fit_indices, options.log),
    )
    matrices = matrix, preprocessor.project_to_model_space(matrix)
    masks = fit_mask, selection.extreme_value_mask, selection.imputed_mask, selection.held_out_mask
    return Features(table, options, selection.roles, preprocessor, row_indices, *matrices, *masks, diagnostics)


def _select_feature_columns(table: Table, roles: dict[str, str], feature_order: tuple[str, ...]) -> list[Column]:
    names = dict.fromkeys((*feature_order, *roles))
    columns = [table.get_column(name) for name in names if roles.get(name) == "feature"]
    if empty_names := [column.name for column in columns if column.missing_count == table.row_count]:
        raise InputError(f"{format_list(empty_names)} cannot be a feature, because every cell is missing.")
    if columns:
        return columns
    if any(suggestion.role == "feature" for suggestion in suggest_roles(table).values()):
        raise InputError("No column is a feature; choose at least one to cluster on.")
    advice = "check the separator and decimal mark, or choose text columns as features"
    raise InputError(f"{table.name} has no usable column of numbers or categories; {advice}.")


def _select_rows(
    table: Table, columns: list[Column], options: PreprocessingOptions
) -> tuple[Indexes, Mask, int, list[Diagnostic]]:
    """Return the rows to cluster, the mask of the incomplete ones, the least observed count, and diagnostics."""
    inclusion_mask = build_inclusion_mask(table, options)
    if not inclusion_mask.any():
        raise InputError("Every row is excluded, so there is nothing to cluster.")
    counts = count_observed_cells([(column, column.kind) for column in columns], table.row_count)
    min_count = {"skip": len(columns), "impute": 1, None: len(columns) // 2 + 1}[options.missing]
    if options.missing is None:
        included_counts = counts[inclusion_mask & (counts > 0)]
        if np.count_nonzero(included_counts < min_count) > _MAX_SKIPPED_FRACTION * len(included_counts):
            min_count = 1
    row_indices = np.flatnonzero(inclusion_mask & (counts >= min_count))
    incomplete_columns = sorted((c for c in columns if c.missing_count), key=lambda column: -column.missing_count)
    names = [column.name for column in incomplete_columns or columns]
    if not len(row_indices):
        raise InputError(f"Every row lacks {format_list(names, 'or')}; impute, or use fewer columns.")
    diagnostics = [messages.report_excluded_rows(len(options.excluded_rows))] if options.excluded_rows else []
    if (skipped_count := int(np.count_nonzero(inclusion_mask)) - len(row_indices)) and min_count == len(columns):
        diagnostics.append(messages.report_skipped_rows(skipped_count, names))
    elif skipped_count:
        diagnostics.append(messages.report_sparse_rows(skipped_count, min_count, len(columns)))
    imputed_mask = counts[row_indices] < len(columns)
    if imputed_mask.any():
        diagnostics.append(messages.report_imputed_rows(int(np.count_nonzero(imputed_mask)), names))
    raise_if_cancelled()
    return row_indices, imputed_mask, min_count, diagnostics


def _build_extreme_value_mask(table: Table, columns: list[Column], row_indices: Indexes) -> Mask:
    selection, suggestions = to_slice_if_contiguous(row_indices), suggest_roles(table)
    columns = [column for column in columns if column.kind != "text" and not suggestions[column.name].is_category]
    # A generator, so that only one column is copied at a time.
    values = (get_numeric_values(column, column.kind)[selection] for column in columns)
    mask = detect_extreme_values(values, len(row_indices))
    # In a wide table most rows may have an extreme value, which is then a property of the table.
    return mask if np.count_nonzero(mask) <= len(row_indices) / 4 else np.zeros_like(mask)


def _sample_held_out_mask(eligible_mask: Mask, held_out_fraction: float, seed: int) -> Mask:
    held_out_mask = np.zeros_like(eligible_mask)
    if held_out_fraction > 0:
        indices = np.flatnonzero(eligible_mask)
        count = min(round(held_out_fraction * len(indices)), len(indices) - 1)
        held_out_mask[np.random.default_rng(seed).choice(indices, count, replace=False, shuffle=False)] = True
    return held_out_mask


def _check_columns(
    preprocessor: Preprocessor, options: PreprocessingOptions, scaled_stds: Floats
) -> Iterator[Diagnostic]:
    names = preprocessor.source_names
    if options.log:
        yield messages.report_logged_columns([names[j] for j in np.flatnonzero(preprocessor.log_mask)])
    if truncated := [encoder.source_name for encoder in preprocessor.encoders if not encoder.has_all_categories]:
        yield messages.report_truncated_categories(truncated, MAX_CATEGORIES)
    if dates := [
        encoder.source_name for encoder in preprocessor.encoders if encoder.kind == "date" and not encoder.period
    ]:
        yield messages.report_date_features(dates)
    if cyclic := [encoder.source_name for encoder in preprocessor.encoders if encoder.period]:
        yield messages.report_cyclic_columns(cyclic)
    for encoder in preprocessor.encoders if options.scale != "none" else ():
        if encoder.scale_group != encoder.source_name:
            yield messages.report_coordinate_pair([encoder.scale_group, encoder.source_name])
    variances = scaled_stds[scaled_stds > 0] ** 2
    if len(variances) > 1 and variances.sum() > 0 and options.scale not in ("standard", "auto"):
        fraction = float(variances.max() / variances.sum())
        if fraction > max(0.5, 9 * (1 - fraction) / (len(variances) - 1)):
            yield messages.report_dominant_column(names[scaled_stds.argmax()], fraction)
    if (pca := preprocessor.pca) is None:
        return
    if options.weights not in (None, "equal") and not pca.used_mask.all():
        used_names = set(np.array(preprocessor.source_names)[pca.used_mask])
        if unrelated := [name for name in dict.fromkeys(preprocessor.source_names) if name not in used_names]:
            yield messages.report_unweighted_columns(unrelated, options.weights == "numbers")
    if options.component_count == len(ratios := pca.explained_variance_ratio):
        yield messages.report_principal_components(len(ratios), float(ratios.sum()))
