"""How a saved analysis refers to its table, and finds it again."""

import os
from pathlib import Path
from typing import Any, Self

import msgspec

from sargent.analysis import messages
from sargent.analysis.persistence.container import check_size_limit
from sargent.analysis.persistence.records import DiagnosticRecord, Record, Ref, require, unwrap_value, wrap_value
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.diagnostics import Diagnostic
from sargent.errors import InputError
from sargent.tables.conversion import convert_to_table
from sargent.tables.options import ReadOptions
from sargent.tables.reading import read_table
from sargent.tables.retyping import FittedSchemas, get_fitted_schemas, restore_types
from sargent.tables.schema import NO_OVERRIDES, ColumnSchema, SchemaOverrides
from sargent.tables.table import Column, Table

# A small generated table is embedded, since another NumPy may draw other numbers from the same seed.
_MAX_GENERATED_CELLS = 200_000


class SourceMissing(InputError):
    """The source file is at none of the paths that the saved analysis knows."""

    def __init__(self, expected: Path) -> None:
        super().__init__(f"The analysis's table is no longer at {expected}; choose where it went.")
        self.expected = expected


def stores_table(table: Table) -> bool:
    """Return whether saving always embeds `table`: it was pasted, or generated and is small."""
    is_large = table.row_count * len(table.columns) > _MAX_GENERATED_CELLS
    return table.path is None and not table.is_converted and not (table.dataset_spec is not None and is_large)


class SourceRecord(Record, tag="source"):
    """A file by its path and digest, a generator's parameters, or the embedded columns."""

    name: str
    row_count: int
    digest: str
    read_options: Ref[ReadOptions]
    dataset_spec: Ref[DatasetSpec | None]
    absolute_path: str | None = None
    relative_path: str | None = None
    """From the saved file's directory, so that the two can move together."""
    columns: tuple[Ref[Column], ...] = ()
    """Untyped, as are the `diagnostics`."""
    diagnostics: tuple[DiagnosticRecord, ...] = ()
    schemas: dict[str, Ref[ColumnSchema | None]] = msgspec.field(default_factory=dict)
    overrides: Ref[SchemaOverrides] = msgspec.field(default_factory=lambda: Ref(NO_OVERRIDES))

    @classmethod
    def from_table(cls, table: Table, saved_path: Path, embed_table: bool) -> Self:
        """Describe `table` for a file at `saved_path`. With `embed_table`, always include its cells."""
        record = cls(table.name, table.row_count, table.checksum, Ref(table.read_options), Ref(table.dataset_spec))
        record.schemas = {name: Ref(schema) for name, schema in get_fitted_schemas(table).items()}
        record.overrides = Ref(table.overrides)
        if embed_table or stores_table(table):
            check_size_limit(sum(column.cells.nbytes for column in table.columns))
            record.columns = tuple(Ref(column.base) for column in table.columns)
            record = msgspec.structs.replace(record, diagnostics=wrap_value(table.base.diagnostics))
        elif table.path is not None:
            path, directory = table.path.resolve(), saved_path.resolve().parent
            relative_path = os.path.relpath(path, directory) if path.drive == directory.drive else path.name
            record.absolute_path, record.relative_path = path.as_posix(), Path(relative_path).as_posix()
        elif table.dataset_spec is not None:
            record.dataset_spec = Ref(table.dataset_spec.apply_defaults())
        return record

    def validate_fields(self) -> None:
        lengths = {len(column.value.raw_cells) for column in self.columns}
        require(lengths <= {self.row_count}, f"Column lengths {lengths} differ from {self.row_count}.")
        require(0 < self.row_count < 2**40, f"Invalid row_count={self.row_count}.")
        require("\0" not in f"{self.absolute_path}{self.relative_path}", "A path contains NUL.")

    def get_candidate_paths(self, saved_path: Path) -> list[Path]:
        """Return the paths at which the source file may be, in order of preference."""
        if self.absolute_path is None or self.relative_path is None:
            return []
        directory, path = saved_path.resolve().parent, Path(self.absolute_path)
        return [Path(os.path.normpath(directory / self.relative_path)), path, directory / path.name]

    def get_schemas(self) -> FittedSchemas:
        """Return the fitted schema of each column, by name."""
        return {name: schema.value for name, schema in self.schemas.items()}

    def load_table(self, saved_path: Path, source: Any) -> tuple[Table, list[Diagnostic]]:
        """Restore, generate or read the table, and type it as it was saved.

        Parameters
        ----------
        saved_path : Path
            The saved analysis.
        source : path, data frame, Arrow table, array or None
            The file or data to use. None tries the candidate paths, and prefers an unchanged copy.

        Returns
        -------
        table : Table
        diagnostics : list of Diagnostic
            One if the file has moved.
        """
        table, diagnostics = self._find_table(saved_path, source)
        return restore_types(table, self.get_schemas(), self.overrides.value), diagnostics

    def _find_table(self, saved_path: Path, source: Any) -> tuple[Table, list[Diagnostic]]:
        if source is not None and not isinstance(source, str | os.PathLike):
            return convert_to_table(source), []
        if self.columns:
            return self._restore_table(), []
        if self.absolute_path is None and self.dataset_spec.value is not None:
            return generate_dataset(self.dataset_spec.value), []
        if self.absolute_path is None and source is None:
            raise InputError(f"{saved_path.name} was saved without its table; pass the data to open_analysis.")
        candidate_paths = filter(os.path.isfile, dict.fromkeys(self.get_candidate_paths(saved_path)))
        best_table = None
        last_error: InputError = SourceMissing(Path(self.absolute_path or self.name))
        for path in [Path(source)] if source else candidate_paths:
            try:
                table = read_table(path, self.read_options.value)
            except InputError as error:
                last_error = error
                continue
            if best_table is None or table.checksum == self.digest:
                best_table = table
            if table.checksum == self.digest:
                break
        if best_table is None or best_table.path is None:
            raise last_error
        path = best_table.path.resolve()
        has_moved = self.absolute_path not in (None, path.as_posix())
        return best_table, [messages.report_moved_source(str(self.absolute_path), str(path))] if has_moved else []

    def _restore_table(self) -> Table:
        return Table(
            name=self.name,
            path=None,
            columns=unwrap_value(self.columns),
            row_count=self.row_count,
            diagnostics=unwrap_value(self.diagnostics),
            read_options=self.read_options.value,
            dataset_spec=self.dataset_spec.value,
            checksum=self.digest,
        )
