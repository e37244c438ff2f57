"""One self-contained HTML page that reports the result of a run."""

from collections import deque
from dataclasses import replace
from pathlib import Path

import numpy as np

from sargent.analysis.contrast.groups import contrast_clusters
from sargent.analysis.episodes import find_episodes
from sargent.analysis.inspection.causes import group_by_cause
from sargent.analysis.profiles import find_typical_rows
from sargent.analysis.report.plots import RowPlots, build_episode_plot, build_evidence_plots
from sargent.analysis.report.rendering import render_page
from sargent.analysis.result import Result
from sargent.analysis.review import Review, get_outlier_mask, rank_outliers
from sargent.analysis.searching import SettingsSearch
from sargent.analysis.settings import describe_settings
from sargent.analysis.validation import compute_cluster_stability, compute_k_curves
from sargent.compute.progress import report_progress
from sargent.formatting import format_count, format_list, format_percentage
from sargent.metrics.agreement import GroundTruthMetrics
from sargent.tables.output.atomic import write_atomically
from sargent.tables.output.paths import check_output_path

MAX_CLUSTERS, MAX_CLASSES, MAX_DIAGNOSTICS, MAX_REVIEWED, MAX_EXPLAINED_ROWS = 50, 30, 50, 200, 5_000
MIN_DRIVERS, MAX_DRIVERS = 5, 24
MIN_OUTLIERS, MAX_OUTLIERS = 5, 10
_MIN_SEPARATION = 0.05


def write_report(path: Path | str, result: Result, review: Review | None = None) -> None:
    """Write the report of `result` to `path`, with the threshold, verdicts and cluster names of `review`."""
    check_output_path(Path(path), result.table.path)
    page = render_report(result, review or Review()).encode(errors="replace")
    with write_atomically(Path(path)) as file:
        file.write(page)


def render_report(result: Result, review: Review) -> str:
    """Return the report as HTML."""
    contrast, episodes = contrast_clusters(result), find_episodes(result, review)
    report_progress("Writing the report")
    flag_count = int(np.count_nonzero(get_outlier_mask(result, review)))
    # Only the top rows are explained, so that a low threshold costs no more than the default.
    ranked_rows = rank_outliers(result, Review(np.inf), min_count=MAX_EXPLAINED_ROWS + 1)
    is_truncated = flag_count > MAX_EXPLAINED_ROWS
    cause_review = Review(float(result.outlier_score[ranked_rows[-1]])) if is_truncated else review
    top_rows = ranked_rows[: np.clip(flag_count, MIN_OUTLIERS, MAX_OUTLIERS)].tolist()
    truths = {"fitted row" if result.held_out_truth else "row": result.truth, "held-out row": result.held_out_truth}
    driver_count = sum(driver.separation >= _MIN_SEPARATION for driver in contrast.drivers)
    return render_page(
        result.k,
        result=result,
        review=review,
        description=describe_settings(result.chosen_settings),
        diagnostics=[item for item in result.diagnostics if item.code not in ("structure", "choice")][:MAX_DIAGNOSTICS],
        contrast=contrast,
        drivers=contrast.drivers[: np.clip(driver_count, MIN_DRIVERS, MAX_DRIVERS)],
        leading_names=[driver.name for driver in contrast.drivers[: min(3, driver_count)]],
        clusters=range(min(result.k, MAX_CLUSTERS)),
        typical_rows=find_typical_rows(result),
        plots=RowPlots(result, review, ranked_rows),
        truths=[(noun, truth, _select_classes(truth)) for noun, truth in truths.items() if truth],
        automatic_k=result.k if result.k_selection else _find_automatic_k(result),
        evidence_plots=build_evidence_plots(compute_k_curves(result), result.k),
        stabilities=compute_cluster_stability(result)[1],
        flag_count=flag_count,
        causes=group_by_cause(result, cause_review),
        episodes=sorted(episodes, key=lambda episode: -episode.flagged_count),
        episode_plot=build_episode_plot(result, review, episodes),
        top_rows=top_rows,
        reviewed_rows=sorted(review.verdicts.keys() - top_rows),
        max_reviewed=MAX_REVIEWED,
        settings=_list_settings(result),
    )


def _find_automatic_k(result: Result) -> int:
    """Return the k that the search chooses in the result's encoding."""
    search = SettingsSearch(result.features, result.fit_mask, replace(result.settings, k=None))
    deque(search.iterate_previews(), maxlen=0)
    return search.best.k


def _select_classes(truth: GroundTruthMetrics) -> list[int]:
    """Return the most frequent classes in the order of their clusters, so that matches lie on the diagonal."""
    totals = truth.confusion_matrix.sum(axis=0)
    classes = np.argsort(-totals, kind="stable")[: min(MAX_CLASSES, np.count_nonzero(totals))].tolist()
    clusters = {code: cluster for cluster, code in enumerate(truth.cluster_to_class.tolist())}
    return sorted(classes, key=lambda code: clusters.get(code, len(truth.cluster_to_class)))


def _list_settings(result: Result) -> dict[str, object]:
    settings, features, table = result.chosen_settings, result.features, result.table
    options, preprocessor = settings.preprocessing, features.preprocessor
    by_role: dict[str, list[str]] = {}
    for name, role in features.roles.items():
        by_role.setdefault(role, []).append(name)
    status = "stopped early" if result.is_stopped else "converged" if result.converged else "not converged"
    parameters = settings.build_method().values
    values = {
        "Source": f"{table.name}: {format_count(table.row_count, 'row')}, {format_count(len(table.columns), 'column')}",
        "Checksum": table.checksum,
        "Features": by_role.get("feature"),
        "Not used": by_role.get("ignored"),
        "Row names": by_role.get("name"),
        "Truth": by_role.get("truth"),
        "Scaling": options.scale,
        "Logarithm of": [preprocessor.feature_names[column] for column in np.flatnonzero(preprocessor.log_mask)],
        "Missing cells": "rows left out" if preprocessor.imputer is None else "imputed",
        "Components": options.component_count,
        "Excluded": options.excluded_rows and format_count(len(options.excluded_rows), "row"),
        "Reference period": options.reference_rows and format_count(len(options.reference_rows), "row"),
        "Held out": options.held_out_fraction and format_percentage(options.held_out_fraction),
        "Method": settings.method,
        **{name.capitalize(): str(value) for name, value in parameters.items() if value is not None},
        "Form taken": getattr(result.model, "form", "") if parameters.get("form") == "auto" else "",
        "k": f"{result.k}" + (", automatic" if result.k_selection else ""),
        "Seed": str(settings.seed),
        "Run": f"{format_count(len(result.steps), 'step')}, {status}",
    }
    return {
        name: format_list(value, max_items=20) if isinstance(value, list) else value
        for name, value in values.items()
        if value
    }
