"""Conversion between an object graph and a flat list of JSON entries with one buffer of array bytes.

An entry refers only to earlier entries, so the graph has no cycle. Only the given record types are built.
"""

import math
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_protocol_members, is_protocol

import msgspec
import numpy as np

from sargent.analysis.persistence.records import ArraySpec, DecodeError, Record, Ref, require
from sargent.compute.progress import raise_if_cancelled

type Entry = dict[str, Any]


class _ArrayEntry(msgspec.Struct, tag_field="type", tag="array", forbid_unknown_fields=True):
    dtype: Literal["|b1", "|i1", "|u1", "<i2", "<u2", "<i4", "<u4", "<i8", "<u8", "<f4", "<f8"]
    shape: Annotated[list[Annotated[int, msgspec.Meta(ge=0, lt=2**31)]], msgspec.Meta(max_length=8)]
    offset: int


def convert_value(value: Any, expected_type: Any, **options: Any) -> Any:
    """Call `msgspec.convert`, and raise `DecodeError` if `value` does not match `expected_type`."""
    try:
        return msgspec.convert(value, expected_type, **options)
    except msgspec.ValidationError as error:
        raise DecodeError(str(error)) from error


class Encoder:
    """Collects the `entries` and the little-endian `arrays` of an object graph."""

    def __init__(self, record_types: Iterable[type[Record]]) -> None:
        self.entries: list[Entry] = []
        self.arrays: list[np.ndarray] = []
        self.byte_count = 0
        self._record_types = {cls.object_type: cls for cls in record_types}
        # Holding the value keeps its id from being reused.
        self._encoded: dict[int, tuple[Any, int]] = {}

    def add_object(self, value: Any) -> int:
        """Encode `value` and all that it refers to, once each, and return the index of its entry."""
        if id(value) not in self._encoded:
            raise_if_cancelled()
            fields = msgspec.to_builtins(self._make_record(value), enc_hook=self._encode_field, str_keys=True)
            self.entries.append(_stringify_nonfinite(fields))
            self._encoded[id(value)] = value, len(self.entries) - 1
        return self._encoded[id(value)][1]

    def _make_record(self, value: Any) -> msgspec.Struct:
        if isinstance(value, Record):
            return value
        if not isinstance(value, np.ndarray):
            return self._record_types[type(value)].from_object(value)
        dtype: Any = value.dtype.newbyteorder("<")
        self.arrays.append(np.asarray(value, dtype, order="C"))
        self.byte_count += value.nbytes
        return _ArrayEntry(dtype.str, list(value.shape), self.byte_count - value.nbytes)

    def _encode_field(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        target = value.value if isinstance(value, Ref) else value
        return None if target is None else self.add_object(target)


def _stringify_nonfinite(value: Any) -> Any:
    """JSON has no NaN or infinity; msgspec's lax mode parses them from strings."""
    if isinstance(value, dict):
        return {key: _stringify_nonfinite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_stringify_nonfinite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def read_arrays(entries: list[Entry], buffer: bytes) -> Iterator[np.ndarray]:
    """Yield a writable copy, in native byte order, of each array that `entries` describe in `buffer`."""
    offset = 0
    for entry in entries:
        if entry.get("type") == "array":
            layout = convert_value(entry, _ArrayEntry)
            dtype, size = np.dtype(layout.dtype), math.prod(layout.shape)
            # Arrays are contiguous, so together they never take more memory than the buffer.
            require(layout.offset == offset, f"An array has offset={layout.offset}; expected {offset}.")
            require(math.prod(filter(None, layout.shape)) < 2**48, f"Invalid array shape {layout.shape}.")
            require(offset + size * dtype.itemsize <= len(buffer), "An array ends after the buffer.")
            array = np.frombuffer(buffer, dtype, size, offset)
            offset += array.nbytes
            yield array.reshape(layout.shape).astype(dtype.newbyteorder("="))


class Decoder:
    """Validates entries and builds their objects. `dimensions` holds the file-wide lengths by letter."""

    def __init__(self, record_types: Iterable[type[Record]]) -> None:
        self.dimensions: dict[str, int] = {}
        self._record_types = {cls.__struct_config__.tag: cls for cls in record_types}
        self._objects: list[Any] = []

    def decode_entries(self, entries: list[Entry], arrays: Iterator[np.ndarray]) -> Any:
        """Return the object of the last entry. `arrays` yields one array for each array entry."""
        require(entries, "The file has no entries.")
        for entry in entries:
            raise_if_cancelled()
            self._objects.append(next(arrays) if entry.get("type") == "array" else self._decode_record(entry))
        return self._objects[-1]

    def _decode_record(self, entry: Entry) -> Any:
        tag = entry.get("type")
        require(isinstance(tag, str) and tag in self._record_types, f"Unknown record type {tag!r}.")
        record = convert_value(
            entry, self._record_types[tag], strict=False, str_keys=True, dec_hook=self._resolve_reference
        )
        local_dimensions: dict[str, int] = {}
        for name, spec in _get_array_specs(record.__class__).items():
            if (array := getattr(record, name)) is not None:
                is_valid = np.issubdtype(array.dtype, spec.dtype)
                is_valid = is_valid and self._match_shape(array.shape, spec.shape.split(), local_dimensions)
                require(is_valid, f"{tag}.{name} is {array.dtype}{array.shape}; expected {spec}.")
        return record.to_object()

    def _resolve_reference(self, field_type: Any, index: Any) -> Any:
        is_index = type(index) is int and 0 <= index < len(self._objects)
        require(is_index or index is None, f"Invalid reference {index!r}.")
        target = None if index is None else self._objects[index]
        expected_type = field_type if field_type is np.ndarray else get_args(field_type)[0]
        if is_protocol(expected_type):
            members = {*dir(target)}
            require(get_protocol_members(expected_type) <= members, f"Entry {index} is no {expected_type}.")
        else:
            require(isinstance(target, expected_type), f"Entry {index} is no {expected_type}.")
        return target if field_type is np.ndarray else Ref(target)

    def _match_shape(self, shape: tuple[int, ...], tokens: list[str], local: dict[str, int]) -> bool:
        if len(shape) != len(tokens):
            return False
        for length, token in zip(shape, tokens, strict=True):
            dimensions = self.dimensions if token.isupper() else local
            expected_length = int(token) if token.isdigit() else dimensions.setdefault(token[0], length)
            if length != expected_length or (length == 0 and not token.endswith("?")):
                return False
        return True


@cache
def _get_array_specs(record_type: type[Record]) -> dict[str, ArraySpec]:
    return {
        field.name: spec
        for field in msgspec.structs.fields(record_type)
        for spec in get_args(field.type)
        if isinstance(spec, ArraySpec)
    }
