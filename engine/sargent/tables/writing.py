"""Export of tables: every source cell as it was typed, then the columns that Sargent adds."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, count
from pathlib import Path

import pyarrow as pa

from sargent.arrays import Indexes
from sargent.compute.progress import report_progress
from sargent.diagnostics import Diagnostic
from sargent.errors import InputError
from sargent.tables import messages
from sargent.tables.delimited.writer import write_delimited
from sargent.tables.excel.writer import check_sheet_shape, write_workbook
from sargent.tables.options import OUTPUT_SUFFIXES
from sargent.tables.output.atomic import write_atomically
from sargent.tables.output.pages import ExportPage, iter_pages
from sargent.tables.output.paths import check_output_path
from sargent.tables.parquet import write_parquet
from sargent.tables.table import Table

type AddedColumns = Mapping[str, pa.Array | pa.ChunkedArray]


def write_table(
    path: Path | str,
    table: Table,
    added_columns: AddedColumns,
    *,
    row_indices: Indexes | None = None,
    overwrite_source: bool = False,
) -> list[Diagnostic]:
    """Write a table atomically, in the format that the suffix of `path` names.

    Parameters
    ----------
    path : Path or str
    table : Table
    added_columns : mapping of str to Arrow array of shape (table.row_count,)
        Written after the table's own columns.
    row_indices : ndarray of shape (n_selected,), optional
        The rows to write, in order. By default, all.
    overwrite_source : bool
        Whether `path` may be the file that `table` was read from.

    Returns
    -------
    diagnostics : list of Diagnostic
    """
    path, row_count = Path(path), table.row_count if row_indices is None else len(row_indices)
    suffix = _get_output_suffix(path)
    if suffix == ".xlsx":
        check_sheet_shape(row_count, len(table.columns) + len(added_columns))
    check_output_path(path, None if overwrite_source else table.path)

    def iter_pages_with_progress() -> Iterator[ExportPage]:
        for index, page in enumerate(pages := list(iter_pages(table, list(added_columns.values()), row_indices))):
            report_progress(f"Writing {path.name}", index / len(pages))
            yield page

    return _write_pages(path, suffix, table, added_columns, iter_pages_with_progress())


def write_batches(path: Path | str, batches: Iterable[tuple[Table, AddedColumns]]) -> list[Diagnostic]:
    """Write the batches of `read_batches` as `write_table` would, in constant memory."""
    path, batches = Path(path), iter(batches)
    suffix, first = _get_output_suffix(path), next(batches, None)
    if first is None:
        raise InputError("There are no rows to write.")
    check_output_path(path, first[0].path)
    pages = (page for table, added in chain([first], batches) for page in iter_pages(table, list(added.values()), None))
    return _write_pages(path, suffix, *first, pages)


def _get_output_suffix(path: Path) -> str:
    for suffix in OUTPUT_SUFFIXES:
        if path.name.lower().endswith(suffix):
            return suffix
    raise InputError(f"Cannot tell the format of {path.name}; end its name with .csv, .tsv, .xlsx or .parquet.")


def deduplicate_added_names(table: Table, requested_names: Iterable[str]) -> list[str]:
    """Return `requested_names`, each with a suffix if `table` already has that name."""
    names = list(requested_names)
    source_names = {name.strip().lower() for column in table.columns for name in (column.name, column.header)}
    for index, name in enumerate(names):
        if name.lower() in source_names:
            used_names = source_names | set(map(str.lower, names))
            # Not `_2`: `similarity_2` already means the similarity to cluster 2.
            candidates = chain([f"{name}_new"], (f"{name}_new{number}" for number in count(2)))
            names[index] = next(candidate for candidate in candidates if candidate.lower() not in used_names)
    return names


def _write_pages(
    path: Path, suffix: str, table: Table, added_columns: AddedColumns, pages: Iterator[ExportPage]
) -> list[Diagnostic]:
    names = deduplicate_added_names(table, added_columns)
    renamed = [(old, new) for old, new in zip(added_columns, names, strict=True) if old != new]
    diagnostics = [messages.report_renamed_column(*pair) for pair in renamed[:1]]
    with write_atomically(path) as file:
        if suffix == ".xlsx":
            write_workbook(file, table, names, pages)
        elif suffix == ".parquet":
            write_parquet(file, table, names, pages)
        else:
            diagnostics += write_delimited(file, suffix, table, names, pages)
    return diagnostics
