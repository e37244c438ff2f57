"""`sargent reproduce`: both papers' experiments, with each paper's figure beside Sargent's."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from sargent.cli import console
from sargent.errors import InputError
from sargent.formatting import format_count
lazy from sargent.analysis import experiments
lazy from sargent.tables.reading import read_table

SUMMARY = "run both papers' experiments and compare the figures"


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--two-moons", type=Path, metavar="FILE", help="Jain and Law's 373 rows: two columns, then the class")
    add("--repeats", type=int, default=1000, metavar="N", help="tables per test problem (default %(default)s)")


def run_command(arguments: Namespace) -> None:
    if arguments.repeats < 1:
        raise InputError(f"There must be at least one repeat, not {arguments.repeats}.")
    _reproduce_moons_experiment(arguments.two_moons)
    console.print_line()
    _reproduce_box_experiments(arguments.repeats)


def _reproduce_moons_experiment(moons_path: Path | None) -> None:
    table = experiments.generate_moons_table() if moons_path is None else read_table(moons_path)
    cell_rows = [["Method", "Paper", "Sargent", "Rows right"]]
    for title, (settings, published_accuracy) in experiments.MOON_TRIALS.items():
        correct_count, row_count = experiments.count_correct_moon_labels(table, settings)
        published = f"{published_accuracy:.2f}%" if published_accuracy else ""
        cell_rows.append([title, published, f"{correct_count / row_count:.2%}", f"{correct_count} of {row_count}"])
    console.print_line("Khan et al. (2017): k-means on two moons, unscaled, from the first two rows")
    console.print_table(cell_rows, "<>>>")
    if moons_path is None:
        console.print_line("These moons are generated, so the figures differ. Give the paper's table with --two-moons.")
    console.print_line("The paper's gain is that of a constant φ, which is the Manhattan distance.")


def _reproduce_box_experiments(repeat_count: int) -> None:
    cell_rows = [["Problem", "Columns", "Informative", "Width", "Paper, train / test", "Sargent, train / test"]]
    for problem in experiments.BOX_PROBLEMS:
        shape = (f"{number:g}" for number in (problem.column_count, problem.informative_count, problem.width))
        measured = "{:.1f} / {:.1f}".format(*experiments.compute_box_accuracy(problem, repeat_count))
        cell_rows.append([problem.title, *shape, "{} / {}".format(*problem.published_accuracy), measured])
    console.print_line(
        f"Learning speed, first-epoch: percent right on two boxes, mean of {format_count(repeat_count, 'repeat')}"
    )
    console.print_table(cell_rows, "<>>>>>")
    console.print_line("Overlap caps any method's expected accuracy: 90% with 1 informative column of width 5,")
    console.print_line("98% with 2, and 96.3% with 2 of width 5.5. Figures above a cap cannot be matched on average.")
    console.print_line()
    console.print_line("The paper finds an outlier in neither cluster. Its best similarity in Sargent:")
    for x, y in experiments.OUTLIER_POINTS:
        similarity, min_inlier_similarity = experiments.compute_outlier_similarity((x, y))
        console.print_line(
            f"At ({x:g}, {y:g}): {similarity:.2f}, against at least {min_inlier_similarity:.2f} for every other row"
        )
