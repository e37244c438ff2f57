"""Comparison of two runs, and trials of other settings on the same table."""

from dataclasses import dataclass, replace

import numpy as np

from sargent.analysis.result import Result
from sargent.analysis.review import has_same_rows
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings, describe_settings
from sargent.arrays import Indexes, Labels
from sargent.cluster.registry import METHODS
from sargent.compute.parallel import map_chunks
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.sampling import sample_stratified_indices
from sargent.errors import InputError
from sargent.metrics.agreement import (
    compute_adjusted_rand_index,
    compute_ari_from_contingency,
    compute_contingency_matrix,
    compute_label_mapping,
)
from sargent.metrics.silhouette import SilhouetteScore
from sargent.model_selection.stability import compute_stability
from sargent.options import SCALING_METHODS
from sargent.preprocessing.roles import resolve_roles
from sargent.tables.retyping import override_schema
from sargent.tables.table import Column, Table

TRIAL_ROWS = 10_000
_TRIAL_CELLS, _MIN_TRIAL_ROWS = 1_000_000, 1_000


@dataclass(frozen=True, eq=False)
class Comparison:
    """The agreement of two runs, over the rows that both clustered."""

    matching: Labels
    """For each cluster of the second run, its counterpart in the first, or a number from the first's k up."""
    agreement: float
    """The fraction of rows that are in matching clusters. NaN if the runs have no row in common."""
    ari: float
    differing_rows: Indexes
    """The table rows that are not in matching clusters."""
    contingency_matrix: Indexes
    """Rows by their cluster in the first run and in the second."""


@dataclass(frozen=True, eq=False)
class Trial:
    """The metrics of one alternative setting."""

    settings: Settings
    title: str
    space: str
    """The scaling and distance. Silhouettes are comparable only between trials that share it."""
    silhouette: SilhouetteScore = SilhouetteScore(None, False)  # noqa: RUF009
    accuracy: float | None = None
    ari_with_reference: float | None = None
    stability: float | None = None
    """As in `compute_stability`. Like accuracy, it is comparable between all trials."""
    sizes: tuple[int, ...] = ()
    """Estimates for the whole table if `is_sampled`."""
    is_sampled: bool = False
    error: str = ""
    """Why these settings cannot run on this table, if they cannot."""


def compare_runs(a: Result, b: Result) -> Comparison:
    """Match the clusters of two results of one table by their overlap, and measure their agreement."""
    if not has_same_rows(a.table, b.table):
        raise InputError("These runs are of different tables, so their rows cannot be compared.")
    counts = compute_contingency_matrix(a.labels, b.labels, (a.k, b.k))
    matching = compute_label_mapping(counts.T)

    def find_differing_rows(start: int, stop: int) -> Indexes:
        first, second = a.labels[start:stop], b.labels[start:stop]
        return start + np.flatnonzero((first != matching[second]) & (first >= 0) & (second >= 0))

    differing = np.concatenate(map_chunks(find_differing_rows, len(a.labels), 1 << 18))
    if not counts.any():
        return Comparison(matching, np.nan, np.nan, differing, counts)
    agreement = float(1 - len(differing) / counts.sum())
    return Comparison(matching, agreement, compute_ari_from_contingency(counts), differing, counts)


def list_variants(table: Table, settings: Settings, k: int) -> list[Settings]:
    """List `settings`, then each method, form, main distance and scaling in turn, all with this k."""
    current = replace(settings, k=k)
    make_variant = current.with_changes(init=None).with_changes
    features = [name for name, role in resolve_roles(table, settings.preprocessing).items() if role == "feature"]
    # With one numeric feature, every distance and every scaling give the same order.
    is_univariate = len(features) == 1 and table.get_column(features[0]).kind != "text"
    variants = [current]
    for name, method in METHODS.items():
        method_variants = (
            method.variants[:1]
            if is_univariate and any("distance" in each for each in method.variants)
            else method.variants
        )
        variants += [make_variant(method=name, **values) for values in method_variants]
    scales = () if is_univariate else (scale for scale in SCALING_METHODS if scale != "auto")
    variants += [make_variant(preprocessing=replace(settings.preprocessing, scale=scale)) for scale in scales]
    variants.append(make_variant(preprocessing=replace(settings.preprocessing, log=not settings.preprocessing.log)))
    by_title: dict[str, Settings] = {}
    for variant in variants:
        by_title.setdefault(describe_settings(variant), variant)
    return list(by_title.values())


def describe_space(settings: Settings) -> str:
    """Describe the distance and scaling, such as "Euclidean, standard scaling"."""
    return f"{settings.build_method().describe_distance()}, {settings.describe_preprocessing()}"


def run_trial(table: Table, settings: Settings, reference: Result) -> Trial:
    """Run `settings`, on a sample if the table is large. Settings that cannot run give an `error`."""
    trial = Trial(settings, describe_settings(settings), describe_space(settings))
    clustered = reference.features.row_indices
    if settings.preprocessing.reference_rows and len(clustered) > _MIN_TRIAL_ROWS:
        clustered = clustered[reference.features.fit_mask]
    sample_size = min(TRIAL_ROWS, max(_MIN_TRIAL_ROWS, _TRIAL_CELLS // reference.features.matrix.shape[1]))
    sample_size = max(sample_size, 20 * (settings.k or 1))
    is_sampled = len(clustered) > sample_size
    try:
        if is_sampled:
            row_indices = clustered[sample_stratified_indices(len(clustered), sample_size)]
            result, labels = _analyze_rows(table, row_indices, settings), reference.labels[row_indices]
        else:
            result, labels = analyze(table, settings, reference), reference.labels
        stability = compute_stability(result.get_fit_matrix(), result.chosen_settings.build_method(), [result.k])[0]
    except InputError as error:
        return replace(trial, error=str(error))
    return replace(
        trial,
        silhouette=replace(result.silhouette, is_sampled=is_sampled or result.silhouette.is_sampled),
        accuracy=result.truth.accuracy if result.truth else None,
        ari_with_reference=compute_adjusted_rand_index(labels, result.labels),
        stability=None if np.isnan(stability) else float(stability),
        sizes=tuple(
            round(count * (len(clustered) / sample_size if is_sampled else 1)) for count in result.sizes.tolist()
        ),
        is_sampled=is_sampled,
    )


def _analyze_rows(table: Table, row_indices: Indexes, settings: Settings) -> Result:
    # The roles are those of the whole table, since a sample might give others.
    table = override_schema(table, settings.preprocessing.schema)
    roles = resolve_roles(table, settings.preprocessing)
    roles = {name: role for name, role in roles.items() if role in ("feature", "truth")}
    columns = tuple(_take_column_rows(table.get_column(name), row_indices) for name in roles)
    options = replace(settings.preprocessing, roles=roles, excluded_rows=frozenset(), reference_rows=frozenset())
    sample = replace(table, columns=columns, row_count=len(row_indices), checksum="")
    return analyze(sample, replace(settings, preprocessing=options))


def _take_column_rows(column: Column, row_indices: Indexes) -> Column:
    raise_if_cancelled()
    subset = column.take_rows(row_indices)
    missing_mask = subset.get_categories()[0] < 0 if subset.values is None else np.isnan(subset.values)
    return replace(subset, missing_count=int(missing_mask.sum()))
