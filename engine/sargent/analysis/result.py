"""The frozen result that every view and export reads."""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from html import escape
from textwrap import shorten
from typing import Any

import numpy as np
import pyarrow as pa

from sargent.analysis.export import build_labelled_table
from sargent.analysis.inspection.baseline import OutlierBaseline
from sargent.analysis.inspection.explanations import Explainer
from sargent.analysis.review import Review, get_outlier_mask
from sargent.analysis.scoring import Scores, map_labels
from sargent.analysis.searching import assess_fit
from sargent.analysis.settings import Settings, describe_settings
from sargent.arrays import Floats, Indexes, Labels, Mask
from sargent.cluster.base import Model, Step
from sargent.compute.blocks import take_rows
from sargent.compute.sampling import sample_stratified_indices
from sargent.diagnostics import Diagnostic
from sargent.formatting import format_count, format_list
from sargent.metrics.agreement import (
    GroundTruthMetrics,
    compute_contingency_matrix,
    compute_ground_truth_metrics,
    compute_label_mapping,
)
from sargent.metrics.silhouette import SilhouetteScore, compute_silhouette
from sargent.model_selection.assessment import PartitionAssessment
from sargent.model_selection.selection import Configuration, KSelection
from sargent.outliers.model import OutlierModel
from sargent.preprocessing.features import Features
from sargent.preprocessing.roles import find_column_with_role

_MAX_SUMMARY_DIAGNOSTICS = 5


@dataclass(frozen=True, eq=False)
class FitSummary:
    """The outcome of a run, apart from the per-row scores."""

    settings: Settings
    """As requested."""
    steps: tuple[Step, ...]
    """Without labels: a step's model recomputes them."""
    last_fit_start: int
    """The step at which the last fit began; above 0 if small clusters were left out of a second one."""
    is_stopped: bool
    k_selection: KSelection | None
    silhouette: SilhouetteScore
    centers: Floats
    diagnostics: tuple[Diagnostic, ...]
    is_redacted: bool = False
    """Whether `steps` are free of source rows, as those from a saved file are."""
    configuration: Configuration | None = None
    """What the search chose, if there was one."""
    alternatives: tuple[Configuration, ...] = ()

    @property
    def chosen_settings(self) -> Settings:
        return self.settings.with_configuration(self.configuration)


@dataclass(frozen=True)
class Alternative:
    """Settings that give a really different partition."""

    title: str
    settings: Settings


