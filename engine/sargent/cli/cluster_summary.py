"""What `sargent cluster` prints."""

from typing import Any

import numpy as np

from sargent.analysis.episodes import find_episodes
from sargent.analysis.inspection.causes import group_by_cause
from sargent.analysis.result import Alternative, Result
from sargent.analysis.review import Review, get_outlier_mask
from sargent.analysis.settings import describe_settings
from sargent.analysis.validation import compute_cluster_stability
from sargent.arrays import Indexes
from sargent.cli import console
from sargent.cli.command_builder import build_configuration_flags
from sargent.cli.episode_summary import build_episode_records, print_episodes
from sargent.diagnostics import Diagnostic, get_messages
from sargent.formatting import format_count, format_list, format_number, format_percentage
from sargent.preprocessing.roles import find_column_with_role

_MAX_DISPLAYED_FEATURES, _MAX_DISPLAYED_CAUSES, _MAX_ROWS_PER_CAUSE = 8, 8, 100
_MAX_EXAMINED_ROWS = 5_000


def build_json_summary(
    result: Result,
    review: Review,
    listed_row_indices: Indexes,
    diagnostics: list[Diagnostic],
    include_truth_metrics: bool,
) -> dict[str, Any]:
    """Return the object that `--json` prints. The manual documents its keys."""
    summary: dict[str, Any] = {
        "rows": result.table.row_count,
        "clustered": len(result.features.row_indices),
        "features": list(result.features.preprocessor.column_names),
        "method": result.chosen_settings.method,
        "scale": result.chosen_settings.preprocessing.scale,
        "k": result.k,
        "sizes": result.sizes.tolist(),
        **_build_center_entries(result),
        "iterations": _count_iterations(result),
        "converged": bool(result.converged),
        "silhouette": result.silhouette.value,
        "silhouette_sampled": bool(result.silhouette.is_sampled),
        "structure": _build_structure_record(result),
        "alternatives": [_build_alternative_record(each) for each in result.alternatives],
        "outliers": int(get_outlier_mask(result, review).sum()),
        "threshold": review.threshold,
        "causes": [
            {
                "cause": cause.description,
                "column": cause.column,
                "count": len(cause.row_indices),
                "rows": (cause.row_indices[:_MAX_ROWS_PER_CAUSE] + 1).tolist(),
            }
            for cause in group_by_cause(result, review, _MAX_EXAMINED_ROWS)
        ],
        "top_outliers": _build_outlier_records(result, listed_row_indices),
        "notes": get_messages(diagnostics),
    }
    if result.series:
        summary["episodes"] = build_episode_records(find_episodes(result, review))
    if form := getattr(result.model, "form", None):
        summary["form"] = form
    if result.k_selection is not None:
        summary["best_split"] = int(result.k_selection.best_split)
    if include_truth_metrics:
        summary["accuracy"] = result.truth and result.truth.accuracy
        summary["ari"] = result.truth and result.truth.ari
    if include_truth_metrics and result.held_out_truth is not None:
        summary["held_out_accuracy"] = result.held_out_truth.accuracy
        summary["held_out_ari"] = result.held_out_truth.ari
    return summary


def _build_structure_record(result: Result) -> dict[str, Any]:
    def replace_nan(value: float) -> float | None:
        return None if np.isnan(value) else float(value)

    structure, (stability, jaccard_indices) = result.structure, compute_cluster_stability(result)
    clusters = [
        {"separation": replace_nan(separation), "stability": replace_nan(jaccard_index)}
        for separation, jaccard_index in zip(structure.separations, jaccard_indices, strict=True)
    ]
    record = {"rating": structure.rating, "message": structure.summary.message, "stability": replace_nan(stability)}
    return record | {"clusters": clusters}


def _build_alternative_record(alternative: Alternative) -> dict[str, Any]:
    settings, flags = alternative.settings, build_configuration_flags(alternative.settings)
    return {"title": alternative.title, "k": settings.k, "method": settings.method, "arguments": flags}


