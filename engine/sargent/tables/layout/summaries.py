"""Verification of rows that are labelled as a statistic of the table, such as its sum, mean or maximum.

Values have shape (2, n_columns, ...): one reading with a decimal point, and one with a decimal comma.
"""

import re
from dataclasses import dataclass, replace
from itertools import filterfalse

import numpy as np

from sargent.arrays import Floats, Mask
from sargent.tables.batches import Record
from sargent.tables.type_inference.numbers import is_number

TOTAL_LABEL_PATTERN = r"(?i)\b(?:(?:sub)?totals?|sum|(?:zwischen)?summe|gesamt|ergebnis|totaal|totale)\b|小计|小計"
_SUM_LABELS = (
    "(?:grand |sub)?total(?:s|e|es)?|total g[ée]n[ée]ral|sum|summe|gesamt(?:summe|ergebnis)?|insgesamt|totaal|合计|合計"
)
_MEAN_LABELS = "average|mean|avg|mittelwert|moyenne"
_LABEL_PATTERNS = {
    "sum": rf"{_SUM_LABELS}|somme|suma|all(?: \w+)?|overall|world",
    "mean": f"(?:overall |grand )?(?:{_MEAN_LABELS}|durchschnitt|media|promedio|gemiddelde|平均)",
    "std": r"std|s\.?d|st[d.]* ?dev(?:\.[sp]|p)?|standard deviation|standardabweichung|[ée]cart[- ]type",
    "variance": "var|variance|varianz",
    "min": "min|minimum|lowest",
    "max": "max|maximum|highest",
    "count": "count|n|anzahl|observations",
    "median": "median|m[ée]diane|50 ?%",
    "first_quartile": r"q1|1st qu\w*|25 ?%",
    "third_quartile": r"q3|3rd qu\w*|75 ?%",
    "standard_error": r"sem?|(?:standard|std\.?) err\w*",
    "range": "range",
    "other": r"[0-9.]+ ?%|.*(?:percentile|quartile)|iqr|mode|%? ?(?:cv|rsd) ?(?:%|\(%\))?|"
    r"skew(?:ness)?|kurt(?:osis)?|unique|top|freq",
}
_LABEL = re.compile("(?i)" + "|".join(f"(?P<{name}>{pattern})" for name, pattern in _LABEL_PATTERNS.items()))
_LEGACY_LABEL = re.compile(f"(?i)(?:{_SUM_LABELS}|(?P<mean>{_MEAN_LABELS})) ?:?")
# Published totals are rounded, and so are their terms.
_LABELLED_TOLERANCE, _UNLABELLED_TOLERANCE = 0.01, 1e-4
# A mean or a quantile must be this many standard deviations from the true one, at most.
_LOCATION_TOLERANCE = 0.05
_QUANTILE_LEVELS = {"first_quartile": 0.25, "median": 0.5, "third_quartile": 0.75}


def classify_label(record: Record) -> str | None:
    """Return the statistic that the first cell of `record` names, or None."""
    label = next(iter(record.nonempty_cells), "")[:100].strip(".:*… ")
    if match := _LABEL.fullmatch(label):
        return match.lastgroup
    # Only a total is also labelled in a later column, after its numbers.
    label = next(filterfalse(is_number, record.nonempty_cells), "")
    return "sum" if re.search(TOTAL_LABEL_PATTERN, label) else None


@dataclass(frozen=True)
class ColumnSummary:
    """Statistics that add up across batches, each of shape (2, n_columns)."""

    count: Floats
    sum: Floats
    sum_of_squares: Floats
    min: Floats
    max: Floats

    @classmethod
    def from_values(cls, values: Floats) -> ColumnSummary:
        extremes = (reduce.reduce(values, axis=-1, initial=np.nan) for reduce in (np.fmin, np.fmax))
        return cls(np.isfinite(values).sum(axis=-1), np.nansum(values, -1), np.nansum(values**2, -1), *extremes)

    def __add__(self, other: ColumnSummary) -> ColumnSummary:
        sums = self.count + other.count, self.sum + other.sum, self.sum_of_squares + other.sum_of_squares
        return ColumnSummary(*sums, np.fmin(self.min, other.min), np.fmax(self.max, other.max))

    def exclude_row(self, values: Floats) -> ColumnSummary:
        """Subtract a row from the sums. Its maximum is then unknown."""
        return replace(self, sum=self.sum - np.nan_to_num(values), max=np.full_like(self.max, np.nan))


