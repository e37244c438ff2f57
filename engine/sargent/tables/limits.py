"""Size limits of a table."""

from sargent.errors import InputError

MAX_ROWS = 50_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 250_000_000
MAX_LINE_BYTES = 4_000_000
MAX_UNCOMPRESSED_BYTES = 4_000_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
MAX_SHEET_CELLS = 30_000_000


def check_shape(row_count: int, column_count: int) -> None:
    """Raise `InputError` if the shape exceeds the limit on rows, columns or cells."""
    if column_count > MAX_COLUMNS:
        raise InputError(f"The table has {column_count:,} columns, and the limit is {MAX_COLUMNS:,}.")
    if row_count > MAX_ROWS:
        raise InputError(f"The table is past the limit of {MAX_ROWS:,} rows; use a sample of it.")
    if row_count * column_count > MAX_CELLS:
        raise InputError(f"The table is past the limit of {MAX_CELLS:,} cells; use a sample of it.")


def check_size(uncompressed_bytes: int) -> None:
    """Raise `InputError` if `uncompressed_bytes` exceeds the limit."""
    if uncompressed_bytes > MAX_UNCOMPRESSED_BYTES:
        limit = f"{MAX_UNCOMPRESSED_BYTES / 1e9:g} GB"
        raise InputError(f"The file is past the limit of {limit} unpacked; use a sample of it.")
