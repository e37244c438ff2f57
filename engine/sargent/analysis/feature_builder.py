"""The features of one run, in each encoding that it asks for."""

from dataclasses import replace
from functools import cached_property

from sargent.analysis.result import Result
from sargent.analysis.settings import Settings
from sargent.preprocessing.features import Features
from sargent.preprocessing.fitting import FeatureSelection, fit_features, select_features
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.table import Table

_SEARCH_ROW_COUNT = 30_000


class FeatureBuilder:
    """Selects the rows and columns once, and reuses the features of `previous` where they are the same."""

    def __init__(self, table: Table, settings: Settings, previous: Result | None) -> None:
        self._table, self._settings = table, settings
        self._reusable = [previous.features] if previous and _has_same_input(previous, table, settings) else []

    def build_initial_features(self) -> Features:
        """The search may choose another encoding, so it gets only a sample of a large table."""
        options = self._settings.preprocessing
        if not self._settings.needs_search or self._table.row_count <= 2 * _SEARCH_ROW_COUNT:
            return self.build_features(options)
        sample = self._selection.sample_fit_rows(_SEARCH_ROW_COUNT)
        return replace(fit_features(sample, self._adapt_options(options)), is_sample=True)

    def build_features(self, options: PreprocessingOptions, current: Features | None = None) -> Features:
        """Encode all rows by `options`, which differ from the run's own only in what the search chooses."""
        options = self._adapt_options(options)
        for features in filter(None, [current, *self._reusable]):
            if not features.is_sample and _is_same_encoding(features.options, options):
                return features if features.options == options else replace(features, options=options)
        return fit_features(self._selection, options)

    @cached_property
    def _selection(self) -> FeatureSelection:
        return select_features(self._table, self._adapt_options(self._settings.preprocessing), self._settings.seed)

    def _adapt_options(self, options: PreprocessingOptions) -> PreprocessingOptions:
        # A grid has one cell per feature, and no room for indicators.
        return replace(options, use_categories=False) if self._settings.parameters.get("grid") else options


def _has_same_input(previous: Result, table: Table, settings: Settings) -> bool:
    has_same_sample = not settings.preprocessing.held_out_fraction or previous.settings.seed == settings.seed
    return previous.table is table and has_same_sample and not previous.features.is_fitted_on_other_data


def _is_same_encoding(first: PreprocessingOptions, second: PreprocessingOptions) -> bool:
    first, second = (replace(each, scale="standard") if each.scale == "auto" else each for each in (first, second))
    return first == second
