"""Saving an analysis, and reopening it without fitting again."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sargent.analysis import messages
from sargent.analysis.persistence.files import read_analysis, write_analysis
from sargent.analysis.persistence.records import Ref, unwrap_value, wrap_value
from sargent.analysis.persistence.row_hashes import hash_features
from sargent.analysis.persistence.row_identity import RowIdentityRecord, RowMatcher
from sargent.analysis.persistence.schema.analysis import AnalysisRecord
from sargent.analysis.persistence.source import SourceMissing, SourceRecord, stores_table
from sargent.analysis.result import FitSummary, Result, compute_fit_silhouette
from sargent.analysis.review import VERDICTS, Review
from sargent.analysis.scoring import FittedPipeline, score_rows
from sargent.arrays import Indexes, Mask
from sargent.cluster.history import drop_start_steps, redact_history
from sargent.compute.progress import report_progress
from sargent.diagnostics import Diagnostic, get_messages
from sargent.errors import InputError
from sargent.preprocessing.features import Features, build_reference_mask, transform_table
from sargent.preprocessing.roles import find_column_with_role
from sargent.tables.output.paths import check_output_path
from sargent.tables.reading import is_source_unchanged, read_table
from sargent.tables.retyping import get_fitted_schemas, restore_types
from sargent.tables.table import Table
from sargent.tables.writing import write_table

__all__ = ["SourceMissing", "SourceUnavailableError", "open_analysis", "save_analysis", "stores_table"]


class SourceUnavailableError(InputError):
    """The source file was deleted or changed after it was read; save with ``embed_table=True``."""


def is_source_available(table: Table) -> bool:
    """Return whether the file of `table`, if it has one, still holds what was read. Reads the whole file."""
    try:
        return is_source_unchanged(table)
    except InputError:
        return False


def save_analysis(
    path: Path | str, result: Result, review: Review | None = None, embed_table: bool = False, keep_table: bool = True
) -> list[Diagnostic]:
    """Write an analysis to a `.sargent` file.

    Parameters
    ----------
    path : Path or str
    result : Result
    review : Review, optional
    embed_table : bool
        Store every cell in the file, which then opens without its source.
    keep_table : bool
        Write a data frame or array, which has no file to refer to, to `path` + ".parquet". If false,
        `open_analysis` needs the data as its `source`.

    Returns
    -------
    diagnostics : list of Diagnostic
        One if a Parquet file was written.

    Raises
    ------
    SourceUnavailableError
        If the source file was deleted or changed, and `embed_table` is false.
    """
    path, table, diagnostics = Path(path), result.table, []
    check_output_path(path, table.path)
    report_progress("Saving")
    if not embed_table and not is_source_available(table):
        raise SourceUnavailableError(
            f"{table.name} was deleted or changed after it was read, so the analysis can only be saved "
            "with a copy of the table."
        )
    if table.is_converted and keep_table and not embed_table:
        write_table(table_path := Path(f"{path}.parquet"), table, {})
        table = _read_with_types(table_path, table)
        if not _has_analyzed_features(table, result):
            raise SourceUnavailableError(f"{table.name} does not preserve the features; pass embed_table=True.")
        diagnostics.append(messages.report_written_table(table.name, path.name))
    write_analysis(path, _make_record(path, result, review or Review(), table, embed_table))
    return diagnostics


def save_after_overwrite(path: Path, result: Result, review: Review) -> list[Diagnostic]:
    """Save an analysis whose source file was just replaced by its own export.

    The saved file refers to the new source if that has the same features in the same rows. Otherwise it
    embeds the original table, and a diagnostic is returned.
    """
    table = result.table
    check_output_path(path, table.path)
    try:
        new_table = table if table.path is None else _read_with_types(table.path, table)
    except InputError:
        new_table = None
    if new_table is not None and _has_analyzed_features(new_table, result):
        write_analysis(path, _make_record(path, result, review, new_table, embed_table=False))
        return []
    write_analysis(path, _make_record(path, result, review, table, embed_table=True))
    return [messages.report_embedded_table(table.name, path.name)]


def _read_with_types(path: Path, typed_table: Table) -> Table:
    return restore_types(read_table(path), get_fitted_schemas(typed_table), typed_table.overrides)


def _has_analyzed_features(table: Table, result: Result) -> bool:
    preprocessor = result.features.preprocessor
    try:
        return np.array_equal(hash_features(table, preprocessor), hash_features(result.table, preprocessor))
    except InputError:
        return False


def redact_fit(result: Result) -> FitSummary:
    """Return `result.fit` with steps from which no source row can be recovered."""
    fit = result.fit
    # Rounding again would move the centers further, and a reopened table may have other rows.
    if fit.is_redacted:
        return fit
    fits = drop_start_steps(fit.steps[: fit.last_fit_start]), drop_start_steps(fit.steps[fit.last_fit_start : -1])
    steps = redact_history(fits, result.model, result.features.model_matrix, np.flatnonzero(result.fit_mask))
    return replace(fit, steps=(*steps, fit.steps[-1]), last_fit_start=len(fits[0]), is_redacted=True)


def _make_record(path: Path, result: Result, review: Review, table: Table, embed_table: bool) -> AnalysisRecord:
    features = result.features
    # A key confirms a guess at its row, so the many rows that are held out or outside the reference period get none.
    needs_key = np.zeros(table.row_count, dtype=bool)
    needs_key[features.row_indices[features.extreme_value_mask | (features.fit_mask & ~result.fit_mask)]] = True
    needs_key[[*review.verdicts, *features.options.excluded_rows]] = True
    column_names = {column.name for column in table.columns}
    roles = {name: role for name, role in features.roles.items() if name in column_names}
    identity = RowIdentityRecord.from_table(
        table,
        hash_features(table, features.preprocessor),
        np.flatnonzero(needs_key),
        find_column_with_role(table, roles, "name"),
    )
    cluster_names = {cluster: name for cluster, name in review.names.items() if cluster < result.k}
    reference_mask = build_reference_mask(result.table, features.options, features.row_indices)
    return AnalysisRecord(
        source=Ref(SourceRecord.from_table(table, path, embed_table)),
        row_identity=Ref(identity),
        column_fingerprints=_compute_column_fingerprints(result.pipeline, table),
        roles=roles,
        preprocessing_diagnostics=wrap_value(features.diagnostics),
        is_fitted_on_other_data=features.is_fitted_on_other_data,
        extreme_value_rows=features.row_indices[features.extreme_value_mask],
        held_out_rows=features.row_indices[features.held_out_mask],
        unfitted_rows=features.row_indices[reference_mask & ~result.fit_mask],
        pipeline=Ref(result.pipeline),
        fit=Ref(redact_fit(result)),
        review=Ref(replace(review, names=cluster_names)),
    )


def _compute_column_fingerprints(pipeline: FittedPipeline, table: Table) -> dict[str, str]:
    checker = pipeline.checker
    return checker.columns.compute_fingerprints(table, set(pipeline.preprocessor.source_names)) if checker else {}


def open_analysis(path: Path | str, source: Any = None) -> tuple[Result, Review, list[str]]:
    """Read a saved analysis of any format, and label its table with the saved model.

    Parameters
    ----------
    path : Path or str
        The `.sargent` file.
    source : path, data frame, Arrow table or array, optional
        The new location of the source file, or the data itself.

    Returns
    -------
    result : Result
    review : Review
    notes : list of str
        Whether the table has moved or changed, and what could not be restored.

    Raises
    ------
    SourceMissing
        If the source file cannot be found.
    InputError
        If the saved file is corrupt, or the table has lost a feature.
    """
    result, review, diagnostics = load_analysis(path, source)
    return result, review, get_messages(diagnostics)


def load_analysis(path: Path | str, source: Any = None) -> tuple[Result, Review, list[Diagnostic]]:
    """Like `open_analysis`, but return diagnostics instead of their messages."""
    path = Path(path)
    report_progress("Opening the analysis")
    record = read_analysis(path)
    table, diagnostics = record.source.value.load_table(path, source)
    hashes = hash_features(table, record.pipeline.value.preprocessor)
    matcher = RowMatcher(record.row_identity.value, table, hashes)
    has_same_rows = matcher.has_same_features
    # A data frame has no checksum, so only its features can show a change.
    if not has_same_rows or (table.checksum != record.source.value.digest and not table.is_converted):
        excluded_rows = record.fit.value.settings.preprocessing.excluded_rows
        diagnostics += _relocate_rows(record, matcher, table.name)
        has_same_rows &= excluded_rows == record.fit.value.settings.preprocessing.excluded_rows
    if matcher.has_same_features:
        fingerprints = _compute_column_fingerprints(record.pipeline.value, table)
        if changed_names := [name for name, old in record.column_fingerprints.items() if fingerprints.get(name) != old]:
            diagnostics.append(messages.report_changed_columns(changed_names))
    return _restore_result(record, table, has_same_rows), record.review.value, diagnostics


def _relocate_rows(record: AnalysisRecord, matcher: RowMatcher, table_name: str) -> list[Diagnostic]:
    """Update the row indices in `record` for an edited table, and report the changes."""
    fit, review = record.fit.value, record.review.value
    lost_rows: set[int] = set()

    def match_rows(rows: list[int]) -> list[int]:
        row_indices = np.array(sorted(rows), np.int64)
        matches = matcher.match_rows(row_indices)
        lost_rows.update(row_indices[matches < 0].tolist())
        return matches[matches >= 0].tolist()

    verdicts = {
        row: verdict
        for verdict in VERDICTS
        for row in match_rows([row for row, saved in review.verdicts.items() if saved == verdict])
    }
    options = fit.settings.preprocessing
    options = replace(options, excluded_rows=frozenset(match_rows(list(options.excluded_rows))))
    had_held_out_rows = len(record.held_out_rows) > 0
    record.review = Ref(replace(review, verdicts=verdicts))
    record.fit = Ref(replace(fit, settings=replace(fit.settings, preprocessing=options)))
    record.extreme_value_rows = matcher.match_fit_rows(record.extreme_value_rows)
    record.held_out_rows = matcher.match_held_out_rows(record.held_out_rows)
    record.unfitted_rows = matcher.match_fit_rows(record.unfitted_rows)

    diagnostics = [messages.report_changed_source(table_name, matcher.has_same_features)]
    if lost_rows:
        diagnostics.append(messages.report_dropped_annotations(len(lost_rows)))
    if had_held_out_rows and not len(record.held_out_rows):
        diagnostics.append(messages.report_dropped_held_out_rows())
    if options.reference_rows and not matcher.has_same_features:
        diagnostics.append(messages.report_kept_reference())
    return diagnostics


def _restore_result(record: AnalysisRecord, table: Table, has_same_rows: bool) -> Result:
    report_progress("Scoring the rows")
    pipeline, fit = record.pipeline.value, record.fit.value
    column_names = {column.name for column in table.columns}
    roles = {name: role for name, role in fit.settings.preprocessing.roles.items() if name in column_names}
    reference_rows = frozenset(row for row in fit.settings.preprocessing.reference_rows if row < table.row_count)
    options = replace(fit.settings.preprocessing, roles=roles, reference_rows=reference_rows)
    fit = replace(fit, settings=replace(fit.settings, preprocessing=options))
    features = transform_table(pipeline.preprocessor, table, fit.chosen_settings.preprocessing)
    is_extreme = _make_mask(features, record.extreme_value_rows)
    is_held_out = _make_mask(features, record.held_out_rows)
    reference_mask = build_reference_mask(table, options, features.row_indices)
    is_fitted = reference_mask & ~_make_mask(features, record.unfitted_rows)
    fit_mask = reference_mask & ~(is_extreme | is_held_out)
    if not fit_mask.any():
        raise InputError(f"{table.name} has changed, and no longer has a row with every feature.")
    features = replace(
        features,
        roles={name: record.roles.get(name, role) for name, role in features.roles.items()},
        fit_mask=fit_mask,
        extreme_value_mask=is_extreme,
        held_out_mask=is_held_out,
        diagnostics=unwrap_value(record.preprocessing_diagnostics) if has_same_rows else (),
        is_fitted_on_other_data=record.is_fitted_on_other_data or not has_same_rows,
    )
    scores = score_rows(features, pipeline)
    if not has_same_rows:
        labels = scores.labels[features.row_indices]
        fit = replace(fit, silhouette=compute_fit_silhouette(features, labels, is_fitted, fit.chosen_settings))
    return Result.from_scores(scores, fit, is_fitted)


def _make_mask(features: Features, row_indices: Indexes) -> Mask:
    """Convert table row indices to a mask over the rows of the feature matrix."""
    mask = np.zeros(features.table.row_count, dtype=bool)
    mask[row_indices] = True
    return mask[features.row_indices]
