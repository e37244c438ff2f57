"""The building blocks of the schema.

A record is a msgspec struct whose tag and field names are wire names: they belong to the file format and
never change. A field that is added to a released record needs a default, which older files then receive.
"""

from collections.abc import Container, Mapping
from dataclasses import dataclass, is_dataclass
from typing import Any, ClassVar, Self

import msgspec
import numpy as np

from sargent.diagnostics import Action, Diagnostic, Severity
from sargent.errors import InputError


class DecodeError(Exception):
    """The content of a file violates the format. Any other exception in decoding is an internal error."""


def require(condition: object, message: str) -> None:
    """Raise `DecodeError` with `message` unless `condition` is true."""
    if not condition:
        raise DecodeError(message)


def require_choice(choices: Container[Any], *values: Any) -> None:
    """Raise `DecodeError` unless all `values` are in `choices`."""
    for value in values:
        if value not in choices:
            raise DecodeError(f"Unknown option {value!r}.")


def require_indices(indices: np.ndarray, length: int, name: str) -> None:
    """Raise `DecodeError` unless all `indices`, from the field `name`, are in ``range(length)``."""
    require(((indices >= 0) & (indices < length)).all(), f"{name} has an index outside range({length}).")


class Ref[T]:
    """A field that refers to an earlier entry by its index, so that a shared object stays shared."""

    def __init__(self, value: T) -> None:
        self.value = value


class DiagnosticRecord(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A `Diagnostic`, stored inline. Those of format 1, which had only a message, have the code "note"."""

    code: str
    severity: Severity
    message: str
    parameters: dict[str, Any] = {}
    action: Action | None = None


class Record(msgspec.Struct, tag_field="type", forbid_unknown_fields=True, eq=False):
    """One entry of `objects.json`.

    With an `object_type`, each field converts to and from the attribute of the same name, and a different wire
    name is given by ``msgspec.field(name=...)``. Without one, the record is used as it is.
    """

    object_type: ClassVar[type | None] = None

    @classmethod
    def from_object(cls, value: Any) -> Self:
        """Convert an instance of `object_type`."""
        return cls(**{name: wrap_value(getattr(value, name)) for name in cls.__struct_fields__})

    def validate_fields(self) -> None:
        """Check, with `require`, what the field types cannot express."""

    def to_object(self) -> Any:
        """Validate the record and build its engine object."""
        self.validate_fields()
        if self.object_type is None:
            return self
        try:
            return self.object_type(**{name: unwrap_value(getattr(self, name)) for name in self.__struct_fields__})
        except InputError as error:  # Some engine objects validate themselves.
            raise DecodeError(str(error)) from error


def wrap_value(value: Any) -> Any:
    """Convert an engine value to a field value. Dataclass instances and named tuples become references."""
    match value:
        case Diagnostic():
            return DiagnosticRecord(value.code, value.severity, value.message, dict(value.parameters), value.action)
        case tuple() if hasattr(value, "_fields"):
            return Ref(value)
        case tuple() | list():
            return [wrap_value(item) for item in value]
        case Mapping():
            return dict(value)
        case frozenset():
            return np.sort(np.fromiter(value, np.int64))
    return Ref(value) if is_dataclass(value) else value


def unwrap_value(value: Any) -> Any:
    """Convert a field value to an engine value. Sequences become tuples."""
    match value:
        case DiagnosticRecord():
            return Diagnostic(value.code, value.severity, value.message, value.parameters, value.action)
        case tuple() | list():
            return tuple(map(unwrap_value, value))
    return value.value if isinstance(value, Ref) else value


@dataclass(frozen=True)
class ArraySpec:
    """The constraint on an array field, as in ``Annotated[np.ndarray, ArraySpec("K P")]``.

    Kernels check no bounds, so every array field needs one.

    Parameters
    ----------
    shape : str
        One token per axis: a length, a lowercase letter for one length throughout the record, or an
        uppercase letter for one length throughout the file. P is the number of encoded features, R the
        number that the model sees after PCA, Q the number that the outlier
        cluster model sees, and K the number of clusters. A length is positive unless its
        letter is followed by "?".
    dtype : type
        A NumPy scalar type, abstract or concrete.
    """

    shape: str
    dtype: type[np.generic] = np.floating