def print_summary(result: Result, review: Review, listed_row_indices: Indexes, rank_by: str) -> None:
    """Print the settings, the centers and the rows at `listed_row_indices`."""
    features, names = result.features, result.features.preprocessor.column_names
    console.print_line(
        f"{result.table.name}: {len(features.row_indices):,} of {format_count(result.table.row_count, 'row')} in "
        f"{format_count(result.k, 'cluster')} ({describe_settings(result.chosen_settings)})"
    )
    console.print_line(f"Features: {format_list(names, max_items=_MAX_DISPLAYED_FEATURES)}")
    status = "Converged" if result.converged else "Not converged"
    console.print_line(
        f"{status} after {format_count(_count_iterations(result), 'iteration')}. Silhouette {result.silhouette.text}."
    )
    column = find_column_with_role(result.table, features.roles, "truth")
    for rows, truth in (("", result.truth), (", on held-out rows", result.held_out_truth)):
        if truth is not None and column is not None:
            scores = f"accuracy {format_percentage(truth.accuracy)}, ARI {truth.ari:.3f}"
            console.print_line(f"Against {column.name}{rows}: {scores}.")

    console.print_line()
    displayed_names = names[:_MAX_DISPLAYED_FEATURES]
    cell_rows = [["cluster", "rows", *displayed_names]]
    for cluster, (size, center) in enumerate(zip(result.sizes, features.format_points(result.centers), strict=True)):
        name = f"{cluster + 1} {review.names.get(cluster, '')}"
        cell_rows.append([name, f"{size:,}", *center[: len(displayed_names)]])
    console.print_table(cell_rows, "<>" + ">" * len(displayed_names))

    console.print_line()
    if result.series:
        print_episodes(find_episodes(result, review))
        console.print_line()
    count = int(get_outlier_mask(result, review).sum())
    heading = f"{format_count(count, 'outlier')} (score over {format_number(review.threshold)})"
    title = "The highest scores:" if rank_by == "outlier" else "The rarest rows:"
    scope = f"; the {_MAX_EXAMINED_ROWS:,} highest" * (count > _MAX_EXAMINED_ROWS)
    if len(causes := group_by_cause(result, review, _MAX_EXAMINED_ROWS)) < count:
        console.print_line(f"{heading}{scope}, by cause:")
        for cause in causes[:_MAX_DISPLAYED_CAUSES]:
            console.print_line(f"  {cause.summary}")
        if other_causes := causes[_MAX_DISPLAYED_CAUSES:]:
            row_count = format_count(sum(len(cause.row_indices) for cause in other_causes), "row")
            label = "the rest" if count > _MAX_EXAMINED_ROWS else format_count(len(other_causes), "other cause")
            console.print_line(f"  {label}: {row_count}")
        console.print_line(title)
    else:
        console.print_line(f"{heading}. {title}" if len(listed_row_indices) else f"{heading}.")
    if records := _build_outlier_records(result, listed_row_indices):
        score_key = "score" if rank_by == "outlier" else "rarity_score"
        formats = {"row": ">", "name": "<", "cluster": ">", score_key: ">.2f", "reason": "<"}
        if find_column_with_role(result.table, features.roles, "name") is None:
            del formats["name"]
        cell_rows = [[format(record[key], spec) for key, spec in formats.items()] for record in records]
        console.print_table([list(formats), *cell_rows], "".join(spec[0] for spec in formats.values()))


def _build_center_entries(result: Result) -> dict[str, Any]:
    """Return the centers by source column. They stay numeric: a category has the fraction of its commonest value."""
    preprocessor, categories = result.features.preprocessor, {}
    centers = preprocessor.decode_points(result.centers)
    for encoder, columns, values in zip(preprocessor.encoders, preprocessor.column_slices, centers.T, strict=True):
        if encoder.is_categorical:
            categories[encoder.source_name] = [None if np.isnan(j) else encoder.categories[int(j)] for j in values]
            values[:] = result.centers[:, columns].max(axis=1, initial=0).clip(max=1)
    return {"centers": np.nan_to_num(centers).tolist(), "center_categories": categories}


def _count_iterations(result: Result) -> int:
    """Return the method's own count, or else the number of steps after the first."""
    return result.steps[-1].iteration_count or max(1, len(result.steps) - 1)


def _build_outlier_records(result: Result, row_indices: Indexes) -> list[dict[str, Any]]:
    findings = [finding for finding in result.inspect_rows(row_indices) if finding is not None]
    columns: dict[str, list[Any]] = {
        "row": (row_indices + 1).tolist(),
        "name": result.get_row_names(row_indices),
        "cluster": (result.labels[row_indices] + 1).tolist(),
        "score": result.outlier_score[row_indices].tolist(),
        "reason": [finding.reason for finding in findings],
        "rarity_score": result.rarity_score[row_indices].tolist(),
        "column": [finding.column for finding in findings],
        "expected": [f.expected if np.isfinite(f.expected) else f.expected_text or None for f in findings],
        "cause": [finding.cause for finding in findings],
    }
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]
