"""The outlier and rarity scores beside IsolationForest: speed, then accuracy on public and generated data."""

import csv
import sys
from pathlib import Path

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score

from sargent.analysis.result import Result
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.arrays import Floats
from sargent.outliers.detector import fit_matrix_detector
from sargent.outliers.model import OUTLIER_THRESHOLD
from sargent.tables.table import build_table_from_arrays
from timing import SHARED, measure_seconds, print_comparison

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "helpers"))
from planted_outliers import generate_gaussian_clusters, plant_outliers
from varied_tables import ANOMALY_KINDS, COLUMN_KINDS, generate_varied_table

KS = (None, 1, 2, 3, 5, 8)


def analyze_rows(rows: Floats, k: int | None = None) -> Result:
    columns = {f"x{j + 1}": np.ascontiguousarray(column, float) for j, column in enumerate(rows.T)}
    return analyze(build_table_from_arrays("rows", columns), Settings(k=k))


def score_isolation_forest(rows: Floats) -> Floats:
    return -IsolationForest(random_state=0).fit(rows).score_samples(rows)


def measure_speed(count: int, columns: int, k: int) -> None:
    rng = np.random.default_rng(0)
    labels = rng.integers(k, size=count, dtype=np.int32)
    rows = rng.normal(size=(count, columns)) + 4 * rng.normal(size=(k, columns))[labels]
    sargent_result = measure_seconds(lambda: fit_matrix_detector(rows, labels).score_matrix(rows))
    case = f"fit and both scores, {count:,} × {columns:,}, k = {k}"
    print_comparison(case, sargent_result, "IsolationForest", measure_seconds(lambda: score_isolation_forest(rows)))


def score_public_sets() -> None:
    directory = SHARED / "data" / "outliers"
    if not directory.is_dir():
        print("The public outlier sets are not in ../shared.")
        return
    print(f"\n{'ROC AUC':<18}", *(f"k = {k or 'auto':<4}" for k in KS), "IForest  HBOS")
    lines = []
    for peers in csv.DictReader((directory / "peers.csv").read_text().splitlines()):
        dataset = np.load(directory / f"{peers['set']}.npz")
        sargent_result = [roc_auc_score(dataset["y"], analyze_rows(dataset["X"], k).rarity_score) for k in KS]
        lines.append([*sargent_result, float(peers["IForest"]), float(peers["HBOS"])])
        print(f"{peers['set']:<18}", *(f"{area:<8.3f}" for area in lines[-1]), flush=True)
    print(f"{'mean':<18}", *(f"{area:<8.3f}" for area in np.mean(lines, axis=0)))


def score_varied_tables() -> None:
    print(f"\n{'ROC AUC':<18} Sargent  IForest  worst lead")
    for anomaly_kind in ANOMALY_KINDS:
        tables = [generate_varied_table(seed, kind, anomaly_kind) for kind in COLUMN_KINDS for seed in (10, 11, 12)]
        sargent_result = np.array([roc_auc_score(truth, analyze_rows(rows).rarity_score) for rows, truth in tables])
        peer = np.array([roc_auc_score(truth, score_isolation_forest(rows)) for rows, truth in tables])
        print(
            f"{anomaly_kind:<18} {sargent_result.mean():<8.3f} {peer.mean():<8.3f} {min(sargent_result - peer):+.3f}",
            flush=True,
        )


def score_planted_outliers(columns: int) -> None:
    precisions, named, flags = [], [], []
    for seed in range(10):
        table = plant_outliers(seed, 1500, columns)
        scores = analyze_rows(table.rows).outlier_score, score_isolation_forest(table.rows)
        precisions.append([average_precision_score(table.kinds >= 0, score) for score in scores])
        table = plant_outliers(seed, 1500, columns, kinds=["cell"])
        corrupted = np.flatnonzero(table.kinds >= 0)
        reasons = zip(analyze_rows(table.rows).explain_rows(corrupted), table.columns[corrupted], strict=True)
        named += [f"x{column + 1} is " in reason for reason, column in reasons]
        rng = np.random.default_rng(seed)
        skewed = rng.lognormal(size=(1000, columns))
        clean = generate_gaussian_clusters(rng, 1000, columns)[0], skewed, skewed * (rng.random(skewed.shape) < 0.2)
        flags.append([(analyze_rows(rows).outlier_score > OUTLIER_THRESHOLD).mean() for rows in clean])
    sargent_result, peer = np.mean(precisions, axis=0)
    gaussian, skew, sparse = np.mean(flags, axis=0)
    print(
        f"{columns:>2} columns: average precision {sargent_result:.3f} (IForest {peer:.3f}), column named "
        f"{np.mean(named):.1%}; flagged when clean: Gaussian {gaussian:.2%}, log-normal {skew:.2%}, "
        f"80% zeros {sparse:.2%}",
        flush=True,
    )


def measure_accuracy() -> None:
    score_public_sets()
    score_varied_tables()
    print()
    for columns in (2, 5, 30):
        score_planted_outliers(columns)


def main() -> None:
    for column_count in (5, 300):  # Compiles the kernels.
        analyze_rows(plant_outliers(0, 200, column_count).rows, 4)
    for shape in [
        (1_000, 10, 3),
        (1_000_000, 10, 8),
        (1_000_000, 2, 50),
        (200_000, 100, 8),
        (50_000, 1_000, 8),
        (2_000, 10_000, 3),
    ]:
        measure_speed(*shape)
    measure_accuracy()


if __name__ == "__main__":
    main()
