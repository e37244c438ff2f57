"""The clustering methods by name."""

from sargent.cluster.automatic import AutomaticMethod
from sargent.cluster.kmeans.method import KMeansMethod
from sargent.cluster.learning_speed.method import LearningSpeedMethod
from sargent.cluster.method import Method, Parameter
from sargent.errors import InputError

METHODS: dict[str, type[Method]] = {
    method.name: method for method in (AutomaticMethod, KMeansMethod, LearningSpeedMethod)
}


def register_method[MethodT: Method](method: type[MethodT]) -> type[MethodT]:
    """Add `method` to the window, the command line and `Settings`. Usable as a class decorator."""
    METHODS[method.name] = method
    return method


def get_method(name: str) -> type[Method]:
    """Return the method called `name`, or raise `InputError`."""
    if name not in METHODS:
        raise InputError(f"The method must be one of {', '.join(METHODS)}, not {name}.")
    return METHODS[name]


def get_all_parameters() -> dict[str, Parameter]:
    """Return the parameters of every method, by name."""
    return {parameter.name: parameter for method in METHODS.values() for parameter in method.parameters}
