"""Rows that repeat an earlier row in every cell."""

import numpy as np

from sargent.analysis import messages
from sargent.analysis.persistence.row_hashes import hash_cells
from sargent.arrays import Indexes
from sargent.compute.hashing import compute_hash_keys
from sargent.compute.parallel import map_chunks
from sargent.diagnostics import Diagnostic
from sargent.preprocessing.features import Features


def find_duplicate_rows(features: Features) -> Indexes:
    """Return the ascending table rows that equal an earlier analyzed row. Numbers are compared by value."""
    X = features.matrix
    index_bit_count = np.uint64(len(X).bit_length())
    # A hash of the features leaves few candidates, and only those are compared in all their cells.
    keys = compute_hash_keys(X, np.uint64(0), index_bit_count)
    keys.sort()
    index_mask, is_candidate = np.uint64(2 ** int(index_bit_count) - 1), np.zeros(len(X), bool)

    def compare_neighbors(start: int, stop: int) -> None:
        repeats = start + np.flatnonzero(keys[start:stop] ^ keys[start + 1 : stop + 1] <= index_mask)
        is_candidate[repeats] = is_candidate[repeats + 1] = True

    map_chunks(compare_neighbors, len(X) - 1)
    rows = features.row_indices[np.sort(keys[is_candidate] & index_mask)]
    hashes = hash_cells(np.zeros(features.table.row_count, np.uint64), features.table.columns, rows)
    return np.delete(rows, np.unique(hashes, return_index=True)[1])


def report_duplicates(features: Features) -> list[Diagnostic]:
    """Return one diagnostic if some rows are duplicates."""
    rows = find_duplicate_rows(features)
    return [messages.report_duplicate_rows(len(rows), (rows[:4] + 1).tolist())] if len(rows) else []
