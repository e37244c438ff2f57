"""The child process that runs pyreadstat, whose C parser can crash on a damaged file.

It writes pickles to standard output: the metadata, then a dict of lists for each chunk of rows.
"""

import json
import os
import pickle
import sys
from functools import partial
from typing import Any

lazy import pyreadstat

ENCODING_ERROR_STATUS = 3
# The library returns Python objects, and may parse from the start of the file for each chunk, so chunks double.
_MAX_CHUNK_CELLS = 2**25


def write_chunks(path: str, file_format: str, encoding: str | None, chunk_cells: int, max_cells: int) -> None:
    """Write the metadata and the rows of the file at `path`, stopping once they exceed `max_cells`."""
    arguments: dict[str, Any] = {} if file_format == "por" else {"encoding": encoding}
    if file_format == "sav":
        arguments["user_missing"] = True
    read_rows = partial(getattr(pyreadstat, f"read_{file_format}"), path, output_format="dict", **arguments)
    # The library's own messages go to standard error, and not between the pickles.
    with os.fdopen(os.dup(1), "wb") as output:
        os.dup2(2, 1)
        metadata = read_rows(metadataonly=True)[1]
        pickle.dump(vars(metadata), output)
        row_count, column_count = 0, len(metadata.column_names)
        while max(row_count, metadata.number_rows or 0) * column_count <= max_cells:
            row_limit = max(1, chunk_cells // column_count)
            columns = read_rows(row_offset=row_count, row_limit=row_limit)[0]
            pickle.dump(columns, output)
            if len(columns[metadata.column_names[0]]) < row_limit:
                break
            row_count, chunk_cells = row_count + row_limit, min(2 * chunk_cells, _MAX_CHUNK_CELLS)


if __name__ == "__main__":
    try:
        write_chunks(**json.loads(sys.argv[-1]))
    except (UnicodeError, pyreadstat.ReadstatError) as error:
        sys.exit(ENCODING_ERROR_STATUS if isinstance(error, UnicodeError) or "encoding" in str(error) else 1)
