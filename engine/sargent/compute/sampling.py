"""Row sampling without replacement."""

import numpy as np

from sargent.arrays import Floats, Indexes, Mask
lazy from sargent.compute.hashing import compute_hash_keys

_STRATUM_OFFSETS = np.random.default_rng(0).random(4_099)


def sample_indices(row_count: int, sample_size: int, rng: np.random.Generator, mask: Mask | None = None) -> Indexes:
    """Draw at most `sample_size` row indices uniformly, in random order, from the rows in `mask` (default: all)."""
    population = row_count if mask is None or mask.all() else np.flatnonzero(mask)
    population_size = row_count if mask is None else np.count_nonzero(mask)
    return rng.choice(population, min(sample_size, int(population_size)), replace=False)


def sample_rows(X: Floats, sample_size: int, rng: np.random.Generator) -> Floats:
    """Draw `sample_size` rows of `X` uniformly and keep their order. Return `X` itself if it has no more rows."""
    if len(X) <= sample_size:
        return X
    return X.take(np.sort(rng.choice(len(X), sample_size, replace=False, shuffle=False)), axis=0)


def sample_stratified_indices(row_count: int, sample_size: int, mask: Mask | None = None) -> Indexes:
    """Draw one index from each of `sample_size` equal strata of ``range(row_count)``, or of its rows in `mask`.

    Offsets come from a fixed random table, so the sample is deterministic and does not alias periodic data.

    Returns
    -------
    indices : ndarray of shape (min(row_count, sample_size),)
        Unique, in ascending order.
    """
    if mask is not None and not mask.all():
        population = np.flatnonzero(mask)
        return population[sample_stratified_indices(len(population), sample_size)]
    if row_count <= sample_size:
        return np.arange(row_count)
    edges = np.arange(sample_size + 1) * row_count // sample_size
    offsets = _STRATUM_OFFSETS[np.arange(sample_size) % len(_STRATUM_OFFSETS)] * np.diff(edges)
    return edges[:-1] + offsets.astype(np.intp)


def sample_rows_by_hash(X: Floats, sample_size: int, min_distinct_count: int, rng: np.random.Generator) -> Floats:
    """Draw a sample that depends on the values of the rows but not on their order.

    Parameters
    ----------
    X : ndarray of float64, shape (n_samples, n_features)
        C-contiguous.
    sample_size : int
    min_distinct_count : int
        Rows are added until the sample has this many distinct rows, if `X` does.
    rng : Generator

    Returns
    -------
    sample : ndarray of shape (n_sampled, n_features)
        Shuffled, so that any prefix is a sample too.
    """
    sample_size, index_bit_count = min(sample_size, len(X)), np.uint64(len(X).bit_length())
    keys = compute_hash_keys(X, rng.integers(2**64, dtype=np.uint64), index_bit_count)
    keys.sort()
    sampled_keys = keys[np.arange(sample_size) * len(X) // sample_size]
    if len(np.unique(sampled_keys >> index_bit_count)) < min_distinct_count:
        # A few rows are duplicated throughout X, so the rare ones are added explicitly.
        run_ends = np.flatnonzero(np.diff(keys >> index_bit_count))
        sampled_keys = np.union1d(sampled_keys, keys[run_ends[:min_distinct_count] + 1])
    return X[rng.permutation(sampled_keys) & np.uint64((1 << int(index_bit_count)) - 1)]
