"""Overrides for reading a file. Imports no heavy library, because the front ends load it at startup."""

import codecs
from dataclasses import dataclass

from sargent.errors import InputError

WHITESPACE_SEPARATOR = " "
MULTI_SPACE_SEPARATOR = "  "
SEPARATORS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "pipe": "|",
    "space": WHITESPACE_SEPARATOR,
    "two-spaces": MULTI_SPACE_SEPARATOR,
}
FILE_FORMATS = {
    "Delimited text": (".csv", ".tsv", ".tab", ".txt", ".dat", ".data", ".gz"),
    "Workbook": (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    "Parquet": (".parquet",),
    "ARFF": (".arff",),
    "SPSS": (".sav", ".zsav", ".por"),
    "Stata": (".dta",),
    "SAS": (".sas7bdat", ".xpt"),
}
"""The usual suffixes of each format that `read_table` reads. It goes by a file's content, not by its suffix."""
FORMAT_LIST = "delimited text, workbooks (xlsx, xls, ods), Parquet, ARFF, SPSS, Stata and SAS"
OUTPUT_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".xlsx", ".parquet")
ENCODINGS = {
    "UTF-8": "utf-8",
    "UTF-16": "utf-16",
    "Western (Windows-1252)": "cp1252",
    "Western (Mac)": "mac-roman",
    "Central European (Windows-1250)": "cp1250",
    "Cyrillic (Windows-1251)": "cp1251",
    "Greek (Windows-1253)": "cp1253",
    "Turkish (Windows-1254)": "cp1254",
    "Japanese (Shift JIS)": "cp932",
    "Simplified Chinese (GB18030)": "gb18030",
    "Traditional Chinese (Big5)": "cp950",
    "Korean (Windows-949)": "cp949",
}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides of the detected layout; None detects. `header_row` is a 1-based line or row, or 0 for no header."""

    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    layout_version: int = 3
    """An earlier version finds the rows and names that a saved analysis was fitted on. Format 1 has version 1."""

    def __post_init__(self) -> None:
        if self.separator not in (None, MULTI_SPACE_SEPARATOR) and not _is_valid_separator(str(self.separator)):
            raise InputError(f"The separator must be one punctuation mark or one of: {', '.join(SEPARATORS)}.")
        if self.decimal not in (None, ".", ","):
            raise InputError("The decimal mark must be a point or a comma.")
        if self.header_row is not None and self.header_row < 0:
            raise InputError("The header row must be a line number from 1, or 0 for no header.")
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
                codecs.getincrementaldecoder(self.encoding)
            except LookupError, ValueError:
                raise InputError(f"There is no text encoding called {self.encoding}.") from None


def _is_valid_separator(separator: str) -> bool:
    return len(separator) == 1 and separator.isascii() and not separator.isalnum() and separator not in '"\r\n\0'


AUTO_DETECT = ReadOptions()
