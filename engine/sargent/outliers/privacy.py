"""Means and order statistics that do not reproduce a source row, for models that are saved and shared."""

import numpy as np

from sargent.arrays import Floats, Indexes
from sargent.compute.hashing import index_distinct_rows
from sargent.compute.progress import raise_if_cancelled
from sargent.compute.statistics import MIN_DISTINCT_ROWS

_NEIGHBOR_VALUE_COUNT = 4
"""Even, so that the mean of equally spaced values is not one of them."""


def compute_local_means(points: Floats, seed_indices: Indexes) -> Floats:
    """Average each seed with its nearest points.

    The averaged sets are disjoint, so no linear combination of the means isolates a point.

    Parameters
    ----------
    points : array of shape (points, columns)
        One point per distinct row.
    seed_indices : array of shape (seeds,)
        Indices in `points`, which may repeat.

    Returns
    -------
    array of shape (seeds, columns)
        Means of at least `MIN_DISTINCT_ROWS` points, or of all `points` if there are fewer.
    """
    means, unassigned, unassigned_count = np.empty_like(points), np.ones(len(points), bool), len(points)
    half_norms, columns = np.einsum("pc,pc->p", points, points) / 2, np.ascontiguousarray(points.T)
    for seed_index in seed_indices.tolist():
        if not unassigned[seed_index]:
            continue
        raise_if_cancelled()
        if unassigned_count < 2 * MIN_DISTINCT_ROWS:
            members = np.flatnonzero(unassigned).tolist()
        else:
            distances, members = half_norms - points[seed_index] @ columns, [seed_index]
            while len(members) < MIN_DISTINCT_ROWS:
                distances[members[-1]] = np.inf
                members.append(int(distances.argmin()))
        indices = np.array(members)
        means[indices], unassigned[indices], half_norms[indices] = points[indices].sum(0) / len(members), False, np.inf
        unassigned_count -= len(members)
    return means[seed_indices]


def conceal_statistic(statistic: Floats, rows: Floats, direction: int = 0) -> Floats:
    """Move a per-column statistic off a row that it equals.

    The medians or extremes of the columns can all come from one row, if that row is extreme or repeated, or
    the columns are few. A value that a different row shares is not moved, so ties stay exact.

    Parameters
    ----------
    statistic : array of shape (columns,)
    rows : array of shape (rows, columns)
        NaN marks a missing cell.
    direction : {0, -1, 1}
        0 replaces a value by the mean of the nearest distinct values in its column. −1 lowers a lower bound
        and 1 raises an upper bound by the distance to that mean, stopping at zero.

    Returns
    -------
    array of shape (columns,)
    """
    tolerances = 1e-13 * np.abs(statistic)
    with np.errstate(over="ignore", invalid="ignore"):
        if (
            np.abs(rows[:, :1] - statistic[:1]) > tolerances[:1]
        ).all():  # The first column usually rules out every row.
            return statistic
        equal = np.abs(rows - statistic) <= tolerances
    matching = (equal | np.isnan(rows)).all(axis=1)
    # In a single column, equal rows are the only way to share a value.
    if not matching.any() or (rows.shape[1] == 1 and matching.sum() >= MIN_DISTINCT_ROWS):
        return statistic
    concealed = statistic.copy()
    for column in np.flatnonzero(equal[matching].any(axis=0) & ~equal[~matching].any(axis=0)).tolist():
        value, values = statistic[column], np.unique(rows[~np.isnan(rows[:, column]), column])
        nearest = values[np.argsort(np.abs(values / 2 - value / 2), kind="stable")[:_NEIGHBOR_VALUE_COUNT]]
        moved = (nearest / len(nearest)).sum()
        if direction:
            with np.errstate(over="ignore"):
                moved = np.nan_to_num(value + direction * abs(moved - value))
            moved = max(moved, 0.0) if value >= 0 else min(moved, 0.0)
        concealed[column] = moved
    return concealed


def conceal_mean(rows: Floats, sample: Floats) -> tuple[Floats, Floats]:
    """Offset the mean of too few distinct rows by the scatter of their nearest neighbors.

    Averaging the neighbors in would stretch an isolated group over the gap between them. The offset is
    taken from the data, because random noise could be regenerated from the saved seed.

    Parameters
    ----------
    rows : array of shape (rows, columns)
    sample : array of shape (sample rows, columns)
        The rows among which the neighbors are found.

    Returns
    -------
    mean, variances : arrays of shape (columns,)
        The variances are those of `rows` plus those of the neighbors, so they cover the offset.
    """
    mean, neighbors = rows.mean(axis=0), sample[index_distinct_rows(sample)[0]]
    for row in rows[index_distinct_rows(rows)[0]]:
        neighbors = neighbors[(neighbors != row).any(axis=1)]
    order = np.argsort(((neighbors - mean) ** 2).sum(axis=1), kind="stable")
    neighbors = neighbors[order[:MIN_DISTINCT_ROWS]]
    if len(neighbors) < MIN_DISTINCT_ROWS:
        return mean, rows.var(axis=0)
    return mean + neighbors[0] - neighbors.mean(axis=0), rows.var(axis=0) + neighbors.var(axis=0)
