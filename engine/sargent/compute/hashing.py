"""Row hashing and deduplication."""

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.compute.jit import jit_inner_kernel, jit_kernel
from sargent.compute.parallel import DEFAULT_CHUNK_SIZE, map_chunks
from sargent.compute.progress import raise_if_cancelled

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# Scaling a shuffled column may change the low mantissa bits, so sort keys round them off.
_ROUNDED_BIT_COUNT = np.uint64(20)


def mix_bits[Bits: (Indexes, np.uint64)](bits: Bits) -> Bits:
    """Apply a xorshift-multiply bijection to uint64 values. Saved fingerprints depend on every bit of the result."""
    bits = bits ^ (bits >> np.uint64(32))
    bits *= _MULTIPLIER
    bits ^= bits >> np.uint64(29)
    return bits


_mix_scalar_bits = jit_inner_kernel(mix_bits)


@jit_inner_kernel
def hash_integer(value: np.uint64) -> np.uint64:
    """Hash `value` with two mixing rounds, so that sums of hashes do not collide."""
    return _mix_scalar_bits(_mix_scalar_bits(value))


@jit_inner_kernel
def _hash_row(row_bits: Indexes, row: int, digest: np.uint64, rounded_bit_count: np.uint64) -> np.uint64:
    rounding_offset = np.uint64(1) << rounded_bit_count >> np.uint64(1)
    for column in range(row_bits.shape[1]):
        digest ^= (row_bits[row, column] + rounding_offset) >> rounded_bit_count
        digest *= _MULTIPLIER
        digest ^= digest >> np.uint64(32)
    return digest * _MULTIPLIER


@jit_kernel
def _fill_hash_keys(row_bits: Indexes, start: int, stop: int, salt: np.uint64, shift: np.uint64, keys: Indexes) -> None:
    for row in range(start, stop):
        keys[row] = (_hash_row(row_bits, row, salt, _ROUNDED_BIT_COUNT) >> shift << shift) | np.uint64(row)


def compute_hash_keys(X: Floats, salt: np.uint64, index_bit_count: np.uint64) -> Indexes:
    """Return one uint64 per row of float64 `X`: its salted hash, with its index in the low `index_bit_count` bits."""
    keys = np.empty(len(X), np.uint64)
    map_chunks(lambda start, stop: _fill_hash_keys(X.view(np.uint64), start, stop, salt, index_bit_count, keys), len(X))
    return keys


@jit_kernel
def _insert_row_hashes(row_bits: Indexes, hash_table: Indexes, max_new_count: int) -> int:
    """Insert row hashes into the open-addressing `hash_table` until `max_new_count` are new; return the new count."""
    new_count = 0
    for row in range(len(row_bits)):
        digest = hash_integer(_hash_row(row_bits, row, _MULTIPLIER, np.uint64(0))) | np.uint64(1)
        slot = np.intp(digest >> np.uint64(1)) % len(hash_table)
        while hash_table[slot] and hash_table[slot] != digest:
            slot = (slot + 1) % len(hash_table)
        if not hash_table[slot]:
            hash_table[slot] = digest
            new_count += 1
            if new_count == max_new_count:
                break
    return new_count


def _get_canonical_bits(X: Floats) -> Indexes:
    """Return the float64 bits of `X`, with a single representation for zero and for NaN."""
    values = np.add(X, 0.0, dtype=np.float64, order="C")
    values[np.isnan(values)] = np.nan
    return values.view(np.uint64)


def count_distinct_rows(X: Floats, max_count: int) -> int:
    """Count the distinct rows of `X`, of shape (n_samples, n_features), stopping at `max_count`."""
    max_count = min(int(max_count), len(X))
    hash_table = np.zeros(1 << (2 * max_count).bit_length(), np.uint64)
    count = start = 0
    chunk_size = max(16, min(max_count, DEFAULT_CHUNK_SIZE))
    while count < max_count and start < len(X):
        raise_if_cancelled()
        count += _insert_row_hashes(_get_canonical_bits(X[start : start + chunk_size]), hash_table, max_count - count)
        start, chunk_size = start + chunk_size, min(4 * chunk_size, DEFAULT_CHUNK_SIZE)
    return count


def index_distinct_rows(X: Floats) -> tuple[Indexes, Indexes]:
    """Group the equal rows of `X`, of shape (n_samples, n_features). NaN equals NaN.

    Returns
    -------
    first_indices : ndarray of shape (n_distinct,)
        The index in `X` of each distinct row's first occurrence.
    inverse : ndarray of shape (n_samples,)
        Each row's index in `first_indices`.
    """
    records = _get_canonical_bits(X).view(f"V{8 * X.shape[1]}").ravel()
    return np.unique(records, return_index=True, return_inverse=True)[1:]
