"""Recognition of a file's format by its content, and dispatch to the reader of that format."""

import re

from sargent.errors import InputError
from sargent.tables.batches import BatchStream
from sargent.tables.delimited.reader import open_delimited
from sargent.tables.excel.reader import open_workbook
from sargent.tables.options import ReadOptions
from sargent.tables.parquet import open_parquet
from sargent.tables.source import ByteSource
lazy from sargent.tables.arff import open_arff
lazy from sargent.tables.statistical import open_statistical_file

TEXT_FORMAT, WORKBOOK_FORMAT = "text", "workbook"
_SIGNATURES = {
    WORKBOOK_FORMAT: rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1.{0,3}[\x00-\x1f\x7f-\xa0\xad]",
    "sav": rb"\$FL[23]@\(#\)",
    "por": rb".{0,200}SPSS PORT FILE.{200,500}SPSSPORT",
    "dta": rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01",
    "sas7bdat": rb"\x00{12}\xc2\xea\x81\x60",
    "xport": rb"HEADER RECORD\*{7}LIB",
}
_ARFF_START = re.compile(rb"(?:\s*+%[^\r\n]*+)*+\s*+@relation\s", re.IGNORECASE)


def detect_format(source: ByteSource) -> str:
    """Return the key of the signature that `source` starts with, or `TEXT_FORMAT`."""
    matches = (name for name, pattern in _SIGNATURES.items() if re.match(pattern, source.magic_bytes, re.DOTALL))
    return next(matches, TEXT_FORMAT)


def open_stream(source: ByteSource, options: ReadOptions, enforce_limits: bool) -> BatchStream:
    """Open `source` with the reader of its format. With `enforce_limits`, a declared size is checked first."""
    file_format = detect_format(source)
    if file_format == WORKBOOK_FORMAT:
        return open_workbook(source, options)
    if options.sheet is not None:
        raise InputError(f"{source.name} is not a workbook, so it has no sheets; do not set the sheet.")
    if file_format == "parquet":
        return open_parquet(source, options, enforce_limits)
    if file_format != TEXT_FORMAT:
        return open_statistical_file(source, file_format, options)
    if options.separator is None and _ARFF_START.match(source.peek_bytes(2**18).removeprefix(b"\xef\xbb\xbf")):
        return open_arff(source)
    return open_delimited(source, options)
