"""The reader of Weka's ARFF format, dense or sparse, through liac-arff."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import batched

import arff

from sargent.compute.progress import raise_if_cancelled
from sargent.errors import InputError
from sargent.tables.batches import Batch, BatchStream, ColumnDeclaration, Record
from sargent.tables.delimited.line_buffer import LineBuffer
from sargent.tables.limits import check_shape
from sargent.tables.options import ReadOptions
from sargent.tables.source import ByteSource

_BATCH_CELLS = 200_000
_PEEK_LINES = 5_000
_ATTRIBUTE = re.compile(r"""(?i)@attribute\s+("(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|[^\s{]++)\s*(\S.*)""")
_SCALAR_TYPE = re.compile(r"(?i)(?:numeric|real|integer|string|date)\b")
_PROBLEMS = {
    arff.BadNominalValue: "has a value that its @attribute does not list",
    arff.BadDataFormat: "does not have one value for each @attribute",
    arff.BadAttributeType: "declares a type other than numeric, nominal, string or date",
}


class _ArffLines:
    """The lines of a file, with its declarations rewritten in the subset of ARFF that the library reads.

    Every type but nominal becomes `string`, so that cells stay as typed: the library has no dates, truncates the
    fractions of an `integer` column, and ignores some invalid numbers.
    """

    def __init__(self, source: ByteSource) -> None:
        self._buffer, self.line_number = LineBuffer(source), 0
        self.names: list[str] = []

    def __iter__(self) -> Iterator[str]:
        is_data = False
        while text := self._buffer.peek_lines(_PEEK_LINES):
            raise_if_cancelled()
            self._buffer.consume_block(block := text.encode())
            for line in block.splitlines():
                self.line_number += 1
                yield line.decode() if is_data else self._rewrite_declaration(line.decode().strip())
                is_data = is_data or line.lstrip().lower().startswith(b"@data")

    def _rewrite_declaration(self, line: str) -> str:
        if line.lower().startswith("@relation"):
            return "@relation table"
        if not line.upper().startswith("@ATTRIBUTE"):
            return line
        if not (match := _ATTRIBUTE.match(line)):
            raise arff.BadAttributeFormat
        name, data_type = match.groups()
        self.names.append(re.sub(r"\\(.)", r"\1", name[1:-1]) if name[0] in "'\"" else name)
        check_shape(0, len(self.names))
        if data_type.startswith("{") and "}" in data_type:
            text = data_type[1 : data_type.rindex("}")].replace("\t", " ")
            quote = '"' if re.search(r'(?:^|,) *"', text) else "'"
            levels = next(csv.reader([text], quotechar=quote, escapechar="\\", skipinitialspace=True))
            data_type = "{" + ",".join(arff.encode_string(level.strip()) for level in levels if level.strip()) + "}"
        elif _SCALAR_TYPE.match(data_type):
            data_type = "string"
        else:
            raise arff.BadAttributeType
        return f"@attribute a{len(self.names)} {data_type}"

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (arff.ArffException, ValueError, IndexError, csv.Error) as error:
            problem = _PROBLEMS.get(type(error), "is not valid ARFF")
            raise InputError(f"Line {self.line_number:,} {problem}; correct that line.") from None


def open_arff(source: ByteSource) -> BatchStream:
    """Open an ARFF file. Its nominal attributes are declared as categories."""
    lines = _ArffLines(source)
    with lines.translate_errors():
        document = arff.load(lines, return_type=arff.DENSE_GEN)
    headers = lines.names

    def iter_parse_tasks() -> Iterator[Callable[[], Batch]]:
        records = (Record(lines.line_number, [cell or "" for cell in row]) for row in document["data"])
        with lines.translate_errors():
            for rows in batched(records, max(1, _BATCH_CELLS // len(headers)), strict=False):
                yield partial(Batch.from_records, rows, len(headers))

    declarations = {
        index: ColumnDeclaration("category", tuple(levels))
        for index, (_, levels) in enumerate(document["attributes"])
        if isinstance(levels, list)
    }
    return BatchStream(
        headers,
        iter_parse_tasks(),
        lambda: ReadOptions(decimal=".", encoding=source.encoding or "utf-8"),
        source.get_progress,
        declarations=declarations,
    )
