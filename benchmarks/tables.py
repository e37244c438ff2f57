"""Reading and writing tables, against pandas. `--large` adds time and memory at 10M rows."""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.tables.options import ReadOptions
from sargent.tables.reading import read_batches, read_table
from sargent.tables.table import build_table_from_arrays
from sargent.tables.writing import write_batches, write_table
from timing import measure_seconds, print_comparison


def write_blobs(path: Path, rows: int, columns: int = 10, separator: str = ",", decimal: str = ".") -> None:
    table = generate_dataset(DatasetSpec("blobs", rows, columns=columns))
    write_table(path, replace(table, columns=table.columns[:-1], read_options=ReadOptions(separator, decimal)), {})


def write_mixed(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    arrays = {f"x{j}": np.where(rng.random(rows) < 0.02, np.nan, rng.normal(size=rows).round(4)) for j in range(5)}
    arrays |= {f"n{j}": rng.integers(0, 5000, rows) for j in range(3)}
    arrays |= {name: rng.choice(["north", "south, far", "east", "west"], rows) for name in ("from", "to")}
    write_table(path, build_table_from_arrays("mixed", arrays), {})


def write_typed(path: Path, rows: int) -> None:
    """Numbers with NA beside an ID, a date, an ordinal, a boolean, a price and a unit."""
    rng = np.random.default_rng(0)
    arrays = {f"x{j}": rng.normal(50, 20, rows).round(2).astype(str) for j in range(4)}
    arrays = {name: np.where(rng.random(rows) < 0.02, "NA", cells) for name, cells in arrays.items()}
    arrays |= {
        "id": "C" + np.arange(rows).astype(str),
        "date": (np.datetime64("2020-01-01") + rng.integers(0, 1500, rows)).astype(str),
        "rating": rng.choice(["Disagree", "Neutral", "Agree"], rows),
        "member": rng.choice(["yes", "no"], rows),
        "price": "$" + rng.integers(1, 500, rows).astype(str),
        "weight": rng.integers(50, 900, rows).astype(str) + " g",
    }
    write_table(path, build_table_from_arrays("typed", arrays), {})


def write_categories(path: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    level_counts = (2, 3, 5, 10, 20, 50, 100, 300, 1000, 5000)
    arrays = {f"c{count}": "level_" + rng.integers(0, count, rows).astype(str) for count in level_counts}
    write_table(path, build_table_from_arrays("categories", arrays), {})


def compare_with_pandas(directory: Path, rows: int) -> None:
    import pandas

    path, output_path = directory / "in.csv", directory / "out.csv"
    normal = pandas.DataFrame(np.random.default_rng(0).normal(0, 10, (rows, 10))).add_prefix("x")
    cases: list[tuple[str, Callable[[], None], dict[str, Any]]] = [
        ("1,000 × 10", partial(write_blobs, path, 1000), {}),
        (f"{rows // 1000:,} × 4,000", partial(write_blobs, path, max(3, rows // 1000), 4_000), {}),
        (f"{rows // 1000:,} × 10,000", partial(write_blobs, path, max(3, rows // 1000), 10_000), {}),
        (f"{rows:,} × 10, missing and quoted text", partial(write_mixed, path, rows), {}),
        (f"{rows:,} × 10, mixed types", partial(write_typed, path, rows), {}),
        (f"{rows:,} × 10, 2 to 5,000 categories", partial(write_categories, path, rows), {}),
        (
            f"{rows:,} × 10, decimal commas",
            partial(write_blobs, path, rows, 10, ";", ","),
            {"sep": ";", "decimal": ","},
        ),
        (f"{rows:,} × 10, 17 digits", lambda: normal.to_csv(path, index=False), {}),
        (f"{rows:,} × 10, 3 decimals", lambda: normal.round(3).to_csv(path, index=False), {}),
        (f"{rows:,} × 10", partial(write_blobs, path, rows), {}),
    ]
    for case, write, options in cases:
        write()
        peer = measure_seconds(partial(pandas.read_csv, path, **options), 2)
        print_comparison(f"read {case}", measure_seconds(partial(read_table, path), 2), "pandas.read_csv", peer)
    table, frame = read_table(path), pandas.read_csv(path)
    scores = np.random.default_rng(0).random(rows).round(4)
    sargent_seconds = measure_seconds(lambda: write_table(output_path, table, {"score": pa.array(scores)}))
    peer = measure_seconds(lambda: frame.assign(score=scores).to_csv(output_path, index=False))
    print_comparison(f"export {rows:,} × 10", sargent_seconds, "DataFrame.to_csv", peer)


def time_copy(path: Path, streamed: bool) -> str:
    output_path, start = path.with_name("out.csv"), time.perf_counter()
    if streamed:
        write_batches(output_path, ((batch, {}) for batch in read_batches(path)))
        times = f"streamed {time.perf_counter() - start:.2f} s"
    else:
        table, read = read_table(path), time.perf_counter()
        write_table(output_path, table, {})
        times = f"read {read - start:.2f} s, export {time.perf_counter() - read:.2f} s"
    import resource  # Not on Windows.

    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{times}, peak {peak / 1e6:,.0f} MB"


def measure_scaling(directory: Path, sizes: list[int]) -> None:
    """Each job has a process of its own, so that its peak of memory is its own."""
    with ProcessPoolExecutor(1, get_context("forkserver"), max_tasks_per_child=1) as pool:
        for rows in sizes:
            pool.submit(write_blobs, directory / "in.csv", rows).result()
            for streamed in (False, True):
                print(f"{rows:,} × 10: {pool.submit(time_copy, directory / 'in.csv', streamed).result()}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--large", action="store_true")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        measure_scaling(Path(directory), [arguments.rows, 10 * arguments.rows][: 1 + arguments.large])
        compare_with_pandas(Path(directory), arguments.rows)


if __name__ == "__main__":
    main()
