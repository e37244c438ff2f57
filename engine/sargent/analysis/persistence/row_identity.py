"""Matching saved rows to the rows of an edited table, so that a verdict never moves to another row."""

from typing import Annotated, Self

import numpy as np

from sargent.analysis.persistence.records import ArraySpec, Record
from sargent.analysis.persistence.row_hashes import compute_fingerprint, derive_keys, hash_cells, select_key_candidates
from sargent.arrays import Indexes, Mask
from sargent.tables.table import Column, Table


class _KeyIndex:
    """A multimap from keys to ascending row indices."""

    def __init__(self, keys: Indexes, row_indices: Indexes | None = None) -> None:
        order = np.argsort(keys, kind="stable")
        self._keys = keys[order]
        self._row_indices = np.append(order if row_indices is None else row_indices[order], -1)

    @classmethod
    def from_hashes(cls, hashes: Indexes, queried_hashes: Indexes) -> Self:
        """Index only the rows that can match `queried_hashes`, which spares a sort of the whole table."""
        candidates = select_key_candidates(hashes, queried_hashes)
        return cls(hashes[candidates], candidates)

    def count_rows(self, keys: Indexes) -> Indexes:
        return np.searchsorted(self._keys, keys, "right") - np.searchsorted(self._keys, keys)

    def contains_rows(self, keys: Indexes, row_indices: Indexes) -> Mask:
        """Return whether each of `row_indices` has the corresponding key."""
        offsets = _KeyIndex(self._row_indices[:-1]).find_rows(row_indices)
        return (offsets >= 0) & (np.append(self._keys, np.uint64(0))[offsets] == keys)

    def find_rows(self, keys: Indexes, ranks: Indexes | int = 0) -> Indexes:
        """Return the row with each key that has `ranks` such rows before it, or −1."""
        offsets = np.searchsorted(self._keys, keys) + ranks
        return self._row_indices[np.where(ranks < self.count_rows(keys), offsets, -1)]


