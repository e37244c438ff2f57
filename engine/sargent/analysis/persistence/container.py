"""The zip container of a saved analysis: its header, checksum and size limits."""

import hashlib
import json
import zipfile
import zlib
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
import numpy as np

from sargent.analysis.persistence.codec import Entry, convert_value
from sargent.analysis.persistence.records import DecodeError, require
from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.tables.output.atomic import write_atomically
from sargent.version import __version__

FORMAT_VERSION = 2
_HEADER, _OBJECTS, _ARRAYS = "sargent.json", "objects.json", "arrays.bin"
_MAX_BYTES = {_HEADER: 1 << 16, _OBJECTS: 1 << 26, _ARRAYS: 1 << 30}
# What zipfile raises for corrupt bytes. RuntimeError covers a flipped encryption or version flag.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, KeyError, ValueError, RuntimeError)


class _Header(msgspec.Struct):
    format: Annotated[int, msgspec.Meta(ge=1)]
    version: str = ""
    sha256: str = ""


def check_size_limit(array_bytes: int, object_bytes: int = 0) -> None:
    """Raise `InputError` if members of these sizes could not be read back."""
    if array_bytes > _MAX_BYTES[_ARRAYS] or object_bytes > _MAX_BYTES[_OBJECTS]:
        raise InputError("This analysis is over the limit of 1 GB for a saved file; export the table instead.")


def write_container(path: Path, entries: list[Entry], arrays: list[np.ndarray]) -> None:
    """Write `entries` and the C-contiguous `arrays` to `path`, atomically."""
    # The standard library's JSON, unlike msgspec's, keeps the lone surrogates of a path that is not UTF-8.
    objects = json.dumps(entries, separators=(",", ":"), allow_nan=False).encode()
    buffers = [array.reshape(-1).view(np.uint8).data for array in arrays]
    check_size_limit(sum(map(len, buffers)), len(objects))
    checksum = hashlib.sha256(objects)
    for buffer in buffers:
        checksum.update(buffer)
    header = _Header(FORMAT_VERSION, __version__, checksum.hexdigest())
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        # Members have no timestamp, so that the same analysis gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), msgspec.json.encode(header))
        archive.writestr(zipfile.ZipInfo(_OBJECTS), objects, zipfile.ZIP_DEFLATED)
        with archive.open(zipfile.ZipInfo(_ARRAYS), "w") as member:
            for buffer in buffers:
                raise_if_cancelled()
                member.write(buffer)


def read_container(path: Path) -> tuple[int, list[Entry], bytes]:
    """Read the members of a saved file and verify their checksum.

    Returns
    -------
    format_version : int
    entries : list of dict
        In the schema of `format_version`.
    buffer : bytes
        The array bytes.

    Raises
    ------
    InputError
        If `path` is unreadable or has a newer format.
    DecodeError
        If its content is corrupt.
    """
    if not path.is_file():
        raise InputError(f"There is no saved analysis at {path}.")
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    with file:
        header = _parse_json(_read_member(file, _HEADER), _Header)
        if header.format > FORMAT_VERSION:
            raise InputError(
                f"{path.name} was saved by a newer version of Sargent (format {header.format}, where this "
                f"one reads up to {FORMAT_VERSION}); update Sargent to open it."
            )
        objects, buffer = _read_member(file, _OBJECTS), _read_member(file, _ARRAYS)
    checksum = hashlib.sha256(objects)
    checksum.update(buffer)
    require(header.sha256 == checksum.hexdigest(), "The SHA-256 checksum does not match.")
    return header.format, _parse_json(objects, list[dict[str, Any]]), buffer


def _read_member(file: BinaryIO, name: str) -> bytes:
    max_bytes = _MAX_BYTES[name]
    try:
        with zipfile.ZipFile(file) as archive:
            info = archive.getinfo(name)
            require(info.file_size <= max_bytes, f"{name} is larger than {max_bytes} bytes.")
            require(info.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "Unknown compression.")
            with archive.open(info) as member:
                return member.read(info.file_size + 1)
    except _ZIP_ERRORS as error:
        raise DecodeError(f"Cannot read the zip member {name}.") from error


def _parse_json(data: bytes, expected_type: Any) -> Any:
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise DecodeError("Invalid JSON.") from error
    return convert_value(value, expected_type)
