"""Tables with known outliers, for the tests and the benchmark."""

from dataclasses import dataclass

import numpy as np

OUTLIER_KINDS = ("far", "between", "beside a tight cluster", "outlier cluster", "cell")


@dataclass
class PlantedTable:
    rows: np.ndarray
    kinds: np.ndarray
    """An index into OUTLIER_KINDS, or -1 for an ordinary row."""
    columns: np.ndarray
    """The corrupted column, or -1."""
    labels: np.ndarray


def generate_gaussian_clusters(rng, row_count, column_count, fractions=(0.5, 0.3, 0.15, 0.05)):
    """Separate clusters of unequal size, variance and orientation: rows, labels, means and covariances' roots."""
    stds = rng.permutation(np.geomspace(0.4, 1.6, len(fractions)))
    rotations = [np.linalg.qr(rng.normal(size=(column_count, column_count))).Q for _ in fractions]
    roots = [
        std * rng.uniform(0.35, 1, (column_count, 1)) * rotation for std, rotation in zip(stds, rotations, strict=True)
    ]
    means = []
    while len(means) < len(fractions):
        mean = rng.normal(size=column_count) * 18 / np.sqrt(column_count)
        if all(np.linalg.norm(mean - other) > 14 for other in means):
            means.append(mean)
    labels = rng.permutation(
        np.repeat(np.arange(len(fractions)), np.round(np.array(fractions) * row_count).astype(int))
    )
    rows = rng.normal(size=(len(labels), column_count))
    for j, (mean, root) in enumerate(zip(means, roots, strict=True)):
        rows[labels == j] = rows[labels == j] @ root + mean
    return rows, labels.astype(np.int32), np.array(means), roots


def plant_outliers(seed, row_count=1000, column_count=5, fraction=0.01, kinds=OUTLIER_KINDS):
    """Clusters with a fraction of rows replaced by outliers that are well outside every true cluster."""
    rng = np.random.default_rng(seed)
    rows, labels, means, roots = generate_gaussian_clusters(rng, row_count, column_count)
    min_distance = np.sqrt(column_count) + 4
    tightest = int(np.argmin([np.linalg.norm(root) for root in roots]))
    span = np.linalg.norm(means - means.mean(axis=0), axis=1).max()

    def draw_direction():
        vector = rng.normal(size=column_count)
        return vector / np.linalg.norm(vector)

    outlier_cluster_mean = means.mean(axis=0) + 2.5 * span * draw_direction()
    planted = PlantedTable(rows, np.full(len(rows), -1), np.full(len(rows), -1), labels)
    for index, row in enumerate(rng.choice(len(rows), round(fraction * row_count), replace=False)):
        kind = kinds[index % len(kinds)]
        while planted.kinds[row] < 0:
            point, column = rows[row].copy(), -1
            if kind == "far":
                point = means.mean(axis=0) + rng.uniform(1.5, 3) * span * draw_direction()
            elif kind == "between":
                a, b = rng.choice(means, 2, replace=False)
                point = a + rng.uniform(0.35, 0.65) * (b - a)
            elif kind == "beside a tight cluster":
                point = means[tightest] + rng.uniform(1, 1.4) * min_distance * draw_direction() @ roots[tightest]
            elif kind == "outlier cluster":
                point = outlier_cluster_mean + 0.2 * rng.normal(size=column_count)
            else:
                column = rng.integers(column_count)
                deviation = np.linalg.norm(roots[labels[row]][:, column])
                point[column] += rng.choice([-1, 1]) * rng.uniform(8, 14) * deviation
            distances = [np.linalg.norm(np.linalg.solve(r.T, point - m)) for m, r in zip(means, roots, strict=True)]
            if min(distances) >= min_distance:
                rows[row], planted.kinds[row], planted.columns[row] = point, OUTLIER_KINDS.index(kind), column
    return planted