def _rank_duplicates(keys: Indexes) -> Indexes:
    """Count the equal keys before each key."""
    order = np.argsort(keys, kind="stable")
    ranks = np.empty(len(keys), np.int64)
    ranks[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return ranks


class RowIdentityRecord(Record, tag="row-identity"):
    """One-way keys of the rows that the analysis refers to, with the number of rows that had each key."""

    feature_fingerprint: str
    row_indices: Annotated[np.ndarray, ArraySpec("m?", np.signedinteger)]
    id_column: str | None
    id_keys: Annotated[np.ndarray, ArraySpec("m?", np.uint64)]
    """Of the cell in `id_column` with the features."""
    id_counts: Annotated[np.ndarray, ArraySpec("m?", np.signedinteger)]
    """0 for a row with no ID."""
    column_names: list[str]
    cell_keys: Annotated[np.ndarray, ArraySpec("m?", np.uint64)]
    """Of the cells in all of `column_names`."""
    cell_counts: Annotated[np.ndarray, ArraySpec("m?", np.signedinteger)]

    @classmethod
    def from_table(cls, table: Table, feature_hashes: Indexes, row_indices: Indexes, id_column: Column | None) -> Self:
        """Compute the keys of the ascending `row_indices` of `table`."""
        fingerprint = compute_fingerprint(feature_hashes)
        # Only rows with equal features can share a key.
        candidates = select_key_candidates(feature_hashes, feature_hashes[row_indices])

        def compute_keys(columns: list[Column], as_typed: bool) -> tuple[Indexes, Indexes]:
            hashes = hash_cells(feature_hashes, columns, candidates, as_typed=as_typed)
            own_hashes = hashes[np.searchsorted(candidates, row_indices)]
            return derive_keys(own_hashes, fingerprint), _KeyIndex(hashes).count_rows(own_hashes)

        id_keys: Indexes = np.zeros(len(row_indices), np.uint64)
        id_counts: Indexes = np.zeros(len(row_indices), np.int64)
        if id_column is not None and len(row_indices):
            id_keys, id_counts = compute_keys([id_column], as_typed=True)
            id_counts *= np.array([bool(text.strip()) for text in id_column.get_texts(row_indices)])
            id_keys[id_counts != 1] = 0
        cell_keys, cell_counts = compute_keys(list(table.columns), as_typed=False)
        return cls(
            feature_fingerprint=fingerprint,
            row_indices=row_indices,
            id_column=None if id_column is None else id_column.name,
            id_keys=id_keys,
            id_counts=id_counts,
            column_names=[column.name for column in table.columns],
            cell_keys=cell_keys,
            cell_counts=cell_counts,
        )


class FeatureRowIdentityRecord(Record, tag="feature-row-identity"):
    """The row identity of format 1, which is read but never written."""

    feature_fingerprint: str
    row_indices: Annotated[np.ndarray, ArraySpec("m?", np.signedinteger)]
    keys: Annotated[np.ndarray, ArraySpec("m? 2", np.uint64)]
    """Each row's feature hash, and the number of earlier rows with the same hash."""


class RowMatcher:
    """Finds saved rows in a table that may have been edited.

    Parameters
    ----------
    identity : RowIdentityRecord or FeatureRowIdentityRecord
    table : Table
        The table as it is now.
    feature_hashes : ndarray of uint64, shape (row_count,)
        From `hash_features` on `table`.
    """

    def __init__(
        self, identity: RowIdentityRecord | FeatureRowIdentityRecord, table: Table, feature_hashes: Indexes
    ) -> None:
        self._identity, self._feature_hashes = identity, feature_hashes
        self._columns = {column.name: column for column in table.columns}
        self._indexes: dict[bool, _KeyIndex] = {}
        is_in_range = identity.row_indices.max(initial=-1) < table.row_count
        self.has_same_features = (
            bool(is_in_range) and compute_fingerprint(feature_hashes) == identity.feature_fingerprint
        )

    def match_rows(self, row_indices: Indexes) -> Indexes:
        """Find a set of rows that share one annotation, such as all confirmed rows.

        Rows that cannot be told apart match only if all of them are in the set, since any assignment among
        them is then correct.

        Parameters
        ----------
        row_indices : ndarray of int
            Distinct indices in the saved table, all of which are in the identity record.

        Returns
        -------
        new_indices : ndarray of int, of the same shape as `row_indices`
            −1 for a row that was changed or deleted, or is ambiguous.
        """
        if not len(row_indices):
            return row_indices
        identity = self._identity
        slots = np.searchsorted(identity.row_indices, row_indices)
        if isinstance(identity, RowIdentityRecord):
            matches = self._match_by_keys(identity, slots)
        else:
            hashes, ranks = identity.keys[slots].T
            index = _KeyIndex.from_hashes(self._feature_hashes, hashes)
            is_unique = (ranks == 0) & (_KeyIndex(identity.keys[:, 0]).count_rows(hashes) == 1)
            matches = np.where(is_unique & (index.count_rows(hashes) == 1), index.find_rows(hashes), -1)
        if self.has_same_features:
            # A row keeps its index if no row outside the set has its features.
            hashes = self._feature_hashes[row_indices]
            table_counts = _KeyIndex.from_hashes(self._feature_hashes, hashes).count_rows(hashes)
            matches = np.where(table_counts == _KeyIndex(hashes).count_rows(hashes), row_indices, matches)
        return matches

    def match_fit_rows(self, row_indices: Indexes) -> Indexes:
        """Return the new indices of those `row_indices`, such as the unfitted rows, that can be found.

        To the fit, rows with equal features are interchangeable.
        """
        if self.has_same_features:
            return row_indices
        identity = self._identity
        row_indices = row_indices[np.isin(row_indices, identity.row_indices)]
        if isinstance(identity, RowIdentityRecord):
            matches = self.match_rows(row_indices)
        else:
            hashes, ranks = identity.keys[np.searchsorted(identity.row_indices, row_indices)].T
            index = _KeyIndex.from_hashes(self._feature_hashes, hashes)
            matches = index.find_rows(hashes, ranks.astype(np.uint32))
        return matches[matches >= 0]

    def match_held_out_rows(self, row_indices: Indexes) -> Indexes:
        """Like `match_fit_rows`, but empty unless all `row_indices` have keys, which only format 1 stores."""
        is_traceable = self.has_same_features or np.isin(row_indices, self._identity.row_indices).all()
        return self.match_fit_rows(row_indices) if is_traceable else row_indices[:0]

    def _match_by_keys(self, identity: RowIdentityRecord, slots: Indexes) -> Indexes:
        matches = np.full(len(slots), -1)
        if (has_unique_id := identity.id_counts[slots] == 1).any():
            keys = identity.id_keys[slots]
            index = self._index_keys((identity.id_column or "",), identity.id_keys, as_typed=True)
            matches = np.where(has_unique_id & (index.count_rows(keys) == 1), index.find_rows(keys), -1)
        if (matches >= 0).all():
            return matches
        keys, saved_counts = identity.cell_keys[slots], identity.cell_counts[slots]
        index = self._index_keys(tuple(identity.column_names), identity.cell_keys, as_typed=False)
        is_unambiguous = _KeyIndex(keys).count_rows(keys) == saved_counts
        is_unambiguous &= index.count_rows(keys) <= saved_counts
        cell_matches = np.where(is_unambiguous, index.find_rows(keys, _rank_duplicates(keys)), -1)
        if self.has_same_features:
            # No feature has moved, so one of several identical rows is still known by its index.
            row_indices = identity.row_indices[slots]
            is_stationary = index.contains_rows(keys, row_indices) & (index.count_rows(keys) == saved_counts)
            cell_matches = np.where(is_stationary & ~is_unambiguous, row_indices, cell_matches)
        return np.where(matches < 0, cell_matches, matches)

    def _index_keys(self, column_names: tuple[str, ...], saved_keys: Indexes, as_typed: bool) -> _KeyIndex:
        """Index the rows that may have one of `saved_keys`. If a column is missing, no row matches."""
        if as_typed not in self._indexes:
            hashes: Indexes = np.empty(0, np.uint64)
            if all(name in self._columns for name in column_names):
                columns = [self._columns[name] for name in column_names]
                all_rows = np.arange(len(self._feature_hashes))
                hashes = hash_cells(self._feature_hashes, columns, all_rows, as_typed=as_typed)
            candidates = select_key_candidates(hashes, saved_keys)
            keys = derive_keys(hashes[candidates], self._identity.feature_fingerprint)
            self._indexes[as_typed] = _KeyIndex(keys, candidates)
        return self._indexes[as_typed]
