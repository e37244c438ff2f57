"""`sargent cluster`: from a file to clusters, outliers and output files."""

from argparse import ArgumentParser, Namespace

from sargent.cli import console
from sargent.cli.arguments.clustering import (
    add_cluster_arguments,
    build_cluster_names,
    build_settings,
    find_unused_flags,
)
from sargent.cli.arguments.files import add_source_arguments, build_read_options
from sargent.cli.messages import report_unused_flags
from sargent.cli.notation import parse_row_ranges
from sargent.errors import InputError
from sargent.tables.output.paths import check_output_path, check_output_paths
lazy from sargent.analysis.export import export_result
lazy from sargent.analysis.report.page import write_report
lazy from sargent.analysis.review import Review, compute_top_threshold, get_outlier_mask, rank_outliers
lazy from sargent.analysis.run import analyze
lazy from sargent.analysis.saving import SourceUnavailableError, save_after_overwrite, save_analysis
lazy from sargent.cli.cluster_summary import build_json_summary, print_summary
lazy from sargent.tables.reading import read_table

_DEFAULT_LISTED_OUTLIER_COUNT, _FALLBACK_LISTED_ROW_COUNT = 10, 3


SUMMARY = "cluster a table and list its outliers"


def add_arguments(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s FILE [options]"
    add_cluster_arguments(parser)
    add_source_arguments(parser)


def run_command(arguments: Namespace) -> None:
    check_output_paths(arguments.output, arguments.save, arguments.report)
    if arguments.file.suffix == ".sargent":
        raise InputError(f"{arguments.file.name} is a saved analysis; use “sargent apply” or the window.")
    if arguments.report and arguments.report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"Cannot write a report as {arguments.report.name}; end its name with .html.")
    for output_path in (arguments.save, arguments.report):
        check_output_path(output_path, arguments.file)
    table = read_table(arguments.file, build_read_options(arguments))
    settings = build_settings(arguments, table)
    verdicts = dict.fromkeys(parse_row_ranges(arguments.confirm, table.row_count), "confirmed")
    verdicts |= dict.fromkeys(parse_row_ranges(arguments.dismiss, table.row_count), "dismissed")
    result = analyze(table, settings)

    threshold = Review.threshold if arguments.threshold is None else arguments.threshold
    if arguments.top is not None and arguments.rank_by == "outlier":
        threshold = compute_top_threshold(result, arguments.top)
    review = Review(threshold, verdicts, build_cluster_names(arguments, result.k))
    diagnostics = list(result.diagnostics)
    if unused_flags := find_unused_flags(arguments, settings):
        diagnostics.append(report_unused_flags(unused_flags))

    # Files are written before any printing, which a closed pipe would interrupt.
    if arguments.output:
        diagnostics += export_result(
            result,
            review,
            arguments.output,
            similarities=arguments.similarities,
            neighbor_map=arguments.map,
            row_indices=get_outlier_mask(result, review).nonzero()[0] if arguments.only_outliers else None,
            overwrite_source=arguments.overwrite_source,
        )
    if arguments.save:
        try:
            save_analysis(arguments.save, result, review)
        except SourceUnavailableError:
            if not arguments.overwrite_source:
                raise
            diagnostics += save_after_overwrite(arguments.save, result, review)
    if arguments.report:
        write_report(arguments.report, result, review)

    console.print_diagnostics(diagnostics)
    top_count = _DEFAULT_LISTED_OUTLIER_COUNT if arguments.top is None else arguments.top
    top_rows = rank_outliers(result, Review(float("inf")), min_count=top_count, rank_by=arguments.rank_by)
    outlier_rows = top_rows if arguments.rank_by == "rarity" else top_rows[result.outlier_score[top_rows] > threshold]
    if arguments.json:
        console.print_json(build_json_summary(result, review, outlier_rows, diagnostics, arguments.truth is not None))
    else:
        print_summary(
            result,
            review,
            outlier_rows if len(outlier_rows) else top_rows[:_FALLBACK_LISTED_ROW_COUNT],
            arguments.rank_by,
        )
