"""The flags of `sargent cluster`, and their conversion to settings."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from sargent.analysis.settings import Settings
from sargent.cli.arguments.schema import add_schema_arguments, build_schema_overrides
from sargent.cli.notation import parse_name_list, parse_row_ranges
from sargent.cluster.method import Parameter
from sargent.cluster.registry import METHODS, get_all_parameters
from sargent.errors import InputError
from sargent.options import COLUMN_WEIGHTS, MISSING_VALUE_STRATEGIES, RANKINGS, SCALING_METHODS
from sargent.preprocessing.options import PreprocessingOptions
lazy from sargent.preprocessing.roles import suggest_roles
lazy from sargent.tables.retyping import override_schema
lazy from sargent.tables.table import Table


def add_cluster_arguments(parser: ArgumentParser) -> None:
    """Add every flag of `cluster` but those for reading."""
    add = parser.add_argument_group("method").add_argument
    add("-k", type=_parse_k, metavar="N|auto", help="the number of clusters (default auto)")
    add("--method", choices=METHODS, default=Settings.method, help="default %(default)s")
    add("--seed", type=int, default=0, metavar="N", help="default %(default)s")

    # Methods may share a parameter, which then has one flag.
    remaining_parameters = get_all_parameters()
    for method in METHODS.values():
        add = parser.add_argument_group(method.title).add_argument
        for parameter in method.parameters:
            if remaining_parameters.pop(parameter.name, None):
                add(f"--{parameter.name.replace('_', '-')}", **_get_argument_options(parameter))

    add = parser.add_argument_group("columns and rows").add_argument
    add("--columns", action="append", metavar="A,B", help="cluster on exactly these columns")
    add("--use", action="append", metavar="A,B", help="add these to the default features")
    add("--ignore", action="append", metavar="A,B", help="do not use these")
    add("--truth", metavar="COLUMN", help="known classes to score the clusters against")
    add("--name", metavar="COLUMN", help="names the rows")
    add("--scale", choices=SCALING_METHODS, default=PreprocessingOptions.scale, help="default %(default)s")
    add("--no-categories", action="store_true", help="use no category as a feature, unless --use names it")
    add("--log", action="store_true", help="take the logarithm of skewed columns")
    add("--weights", choices=COLUMN_WEIGHTS, help="of the features; default chosen with --scale auto, else equal")
    add("--missing", choices=MISSING_VALUE_STRATEGIES, help="default skip, unless over a third of the rows would go")
    add("--components", type=int, metavar="N", help="fit on this many principal components")
    add("--exclude", default="", metavar="ROWS", help="exclude rows, such as 3,7-9")
    add("--reference", default="", metavar="ROWS", help="fit on this healthy period, such as 1-400, and score all rows")
    add(
        "--held-out",
        type=_parse_finite_float,
        default=0.0,
        metavar="FRACTION",
        help="label these rows, do not fit them",
    )

    add_schema_arguments(parser)

    review = parser.add_argument_group("outliers and review")
    add = review.add_mutually_exclusive_group().add_argument
    add("--threshold", type=_parse_finite_float, metavar="X", help="flag scores above this (default 1)")
    add("--top", type=_parse_count, metavar="N", help="flag and list the N highest-scoring rows")
    add = review.add_argument
    add("--rank-by", choices=RANKINGS, default="outlier", help="the score that orders and lists the top rows")
    add("--confirm", default="", metavar="ROWS", help="mark rows as confirmed outliers")
    add("--dismiss", default="", metavar="ROWS", help="mark rows as dismissed")
    add("--cluster-name", type=_parse_cluster_name, action="append", metavar="N=NAME", help="name a cluster")

    add = parser.add_argument_group("output").add_argument
    add("-o", "--output", type=Path, metavar="OUT", help="the labelled table: .csv, .xlsx or .parquet")
    add("--similarities", action="store_true", help="also write the similarity to every cluster")
    add("--map", action="store_true", help="also write each row's position on the neighbor map")
    add("--only-outliers", action="store_true", help="write only the flagged rows")
    add("--overwrite-source", action="store_true", help="allow OUT to be FILE")
    add("--save", type=Path, metavar="NAME.sargent", help="save the analysis, to reopen or apply")
    add("--report", type=Path, metavar="NAME.html", help="write a self-contained report")
    add("--json", action="store_true", help="print JSON")


def build_settings(arguments: Namespace, table: Table) -> Settings:
    """Convert the parsed flags to settings, resolving column names and row numbers against `table`."""
    overrides = build_schema_overrides(arguments, table)
    roles, feature_order = _resolve_role_arguments(arguments, override_schema(table, overrides))
    preprocessing = PreprocessingOptions(
        roles=roles,
        scale=arguments.scale,
        log=arguments.log,
        use_categories=not arguments.no_categories,
        weights=arguments.weights,
        missing=arguments.missing,
        component_count=arguments.components,
        excluded_rows=parse_row_ranges(arguments.exclude, table.row_count),
        reference_rows=parse_row_ranges(arguments.reference, table.row_count),
        held_out_fraction=arguments.held_out,
        feature_order=feature_order,
        schema=overrides,
    )
    parameters = {name: getattr(arguments, name) for name in get_all_parameters()}
    return Settings(preprocessing, arguments.method, arguments.k, arguments.seed, **parameters)


def find_unused_flags(arguments: Namespace, settings: Settings) -> list[str]:
    """Return the flags that were given but have no effect."""
    names = [name for name in settings.parameters if name not in settings.build_method().values]
    if arguments.output is None:
        names += [name for name in ("similarities", "map", "only_outliers") if getattr(arguments, name)]
    return [f"--{name.replace('_', '-')}" for name in names]


def build_cluster_names(arguments: Namespace, k: int) -> dict[int, str]:
    """Return the names given by `--cluster-name`, by cluster index."""
    names = dict(arguments.cluster_name or ())
    if invalid_numbers := [number for number in names if not 1 <= number <= k]:
        raise InputError(f"There is no cluster {invalid_numbers[0]} to name: clusters run from 1 to {k}.")
    return {number - 1: name for number, name in names.items()}


def _get_argument_options(parameter: Parameter) -> dict[str, Any]:
    options_by_kind: dict[str, dict[str, Any]] = {
        "choice": {"choices": parameter.choices},
        "int": {"type": int, "metavar": "N"},
        "float": {"type": _parse_finite_float, "metavar": "X"},
        "grid": {"type": _parse_grid_shape, "metavar": "RxC"},
    }
    help_text = parameter.description + ("" if parameter.default is None else f" (default {parameter.default})")
    return options_by_kind.get(parameter.kind, {}) | {"help": help_text.replace("%", "%%")}


def _resolve_role_arguments(arguments: Namespace, table: Table) -> tuple[dict[str, str], tuple[str, ...]]:
    """Return the roles that the flags set, and the feature order of `--columns`."""
    suggestions = suggest_roles(table)

    def resolve_column_names(name_lists: list[str] | None) -> list[str]:
        return [table.get_column(name).name for text in name_lists or () for name in parse_name_list(text, suggestions)]

    feature_order = resolve_column_names(arguments.columns)
    roles = dict.fromkeys(feature_order + resolve_column_names(arguments.use), "feature")
    roles |= dict.fromkeys(resolve_column_names(arguments.ignore), "ignored")
    for role in ("name", "truth"):
        if (name := getattr(arguments, role)) is not None:
            roles[table.get_column(name).name] = role
    if arguments.columns:
        assigned = {"feature", *roles.values()}
        roles = {name: "ignored" if each.role in assigned else each.role for name, each in suggestions.items()} | roles
    return roles, tuple(feature_order)


def _match_argument(pattern: str, text: str, expected: str) -> re.Match[str]:
    if not (match := re.fullmatch(pattern, text, re.DOTALL)):
        raise ArgumentTypeError(f"{expected} {text}")
    return match


def _parse_k(text: str) -> int | None:
    _match_argument(r"auto|0*[1-9][0-9]{0,17}", text, "k must be auto or a whole number from 1, not")
    return None if text == "auto" else int(text)


def _parse_count(text: str) -> int:
    return int(_match_argument(r"[0-9]{1,18}", text, "needs a whole number from 0, not")[0])


def _parse_finite_float(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise ArgumentTypeError(f"needs a finite number, not {text}")


def _parse_grid_shape(text: str) -> tuple[int, int]:
    match = _match_argument(r"([0-9]{1,9})[xX×]([0-9]{1,9})", text, "a grid is written as in 3x4, not as")
    return int(match[1]), int(match[2])


def _parse_cluster_name(text: str) -> tuple[int, str]:
    match = _match_argument(r"([0-9]{1,9})=(.+)", text, "a name is given as in 1=Retail, not as")
    return int(match[1]), match[2]
