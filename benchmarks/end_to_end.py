"""From a file to the default result, beside `pandas.read_csv`.

`python benchmarks/end_to_end.py [CHECKOUT [MAX_ROWS]]` also times another checkout, such as a release, in the same run.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from timing import measure_seconds, print_comparison

COLUMN_NAMES = ["age", "income", "spend", "visits", "tenure", "score", "weight", "height", "load", "heat"]


def generate_columns(kind: str, row_count: int) -> dict[str, np.ndarray]:
    """Return ten columns of eight groups: separate blobs, skewed overlapping ones, or those with four categories."""
    rng = np.random.default_rng(0)
    classes, centers = rng.integers(8, size=row_count), rng.normal(size=(10, 8))
    columns = {}
    for name, column_centers in zip(COLUMN_NAMES, centers, strict=True):
        values = column_centers[classes] * (4 if kind == "blobs" else 1) + rng.normal(size=row_count)
        columns[name] = (values if kind == "blobs" else np.exp(values / 2)).round(6)
    for name, level_count in zip(COLUMN_NAMES[6:], (3, 5, 12, 40), strict=True) if kind == "mixed" else ():
        codes = np.where(rng.random(row_count) < 0.6, classes % level_count, rng.integers(level_count, size=row_count))
        columns[name] = np.array([f"kind {chr(97 + code % 26)}{code}" for code in range(level_count)])[codes]
    return columns


def write_file(kind: str, row_count: str, path: str) -> None:
    import pyarrow
    import pyarrow.csv

    options = pyarrow.csv.WriteOptions(quoting_style="none")
    pyarrow.csv.write_csv(pyarrow.table(generate_columns(kind, int(row_count))), path, options)


def time_python_api(path: str) -> None:
    """Print the best of three runs in one process, as in an open window."""
    from sargent.analysis.run import analyze
    from sargent.analysis.settings import Settings
    from sargent.tables.reading import read_table

    seconds: dict[str, list[float]] = {"file to result": [], "another k": []}
    for _ in range(3):
        start = time.perf_counter()
        result = analyze(read_table(path), Settings())
        middle = time.perf_counter()
        analyze(result.table, Settings(k=12), result)
        seconds["file to result"].append(middle - start)
        seconds["another k"].append(time.perf_counter() - middle)
        del result
    print(json.dumps({case: min(values) for case, values in seconds.items()}))


def time_pandas(path: str) -> None:
    import pandas

    print(measure_seconds(partial(pandas.read_csv, path), budget=3))


def measure_export_memory(path: str) -> None:
    from sargent.cli import main

    main(["cluster", path, "-o", f"{path}.out.csv"])
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9)


def run_python(*arguments: object, **variables: str) -> str:
    """Return the last line of output."""
    command = [sys.executable, *map(str, arguments)]
    process = subprocess.run(command, env=os.environ | variables, check=True, capture_output=True, text=True)
    return process.stdout.strip().rpartition("\n")[2]


def run_isolated(function: Callable[..., None], *arguments: object, **variables: str) -> str:
    """Call a function of this module in a new process, whose memory and threads are its own."""
    return run_python(__file__, "--call", function.__name__, *arguments, **variables)


def time_checkout(path: Path, **variables: str) -> dict[str, float]:
    seconds = json.loads(run_isolated(time_python_api, path, **variables))
    run_command = partial(run_python, "-m", "sargent", "cluster", path, **variables)
    return seconds | {"sargent cluster": measure_seconds(run_command, budget=6)}


def main(other_checkout: str = "", max_row_count: str = "inf") -> None:
    tables = [("blobs", 1_000), ("blobs", 10**6), ("skewed", 10**6), ("mixed", 10**6), ("blobs", 10**7)]
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "table.csv")
        for kind, row_count in (table for table in tables if table[1] <= float(max_row_count)):
            title = f"{kind}, {row_count:,} × 10"
            run_isolated(write_file, kind, row_count, path)
            pandas_seconds, seconds = float(run_isolated(time_pandas, path)), time_checkout(path)
            other = time_checkout(path, PYTHONPATH=str(Path(other_checkout, "engine"))) if other_checkout else {}
            for case, value in seconds.items():
                annotation = f"{value / other[case]:.2f} of the other checkout's time" if other else ""
                print_comparison(f"{title}: {case}", value, "pandas.read_csv", pandas_seconds, annotation)
            print(f"{title}: peak memory from file to export {float(run_isolated(measure_export_memory, path)):.2f} GB")
            if row_count == 1_000:
                command = partial(run_python, "-m", "sargent", "cluster", path, NUMBA_CACHE_DIR=f"{directory}/cache")
                first_seconds = measure_seconds(command)
                print_comparison(
                    f"{title}: empty kernel cache", first_seconds, "a later run", measure_seconds(command, 3)
                )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--call"]:
        globals()[sys.argv[2]](*sys.argv[3:])
    else:
        main(*sys.argv[1:])
