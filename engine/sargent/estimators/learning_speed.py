"""Learning-speed clustering as a scikit-learn estimator."""

from collections import deque
from dataclasses import replace
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from sargent.arrays import Floats
from sargent.cluster.base import Step
from sargent.cluster.learning_speed.layers import MixtureLayer
from sargent.cluster.learning_speed.model import LearningSpeedModel, Network
from sargent.cluster.learning_speed.options import TrainingOptions
from sargent.cluster.learning_speed.run import generate_learning_speed_steps
from sargent.cluster.validation import require_positive_integer
from sargent.estimators.base import StepClusterer


def _supports_partial_fit(estimator: LearningSpeedClustering) -> bool:
    if estimator.form not in ("linear", "quadratic"):
        raise AttributeError(f"partial_fit needs the linear or quadratic form, not {estimator.form!r}.")
    return True


class LearningSpeedClustering(StepClusterer):
    """Groups the rows that a neural network learns together.

    Parameters
    ----------
    n_clusters : int
    form : "auto", "first-epoch", "linear", "quadratic" or "free"
    random_state : int, RandomState or None
    activation : "tanh", "logistic" or "linear"
        Of the first-epoch neurons.
    learning_rate, momentum, epochs, starts, width : number or None
        None takes the form's default. A form ignores those that do not apply to it.

    Attributes
    ----------
    labels_ : array of shape (n_samples,)
    cluster_centers_ : array of shape (n_clusters, n_features)
    n_iter_ : int
    form_ : str
        The fitted form; "auto" selects "quadratic" or "free".
    """

    def __init__(
        self,
        n_clusters: int = 2,
        form: str = "auto",
        random_state: Any = None,
        *,
        activation: str = "tanh",
        learning_rate: float | None = None,
        momentum: float | None = None,
        epochs: int | None = None,
        starts: int | None = None,
        width: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.form = form
        self.random_state = random_state
        self.activation = activation
        self.learning_rate = learning_rate
        self.momentum = momentum
        self.epochs = epochs
        self.starts = starts
        self.width = width

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster `X`, of shape (n_samples, n_features), as given: nothing is scaled or excluded."""
        X_valid, k = self._validate_input(X, reset=True), require_positive_integer("n_clusters", self.n_clusters)
        options = TrainingOptions(
            self.activation, self.learning_rate, self.momentum, self.epochs, self.starts, self.width
        )
        steps = generate_learning_speed_steps(X_valid, k, form=self.form, training=options, seed=self._resolve_seed())
        iteration_count, step = deque(enumerate(steps), maxlen=1)[0]
        self._set_fitted_attributes(X_valid, step, iteration_count)
        self.form_ = cast(LearningSpeedModel, step.model).form
        return self

    def predict_proba(self, X: ArrayLike) -> Floats:
        """Return memberships of shape (n_samples, n_clusters). Each row sums to 1 and is greatest at its cluster."""
        X_valid = self._validate_input(X, reset=False)
        return cast(LearningSpeedModel, self.model_).predict_memberships(X_valid)

    @available_if(_supports_partial_fit)
    def partial_fit(self, X: ArrayLike, y: object = None) -> Self:
        """Update the model from one batch. The first batch initializes it, so it must contain every cluster."""
        if getattr(self, "form_", None) != self.form:
            return self.fit(X)
        X_valid = self._validate_input(X, reset=False)
        model = cast(LearningSpeedModel, self.model_)
        layer = cast(MixtureLayer, model.network).update_from_batch(model.input_transform.transform_in_chunks(X_valid))
        model = replace(model, network=cast(Network, layer))
        step = Step(model, np.nan, "", "One more batch", labels=model.predict_labels(X_valid))
        outlier_model, dropped_row_count = self._outlier_model_cache, self._dropped_row_count
        self._set_fitted_attributes(np.vstack([self._outlier_sample, X_valid]), step, self.n_iter_ + 1)
        if len(self._outlier_sample) < dropped_row_count:
            # Pickling dropped the rows behind the outlier model, and fewer rows would fit a worse one.
            self._outlier_model_cache, self._dropped_row_count = outlier_model, dropped_row_count
        return self
