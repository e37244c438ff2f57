"""Diagnostics of running, saving, reopening and applying an analysis."""

from sargent.diagnostics import Action, define_diagnostic
from sargent.formatting import format_count, format_list, format_percentage


@define_diagnostic("refitted")
def report_refit(row_count: int) -> str:
    return f"Clustered again without {format_count(row_count, 'row')} that had taken a center."


@define_diagnostic("run-stopped", "warning")
def report_stopped_run(step_count: int) -> str:
    return f"Stopped at step {step_count}, before the end."


@define_diagnostic("table-embedded", "warning")
def report_embedded_table(table_name: str, file_name: str) -> str:
    return f"{table_name} no longer has the analyzed rows, so {file_name} holds a copy of the whole table."


@define_diagnostic("table-written")
def report_written_table(table_name: str, file_name: str) -> str:
    return f"The rows are in {table_name}, which {file_name} needs to reopen but not to label new data."


@define_diagnostic("source-moved")
def report_moved_source(old_path: str, new_path: str) -> str:
    return f"The table has moved from {old_path} to {new_path}."


@define_diagnostic("source-changed", "warning")
def report_changed_source(table_name: str, has_same_features: bool) -> str:
    opening = f"{table_name} has changed since the analysis was saved"
    if has_same_features:
        return f"{opening}, but not in its features."
    return f"{opening}. Its rows are labelled with the saved clusters; run again to refit them."


@define_diagnostic("annotations-dropped", "warning")
def report_dropped_annotations(row_count: int) -> str:
    return (
        f"The verdict or exclusion of {format_count(row_count, 'row')} was dropped, "
        "because the row changed, was deleted or has a duplicate."
    )


@define_diagnostic("held-out-rows-dropped", "warning")
def report_dropped_held_out_rows() -> str:
    return "No row is held out in the changed table; run again to hold out a new sample."


@define_diagnostic("applied-rows-skipped", "warning")
def report_skipped_rows(row_count: int, column_names: list[str]) -> str:
    return f"{format_count(row_count, 'row')} left out: no {format_list(column_names or ['value in a feature'], 'or')}."


@define_diagnostic("applied-rows-imputed")
def report_imputed_rows(row_count: int) -> str:
    return f"Missing cells in {format_count(row_count, 'row')} were imputed."


@define_diagnostic("unknown-categories", "warning")
def report_unknown_categories(column_name: str, row_count: int, examples: list[str]) -> str:
    return (
        f"{column_name} has unseen categories in {format_count(row_count, 'row')}, such as {format_list(examples)}; "
        "they count as none of the known ones."
    )


@define_diagnostic("data-shifted", "warning")
def report_data_shift(outlier_fraction: float, row_number: int, reason: str) -> str:
    return (
        f"Most rows ({format_percentage(outlier_fraction)}) are outliers, so the data has shifted or its units "
        f"differ. In row {row_number}, {reason.rstrip('.')}."
    )


@define_diagnostic("duplicate-rows", action=Action("select-duplicates", "Select them"))
def report_duplicate_rows(row_count: int, first_row_numbers: list[int]) -> str:
    examples = format_list([f"{number:,}" for number in first_row_numbers])
    rows = f"{'starting with ' * (row_count > len(first_row_numbers))}{'row' if row_count == 1 else 'rows'} {examples}"
    return f"{format_count(row_count, 'row repeats', 'rows repeat')} an earlier row in every cell ({rows})."


@define_diagnostic("checked-columns-absent")
def report_absent_columns(columns: list[str]) -> str:
    return f"The outlier scores count {format_list(columns)} as missing: absent here, or no longer numeric."


@define_diagnostic("checked-columns-changed", "warning")
def report_changed_columns(columns: list[str]) -> str:
    return (
        f"The outlier scores were computed again, because {format_list(columns)} changed since the analysis was saved."
    )


@define_diagnostic("reference")
def report_reference(row_count: int, drifting_names: list[str]) -> str:
    drift = f" Slow drift is allowed for in {format_list(drifting_names)}." if drifting_names else ""
    return f"Every row is scored against a reference period of {format_count(row_count, 'row')}.{drift}"


@define_diagnostic("short-reference", "warning")
def report_short_reference(row_count: int, advised_count: int) -> str:
    return (
        f"A reference period of {format_count(row_count, 'row')} may not show all normal variation, so healthy rows "
        f"may be flagged. Use at least {advised_count} if you can."
    )


@define_diagnostic("unordered-rows", "warning")
def report_unordered_rows(time_name: str) -> str:
    return f"The rows are not in ascending order of {time_name}, but drift and episodes follow the order of the file."


@define_diagnostic("reference-kept", "warning")
def report_kept_reference() -> str:
    return "The reference period keeps its row numbers; check that they are still healthy rows before running again."
