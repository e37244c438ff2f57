"""Reading and writing the root record of a saved file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sargent.analysis.persistence.codec import Decoder, Encoder, Entry, read_arrays
from sargent.analysis.persistence.container import check_size_limit, read_container, write_container
from sargent.analysis.persistence.migrations import migrate_format_1
from sargent.analysis.persistence.records import DecodeError, Record, require
from sargent.analysis.persistence.schema import (  # noqa: F401
    cells,
    features,
    kmeans,
    learning_speed,
    monitor,
    outliers,
    settings,
    tables,
)
from sargent.analysis.persistence.schema.analysis import AnalysisRecord
from sargent.errors import InputError


def get_record_types() -> list[type[Record]]:
    """Return every record type. Defining a subclass of `Record` registers it, also in a new method's module."""
    return Record.__subclasses__()


def write_analysis(path: Path, record: AnalysisRecord) -> None:
    """Write `record` to `path` in the current format, after checking that it can be decoded."""
    encoder = Encoder(get_record_types())
    encoder.add_object(record)
    check_size_limit(encoder.byte_count)
    # A DecodeError here is an internal error, and propagates before an existing file is replaced.
    _decode_analysis(encoder.entries, iter(encoder.arrays))
    write_container(path, encoder.entries, encoder.arrays)


def read_analysis(path: Path) -> AnalysisRecord:
    """Read and validate a saved file of any format. Raises `InputError` if it is corrupt or unreadable."""
    try:
        format_version, entries, buffer = read_container(path)
        if format_version == 1:
            entries = migrate_format_1(entries)
        return _decode_analysis(entries, read_arrays(entries, buffer))
    except DecodeError as error:
        raise InputError(f"{path.name} is damaged, or is not a saved Sargent analysis.") from error


def _decode_analysis(entries: list[Entry], arrays: Iterator[np.ndarray]) -> AnalysisRecord:
    decoder = Decoder(get_record_types())
    record = decoder.decode_entries(entries, arrays)
    require(isinstance(record, AnalysisRecord), "The last entry is not an analysis.")
    record.check_dimensions(decoder.dimensions)
    return record
