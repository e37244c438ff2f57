"""The paper's method: two neurons take one step of backpropagation, and a row goes to the faster."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from sargent.arrays import Floats, Indexes, Labels
from sargent.cluster.base import Step
from sargent.cluster.learning_speed.input_transform import compute_projections
from sargent.cluster.learning_speed.messages import report_dense_boundary
from sargent.cluster.learning_speed.options import TrainingOptions
from sargent.cluster.learning_speed.similarity import compute_cauchy_similarity, compute_positive_median, normalize_rows
from sargent.compute.parallel import map_chunks
from sargent.compute.statistics import compute_cluster_means
from sargent.diagnostics import Diagnostic
from sargent.distances.euclidean import find_nearest_with_distances
from sargent.errors import InputError

DEFAULT_LEARNING_RATE = 0.1
DEFAULT_START_COUNT = 16
OBJECTIVE_NAME = "within-cluster fraction of the variance"
START_OBJECTIVE_NAME = "error ratio"
_MAX_TRACED_SPLITS = 3
_INITIAL_WEIGHT_STD = 0.1
_PAPER_COLUMN_COUNT = 3
_OUTPUT_WEIGHTS = np.array([1.0, -1.0])
_DENSE_BOUNDARY_RATIO = 0.6
_EPSILON = 1e-300
_CHUNK_ELEMENT_COUNT = 50_000

# Each activation function, and its derivative as a function of its value.
_ACTIVATIONS: dict[str, tuple[Callable[[Floats], Floats], Callable[[Floats], Floats]]] = {
    "tanh": (np.tanh, lambda value: 1 - value**2),
    "logistic": (lambda z: 0.5 + 0.5 * np.tanh(z / 2), lambda value: value * (1 - value)),
    "linear": (lambda z: z, np.ones_like),
}


@dataclass(frozen=True, eq=False)
class Split:
    """Moves a row of cluster `parent_label` to a new cluster if the second neuron learns it faster."""

    parent_label: int
    mean: Floats
    weights: Floats
    """Shape (4, columns): both neurons before the step, then both after it."""
    margin_scale: float = 1.0

    def compute_speeds(self, X: Floats, activation: str) -> Floats:
        """Return the change in each neuron's output, of shape (2, n_samples)."""
        values = _ACTIVATIONS[activation][0](compute_projections(self.weights, X - self.mean))
        return values[2:] - values[:2]

    def compute_margin(self, X: Floats, activation: str) -> Floats:
        """Return the first neuron's speed minus the second's, of shape (n_samples,). Never zero."""
        speeds = self.compute_speeds(X, activation)
        margin = (speeds[0] - speeds[1]) / self.margin_scale
        return np.where(margin == 0, _EPSILON, margin)

    @property
    def normal_vector(self) -> Floats:
        """The gradient of the margin: exact for linear neurons, and valid near the mean for the others."""
        return (self.weights[2] - self.weights[0]) - (self.weights[3] - self.weights[1])


@dataclass(frozen=True, eq=False)
class SplitTree:
    """A binary tree in which ``splits[i]`` creates cluster ``i + 1``."""

    splits: tuple[Split, ...]
    activation: str
    centers: Floats
    reference_squared_distance: float
    form = "first-epoch"

    def _compute_path_margins(self, X: Floats) -> Floats:
        """Return the minimum margin on the path to each cluster, of shape (n_samples, k). One per row is positive."""
        margins = np.full((len(self.centers), len(X)), np.inf)
        for child, split in enumerate(self.splits, 1):
            margin = split.compute_margin(X, self.activation)
            margins[child] = np.minimum(margins[split.parent_label], -margin)
            margins[split.parent_label] = np.minimum(margins[split.parent_label], margin)
        return margins.T

    def _compute_speeds(self, X: Floats) -> Floats:
        margins = self._compute_path_margins(X)
        return 0.5 + 0.5 * np.tanh(1.5 * margins + 1e-9 * np.sign(margins))

    def predict_labels(self, X: Floats) -> Labels:
        labels = np.zeros(len(X), np.int32)
        for child, split in enumerate(self.splits, 1):
            members = np.flatnonzero(labels == split.parent_label)
            labels[members[split.compute_margin(X[members], self.activation) < 0]] = child
        return labels

    def similarity(self, X: Floats) -> Floats:
        # Speeds alone would be highest for a distant outlier.
        squared_distances = find_nearest_with_distances(X, self.centers)[1][:, None] ** 2
        return self._compute_speeds(X) * compute_cauchy_similarity(squared_distances, self.reference_squared_distance)

    def predict_memberships(self, X: Floats) -> Floats:
        return normalize_rows(self._compute_speeds(X))


