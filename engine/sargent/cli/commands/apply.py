"""`sargent apply`: label and score new rows with a saved analysis."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sargent.cli import console
from sargent.cli.arguments.files import add_source_arguments, build_read_options
from sargent.cli.episode_summary import build_episode_records, print_episodes
from sargent.diagnostics import get_messages
from sargent.formatting import format_count
from sargent.tables.output.paths import check_output_paths
lazy from sargent.analysis.applying import apply_to_file

SUMMARY = "label and score new rows with a saved analysis"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("analysis", type=Path, metavar="NAME.sargent", help="from “cluster --save” or the window")
    add_source_arguments(parser)
    add("-o", "--output", type=Path, required=True, metavar="OUT", help="a .csv, .xlsx or .parquet file")
    add("--similarities", action="store_true", help="also write the similarity to every cluster")
    add("--json", action="store_true", help="print JSON")


def run_command(arguments: Namespace) -> None:
    check_output_paths(arguments.output)
    paths = arguments.analysis, arguments.file, arguments.output
    summary = apply_to_file(*paths, build_read_options(arguments), similarities=arguments.similarities)
    console.print_diagnostics(summary.diagnostics)
    if arguments.json:
        counts = {"rows": summary.row_count, "clustered": summary.clustered_count, "outliers": summary.outlier_count}
        episodes = {} if summary.episodes is None else {"episodes": build_episode_records(summary.episodes)}
        console.print_json(counts | episodes | {"sizes": summary.sizes, "notes": get_messages(summary.diagnostics)})
        return
    console.print_line(
        f"Labelled {summary.clustered_count:,} of {format_count(summary.row_count, 'row')}, with "
        f"{format_count(summary.outlier_count, 'outlier')}, in {arguments.output}."
    )
    console.print_line(f"Cluster sizes: {'; '.join(f'{size:,}' for size in summary.sizes)}")
    if summary.episodes is not None:
        print_episodes(summary.episodes)
