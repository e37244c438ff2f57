"""Small tables and checks that the tests of the pipeline share."""

import csv

import numpy as np

from sargent.analysis.run import analyze
from sargent.analysis.settings import Settings
from sargent.metrics.agreement import compute_adjusted_rand_index
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.table import build_table_from_arrays

EVERY_METHOD = [
    {"distance": "euclidean"},
    {"distance": "m-phi", "phi": "power:0.3"},
    {"distance": "n-phi", "grid": (2, 2)},
    {"distance": "prefix", "init": "first"},
    *({"method": "learning-speed", "form": form} for form in ("first-epoch", "linear", "quadratic", "free", "auto")),
]


def method_name(choices):
    return choices.get("form") or choices["distance"]


def blobs(sizes=(60, 40, 30), columns=4, seed=0, gap=12.0):
    """Shuffled rows around points on a zigzag, and their classes."""
    rng = np.random.default_rng(seed)
    classes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    centers = gap * np.array(
        [[(j + 1) * (c + 1) % (len(sizes) + 1) for c in range(columns)] for j in range(len(sizes))]
    )
    centers[:, 0] = gap * np.arange(len(sizes))
    return centers[classes] + rng.normal(size=(len(classes), columns)), classes


def as_table(rows, **more):
    return build_table_from_arrays("made up", {f"x{j + 1}": column.copy() for j, column in enumerate(rows.T)} | more)


def run(table, k=None, *, plan=None, **choices):
    return analyze(table, Settings(PreprocessingOptions(**plan or {}), k=k, **choices))


def same_partition(a, b):
    return np.array_equal(a < 0, b < 0) and compute_adjusted_rand_index(a, b) == 1


def write_csv(path, header, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
