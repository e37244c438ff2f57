"""Preparing, exporting, saving, reopening, applying and the command line, each beside a plain equivalent."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

from sargent.analysis.applying import apply_to_file
from sargent.analysis.export import export_result
from sargent.analysis.review import Review
from sargent.analysis.run import analyze
from sargent.analysis.saving import open_analysis, save_analysis
from sargent.analysis.settings import Settings
from sargent.datasets.generators import generate_dataset
from sargent.datasets.spec import DatasetSpec
from sargent.preprocessing.fitting import fit_preprocessor
from sargent.preprocessing.options import PreprocessingOptions
from sargent.tables.reading import read_table
from sargent.tables.writing import write_table
from timing import measure_seconds, print_comparison

K = 5
PEER_SCRIPT = """
import sys, pandas, sklearn.cluster, sklearn.preprocessing
frame = pandas.read_csv(sys.argv[1])
rows = sklearn.preprocessing.scale(frame.drop(columns="class"))
frame.assign(cluster=sklearn.cluster.KMeans(5).fit_predict(rows)).to_csv(sys.argv[2])
"""


def run_python(*arguments: object) -> None:
    # Without compiled modules, start-up would be timed as no user sees it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True, env=environment)


def time_table(rows: int, directory: Path) -> None:
    file, saved, output_path = directory / "table.csv", directory / "table.sargent", directory / "out.csv"
    write_table(file, generate_dataset(DatasetSpec("blobs", rows, outliers=rows // 1000, clusters=K, columns=10)), {})
    table, frame = read_table(file), pd.read_csv(file)
    values = frame.drop(columns="class")
    result = analyze(table, Settings(k=K))
    reading = measure_seconds(lambda: pd.read_csv(file))
    writing = measure_seconds(lambda: frame.to_csv(output_path))
    scaling = measure_seconds(lambda: StandardScaler().fit_transform(values))
    fitting = measure_seconds(lambda: KMeans(K, random_state=0).fit(result.features.matrix))
    cases = [
        ("prepare", lambda: fit_preprocessor(table, PreprocessingOptions()), "StandardScaler", scaling),
        ("analyze, with outliers", lambda: analyze(table, Settings(k=K)), "scale + KMeans", scaling + fitting),
        ("export", lambda: export_result(result, Review(), output_path), "to_csv", writing),
        ("save", lambda: save_analysis(saved, result, Review()), "read_csv", reading),
        ("reopen", lambda: open_analysis(saved), "read_csv", reading),
        ("apply", lambda: apply_to_file(saved, file, output_path), "read_csv + to_csv", reading + writing),
    ]
    for name, task, peer_name, peer in cases:
        print_comparison(f"{name}, {rows:,} × 10", measure_seconds(task), peer_name, peer)
    if rows <= 10_000:
        sargent_seconds = measure_seconds(
            lambda: run_python("-m", "sargent", "cluster", file, "-o", output_path), budget=4
        )
        peer = measure_seconds(lambda: run_python("-c", PEER_SCRIPT, file, output_path), budget=4)
        print_comparison(
            f"sargent cluster, automatic k, {rows:,} × 10", sargent_seconds, "pandas + KMeans script", peer
        )


def main(sizes: tuple[int, ...] = (1_000, 1_000_000)) -> None:
    with tempfile.TemporaryDirectory() as directory:
        for rows in sizes:
            time_table(rows, Path(directory))
    help_seconds, python_seconds = (
        measure_seconds(lambda: run_python("-m", "sargent", "--help")),
        measure_seconds(lambda: run_python("-c", "pass")),
    )
    print_comparison("sargent --help", help_seconds, "an empty Python", python_seconds)


if __name__ == "__main__":
    main()
