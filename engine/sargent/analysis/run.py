"""One run of an analysis: preprocess the table, search for the settings, fit the clusters and score the rows."""

import operator
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

import numpy as np
from threadpoolctl import threadpool_limits

from sargent.analysis import messages
from sargent.analysis.feature_builder import FeatureBuilder
from sargent.analysis.inspection.baseline import OutlierBaseline, needs_baseline
from sargent.analysis.inspection.checker import TableChecker
from sargent.analysis.inspection.duplicates import report_duplicates
from sargent.analysis.monitoring import check_reference
from sargent.analysis.result import FitSummary, Result, compute_fit_silhouette
from sargent.analysis.review import Review, get_outlier_mask
from sargent.analysis.scoring import count_labels, fit_pipeline, map_labels, score_rows
from sargent.analysis.searching import SettingsSearch, assess_fit
from sargent.analysis.settings import Settings
from sargent.arrays import Floats, Labels, Mask
from sargent.cluster.base import Model, Step, get_last_step
from sargent.cluster.history import redact_stopped_model
from sargent.cluster.method import Method
from sargent.cluster.validation import require_distinct_rows
from sargent.compute.blocks import take_rows
from sargent.compute.hashing import count_distinct_rows
from sargent.compute.parallel import map_items
from sargent.compute.progress import ProgressContext, raise_if_cancelled, report_progress, use_progress_context
from sargent.compute.statistics import compute_cluster_means
from sargent.diagnostics import Diagnostic
from sargent.errors import Cancelled, InputError
from sargent.model_selection.encodings import draw_sample_indices
from sargent.model_selection.selection import Configuration, KSelection, explain_single_cluster
from sargent.model_selection.small_clusters import select_refit_exclusions
from sargent.preprocessing.features import Features
from sargent.tables.conversion import convert_to_table
from sargent.tables.retyping import override_schema
from sargent.tables.table import Table

MAX_CLUSTERS = 10_000
MAX_LIVE_ROWS = 100_000
"""A view labels the rows at every step, and with more rows that would slow the run."""


@dataclass
class _FitState:
    """The progress of one fit."""

    fit_mask: Mask
    first_step: int
    diagnostics: tuple[Diagnostic, ...]
    labels: Labels | None = None
    """Of the fitted rows, once the last step has given them."""


