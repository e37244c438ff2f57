"""The source table with each row's cluster, scores and review beside it."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from sargent.analysis.episodes import EpisodeTracker
from sargent.analysis.inspection.finding import Finding
from sargent.analysis.review import VERDICTS, Review, get_outlier_mask
from sargent.analysis.scoring import Scores
from sargent.analysis.visualization.neighbor_map import fit_neighbor_map
from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.compute.progress import raise_if_cancelled, report_progress
from sargent.diagnostics import Diagnostic
from sargent.preprocessing.features import Features, build_inclusion_mask
from sargent.tables.arrow_arrays import make_string_array, to_arrow
from sargent.tables.output.pages import iter_pages
from sargent.tables.table import make_unique_names
from sargent.tables.writing import deduplicate_added_names, write_table

_PLAIN_NUMBER = re.compile(r"-?[\d.]+(e[-+]\d+)?")


def export_result(
    result: Scores,
    review: Review,
    path: Path | str,
    *,
    similarities: bool = False,
    row_indices: Indexes | None = None,
    overwrite_source: bool = False,
    neighbor_map: bool = False,
) -> list[Diagnostic]:
    """Write the labelled table, or only `row_indices`, in the format of the suffix of `path`. Returns diagnostics."""
    report_progress("Exporting")
    added = build_result_columns(result, review, similarities=similarities, row_indices=row_indices)
    if neighbor_map:
        added |= _build_map_columns(result.features)
    return write_table(Path(path), result.table, added, row_indices=row_indices, overwrite_source=overwrite_source)


def build_labelled_table(scores: Scores, review: Review, *, similarities: bool = False) -> pa.Table:
    """Build the table that `export_result` writes to a Parquet file."""
    table, added = scores.table, build_result_columns(scores, review, similarities=similarities)
    names = make_unique_names([column.name for column in table.columns] + deduplicate_added_names(table, added))
    pages = iter_pages(table, list(added.values()), None)
    return pa.Table.from_batches([pa.RecordBatch.from_arrays(page.get_typed_arrays(), names=names) for page in pages])


def build_result_columns(
    scores: Scores,
    review: Review,
    *,
    similarities: bool = False,
    row_indices: Indexes | None = None,
    tracker: EpisodeTracker | None = None,
) -> dict[str, pa.Array]:
    """Build the added columns by name, with one entry per table row. With `row_indices`, only those get a reason.

    The set of columns depends on the analysis and never on the rows, so that all batches have the same. `tracker`
    continues the episodes of earlier batches.
    """
    features, outliers, clustered = scores.features, get_outlier_mask(scores, review), scores.labels >= 0
    explained = np.flatnonzero(outliers) if row_indices is None else np.asarray(row_indices)[outliers[row_indices]]
    findings = [finding for finding in scores.inspect_rows(explained) if finding is not None]
    added = {
        "cluster": _build_one_based_column(scores.labels),
        "similarity": _build_float_column(scores.similarity),
        "runner_up": _build_one_based_column(scores.runner_up),
        "outlier_score": _build_float_column(scores.outlier_score),
        "outlier": _build_yes_no_column(outliers, clustered),
        "outlier_reason": _build_sparse_text_column(len(outliers), explained, [finding.reason for finding in findings]),
    }
    if similarities:
        for cluster, values in enumerate(scores.compute_similarities(list(range(scores.k))), 1):
            added[f"similarity_{cluster}"] = _build_float_column(features.scatter_to_table_rows(values, np.nan))
    if review.names:
        added["cluster_name"] = _build_dictionary_column(scores.labels, [*map(review.cluster_name, range(scores.k))])
    if review.verdicts:
        codes = np.full(len(outliers), -1, np.int32)
        codes[list(review.verdicts)] = [VERDICTS.index(verdict) for verdict in review.verdicts.values()]
        added["verdict"] = _build_dictionary_column(codes, VERDICTS)
    if features.options.excluded_rows:
        added["excluded"] = _build_yes_no_column(~build_inclusion_mask(features.table, features.options), None)
    if features.preprocessor.imputer is not None and not features.preprocessor.imputes_new_rows_only:
        added["imputed"] = _build_yes_no_column(features.scatter_to_table_rows(features.imputed_mask, False), clustered)
    if features.options.held_out_fraction:
        held_out_mask = features.scatter_to_table_rows(features.held_out_mask, False)
        added["held_out"] = _build_yes_no_column(held_out_mask, clustered)
    added["rarity_score"] = _build_float_column(scores.rarity_score)
    for name, texts in (
        ("outlier_column", [finding.column for finding in findings]),
        ("expected_value", [_format_expected_value(finding) for finding in findings]),
        ("outlier_cause", [finding.cause for finding in findings]),
    ):
        added[name] = _build_sparse_text_column(len(outliers), explained, texts)
    if scores.series:
        added["episode"] = _build_one_based_column((tracker or EpisodeTracker(review)).add_batch(scores))
    return added


def _format_expected_value(finding: Finding) -> str:
    """Return a plain number as text that a spreadsheet parses, and a category or a value with a unit as worded."""
    plain_text = finding.expected_text.replace(",", "")
    return (
        plain_text if _PLAIN_NUMBER.fullmatch(plain_text) and not np.isnan(finding.expected) else finding.expected_text
    )


def _build_sparse_text_column(row_count: int, row_indices: Indexes, texts: Sequence[str | None]) -> pa.Array:
    """Build a column that has `texts` in `row_indices` and is otherwise empty."""
    indices = {text: index for index, text in enumerate(dict.fromkeys(filter(None, texts)))}
    codes = np.full(row_count, -1, np.min_scalar_type(-1 - len(indices)))
    codes[row_indices] = [indices.get(text or "", -1) for text in texts]
    return _build_dictionary_column(codes, list(indices))


def _build_map_columns(features: Features) -> dict[str, pa.Array]:
    x, y = fit_neighbor_map(features.model_matrix, features.fit_mask).transform(features.model_matrix)
    return {
        name: _build_float_column(features.scatter_to_table_rows(values, np.nan))
        for name, values in (("map_x", x), ("map_y", y))
    }


def _build_float_column(values: Floats) -> pa.Array:
    raise_if_cancelled()
    return to_arrow(values, ~np.isnan(values))


def _build_one_based_column(labels: Labels) -> pa.Array:
    raise_if_cancelled()
    return to_arrow(labels + 1, labels >= 0)


def _build_dictionary_column(codes: Labels, categories: Sequence[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(
        to_arrow(np.maximum(codes, 0), codes >= 0), make_string_array(categories or [""])
    )


def _build_yes_no_column(values: Mask, valid_mask: Mask | None) -> pa.Array:
    return pa.DictionaryArray.from_arrays(to_arrow(values.view(np.int8), valid_mask), make_string_array(["no", "yes"]))
