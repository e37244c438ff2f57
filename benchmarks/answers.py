"""The times of the stability, the silhouette, profiles, comparing and the report."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sklearn.metrics import silhouette_score

from sargent.analysis.compare import compare_runs, list_variants, run_trial
from sargent.analysis.profiles import profile_clusters
from sargent.analysis.report.page import write_report
from sargent.analysis.review import Review
from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.analysis.validation import compute_k_curves
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.distances.distance import make_distance
from sargent.metrics.silhouette import MAX_SAMPLE_SIZE, compute_silhouette
from timing import measure_seconds, print_comparison


def time_features(count: int, directory: Path) -> None:
    import pandas as pd

    table = generate_dataset(DatasetSpec("blobs", count, clusters=8, columns=10, outliers=count // 1_000))
    result = analyze(table, Settings(k=8))
    other = analyze(table, Settings(k=7, distance="manhattan"), result)
    rows, labels, euclidean = result.features.matrix, result.labels, make_distance("euclidean", 10)
    frame, size = pd.DataFrame(rows), min(count, MAX_SAMPLE_SIZE)
    by_group = "pandas groupby", measure_seconds(lambda: frame.groupby(labels).agg(["mean", "std"]))
    cases: dict[str, tuple[Callable[[], object], tuple[str, float] | None]] = {
        "elbow, silhouette and stability by k": (partial(compute_k_curves, result), None),
        "silhouette": (
            partial(compute_silhouette, rows, labels, euclidean),
            ("sklearn", measure_seconds(partial(silhouette_score, rows, labels, sample_size=size))),
        ),
        "profiles": (partial(profile_clusters, result), by_group),
        "compare two runs": (
            partial(compare_runs, result, other),
            ("pandas crosstab", measure_seconds(partial(pd.crosstab, labels, other.labels))),
        ),
        "try every variant": (
            lambda: [run_trial(table, variant, result) for variant in list_variants(table, result.chosen_settings, 8)],
            None,
        ),
        "report": (partial(write_report, directory / "report.html", result, Review()), None),
    }
    for name, (task, peer) in cases.items():
        task()
        case, sargent_seconds = f"{name}, {count:,} × 10", measure_seconds(task, budget=0.5)
        if peer:
            print_comparison(case, sargent_seconds, *peer)
        else:
            print(f"{case:<46} {sargent_seconds:9.4f} s", flush=True)
    print(f"The report takes {(directory / 'report.html').stat().st_size / 1000:.0f} kB.\n")


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        for count in (1_000, 1_000_000):
            time_features(count, Path(directory))


if __name__ == "__main__":
    main()
