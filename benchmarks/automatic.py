"""The automatic search: `python benchmarks/automatic.py [speed] [counts] [public] [repeatability] [distances]`."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

from sargent.analysis.run import Run
from sargent.analysis.searching import SettingsSearch
from sargent.analysis.settings import Settings
from sargent.arrays import Floats, Labels
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.preprocessing.features import Features
from sargent.preprocessing.fitting import fit_preprocessor
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.conversion import convert_to_table
from sargent.tables.table import Table
from timing import SHARED, measure_seconds, print_comparison

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "helpers"))
import known_k

_DEFAULT = Settings()


def run_search(features: Features, settings: Settings = _DEFAULT) -> SettingsSearch:
    search = SettingsSearch(features, features.fit_mask, settings)
    deque(search.iterate_previews(), maxlen=0)
    return search


def fit_labels(table: Table, settings: Settings) -> Labels:
    """Return the labels of a whole run, without its outlier scores. Rows that were left out share one label."""
    run = Run(table, settings)
    deque(run.iterate_steps(), maxlen=0)
    labels = run.history[-1].model.predict_labels(run.features.model_matrix)
    return run.features.scatter_to_table_rows(labels + 1, 0)


def sweep_silhouettes(X: Floats) -> None:
    for k in range(2, 13):
        silhouette_score(X, KMeans(k, random_state=0).fit_predict(X))


def iterate_public_tables(suite: str) -> Iterator[tuple[str, pd.DataFrame, Labels]]:
    """Yield each table of `suite` and its classes, which are −1 for noise."""
    for path in sorted(SHARED.glob(f"data/{suite}/*.csv.gz")):
        frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
        classes = frame.pop("class")
        yield path.name.removesuffix(".csv.gz"), frame, np.where(classes == 0, -1, pd.factorize(classes)[0])


def measure_speed() -> None:
    rng = np.random.default_rng(0)
    tables = {
        "8 blobs in 10 columns": generate_dataset(DatasetSpec("blobs", 5_000, clusters=8, columns=10)),
        "two moons": generate_dataset(DatasetSpec("moons", 5_000)),
        "one cloud in 10 columns": convert_to_table(known_k.make_cloud("correlated", 5_000, 10)),
        "no gaps in 10 columns": convert_to_table(np.exp(rng.normal(size=(5_000, 10)) / 2) @ rng.random((10, 10))),
    }
    wide = [(name, frame) for name, frame, _ in iterate_public_tables("classes") if len(frame) >= 4_500]
    tables |= {name: convert_to_table(frame[:5_000]) for name, frame in wide}
    for name, table in tables.items():
        features = fit_preprocessor(table, _DEFAULT.preprocessing)
        run_search(features)
        ours, peer = (
            measure_seconds(task)
            for task in (partial(run_search, features), partial(sweep_silhouettes, features.matrix))
        )
        print_comparison(f"search, {name}", ours, "sklearn sweep", peer)
    for row_count in (10_000, 1_000_000):
        table = generate_dataset(DatasetSpec("blobs", row_count, clusters=8, columns=10))
        seconds = measure_seconds(partial(run_search, fit_preprocessor(table, _DEFAULT.preprocessing)))
        print(f"{f'search, 8 blobs, {row_count:,} rows':<46} {seconds:10.5f} s")


def count_correct(name: str, cases: Iterable[tuple[Any, int]], settings: Settings = _DEFAULT) -> None:
    tables = ((fit_preprocessor(convert_to_table(data), settings.preprocessing), k) for data, k in cases)
    correct = [run_search(features, settings).best.k == k for features, k in tables]
    print(f"{name:<46} {sum(correct):3} of {len(correct)}", flush=True)


def measure_counts() -> None:
    def make_blobs(count: int, **options: float) -> Iterator[tuple[Floats, int]]:
        return (known_k.make_blobs(1_000 + seed, **options) for seed in range(count))

    count_correct("separate blobs", make_blobs(100))
    count_correct("30 to 100 blobs", (known_k.make_blobs(0, k, columns) for k in (30, 60, 100) for columns in (2, 10)))
    for distance in ("manhattan", "chebyshev", "m-phi", "n-phi", "prefix"):
        count_correct(f"separate blobs, {distance}", make_blobs(10), Settings(distance=distance))
    count_correct("blobs 4 deviations apart, 50 rows or more", make_blobs(30, separation=4, min_size=50))
    count_correct("blobs with 2% scattered rows", make_blobs(30, noise_fraction=0.02))
    count_correct("blobs with heavy tails, 10 deviations apart", make_blobs(30, separation=10, tail_dof=3))
    shapes = [(rows, columns) for rows in (50, 200, 1_000, 2_000) for columns in (1, 2, 5, 10, 20)]
    for kind in known_k.CLOUDS:
        count_correct(f"one {kind} cloud", ((known_k.make_cloud(kind, *shape, seed=7), 1) for shape in shapes))
    specs = [
        DatasetSpec(kind, rows, seed=seed)
        for kind in ("moons", "rings")
        for rows in (300, 1_000, 20_000)
        for seed in range(3)
    ]
    count_correct("moons and rings", ((generate_dataset(spec), 2) for spec in specs))


def print_scores(title: str, scores: dict[str, dict[str, float]]) -> None:
    frame = pd.DataFrame(scores).T
    frame.loc["mean"] = frame.mean()
    print(f"{title}\n{frame.to_string(float_format='{:.3f}'.format)}\n", flush=True)


def measure_public_tables() -> None:
    for suite in ("classes", "shapes"):
        scores = {}
        for name, frame, classes in iterate_public_tables(suite):
            table, k = convert_to_table(frame), len(set(classes) - {-1})
            runs = {
                "default": _DEFAULT,
                "k given": Settings(k=k),
                "learning speed": Settings(method="learning-speed", k=k),
            }
            scores[name] = {
                title: compute_adjusted_rand_index(classes, fit_labels(table, each)) for title, each in runs.items()
            }
        print_scores(f"Adjusted Rand index on {suite}", scores)


def measure_repeatability() -> None:
    scores = {}
    for name, frame, _ in iterate_public_tables("classes"):
        first, *others = (fit_labels(convert_to_table(frame), Settings(seed=seed)) for seed in range(5))
        noisy = frame.assign(extra=np.random.default_rng(0).normal(size=len(frame)))
        scores[name] = {
            "other seeds": float(np.mean([compute_adjusted_rand_index(first, other) for other in others])),
            "unrelated column": compute_adjusted_rand_index(first, fit_labels(convert_to_table(noisy), _DEFAULT)),
        }
    print_scores("Adjusted Rand index of the default partition with itself", scores)


def measure_distances() -> None:
    """Compare k-means in each distance, given k, with standard scaling and with the automatic one."""
    cases = [(name, convert_to_table(frame), classes) for name, frame, classes in iterate_public_tables("classes")]
    rng, classes = np.random.default_rng(0), np.arange(1_000) % 4
    cases.append(
        (
            "heavy tails",
            convert_to_table(2 * rng.normal(size=(4, 16))[classes] + rng.standard_t(1.5, (1_000, 16))),
            classes,
        )
    )
    standard = PreprocessingOptions(scale="standard")
    runs = {name: Settings(standard, distance=name) for name in ("euclidean", "m-phi", "n-phi")}
    runs |= {"m-phi, φ = 1": Settings(standard, distance="m-phi", phi="one"), "automatic": _DEFAULT}
    scores = {
        name: {
            title: compute_adjusted_rand_index(classes, fit_labels(table, each.with_changes(k=len(set(classes)))))
            for title, each in runs.items()
        }
        for name, table, classes in cases
    }
    print_scores("Adjusted Rand index by distance", scores)


PARTS = {
    "speed": measure_speed,
    "counts": measure_counts,
    "public": measure_public_tables,
    "repeatability": measure_repeatability,
    "distances": measure_distances,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
