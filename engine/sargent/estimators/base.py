"""The base class of the scikit-learn estimators."""

import numbers
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sargent.arrays import Floats, Labels
from sargent.cluster.base import Step, has_free_shape
from sargent.compute.blocks import hide_read_only_flag
from sargent.errors import InputError
from sargent.outliers.detector import OutlierDetector, fit_matrix_detector


class _InputTypeError(InputError, TypeError):
    """An `InputError` for the cases in which scikit-learn's conventions require a `TypeError`."""


@contextmanager
def translate_validation_errors() -> Iterator[None]:
    """Re-raise the validation errors of scikit-learn and NumPy as `InputError`."""
    try:
        yield
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise (_InputTypeError if isinstance(error, TypeError) else InputError)(str(error)) from error


class StepClusterer(ClusterMixin, BaseEstimator):
    """Prediction, outlier scoring and pickling for a fitted `Model`. `X` has shape (n_samples, n_features)."""

    random_state: Any
    _supported_dtypes: tuple[type, ...] = (np.float64,)

    def predict(self, X: ArrayLike) -> Labels:
        """Return each row's cluster, counted from 0, of shape (n_samples,)."""
        X_valid = self._validate_input(X, reset=False)
        return self.model_.predict_labels(X_valid)

    def similarity(self, X: ArrayLike) -> Floats:
        """Return similarities in [0, 1], of shape (n_samples, n_clusters). All are low for a distant row."""
        X_valid = self._validate_input(X, reset=False)
        return self.model_.similarity(X_valid)

    def outlier_score(self, X: ArrayLike) -> Floats:
        """Return outlier scores of shape (n_samples,). A score above 1 marks an outlier."""
        X_valid = self._validate_input(X, reset=False).astype(np.float64, copy=False)
        return self._get_outlier_model().score_matrix(X_valid)[0]

    def rarity_score(self, X: ArrayLike) -> Floats:
        """Return how unlike the fitted rows each row is, from 0 to 1, of shape (n_samples,). It flags nothing."""
        X_valid = self._validate_input(X, reset=False).astype(np.float64, copy=False)
        return self._get_outlier_model().score_matrix(X_valid)[1]

    def __getstate__(self) -> dict[str, Any]:
        """Return the state for pickle and copy, with the outlier model instead of the training rows."""
        state = dict(super().__getstate__())
        if "_outlier_sample" in state:
            state["_outlier_model_cache"] = [self._get_outlier_model()]
            state["_outlier_sample"] = np.empty((0, self._outlier_sample.shape[1]))
            state["_dropped_row_count"] = max(self._dropped_row_count, len(self._outlier_sample))
        return state

    def _get_outlier_model(self) -> OutlierDetector:
        """Fit the outlier model at the first call, so that `fit` does not pay for it."""
        if not self._outlier_model_cache:
            sample = self._outlier_sample.astype(np.float64, copy=False)
            labels = self.model_.predict_labels(sample)
            self._outlier_model_cache.append(
                fit_matrix_detector(sample, labels, free_shape=has_free_shape(self.model_))
            )
        return self._outlier_model_cache[0]

    def _resolve_seed(self) -> int:
        if isinstance(self.random_state, numbers.Integral) and int(self.random_state) >= 0:
            return int(self.random_state)
        with translate_validation_errors():
            return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _validate_input(self, X: ArrayLike, reset: bool, ensure_all_finite: bool = True) -> Floats:
        if not reset:
            check_is_fitted(self, "model_")
        dtypes = list(self._supported_dtypes)
        with translate_validation_errors():
            X_valid = validate_data(self, X, reset=reset, dtype=dtypes, order="C", ensure_all_finite=ensure_all_finite)
        return hide_read_only_flag(X_valid)

    def _set_fitted_attributes(self, X: Floats, step: Step, iteration_count: int) -> None:
        self.model_ = step.model
        self.labels_ = step.labels
        self.cluster_centers_ = step.model.centers
        self.n_iter_ = max(iteration_count, 1)
        self._outlier_sample = _draw_outlier_sample(X)
        self._outlier_model_cache: list[OutlierDetector] = []
        self._dropped_row_count = 0


def _draw_outlier_sample(X: Floats) -> Floats:
    """Copy enough rows of `X` to fit the outlier model later."""
    size = min(10_000, max(2_000, 200_000 // X.shape[1]))
    if len(X) <= size:
        return X.copy()
    # A golden-ratio sequence covers the rows evenly and does not alias periodic data.
    return X.take(np.arange(size) * 0x9E3779B9 % 2**32 * len(X) >> 32, axis=0)
