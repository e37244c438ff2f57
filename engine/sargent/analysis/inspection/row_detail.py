"""The values of one row beside the ranges that its reason uses."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sargent.analysis.inspection.explanations import get_source_values
from sargent.analysis.inspection.finding import Finding
from sargent.analysis.inspection.reasons import ReasonFormatter
from sargent.analysis.result import Result
from sargent.outliers.attribution import compute_attribution


@dataclass(frozen=True)
class ValueDetail:
    """One cell and its usual range. For a category, the four numbers are NaN."""

    column: str
    text: str
    """The cell as typed."""
    value: float
    low: float
    median: float
    high: float
    is_out_of_range: bool
    usual_text: str = ""
    """The range, or the usual categories."""
    range_cluster: int | None = None
    """The cluster that the range describes. None for the whole table, or if `is_conditional`."""
    is_conditional: bool = False
    """Whether the range is the one that is expected from the row's other cells."""
    is_named: bool = False
    """Whether the row's reason blames this cell."""


def get_row_detail(result: Result, row_index: int) -> list[ValueDetail]:
    """Return each feature of a table row, and any other column that its reason blames; nothing for a row left out."""
    features, explainer, row_indices = result.features, result.explainer, np.array([row_index])
    if (finding := result.inspect_rows(row_indices)[0]) is None:
        return []
    matrix_indices, preprocessor = features.find_matrix_indices(row_indices), features.preprocessor
    attribution = compute_attribution(explainer.outlier_model, features.matrix[matrix_indices])
    reference = int(explainer.get_reference_clusters(attribution, result.labels[row_indices])[0])
    range_cluster = reference if reference < explainer.ranges.shape[1] - 1 else None
    values, formatter = get_source_values(features, matrix_indices)[0], ReasonFormatter(features, explainer.ranges)
    is_outside = explainer.compute_range_excess(values, reference) > 0
    details: dict[str, ValueDetail] = {}
    for index, name in enumerate(preprocessor.source_names):
        is_category = not preprocessor.numeric_mask[index]
        if name not in details or (is_outside[index] and not details[name].is_out_of_range):
            text = features.table.get_column(name).get_texts(row_indices)[0]
            value, low, median, high = (
                [math.nan] * 4
                if is_category
                else [float(values[index]), *explainer.ranges[:, reference, index].tolist()]
            )
            is_out_of_range = bool(is_outside[index] and text.strip())
            usual_text = formatter.format_range(reference, index)[0]
            details[name] = ValueDetail(
                name, text, value, low, median, high, is_out_of_range, usual_text, range_cluster
            )
    if finding.column is not None:
        details[finding.column] = _describe_named_cell(result, row_index, finding, details.get(finding.column))
    return list(details.values())


def _describe_named_cell(result: Result, row_index: int, finding: Finding, detail: ValueDetail | None) -> ValueDetail:
    if detail is not None and not finding.is_conditional:
        return replace(detail, is_out_of_range=True, is_named=True)
    column = result.table.get_column(finding.column or "")
    text = column.get_texts(np.array([row_index]))[0]
    value = math.nan if column.values is None else float(column.values[row_index])
    numbers = value, finding.low, finding.expected, finding.high
    return ValueDetail(column.name, text, *numbers, True, finding.range_text, is_conditional=True, is_named=True)