class Run:
    """An analysis that can be observed step by step, and concluded after any step.

    Parameters
    ----------
    table : Table
    settings : Settings
    previous : Result, optional
        An earlier result, whose features are reused if the table and the preprocessing are the same.
    """

    features: Features
    """Set before the first step is yielded. The search's own may be a sample, or in another encoding."""

    def __init__(self, table: Table, settings: Settings, previous: Result | None = None) -> None:
        table = override_schema(table, settings.preprocessing.schema)
        self.table, self.settings = table, settings
        self.history: list[Step] = []
        self._previous, self._feature_builder = previous, FeatureBuilder(table, settings, previous)
        self._baseline: OutlierBaseline | None = None
        self._search: SettingsSearch | None = None
        self._preview_frame: tuple[Features, tuple[Step, ...]] | None = None
        self._configuration: Configuration | None = None
        self._fit_state: _FitState
        self._live_features: Features
        self._is_complete = False

    @property
    def live_frame(self) -> tuple[Features, tuple[Step, ...]] | None:
        """The steps so far and their features, of at most `MAX_LIVE_ROWS` rows. Another thread may read it."""
        preview_frame, steps = self._preview_frame, tuple(self.history)
        return (self._live_features, steps) if steps else preview_frame

    def iterate_steps(self) -> Iterator[Step]:
        """Yield the previews of the search, which `history` omits, then the steps of the chosen run.

        They have no labels, since they may be fitted on fewer rows than `features` has.
        """
        settings = self.settings
        _validate_settings(settings)
        self._baseline = _find_baseline(self.table, settings, self._previous)
        self.features = self._feature_builder.build_initial_features()
        # An invalid φ or grid raises before any long computation.
        settings.build_method().get_distance(self.features.model_matrix.shape[1])
        if settings.needs_search:
            self._search = SettingsSearch(self.features, self.features.fit_mask, settings)
            for step in self._search.iterate_previews():
                self._preview_frame = self.features, (step,)
                yield step
                raise_if_cancelled()
        settings = self._adopt_best_settings()
        method, k = settings.build_method(), cast(int, settings.k)
        fit_mask, X = self._select_fit_rows(k)
        yield from self._iterate_fit_steps(method, k, fit_mask, X)
        if (labels := self._fit_state.labels) is not None and not method.is_reference_procedure:
            exclusion_mask = select_refit_exclusions(X, labels, k, method)
            del X  # It may be a copy of a large matrix.
            if exclusion_mask.any():
                fit_mask = fit_mask.copy()
                fit_mask[fit_mask] = ~exclusion_mask
                X, notice = (
                    take_rows(self.features.model_matrix, fit_mask),
                    messages.report_refit(int(exclusion_mask.sum())),
                )
                if count_distinct_rows(X, k) == k:
                    yield from self._iterate_fit_steps(method, k, fit_mask, X, notice)
        self._is_complete = True

    def complete_run(self) -> Result:
        """Take every step, and return the result."""
        # The products are small or already chunked, and idle BLAS threads spin on the cores that the chunks need.
        with threadpool_limits(1, "blas"):
            deque(self.iterate_steps(), maxlen=0)
            return self.build_result()

    def build_result(self) -> Result:
        """Score the rows with the model of the last step, or with the best of a stopped search.

        Raises `Cancelled` if there was no step.
        """
        if self.live_frame is None:
            raise Cancelled
        try:
            raise_if_cancelled()
        except Cancelled:
            with use_progress_context(ProgressContext()):
                return self.build_result()
        if not self.history:
            self._fit_best_on_sample()
        return self._score_last_step()

    def _adopt_best_settings(self) -> Settings:
        """Switch `features` to the encoding of the search's best candidate, and return its settings."""
        settings = self.settings
        if self._search is not None:
            self._configuration = Configuration.from_candidate(self._search.best)
            settings = settings.with_configuration(self._configuration)
            self.features = self._feature_builder.build_features(settings.preprocessing, self.features)
        self._live_features = self.features.sample_rows(MAX_LIVE_ROWS)
        return settings

    def _fit_best_on_sample(self) -> None:
        settings = self._adopt_best_settings()
        fit_mask, X = self._select_fit_rows(k := cast(int, settings.k))
        sample = X[draw_sample_indices(X.shape, settings.seed)]
        step = get_last_step(
            settings.build_method().iterate_steps(sample if count_distinct_rows(sample, k) == k else X, k)
        )
        self.history.append(replace(step, labels=None))
        self._fit_state = _FitState(fit_mask, 0, ())

    def _select_fit_rows(self, k: int | None) -> tuple[Mask, Floats]:
        """Leave out the extreme values, unless fewer than k distinct rows would remain."""
        features = self.features
        fit_mask = features.fit_mask
        X = take_rows(features.model_matrix, fit_mask)
        if k is not None and features.extreme_value_mask.any() and count_distinct_rows(X, k) < k:
            fit_mask = fit_mask | features.extreme_value_mask & ~features.held_out_mask
            X = take_rows(features.model_matrix, fit_mask)
        require_distinct_rows(X, k or 1)
        return fit_mask, X

    def _iterate_fit_steps(
        self, method: Method, k: int, fit_mask: Mask, X: Floats, *diagnostics: Diagnostic
    ) -> Iterator[Step]:
        report_progress("Clustering")
        state = _FitState(fit_mask, len(self.history), diagnostics)
        for step in method.iterate_steps(X, k):
            starts_refit = 0 < state.first_step == len(self.history)
            event = f"again without the small clusters: {step.event}" if starts_refit else step.event
            state.labels, self._fit_state = step.labels, state
            self.history.append(replace(step, labels=None, event=event))
            self._preview_frame = None  # It may hold the matrix of another encoding.
            yield self.history[-1]
            raise_if_cancelled()

    def _describe_structure(self, labels: Labels, k: int, settings: Settings) -> tuple[KSelection | None, Diagnostic]:
        summary = assess_fit(self.features, labels, self._fit_state.fit_mask, k, settings).summary
        if self._search is None or self.settings.k is not None:
            return None, summary
        summary = explain_single_cluster(self._search.best) if k == 1 else summary
        return KSelection.from_candidate(self._search.best, summary, self._search.is_sampled), summary

    def _score_last_step(self) -> Result:
        report_progress("Scoring the rows")
        features, state, last_step, search = self.features, self._fit_state, self.history[-1], self._search
        settings = self.settings.with_configuration(self._configuration)
        model, k = last_step.model, len(last_step.model.centers)
        if state.labels is None:
            model = redact_stopped_model(model, take_rows(features.model_matrix, state.fit_mask))
        model_labels = _predict_all_labels(model, features.model_matrix, state.fit_mask, state.labels)
        cluster_order = np.argsort(-count_labels(model_labels, k), kind="stable").astype(np.int32)
        labels = map_labels(model_labels, np.argsort(cluster_order).astype(np.int32))
        # The fit mostly holds the GIL, so the two tasks that release it use the other cores meanwhile.
        tasks: list[Callable[[], Any]] = [
            partial(fit_pipeline, features, model, cluster_order, labels, settings.seed, self._baseline),
            partial(report_duplicates, features),
            partial(compute_fit_silhouette, features, labels, state.fit_mask, settings),
        ]
        pipeline, duplicate_diagnostics, silhouette = map_items(operator.call, tasks)
        k_selection, structure_summary = self._describe_structure(labels, k, settings)
        diagnostics = (
            structure_summary,
            *(search.collect_diagnostics() if search else ()),
            *state.diagnostics,
            *last_step.diagnostics,
            *check_reference(features, pipeline.monitor),
            *duplicate_diagnostics,
            *([] if self._is_complete else [messages.report_stopped_run(len(self.history))]),
        )
        fit = FitSummary(
            settings=self.settings,
            steps=(*self.history[:-1], replace(last_step, model=model)),
            last_fit_start=state.first_step,
            is_stopped=not self._is_complete,
            k_selection=k_selection,
            silhouette=silhouette,
            centers=_compute_source_centers(features, model, model_labels, state.fit_mask)[cluster_order],
            diagnostics=diagnostics,
            configuration=self._configuration,
            alternatives=search.alternatives if search else (),
        )
        scores = score_rows(features, pipeline, model_labels, previous=self._previous)
        return replace(Result.from_scores(scores, fit, state.fit_mask), baseline=self._baseline)


