"""Each row's cluster, similarities and outlier score: the same code for a run's own rows and for new ones."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sargent.analysis.inspection.baseline import OutlierBaseline, get_log_scaling
from sargent.analysis.inspection.checker import TableChecker, fit_checker
from sargent.analysis.inspection.explanations import Explainer, fit_explainer
from sargent.analysis.inspection.finding import Finding
from sargent.analysis.monitoring import (
    SeriesScores,
    describe_channels,
    find_serial_columns,
    fit_reference_monitor,
    raise_scores,
)
from sargent.arrays import Floats, Indexes, Labels
from sargent.cluster.base import Model, has_free_shape
from sargent.compute.blocks import compute_chunk_size
from sargent.compute.jit import jit_kernel
from sargent.compute.parallel import map_chunks
from sargent.outliers.detector import RowScores
from sargent.outliers.model import OutlierModel, fit_outlier_model
from sargent.outliers.monitor import Monitor, MonitorState
from sargent.preprocessing.features import Features
from sargent.preprocessing.preprocessor import Preprocessor
from sargent.tables.table import Table

_MAX_CACHED_FINDINGS = 200_000


@dataclass(frozen=True, eq=False)
class FittedPipeline:
    """The fitted models of a run, which suffice to score new rows."""

    preprocessor: Preprocessor
    model: Model
    cluster_order: Labels
    """The model's label for each displayed cluster, largest first."""
    outlier_model: OutlierModel
    explainer: Explainer
    checker: TableChecker | None = None
    """None in an analysis that was saved in format 1, whose outlier scores come from `outlier_model` alone."""
    monitor: Monitor | None = None
    """The control limits of a reference period."""

    @cached_property
    def display_labels(self) -> Labels:
        """The displayed cluster for each of the model's labels."""
        return np.argsort(self.cluster_order).astype(np.int32)

    def compute_outlier_scores(self, features: Features, previous: Scores | None = None) -> RowScores:
        """Score the matrix rows. What does not depend on the clusters is taken from `previous`, if it is the same."""
        model, X = self.outlier_model, features.matrix
        if self.checker is None:
            return RowScores(model.compute_format1_scores(X), model.compute_distances_and_rarity(X)[1], None)
        old_checker = previous.pipeline.checker if previous and previous.features.matrix is X else None
        if previous and old_checker and self.checker.detector.differs_only_in_clusters(old_checker.detector):
            return self.checker.compute_scores(features, previous.matrix_scores)
        return self.checker.compute_scores(features)


def fit_pipeline(
    features: Features,
    model: Model,
    cluster_order: Labels,
    labels: Labels,
    seed: int,
    baseline: OutlierBaseline | None = None,
) -> FittedPipeline:
    """Fit the outlier models to the rows in `features.fit_mask`, or keep those of `baseline`.

    `labels` has each matrix row's displayed cluster.
    """
    monitor = fit_reference_monitor(features)
    if (checker := baseline.convert_checker(features.preprocessor) if baseline else None) is None:
        cluster_model = fit_outlier_model(
            features.matrix,
            labels,
            fit_mask=features.fit_mask,
            free_shape=has_free_shape(model),
            seed=seed,
            log_scaling=get_log_scaling(features.preprocessor.scaler),
        )
        checker = fit_checker(features, cluster_model, seed, find_serial_columns(features, monitor) if monitor else ())
        checker = baseline.replace_cluster_model(checker, features) if baseline else checker
    outlier_model = checker.detector.cluster_model
    explainer = fit_explainer(features, labels, outlier_model)
    return FittedPipeline(features.preprocessor, model, cluster_order, outlier_model, explainer, checker, monitor)


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """Arrays with one entry per table row: −1 or NaN for a row that was left out."""

    features: Features
    pipeline: FittedPipeline
    labels: Labels
    similarity: Floats
    runner_up: Labels
    runner_up_similarity: Floats
    outlier_score: Floats
    rarity_score: Floats
    sizes: Indexes
    """One entry per cluster."""
    series: SeriesScores | None
    """None without a reference period."""
    matrix_scores: RowScores
    """One entry per matrix row."""

    @property
    def k(self) -> int:
        return len(self.pipeline.cluster_order)

    @property
    def table(self) -> Table:
        return self.features.table

    def compute_similarities(self, clusters: list[int]) -> Floats:
        """Return each row's similarity to `clusters`, of shape (len(clusters), n_matrix_rows)."""
        X, model_labels = self.features.model_matrix, self.pipeline.cluster_order[clusters]
        similarities = np.empty((len(clusters), len(X)))

        def compute_chunk(start: int, stop: int) -> None:
            similarities[:, start:stop] = self.pipeline.model.similarity(X[start:stop])[:, model_labels].T

        map_chunks(compute_chunk, len(X), compute_chunk_size(max(self.k, X.shape[1])))
        return similarities

    def explain_rows(self, row_indices: Indexes) -> list[str]:
        """Return the reason for the outlier score of each table row, or "" for a row that was left out."""
        return ["" if finding is None else finding.reason for finding in self.inspect_rows(row_indices)]

    def inspect_rows(self, row_indices: Indexes) -> list[Finding | None]:
        """Return what is wrong with each table row, or None for a row that was left out."""
        row_indices = np.asarray(row_indices, dtype=np.intp)
        rows = np.unique(row_indices[self.labels[row_indices] >= 0])
        known = self._findings
        findings = self._compute_findings(rows[[row not in known for row in rows.tolist()]])
        if len(known) + len(findings) <= _MAX_CACHED_FINDINGS:
            known.update(findings)
        return [findings.get(row) or known.get(row) for row in row_indices.tolist()]

    @cached_property
    def _findings(self) -> dict[int, Finding]:
        """The summary, the export and each new threshold ask for mostly the same rows."""
        return {}

    def _compute_findings(self, rows: Indexes) -> dict[int, Finding]:
        indices, findings = self.features.find_matrix_indices(rows), dict[int, Finding]()
        if self.series and (monitor := self.pipeline.monitor):
            channels = self.series.channels[indices]
            monitored = describe_channels(self.features, monitor, indices[channels != 0], channels[channels != 0])
            findings.update(zip(rows[channels != 0].tolist(), monitored, strict=True))
            rows, indices = rows[channels == 0], indices[channels == 0]
        if len(rows):
            arguments = self.features, indices, self.labels[rows]
            explainer, checker = self.pipeline.explainer, self.pipeline.checker
            checked = checker.inspect_rows(*arguments, explainer) if checker else explainer.inspect_rows(*arguments)
            findings.update(zip(rows.tolist(), checked, strict=True))
        return findings


