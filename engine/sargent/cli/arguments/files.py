"""The arguments of commands that read and write tables."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sargent.tables.options import FORMAT_LIST, SEPARATORS, ReadOptions

_DECIMAL_SEPARATORS = {"point": ".", "comma": ","}


def add_source_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help=f"a table; the formats are {FORMAT_LIST}")
    group = parser.add_argument_group("reading (detected unless given)")
    group.add_argument("--separator", metavar="MARK", help=f"a character, or {', '.join(SEPARATORS)}")
    group.add_argument("--decimal", metavar="MARK", help="point or comma")
    group.add_argument("--encoding", metavar="NAME", help="such as utf-8 or cp1252")
    group.add_argument("--header-row", type=int, metavar="N", help="the header's line, from 1; 0 for none")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def build_read_options(arguments: Namespace) -> ReadOptions:
    separator = {**SEPARATORS, r"\t": "\t"}.get(arguments.separator, arguments.separator)
    decimal = _DECIMAL_SEPARATORS.get(arguments.decimal, arguments.decimal)
    return ReadOptions(separator, decimal, arguments.encoding, arguments.header_row, arguments.sheet)