@dataclass(frozen=True, eq=False, repr=False)
class Result(Scores):
    """The scores of every row, with the fit that produced them."""

    fit: FitSummary
    fit_mask: Mask
    """The matrix rows on which the final model was fitted."""
    diagnostics: tuple[Diagnostic, ...]
    """From reading, preprocessing and fitting."""
    truth: GroundTruthMetrics | None
    held_out_truth: GroundTruthMetrics | None
    baseline: OutlierBaseline | None = None
    """Where the outlier models come from, if the run excludes rows. It is not saved."""

    @classmethod
    def from_scores(cls, scores: Scores, fit: FitSummary, fit_mask: Mask) -> Result:
        features = scores.features
        diagnostics = tuple(dict.fromkeys((*features.table.diagnostics, *features.diagnostics, *fit.diagnostics)))
        truth, held_out_truth = compute_truth_metrics(features, scores.labels)
        values = {field.name: getattr(scores, field.name) for field in fields(Scores)}
        return cls(
            **values, fit=fit, fit_mask=fit_mask, diagnostics=diagnostics, truth=truth, held_out_truth=held_out_truth
        )

    @property
    def settings(self) -> Settings:
        """As requested, with any automatic settings."""
        return self.fit.settings

    @property
    def chosen_settings(self) -> Settings:
        """The settings of the ordinary run that was fitted, which repeat it with no search."""
        return self.fit.chosen_settings

    @property
    def choice_reason(self) -> Diagnostic | None:
        """What the search chose and why, in one sentence."""
        return next((each for each in self.fit.diagnostics if each.code == "choice"), None)

    @property
    def alternatives(self) -> tuple[Alternative, ...]:
        return tuple(Alternative(each.title, self.settings.with_configuration(each)) for each in self.fit.alternatives)

    @cached_property
    def structure(self) -> PartitionAssessment:
        """How well the clusters are separated."""
        labels = self.labels[self.features.row_indices]
        assessment = assess_fit(self.features, labels, self.fit_mask, self.k, self.chosen_settings)
        # For k = 1, only the search knew why.
        reasons = [each for each in self.fit.diagnostics if each.code == "structure" and self.k == 1]
        return replace(assessment, summary=reasons[0]) if reasons else assessment

    @property
    def model(self) -> Model:
        return self.pipeline.model

    @property
    def outlier_model(self) -> OutlierModel:
        return self.pipeline.outlier_model

    @property
    def explainer(self) -> Explainer:
        return self.pipeline.explainer

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.fit.steps

    @property
    def is_stopped(self) -> bool:
        return self.fit.is_stopped

    @property
    def converged(self) -> bool:
        return self.steps[-1].converged and not self.is_stopped

    @property
    def k_selection(self) -> KSelection | None:
        return self.fit.k_selection

    @property
    def silhouette(self) -> SilhouetteScore:
        return self.fit.silhouette

    @property
    def centers(self) -> Floats:
        """Shape (k, n_features), in the source's units, largest cluster first."""
        return self.fit.centers

    def to_arrow(self, review: Review | None = None, *, similarities: bool = False) -> pa.Table:
        """Return the labelled table as exported. With `similarities`, it has a column for each cluster."""
        return build_labelled_table(self, review or Review(), similarities=similarities)

    def to_pandas(self, review: Review | None = None, *, similarities: bool = False) -> Any:
        """Return `to_arrow` as a pandas DataFrame."""
        return self.to_arrow(review, similarities=similarities).to_pandas()

    def __repr__(self) -> str:
        sizes = format_list([f"{size:,}" for size in self.sizes], max_items=10)
        lines = [
            f"{format_count(self.k, 'cluster')} in {self.table.name}, of {sizes} rows",
            describe_settings(self.chosen_settings),
            f"{format_count(int(get_outlier_mask(self, Review()).sum()), 'outlier')} flagged",
            *(shorten(diagnostic.message, 200) for diagnostic in self.diagnostics[:_MAX_SUMMARY_DIAGNOSTICS]),
        ]
        # A table or column name may hold terminal control sequences.
        return "\n".join("".join(filter(str.isprintable, line)) for line in lines)

    def _repr_html_(self) -> str:
        title, *lines = escape(repr(self)).splitlines()
        return f"<b>{title}</b><ul><li>{'</li><li>'.join(lines)}</li></ul>"

    def get_fit_matrix(self) -> Floats:
        """Return the rows of `fit_mask` in the model's space."""
        return take_rows(self.features.model_matrix, self.fit_mask)

    def get_row_names(self, row_indices: Indexes) -> list[str]:
        """Return each table row's cell in the name column, or else its number."""
        row_indices = np.asarray(row_indices, dtype=np.intp)
        column = find_column_with_role(self.table, self.features.roles, "name")
        names = [""] * len(row_indices) if column is None else column.get_texts(row_indices)
        return [name.strip() or f"row {index + 1}" for name, index in zip(names, row_indices, strict=True)]

    def get_label_mapping(self, step: Step) -> Labels:
        """Return the displayed cluster for each label of `step`. Unmatched labels map to k and above."""
        count = len(step.model.centers)
        if step.model is self.model:
            return self.pipeline.display_labels
        X, labels = self._sample
        return compute_label_mapping(compute_contingency_matrix(step.model.predict_labels(X), labels, (count, self.k)))

    @cached_property
    def _sample(self) -> tuple[Floats, Labels]:
        indices = sample_stratified_indices(len(self.features.row_indices), 2_000)
        return self.features.model_matrix[indices], self.labels[self.features.row_indices[indices]]


def compute_fit_silhouette(features: Features, labels: Labels, fit_mask: Mask, settings: Settings) -> SilhouetteScore:
    """Compute the silhouette over `fit_mask`, since one extreme value would dominate its cluster's distances."""
    X = features.model_matrix
    fit_labels = labels if fit_mask.all() else np.where(fit_mask, labels, -1)
    return compute_silhouette(X, fit_labels, settings.build_method().get_distance(X.shape[1]), settings.seed)


def compute_truth_metrics(
    features: Features, labels: Labels
) -> tuple[GroundTruthMetrics | None, GroundTruthMetrics | None]:
    """Return the metrics of the fitted and of the held-out rows, or None where no row has a class.

    `labels` has one entry per table row.
    """
    column = find_column_with_role(features.table, features.roles, "truth")
    if column is None:
        return None, None
    codes, names = column.get_categories()
    if features.table.dataset_spec is not None and column.name == "class" and names[:1] == ["0"]:
        # Planted outliers belong to no class.
        codes, names = map_labels(codes, np.arange(-1, len(names) - 1, dtype=np.int32)), names[1:]
    if not features.held_out_mask.any():
        train = compute_ground_truth_metrics(labels, codes, names)
        return (train if train.confusion_matrix.any() else None), None
    held_out = features.scatter_to_table_rows(features.held_out_mask, False)
    train = compute_ground_truth_metrics(np.where(held_out, -1, labels), codes, names)
    test = compute_ground_truth_metrics(np.where(held_out, labels, -1), codes, names, train.cluster_to_class)
    return (train if train.confusion_matrix.any() else None), (test if test.confusion_matrix.any() else None)
