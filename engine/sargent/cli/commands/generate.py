"""`sargent generate`: a table with known classes, to try things on."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from pathlib import Path

from sargent.cli import console
from sargent.datasets.spec import DATASET_KINDS, DatasetSpec
from sargent.formatting import format_count
from sargent.tables.output.paths import check_output_paths
lazy from sargent.datasets.generators import generate_dataset
lazy from sargent.tables.writing import write_table

SUMMARY = "write a table with known classes, to try things on"


def add_arguments(parser: ArgumentParser) -> None:
    kinds = " ".join(f"{name}: {kind.description}" for name, kind in DATASET_KINDS.items())
    add = parser.add_argument
    add("kind", choices=DATASET_KINDS, metavar="KIND", help=kinds)
    add("--rows", type=int, default=DatasetSpec.rows, metavar="N", help="outliers included (default %(default)s)")
    add("--noise", type=float, metavar="X", help="the dispersion within a cluster")
    add("--outliers", type=int, default=0, metavar="N", help="rows planted outside the clusters, with class 0")
    add("--clusters", type=int, metavar="N", help="the number of clusters, except for moons")
    add("--columns", type=int, metavar="N", help="the number of columns, for blobs, ellipses and boxes")
    add("--informative", type=int, metavar="N", help="the columns in which boxes differ")
    add("--seed", type=int, default=0, metavar="N", help="default %(default)s")
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="a .csv, .xlsx or .parquet file")


def run_command(arguments: Namespace) -> None:
    check_output_paths(arguments.output)
    spec = DatasetSpec(**{field.name: getattr(arguments, field.name) for field in fields(DatasetSpec)})
    table = generate_dataset(spec)
    console.print_diagnostics(write_table(arguments.output, table, {}))
    console.print_line(f"Wrote {format_count(table.row_count, 'row')} to {arguments.output}.")