def is_summary_block(rows: list[tuple[Record, Floats]], summary: ColumnSummary, recent_values: Floats) -> bool:
    """Return whether consecutive rows are statistics of the table's other rows.

    Parameters
    ----------
    rows : list of (Record, ndarray of shape (2, n_columns))
    summary : ColumnSummary
        Of all other rows.
    recent_values : ndarray of shape (2, n_columns, n_rows)
        Enough of the other rows to estimate their median.
    """
    statistics = [classify_label(record) for record, _ in rows]
    if statistics == [None]:
        return _is_unlabelled_total(*rows[0], summary)
    if not any(statistics):
        # Under the rows, spreadsheet formulas often have no label. Each must then be some statistic, and one the sum.
        return any(_is_unlabelled_total(*row, summary) for row in rows) and all(
            any(_is_statistic(statistic, values, summary, recent_values) for statistic in _LABEL_PATTERNS)
            for _, values in rows
        )
    if set(statistics) <= {"sum", "mean"} and not any(np.isfinite(values).any() for _, values in rows):
        return all(_LEGACY_LABEL.fullmatch(record.nonempty_cells[0]) for record, _ in rows)  # Uncalculated formulas.
    verified = [
        _is_statistic(statistic, values, summary, recent_values)
        for statistic, (_, values) in zip(statistics, rows, strict=True)
    ]
    # A short label at either end can be a name or a code: Max, SD, Q1.
    is_bounded = all(verified[index] or _has_distinctive_label(rows[index][0]) for index in (0, -1))
    is_coincidental = (
        len(rows) == 1 and statistics[0] in ("min", "max", "count") and np.isfinite(rows[0][1][0]).sum() < 2
    )
    return any(verified) and (is_bounded or (verified[0] and sum(verified) > 1)) and not is_coincidental


def _has_distinctive_label(record: Record) -> bool:
    label = record.nonempty_cells[0]
    return bool(_LEGACY_LABEL.fullmatch(label) or (len(label) > 5 and _LABEL.fullmatch(label)))


def _count_columns(mask: Mask) -> int:
    return int(np.count_nonzero(mask.any(axis=0)))


def _match_sums(values: Floats, sums: Floats, tolerance: float) -> Mask:
    return (sums != 0) & (np.abs(values - sums) <= tolerance * np.abs(sums))


def _is_statistic(statistic: str | None, values: Floats, summary: ColumnSummary, recent_values: Floats) -> bool:
    if summary.count.max() < 2 or not recent_values.shape[-1]:
        return False
    if statistic == "sum":  # The other cells of a total may be means or ratios.
        return bool(_match_sums(values, summary.sum, _LABELLED_TOLERANCE).any())
    mean = summary.sum / summary.count
    variance = np.maximum(summary.sum_of_squares / summary.count - mean**2, 0)
    variances = np.stack([variance, variance * summary.count / (summary.count - 1)])
    tolerance = _LOCATION_TOLERANCE * np.sqrt(variance) + 1e-9 * np.abs(mean)
    match statistic:
        case "mean" | "min" | "max":
            is_match = np.abs(values - vars(summary).get(statistic, mean)) <= tolerance
        case "median" | "first_quartile" | "third_quartile":
            ordered = np.sort(recent_values, axis=-1)  # NaN sorts last.
            rank = _QUANTILE_LEVELS[statistic] * (np.isfinite(ordered).sum(axis=-1, keepdims=True) - 1).clip(0)
            low, high = (np.take_along_axis(ordered, end(rank).astype(int), -1)[..., 0] for end in (np.floor, np.ceil))
            is_match = (low - tolerance <= values) & (values <= high + tolerance)
        case "standard_error":
            is_match = (np.abs(values * np.sqrt(summary.count) - np.sqrt(variances)) <= tolerance).any(axis=0)
        case "range":
            is_match = np.abs(values - (summary.max - summary.min)) <= tolerance
        case "std":
            is_match = (np.abs(values - np.sqrt(variances)) <= tolerance).any(axis=0)
        case "variance":
            is_match = (np.abs(np.sqrt(values) - np.sqrt(variances)) <= tolerance).any(axis=0)
        case "count":
            is_match = values == summary.count
        case _:
            return False
    return 3 * _count_columns(is_match) >= 2 * _count_columns(np.isfinite(values)) > 0


def _is_unlabelled_total(record: Record, values: Floats, summary: ColumnSummary) -> bool:
    """Return whether a row without a label, or named like a country above its states, sums the others."""
    if is_number(record.cells[0]) or summary.count.max() < 5:
        return False
    # A sum of one or two small terms equals another row by chance.
    has_many_terms = ~(np.abs(summary.sum) <= 2 * np.abs(summary.max)) | (np.abs(summary.sum) > 100)
    match_count = _count_columns(_match_sums(values, summary.sum, _UNLABELLED_TOLERANCE) & has_many_terms)
    return match_count >= max(2, _count_columns(np.isfinite(values)) / 2)


def count_legacy_totals(tail: list[Record], values: Floats, is_only_batch: bool) -> int:
    """Count the totals at the end of `tail` under layout version 1. Its rows are the last of `values`."""
    labels: list[re.Match[str]] = []
    while len(tail) - len(labels) > 2 and (label := _LEGACY_LABEL.fullmatch(tail[-1 - len(labels)].nonempty_cells[0])):
        labels.append(label)
    if not is_only_batch:
        return len(labels)
    summary = ColumnSummary.from_values(values[..., : -max(1, len(labels))])
    for index, label in enumerate(labels, 1):
        expected = summary.sum / (np.maximum(1, summary.count) if label["mean"] else 1)
        if _match_sums(values[..., -index], expected, _LABELLED_TOLERANCE).any():
            return len(labels)
    first_cell = tail[-1].cells[0]
    if labels or values.shape[-1] <= 5 or (first_cell.strip() and "total" not in first_cell.lower()):
        return 0
    min_matches = min(20, max(2, sum(map(is_number, tail[-1].cells))))
    return int(_count_columns(_match_sums(values[..., -1], summary.sum, 1e-6)) >= min_matches)
