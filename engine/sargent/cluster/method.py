"""The interface of a clustering method. Front ends build their controls from it, so it imports no kernel."""

from abc import ABC, abstractmethod
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from sargent.errors import InputError
lazy from sargent.arrays import Floats
lazy from sargent.cluster.base import Step
lazy from sargent.distances.distance import Distance, make_distance


@dataclass(frozen=True)
class Parameter:
    """One parameter of a method: a keyword of `Settings`, a command-line flag and a control in the window."""

    name: str
    title: str
    description: str
    kind: Literal["choice", "int", "float", "phi", "grid"] = "choice"
    default: Any = None
    choices: Mapping[str, tuple[str, str]] = frozendict()
    """The title and description of each value of a choice."""
    bounds: tuple[float, float] = (0, 1000)
    """The range of a number's spin box. The method validates the value itself."""
    requires: tuple[str, Container[str]] | None = None
    """The name of an earlier parameter, and those of its values with which this one has an effect."""
    is_advanced: bool = False


class Method(ABC):
    """A clustering method with values for its parameters. Subclass it and call `registry.register_method`.

    Parameters
    ----------
    values : mapping
        Parameter values by name. Those that have no effect on this method are ignored.
    seed : int

    Attributes
    ----------
    values : dict
        The value, given or default, of each parameter that has an effect.
    """

    name: ClassVar[str]
    title: ClassVar[str]
    description: ClassVar[str]
    parameters: ClassVar[tuple[Parameter, ...]] = ()
    variants: ClassVar[tuple[Mapping[str, Any], ...]] = ({},)
    """The parameter values that a comparison of methods tries."""
    has_stable_labels: ClassVar[bool] = False
    """Whether a cluster keeps its label from step to step."""
    finds_nonconvex_clusters: ClassVar[bool] = False
    is_automatic: ClassVar[bool] = False
    """Whether the search replaces it with another method."""

    def __init__(self, values: Mapping[str, Any] = frozendict(), seed: int = 0) -> None:
        self.seed = seed
        self.values: dict[str, Any] = {}
        for parameter in self.parameters:
            if parameter.requires is None or self.values.get(parameter.requires[0]) in parameter.requires[1]:
                value = self.values[parameter.name] = values.get(parameter.name, parameter.default)
                if parameter.choices and value not in parameter.choices:
                    choices = ", ".join(parameter.choices)
                    raise InputError(f"There is no {parameter.name} {value!r}; choose from {choices}.")

    @abstractmethod
    def iterate_steps(self, X: Floats, k: int) -> Iterator[Step]:
        """Fit `k` clusters to `X`, of shape (n_samples, n_features). The last step has the labels."""

    def get_distance(self, column_count: int) -> Distance:
        """Return the distance in which the partition is evaluated."""
        return make_distance("euclidean", column_count)

    def describe_distance(self) -> str:
        """Return the name of that distance for display."""
        return "Euclidean"

    def describe_method(self) -> str:
        """Return a phrase such as "k-means, M(√s)"."""
        return self.title

    @property
    def is_reference_procedure(self) -> bool:
        """Whether the values select a published procedure, which must run once and unchanged."""
        return False
