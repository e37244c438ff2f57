"""64-bit hashes of table rows. Saved files depend on every bit of them, so they never change."""

import hashlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sargent.arrays import Indexes
from sargent.compute.blocks import compute_chunk_size
from sargent.compute.hashing import mix_bits
from sargent.compute.parallel import map_chunks
from sargent.preprocessing.encoding import EncodedTable
from sargent.preprocessing.preprocessor import Preprocessor
from sargent.tables.arrow_arrays import cast_to_strings, get_string_buffers
from sargent.tables.table import Column, Table

_DIGEST_BITS = np.uint64(48)
_MAX_EXACT_INTEGER = 2.0**53


def hash_features(table: Table, preprocessor: Preprocessor) -> Indexes:
    """Hash the encoded feature cells of each row of `table`. The hash is fast, and not one-way."""
    # An angle is hashed as read, because the last bit of a sine may differ between platforms.
    encoded = EncodedTable(table, [replace(encoder, period=0.0) for encoder in preprocessor.encoders])
    weights = mix_bits(np.arange(1, encoded.feature_count + 1, dtype=np.uint64))[:, None] | np.uint64(1)
    hashes = np.empty(table.row_count, np.uint64)

    def hash_chunk(start: int, stop: int) -> None:
        block = encoded.encode_block(np.arange(start, stop))
        block[np.isnan(block)] = np.inf
        hashes[start:stop] = (mix_bits(block.view(np.uint64)) * weights).sum(axis=0)

    map_chunks(hash_chunk, table.row_count, compute_chunk_size(4 * encoded.feature_count))
    return hashes


def compute_fingerprint(hashes: Indexes) -> str:
    """Reduce the row `hashes` to 16 hexadecimal digits that depend on their order."""

    def sum_chunk(start: int, stop: int) -> int:
        return int(mix_bits(np.add(hashes[start:stop], np.arange(start, stop, dtype=np.uint64))).sum())

    return f"{sum(map_chunks(sum_chunk, len(hashes))) % 2**64:016x}"


def hash_cells(
    feature_hashes: Indexes, columns: Sequence[Column], row_indices: Indexes, *, as_typed: bool = False
) -> Indexes:
    """Combine the feature hashes of some rows with their cells in `columns`.

    Parameters
    ----------
    feature_hashes : ndarray of uint64, shape (row_count,)
    columns : sequence of Column
    row_indices : ndarray of int
    as_typed : bool
        Hash numbers by their text, as an ID needs. By default 1.50 and 1.5 are equal.

    Returns
    -------
    hashes : ndarray of uint64, of the same shape as `row_indices`
    """
    hashes = feature_hashes[row_indices]

    def hash_chunk(start: int, stop: int) -> None:
        indices = row_indices[start:stop]
        for column in columns:
            if column.values is None or as_typed:
                cell_hashes = _hash_text(column.raw_cells.select_rows(indices))
            else:
                values = column.values[indices] + 0.0
                cell_hashes = np.where(np.isnan(values), np.inf, values).view(np.uint64)
                # Long integers that differ may round to the same float.
                if (is_inexact := np.abs(values) >= _MAX_EXACT_INTEGER).any():
                    cell_hashes[is_inexact] = _hash_text(column.raw_cells.select_rows(indices[is_inexact]))
            hashes[start:stop] = mix_bits(mix_bits(hashes[start:stop]) + mix_bits(cell_hashes))

    map_chunks(hash_chunk, len(row_indices))
    return hashes


def derive_keys(hashes: Indexes, salt: str) -> Indexes:
    """Convert row `hashes` to one-way keys: a 16-bit bucket, then 48 bits of a salted BLAKE2b digest."""
    prefix, data = salt.encode(errors="replace"), hashes.astype("<u8").tobytes()

    def digest_chunk(start: int, stop: int) -> bytes:
        messages = (prefix + data[8 * index : 8 * index + 8] for index in range(start, stop))
        return b"".join([hashlib.blake2b(message, digest_size=8).digest() for message in messages])

    digests = np.frombuffer(b"".join(map_chunks(digest_chunk, len(hashes))), "<u8")
    return (hashes >> _DIGEST_BITS << _DIGEST_BITS) | (digests >> (np.uint64(64) - _DIGEST_BITS))


def select_key_candidates(hashes: Indexes, keys: Indexes) -> Indexes:
    """Return the indices of the `hashes` that share a bucket with one of `keys`; no other can match."""
    is_occupied = np.zeros(1 << 16, dtype=bool)
    is_occupied[keys >> _DIGEST_BITS] = True
    return np.flatnonzero(is_occupied[hashes >> _DIGEST_BITS])


def _hash_text(cells: pa.Array) -> Indexes:
    offsets, data = get_string_buffers(pc.utf8_trim_whitespace(cast_to_strings(cells)))
    positions = np.arange(len(data)) - np.repeat(offsets[:-1], np.diff(offsets))
    sums = np.zeros(len(data) + 1, np.uint64)
    np.cumsum(mix_bits(mix_bits(((positions + 1) << 8 | data).astype(np.uint64))), out=sums[1:])
    return np.diff(sums[offsets])
