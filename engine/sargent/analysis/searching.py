"""The search for the settings that the user left open, and the assessment of the partition that results."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sargent.analysis.settings import Settings
from sargent.arrays import Labels, Mask
from sargent.cluster.base import Step
from sargent.cluster.kmeans.method import KMeansMethod
from sargent.cluster.kmeans.model import NearestCenterModel
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.statistics import compute_cluster_means
from sargent.diagnostics import Diagnostic
from sargent.distances.distance import make_distance
from sargent.formatting import format_count
from sargent.model_selection import messages
from sargent.model_selection.alternatives import iterate_alternatives, try_nonconvex_method
from sargent.model_selection.assessment import PartitionAssessment, assess_partition
from sargent.model_selection.distribution_tests import dequantize_columns
from sargent.model_selection.encodings import Encoding, build_encodings, draw_sample_indices
from sargent.model_selection.search import Candidate, iterate_candidates
from sargent.model_selection.selection import Configuration
from sargent.model_selection.thresholds import THRESHOLDS
from sargent.preprocessing.features import Features

_PREVIEW_K = 3


class SettingsSearch:
    """A search on a sample of the rows in `fit_mask`. It can be stopped at any point, and `best` is then valid."""

    def __init__(self, features: Features, fit_mask: Mask, settings: Settings) -> None:
        self._features, self._settings, self._method = features, settings, settings.build_method()
        self._indices = draw_sample_indices(features.matrix.shape, settings.seed, fit_mask)
        self.is_sampled = len(self._indices) < int(np.count_nonzero(fit_mask))
        self._X = X = features.model_matrix[self._indices]
        self.best = Candidate(
            Encoding(features.options, X, X),
            KMeansMethod(seed=settings.seed) if self._method.is_automatic else self._method,
            settings.k or count_distinct_rows(X, _PREVIEW_K),
            "partial",
        )
        self.alternatives: tuple[Configuration, ...] = ()
        self._advice: tuple[Diagnostic, ...] = ()

    def iterate_previews(self) -> Iterator[Step]:
        """Run the search. Yield a first clustering, then the centers of each better one, in the features' space."""
        if self.best.k <= min(THRESHOLDS.max_clusters[1], count_distinct_rows(self._X, self.best.k)):
            first = Candidate(self.best.encoding, KMeansMethod(seed=self._settings.seed), self.best.k, "partial")
            yield self._build_preview(first.labels, "a first look, while the search runs")
        encodings = build_encodings(self._features, self._indices, self._method)
        del self._features  # The run may replace them, and must then be able to free their matrix.
        for candidate in iterate_candidates(encodings, self._method, self._settings.k):
            # With nothing to compare, the user's encoding stands: another may have too few distinct rows.
            self.best = replace(candidate, encoding=self.best.encoding) if candidate.basis == "trivial" else candidate
            if self.best.basis != "trivial" and not self.best.method.finds_nonconvex_clusters:
                yield self._build_preview(self.best.labels, f"best so far: {self.best.k} clusters")
        alternatives = list(iterate_alternatives(self.best, self._method, self._settings.k is not None))
        if rival := try_nonconvex_method(self.best):
            alternatives.insert(0, (f"{rival.k} groups of any shape", rival))
            self._advice = (messages.report_nonconvex_clusters(rival.k),)
        self.alternatives = tuple(Configuration.from_candidate(candidate, title) for title, candidate in alternatives)

    def _build_preview(self, labels: Labels, event: str) -> Step:
        centers = compute_cluster_means(self._X, labels, int(labels.max()) + 1)
        radius = float(np.sqrt(np.square(self._X - centers[labels]).sum(axis=1).mean()))
        model = NearestCenterModel(centers, make_distance("euclidean", centers.shape[1]), 2 * radius or 1.0)
        return Step(model, np.nan, "search", event)

    def collect_diagnostics(self) -> tuple[Diagnostic, ...]:
        """Say what was chosen and why, and give any advice."""
        requested, best = self._settings, self.best
        parts = [
            format_count(best.k, "cluster") * (requested.k is None),
            f"the {best.method.title.lower()} method" * self._method.is_automatic,
        ]
        chosen = requested.with_configuration(Configuration.from_candidate(best))
        # The full settings are shown elsewhere, so the encoding is named only if nothing else was chosen.
        description = " and ".join(filter(None, parts)) or chosen.describe_preprocessing()
        basis = "default" if requested.k and best.basis == "consensus" else best.basis
        choice = [] if basis == "trivial" else [messages.report_choice(description, basis)]
        return (*choice, *self._advice)


def assess_fit(features: Features, labels: Labels, fit_mask: Mask, k: int, settings: Settings) -> PartitionAssessment:
    """Rate the partition `labels` of the matrix rows, on a sample of those in `fit_mask`."""
    indices = draw_sample_indices(features.matrix.shape, settings.seed, fit_mask)
    preprocessor = features.preprocessor
    # The rounding steps of the columns are even only in the source's units.
    jittered = dequantize_columns(preprocessor.unscale_points(features.matrix[indices]), settings.seed)
    X = preprocessor.project_to_model_space(preprocessor.scale_points(jittered))
    return assess_partition(X, labels[indices], k, settings.build_method().finds_nonconvex_clusters)
