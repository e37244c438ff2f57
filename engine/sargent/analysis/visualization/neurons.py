"""The two neurons of the first-epoch form at a step: their weights, and the speed at which they learn each row."""

from dataclasses import dataclass

import numpy as np

from sargent.analysis.visualization.plot_data import Points
from sargent.analysis.visualization.similarity import SimilarityPlot
from sargent.analysis.visualization.timeline import Timeline
from sargent.arrays import Floats
from sargent.cluster.learning_speed.first_epoch import Split, SplitTree
from sargent.cluster.learning_speed.input_transform import InputTransform
from sargent.formatting import format_number
from sargent.preprocessing.features import Features

WEIGHT_LABELS = ("Neuron 1, before", "Neuron 2, before", "Neuron 1, after", "Neuron 2, after")
"""The rows of `Split.weights`."""
# The longest arrow, in root mean square distances of a row from its center.
_ARROW_LENGTH = 1.0


@dataclass(frozen=True, eq=False)
class NeuronPair:
    """The neurons of the latest split of a tree."""

    tree: SplitTree
    input_transform: InputTransform

    @property
    def split(self) -> Split:
        return self.tree.splits[-1]

    def compute_arrow_points(self) -> Floats:
        """Return five model points: the mean of the split rows, then the tips of both weights and of their changes.

        The changes have their own scale, because one step moves the weights very little.
        """
        before, after = self.split.weights[:2], self.split.weights[2:]
        weights = np.vstack([pair / (np.linalg.norm(pair, axis=1).max() or 1) for pair in (before, after - before)])
        length = _ARROW_LENGTH * np.sqrt(self.tree.reference_squared_distance)
        return self.input_transform.inverse_transform(np.vstack([self.split.mean, self.split.mean + length * weights]))


def find_neuron_pair(timeline: Timeline, step_index: int) -> NeuronPair | None:
    """Return None unless the step's model is a first-epoch tree with a split."""
    model = timeline.steps[step_index].model
    tree = getattr(model, "network", None)
    return NeuronPair(tree, getattr(model, "input_transform")) if isinstance(tree, SplitTree) and tree.splits else None  # noqa: B009


def format_weights(pair: NeuronPair, features: Features) -> list[list[str]]:
    """Return, for each source column, its name and its four weights per unit of `features.matrix`."""
    preprocessor, weights = features.preprocessor, pair.split.weights / pair.input_transform.scale
    origin = preprocessor.reconstruct_from_model_space(np.zeros_like(weights))
    weights, lines = preprocessor.reconstruct_from_model_space(weights) - origin, []
    for encoder, columns in zip(preprocessor.encoders, preprocessor.column_slices, strict=True):
        parts = encoder.categories if encoder.is_categorical else ("sine", "cosine") if encoder.period else ("",)
        texts = (
            ", ".join(f"{part} {format_number(weight)}".lstrip() for part, weight in zip(parts, block, strict=True))
            for block in weights[:, columns]
        )
        lines.append([encoder.source_name, *texts])
    return lines


def build_speed_plot(timeline: Timeline, step_index: int) -> SimilarityPlot:
    """Plot the speed of one neuron against that of the other, for the rows of the cluster that was split last."""
    features, pair = timeline.features, find_neuron_pair(timeline, step_index)
    indices, labels = timeline.compute_sample_labels(step_index)
    speeds: Floats = np.zeros((2, len(indices)))
    caption = "No neurons have learned at this step."
    if pair:
        keep_mask = np.isin(labels, timeline.get_label_mapping(step_index)[[pair.split.parent_label, -1]])
        indices, labels = indices[keep_mask], labels[keep_mask]
        X = pair.input_transform.transform(features.model_matrix[indices])
        speeds = pair.split.compute_speeds(X, pair.tree.activation)
        caption = "Each row goes to the neuron whose output rose most."
    points = Points(speeds[0], speeds[1], features.row_indices[indices], labels)
    return SimilarityPlot(points, "speed of neuron 1", "speed of neuron 2", caption)