def analyze(table: Any, settings: Settings | None = None, previous: Result | None = None) -> Result:
    """Cluster a table and score its outliers.

    Parameters
    ----------
    table : Table, pandas or polars DataFrame, Arrow table, or array of shape (n_rows, n_columns)
    settings : Settings, optional
        By default, everything is chosen from the data.
    previous : Result, optional
        An earlier result of the same `Table`, whose features are reused if the preprocessing is the same.

    Returns
    -------
    result : Result
    """
    return Run(convert_to_table(table), settings or Settings(), previous).complete_run()


def _find_baseline(table: Table, settings: Settings, previous: Result | None) -> OutlierBaseline | None:
    """Return the outlier models that `settings` gives without its exclusions, from `previous` or from another run."""
    if not needs_baseline(settings.preprocessing, table.row_count):
        return None
    settings, result = _remove_exclusions(settings), None
    if previous and previous.table is table and _remove_exclusions(previous.settings) == settings:
        if previous.baseline:
            return previous.baseline
        is_complete = previous.pipeline.checker and not (
            previous.is_stopped or previous.features.is_fitted_on_other_data
        )
        result = previous if is_complete and previous.settings == settings else None
    result = result or analyze(table, settings)
    flagged_rows = np.flatnonzero(get_outlier_mask(result, Review()))
    return OutlierBaseline(result.pipeline.preprocessor, cast(TableChecker, result.pipeline.checker), flagged_rows)


def _remove_exclusions(settings: Settings) -> Settings:
    return replace(settings, preprocessing=replace(settings.preprocessing, excluded_rows=frozenset()))


def _validate_settings(settings: Settings) -> None:
    if settings.k is not None and not 1 <= settings.k <= MAX_CLUSTERS:
        raise InputError(f"k must be from 1 to {MAX_CLUSTERS:,}, not {settings.k}.")
    if not 0 <= settings.seed < 2**63:
        raise InputError(f"The seed must be from 0 to 2⁶³ − 1, not {settings.seed}.")


def _predict_all_labels(model: Model, X: Floats, fit_mask: Mask, fit_labels: Labels | None) -> Labels:
    """Label all of `X`, reusing `fit_labels` for the rows in `fit_mask`."""
    if fit_labels is None:
        return model.predict_labels(X)
    if len(fit_labels) == len(X):
        return fit_labels
    labels = np.empty(len(X), np.int32)
    labels[fit_mask], labels[~fit_mask] = fit_labels, model.predict_labels(take_rows(X, ~fit_mask))
    return labels


def _compute_source_centers(features: Features, model: Model, labels: Labels, fit_mask: Mask) -> Floats:
    """Return the centers in the source's units, of shape (k, n_features)."""
    preprocessor, matrix = features.preprocessor, features.matrix
    centers = np.array(preprocessor.reconstruct_from_model_space(model.centers), dtype=float)
    if preprocessor.pca is not None:
        # The reconstruction puts every center at the overall mean along the dropped components.
        means = compute_cluster_means(matrix, labels, len(centers), None if fit_mask.all() else fit_mask.astype(float))
        np.copyto(centers, means, where=count_labels(labels[fit_mask], len(centers))[:, None] > 0)
    return preprocessor.unscale_points(centers)
