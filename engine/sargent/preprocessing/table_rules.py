"""The rules of role inference that compare several columns."""

import re
from collections.abc import Sequence

import numpy as np

from sargent.compute.sampling import sample_stratified_indices
from sargent.preprocessing.association import compute_associations, discretize_column
from sargent.preprocessing.category_selection import SAMPLE_SIZE, discretize_measurements
from sargent.preprocessing.column_classifier import ColumnClassifier
from sargent.preprocessing.column_names import tokenize_column_name
from sargent.preprocessing.time_axis import find_date_parts, match_date_parts
from sargent.tables.table import Table

_EXPORTED_COLUMN_NAME = re.compile(
    r"(cluster|cluster_name|similarity|runner_up|outlier_score|outlier|outlier_reason|verdict|excluded|imputed"
    r"|held_out|rarity_score|outlier_column|expected_value|outlier_cause|map_x|map_y|episode)(_\d+)?(_new\d*)?",
    re.IGNORECASE,
)
_SURVEY_METADATA = frozenset(
    [
        "status",
        "responsetype",
        "ipaddress",
        "progress",
        "durationinseconds",
        "finished",
        "locationlatitude",
        "locationlongitude",
        "distributionchannel",
        "userlanguage",
        "qrecaptchascore",
        "lastpage",
        "startlanguage",
        "seed",
    ]
)
"""What Qualtrics and LimeSurvey record about each response, beside the answers."""
_MIN_SERIAL_DIGITS = 6
_MAX_SERIAL_INFORMATION = 0.05
"""In nats. Serial numbers are issued over time, so they may be weakly related to a measurement."""


def find_exported_columns(table: Table) -> set[str]:
    """Find the columns that an export added. They follow the source columns, so an earlier `similarity` is kept."""
    stems = [match[1].lower() if (match := _EXPORTED_COLUMN_NAME.fullmatch(c.name)) else "" for c in table.columns]
    if len({"similarity", "runner_up", "outlier_score", "outlier_reason"} & set(stems)) < 2:
        return set()
    start = next((j for j in range(len(stems)) if stems[j : j + 3] == ["cluster", "similarity", "runner_up"]), 0)
    return {column.name for column, stem in zip(table.columns[start:], stems[start:], strict=True) if stem}


def find_survey_metadata(table: Table) -> set[str]:
    """Find the columns that a survey platform added, in a table that has a response ID and several of them."""
    keys = {column.name: "".join(tokenize_column_name(column.name)) for column in table.columns}
    names = {name for name, key in keys.items() if key in _SURVEY_METADATA}
    return names if "responseid" in keys.values() and len(names) >= 3 else set()


def find_date_part_columns(table: Table) -> set[str]:
    """Find the date parts, and any time of day beside a date."""
    groups = find_date_parts(table)
    names = {column.name for parts in groups.values() for column in parts.values()}
    if names or any(column.type == "date" for column in table.columns):
        names |= {column.name for column in table.columns if column.type == "time"}
        # A part may be given twice, such as the weekday by name and by number.
        parts = {(stem, part) for stem, group in groups.items() for part in group}
        names |= {c.name for c in table.columns if len(c.name) > 3 and not parts.isdisjoint(match_date_parts(c))}
    return names


def find_serial_numbers(measurements: Sequence[ColumnClassifier]) -> set[str]:
    """Find the identifiers among `measurements` by their values alone.

    An identifier is a column of nearly unique integers that is unlike the other columns. It is the first column or
    has a fixed length, and is either unrelated to the others or confined to a narrow band of long numbers.
    """
    serials = [c for c in measurements if c.column.type == "number" and c.has_serial_values()]
    others = [c.column for c in measurements if c not in serials]
    names: set[str] = set()
    if len(serials) > max(1, len(others) - 1) or not others:
        return names
    for serial in serials:
        if serial.has_quantity_name or serial.column.is_type_declared:
            continue
        if not serial.is_first_column and serial.digit_count < _MIN_SERIAL_DIGITS:
            continue
        rows = sample_stratified_indices(serial.row_count, SAMPLE_SIZE)
        codes = discretize_column(serial.column, rows)[None]
        associations = compute_associations(codes, np.array(discretize_measurements(others, rows)))
        is_related = (associations.p_values < 0.01 / len(others)) & (associations.information > _MAX_SERIAL_INFORMATION)
        low, high = serial.distinct_values[[0, -1]]
        is_narrow = serial.is_first_column and serial.digit_count >= _MIN_SERIAL_DIGITS and high - low < low / 10
        if is_narrow or not is_related.any():
            names.add(serial.column.name)
    return names