def count_labels(labels: Labels, k: int) -> Indexes:
    """Return the size of each of `k` clusters. The label −1 is not counted."""

    def count_chunk(start: int, stop: int) -> Indexes:
        return np.bincount(labels[start:stop] + 1, minlength=k + 1)[1:]

    return sum(map_chunks(count_chunk, len(labels), 1 << 18), np.zeros(k, dtype=np.int64))


def map_labels(labels: Labels, label_mapping: Labels) -> Labels:
    """Return ``label_mapping[labels]``, without widening all `labels` to 64 bits at once."""
    mapped_labels = np.empty_like(labels)

    def map_chunk(start: int, stop: int) -> None:
        mapped_labels[start:stop] = label_mapping[labels[start:stop]]

    map_chunks(map_chunk, len(labels), 1 << 18)
    return mapped_labels


@jit_kernel
def _fill_top_two(
    similarities: Floats,
    model_labels: Labels,
    display_labels: Labels,
    row_indices: Indexes,
    out_labels: Labels,
    out_similarities: Floats,
) -> None:
    """Write each row's own cluster and its most similar other one to the outputs, of shape (2, n_table_rows)."""
    for i in range(len(similarities)):
        own, second, second_similarity, row = model_labels[i], -1, -1.0, row_indices[i]
        for cluster in range(similarities.shape[1]):
            value = -1.0 if cluster == own else similarities[i, cluster]
            second = cluster if value > second_similarity else second
            second_similarity = value if value > second_similarity else second_similarity
        out_labels[0, row], out_similarities[0, row] = display_labels[own], similarities[i, own]
        out_labels[1, row] = display_labels[second] if second >= 0 else -1
        out_similarities[1, row] = second_similarity if second >= 0 else np.nan


def score_rows(
    features: Features,
    pipeline: FittedPipeline,
    model_labels: Labels | None = None,
    monitor_state: MonitorState | None = None,
    previous: Scores | None = None,
) -> Scores:
    """Label and score the rows of `features`.

    Parameters
    ----------
    features : Features
    pipeline : FittedPipeline
    model_labels : ndarray of shape (n_matrix_rows,), optional
        The labels of `pipeline.model`, if the caller has already computed them.
    monitor_state : MonitorState, optional
        The state after the previous batch of the same table. It is advanced.
    previous : Scores, optional
        An earlier result, whose rarity and cell evidence are reused if the matrix and their models are the same.
    """
    X, model, k = features.model_matrix, pipeline.model, len(pipeline.cluster_order)
    labels, runner_up = label_arrays = np.empty((2, features.table.row_count), np.int32)
    similarity, runner_up_similarity = score_arrays = np.empty((2, features.table.row_count))

    def score_chunk(start: int, stop: int) -> None:
        best = model.predict_labels(X[start:stop]) if model_labels is None else model_labels[start:stop]
        similarities = np.ascontiguousarray(model.similarity(X[start:stop]))
        _fill_top_two(similarities, best, pipeline.display_labels, features.row_indices[start:stop], *arrays)

    if len(X) < features.table.row_count:
        label_arrays[:], score_arrays[:] = -1, np.nan
    arrays = label_arrays, score_arrays
    map_chunks(score_chunk, len(X), compute_chunk_size(max(k, X.shape[1])))
    matrix_scores, monitor = pipeline.compute_outlier_scores(features, previous), pipeline.monitor
    series = raise_scores(features, monitor_state or MonitorState(monitor), matrix_scores.outlier) if monitor else None
    outlier_score, rarity_score = (features.scatter_to_table_rows(scores, np.nan) for scores in matrix_scores[:2])
    cluster_scores = labels, similarity, runner_up, runner_up_similarity
    return Scores(
        features, pipeline, *cluster_scores, outlier_score, rarity_score, count_labels(labels, k), series, matrix_scores
    )
