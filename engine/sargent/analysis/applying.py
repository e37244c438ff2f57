"""Labelling and scoring new data with a fitted analysis."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sargent.analysis import messages
from sargent.analysis.episodes import Episode, EpisodeTracker
from sargent.analysis.export import build_labelled_table, build_result_columns
from sargent.analysis.persistence.files import read_analysis
from sargent.analysis.result import Result
from sargent.analysis.review import Review, get_outlier_mask
from sargent.analysis.scoring import FittedPipeline, Scores, score_rows
from sargent.compute.progress import report_progress
from sargent.diagnostics import Diagnostic
from sargent.outliers.monitor import MonitorState
from sargent.preprocessing.encoding import find_unknown_categories
from sargent.preprocessing.features import transform_table
from sargent.tables.conversion import convert_to_table
from sargent.tables.options import AUTO_DETECT, ReadOptions
from sargent.tables.output.paths import check_output_path
from sargent.tables.reading import read_batches, read_table
from sargent.tables.retyping import FittedSchemas, conform_table, get_fitted_schemas
from sargent.tables.table import CellEvent, Table
from sargent.tables.type_inference.messages import report_applied_codes, report_invalid_cells
from sargent.tables.writing import write_batches

# Limits that keep memory independent of the file's size.
_MAX_DIAGNOSTICS, _MAX_EXAMPLES = 10, 4


@dataclass(frozen=True)
class ApplySummary:
    """The counts and diagnostics of one labelled file."""

    row_count: int
    clustered_count: int
    outlier_count: int
    sizes: list[int]
    diagnostics: list[Diagnostic]
    episodes: list[Episode] | None = None
    """None without a reference period."""


def apply_analysis(saved_path: Path | str, data: Any, *, similarities: bool = False) -> pa.Table:
    """Label and score new rows with a saved analysis. Each diagnostic is issued as a `UserWarning`.

    Parameters
    ----------
    saved_path : Path or str
        The `.sargent` file.
    data : Table, pandas or polars DataFrame, Arrow table, or array of shape (n_rows, n_columns)
    similarities : bool
        Add a similarity column for each cluster.

    Returns
    -------
    table : pyarrow.Table
        The columns of `data`, then those of an export.
    """
    record = read_analysis(Path(saved_path))
    source = record.source.value
    scorer = _BatchScorer(record.pipeline.value, record.review.value, source.get_schemas(), source.read_options.value)
    scores = scorer.score_batch(convert_to_table(data))
    for diagnostic in scorer.iterate_diagnostics():
        warnings.warn(diagnostic.message, stacklevel=2)
    return build_labelled_table(scores, scorer.review, similarities=similarities)


def apply_to_file(
    saved_path: Path | str,
    input_path: Path | str,
    output_path: Path | str,
    options: ReadOptions = AUTO_DETECT,
    *,
    similarities: bool = False,
) -> ApplySummary:
    """Label the file at `input_path` with a saved analysis, in constant memory, and write it to `output_path`."""
    record = read_analysis(saved_path := Path(saved_path))
    source = record.source.value
    check_output_path(Path(output_path), saved_path, *source.get_candidate_paths(saved_path))
    scorer = _BatchScorer(record.pipeline.value, record.review.value, source.get_schemas(), source.read_options.value)
    return scorer.score_file(Path(input_path), Path(output_path), options, similarities)


def apply_result(
    result: Result,
    review: Review,
    input_path: Path | str,
    output_path: Path | str,
    options: ReadOptions = AUTO_DETECT,
    on_batch: Callable[[Scores], object] | None = None,
) -> ApplySummary:
    """Like `apply_to_file`, for a `result` that is in memory. `on_batch` gets the scores of each batch."""
    check_output_path(Path(output_path), result.table.path)
    scorer = _BatchScorer(result.pipeline, review, get_fitted_schemas(result.table), result.table.read_options)
    scorer.on_batch = on_batch
    return scorer.score_file(Path(input_path), Path(output_path), options)


class _BatchScorer:
    """Scores consecutive batches, and accumulates what their diagnostics need."""

    def __init__(
        self, pipeline: FittedPipeline, review: Review, schemas: FittedSchemas, fitted_options: ReadOptions
    ) -> None:
        self._schemas, self._fitted_options = schemas, fitted_options
        self.on_batch: Callable[[Scores], object] | None = None
        self._cell_events: dict[tuple[str, str], CellEvent] = {}
        # Verdicts belong to the rows that were reviewed.
        self._pipeline, self.review = pipeline, replace(review, verdicts={})
        self._row_count = self._outlier_count = self._imputed_count = 0
        self._sizes = np.zeros(len(pipeline.cluster_order), np.int64)
        self._read_diagnostics: list[Diagnostic] = []
        self._unknown_categories: dict[str, tuple[int, list[str]]] = {}
        self._incomplete_columns: dict[str, None] = {}
        self._absent_columns: dict[str, None] = {}
        self._monitor_state = MonitorState(pipeline.monitor) if pipeline.monitor else None
        self._example: tuple[int, str] | None = None

    def score_file(
        self, input_path: Path, output_path: Path, options: ReadOptions, similarities: bool = False
    ) -> ApplySummary:
        check_output_path(output_path, input_path)
        options = replace(options, layout_version=self._fitted_options.layout_version)
        if options.header_row is None and self._starts_with_fitted_categories(input_path, options):
            options = replace(options, header_row=0)
        scored = (self.score_batch(batch, bool(options.decimal)) for batch in read_batches(input_path, options))
        tracker = EpisodeTracker(self.review)
        build_columns = partial(build_result_columns, review=self.review, similarities=similarities, tracker=tracker)
        batches = ((each.table, build_columns(each)) for each in scored)
        write_diagnostics = write_batches(output_path, batches)
        diagnostics = [*self._read_diagnostics, *self.iterate_diagnostics(), *write_diagnostics]
        sizes, episodes = self._sizes.tolist(), tracker.episodes if self._monitor_state else None
        return ApplySummary(self._row_count, sum(sizes), self._outlier_count, sizes, diagnostics, episodes)

    def _starts_with_fitted_categories(self, input_path: Path, options: ReadOptions) -> bool:
        """Return whether the fitted table had no header, and the first line of `input_path` is a row of its labels.

        A few rows of labels give the reader no evidence that the first is not a header.
        """
        encoders = self._pipeline.preprocessor.encoders
        if self._fitted_options.header_row != 0 or any(encoder.kind != "text" for encoder in encoders):
            return False
        first_row = conform_table(read_table(input_path, replace(options, header_row=0), max_rows=1), self._schemas)
        columns = {column.name: column for column in first_row.columns}
        return all(
            encoder.source_name in columns and not find_unknown_categories(columns[encoder.source_name], encoder)[0]
            for encoder in encoders
        )

    def score_batch(self, batch: Table, is_decimal_fixed: bool = False) -> Scores:
        report_progress(f"Labelling row {self._row_count + 1:,}")
        batch = conform_table(batch, self._schemas, is_decimal_fixed)
        self._merge_cell_events(batch)
        features = transform_table(self._pipeline.preprocessor, batch)
        scores = score_rows(features, self._pipeline, monitor_state=self._monitor_state)
        outliers = np.flatnonzero(get_outlier_mask(scores, self.review))
        if len(outliers) > scores.sizes.sum() / 2 and not self._example:
            median_index = int(outliers[np.argsort(scores.outlier_score[outliers])[len(outliers) // 2]])
            self._example = self._row_count + median_index + 1, scores.explain_rows(np.array([median_index]))[0]
        self._row_count += batch.row_count
        self._outlier_count += len(outliers)
        self._imputed_count += int(scores.features.imputed_mask.sum())
        self._sizes += scores.sizes
        self._read_diagnostics = list(dict.fromkeys([*self._read_diagnostics, *batch.diagnostics]))[:_MAX_DIAGNOSTICS]
        if self._pipeline.checker is not None:
            self._absent_columns |= dict.fromkeys(self._pipeline.checker.columns.find_absent_columns(scores.table))
        for encoder in self._pipeline.preprocessor.encoders:
            column = batch.get_column(encoder.source_name)
            if column.missing_count:
                self._incomplete_columns[column.name] = None
            count, names = find_unknown_categories(column, encoder)
            if count:
                previous_count, examples = self._unknown_categories.get(column.name, (0, []))
                examples = list(dict.fromkeys(examples + names))[:_MAX_EXAMPLES]
                self._unknown_categories[column.name] = previous_count + count, examples
        if self.on_batch:
            self.on_batch(scores)
        return scores

    def _merge_cell_events(self, batch: Table) -> None:
        feature_names = set(self._pipeline.preprocessor.source_names)
        for column in (column for column in batch.columns if column.name in feature_names):
            for event, (count, row_index, cell) in column.events.items():
                first = self._cell_events.get((event, column.name), CellEvent(0, self._row_count + row_index, cell))
                self._cell_events[event, column.name] = first._replace(cell_count=first.cell_count + count)

    def iterate_diagnostics(self) -> Iterator[Diagnostic]:
        code_counts = {name: each.cell_count for (event, name), each in self._cell_events.items() if event == "code"}
        if code_counts:
            yield report_applied_codes(list(code_counts), sum(code_counts.values()))
        for (event, name), summary in self._cell_events.items():
            if event == "invalid" and (schema := self._schemas[name]):
                yield report_invalid_cells(name, schema.type, *summary)
        clustered_count = int(self._sizes.sum())
        if clustered_count < self._row_count:
            yield messages.report_skipped_rows(self._row_count - clustered_count, list(self._incomplete_columns))
        if self._absent_columns:
            yield messages.report_absent_columns(list(self._absent_columns))
        if self._imputed_count:
            yield messages.report_imputed_rows(self._imputed_count)
        for name, (count, examples) in self._unknown_categories.items():
            yield messages.report_unknown_categories(name, count, examples)
        if self._example and self._outlier_count > clustered_count / 2:
            yield messages.report_data_shift(self._outlier_count / clustered_count, *self._example)
