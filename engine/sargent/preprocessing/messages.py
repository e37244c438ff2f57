"""Diagnostics of preprocessing."""

from sargent.diagnostics import Action, define_diagnostic
from sargent.formatting import format_count, format_list

EXCLUSION_REASONS = {
    "empty": "is empty",
    "constant": "is constant",
    "mostly-empty": "is mostly empty",
    "exported": "comes from an earlier Sargent export",
    "identifier": "looks like an ID",
    "row-counter": "looks like a row counter",
    "date": "holds dates",
    "year": "looks like a calendar year",
    "class-label": "looks like a class label",
    "unnamed-class": "looks like a class label, by its values and position",
    "outcome": "looks like an outcome, so it only describes the clusters",
    "date-part": "is part of a date or time",
    "survey-metadata": "is recorded by the survey platform and is not an answer",
    "unrelated-category": "is unrelated to the features, so it only describes the clusters",
    "duplicate-category": "repeats another column",
    "many-categories": "has too many categories to cluster on",
    "memory-limit": "would need too much memory at this row count, so it only describes the clusters",
    "categories-off": "is a category, and categories are turned off",
    "row-names": "names the rows",
    "text": "holds free text or identifiers",
}
"""The phrase for each rule of role inference."""


@define_diagnostic("columns-left-out")
def report_unused_columns(columns: list[str], rule: str) -> str:
    subject = "it" if len(columns) == 1 else "each"
    return f"{format_list(columns)} left out of the features: {subject} {EXCLUSION_REASONS[rule]}."


@define_diagnostic("rows-excluded")
def report_excluded_rows(row_count: int) -> str:
    return f"{format_count(row_count, 'row')} excluded."


@define_diagnostic("rows-skipped", "warning")
def report_skipped_rows(row_count: int, columns: list[str]) -> str:
    return f"{format_count(row_count, 'row')} left out: no {format_list(columns, 'or')}."


@define_diagnostic("sparse-rows-skipped", "warning")
def report_sparse_rows(row_count: int, min_observed_count: int, column_count: int) -> str:
    cause = f"a value in fewer than {min_observed_count:,} of the {column_count:,} features"
    return (
        f"{format_count(row_count, 'row')} left out: {cause if min_observed_count > 1 else 'no value in any feature'}."
    )


@define_diagnostic("rows-imputed")
def report_imputed_rows(row_count: int, columns: list[str]) -> str:
    return f"Missing cells in {format_count(row_count, 'row')} were imputed: {format_list(columns)}."


@define_diagnostic("extreme-values", "warning")
def report_extreme_values(row_count: int, first_row: int) -> str:
    if row_count == 1:
        return f"Row {first_row} has an extreme value: it is labelled, but did not shape the clusters."
    return f"{row_count:,} rows have extreme values: they are labelled, but did not shape the clusters."


@define_diagnostic("log-taken")
def report_logged_columns(columns: list[str]) -> str:
    return f"Took the log of {format_list(columns)}." if columns else "No column is skewed enough to log."


@define_diagnostic("categories-truncated")
def report_truncated_categories(columns: list[str], max_categories: int) -> str:
    return f"Only the {max_categories} commonest categories of {format_list(columns)} are told apart."


@define_diagnostic("cyclic-columns")
def report_cyclic_columns(columns: list[str]) -> str:
    return f"In {format_list(columns)}, the highest values are next to the lowest, as on a circle."


@define_diagnostic("coordinate-pair")
def report_coordinate_pair(columns: list[str]) -> str:
    return f"{format_list(columns)} are coordinates, so they keep one scale."


@define_diagnostic("dates-as-days")
def report_date_features(columns: list[str]) -> str:
    return f"The dates in {format_list(columns)} count as days since 1970."


@define_diagnostic("dominant-column", "warning")
def report_dominant_column(column: str, variance_fraction: float) -> str:
    return (
        f"{column} dominates the distances, with {variance_fraction:.0%} of the variance; "
        "standard scaling gives each column an equal weight."
    )


@define_diagnostic("principal-components")
def report_principal_components(component_count: int, variance_fraction: float) -> str:
    components = format_count(component_count, "principal component")
    return f"The features were compressed to {components}, with {variance_fraction:.0%} of their variance."


@define_diagnostic("skewed-columns", "warning", Action("take-log", "Take the log"))
def report_skewed_columns(columns: list[str]) -> str:
    return (
        f"{format_list(columns)} {'is' if len(columns) == 1 else 'are'} very skewed, so a few large rows decide the "
        "clusters; taking the log usually gives more even ones."
    )


@define_diagnostic("unweighted-columns")
def report_unweighted_columns(columns: list[str], are_categories_unused: bool) -> str:
    cause = "the numbers alone show the groups" if are_categories_unused else "no other feature is related"
    return f"{format_list(columns)} did not form the clusters, because {cause}."
