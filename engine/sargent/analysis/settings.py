"""Everything that determines a run, apart from the table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

from sargent.cluster.method import Method
from sargent.cluster.registry import METHODS, get_all_parameters, get_method
from sargent.errors import InputError
from sargent.preprocessing.options import PreprocessingOptions
lazy from sargent.model_selection.selection import Configuration

_DEFAULT_PREPROCESSING = PreprocessingOptions()
_SCALE_PHRASES = {"auto": "automatic scaling", "none": "unscaled", "minmax": "min-max scaling"}
_WEIGHT_PHRASES: dict[str | None, str] = {
    "related": "related columns only",
    "numbers": "number columns only",
    "relevance": "relevance weights",
}


@dataclass(frozen=True, init=False)
class Settings:
    """The settings of an analysis.

    Parameters
    ----------
    preprocessing : PreprocessingOptions
    method : str
        The name of a registered method. With "auto", the search chooses one.
    k : int or None
        The number of clusters. None selects it from the data.
    seed : int
    parameters : mapping
        The method parameters that were set, by name. The others take their defaults.
    **overrides
        More method parameters, as in ``Settings(k=3, distance="m-phi")``. None restores a default. With the
        method "auto", they imply the method that they belong to.
    """

    preprocessing: PreprocessingOptions = _DEFAULT_PREPROCESSING
    method: str = "auto"
    k: int | None = None
    seed: int = 0
    parameters: Mapping[str, Any] = frozendict()

    def __init__(
        self,
        preprocessing: PreprocessingOptions = _DEFAULT_PREPROCESSING,
        method: str = method,
        k: int | None = None,
        seed: int = 0,
        parameters: Mapping[str, Any] = frozendict(),
        **overrides: Any,
    ) -> None:
        values = frozendict({name: value for name, value in {**parameters, **overrides}.items() if value is not None})
        if unknown_names := values.keys() - get_all_parameters():
            raise InputError(f"There is no setting called {min(unknown_names)}.")
        given_names = overrides.keys() & values
        if given_names and get_method(method).is_automatic:
            owners = (name for name, each in METHODS.items() if any(p.name in given_names for p in each.parameters))
            method = next(owners)
        vars(self).update(preprocessing=preprocessing, method=method, k=k, seed=seed, parameters=values)

    def with_changes(self, **changes: Any) -> Self:
        """Return a copy in which the named fields and method parameters are replaced."""
        return replace(self, **changes)

    def with_configuration(self, configuration: Configuration | None) -> Self:
        """Return a copy with the choices of a search in place of the automatic settings."""
        if configuration is None:
            return self
        names = "scale", "log", "weights", "component_count"
        options = replace(self.preprocessing, **{name: getattr(configuration, name) for name in names})
        parameters = self.parameters if configuration.method == self.method else configuration.parameters
        return type(self)(options, configuration.method, configuration.k, self.seed, parameters)

    @property
    def needs_search(self) -> bool:
        """Whether the method, the scaling or k is automatic."""
        return self.k is None or self.preprocessing.scale == "auto" or get_method(self.method).is_automatic

    def build_method(self) -> Method:
        """Return the method, with its parameter values and seed."""
        return get_method(self.method)(self.parameters, self.seed)

    def describe_preprocessing(self) -> str:
        """Return a phrase such as "standard scaling, 3 components"."""
        options = self.preprocessing
        parts = [
            _SCALE_PHRASES.get(options.scale, f"{options.scale} scaling"),
            "log of skewed columns" if options.log else "",
            _WEIGHT_PHRASES.get(options.weights, ""),
            f"{options.component_count} components" if options.component_count else "",
        ]
        return ", ".join(filter(None, parts))


def describe_settings(settings: Settings) -> str:
    """Return a phrase such as "k-means, M(√s), standard scaling"."""
    return f"{settings.build_method().describe_method()}, {settings.describe_preprocessing()}"