def compute_losses_and_gradients(inputs: Floats, weights: Floats, activation: str) -> tuple[Floats, Floats]:
    """Compute half the mean squared error of each start, and its gradient.

    The output bias makes the mean error zero, so the value of the constant target cancels.

    Parameters
    ----------
    inputs : ndarray of shape (n_samples, n_features)
    weights : ndarray of shape (n_starts, 2, n_features)
    activation : str

    Returns
    -------
    losses : ndarray of shape (n_starts,)
    gradients : ndarray of the same shape as `weights`
    """
    activate, derivative = _ACTIVATIONS[activation]
    values = activate(compute_projections(weights.reshape(-1, inputs.shape[1]), inputs)).reshape(len(weights), 2, -1)
    errors = values[:, 0] - values[:, 1]
    errors -= errors.mean(axis=1, keepdims=True)
    deltas = _OUTPUT_WEIGHTS[:, None] * derivative(values) * errors[:, None]
    return np.mean(errors**2, axis=1) / 2, np.einsum("sji,ic->sjc", deltas, inputs) / len(inputs)


def _train_starts(inputs: Floats, training: TrainingOptions, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Return each start's `Split.weights`, and the ratio of its loss after the step to that before."""
    rate = DEFAULT_LEARNING_RATE if training.rate is None else training.rate
    initial_weights = rng.normal(0, _INITIAL_WEIGHT_STD, (training.starts or DEFAULT_START_COUNT, 2, inputs.shape[1]))
    updated_weights, loss_ratios = np.empty_like(initial_weights), np.empty(len(initial_weights))

    def evaluate_starts(start: int, stop: int) -> None:
        losses, gradients = compute_losses_and_gradients(inputs, initial_weights[start:stop], training.activation)
        updated_weights[start:stop] = initial_weights[start:stop] - rate * gradients
        updated_losses = compute_losses_and_gradients(inputs, updated_weights[start:stop], training.activation)[0]
        loss_ratios[start:stop] = updated_losses / np.maximum(losses, _EPSILON)

    map_chunks(evaluate_starts, len(initial_weights), max(1, _CHUNK_ELEMENT_COUNT // inputs.size))
    if not loss_ratios.max() <= 1 + 1e-9:
        raise make_divergence_error(rate, DEFAULT_LEARNING_RATE)
    return np.concatenate([initial_weights, updated_weights], axis=1), loss_ratios


def make_divergence_error(rate: float, default: float) -> InputError:
    """Build the error for a learning `rate` at which the loss increases."""
    return InputError(f"Training diverges at a learning rate of {rate:g}; try the default of {default:g}.")


@dataclass(frozen=True, eq=False)
class _SplitCandidate:
    split: Split
    child_row_indices: Indexes
    inertia_reduction: float
    crosses_dense_region: bool
    start_weights: Floats
    """Shape (n_starts, 4, n_features). `split` has those of the start with the lowest of `loss_ratios`."""
    loss_ratios: Floats


def _propose_split(
    X: Floats, row_indices: Indexes, parent_label: int, training: TrainingOptions, rng: np.random.Generator
) -> _SplitCandidate | None:
    X_parent = X[row_indices]
    if (X_parent == X_parent[0]).all():
        return None
    mean = X_parent.mean(axis=0)
    centered = X_parent - mean
    max_abs = np.abs(centered).max()
    # The curvature of the loss grows with the column count, so wider rows are scaled to the paper's norm.
    scale = max_abs * np.sqrt(np.mean((centered / max_abs) ** 2) * max(1, X.shape[1] / _PAPER_COLUMN_COUNT))
    start_weights, loss_ratios = _train_starts(centered / scale, training, rng)
    start_weights /= scale
    weights = start_weights[loss_ratios.argmin()].copy()
    margin = Split(parent_label, mean, weights).compute_margin(X_parent, training.activation)
    child_mask = margin < 0
    if child_mask.all() or not child_mask.any():
        return None
    size_product = child_mask.sum() * (~child_mask).sum()
    inertia_reduction = np.square(centered[child_mask].sum(axis=0)).sum() * len(X_parent) / size_product
    split = Split(parent_label, mean, weights, compute_positive_median(np.abs(margin)))
    is_dense = _is_boundary_dense(margin / split.margin_scale)
    return _SplitCandidate(
        split, row_indices[child_mask], float(inertia_reduction), is_dense, start_weights, loss_ratios
    )


def _is_boundary_dense(margins: Floats) -> bool:
    counts = np.histogram(margins, bins=9, range=(-2.25, 2.25))[0]
    return bool(counts[4] >= max(5, _DENSE_BOUNDARY_RATIO * min(counts[:4].max(), counts[5:].max())))


def _build_tree(X: Floats, labels: Labels, splits: list[Split], activation: str) -> tuple[SplitTree, float]:
    """Return the tree of `splits` that gives `labels`, and the mean squared distance of a row from its center."""
    centers = compute_cluster_means(X, labels, len(splits) + 1)
    squared_distances = np.square(X - centers[labels]).sum(axis=1)
    tree = SplitTree(tuple(splits), activation, centers, compute_positive_median(squared_distances))
    return tree, float(squared_distances.mean())


def _generate_start_steps(
    X: Floats, labels: Labels, splits: list[Split], candidate: _SplitCandidate, activation: str
) -> Iterator[Step]:
    """Yield the split that each of the first starts of `candidate` would make."""
    members, start_count = np.flatnonzero(labels == candidate.split.parent_label), len(candidate.loss_ratios)
    for index, ratio in enumerate(candidate.loss_ratios[:DEFAULT_START_COUNT].tolist()):
        split = replace(candidate.split, weights=candidate.start_weights[index].copy(), margin_scale=1.0)
        margin, start_labels = split.compute_margin(X[members], activation), labels.copy()
        if margin.min() < 0 < margin.max():
            start_labels[members[margin < 0]] = len(splits) + 1
            split = replace(split, margin_scale=compute_positive_median(np.abs(margin)))
            tree = _build_tree(X, start_labels, [*splits, split], activation)[0]
            event = f"Start {index + 1} of {start_count}: the error fell by {1 - ratio:.0%}"
            yield Step(tree, ratio, START_OBJECTIVE_NAME, event, labels=start_labels, is_restart=True)


def generate_first_epoch_steps(
    X: Floats, k: int, training: TrainingOptions, rng: np.random.Generator, trace_starts: bool = True
) -> Iterator[Step]:
    """Yield a step for the unsplit rows and one per split. Stops below `k` clusters if none can be split.

    With `trace_starts`, each of the first splits is preceded by a step for each of its starts.
    """
    labels = np.zeros(len(X), np.int32)
    splits: list[Split] = []
    proposals: dict[int, _SplitCandidate | None] = {}
    total_variance = max(float(X.var(axis=0).sum()), _EPSILON)
    event = "All rows in one cluster"
    diagnostics: tuple[Diagnostic, ...] = ()
    while True:
        count = len(splits) + 1
        tree, within_variance = _build_tree(X, labels, splits, training.activation)
        ratio = within_variance / total_variance
        step = Step(tree, ratio, OBJECTIVE_NAME, event, labels=labels.copy(), diagnostics=diagnostics)
        yield replace(step, converged=count == k)
        if count == k:
            return
        for cluster in range(count):
            if cluster not in proposals:
                proposals[cluster] = _propose_split(X, np.flatnonzero(labels == cluster), cluster, training, rng)
        best = max(filter(None, proposals.values()), key=lambda proposal: proposal.inertia_reduction, default=None)
        if best is None:
            return
        del proposals[best.split.parent_label]
        if trace_starts and count <= _MAX_TRACED_SPLITS and len(best.loss_ratios) > 1:
            yield from _generate_start_steps(X, labels, splits, best, training.activation)
        labels[best.child_row_indices] = count
        splits.append(best.split)
        event = f"Split {count}: start {best.loss_ratios.argmin() + 1} learned fastest"
        if best.crosses_dense_region:
            diagnostics = (report_dense_boundary(),)
