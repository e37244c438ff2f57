"""The saved records of learning-speed models."""

from typing import Annotated

import numpy as np
from msgspec import field

from sargent.analysis.persistence.records import ArraySpec, Record, Ref, require, require_choice, require_indices
from sargent.cluster.learning_speed.first_epoch import Split, SplitTree
from sargent.cluster.learning_speed.input_transform import InputTransform
from sargent.cluster.learning_speed.landmarks import FreeLayer
from sargent.cluster.learning_speed.layers import LinearLayer, QuadraticLayer
from sargent.cluster.learning_speed.model import LearningSpeedModel, Network
from sargent.cluster.learning_speed.options import ACTIVATIONS


class InputTransformRecord(Record, tag="input-transform"):
    object_type = InputTransform

    origin: Annotated[np.ndarray, ArraySpec("R")]
    scale: float
    components: Annotated[np.ndarray | None, ArraySpec("q R")] = field(name="axes")


class SplitRecord(Record, tag="split"):
    object_type = Split

    parent_label: int = field(name="parent")
    mean: Annotated[np.ndarray, ArraySpec("q")]
    weights: Annotated[np.ndarray, ArraySpec("4 q")]
    margin_scale: float


class SplitTreeRecord(Record, tag="split-tree"):
    object_type = SplitTree

    splits: list[Ref[Split]]
    activation: str
    centers: Annotated[np.ndarray, ArraySpec("k q")]
    reference_squared_distance: float

    def validate_fields(self) -> None:
        require_choice(ACTIVATIONS, self.activation)
        require(len(self.splits) < len(self.centers), "Expected a center for every split.")
        for index, split in enumerate(self.splits):
            require(0 <= split.value.parent_label <= index, f"Split {index} has an invalid parent.")
            require(split.value.mean.shape == self.centers.shape[1:], f"Split {index} has another width.")


class LinearLayerRecord(Record, tag="linear-layer"):
    object_type = LinearLayer

    centers: Annotated[np.ndarray, ArraySpec("k q")]
    effective_counts: Annotated[np.ndarray, ArraySpec("k")] = field(name="counts")
    mean_scatter: Annotated[np.ndarray, ArraySpec("k 1 1")] = field(name="scatter")


class QuadraticLayerRecord(Record, tag="quadratic-layer"):
    object_type = QuadraticLayer

    centers: Annotated[np.ndarray, ArraySpec("k q")]
    effective_counts: Annotated[np.ndarray, ArraySpec("k")] = field(name="counts")
    mean_scatter: Annotated[np.ndarray, ArraySpec("k q q")] = field(name="scatter")
    variance_floor: Annotated[np.ndarray, ArraySpec("q")]


class PrototypeLayerRecord(Record, tag="prototype-layer"):
    object_type = FreeLayer

    neurons: Annotated[np.ndarray, ArraySpec("m q")] = field(name="prototypes")
    neuron_labels: Annotated[np.ndarray, ArraySpec("m", np.integer)] = field(name="prototype_labels")
    knn_distances: Annotated[np.ndarray, ArraySpec("m")]
    centers: Annotated[np.ndarray, ArraySpec("k q")]
    reference_squared_distance: float

    def validate_fields(self) -> None:
        require_indices(self.neuron_labels, len(self.centers), "prototype_labels")


class NetworkModelRecord(Record, tag="network-model"):
    object_type = LearningSpeedModel

    input_transform: Ref[InputTransform] = field(name="transform")
    network: Ref[Network]

    def validate_fields(self) -> None:
        transform = self.input_transform.value
        input_count = len(transform.origin if transform.components is None else transform.components)
        require(self.network.value.centers.shape[1] == input_count, f"Expected {input_count} network inputs.")
