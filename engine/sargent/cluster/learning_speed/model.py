"""A trained network together with its input transform."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sargent.arrays import Floats, Labels
from sargent.cluster.base import Model
from sargent.cluster.learning_speed.input_transform import InputTransform
from sargent.compute.parallel import map_chunks

_CHUNK_ELEMENT_COUNT = 160_000


class Network(Model, Protocol):
    """A model in the output space of an `InputTransform`, called on one chunk of rows at a time."""

    @property
    def form(self) -> str: ...

    def predict_memberships(self, X: Floats) -> Floats:
        """Return memberships of shape (n_samples, k). Each row sums to 1 and is greatest at its cluster."""


@dataclass(frozen=True, eq=False)
class LearningSpeedModel:
    input_transform: InputTransform
    network: Network

    @property
    def form(self) -> str:
        return self.network.form

    @property
    def centers(self) -> Floats:
        return self.input_transform.inverse_transform(self.network.centers)

    @property
    def neurons(self) -> Floats:
        """The local neurons of the free form. The other forms have no such attribute."""
        return self.input_transform.inverse_transform(getattr(self.network, "neurons"))  # noqa: B009

    @property
    def neuron_labels(self) -> Labels:
        return getattr(self.network, "neuron_labels")  # noqa: B009

    def predict_labels(self, X: Floats) -> Labels:
        return self._predict_in_chunks(self.network.predict_labels, X, np.empty(len(X), np.int32))

    def similarity(self, X: Floats) -> Floats:
        return self._predict_in_chunks(self.network.similarity, X, np.empty((len(X), len(self.network.centers))))

    def predict_memberships(self, X: Floats) -> Floats:
        out = np.empty((len(X), len(self.network.centers)))
        return self._predict_in_chunks(self.network.predict_memberships, X, out)

    def _predict_in_chunks(self, predict: Callable[[Floats], Any], X: Floats, out: NDArray[Any]) -> NDArray[Any]:
        def predict_chunk(start: int, stop: int) -> None:
            out[start:stop] = predict(self.input_transform.transform(X[start:stop]))

        map_chunks(predict_chunk, len(X), max(32, _CHUNK_ELEMENT_COUNT // (X.shape[1] + len(self.network.centers))))
        return out
