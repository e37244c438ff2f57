"""Tables whose anomalies are a class of their own, as in public outlier suites, in varied kinds of column."""

import numpy as np

COLUMN_KINDS = ("normal", "skewed", "ratings", "binary", "sparse", "mixed")
ANOMALY_KINDS = ("clustered", "diffuse", "shifted", "few columns", "unlinked")


def generate_varied_table(seed, column_kind, anomaly_kind):
    """Rows, and which are anomalies. The seed sets size, width, clusters and contamination."""
    rng = np.random.default_rng([seed, COLUMN_KINDS.index(column_kind), ANOMALY_KINDS.index(anomaly_kind)])
    row_count, column_count = rng.choice([200, 600, 2000]), rng.choice([6, 10, 20, 40])
    anomalous = np.arange(row_count) < row_count * rng.choice([0.02, 0.05, 0.1, 0.2, 0.35])
    factors, clusters = rng.integers(2, 6), rng.choice([1, 1, 2, 4, 8])
    loadings = rng.normal(size=(factors, column_count)) / np.sqrt(factors)
    means = rng.normal(size=(clusters, factors)) @ loadings + 0.4 * rng.normal(size=(clusters, column_count))
    within = rng.normal(size=(row_count, factors)) @ loadings + 0.5 * rng.normal(size=(row_count, column_count))
    rows = means[rng.integers(clusters, size=row_count)] + within
    center, std, anomaly_residuals = rows.mean(axis=0), rows.std(axis=0), within[anomalous]
    if anomaly_kind == "clustered":
        rows[anomalous] = center + 1.2 * std * rng.normal(size=column_count) + rng.uniform(0.3, 1) * anomaly_residuals
    elif anomaly_kind == "diffuse":
        rows[anomalous] += anomaly_residuals * rng.uniform(0.5, 1.2)
    elif anomaly_kind == "shifted":
        rows[anomalous] += 0.3 * anomaly_residuals + std * (
            0.8 * np.sign(loadings[0]) + 0.4 * rng.normal(size=column_count)
        )
    elif anomaly_kind == "few columns":
        shifted_columns = rng.random(column_count).argsort() < 2
        rows[anomalous] += shifted_columns * std * rng.uniform(1.5, 4, (len(anomaly_residuals), 1))
    else:
        rows[anomalous] = rng.permuted(rows[anomalous], axis=0)
    return np.column_stack([_apply_column_kind(c, column_kind, rng) for c in ((rows - center) / std).T]), anomalous


def _apply_column_kind(column, kind, rng):
    if kind == "mixed":
        kind = rng.choice(COLUMN_KINDS[:-1])
    if kind == "skewed":
        return np.exp(rng.uniform(0.3, 1) * column)
    if kind == "ratings":
        return np.clip(np.round(rng.uniform(1, 5) + 1.5 * column), 1, 10)
    if kind == "binary":
        return 1.0 * (column > rng.uniform(0, 1.5))
    if kind == "sparse":
        return np.maximum(0, column - rng.uniform(0, 1.2)) ** 1.5
    return column
