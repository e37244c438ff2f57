"""Learning-speed clustering in any form: train on a sample, then label every row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, cast

import numpy as np

from sargent.arrays import Floats
from sargent.cluster.base import Step, get_last_step
from sargent.cluster.learning_speed import messages
from sargent.cluster.learning_speed.consensus import generate_auto_steps, generate_free_steps
from sargent.cluster.learning_speed.first_epoch import generate_first_epoch_steps
from sargent.cluster.learning_speed.input_transform import InputTransform, fit_input_transform
from sargent.cluster.learning_speed.layers import MixtureLayer
from sargent.cluster.learning_speed.model import LearningSpeedModel, Network
from sargent.cluster.learning_speed.options import ACTIVATIONS, TRAINING_FIELDS, TrainingOptions
from sargent.cluster.learning_speed.redaction import redact_network, translate_network
from sargent.cluster.learning_speed.sampling import draw_training_sample
from sargent.cluster.learning_speed.training import generate_linear_steps, generate_quadratic_steps
from sargent.cluster.validation import require_distinct_rows
from sargent.errors import InputError

MAX_COLUMNS = 64
"""Wider tables are reduced for the forms that learn covariances or neighborhoods."""
MAX_CLUSTERS = 500
_FORMS = {
    "auto": (generate_auto_steps, MAX_COLUMNS),
    "first-epoch": (generate_first_epoch_steps, None),
    "linear": (generate_linear_steps, None),
    "quadratic": (generate_quadratic_steps, MAX_COLUMNS),
    "free": (generate_free_steps, MAX_COLUMNS),
}
_INTEGER_PARAMETER_RANGES = {"epochs": (1, 100_000), "starts": (1, 1_000), "width": (10, 10_000)}
_DEFAULT_TRAINING = TrainingOptions()


def _validate_training(form: str, training: TrainingOptions) -> TrainingOptions:
    """Validate and return the fields of `training` that `form` reads; the others take their defaults."""
    if not isinstance(form, str) or form not in _FORMS:
        raise InputError(f"There is no form {form!r}; choose from {', '.join(_FORMS)}.")
    training = TrainingOptions(**{name: getattr(training, name) for name in TRAINING_FIELDS[form]})
    if training.activation not in ACTIVATIONS:
        raise InputError(f"There is no activation {training.activation!r}; choose from {', '.join(ACTIVATIONS)}.")
    if training.rate is not None and not (isinstance(training.rate, Real) and 1e-6 <= training.rate <= 1e6):
        raise InputError(f"The learning rate must be from 0.000001 to 1,000,000, not {training.rate}.")
    if training.momentum is not None and not (isinstance(training.momentum, Real) and 0 <= training.momentum < 1):
        raise InputError(f"Momentum must be at least 0 and below 1, not {training.momentum}.")
    if training.ridge is not None and not (isinstance(training.ridge, Real) and 0 <= training.ridge <= 1):
        raise InputError(f"The ridge must be from 0 to 1, not {training.ridge}.")
    for name, (minimum, maximum) in _INTEGER_PARAMETER_RANGES.items():
        value = getattr(training, name)
        if value is not None and not (isinstance(value, int | np.integer) and minimum <= value <= maximum):
            raise InputError(f"{name} must be an integer from {minimum} to {maximum:,}, not {value}.")
    return training


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The validated input of a form."""

    input_transform: InputTransform
    sample: Floats
    """Already transformed."""
    training: TrainingOptions
    rng: np.random.Generator


def prepare_training_data(X: Floats, k: int, form: str, training: TrainingOptions, seed: int) -> TrainingData:
    """Validate the options, draw the training sample from `X` and fit its input transform."""
    training = _validate_training(form, training)
    rng = np.random.default_rng(seed)
    sample = draw_training_sample(X, k, rng)
    transform = fit_input_transform(sample, _FORMS[form][1])
    return TrainingData(transform, transform.transform_in_chunks(sample), training, rng)


def generate_learning_speed_steps(
    X: Floats, k: int, *, form: str = "auto", training: TrainingOptions = _DEFAULT_TRAINING, seed: int = 0
) -> Iterator[Step]:
    """Cluster `X`, of shape (n_samples, n_features), and yield every step.

    Early steps may have fewer than `k` clusters. The last has `k`, and labels. Only its model is free of source
    rows;
    the others must pass through `redact_history` before they are stored.
    """
    k = require_distinct_rows(X, k)
    if k > MAX_CLUSTERS:
        raise InputError(f"Learning speed finds at most {MAX_CLUSTERS} clusters; use k-means for k = {k:,}.")
    data = prepare_training_data(X, k, form, training, seed)
    is_sampled = len(data.sample) < len(X)
    # With the origin at the medians, training is exact on tied values, but that origin can equal a row. So the
    # stored models have their origin at a clipped mean.
    offset = data.sample.clip(-1, 1).mean(axis=0)
    transform = replace(data.input_transform, origin=data.input_transform.inverse_transform(offset))
    # Each step is yielded one iteration late, since only the last may carry labels.
    pending_step, previous_labels = None, None
    for step in _FORMS[form][0](data.sample, k, data.training, data.rng):
        if pending_step is not None:
            yield pending_step
        is_comparable = previous_labels is not None and not is_sampled and form not in ("auto", "free")
        moved_count = (
            int(np.count_nonzero(step.labels != previous_labels)) if is_comparable and not step.is_restart else None
        )
        model = LearningSpeedModel(transform, translate_network(cast(Network, step.model), offset))
        pending_step, previous_labels = (
            replace(step, model=model, moved_row_count=moved_count, labels=None),
            None if step.is_restart else step.labels,
        )
    assert pending_step is not None
    network = redact_network(model.network, data.sample - offset)
    diagnostics = pending_step.diagnostics
    if not np.array_equal(network.centers, model.network.centers):
        diagnostics += (messages.report_kmeans_fallback(),)
    model = replace(model, network=network)
    if isinstance(layer := model.network, MixtureLayer) and is_sampled:
        # `partial_fit` weights later batches against all of X, not against the sample.
        counts = layer.effective_counts * len(X) / len(data.sample)
        model = replace(model, network=replace(layer, effective_counts=counts))
    labels = model.predict_labels(X)
    if np.count_nonzero(np.bincount(labels)) < k:
        raise InputError(f"The {form} form cannot separate {k} clusters in these rows; lower k or use k-means.")
    if not pending_step.converged:
        diagnostics += (messages.report_epoch_limit(),)
    if data.input_transform.components is not None:
        diagnostics += (messages.report_dimension_reduction(form, len(data.input_transform.components)),)
    yield replace(pending_step, model=model, labels=labels, diagnostics=diagnostics)


def fit_learning_speed(X: Floats, k: int, **options: Any) -> Step:
    """Return the final step of `generate_learning_speed_steps`."""
    return get_last_step(generate_learning_speed_steps(X, k, **options))
